package sim

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
)

// foundOut reports whether the set has the means to tell, on the first node, that an image is broken.
func (e *edge) foundOut(does behaviour) bool {
	switch does {
	case works, erring, crashesLate:
		return false
	case wrong:
		return len(e.spec.Verify) > 0
	case closed:
		return len(e.spec.Verify) > 0 || (e.spec.HasChecker() || e.rolling().Handover != "") && e.spec.Template.Spec.HostNetwork
	default:
		return true
	}
}

// checkServes holds promise 3 for a node that has just returned to a load balancer.
func checkServes(p *post) {
	pods := p.running()
	broken := len(pods) > 0 && !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return !p.foundOut(behaviourOf(&pod.Spec)) })
	if broken && !p.excused && p.spec.Template.Spec.HostNetwork {
		p.w.violate("promise 3: %s returned to the load balancer with %s", p.machine.name, pods[0].Spec.Containers[0].Image)
	}
}

// narrowForAWhile releases a broken revision that selects a third of the nodes, and then mends both faults.
func narrowForAWhile(e *edge) {
	e.spec.Template.Spec.NodeSelector = map[string]string{"pool": "1"}
	e.narrowed = e.ready()
	e.release(pick(e.w, neverReady, crashes, missing))
	e.w.run(e.w.between(0, 2*time.Minute))
	e.spec.Template.Spec.NodeSelector, e.narrowed = nil, false
	e.release(works)
}

// checkPlacementKept holds promise 3 for a Deployment that has gone: a revision that has not proved itself removes none.
func checkPlacementKept(e *edge, gone *appsv1.Deployment) {
	if p := e.posts[gone.Annotations[v1alpha1.NodeAnnotation]]; e.narrowed && !p.excused && !e.w.doomed[string(gone.UID)] {
		e.w.violate("promise 3: %s lost its proxy to the selector of a revision that has not proved itself", p.machine.name)
	}
}

func movePort(e *edge, to int32) {
	e.spec.Template.Spec.Containers[0].Ports[0].ContainerPort = to
	e.release(works)
}

// movePortForAWhile releases a revision that works, on a port that no client knows.
func movePortForAWhile(e *edge) {
	e.portHeld = e.ready() && e.spec.Template.Spec.HostNetwork && e.w.now.Sub(latest(e.lastEdited, e.w.lastDisturbed)) > aftermath
	movePort(e, 8000+e.clientPort)
	e.w.run(e.w.between(0, time.Minute))
	e.portHeld = false
	movePort(e, e.clientPort)
}

// checkPortKept holds promise 3 for a revision that drops the port that clients use.
func checkPortKept(e *edge, written *appsv1.Deployment) {
	p := e.posts[written.Annotations[v1alpha1.NodeAnnotation]]
	if e.portHeld && !p.excused && written.Spec.Template.Spec.Containers[0].Ports[0].ContainerPort != e.clientPort {
		e.w.violate("promise 3: %s got a revision that drops port %d, which has traffic", p.machine.name, e.clientPort)
	}
}

func verifying(e *edge) { e.spec.Verify = []v1alpha1.VerifyRequest{{Port: e.clientPort}} }

func (e *edge) awaitRollback(to string) {
	e.w.t.Helper()
	e.w.await("the revision fails", e.stalled(v1alpha1.ReasonRevisionFailed))
	e.w.await("every node is back", func() bool { return len(e.serving(to)) == len(e.w.machines) })
}

func TestRevisionThatDropsAPortWaitsForItsPromotion(t *testing.T) {
	w, e := story(t, 1, behind(httpCheck))
	e.portHeld = true
	movePort(e, 8080)
	w.await("it stalls", e.stalled(v1alpha1.ReasonPortDropped))
	w.run(time.Hour)
	assert.Contains(t, e.message(), "drops port 80/TCP")
	assert.Len(t, e.serving("works:0"), 6)

	e.portHeld = false
	e.request(v1alpha1.PromoteAnnotation)
	e.awaitServing(6)
}

func TestPortThatNobodyHasUsedForTenMinutesMayBeDropped(t *testing.T) {
	w, e := story(t, 1, behind(httpCheck))
	e.clientsGone = true
	w.run(11 * time.Minute)
	movePort(e, 8080)
	e.awaitServing(6)
}

func TestRevisionThatIsReadyAndDoesNotServeNeverGetsTraffic(t *testing.T) {
	for does, why := range map[behaviour]string{closed: "port 80 accepted connections before", wrong: "answered 502"} {
		for _, style := range []style{httpCheck, stateCheck, agentCheck} {
			_, e := story(t, 1, behind(style), map[behaviour]func(*edge){closed: func(*edge) {}, wrong: verifying}[does])
			e.release(does)
			e.awaitRollback("works:0")
			assert.Contains(t, e.message(), why)
		}
	}
}

func TestRestartOfANewPodHoldsTheRollout(t *testing.T) {
	w, e := story(t, 1, &balancer{style: httpCheck, interval: 4 * time.Second, fall: 3, rise: 2})
	e.release(crashesLate)
	reached := func() int {
		return len(all(w, func(d *appsv1.Deployment) bool { return behaviourOf(&d.Spec.Template.Spec) == crashesLate }))
	}
	w.await("a pod crashes", func() bool {
		return len(all(w, func(pod *corev1.Pod) bool {
			crash, _ := model.Restart(pod, w.now)
			return crash != nil && e.isProxy(pod)
		})) > 0
	})
	atFirstCrash := reached()
	if e.nodeIn(v1alpha1.NodeDetaching) != nil {
		atFirstCrash++
	}
	require.Less(t, atFirstCrash, 6)

	w.await("the revision fails", func() bool {
		require.LessOrEqual(t, reached(), atFirstCrash, "a node was taken after the first crash")
		return e.set().Status.Failure != nil
	})
	e.awaitRollback("works:0")
	assert.Equal(t, []string{"last words of " + e.image()}, e.set().Status.Failure.Log)
}

func TestCrashLoopWithinProbationRollsTheFleetBack(t *testing.T) {
	for probation, rolledBack := range map[v1alpha1.Seconds]bool{600: true, 20: false} {
		w, e := story(t, 1, behind(agentCheck), func(e *edge) {
			e.setBudget(3)
			e.rolling().ProbationSeconds, e.spec.RevisionHistoryLimit = &probation, new(int32(0))
		})
		e.release(crashesLate)
		e.awaitServing(6)
		require.Equal(t, e.set().Status.UpdateRevision, e.set().Status.CurrentRevision, "probation does not delay Ready")

		if rolledBack {
			e.awaitRollback("works:0")
			assert.Contains(t, e.message(), "within probationSeconds")
			w.requireQuiet()
			continue
		}
		w.run(10 * time.Minute)
		assert.Nil(t, e.set().Status.Failure)
	}
}

func TestCrashThatBothRevisionsHaveDoesNotSwingTheFleet(t *testing.T) {
	w, e := story(t, 1, behind(httpCheck), func(e *edge) {
		e.spec.Template.Spec.Containers[0].EnvFrom = []corev1.EnvFromSource{{ConfigMapRef: &corev1.ConfigMapEnvSource{Name: "routes", Optional: new(true)}}}
	})
	e.timeRollout()
	w.dependencyDown = true
	w.machines[0].suffer("has its proxies crash")
	w.await("status names both", func() bool { return strings.Contains(e.message(), "both revisions fail") })
	assert.Contains(t, e.message(), "ConfigMap routes")
	w.run(time.Hour)
	assert.Len(t, e.serving(e.image()), 5, "no serving node went back to a revision that crashes too")

	w.dependencyDown = false
	for _, pod := range e.posts["node-1"].proxies() {
		w.machines[0].start(pod.Name)
	}
	w.await("the fleet is whole", func() bool { return len(e.serving("works:0")) == 6 })
}

func TestNarrowerPlacementRemovesNoNodeBeforePromotion(t *testing.T) {
	for _, verdict := range []string{v1alpha1.PromoteAnnotation, v1alpha1.AbortAnnotation} {
		w, e := story(t, 1, behind(httpCheck), func(e *edge) { e.rolling().Canary = &v1alpha1.Canary{Manual: true} })
		e.spec.Template.Spec.NodeSelector, e.narrowed = map[string]string{"pool": "1"}, true
		e.release(works)
		w.run(time.Hour)
		require.Len(t, e.serving(""), 6)
		require.Len(t, e.serving(e.image()), 1)

		e.narrowed = verdict == v1alpha1.AbortAnnotation
		e.request(verdict)
		if e.narrowed {
			w.await("every node is back", func() bool { return len(e.serving("works:0")) == 6 })
			continue
		}
		e.widestBudget = 6 // The nodes that it removes stay out.
		w.await("it stops at the floor", e.stalled(v1alpha1.ReasonAtMinAvailable))
		assert.Contains(t, e.message(), "selects 2 of the 6 nodes that served before, and 3 must serve")
		e.spec.MinAvailableNodes = new(intstr.FromInt32(1))
		e.apply("a lower floor")
		e.awaitServing(2)
		assert.Len(t, all(w, e.isProxy), 2)
	}
}

func TestPodThatTheKubeletRejectsFailsItsRevisionAtOnce(t *testing.T) {
	w, e := story(t, 1, behind(httpCheck))
	e.spec.Template.Spec.SecurityContext = &corev1.PodSecurityContext{Sysctls: []corev1.Sysctl{{Name: "kernel.msgmax", Value: "1"}}}
	e.release(rejected)
	e.awaitPhase(v1alpha1.NodeUpdating)
	w.run(10 * time.Second)
	assert.Contains(t, e.message(), "SysctlForbidden: Pod was rejected: forbidden sysctl")
	e.awaitRollback("works:0")
	assert.Empty(t, all(w, model.Finished))
}

func TestDetachThatTimedOutDoesNotStandInTheWayOfARollback(t *testing.T) {
	for _, cause := range []string{"an abort", "a crash"} {
		w, e := story(t, 1, behind(httpCheck))
		e.release(works)
		w.await("it is node-3's turn", func() bool { return e.nodeIn(v1alpha1.NodeDetaching) == w.machines[2] })
		e.balancers[0].deaf = true
		w.await("it halts", e.stalled(v1alpha1.ReasonDetachTimedOut))
		require.Len(t, e.serving(e.image()), 2)
		e.balancers[0].deaf = false

		if cause == "an abort" {
			e.request(v1alpha1.AbortAnnotation)
		} else {
			w.machines[0].suffer("has its proxies crash")
		}
		w.await("every node is back after "+cause, func() bool { return len(e.serving("works:0")) == 6 })
	}
}
