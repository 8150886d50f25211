package render

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/revision"
)

const (
	// daemonPodAnnotation makes cluster-autoscaler treat a pod as a DaemonSet's, which neither keeps nor adds a node.
	daemonPodAnnotation = "cluster-autoscaler.kubernetes.io/daemonset-pod"
	// evictDaemonAnnotation makes it evict such a pod, and so wait for our webhook, before it deletes an empty node.
	evictDaemonAnnotation = "cluster-autoscaler.kubernetes.io/enable-ds-eviction"
)

func proxyTemplate(set *v1alpha1.IngressDaemonSet, intent *model.Intent) corev1.PodTemplateSpec {
	node, variant := intent.Node.Name, intent.Template
	template := placedTemplate(set, node, variant)
	switch {
	case intent.CheckerPod != nil:
		addExitGuard(&template, set, intent.CheckerPod, node, variant.Name(), variant.Overrides)
	case !variant.BindsNode():
		sleepBeforeStop(&template.Spec)
	}
	return template
}

// placedTemplate makes the user's pod behave as a DaemonSet's would on one node.
func placedTemplate(set *v1alpha1.IngressDaemonSet, node string, variant *revision.Variant) corev1.PodTemplateSpec {
	template := corev1.PodTemplateSpec{
		Labels: map[string]string{}, Annotations: map[string]string{daemonPodAnnotation: "true", evictDaemonAnnotation: "true"},
		Spec: *variant.Template.Spec.DeepCopy(),
	}
	maps.Copy(template.Labels, variant.Template.Labels)
	maps.Copy(template.Labels, NodeLabels(set, node))
	maps.Copy(template.Annotations, variant.Template.Annotations)
	template.Annotations[v1alpha1.NodeAnnotation] = node
	stampVariant(template.Annotations, variant)
	template.Spec.Tolerations = slices.Clone(variant.Tolerations)
	pin(&template.Spec, node)
	removeExitGuard(&template)
	return template
}

// pin uses affinity and not nodeName, which skips the scheduler and turns a port conflict into a stream of Failed pods.
func pin(pod *corev1.PodSpec, node string) {
	if pod.Affinity == nil {
		pod.Affinity = &corev1.Affinity{}
	}
	if pod.Affinity.NodeAffinity == nil {
		pod.Affinity.NodeAffinity = &corev1.NodeAffinity{}
	}
	affinity := pod.Affinity.NodeAffinity
	if required := affinity.RequiredDuringSchedulingIgnoredDuringExecution; required == nil || len(required.NodeSelectorTerms) == 0 {
		affinity.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{}}}
	}
	terms := affinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	for i := range terms {
		terms[i].MatchFields = append(terms[i].MatchFields,
			corev1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node}})
	}
}
