package sim

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/plugin/preview"
	"github.com/mumoshu/ingress-daemonset-controller/internal/snapshot"
)

func behind(s style) *balancer {
	return &balancer{style: s, interval: 2 * time.Second, fall: 3, rise: 2}
}

// story starts six nodes with one set that serves. The promises are checked throughout, as under any seed.
func story(t *testing.T, seed uint64, b *balancer, tune ...func(*edge)) (*world, *edge) {
	t.Helper()
	w := newWorld(t, seed)
	for range 6 {
		w.addMachine()
	}
	w.startManager()
	e := w.addEdge(b)
	for _, change := range tune {
		change(e)
	}
	e.apply("created")
	e.awaitServing(6)
	w.run(aftermath)
	return w, e
}

func (e *edge) awaitServing(nodes int) {
	e.w.t.Helper()
	e.w.await(fmt.Sprintf("%d nodes serve %s", nodes, e.image()), func() bool { return e.ready() && len(e.serving(e.image())) == nodes })
}

func (e *edge) awaitPhase(phase v1alpha1.NodePhase) *machine {
	e.w.t.Helper()
	e.w.await("a node is "+string(phase), func() bool { return e.nodeIn(phase) != nil })
	return e.nodeIn(phase)
}

func (e *edge) timeRollout() time.Duration {
	began := e.w.now
	e.release(works)
	e.awaitServing(6)
	return e.w.now.Sub(began)
}

// updateOrder runs a rollout to its end, and names the nodes in the order in which they got the new pod.
func updateOrder(e *edge) []string {
	var order []string
	e.w.await("the rollout ends", func() bool {
		for _, pod := range all(e.w, e.isProxy) {
			if pod.Spec.Containers[0].Image == e.image() && !slices.Contains(order, nodeOf(pod)) {
				order = append(order, nodeOf(pod))
			}
		}
		return e.ready()
	})
	return order
}

func (e *edge) message() string { return e.set().Status.Conditions[0].Message }

func TestCrashBeforeAndAfterEachWriteOfARollout(t *testing.T) {
	for _, s := range []style{httpCheck, detacher, driver} {
		t.Run(string(s), func(t *testing.T) {
			t.Parallel()
			for crashAt, crashed := 1, true; crashed; crashAt++ {
				w := newWorld(t, 1)
				w.addMachine()
				w.addMachine()
				w.startManager()
				e := w.addEdge(&balancer{style: s, interval: time.Second, fall: 2, rise: 2})
				e.apply("created")
				w.run(aftermath)
				w.faults.crashAt = crashAt
				e.release(works)
				e.awaitServing(2)
				crashed, w.faults.crashAt = w.faults.crashAt <= 0, 0
				w.run(10 * time.Second)
				w.requireNoMarks()
				require.True(t, crashed || crashAt > 40, "a rollout has more writes than %d", crashAt/2)
			}
		})
	}
}

func TestThreeBadTemplatesAndThenAGoodOne(t *testing.T) {
	for _, pause := range []time.Duration{time.Second, 12 * time.Second, 2 * time.Minute} {
		w, e := story(t, 1, behind(httpCheck))
		for range 3 {
			e.release(neverReady)
			w.run(pause)
			require.GreaterOrEqual(t, len(e.serving("")), 5)
		}
		e.release(works)
		e.awaitServing(6)
	}
}

func TestTwoTemplatesAMomentApartWithALaggingCache(t *testing.T) {
	for seed := range uint64(10) {
		w, e := story(t, seed, behind(httpCheck))
		w.faults.lag = 3 * time.Second
		e.release(works)
		w.run(w.between(0, 3*time.Second))
		e.release(works)
		e.awaitServing(6)
	}
}

func TestPodThatHasRecoveredUnseenByTheCacheStillNeedsASlot(t *testing.T) {
	w, e := story(t, 1, behind(httpCheck))
	mend := w.machines[5].suffer("has its proxies crash")
	w.run(aftermath)
	w.managers[0].caughtUp[reflect.TypeFor[*corev1.Pod]()] = w.now.Add(5 * aftermath)
	mend()
	w.run(3 * aftermath)
	require.Len(t, e.serving("works:0"), 6)
	// A new image would have to be pulled first, which the stale cache would not show either.
	e.spec.Template.Annotations = map[string]string{"restarted": "now"}
	e.apply("a restart")
	m := e.awaitPhase(v1alpha1.NodeDetaching)
	assert.True(t, get[*v1alpha1.IngressDaemonSet](w, e.name).Status.Node(m.name).Slot, m.name)
	e.awaitServing(6)
}

func TestNodeThatSetOutWithNoSlotGoesBackInWhenItsPodRecovers(t *testing.T) {
	w, e := story(t, 1, behind(httpCheck))
	e.spec.Template.Annotations = map[string]string{"restarted": "now"}
	e.apply("a restart")
	w.await("the revision has proved itself", func() bool { return e.nodeIn(v1alpha1.NodeDetaching) == w.machines[1] })
	last := w.machines[5]
	mend := last.suffer("has its proxies crash")
	w.await("it sets out", func() bool { return !e.posts[last.name].ingressNode().Spec.Attached })

	mend()
	w.await("its pod is ready", e.posts[last.name].answers)
	e.posts[last.name].excused = false // The load balancer has yet to drop it, so from here on it counts for the budget.

	e.awaitServing(6)
}

func TestBadRevisionIsRolledBackAndNotTriedAgain(t *testing.T) {
	for _, does := range []behaviour{neverReady, crashes} {
		w, e := story(t, 1, behind(httpCheck))
		e.release(does)
		w.await("it stalls", e.stalled(v1alpha1.ReasonRevisionFailed))
		w.await("every node is back", func() bool { return len(e.serving("works:0")) == 6 })
		assert.Contains(t, e.message(), "failed on node-1")
		w.requireQuiet()

		e.request(v1alpha1.RetryAnnotation)
		assert.Equal(t, "node-1", e.awaitPhase(v1alpha1.NodeUpdating).name)
	}
}

func TestOnFailurePauseLeavesTheNodeForInspectionUntilAborted(t *testing.T) {
	w, e := story(t, 1, behind(httpCheck), func(e *edge) { e.rolling().OnFailure = v1alpha1.FailurePause })
	e.release(crashes)
	w.await("it stalls", e.stalled(v1alpha1.ReasonRevisionFailed))
	w.run(10 * time.Minute)
	assert.Len(t, e.serving(""), 5)
	assert.Contains(t, e.message(), "exit code 1")

	e.request(v1alpha1.AbortAnnotation)
	w.await("every node is back", func() bool { return len(e.serving("works:0")) == 6 })
}

func TestWhatPreparingFindsTakesNoNodeOut(t *testing.T) {
	for does, reason := range map[behaviour]string{missing: v1alpha1.ReasonImagePullFailed, refused: v1alpha1.ReasonPreflightFailed} {
		w, e := story(t, 1, behind(httpCheck))
		e.release(does)
		w.await("it stalls", e.stalled(reason))
		w.run(5 * time.Minute)
		assert.NotContains(t, strings.Join(w.transcript, "\n"), "Detaching")
	}
}

func TestProgressDeadlineStartsWhenTheOldPodsAreGone(t *testing.T) {
	w, e := story(t, 1, behind(httpCheck), func(e *edge) { e.spec.ProgressDeadlineSeconds = ptr.To[int32](200) })
	w.machines[0].exitDelay = 300 * time.Second
	e.release(works)
	w.await("the rollout ends", func() bool { return e.ready() || e.set().Status.FailedRevision != "" })
	assert.Len(t, e.serving(e.image()), 6)
}

func TestCanaryWaitsForPromotionAndAGoodRevisionSkipsIt(t *testing.T) {
	w, e := story(t, 1, behind(httpCheck), func(e *edge) {
		e.rolling().Canary = &v1alpha1.Canary{Nodes: ptr.To[int32](2), BakeSeconds: ptr.To[v1alpha1.Seconds](30), Manual: true}
	})
	e.release(works)
	w.run(10 * time.Minute)
	assert.Equal(t, v1alpha1.ReasonAwaitingPromotion, e.condition(v1alpha1.ConditionReconciling))
	assert.Equal(t, []string{"node-1", "node-2"}, e.serving(e.image()))

	e.request(v1alpha1.PromoteAnnotation)
	e.awaitServing(6)
	e.releaseImage("works:0")
	e.awaitServing(6)
}

func TestCanaryCheckFailsARevisionAndAFailedQueryNeverPassesOne(t *testing.T) {
	w, e := story(t, 1, behind(httpCheck), func(e *edge) {
		e.rolling().Canary = &v1alpha1.Canary{BakeSeconds: ptr.To[v1alpha1.Seconds](30), Checks: []v1alpha1.Check{{Name: "errors", Query: ".", Max: "0.5"}}}
	})
	e.release(erring)
	w.await("it stalls", e.stalled(v1alpha1.ReasonRevisionFailed))
	w.await("every node is back", func() bool { return len(e.serving("works:0")) == 6 })

	w.faults.driver = 1
	e.release(works)
	w.await("it stalls", e.stalled(v1alpha1.ReasonCanaryInconclusive))
	assert.Len(t, e.serving(e.image()), 1)
	w.faults.driver = 0
	e.awaitServing(6)
}

func TestPauseLetsTheNodeInFlightFinish(t *testing.T) {
	w, e := story(t, 1, behind(httpCheck))
	e.release(works)
	e.awaitPhase(v1alpha1.NodeDetaching)
	e.spec.Paused = true
	e.apply("paused")
	w.run(5 * time.Minute)
	assert.Equal(t, v1alpha1.SetPaused, e.set().Status.Phase)
	assert.Len(t, e.serving(e.image()), 1)
	assert.Len(t, e.serving(""), 6)
}

func TestChangingAnOverrideRollsOnlyItsNodes(t *testing.T) {
	w, e := story(t, 1, behind(httpCheck))
	before := all(w, e.isProxy)
	retunePool(e)
	w.await("it is ready", e.ready)
	kept := slices.DeleteFunc(before, func(pod *corev1.Pod) bool { return get[*corev1.Pod](w, pod.Name) == nil })
	assert.Len(t, kept, 4)
	assert.EqualValues(t, 6, e.set().Status.UpdatedNodes)
}

func TestSurgeWithNoRoomBecomesADetach(t *testing.T) {
	w, e := story(t, 1, behind(httpCheck), func(e *edge) { e.spec.Template.Spec.HostNetwork = false })
	w.machines[2].full = true
	e.release(works)
	assert.Equal(t, "node-3", e.awaitPhase(v1alpha1.NodeDetaching).name)
	e.awaitServing(6)
}

func TestDetachWithNoSignalStallsUntilTheGapIsAccepted(t *testing.T) {
	w, e := story(t, 1, behind(nodePort), func(e *edge) { e.spec.Template.Spec.HostNetwork = true })
	e.release(works)
	w.await("it stalls", e.stalled(v1alpha1.ReasonNoDetachSignal))
	w.run(time.Minute)
	assert.Len(t, e.serving("works:0"), 6)

	w.disturbAll() // The loss is asked for.
	e.rolling().MaxUnavailablePodsPerNodes = new(intstr.FromInt32(1))
	e.apply("the gap is accepted")
	e.awaitServing(6)
}

func TestForecastAgreesWithWhatHappens(t *testing.T) {
	var took, estimated time.Duration
	for seed := range uint64(20) {
		w, e := story(t, seed, behind([]style{httpCheck, driver, nodePort, detacher}[seed%4]))
		e.rolling().TopologyKey, e.rolling().PrePull = pick(w, "", zoneLabel), new(false)
		e.release(works)
		e.awaitServing(6)
		if w.chance(0.5) {
			m := pick(w, w.machines...)
			m.disturb()
			m.lose(true)
			w.run(aftermath)
		}

		e.release(works)
		live := &connection{m: w.managers[0], view: w.api.shelf}
		view, err := snapshot.Reader{Cached: live, Live: live}.Take(context.Background(), e.set())
		require.NoError(t, err)
		planned, began := preview.Forecast(view, w.now), w.now
		var foretold []string
		for _, step := range planned.Steps {
			if step.Action == preview.ActionUpdate {
				foretold = append(foretold, step.Node)
				assert.Equal(t, seed%4 == 2, step.Path == v1alpha1.PathInPlace)
			}
		}
		assert.Empty(t, planned.Concerns)
		assert.Equal(t, foretold, updateOrder(e), "seed %d", seed)
		assert.Equal(t, planned.To, e.set().Status.CurrentRevision)
		took, estimated = took+w.now.Sub(began), estimated+planned.Duration
	}
	assert.InEpsilon(t, took.Seconds(), estimated.Seconds(), 0.25)
}

func TestZonesGoInOrderWhateverTheBudget(t *testing.T) {
	_, e := story(t, 1, behind(httpCheck), func(e *edge) {
		e.rolling().TopologyKey = zoneLabel
		e.setBudget(2)
	})
	e.release(works)
	order := updateOrder(e)
	assert.ElementsMatch(t, []string{"node-2", "node-4", "node-6"}, order[:3])
}

func TestUpdateInPlaceThatLostItsLedgerStillMeetsItsDeadline(t *testing.T) {
	w, e := story(t, 1, behind(nodePort))
	e.release(neverReady)
	e.awaitPhase(v1alpha1.NodeUpdating)
	w.run(5 * time.Second)
	orphanAndReapply(e)
	w.await("it stalls", e.stalled(v1alpha1.ReasonRevisionFailed))
}

func TestFewerPodsInMidUpdateInPlaceLeaveAReadyOne(t *testing.T) {
	w, e := story(t, 1, behind(nodePort), func(e *edge) {
		e.spec.PodsPerNode, e.rolling().MaxUnavailablePodsPerNodes = ptr.To[int32](2), new(intstr.FromString("50%"))
	})
	e.release(neverReady)
	m := e.awaitPhase(v1alpha1.NodeUpdating)
	w.run(5 * time.Second)
	e.spec.PodsPerNode = nil
	e.apply("one pod a node")
	w.run(5 * time.Second)
	assert.True(t, e.posts[m.name].answers())
}
