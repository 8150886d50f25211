package evaluator

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// Proxies picks, from the pods of one node and namespace, the set's own proxies and those that it adopts.
func Proxies(pods []*corev1.Pod, set string, adopt *metav1.LabelSelector) []*corev1.Pod {
	adopted, err := metav1.LabelSelectorAsSelector(adopt)
	if err != nil {
		adopted = labels.Nothing()
	}
	var proxies []*corev1.Pod
	for _, pod := range pods {
		owner, owned := pod.Labels[v1alpha1.SetLabel]
		if owner == set && pod.Labels[v1alpha1.ComponentLabel] == v1alpha1.ComponentProxy ||
			!owned && adopted.Matches(labels.Set(pod.Labels)) {
			proxies = append(proxies, pod)
		}
	}
	return proxies
}

// Ready picks the pods that can take traffic. It judges by ContainersReady, which only the kubelet writes: the
// control plane clears Ready on a node that misses heartbeats but still serves.
func Ready(pods []*corev1.Pod) []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool {
		return pod.DeletionTimestamp != nil || !slices.ContainsFunc(pod.Status.Conditions, containersReady)
	})
}

// ReadyPods names them.
func ReadyPods(proxies []*corev1.Pod) (names []string) {
	for _, pod := range Ready(proxies) {
		names = append(names, pod.Name)
	}
	return names
}

func containersReady(c corev1.PodCondition) bool {
	return c.Type == corev1.ContainersReady && c.Status == corev1.ConditionTrue
}
