package sim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/render"
	"github.com/mumoshu/ingress-daemonset-controller/internal/revision"
)

// keeping makes the set roll a DaemonSet of the user's, which runs before the set does.
func keeping(e *edge) {
	e.keeps, e.guarded = true, e.spec.HasChecker() && e.w.chance(0.5)
	e.applyDaemonSet()
	e.w.run(3 * time.Second)
}

func (e *edge) daemonSet() *appsv1.DaemonSet { return get[*appsv1.DaemonSet](e.w, e.name) }

// applyDaemonSet puts the template and the selector into the DaemonSet, and returns the rest of the spec.
func (e *edge) applyDaemonSet() *v1alpha1.IngressDaemonSetSpec {
	spec, named := e.spec.DeepCopy(), metav1.ObjectMeta{Name: e.name, Namespace: namespace}
	wanted := appsv1.DaemonSetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: spec.Template.Labels}, Template: spec.Template,
		UpdateStrategy: appsv1.DaemonSetUpdateStrategy{Type: appsv1.OnDeleteDaemonSetStrategyType},
	}
	wanted.Template.Spec.NodeSelector = spec.NodeSelector
	if e.guarded {
		render.GuardForDaemonSet(&wanted.Template, &v1alpha1.IngressDaemonSet{ObjectMeta: named, Spec: *spec}, "secret")
	}
	if e.daemonSet() == nil {
		e.w.must(e.w.api.create(&appsv1.DaemonSet{ObjectMeta: named, Spec: wanted}))
	}
	edit(e.w, e.name, func(d *appsv1.DaemonSet) { d.Spec = wanted })
	spec.Template, spec.NodeSelector, spec.WorkloadRef = corev1.PodTemplateSpec{}, nil, &v1alpha1.WorkloadRef{APIVersion: "apps/v1", Kind: "DaemonSet", Name: e.name}
	return spec
}

// syncDaemon does the DaemonSet controller's work for the user's DaemonSet on one machine.
func (p *post) syncDaemon() {
	w, daemonSet, node, pods := p.w, p.daemonSet(), p.machine.node(), p.proxies()
	if daemonSet == nil || node == nil {
		return
	}
	variant := (&revision.Revision{Template: daemonSet.Spec.Template}).With("")
	for _, pod := range pods {
		if model.Finished(pod) || !variant.MayStayOn(node) {
			w.foreign[pod.UID] = true
			w.api.delete(pod)
		}
	}
	if len(pods) > 0 || !variant.MayStartOn(node) {
		return
	}
	template, stored := daemonSet.Spec.Template.DeepCopy(), &appsv1.ControllerRevision{Revision: daemonSet.Generation}
	stored.Data.Raw, _ = json.Marshal(map[string]any{"spec": map[string]any{"template": template}})
	hash := v1alpha1.Hash(string(stored.Data.Raw))
	template.Labels[appsv1.DefaultDaemonSetUniqueLabelKey] = hash + "d"
	stored.Name, stored.Namespace, stored.Labels = cmp.Or(p.formerName, p.name)+"-"+hash+"d", namespace, template.Labels
	w.must(client.IgnoreAlreadyExists(w.api.create(stored)))
	template.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{{Values: []string{node.Name}}}}},
	}}}
	w.makePod(daemonSet, "DaemonSet", template)
}

// cachedPods is the manager's watch of the pods of a set's DaemonSet.
func (m *manager) cachedPods(_ client.ObjectKey, daemonSet *appsv1.DaemonSet) ([]*corev1.Pod, bool) {
	selector := labels.SelectorFromValidatedSet(daemonSet.Spec.Selector.MatchLabels)
	return allOn(m.cache, func(pod *corev1.Pod) bool { return selector.Matches(labels.Set(pod.Labels)) }), true
}

// checkDaemonPodDeleted holds promise 3 when the manager deletes a pod for a template that it knows of. What a pod gets
// from a template that has changed meanwhile is exempt.
func checkDaemonPodDeleted(e *edge, deleted *corev1.Pod) {
	set, daemonSet := e.set(), e.daemonSet()
	if set == nil || daemonSet == nil || set.Status.ObservedWorkloadGeneration != daemonSet.Generation || set.Status.CurrentRevision == "" || !e.foundOut(behaviourOf(&daemonSet.Spec.Template.Spec)) {
		return
	}
	image := daemonSet.Spec.Template.Spec.Containers[0].Image
	others := all(e.w, func(pod *corev1.Pod) bool {
		m := e.w.machine(nodeOf(pod))
		return e.isProxy(pod) && pod.UID != deleted.UID && pod.Spec.Containers[0].Image == image && m.inTouch() && m.lastMishap.Before(pod.CreationTimestamp.Add(-aftermath))
	})
	if limit := max(e.widestBudget, e.widestCanary); len(others) >= limit && e.w.now.Sub(e.lastEdited) > 15*time.Second {
		e.w.violate("promise 3: %s is about to reach %d nodes, and may reach %d", image, len(others)+1, limit)
	}
}

// letGo plays a user whose set is being deleted, and who moves the health check back to the proxy a while later. No node
// may drop out for that, and no pod may go.
func letGo(e *edge) {
	w := e.w
	pods, serving := all(w, e.isProxy), e.serving("")
	w.repeat(0, time.Second, func() bool {
		if now := e.serving(""); len(now) < len(serving) && e.daemonSet() != nil {
			w.violate("promise 1: %v served before the set was deleted, and now %v do", serving, now)
		}
		return e.daemonSet() != nil
	})
	w.run(w.between(0, time.Minute))
	for _, b := range e.balancers {
		b.direct = true
	}
	w.await("the set is gone", func() bool { return e.set() == nil })
	w.run(10 * time.Second)
	w.require(slices.EqualFunc(pods, all(w, e.isProxy), func(a, b *corev1.Pod) bool { return a.UID == b.UID && model.Live(b) }), "the DaemonSet's pods have changed")
	w.api.delete(e.daemonSet())
}

// daemonSetEdits are the specEdits that make sense beside a workloadRef.
var daemonSetEdits = slices.Concat(templateEdits, steeringEdits)

func TestDaemonSetIsTakenOnWithNoRestartAndRolledByEitherPath(t *testing.T) {
	for _, handover := range []v1alpha1.HandoverPolicy{"", v1alpha1.HandoverHostNetwork} {
		var before []*corev1.Pod
		w, e := story(t, 1, behind(httpCheck), func(e *edge) {
			e.rolling().Handover = handover
			e.setBudget(1)
			keeping(e)
			before = all(e.w, e.isProxy)
		})
		assert.Equal(t, before, all(w, e.isProxy))
		e.release(works)
		assert.Equal(t, handover != "", e.awaitPhase(v1alpha1.NodeUpdating) != nil && e.set().Status.Nodes[0].Path == v1alpha1.PathHandover)
		e.awaitServing(6)
		assert.Empty(t, all[*appsv1.Deployment](w, nil))
		w.requireQuiet()
		w.requireCleanExit()
	}
}

func TestBadRevisionOfADaemonSetStopsAndNamesTheWayBack(t *testing.T) {
	for _, does := range []behaviour{crashes, neverReady, wrong} {
		w, e := story(t, 1, behind(httpCheck), verifying, keeping)
		e.release(does)
		w.await("the revision fails", e.stalled(v1alpha1.ReasonRevisionFailed))
		failed := all(w, e.isProxy)
		w.run(10 * time.Minute)
		assert.Len(t, e.serving("works:0"), 5)
		assert.Equal(t, failed, all(w, e.isProxy), "deleting a pod would only bring the bad revision back")
		assert.Contains(t, e.message(), `"kubectl -n edge rollout undo daemonset/a --to-revision=1"`)
		e.releaseImage("works:0")
		e.awaitServing(6)
	}
}

func TestAbortedDaemonSetKeepsItsPods(t *testing.T) {
	w, e := story(t, 1, behind(httpCheck), keeping, func(e *edge) { e.rolling().Canary = &v1alpha1.Canary{Manual: true} })
	e.release(works)
	w.await("the canary serves", func() bool { return e.set().Status.Canary != nil })
	pods := all(w, e.isProxy)
	e.request(v1alpha1.AbortAnnotation)
	w.run(5 * time.Minute)
	assert.Equal(t, pods, all(w, e.isProxy))
	assert.Empty(t, e.set().Status.Nodes)
}

func TestDeletionByAFrozenLeaderCannotTakeThePodOfANodeThatIsBack(t *testing.T) {
	w, e := story(t, 1, behind(agentCheck), keeping)
	pods, landed := all(w, e.isProxy), false
	w.beforeWrite = func(object client.Object) {
		if pod, ok := object.(*corev1.Pod); ok && e.isProxy(pod) {
			w.beforeWrite = nil
			w.startManager()
			e.releaseImage("works:0")
			e.awaitServing(6)
			landed = true
		}
	}
	e.release(works)
	w.await("the late deletion lands", func() bool { return landed })
	w.run(aftermath)
	for _, pod := range pods {
		assert.NotNil(t, get[*corev1.Pod](w, pod.Name))
	}
}

func TestNodeThatIsGoingIsDetachedAndKeepsItsDaemonSetsPod(t *testing.T) {
	for _, mishap := range []string{"is held", "is marked by an autoscaler"} {
		w, e := story(t, 1, behind(httpCheck), keeping)
		pods, undo := all(w, e.isProxy), w.machines[0].suffer(mishap)
		w.run(2 * aftermath)
		assert.Len(t, e.serving(""), 5)
		undo()
		e.awaitServing(6)
		assert.Equal(t, pods, all(w, e.isProxy))
	}
}

func TestDeletedSetKeepsAHealthPortThatIsStillProbed(t *testing.T) {
	w, e := story(t, 1, behind(httpCheck), keeping)
	e.delete()
	w.run(time.Hour)
	assert.Len(t, e.serving(""), 6)
	assert.True(t, e.stalled(v1alpha1.ReasonHealthPortProbed)(), e.message())
	assert.Contains(t, e.message(), fmt.Sprint("still probes port ", e.healthPort))
	w.requireCleanExit()
}

func TestDaemonSetThatHasAdoptedItsRevisionsIsNotRestarted(t *testing.T) {
	w, e := story(t, 1, behind(httpCheck), func(e *edge) { e.formerName = "old" }, keeping)
	assert.NotContains(t, strings.Join(w.transcript, "\n"), "Detaching")
	e.timeRollout()
}

func TestUndoLetsNoPodInThatFailsVerify(t *testing.T) {
	w, e := story(t, 1, behind(httpCheck), verifying, keeping)
	e.release(wrong)
	w.await("the revision fails", e.stalled(v1alpha1.ReasonRevisionFailed))
	w.machines[3].suffer("has its pods deleted")
	w.run(2 * aftermath)
	e.spec.Paused = true
	e.releaseImage("works:0")
	w.run(2 * aftermath)
	assert.False(t, e.posts["node-4"].in())
	e.spec.Paused = false
	e.apply("resumed")
	e.awaitServing(6)
}

func TestDaemonSetsPodThatNeverExitsStallsTheSet(t *testing.T) {
	w, e := story(t, 1, behind(httpCheck), keeping)
	w.machines[0].exitDelay = time.Hour
	w.machines[0].suffer("has its pods deleted")
	w.await("it stalls", e.stalled(v1alpha1.ReasonPodsNotReady))
	assert.Contains(t, e.message(), "see its finalizers")
}

func TestSetThatIsDeletedInMidUpdateLeavesEveryNodeWithItsDriver(t *testing.T) {
	w, e := story(t, 1, behind(driver), keeping)
	e.release(works)
	e.awaitPhase(v1alpha1.NodeUpdating)
	e.delete()
	w.await("the set is gone", func() bool { return e.set() == nil })
	w.run(aftermath)
	assert.Len(t, e.serving(""), 6)
}
