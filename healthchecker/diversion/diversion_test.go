package diversion

import (
	"errors"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/conntrack"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/exitguard"
	"github.com/mumoshu/ingress-daemonset-controller/internal/alarm"
)

var (
	start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	tcp   = v1alpha1.TrafficPort{Port: 80, Protocol: corev1.ProtocolTCP}
	udp   = v1alpha1.TrafficPort{Port: 80, Protocol: corev1.ProtocolUDP}
)

const nodeAt, ownAt, standInAt = "192.0.2.1:80", "10.0.0.1:8080", "10.0.0.2:8080"

func pod(name, at string, changes ...func(*corev1.Pod)) *corev1.Pod {
	p := &corev1.Pod{Name: name, UID: types.UID(name), Annotations: map[string]string{
		v1alpha1.ExitGuardAnnotation: name, v1alpha1.ExitGuardSecondsAnnotation: "90",
	}}
	p.Status.PodIPs = []corev1.PodIP{{IP: netip.MustParseAddrPort(at).Addr().String()}}
	p.Status.Conditions = []corev1.PodCondition{{Type: corev1.ContainersReady, Status: corev1.ConditionTrue}}
	for _, change := range changes {
		change(p)
	}
	return p
}

func flow(asked, served string, changes ...func(*conntrack.Flow)) conntrack.Flow {
	f := conntrack.Flow{Asked: netip.MustParseAddrPort(asked), Served: netip.MustParseAddrPort(served), ToNode: true, Used: true, Open: true}
	for _, change := range changes {
		change(&f)
	}
	return f
}

type rig struct {
	*Switch
	node     v1alpha1.IngressNode
	proxy    Proxy
	standIns []*corev1.Pod
	guard    exitguard.Guard
	clock    alarm.Clock
}

func newRig() *rig {
	r := &rig{Switch: New([]netip.Addr{netip.MustParseAddrPort(nodeAt).Addr()}), clock: alarm.Clock{Now: start}, standIns: []*corev1.Pod{pod("stand-in", standInAt)}}
	r.proxy = Proxy{Pods: []*corev1.Pod{pod("own", ownAt)}, Fit: true, Accepting: []int32{80}}
	r.node.Spec.TrafficPorts = []v1alpha1.TrafficPort{tcp, udp}
	r.node.Spec.Diversion = &v1alpha1.Diversion{StandIn: "stand-in", Ports: []v1alpha1.DivertedPort{{TrafficPort: tcp, PodPort: 8080}, {TrafficPort: udp, PodPort: 8080}}}
	r.pass()
	return r
}

// pass does what the checker does, and returns its report.
func (r *rig) pass() v1alpha1.DiversionReport {
	r.guard.SetPods(slices.Concat(r.proxy.Pods, r.standIns), false, r.clock.Now)
	r.Resume(&r.node, r.standIns, &r.guard)
	r.Set(&r.node, r.standIns, r.proxy, &r.guard)
	if rules, due := r.Due(&r.clock); due {
		r.Applied(rules, nil, r.clock.Now)
	}
	r.node.Status.Diversion = nil
	r.Report(&r.node.Status)
	return ptr.Deref(r.node.Status.Diversion, v1alpha1.DiversionReport{})
}

func (r *rig) survey(refuses string, flows ...conntrack.Flow) v1alpha1.DiversionReport {
	survey := r.SurveyDue(&r.clock)
	if survey.Dial(func(to netip.AddrPort) bool { return to.String() != refuses }) {
		for _, f := range flows {
			survey.Inspect(f)
		}
	}
	r.Surveyed(survey, r.clock.Now)
	return r.pass()
}

func divertedRig() *rig {
	r := newRig()
	r.survey("")
	r.node.Spec.Diversion.Clients = true
	r.pass()
	return r
}

func TestASurveyFindsWhatADiversionWouldBreak(t *testing.T) {
	elsewhere := func(f *conntrack.Flow) { f.ToNode = false }
	for name, c := range map[string]struct {
		refuses string
		flows   []conntrack.Flow
		want    string
	}{
		"clients on the host port":           {flows: []conntrack.Flow{flow(nodeAt, ownAt)}, want: "Testing"},
		"a stand-in with a closed port":      {refuses: standInAt, want: "Starting: the node's pod accepts connections on port 80"},
		"a NodePort":                         {flows: []conntrack.Flow{flow("192.0.2.1:30080", ownAt)}, want: "Blocked: clients reach the proxy through a Service"},
		"a cluster IP":                       {flows: []conntrack.Flow{flow("10.96.0.9:80", ownAt, elsewhere)}, want: "Blocked: clients reach the proxy through a Service"},
		"a Service for its metrics":          {flows: []conntrack.Flow{flow("10.96.0.9:9100", "10.0.0.1:9100", elsewhere)}, want: "Testing"},
		"IPv6 that pods lack":                {flows: []conntrack.Flow{flow("[2001:db8::1]:80", "[2001:db8::1]:80")}, want: "Blocked: clients call 2001:db8::1"},
		"a scan of it":                       {flows: []conntrack.Flow{flow("[2001:db8::1]:80", "[2001:db8::1]:80", func(f *conntrack.Flow) { f.Used = false })}, want: "Testing"},
		"a floating address":                 {flows: []conntrack.Flow{flow("192.0.2.9:80", "10.0.0.7:8080"), flow("192.0.2.9:80", ownAt)}, want: "Testing"},
		"another Service on such an address": {flows: []conntrack.Flow{flow("192.0.2.9:80", "10.0.0.7:8080")}, want: "Blocked: a Service has the proxy's port"},
	} {
		report := newRig().survey(c.refuses, c.flows...)
		assert.True(t, strings.HasPrefix(string(report.State)+": "+report.Message, c.want), "%s: %+v", name, report)
	}
}

func TestOnlyConnectionsFromElsewhereThatReachTheStandInPassTheTest(t *testing.T) {
	r := newRig()
	r.survey("")
	r.Reached(flow(nodeAt, standInAt, func(f *conntrack.Flow) { f.UDP = true }))
	r.Reached(flow(nodeAt, standInAt, func(f *conntrack.Flow) { f.FromNode = true }))
	r.Reached(flow(nodeAt, ownAt))
	assert.Equal(t, v1alpha1.DiversionTesting, r.pass().State)

	r.Reached(flow(nodeAt, standInAt))
	assert.Equal(t, v1alpha1.DiversionTested, r.pass().State)
	assert.Empty(t, r.applied.StandIn)
}

func TestClientsGoWhereAPodServes(t *testing.T) {
	deleted := func(r *rig) { r.standIns[0].DeletionTimestamp = &metav1.Time{Time: start} }
	released := func(r *rig) { r.node.Spec.Diversion = nil }
	noProxy := func(r *rig) { r.proxy = Proxy{} }
	for name, c := range map[string]struct {
		changes  []func(*rig)
		diverted bool
	}{
		"as asked":                         {nil, true},
		"they are asked back":              {[]func(*rig){released}, false},
		"to no pod":                        {[]func(*rig){released, noProxy}, true},
		"to a pod that does not listen":    {[]func(*rig){released, func(r *rig) { r.proxy.Accepting = nil }}, true},
		"the stand-in is deleted":          {[]func(*rig){deleted}, false},
		"and is all that the node has":     {[]func(*rig){deleted, noProxy}, true},
		"it has gone, and so has the rule": {[]func(*rig){noProxy, func(r *rig) { r.standIns = nil }}, false},
		"the checker restarts":             {[]func(*rig){noProxy, func(r *rig) { r.Switch, r.node.Spec.Diversion.Clients = New(r.nodeIPs), false }}, true},
	} {
		r := divertedRig()
		for _, change := range c.changes {
			change(r)
		}
		r.pass()
		assert.Equal(t, c.diverted, r.applied.Clients, name)
		assert.Equal(t, len(r.standIns) > 0, r.applied.Table, name)
	}
}

func TestTheLeaseIsRenewedLongBeforeItEnds(t *testing.T) {
	r := divertedRig()
	_, due := r.Due(&r.clock)
	assert.False(t, due)
	assert.WithinRange(t, r.clock.Wake, start, start.Add(Lease/3))
}

func TestOnlyACountThatSucceededAfterTheSwitchShowsZero(t *testing.T) {
	r := divertedRig()
	count := func(err error, flows ...conntrack.Flow) *int32 {
		r.clock.Now = r.clock.Now.Add(time.Second)
		c := r.CountDue(&r.clock)
		for _, f := range flows {
			c.Add(f)
		}
		r.Counted(c, err, r.clock.Now)
		return r.pass().OpenConnections
	}
	r.Counted(&Count{began: start.Add(-time.Millisecond)}, nil, start)
	assert.Nil(t, r.pass().OpenConnections)
	assert.Nil(t, count(errors.New("no table")))
	assert.Equal(t, new(int32(1)), count(nil, flow(nodeAt, ownAt), flow(nodeAt, standInAt)))
	assert.Equal(t, new(int32(0)), count(nil, flow(nodeAt, standInAt)))
}

func TestUDPFlowsFollowEachSwitch(t *testing.T) {
	datagrams := func(f *conntrack.Flow) { f.UDP = true }
	r := divertedRig()
	stale := r.SweepDue(&r.clock)
	assert.Equal(t, []bool{true, false, false}, []bool{stale(flow(nodeAt, ownAt, datagrams)), stale(flow(nodeAt, standInAt, datagrams)), stale(flow(nodeAt, ownAt))})

	r.node.Spec.Diversion = nil
	r.pass()
	stale = r.SweepDue(&r.clock)
	assert.Equal(t, []bool{false, true}, []bool{stale(flow(nodeAt, ownAt, datagrams)), stale(flow(nodeAt, standInAt, datagrams))})
}
