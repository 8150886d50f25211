package convert

import (
	"maps"
	"slices"
	"strings"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
)

// noteScalers finds what names the workload by its kind, and so will not follow it.
func (w *workload) noteScalers(documents []*unstructured.Unstructured) {
	for _, document := range documents {
		for _, field := range []string{"scaleTargetRef", "targetRef"} {
			target, _, _ := unstructured.NestedStringMap(document.Object, "spec", field)
			if target["name"] == w.Name && target["kind"] == w.Kind {
				w.note("%s %s still targets it, and cannot target a set: remove that", document.GetKind(), document.GetName())
			}
		}
	}
}

// disruptionBudgets returns the places of those that are the workload's own, and have to go. The set brings one, and
// Kubernetes refuses to evict a pod that has two.
func (w *workload) disruptionBudgets(documents []*unstructured.Unstructured) (own []int) {
	for i, document := range documents {
		var budget policyv1.PodDisruptionBudget
		if document.GetKind() != "PodDisruptionBudget" || document.GetNamespace() != w.Namespace ||
			runtime.DefaultUnstructuredConverter.FromUnstructured(document.Object, &budget) != nil {
			continue
		}
		selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
		if err != nil || !selector.Matches(labels.Set(w.Spec.Template.Labels)) {
			continue
		}
		if slices.ContainsFunc(documents, func(other *unstructured.Unstructured) bool {
			podLabels, found, _ := unstructured.NestedStringMap(other.Object, "spec", "template", "metadata", "labels")
			return found && other != documents[w.index] && selector.Matches(labels.Set(podLabels))
		}) {
			w.note("PodDisruptionBudget %s covers its pods among others, and a pod that the set's own covers too cannot be evicted: narrow its selector", budget.Name)
			continue
		}
		own = append(own, i)
		w.note("PodDisruptionBudget %s is left out, since the set has its own: use minAvailableNodes instead", budget.Name)
	}
	return own
}

// dropToolAnnotations takes off those that other tools read on a workload, and would misread on a set.
func (w *workload) dropToolAnnotations(annotations map[string]string) {
	const resourcePolicy = "helm.sh/resource-policy"
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		switch {
		case key == resourcePolicy:
			w.note("%s is left out, or uninstalling the chart would leave the set behind", key)
		case strings.Contains(key, "reloader.stakater.com/"):
			w.note("%s is left out, since Reloader does not know sets: put a checksum of the configuration into the template's annotations, or run \"kubectl ids restart\"", key)
		default:
			continue
		}
		delete(annotations, key)
	}
}
