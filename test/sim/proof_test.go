package sim

import (
	"encoding/json"
	"reflect"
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
	"github.com/mumoshu/ingress-daemonset-controller/internal/revision"
)

// checkProof holds promise 3 at its root: a revision that is proved may go to every node that has no ready pod at once.
func checkProof(e *edge, before, after *v1alpha1.IngressDaemonSetStatus) {
	stored := get[*appsv1.ControllerRevision](e.w, after.ProvenRevision)
	if stored == nil || after.ProvenRevision == before.ProvenRevision || before.CurrentRevision == "" {
		return
	}
	var content revision.Content
	e.w.must(json.Unmarshal(stored.Data.Raw, &content))
	if pod := &content.Template.Spec; e.foundOut(behaviourOf(pod)) && pod.HostNetwork == e.spec.Template.Spec.HostNetwork {
		e.w.violate("promise 3: %s counts as proved", pod.Containers[0].Image)
	}
}

func TestPromotionEndsTheCanaryAndProvesNothing(t *testing.T) {
	w, e := story(t, 1, behind(httpCheck), func(e *edge) { e.rolling().Canary = &v1alpha1.Canary{Manual: true} })
	e.release(closed)
	e.awaitPhase(v1alpha1.NodeUpdating)
	e.request(v1alpha1.PromoteAnnotation)
	w.await("the revision fails", e.stalled(v1alpha1.ReasonRevisionFailed))

	e.release(works)
	w.await("the revision is known", func() bool { return e.set().Status.Failure == nil })
	e.request(v1alpha1.PromoteAnnotation)
	e.awaitServing(6)
}

func TestNodeThatWasOutReturnsOnlyWithItsPortsOpen(t *testing.T) {
	for _, mishap := range []string{"is marked by an autoscaler", "is drained"} {
		w, e := story(t, 1, behind(httpCheck))
		undo := w.machines[0].suffer(mishap)
		w.run(aftermath)
		e.spec.MinAvailableNodes = new(intstr.FromInt32(5)) // No other node may try the revision first.
		e.release(closed)
		w.run(aftermath)
		undo()
		w.await("the revision fails after node-1 "+mishap, func() bool {
			assert.False(t, e.posts["node-1"].in())
			return e.set().Status.Failure != nil || t.Failed()
		})
	}
}

func TestCheckerThatIsNoSignalStillTriesThePortsOfADetachedNode(t *testing.T) {
	w, e := story(t, 1, behind(detacher), handingOver(1))
	w.machines[0].suffer("has its proxies crash")
	w.run(5 * time.Second)
	e.release(closed)
	e.awaitPhase(v1alpha1.NodeUpdating)
	w.run(15 * time.Second)
	assert.Contains(t, e.message(), "port 80 accepted connections before")
	e.awaitRollback("works:0")
}

func TestDaemonSetsPodThatDoesNotListenNeitherServesNorProves(t *testing.T) {
	w, e := story(t, 1, behind(detacher), handingOver(1), keeping)
	e.spec.Paused = true
	e.release(closed)
	w.machines[0].suffer("has its pods deleted")
	w.await("it stalls", e.stalled(v1alpha1.ReasonPodsNotReady))
	assert.Contains(t, e.message(), "see whether the pod accepts connections")
	assert.EqualValues(t, 5, e.set().Status.ServingNodes)
}

func TestNodeThatJoinsWithADaemonSetsClosedPodStaysOut(t *testing.T) {
	for _, s := range []style{httpCheck, driver} {
		w, e := story(t, 1, behind(s), handingOver(1), keeping)
		e.spec.Paused = true
		e.release(closed)
		joined := w.addMachine()
		w.await("it stalls", func() bool {
			require.False(t, e.posts[joined.name].in(), "behind %s", s)
			return e.stalled(v1alpha1.ReasonPodsNotReady)()
		})
		e.spec.Paused = false
		e.releaseImage("works:0")
		e.awaitServing(7)
		w.requireQuiet()
	}
}

func TestNodesThatTheirCheckersKeepOutGoFirstInAnyZone(t *testing.T) {
	w, e := story(t, 1, behind(httpCheck), keeping, func(e *edge) {
		e.rolling().TopologyKey, e.spec.MinAvailableNodes = zoneLabel, new(intstr.FromInt32(5))
	})
	e.spec.Paused = true
	e.release(closed)
	last := slices.MaxFunc(w.machines, func(a, b *machine) int {
		return strings.Compare(a.node().Labels[zoneLabel], b.node().Labels[zoneLabel])
	})
	last.suffer("has its pods deleted")
	w.run(2 * aftermath)
	require.Len(t, e.serving(""), 5)

	e.spec.Paused = false
	e.release(works)
	assert.Equal(t, last.name, updateOrder(e)[0])
}

func TestNodeWhoseClientsAnEarlierStandInStillHasIsUpdated(t *testing.T) {
	for _, does := range []behaviour{closed, wrong} {
		w, e := story(t, 1, behind(httpCheck), handingOver(1), verifying)
		e.release(works)
		e.awaitPhase(v1alpha1.NodeUpdating)
		e.release(does)
		w.await("the node has that revision's pod", func() bool {
			return slices.ContainsFunc(e.posts["node-1"].proxies(), func(pod *corev1.Pod) bool { return behaviourOf(&pod.Spec) == does && model.Answering(pod) })
		})
		w.run(5 * time.Second)
		e.w.api.replaceStatus(e.set(), reflect.ValueOf(v1alpha1.IngressDaemonSetStatus{})) // As a restore from a backup does.
		w.run(5 * time.Second)
		e.release(works)
		e.awaitServing(6)
	}
}

func TestLastGoodRevisionThatIsDeletedIsReplacedByOneThatServes(t *testing.T) {
	w, e := story(t, 1, behind(httpCheck))
	lost := e.set().Status.CurrentRevision
	e.release(works)
	serving := e.image()
	w.await("half of the nodes have it", func() bool { return len(e.serving(serving)) == 3 })
	e.release(neverReady)
	w.api.delete(get[*appsv1.ControllerRevision](w, lost))
	w.await("the revision fails", e.stalled(v1alpha1.ReasonRevisionFailed))
	w.await("its node is back", func() bool { return len(e.serving("")) == 6 })
}
