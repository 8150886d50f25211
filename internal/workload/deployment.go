package workload

import (
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/ledger"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/revision"
)

// deployment is one node's Deployment, which need not exist. Its pods are replaced by writing its template.
type deployment struct {
	draft *ledger.Draft
	node  *ledger.Node
}

func (d deployment) IsNew(pod *corev1.Pod) bool {
	same := func(key string) bool { return pod.Annotations[key] == d.node.Deployment.Annotations[key] }
	return d.node.Deployment != nil && model.Live(pod) && same(v1alpha1.RevisionAnnotation) && same(v1alpha1.OverridesAnnotation) && same(v1alpha1.RepairAnnotation)
}

func (deployment) CanMake(*revision.Variant) bool { return true }
func (deployment) CannotSurge() string            { return "" }
func (deployment) CanReserve() bool               { return true }
func (deployment) kind() string                   { return "Deployment" }

func (d deployment) Crowded() bool {
	if d.node.Deployment == nil {
		return false
	}
	rolling, pods := d.node.Deployment.Spec.Strategy.RollingUpdate, Workload{d, d.draft, d.node}
	return rolling != nil && rolling.MaxUnavailable.IntValue() == 0 && pods.oldPodStays() && pods.NewPod(func(pod *corev1.Pod) bool {
		return model.PodCondition(pod, corev1.PodScheduled).Reason == corev1.PodReasonUnschedulable
	}) != nil
}

func (d deployment) Scaling() bool {
	return d.node.Replicas() != Workload{d, d.draft, d.node}.PodsFor(d.node.Running)
}

func (d deployment) Joined() (time.Time, bool) {
	if d.node.Deployment == nil {
		return d.draft.Now, true
	}
	return d.node.Deployment.CreationTimestamp.Time, d.node.Deployment.Generation <= 1
}

func (d deployment) Permit() int64 {
	if d.node.Deployment == nil {
		return 0
	}
	return d.node.Deployment.Generation
}

func (d deployment) permitUsed() bool {
	n := d.node
	if n.Deployment == nil || n.Entry.PermittedGeneration == 0 {
		return false
	}
	recreates := n.Deployment.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType
	return slices.ContainsFunc(n.Pods, func(pod *corev1.Pod) bool {
		return model.Answering(pod) && (n.Replicas() == 0 || recreates && !d.IsNew(pod))
	})
}

func (d deployment) lagging() bool {
	return d.node.Deployment.Status.ObservedGeneration < d.node.Deployment.Generation || d.node.Replicas() == 0
}

func (d deployment) lastRejection() string {
	if d.node.Deployment == nil {
		return ""
	}
	_, said, _ := strings.Cut(d.node.Deployment.Annotations[v1alpha1.RejectedAnnotation], " ")
	return said
}
