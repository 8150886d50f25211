package convert

import (
	"encoding/json"
	"regexp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/render"
)

// onDelete returns a kept DaemonSet as it is to be applied, or nil for one that came from a cluster.
func (w *workload) onDelete(document *unstructured.Unstructured, live bool) *unstructured.Unstructured {
	if w.Spec.UpdateStrategy.Type != "OnDelete" {
		w.note("set its updateStrategy to {type: OnDelete} in the chart's values, or wherever it comes from; that restarts nothing")
	}
	if live {
		return nil
	}
	document = document.DeepCopy()
	// Its spec has been read as an object, so this cannot fail.
	_ = unstructured.SetNestedField(document.Object, map[string]any{"type": "OnDelete"}, "spec", "updateStrategy")
	return document
}

// keptBy returns the set that rolls the DaemonSet already, or nil. The guard's address follows from that one's name.
func (w *workload) keptBy(sets []v1alpha1.IngressDaemonSet) *v1alpha1.IngressDaemonSet {
	for i := range sets {
		if ref := sets[i].Spec.WorkloadRef; ref != nil && ref.Name == w.Name && sets[i].Namespace == w.Namespace {
			w.note("the set %s rolls it already", sets[i].Name)
			return &sets[i]
		}
	}
	return nil
}

// noteExitGuard gives the guard as a patch and does not apply it, since a changed template would restart every pod.
func (w *workload) noteExitGuard(set *v1alpha1.IngressDaemonSet, secret string) {
	const risk = "a pod that someone else deletes can lose requests"
	guarded := w.Spec.Template.DeepCopy()
	switch {
	case guarded.Annotations[v1alpha1.ExitGuardAnnotation] != "":
	case set.Namespace == "":
		w.note("%s; the exit guard that prevents it depends on the namespace, so give the DaemonSet one to have it printed", risk)
	case !render.GuardForDaemonSet(guarded, set, secret):
		w.note("its pods keep their own preStop hook, which leaves no room for the exit guard, so %s", risk)
	default:
		before, _ := json.Marshal(&w.Spec.Template) // A pod template always encodes, and two of them always have a difference.
		after, _ := json.Marshal(guarded)
		patch, _ := strategicpatch.CreateTwoWayMergePatch(before, after, corev1.PodTemplateSpec{})
		w.note("%s, unless its pod template gets the exit guard: %s", risk, orderDirective.ReplaceAll(patch, nil))
	}
}

// orderDirective means nothing in a chart's values.
var orderDirective = regexp.MustCompile(`"\$setElementOrder/\w+":\[[^]]*\],`)
