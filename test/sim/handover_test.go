package sim

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
)

func handingOver(nodes int) func(*edge) {
	return func(e *edge) {
		e.spec.Template.Spec.HostNetwork, e.rolling().Handover = true, v1alpha1.HandoverHostNetwork
		e.setBudget(nodes)
	}
}

// rollWatching rolls out a revision that works, and returns the fewest nodes that served, and the most stand-ins.
func rollWatching(e *edge) (fewest, standIns int) {
	e.w.t.Helper()
	fewest = len(e.w.machines)
	e.release(works)
	e.w.await("the rollout ends", func() bool {
		fewest, standIns = min(fewest, len(e.serving(""))), max(standIns, len(all(e.w, e.isStandIn)))
		return e.ready() && len(e.serving(e.image())) == len(e.w.machines)
	})
	return fewest, standIns
}

func proxyNames(e *edge) (names []string) {
	for _, pod := range all(e.w, func(pod *corev1.Pod) bool { return e.isProxy(pod) && model.Live(pod) }) {
		names = append(names, pod.Name)
	}
	return names
}

func TestHandoverKeepsEveryNodeServing(t *testing.T) {
	for _, s := range []style{httpCheck, driver, nodePort} {
		for _, budget := range []int{1, 6} {
			b := behind(s)
			b.connectionLife = 3 * time.Second
			w, e := story(t, 1, b, handingOver(budget))

			fewest, _ := rollWatching(e)

			assert.Equal(t, 6, fewest, "behind %s", s)
			w.requireQuiet()
			w.requireNoMarks()
			w.requireCleanExit()
		}
	}
}

func TestABadRevisionEndsInOneStandIn(t *testing.T) {
	for _, does := range []behaviour{neverReady, crashes, closed, wrong, rejected} {
		w, e := story(t, 1, behind(httpCheck), handingOver(6), verifying)
		before, standIns := proxyNames(e), 0

		e.release(does)
		w.await("the revision fails", func() bool {
			standIns = max(standIns, len(all(w, e.isStandIn)))
			return e.stalled(v1alpha1.ReasonRevisionFailed)()
		})
		w.run(aftermath)

		assert.Equal(t, before, proxyNames(e), does)
		assert.LessOrEqual(t, standIns, 1, does)
		assert.NotContains(t, strings.Join(w.transcript, "\n"), "go to its stand-in", does)
		assert.Empty(t, all(w, e.isStandIn), does)
	}
}

func TestADataPathThatIgnoresADiversionIsTriedOnce(t *testing.T) {
	w, e := story(t, 1, behind(stateCheck), handingOver(1))
	for _, m := range w.machines {
		m.ignoresNAT = true
	}

	fewest, standIns := rollWatching(e)

	assert.Equal(t, []int{5, 1}, []int{fewest, standIns})
	assert.Contains(t, e.set().Status.Handover.Failure, "on node-1, a test connection from node-2")
}

func TestWithNoSignalADataPathThatFailsStallsUntilARetry(t *testing.T) {
	w, e := story(t, 1, behind(nodePort), handingOver(1))
	before := proxyNames(e)
	w.machines[0].ignoresNAT = true

	e.release(works)
	w.await("it stalls", e.stalled(v1alpha1.ReasonNoDetachSignal))
	_, message := e.set().Status.Stall()
	assert.Contains(t, message, "did not reach the stand-in")
	assert.Equal(t, before, proxyNames(e))

	w.machines[0].ignoresNAT = false
	e.request(v1alpha1.RetryAnnotation)
	e.awaitServing(6)
}

func TestOnlyANodeWithNoRoomForAStandInIsDetached(t *testing.T) {
	w, e := story(t, 1, behind(stateCheck), handingOver(1))
	w.machines[2].full = true

	rollWatching(e)

	transcript := strings.Join(w.transcript, "\n")
	assert.Equal(t, 5, strings.Count(transcript, "go to its stand-in"))
	assert.Contains(t, transcript, "not handed over, because its stand-in cannot be scheduled")
}

func TestHandoverOutlastsEveryMishapInEveryPhase(t *testing.T) {
	for _, name := range slices.Sorted(maps.Keys(mishaps)) {
		for _, phase := range []v1alpha1.NodePhase{v1alpha1.NodePreparing, v1alpha1.NodeDiverting, v1alpha1.NodeUpdating} {
			t.Run(name+" in "+string(phase), func(t *testing.T) {
				b := behind(stateCheck)
				b.connectionLife = time.Second
				w, e := story(t, 1, b, handingOver(1))
				e.release(works)
				m := e.awaitPhase(phase)
				w.await("it has a stand-in", func() bool { return slices.ContainsFunc(m.pods(), e.isStandIn) })

				m.disturb()
				undo := mishaps[name](m)
				w.run(time.Minute)
				m.disturb()
				undo()

				w.requireConvergence()
				w.run(aftermath)
				w.requireNoMarks()
			})
		}
	}
}

func TestSetThatIsDeletedInMidHandoverLeavesNoRule(t *testing.T) {
	w, e := story(t, 1, behind(httpCheck), handingOver(1))
	e.release(works)
	e.awaitPhase(v1alpha1.NodeUpdating)
	w.requireCleanExit()
}

func TestAStandInThatGivesWayUnderClientsIsNotTriedAgain(t *testing.T) {
	b := behind(stateCheck)
	b.connectionLife = 10 * time.Second
	w, e := story(t, 1, b, handingOver(1))
	e.release(works)
	m := e.awaitPhase(v1alpha1.NodeDiverting)
	w.run(time.Second)

	standIn := m.pods()[slices.IndexFunc(m.pods(), e.isStandIn)]
	edit(w, standIn.Name, func(pod *corev1.Pod) { m.report(pod, corev1.ContainerStatus{Name: "proxy"}) })
	e.awaitServing(6)

	transcript := strings.Join(w.transcript, "\n")
	assert.Equal(t, 1, strings.Count(transcript, "clients of "+m.name+" go to its stand-in"))
	assert.Contains(t, transcript, "not handed over, because its stand-in stopped serving")
}

func TestClientsStayWithTheStandInWhileTheNodesOwnPodIsBroken(t *testing.T) {
	w, e := story(t, 1, behind(stateCheck), handingOver(1))
	e.release(works)
	m := e.awaitPhase(v1alpha1.NodeUpdating)
	w.await("the old pod has gone", func() bool { return len(e.posts[m.name].stillRunning(e.posts[m.name].proxies())) == 0 })

	// The floor keeps the hold waiting, with the node off its path and nothing but the checker to look after it.
	w.dependencyDown, e.spec.MinAvailableNodes, e.spec.Paused = true, new(intstr.FromInt32(6)), true
	e.apply("no node may leave")
	m.toggle(func(node *corev1.Node, on bool) { setOrDelete(node.Annotations, v1alpha1.HoldAnnotation, on) })
	w.run(2 * time.Minute)

	assert.True(t, e.posts[m.name].diverted())
	assert.Len(t, e.serving(""), 6)
}

func TestRolloutGoesOnWhenAStandInVanishesWhileItsNodeHasNoPod(t *testing.T) {
	w, e := story(t, 1, behind(httpCheck), handingOver(1))
	e.release(works)
	m := e.awaitPhase(v1alpha1.NodeUpdating)
	w.await("the old pod stops", func() bool { return countReady(e.posts[m.name].proxies()...) == 0 })
	m.disturb()
	w.api.commit(m.pods()[slices.IndexFunc(m.pods(), e.isStandIn)], nil)
	e.awaitServing(6)
}

func TestProxyThatDrainsAtItsStopIsNotStoppedBeforeTheRuleIsWritten(t *testing.T) {
	w, e := story(t, 1, behind(httpCheck), handingOver(1), func(e *edge) { e.spec.Drain = &v1alpha1.Drain{OnStop: true} })
	e.posts["node-1"].kernel.busyUntil = w.now.Add(30 * time.Second)

	fewest, _ := rollWatching(e)

	assert.Equal(t, 6, fewest)
}
