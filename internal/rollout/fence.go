package rollout

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/fleet"
)

// A leader can freeze between the ledger write that lets it take a node's pods and the write to the Deployment, and
// wake after its successor has put the node back. That late write holds the version that the leader saw, so it fails
// once anyone has changed the Deployment. The ledger therefore keeps each permit, and no node returns to the load
// balancer until its Deployment has moved on from it (promises 1 and 4).

// notePermit records that this pass may take the node's pods, or has a permit that lapsed unused made void.
func (n *node) notePermit() {
	switch {
	case n.entry == nil || n.Deployment == nil:
	case n.replace && n.entry.Path == v1alpha1.PathDetach, n.vacate && n.Replicas() > 0:
		n.entry.PermittedGeneration = n.Deployment.Generation
	default:
		n.fence = n.permitOutstanding()
	}
}

func (n *node) permitOutstanding() bool {
	return n.Deployment != nil && n.entry.PermittedGeneration != 0 && n.entry.PermittedGeneration == n.Deployment.Generation
}

// permitUsed reports whether the late write came first, so that the pods which still answer are about to go.
func (n *node) permitUsed() bool {
	if n.Deployment == nil || n.entry.PermittedGeneration == 0 {
		return false
	}
	recreates := n.Deployment.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType
	return slices.ContainsFunc(n.Pods, func(pod *corev1.Pod) bool {
		return fleet.Answering(pod) && (n.Replicas() == 0 || recreates && !n.isNew(pod))
	})
}

// clearOfPermits passes when no earlier decision can still take the pods of a node that goes back in.
func clearOfPermits(n *node) *wait {
	switch {
	case n.permitUsed():
		return waiting(v1alpha1.GatePods, "its Deployment has already been told to take its pods away")
	case n.permitOutstanding():
		return waiting(v1alpha1.GatePods, "its Deployment is being touched, so that an earlier decision to replace its pods cannot take effect late")
	}
	return nil
}
