package convert

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// template changes only what a set's schema would refuse.
func (w *workload) template() corev1.PodTemplateSpec {
	source := w.Spec.Template.DeepCopy()
	pod := &source.Spec
	if len(source.Finalizers) > 0 {
		w.note("the template's finalizers are left out")
	}
	if pod.NodeName != "" {
		w.note("nodeName became a node affinity for %s, because the controller places each pod", pod.NodeName)
		pinByAffinity(pod)
	}
	pod.ImagePullSecrets = lastOfEach(w, pod.ImagePullSecrets, func(s corev1.LocalObjectReference) string { return "pull secret " + s.Name })
	pod.HostAliases = lastOfEach(w, pod.HostAliases, func(a corev1.HostAlias) string { return "host alias " + a.IP })
	w.noteOnePerNode(pod)
	return corev1.PodTemplateSpec{Labels: source.Labels, Annotations: source.Annotations, Spec: *pod}
}

// lastOfEach drops repeats, which a built-in kind tolerates and a custom one refuses. The last value takes the first
// one's place.
func lastOfEach[T any](w *workload, items []T, describe func(T) string) []T {
	var kept []T
	for _, item := range items {
		i := slices.IndexFunc(kept, func(other T) bool { return describe(other) == describe(item) })
		if i < 0 {
			kept = append(kept, item)
			continue
		}
		kept[i] = item
		w.note("%s is given more than once, which a set refuses: only the last is kept", describe(item))
	}
	return kept
}

func pinByAffinity(pod *corev1.PodSpec) {
	pod.Affinity = cmp.Or(pod.Affinity, &corev1.Affinity{})
	pod.Affinity.NodeAffinity = &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{
			{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{pod.NodeName}},
		}}},
	}}
	pod.NodeName = ""
}

// noteOnePerNode points out what works for a Deployment's few pods and may not for one on every node.
func (w *workload) noteOnePerNode(pod *corev1.PodSpec) {
	if w.Kind != "Deployment" {
		return
	}
	if pod.Affinity != nil && pod.Affinity.PodAntiAffinity != nil {
		for _, term := range pod.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
			if term.TopologyKey != corev1.LabelHostname {
				w.note("its required anti-affinity by %s may leave pods Pending: remove it", term.TopologyKey)
			}
		}
	}
	for _, volume := range pod.Volumes {
		if claim := volume.PersistentVolumeClaim; claim != nil {
			w.note("every node will mount the claim %s, which must allow that", claim.ClaimName)
		}
	}
}
