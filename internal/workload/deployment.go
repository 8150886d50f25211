// Package workload says what runs on a node: which of its Deployment's pods are new, whether they are available, and
// what keeps them from being so. Package render makes the writes that replace them.
package workload

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/ledger"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/revision"
)

// Deployment is one node's Deployment and its pods. The Deployment itself need not exist.
type Deployment struct {
	draft *ledger.Draft
	node  *ledger.Node
}

// Of returns a node's workload.
func Of(draft *ledger.Draft, node *ledger.Node) Deployment { return Deployment{draft, node} }

// IsNew reports whether a pod was made from the present template and is here to stay.
func (d Deployment) IsNew(pod *corev1.Pod) bool {
	same := func(key string) bool { return pod.Annotations[key] == d.node.Deployment.Annotations[key] }
	return d.node.Deployment != nil && model.Live(pod) && same(v1alpha1.RevisionAnnotation) && same(v1alpha1.OverridesAnnotation) && same(v1alpha1.RepairAnnotation)
}

// NewPod returns the first new pod that matches, or nil.
func (d Deployment) NewPod(matches func(*corev1.Pod) bool) *corev1.Pod {
	if i := slices.IndexFunc(d.node.Pods, func(pod *corev1.Pod) bool { return d.IsNew(pod) && matches(pod) }); i >= 0 {
		return d.node.Pods[i]
	}
	return nil
}

// OldPod returns a pod that has yet to go, or nil. A Deployment's status ignores terminating pods, so this looks at pods.
func (d Deployment) OldPod() *corev1.Pod {
	if len(d.node.Adopted) > 0 {
		return d.node.Adopted[0]
	}
	if i := slices.IndexFunc(d.node.Pods, func(pod *corev1.Pod) bool { return !d.IsNew(pod) }); i >= 0 {
		return d.node.Pods[i]
	}
	return nil
}

func (d Deployment) oldPodStays() bool {
	return slices.ContainsFunc(d.node.Pods, func(pod *corev1.Pod) bool { return model.Live(pod) && !d.IsNew(pod) })
}

// Replaced reports whether no old pod is left but those that are on their way out beside a ready one.
func (d Deployment) Replaced() bool {
	return d.OldPod() == nil || len(d.node.Adopted) == 0 && !d.oldPodStays() && d.node.HasOwnReadyPod()
}

// PodsFor returns how many pods of a variant the node should run. The spec's number may be meant for a newer revision
// that has given up its host port.
func (d Deployment) PodsFor(variant *revision.Variant) int32 {
	if variant != nil && len(variant.HostPorts) > 0 {
		return 1
	}
	return model.PodsPerNode(d.draft.Spec, d.node.Object.Labels)
}

// Crowded reports whether a surge pod finds no room, and the Deployment may not make any by removing an old one.
func (d Deployment) Crowded() bool {
	if d.node.Deployment == nil {
		return false
	}
	rolling := d.node.Deployment.Spec.Strategy.RollingUpdate
	return rolling != nil && rolling.MaxUnavailable.IntValue() == 0 && d.oldPodStays() && d.NewPod(func(pod *corev1.Pod) bool {
		return model.PodCondition(pod, corev1.PodScheduled).Reason == corev1.PodReasonUnschedulable
	}) != nil
}

// CrashLoop returns a container of a new pod that keeps crashing, or nil.
func (d Deployment) CrashLoop() *model.Crash {
	if pod := d.NewPod(func(pod *corev1.Pod) bool { return model.CrashLoop(pod) != nil }); pod != nil {
		return model.CrashLoop(pod)
	}
	return nil
}

// Rejection returns what the kubelet said when it last rejected the node's pod, or "" if another has been admitted since.
func (d Deployment) Rejection() string {
	if d.node.Deployment == nil {
		return ""
	}
	_, said, _ := strings.Cut(d.node.Deployment.Annotations[v1alpha1.RejectedAnnotation], " ")
	for _, pod := range d.node.Finished {
		if said == "" && d.IsNew(pod) {
			said = model.Rejection(pod)
		}
	}
	if said != "" && d.NewPod(model.Answering) != nil {
		return ""
	}
	return said
}
