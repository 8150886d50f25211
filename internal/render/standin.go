package render

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
)

// StandInName differs for each try, since an earlier stand-in may still be draining. It starts as a proxy's name does, so
// that its eviction reaches the webhook.
func StandInName(set, node string, now time.Time) string {
	return strings.TrimSuffix(PodNamePrefix(set), "-") + "-standin-" + v1alpha1.Hash(set, node, now.UTC().Format(time.RFC3339Nano))
}

func standInWrites(s *model.Snapshot, intent *model.Intent) (writes []Write) {
	for _, pod := range intent.RemoveStandIns {
		writes = append(writes, remove(pod)...)
	}
	if intent.StandIn != nil {
		writes = append(writes, Write{After: standInPod(s, intent.Node, intent.StandIn)})
	}
	return writes
}

// standInPod is the proxy's pod on the pod network, with no host port. It keeps the template's labels, for NetworkPolicy,
// and has the set as its controller, or a workload that selects those labels would adopt it.
func standInPod(s *model.Snapshot, node *model.Node, standIn *model.StandIn) *corev1.Pod {
	template := placedTemplate(s.Set, node.Name, standIn.Variant)
	template.Labels[v1alpha1.ComponentLabel] = v1alpha1.ComponentStandIn
	spec := &template.Spec
	if spec.HostNetwork && (spec.DNSPolicy == "" || spec.DNSPolicy == corev1.DNSClusterFirst) {
		spec.DNSPolicy = corev1.DNSDefault // That is what the kubelet makes of it on the host network.
	}
	spec.HostNetwork = false
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		for i := range container.Ports {
			container.Ports[i].HostPort, container.Ports[i].HostIP = 0, ""
		}
	}
	spec.ReadinessGates = []corev1.PodReadinessGate{{ConditionType: v1alpha1.StandInGate}}
	// That of the pod that serves, which a higher one could preempt.
	spec.PriorityClassName = node.Running.Template.Spec.PriorityClassName
	addExitGuard(&template, s.Set, &s.CheckerTemplate(checkerTemplate).Spec, standIn.Name)

	pod := &corev1.Pod{ObjectMeta: childMeta(s.Set, standIn.Name), Spec: *spec}
	pod.Labels, pod.Annotations = template.Labels, template.Annotations
	return pod
}
