// Package podinfo picks, from the pods of one node and namespace, those that matter to a set's health checker.
package podinfo

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// Proxies picks the set's own proxies and those that it adopts.
func Proxies(pods []*corev1.Pod, set string, adopt *metav1.LabelSelector) []*corev1.Pod {
	adopted, err := metav1.LabelSelectorAsSelector(adopt)
	if err != nil {
		adopted = labels.Nothing()
	}
	return where(pods, func(pod *corev1.Pod) bool {
		_, owned := pod.Labels[v1alpha1.SetLabel]
		return is(pod, set, v1alpha1.ComponentProxy) || !owned && adopted.Matches(labels.Set(pod.Labels))
	})
}

// StandIns picks the set's stand-ins.
func StandIns(pods []*corev1.Pod, set string) []*corev1.Pod {
	return where(pods, func(pod *corev1.Pod) bool { return is(pod, set, v1alpha1.ComponentStandIn) })
}

// Ready picks the pods that can take traffic. It judges by ContainersReady, which only the kubelet writes: the
// control plane clears Ready on a node that misses heartbeats but still serves.
func Ready(pods []*corev1.Pod) []*corev1.Pod {
	return where(pods, func(pod *corev1.Pod) bool {
		return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.ContainersReady && c.Status == corev1.ConditionTrue
		})
	})
}

// Names returns the names of pods.
func Names(pods []*corev1.Pod) (names []string) {
	for _, pod := range pods {
		names = append(names, pod.Name)
	}
	return names
}

// Finished reports whether a pod has ended for good.
func Finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// Addresses returns the IP addresses of pods. Those of a finished one may have gone to another, and are left out.
func Addresses(pods ...*corev1.Pod) (addresses []netip.Addr) {
	for _, pod := range pods {
		for _, ip := range pod.Status.PodIPs {
			if address, err := netip.ParseAddr(ip.IP); err == nil && !Finished(pod) {
				addresses = append(addresses, address)
			}
		}
	}
	return addresses
}

func is(pod *corev1.Pod, set, component string) bool {
	return pod.Labels[v1alpha1.SetLabel] == set && pod.Labels[v1alpha1.ComponentLabel] == component
}

func where(pods []*corev1.Pod, matches func(*corev1.Pod) bool) []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool { return !matches(pod) })
}
