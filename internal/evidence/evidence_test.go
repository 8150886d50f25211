package evidence

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

func TestUnconvincedNamesTheFirstProberThatIsNot(t *testing.T) {
	for want, prober := range map[string]v1alpha1.Prober{
		"":                            {Name: "lb", Failures: 3},
		"lb has seen 2 of 3 failures": {Name: "lb", Failures: 2, Successes: 9},
		"lb says that the node is Up": {Name: "lb", Failures: 9, View: v1alpha1.ViewUp},
	} {
		report := &v1alpha1.IngressNodeStatus{Probers: []v1alpha1.Prober{{Name: "other", View: v1alpha1.ViewDown}, prober}}
		assert.Equal(t, want, Unconvinced(report.Probers, v1alpha1.ViewDown, 3))
	}
}

func TestWhatEachStateOfTheTrafficShows(t *testing.T) {
	used, stating := []v1alpha1.PortUse{{Port: 80}}, []v1alpha1.Prober{{View: v1alpha1.ViewDown}}
	in := func(state v1alpha1.TrafficState) *v1alpha1.Traffic { return &v1alpha1.Traffic{State: state} }
	for name, c := range map[string]struct {
		report                     v1alpha1.IngressNodeStatus
		counted, misleads, resumed bool
	}{
		"no word":                {},
		"blind":                  {report: v1alpha1.IngressNodeStatus{Traffic: in(v1alpha1.TrafficBlind)}, misleads: true},
		"no clients":             {report: v1alpha1.IngressNodeStatus{Traffic: in(v1alpha1.TrafficUnseen)}, counted: true},
		"few clients":            {report: v1alpha1.IngressNodeStatus{Traffic: in(v1alpha1.TrafficUnseen), PortsInUse: used}, counted: true, misleads: true},
		"few, and back":          {report: v1alpha1.IngressNodeStatus{Traffic: &v1alpha1.Traffic{State: v1alpha1.TrafficUnseen, Resumed: true}}, counted: true, resumed: true},
		"quiet":                  {report: v1alpha1.IngressNodeStatus{Traffic: in(v1alpha1.TrafficQuiet)}, counted: true, misleads: true},
		"quiet, as HAProxy says": {report: v1alpha1.IngressNodeStatus{Traffic: in(v1alpha1.TrafficQuiet), Probers: stating}, counted: true},
		"flowing":                {report: v1alpha1.IngressNodeStatus{Traffic: in(v1alpha1.TrafficFlowing)}, counted: true, resumed: true},
	} {
		_, counted := OpenConnections(&c.report)
		assert.Equal(t, []bool{c.counted, c.misleads, c.resumed}, []bool{counted, SilenceMayMislead(&c.report), Resumed(&c.report)}, name)
	}
}

func TestWitnessWaitGrowsAsTrafficThins(t *testing.T) {
	at := func(perMinute int64) time.Duration {
		return WitnessWait(&v1alpha1.IngressNodeStatus{Traffic: &v1alpha1.Traffic{PerMinuteBefore: perMinute}})
	}
	assert.Less(t, at(6000), 2*time.Second)
	assert.Greater(t, at(60), 3*time.Second)
	assert.Greater(t, at(0), BlindWait, "an unknown rate shows nothing")
}

func TestStanding(t *testing.T) {
	up, down := v1alpha1.Prober{Name: "a", Successes: 2}, v1alpha1.Prober{Name: "a", Failures: 1}
	broken, stranger := v1alpha1.Prober{Name: "b"}, v1alpha1.Prober{Name: "c"}
	for name, c := range map[string]struct {
		here, elsewhere []v1alpha1.Prober
		out, serves     bool
	}{
		"nobody probes any node":             {serves: true},
		"its load balancer has it":           {here: []v1alpha1.Prober{up}, elsewhere: []v1alpha1.Prober{up}, serves: true},
		"its load balancer has not":          {here: []v1alpha1.Prober{down}, elsewhere: []v1alpha1.Prober{up}, out: true},
		"only the others are probed":         {elsewhere: []v1alpha1.Prober{up}},
		"a stranger doubts it":               {here: []v1alpha1.Prober{up, stranger}, elsewhere: []v1alpha1.Prober{up}, serves: true},
		"a second one holds every node down": {here: []v1alpha1.Prober{up, broken}, elsewhere: []v1alpha1.Prober{up, broken}, out: true, serves: true},
	} {
		here, elsewhere := &v1alpha1.IngressNodeStatus{Verdict: v1alpha1.VerdictServing, Probers: c.here}, &v1alpha1.IngressNodeStatus{Verdict: v1alpha1.VerdictServing, Probers: c.elsewhere}
		out, serves := NewBalancers(&v1alpha1.LoadBalancer{}, []*v1alpha1.IngressNodeStatus{here, elsewhere, elsewhere}).Standing(here)
		assert.Equal(t, []bool{c.out, c.serves}, []bool{out != "", serves}, name)
	}
}
