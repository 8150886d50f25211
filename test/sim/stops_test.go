package sim

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/exitguard"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/prestop"
)

// stopping is a pod whose preStop hook the kubelet has called.
type stopping struct {
	pod   *corev1.Pod
	since time.Time
	// hook waits at guard.
	hook  *exitguard.Hook
	guard *exitguard.Guard
	// lastConnection is when kube-proxy last sent it one.
	lastConnection time.Time
}

// holds reports whether a terminating pod's hook has yet to return. The kubelet calls it the first time that it asks.
func (p *post) holds(pod *corev1.Pod) bool {
	if !model.HeldByExitGuard(pod) || p.signalled[pod.UID] {
		return false
	}
	if p.stopping[pod.UID] == nil {
		p.stopping[pod.UID] = &stopping{pod: pod, since: p.w.now}
		if p.evaluator != nil {
			p.think()
		}
		p.collectHooks()
	}
	return !p.signalled[pod.UID]
}

// collectHooks delivers the hooks to the checker, and stops the pods whose hook has returned.
func (p *post) collectHooks() {
	for _, uid := range slices.Sorted(maps.Keys(p.stopping)) {
		s := p.stopping[uid]
		if s.guard == nil && p.evaluator != nil {
			s.guard, s.hook = p.guard, p.guard.Receive(prestop.Call{Token: s.pod.Annotations[v1alpha1.ExitGuardAnnotation]}, p.w.now)
			p.w.wakeMachine(p.machine.name)
		}
		crashed := p.evaluator == nil || s.guard != p.guard || s.hook == nil
		if !crashed && !s.hook.Released() {
			continue
		}
		delete(p.stopping, uid)
		if p.signalled[uid] = true; !crashed {
			checkGuardedStop(p, s)
		}
		p.w.wakeMachine(p.machine.name)
	}
}

// running returns the pods that would answer a client's request.
func (p *post) running() []*corev1.Pod { return p.stillRunning(p.reachable()) }

func (p *post) stillRunning(pods []*corev1.Pod) []*corev1.Pod {
	return slices.DeleteFunc(pods, func(pod *corev1.Pod) bool {
		return p.machine.off || !model.Answering(pod) && (!model.HeldByExitGuard(pod) || p.signalled[pod.UID])
	})
}

// route plays a kube-proxy that lags: it passes a connection to each of the node's endpoints in turn.
func (p *post) route() {
	endpoints := slices.DeleteFunc(p.running(), func(pod *corev1.Pod) bool { return !model.Live(pod) && !p.isEndpoint(p.stopping[pod.UID]) })
	if len(endpoints) == 0 {
		return
	}
	p.routed++
	pod := endpoints[p.routed%len(endpoints)]
	if s := p.stopping[pod.UID]; s != nil {
		s.lastConnection = p.w.now
	}
	p.guard.Connection(netip.MustParseAddr(pod.Status.PodIPs[0].IP), p.w.now)
}

func (p *post) isEndpoint(s *stopping) bool {
	return s == nil || p.w.now.Sub(s.since) < p.machine.kubeProxyLag
}

// stopPods deletes a machine's proxies as someone other than the manager would.
func (m *machine) stopPods() {
	for _, pod := range m.pods() {
		if pod.Labels["app"] != "" {
			m.w.foreign[pod.UID] = true
			m.w.api.delete(pod)
		}
	}
}

func (m *machine) taintNoExecute() func() {
	undo := m.toggle(func(node *corev1.Node, on bool) {
		if node.Spec.Taints = nil; on {
			node.Spec.Taints = []corev1.Taint{{Key: "example.com/broken", Effect: corev1.TaintEffectNoExecute}}
		}
	})
	m.stopPods()
	return undo
}

// driftAnnotation stands for any change to a Deployment's template.
const driftAnnotation = "example.com/edited"

// editDeployments gets past the admission policy. Drift in the moment before a template is recorded would be accepted.
func (m *machine) editDeployments() {
	for _, e := range m.w.edges {
		if deployment := get[*appsv1.Deployment](m.w, e.name+"-"+m.name); deployment == nil || !model.TemplateRecorded(deployment) {
			continue
		}
		for _, pod := range e.posts[m.name].proxies() {
			m.w.foreign[pod.UID] = true
		}
		edit(m.w, e.name+"-"+m.name, func(d *appsv1.Deployment) { d.Spec.Template.Annotations[driftAnnotation] = fmt.Sprint(m.w.next()) })
	}
}

// finishPods ends the proxies for good, as a graceful shutdown of the machine does.
func (m *machine) finishPods() {
	for _, pod := range m.pods() {
		if pod.Labels["app"] != "" && len(pod.OwnerReferences) > 0 && model.Answering(pod) {
			edit(m.w, pod.Name, func(pod *corev1.Pod) {
				m.report(pod, corev1.ContainerStatus{State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "Completed"}}})
				pod.Status.Phase = corev1.PodSucceeded
			})
		}
	}
}

func (m *machine) deleteCheckers() {
	for _, e := range m.w.edges {
		if pod := get[*corev1.Pod](m.w, e.posts[m.name].checkerPod); pod != nil {
			m.w.api.delete(pod)
		}
	}
}

var foreignStops = []string{"has its pods deleted", "is tainted NoExecute", "is drained past the webhook", "has its Deployments edited"}

func TestStopThatWeDidNotStartLosesNothingInAnyPhase(t *testing.T) {
	for _, s := range []style{httpCheck, tcpCheck, stateCheck, agentCheck} {
		for _, phase := range updatePhases {
			for _, stop := range foreignStops {
				w, e := story(t, 1, behind(s))
				e.release(works)
				undo := e.awaitPhase(phase).suffer(stop)
				w.run(aftermath)
				undo()
				e.awaitServing(6)
			}
		}
	}
}

func TestExitGuardNeedsNoManagerAndLetsThePodGoOnceTheNodeIsOut(t *testing.T) {
	w, e := story(t, 1, &balancer{style: httpCheck, interval: 2 * time.Second, fall: 8, rise: 2})
	w.managers[0].stop()
	pod, began := e.posts["node-1"].proxies()[0], w.now
	w.machines[0].suffer("has its pods deleted")
	w.await("the pod goes", func() bool { return get[*corev1.Pod](w, pod.Name) == nil })
	assert.InDelta(t, 16, w.now.Sub(began).Seconds(), 3)
	w.await("the node is back", func() bool { return len(e.serving("")) == 6 })
}

func TestExitGuardGivesUpOnABalancerThatDoesNotListen(t *testing.T) {
	deaf := behind(httpCheck)
	deaf.deaf = true
	w, e := story(t, 1, deaf)
	pod, began := e.posts["node-1"].proxies()[0], w.now
	w.machines[0].suffer("has its pods deleted")
	w.await("the pod goes", func() bool { return get[*corev1.Pod](w, pod.Name) == nil })
	assert.InDelta(t, 90, w.now.Sub(began).Seconds(), 2)
}

func TestStopThatWeDidNotStartIsToldToADriver(t *testing.T) {
	w, e := story(t, 1, behind(driver), func(e *edge) { e.spec.HealthCheckNodePorts = []int32{e.healthPort} })
	pod, began := e.posts["node-1"].proxies()[0], w.now
	w.machines[0].suffer("has its pods deleted")
	w.await("the pod goes", func() bool { return get[*corev1.Pod](w, pod.Name) == nil })
	assert.Less(t, w.now.Sub(began), 15*time.Second)
	e.awaitServing(6)
}

func TestExitGuardCostsARolloutNothing(t *testing.T) {
	w, e := story(t, 1, behind(httpCheck))
	e.timeRollout()
	assert.Equal(t, 6, w.guardedStops)
	assert.Less(t, w.longestHold, 100*time.Millisecond)
}

func TestOldPodOutlastsAKubeProxyThatLags(t *testing.T) {
	w, e := story(t, 1, behind(httpCheck), func(e *edge) { e.spec.Template.Spec.HostNetwork = false })
	for _, m := range w.machines {
		m.kubeProxyLag = 8 * time.Second
	}
	e.timeRollout()
	assert.InDelta(t, 9, w.longestHold.Seconds(), 1)
}

func TestDriftIsReportedAndUndoneWithinTheBudget(t *testing.T) {
	w, e := story(t, 1, behind(httpCheck))
	e.spec.Paused = true
	e.apply("paused")
	w.machines[0].suffer("has its Deployments edited")
	w.machines[1].suffer("has its Deployments edited")
	w.run(2 * aftermath)
	assert.Equal(t, []string{"node-1", "node-2"}, e.set().Status.DriftedNodes)
	assert.EqualValues(t, 4, e.set().Status.UpdatedNodes)
	assert.False(t, e.ready())

	e.spec.Paused = false
	e.apply("resumed")
	e.awaitServing(6)
	requireNoDrift(e)
	w.requireQuiet()
}

func TestFinishedPodDoesNotHangTheNextRollout(t *testing.T) {
	w, e := story(t, 1, behind(httpCheck))
	w.machines[0].suffer("has its pods finish")
	w.run(aftermath)
	e.timeRollout()
	assert.Empty(t, all(w, func(pod *corev1.Pod) bool { return e.isProxy(pod) && model.Finished(pod) }))
}

func TestDrainOfASetWithNoSignalEnds(t *testing.T) {
	w, e := story(t, 1, behind(nodePort))
	uncordon := w.machines[0].suffer("is drained")
	w.run(5 * time.Minute)
	assert.Empty(t, e.posts["node-1"].proxies())
	uncordon()
	e.awaitServing(6)
}

func TestPodThatWaitsForItsPredecessorToExitIsNotBlamed(t *testing.T) {
	w, e := story(t, 1, behind(httpCheck), func(e *edge) { e.rolling().Canary = &v1alpha1.Canary{Manual: true} })
	e.release(works)
	w.await("the canary serves", func() bool { return e.set().Status.Canary != nil })
	w.machines[0].exitDelay = 3 * time.Minute
	w.machines[0].suffer("has its pods deleted")
	w.run(5 * time.Minute)
	assert.Empty(t, e.set().Status.FailedRevision)
}

func TestPodsThatSetAGracePeriodAreDeletedAheadOfTheirDeploymentAndOnlyOnceDetached(t *testing.T) {
	for crashAt := range 60 {
		w, e := story(t, 1, behind(agentCheck), func(e *edge) { e.spec.Template.Spec.TerminationGracePeriodSeconds = new(int64(5)) })
		w.beforeDeploymentWrite(func(d *appsv1.Deployment) {
			old := slices.DeleteFunc(e.posts[d.Annotations[v1alpha1.NodeAnnotation]].proxies(), func(pod *corev1.Pod) bool { return pod.Spec.Containers[0].Image != "works:0" })
			w.require(countReady(old...) == 0, "the ReplicaSet would delete the pods of %s with the guard's grace period too", d.Name)
		})
		w.faults.crashAt = crashAt
		e.timeRollout()
	}
}

func TestEditedDeploymentIsDetachedAlthoughTheNewPodHoldsNoPort(t *testing.T) {
	w, e := story(t, 1, behind(httpCheck))
	e.spec.Paused, e.clientsGone = true, true
	e.apply("paused")
	w.machines[0].suffer("has its Deployments edited")
	w.run(11 * time.Minute)

	e.spec.Paused, e.spec.Template.Spec.HostNetwork = false, false
	e.apply("on the pod network")

	w.await("node-1 is next", func() bool { return e.set().Status.Node("node-1") != nil })
	assert.Equal(t, v1alpha1.PathDetach, e.set().Status.Node("node-1").Path)
}
