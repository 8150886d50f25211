package revision

import (
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	schedulinghelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// NodeDetacherTaint is what node-detacher puts on a node that we asked it to detach. The new pod must start under it.
const NodeDetacherTaint = "node-detacher.variant.run/detaching"

// ToleratesNodeDetacher reports whether a pod to which we add no toleration would start under that taint.
func ToleratesNodeDetacher(pod *corev1.PodSpec) bool {
	return schedulinghelpers.TolerationsTolerateTaint(logr.Discard(), pod.Tolerations, &corev1.Taint{Key: NodeDetacherTaint, Effect: corev1.TaintEffectNoSchedule}, true)
}

// daemonTolerations adds what the DaemonSet controller adds, less disk and PID pressure: the kubelet evicts under
// those, and a Deployment would recreate the pod in a loop.
func daemonTolerations(pod *corev1.PodSpec) []corev1.Toleration {
	tolerations := slices.Clone(pod.Tolerations)
	tolerate := func(key string, effect corev1.TaintEffect) {
		tolerations = slices.DeleteFunc(tolerations, func(t corev1.Toleration) bool { return t.Key == key && t.Effect == effect })
		tolerations = append(tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: effect})
	}
	tolerate(corev1.TaintNodeNotReady, corev1.TaintEffectNoExecute)
	tolerate(corev1.TaintNodeUnreachable, corev1.TaintEffectNoExecute)
	tolerate(corev1.TaintNodeMemoryPressure, corev1.TaintEffectNoSchedule)
	tolerate(corev1.TaintNodeUnschedulable, corev1.TaintEffectNoSchedule)
	tolerate(NodeDetacherTaint, corev1.TaintEffectNoSchedule)
	tolerate(v1alpha1.ReservedTaint, corev1.TaintEffectNoSchedule)
	if pod.HostNetwork {
		tolerate(corev1.TaintNodeNetworkUnavailable, corev1.TaintEffectNoSchedule)
	}
	return tolerations
}

// MayStayOn reports whether a DaemonSet would leave a running pod of this variant on the node.
func (v *Variant) MayStayOn(node *corev1.Node) bool {
	if v == nil {
		return false
	}
	// A term that does not parse matches nothing, as in the scheduler. The API server names the fault in the preflight.
	matches, _ := v.affinity.Match(node)
	return matches && v.untolerated(node, corev1.TaintEffectNoExecute) == ""
}

// BarredBy returns the key of a taint that keeps a new pod of this variant off the node, or "".
func (v *Variant) BarredBy(node *corev1.Node) string {
	return v.untolerated(node, corev1.TaintEffectNoSchedule)
}

// MayStartOn reports whether a DaemonSet would start a pod of this variant on the node.
func (v *Variant) MayStartOn(node *corev1.Node) bool {
	return v.MayStayOn(node) && v.BarredBy(node) == ""
}

func (v *Variant) untolerated(node *corev1.Node, effect corev1.TaintEffect) string {
	for i := range node.Spec.Taints {
		taint := &node.Spec.Taints[i]
		if taint.Effect == effect && !schedulinghelpers.TolerationsTolerateTaint(logr.Discard(), v.Tolerations, taint, true) {
			return taint.Key
		}
	}
	return ""
}

// CouldStartOn reports whether another workload's pod would be put on a node that had room for it.
func CouldStartOn(pod *corev1.Pod, node *corev1.Node) bool {
	return (&Variant{Tolerations: pod.Spec.Tolerations, affinity: nodeaffinity.GetRequiredNodeAffinity(pod)}).MayStartOn(node)
}
