package exitguard

import (
	"cmp"
	"fmt"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/prestop"
)

var (
	start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	spec  = v1alpha1.IngressNodeSpec{UnhealthyThreshold: 3, ExitGuard: &v1alpha1.ExitGuard{DrainTimeoutSeconds: 60}}
	call  = prestop.Call{Token: "token"}
)

func at(seconds float64) time.Time { return start.Add(time.Duration(seconds * float64(time.Second))) }

func address(number int) netip.Addr { return netip.AddrFrom4([4]byte{10, 0, 0, byte(number)}) }

func proxy(number int, changes ...func(*corev1.Pod)) *corev1.Pod {
	pod := &corev1.Pod{Spec: corev1.PodSpec{TerminationGracePeriodSeconds: new(int64(120))}}
	pod.Name = fmt.Sprint("proxy-", number)
	pod.Annotations = map[string]string{v1alpha1.ExitGuardAnnotation: call.Token, v1alpha1.ExitGuardSecondsAnnotation: "90"}
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.ContainersReady, Status: corev1.ConditionTrue}}
	pod.Status.PodIPs = []corev1.PodIP{{IP: address(number).String()}}
	for _, change := range changes {
		change(pod)
	}
	return pod
}

func deleted(pod *corev1.Pod)     { pod.DeletionTimestamp = &metav1.Time{} }
func unready(pod *corev1.Pod)     { pod.Status.Conditions = nil }
func hostNetwork(pod *corev1.Pod) { pod.Spec.HostNetwork = true }
func endedByKubelet(pod *corev1.Pod) {
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.ContainersReady, Status: corev1.ConditionFalse, Reason: "PodFailed"}}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Ready: true}}
}
func restarted(pod *corev1.Pod) {
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{RestartCount: 1}}
}

func report(failures int32, state v1alpha1.TrafficState, open int32) v1alpha1.IngressNodeStatus {
	return v1alpha1.IngressNodeStatus{
		Verdict: v1alpha1.VerdictNoReadyPod, Probers: []v1alpha1.Prober{{Failures: failures, IntervalMilliseconds: 1000}},
		Traffic: &v1alpha1.Traffic{State: state, OpenConnections: open},
	}
}

// heldFor follows the guard's own wake-ups, so a wait that sets none fails the test.
func heldFor(t *testing.T, g *Guard, hook *Hook, spec v1alpha1.IngressNodeSpec, report v1alpha1.IngressNodeStatus, now time.Time) float64 {
	t.Helper()
	for wake := g.Decide(&spec, &report, now); !hook.Released(); wake = g.Decide(&spec, &report, now) {
		require.True(t, wake.After(now), "the hook waits for nothing")
		now = wake
	}
	return now.Sub(start).Seconds()
}

func TestHowLongAHookIsHeld(t *testing.T) {
	quiet, serving := report(3, v1alpha1.TrafficQuiet, 0), v1alpha1.IngressNodeStatus{Verdict: v1alpha1.VerdictServing}
	last := []*corev1.Pod{proxy(1, deleted)}
	for name, c := range map[string]struct {
		pods     []*corev1.Pod
		settings *v1alpha1.ExitGuard
		report   v1alpha1.IngressNodeStatus
		seconds  float64
	}{
		"the node is out":                   {last, nil, quiet, 0},
		"a prober is not convinced":         {last, nil, report(2, v1alpha1.TrafficQuiet, 0), 90},
		"traffic flows":                     {last, nil, report(3, v1alpha1.TrafficFlowing, 1), 90},
		"traffic is not known":              {last, nil, report(3, v1alpha1.TrafficMeasuring, 0), 90},
		"a trickle is left":                 {last, nil, report(3, v1alpha1.TrafficTrickle, 0), 51},
		"connections are open":              {last, nil, report(3, v1alpha1.TrafficQuiet, 2), 60},
		"a timer runs":                      {last, &v1alpha1.ExitGuard{MinDetachSeconds: 20}, quiet, 20},
		"the set is being deleted":          {last, &v1alpha1.ExitGuard{IgnoreTraffic: true}, report(3, v1alpha1.TrafficFlowing, 9), 0},
		"the pod is unready":                {[]*corev1.Pod{proxy(1, unready)}, nil, serving, 0},
		"the kubelet restarts a hung proxy": {[]*corev1.Pod{proxy(1)}, nil, report(3, v1alpha1.TrafficQuiet, 2), 5},
		"the kubelet ends the pod":          {[]*corev1.Pod{proxy(1, endedByKubelet)}, nil, report(3, v1alpha1.TrafficQuiet, 2), 60},
		"one of two is unready":             {[]*corev1.Pod{proxy(1), proxy(2, unready)}, nil, serving, 0},
		"which of two is not known":         {[]*corev1.Pod{proxy(1), proxy(2)}, nil, serving, 3},
		"a successor waits for its port":    {[]*corev1.Pod{proxy(1, deleted, hostNetwork), proxy(2, hostNetwork)}, nil, report(3, v1alpha1.TrafficFlowing, 1), 90},
	} {
		t.Run(name, func(t *testing.T) {
			var g Guard
			g.SetPods(c.pods, false, start)
			spec := spec
			spec.ExitGuard = cmp.Or(c.settings, spec.ExitGuard)
			assert.InDelta(t, c.seconds, heldFor(t, &g, g.Receive(call, start), spec, c.report, start), 0.01)
		})
	}
}

func TestACallWithAnotherTokenTakesNoNodeOut(t *testing.T) {
	var g Guard
	g.SetPods([]*corev1.Pod{proxy(1), proxy(2, func(pod *corev1.Pod) { pod.Annotations = nil })}, false, start)
	for _, stranger := range []prestop.Call{{}, {Token: "guess"}, {Token: call.Token, Pod: "other"}} {
		assert.Nil(t, g.Receive(stranger, start))
	}
	assert.False(t, g.Leaving())
}

func TestANodeStaysOutAfterTheKubeletsOwnStopUntilThePodShowsIt(t *testing.T) {
	quiet := report(3, v1alpha1.TrafficQuiet, 0)
	for name, later := range map[string]func(*Guard){
		"it restarts":     func(g *Guard) { g.SetPods([]*corev1.Pod{proxy(1, restarted)}, false, at(11)) },
		"nothing happens": func(g *Guard) { g.Decide(&spec, &quiet, at(30)) },
	} {
		var g Guard
		g.SetPods([]*corev1.Pod{proxy(1)}, false, start)
		heldFor(t, &g, g.Receive(call, start), spec, quiet, start)
		g.SetPods([]*corev1.Pod{proxy(1)}, false, at(10))
		g.Decide(&spec, &quiet, at(10))
		assert.True(t, g.Leaving(), name)
		later(&g)
		assert.False(t, g.Leaving(), name)
	}
}

func TestAPodBesideOthersStopsOnceItsConnectionsGoToThem(t *testing.T) {
	serving := v1alpha1.IngressNodeStatus{Verdict: v1alpha1.VerdictServing}
	for name, c := range map[string]struct {
		gap, lag, want float64
		open           int
	}{
		"brisk traffic":           {gap: 0.01, lag: 0, want: 0.3},
		"kube-proxy lags":         {gap: 0.1, lag: 8, want: 10.2},
		"sparse traffic":          {gap: 2, lag: 5, want: 14},
		"no traffic":              {gap: 100, want: 3},
		"a connection stays open": {gap: 0.01, want: 5.3, open: 1},
	} {
		var g Guard
		g.SetPods([]*corev1.Pod{proxy(1, deleted), proxy(2)}, false, start)
		hook, now, sent := g.Receive(call, start), 0.0, 0
		assert.False(t, g.Leaving(), name)
		for g.Decide(&spec, &serving, start); !hook.Released(); g.Decide(&spec, &serving, at(now)) {
			if now += 0.01; now >= float64(sent+1)*c.gap {
				sent++
				to := 2
				if now < c.lag && sent%2 == 0 {
					to = 1
				}
				g.Connection(address(to), at(now))
			}
			if g.CountDue(at(now)) {
				g.Counted(map[netip.Addr]int{address(1): c.open}, at(now), at(now))
			}
		}
		assert.InDelta(t, c.want, now, 0.05, name)
	}
}

func TestAPauseInTheTrafficDoesNotShowThatKubeProxyHasLetGo(t *testing.T) {
	serving := v1alpha1.IngressNodeStatus{Verdict: v1alpha1.VerdictServing}
	var g Guard
	g.SetPods([]*corev1.Pod{proxy(1, deleted), proxy(2)}, false, start)
	hook := g.Receive(call, start)
	g.Decide(&spec, &serving, start)
	g.Connection(address(1), at(1))

	for now := 2.0; now < 11; now++ {
		g.Decide(&spec, &serving, at(now))
		g.Counted(map[netip.Addr]int{}, at(now), at(now))
	}
	assert.False(t, hook.Released())
}

func TestDrainRequestIsDueOnceTrafficHasLeftAPodThatIsBeingDeleted(t *testing.T) {
	loopback := netip.MustParseAddr("127.0.0.1")
	for name, c := range map[string]struct {
		pod   *corev1.Pod
		state v1alpha1.TrafficState
		want  [][]netip.Addr
	}{
		"traffic has left":      {proxy(1, deleted), v1alpha1.TrafficQuiet, [][]netip.Addr{{address(1)}}},
		"on the host network":   {proxy(1, deleted, hostNetwork), v1alpha1.TrafficQuiet, [][]netip.Addr{{address(1), loopback}}},
		"traffic still arrives": {proxy(1, deleted), v1alpha1.TrafficFlowing, nil},
		"the pod may stay":      {proxy(1), v1alpha1.TrafficQuiet, nil},
	} {
		var g Guard
		g.SetPods([]*corev1.Pod{c.pod}, false, start)
		g.Receive(call, start)
		g.Decide(&spec, new(report(3, c.state, 2)), start)
		assert.Equal(t, c.want, g.DrainsDue(), name)
		assert.Empty(t, g.DrainsDue(), name)
	}
}
