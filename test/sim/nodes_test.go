package sim

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
)

var updatePhases = []v1alpha1.NodePhase{v1alpha1.NodePreparing, v1alpha1.NodeDetaching, v1alpha1.NodeUpdating, v1alpha1.NodeAttaching}

func (m *machine) suffer(mishap string) (undo func()) {
	m.w.say("%s %s", m.name, mishap)
	m.disturb()
	return mishaps[mishap](m)
}

func TestNodeDeletedInEachPhaseFreesItsSlotAndLeavesNothing(t *testing.T) {
	for _, phase := range updatePhases {
		w, e := story(t, 1, behind(httpCheck))
		e.release(works)
		m := e.awaitPhase(phase)
		register := m.suffer("is deleted")
		e.awaitServing(5)
		assert.Nil(t, get[*appsv1.Deployment](w, "a-"+m.name), phase)
		assert.Nil(t, e.posts[m.name].ingressNode(), phase)
		assert.Empty(t, m.pods(), phase)

		register()
		e.awaitServing(6)
	}
}

func TestNodeMadeAgainUnderItsNameStartsAfresh(t *testing.T) {
	for _, phase := range updatePhases {
		w, e := story(t, 1, behind(httpCheck))
		e.release(works)
		m := e.awaitPhase(phase)
		oldUID := m.node().UID
		m.suffer("is deleted")()
		w.run(time.Second)
		assert.False(t, slices.ContainsFunc(e.set().Status.Nodes, func(entry v1alpha1.NodeStatus) bool { return entry.UID == oldUID }), phase)
		e.awaitServing(6)
	}
}

func TestDeadNodeIsSkippedAndNamed(t *testing.T) {
	w, e := story(t, 1, behind(httpCheck))
	revive := w.machines[2].suffer("loses power")
	w.run(aftermath)
	e.release(works)
	e.awaitServing(5)
	assert.Contains(t, e.message(), "node-3 (it is NotReady)")
	revive()
	e.awaitServing(6)
}

func TestNodeThatDiesInFlightGivesUpItsSlotAtTheDeadline(t *testing.T) {
	for _, phase := range updatePhases {
		for _, mishap := range []string{"loses power", "is cut off", "is tainted"} {
			w, e := story(t, 1, behind(httpCheck))
			e.release(works)
			undo := e.awaitPhase(phase).suffer(mishap)
			w.await("the others are updated", func() bool { return e.ready() && len(e.serving(e.image())) >= 5 })
			undo()
			e.awaitServing(6)
		}
	}
}

func TestRolloutWaitsAtTheFloor(t *testing.T) {
	w, e := story(t, 1, behind(httpCheck))
	var revive func()
	for _, m := range w.machines[:3] {
		revive = m.suffer("loses power")
	}
	w.run(aftermath)
	e.release(works)
	w.await("it stalls", e.stalled(v1alpha1.ReasonAtMinAvailable))
	assert.Len(t, e.serving("works:0"), 3)
	revive()
	e.awaitServing(4)
}

func TestHoldsStopAtTheFloorAndKeepTheirPods(t *testing.T) {
	w, e := story(t, 1, behind(httpCheck))
	var releases []func()
	for _, m := range w.machines {
		releases = append(releases, m.suffer("is held"))
	}
	w.run(3 * time.Minute)
	assert.Len(t, e.serving(""), 3)
	assert.Equal(t, 6, countReady(all(w, e.isProxy)...))
	for _, release := range releases {
		release()
	}
	e.awaitServing(6)
}

func TestAutoscalersTaintDetachesAtOnceWhateverTheBudget(t *testing.T) {
	w, e := story(t, 1, behind(httpCheck))
	for _, m := range w.machines[:4] {
		m.suffer("is marked by an autoscaler")
	}
	w.run(12 * time.Second)
	assert.Equal(t, []string{"node-5", "node-6"}, e.serving(""))
	assert.Len(t, all(w, e.isProxy), 2)
}

func TestDrainedNodeStaysOutUntilUncordonedWhateverItsPhase(t *testing.T) {
	for _, phase := range updatePhases {
		for _, delay := range []time.Duration{0, 500 * time.Millisecond, time.Second} {
			w, e := story(t, 1, behind(httpCheck))
			e.release(works)
			m := e.awaitPhase(phase)
			w.run(delay)
			uncordon := m.suffer("is drained")
			w.run(5 * time.Minute)
			assert.Len(t, e.serving(e.image()), 5, "%s after %s", phase, delay)
			assert.Empty(t, e.posts[m.name].proxies(), "%s after %s", phase, delay)
			uncordon()
			e.awaitServing(6)
		}
	}
}

func TestEvictionWithNoCordonReturnsTheNode(t *testing.T) {
	w, e := story(t, 1, behind(httpCheck))
	pod := e.posts["node-1"].proxies()[0]
	assert.False(t, w.evict(pod))
	w.await("the pod goes", func() bool { return get[*corev1.Pod](w, pod.Name) == nil })
	e.awaitServing(6)
}

func TestNewNodeGetsTheLastGoodRevisionUntilTheNewOneIsProved(t *testing.T) {
	w, e := story(t, 1, behind(httpCheck))
	e.release(neverReady)
	e.awaitPhase(v1alpha1.NodeUpdating)
	m := w.addMachine()
	w.await("it serves", func() bool { return slices.Contains(e.serving("works:0"), m.name) })
}

func TestOldPoolStaysUntilTheNewOneServes(t *testing.T) {
	w, e := story(t, 1, behind(httpCheck))
	e.spec.NodeSelector = map[string]string{zoneLabel: "zone-0"}
	w.disturbAll()
	e.apply("one pool")
	e.awaitServing(3)

	for _, m := range w.machines {
		if p := e.posts[m.name]; !p.in() {
			p.downUntil = w.now.Add(10 * time.Minute)
			w.at(p.downUntil, p.sync)
		}
	}
	e.spec.NodeSelector = map[string]string{zoneLabel: "zone-1"}
	w.disturbAll()
	e.apply("the other pool, whose checkers are slow to start")
	w.run(9 * time.Minute)
	assert.Equal(t, []string{"node-2", "node-4", "node-6"}, e.serving(""))
	w.await("the pool has moved", func() bool { return e.ready() && slices.Equal(e.serving(""), []string{"node-1", "node-3", "node-5"}) })
}

func TestSelectorThatMatchesNoNodeRemovesNothing(t *testing.T) {
	w, e := story(t, 1, behind(httpCheck))
	e.spec.NodeSelector = map[string]string{"egde": "true"}
	e.apply("a typo")
	w.await("it stalls", e.stalled(v1alpha1.ReasonNoNodesSelected))
	w.requireQuiet()
	assert.Len(t, e.serving(""), 6)
}

func TestOrphanedPodsServeOnAndAreTakenBackWithNoRestart(t *testing.T) {
	w, e := story(t, 1, behind(httpCheck))
	pods := all[*corev1.Pod](w, nil)
	orphanAndReapply(e)
	e.awaitServing(6)
	assert.Equal(t, pods, all(w, model.Live))
	for _, object := range w.api.everything() {
		if e.owns(object) {
			assert.NotEmpty(t, object.GetOwnerReferences(), "%T %s", object, object.GetName())
		}
	}
}

func TestDeletingASetTakesItsNodesOutBeforeItsPods(t *testing.T) {
	for _, s := range []style{httpCheck, detacher, driver} {
		w, e := story(t, 1, behind(s))
		e.delete()
		w.await("the set is gone", func() bool {
			for _, p := range e.posts {
				w.require(p.answers() || !p.in(), "%s lost its pod while the load balancer (%s) sent to it", p.machine.name, s)
			}
			return e.set() == nil || !slices.ContainsFunc(w.machines, func(m *machine) bool { return e.posts[m.name].answers() })
		})
		w.requireCleanExit()
	}
}

func TestMarksOfASetThatWasForcedAwayComeOff(t *testing.T) {
	w, e := story(t, 1, behind(detacher), func(e *edge) { e.spec.HealthCheckNodePorts = []int32{e.healthPort} })
	e.release(works)
	e.awaitPhase(v1alpha1.NodeUpdating)
	w.managers[0].stop()
	e.delete()
	edit(w, e.name, func(set *v1alpha1.IngressDaemonSet) { set.Finalizers = nil })
	w.run(time.Minute)
	w.startManager()
	w.run(time.Second)
	w.requireNoMarks()
}

func TestAdoptedPodsComeBackIfTheFirstRevisionFails(t *testing.T) {
	w := newWorld(t, 1)
	for range 6 {
		w.addMachine()
	}
	w.startManager()
	e := w.addEdge(behind(httpCheck))
	e.inherit()
	e.release(crashes)
	w.await("it stalls", e.stalled(v1alpha1.ReasonRevisionFailed))
	w.await("every node serves the old workload's template", func() bool { return len(e.serving("works:old")) == 6 })
	e.release(works)
	e.awaitServing(6)
}

func TestPodThatOnlyTheCacheTakesForDeadStillNeedsASlot(t *testing.T) {
	w, e := story(t, 1, behind(httpCheck), func(e *edge) { e.rolling().PrePull = new(false) })
	mend := w.machines[5].suffer("has its proxies crash")
	w.run(time.Second)
	w.managers[0].caughtUp[reflect.TypeFor[*corev1.Pod]()] = w.now.Add(2 * time.Minute)
	mend()
	w.run(aftermath)
	e.release(works)
	e.awaitServing(6)
}

func TestNodeBackFromAHoldLeavesARevisionThatNeverStarted(t *testing.T) {
	w, e := story(t, 1, behind(httpCheck), func(e *edge) { e.spec.Template.Spec.HostNetwork = false })
	e.release(neverReady)
	m := e.awaitPhase(v1alpha1.NodeUpdating)
	w.run(5 * time.Second)
	release := m.suffer("is held")
	e.awaitPhase(v1alpha1.NodeDetached)
	e.release(works)
	w.run(aftermath)
	release()
	e.awaitServing(6)
}
