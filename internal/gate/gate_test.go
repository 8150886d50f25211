package gate

import (
	"cmp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

var (
	start  = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	began  = &metav1.MicroTime{Time: start}
	stated = []v1alpha1.Prober{{Name: "lb", View: v1alpha1.ViewDown}}
)

// row changes a node that passes. It then waits at a gate: for so long if that is a timer, and else until its timeout.
type row struct {
	change func(*Node)
	gate   v1alpha1.Gate
	timer  time.Duration
}

func traffic(state v1alpha1.TrafficState) func(*Node) {
	return func(n *Node) { n.Checker.Report.Traffic.State = state }
}

func all(changes ...func(*Node)) func(*Node) {
	return func(n *Node) {
		for _, change := range changes {
			change(n)
		}
	}
}

func hasClients(n *Node) { n.Checker.Report.PortsInUse = []v1alpha1.PortUse{{Port: 80}} }

func manySenders(n *Node) { n.Checker.Report.Probers[0].Shared = true }

func nodeWith(state v1alpha1.TrafficState) Node {
	return Node{
		LoadBalancer: &v1alpha1.LoadBalancer{}, Prompt: true, Witness: v1alpha1.TrafficFlowing,
		Entry: v1alpha1.NodeStatus{Signals: v1alpha1.Signals{Checker: true}, Times: v1alpha1.Times{Started: began, Detached: began}},
		Checker: &Checker{Report: &v1alpha1.IngressNodeStatus{
			ReadyPods: []string{"pod"}, Probers: []v1alpha1.Prober{{Name: "lb", Failures: 3, Successes: 2}},
			Traffic: &v1alpha1.Traffic{State: state, PerMinuteBefore: 720},
		}},
	}
}

func runRows(t *testing.T, gates Sequence, state v1alpha1.TrafficState, rows map[string]row) {
	t.Helper()
	for name, r := range rows {
		n := nodeWith(state)
		r.change(&n)
		var w *Wait
		if w, n.Entry.Times = gates.Run(n, start); r.gate == "" {
			assert.Nil(t, w, name)
			continue
		}
		require.NotNil(t, w, name)
		assert.Equal(t, r.gate, w.Gate, name)
		assert.Equal(t, r.timer > 0, w.timer, name)
		assert.Equal(t, cmp.Or(r.timer, 5*time.Minute), w.deadline.Sub(start), name)
		if w.timer {
			after, _ := gates.Run(n, w.deadline)
			assert.True(t, after == nil || after.Message != w.Message, "%s: the timer has run", name)
		}
	}
}

func TestDetach(t *testing.T) {
	stamped := func(value string) func(*Node) {
		return func(n *Node) {
			n.Entry.Signals.Timestamp, n.Annotations = &v1alpha1.TimestampWait{Key: "at"}, map[string]string{"at": value}
		}
	}
	lagging := func(n *Node) { n.Prompt = false }
	runRows(t, Detach, v1alpha1.TrafficQuiet, map[string]row{
		"all is well":              {change: all()},
		"a signal is missing":      {change: func(n *Node) { n.Signals = "missing" }, gate: v1alpha1.GateSignals},
		"the checker is silent":    {change: func(n *Node) { n.Checker.Report = nil }, gate: v1alpha1.GateChecker},
		"and the set long deleted": {change: func(n *Node) { n.Checker.Report, n.Deleting, n.Overdue, n.NoReadyPod = nil, true, true, "gone" }},
		"no room is reserved":      {change: func(n *Node) { n.Room = "not yet" }, gate: v1alpha1.GateRoom},
		"a grace period":           {func(n *Node) { n.LoadBalancer.MinDetachSeconds = 7 }, v1alpha1.GateGracePeriod, 7 * time.Second},
		"a timestamp of now":       {change: stamped("2030-01-01T00:00:00Z")},
		"one of yesterday":         {change: stamped("2029-12-31T00:00:00Z"), gate: v1alpha1.GateTimestamp},
		"one of tomorrow":          {change: stamped("2030-01-02T00:00:00Z"), gate: v1alpha1.GateTimestamp},
		"one that is no time":      {change: stamped("soon"), gate: v1alpha1.GateTimestamp},
		"the driver has the node":  {change: func(n *Node) { n.Backend = &Backend{State: v1alpha1.BackendDeregistering} }, gate: v1alpha1.GateDriver},
		"a prober is unconvinced":  {change: func(n *Node) { n.Checker.Report.Probers[0].Failures = 2 }, gate: v1alpha1.GateProbers},
		"a stranger is not":        {func(n *Node) { n.Checker.Strangers = []v1alpha1.Prober{{}} }, v1alpha1.GateProbers, 150 * time.Second},
		"no word on the traffic":   {change: func(n *Node) { n.Checker.Report.Traffic = nil }, gate: v1alpha1.GateTraffic},
		"traffic flows":            {change: traffic(v1alpha1.TrafficFlowing), gate: v1alpha1.GateTraffic},
		"as the set is deleted":    {change: all(traffic(v1alpha1.TrafficFlowing), func(n *Node) { n.Deleting = true })},
		"a trickle":                {traffic(v1alpha1.TrafficTrickle), v1alpha1.GateTraffic, 45 * time.Second},
		"no client at all":         {change: traffic(v1alpha1.TrafficUnseen)},
		"and no prober":            {all(traffic(v1alpha1.TrafficUnseen), func(n *Node) { n.Checker.Report.Probers = nil }), v1alpha1.GateGracePeriod, 45 * time.Second},
		"few clients":              {all(traffic(v1alpha1.TrafficUnseen), hasClients), v1alpha1.GateTraffic, 45 * time.Second},
		"and many senders":         {all(traffic(v1alpha1.TrafficUnseen), hasClients, manySenders), v1alpha1.GateTraffic, 135 * time.Second},
		"a witness goes on":        {lagging, v1alpha1.GateTraffic, 1500 * time.Millisecond},
		"the witness is quiet too": {all(lagging, func(n *Node) { n.Witness = v1alpha1.TrafficQuiet }), v1alpha1.GateTraffic, 45 * time.Second},
		"HAProxy needs no witness": {change: all(lagging, func(n *Node) { n.Checker.Report.Probers = stated })},
		"connections are open":     {func(n *Node) { n.Checker.Report.Traffic.OpenConnections = 1 }, v1alpha1.GateConnections, time.Minute},
		"a blind checker":          {traffic(v1alpha1.TrafficBlind), v1alpha1.GateTraffic, 45 * time.Second},
		"one behind HAProxy":       {all(traffic(v1alpha1.TrafficBlind), func(n *Node) { n.Checker.Report.Probers = stated }), v1alpha1.GateConnections, time.Minute},
	})
}

func TestAttach(t *testing.T) {
	hadTraffic := func(n *Node) { n.Entry.Before.Traffic = true }
	noneReturned := all(hadTraffic, traffic(v1alpha1.TrafficQuiet))
	forAnHour := func(n *Node) {
		n.Entry.WaitingFor, n.Entry.Since = v1alpha1.GateTraffic, metav1.NewMicroTime(start.Add(-time.Hour))
		n.Entry.Times.Released = &n.Entry.Since
	}
	runRows(t, Attach, v1alpha1.TrafficFlowing, map[string]row{
		"all is well":             {change: hadTraffic},
		"a signal is still on":    {change: func(n *Node) { n.Signals = "on" }, gate: v1alpha1.GateSignals},
		"the pod is unready":      {change: func(n *Node) { n.NoReadyPod = "crashed" }, gate: v1alpha1.GatePods},
		"the driver is slow":      {change: func(n *Node) { n.Backend = &Backend{State: v1alpha1.BackendRegistering} }, gate: v1alpha1.GateDriver},
		"minAttachSeconds":        {func(n *Node) { n.LoadBalancer.MinAttachSeconds = 7 }, v1alpha1.GateGracePeriod, 7 * time.Second},
		"the checker is silent":   {change: func(n *Node) { n.Checker.Report = nil }, gate: v1alpha1.GateChecker},
		"it sees no pod":          {change: func(n *Node) { n.Checker.Report.Verdict = v1alpha1.VerdictNoReadyPod }, gate: v1alpha1.GateProbers},
		"a prober is unconvinced": {change: func(n *Node) { n.Checker.Report.Probers[0].Successes = 1 }, gate: v1alpha1.GateProbers},
		"no traffic is back":      {change: noneReturned, gate: v1alpha1.GateTraffic},
		"nor has any other node":  {change: all(noneReturned, forAnHour, func(n *Node) { n.Witness = v1alpha1.TrafficQuiet })},
		"a backup server":         {change: all(noneReturned, forAnHour, func(n *Node) { n.Checker.Report.Probers = []v1alpha1.Prober{{View: v1alpha1.ViewUp}} })},
		"part of it is back":      {all(hadTraffic, traffic(v1alpha1.TrafficTrickle)), v1alpha1.GateTraffic, 45 * time.Second},
		"it had left at once":     {all(hadTraffic, traffic(v1alpha1.TrafficUnseen)), v1alpha1.GateTraffic, 90 * time.Second},
		"few clients":             {all(traffic(v1alpha1.TrafficUnseen), hasClients), v1alpha1.GateTraffic, 90 * time.Second},
		"and many senders":        {all(traffic(v1alpha1.TrafficUnseen), hasClients, manySenders), v1alpha1.GateTraffic, 4 * time.Minute},
		"and one came back":       {change: all(traffic(v1alpha1.TrafficUnseen), hasClients, func(n *Node) { n.Checker.Report.Traffic.Resumed = true })},
		"nothing shows":           {func(n *Node) { n.Checker.Report.Probers = nil }, v1alpha1.GateGracePeriod, 45 * time.Second},
		"a readiness gate":        {change: func(n *Node) { n.ReadinessGate = "shut" }, gate: v1alpha1.GatePods},
		"node-detacher holds it": {change: func(n *Node) {
			n.Entry.Signals.Node, n.Annotations = &v1alpha1.DetachAnnotation{Key: v1alpha1.NodeDetacherAnnotation}, map[string]string{nodeDetacherState: "true"}
		}, gate: v1alpha1.GateTimestamp},
	})
}

func TestDivert(t *testing.T) {
	diversion := func(state v1alpha1.DiversionState, open *int32) func(*Node) {
		return func(n *Node) { n.Diversion = &v1alpha1.DiversionReport{State: state, OpenConnections: open} }
	}
	idle, busy := diversion(v1alpha1.DiversionDiverted, new(int32(0))), diversion(v1alpha1.DiversionDiverted, new(int32(2)))
	runRows(t, Divert, v1alpha1.TrafficFlowing, map[string]row{
		"all is well":              {change: idle},
		"the checker is silent":    {change: func(n *Node) { n.Checker.Report = nil }, gate: v1alpha1.GateChecker},
		"it knows of no stand-in":  {change: all(), gate: v1alpha1.GateDiversion},
		"only tests are diverted":  {change: diversion(v1alpha1.DiversionTested, nil), gate: v1alpha1.GateDiversion},
		"other pods wait for room": {change: all(idle, func(n *Node) { n.Room = "untainted" }), gate: v1alpha1.GateRoom},
		"connections are open":     {busy, v1alpha1.GateConnections, time.Minute},
		"or have not been counted": {diversion(v1alpha1.DiversionDiverted, nil), v1alpha1.GateConnections, time.Minute},
		"the proxy drains its own": {change: all(busy, func(n *Node) { n.DrainsAtStop = true })},
	})
}

func TestGateThatClosesAgainErasesTheLaterMilestones(t *testing.T) {
	passed := v1alpha1.Times{Started: began, Signalled: began, Convinced: began, Silent: began, Dropped: began}
	for name, c := range map[string]struct {
		change func(*Node)
		want   v1alpha1.Times
	}{
		"a signal goes":      {func(n *Node) { n.Signals = "missing" }, v1alpha1.Times{Started: began}},
		"traffic resumes":    {traffic(v1alpha1.TrafficFlowing), v1alpha1.Times{Started: began, Signalled: began, Convinced: began}},
		"the checker is due": {func(n *Node) { n.Checker.Report = nil }, passed},
	} {
		n := nodeWith(v1alpha1.TrafficQuiet)
		n.Entry.Times = passed
		c.change(&n)
		_, times := Detach.Run(n, start.Add(time.Second))
		assert.Equal(t, c.want, times, name)
		assert.Equal(t, passed, n.Entry.Times, "the node that was given")
	}
}
