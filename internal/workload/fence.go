package workload

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/gate"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
)

// A leader can freeze between the ledger write that lets it take a node's pods and the write to the Deployment, and
// wake after its successor has put the node back. That late write holds the version that the leader saw, so it fails
// once anyone has changed the Deployment. The ledger therefore keeps each permit, and no node returns to the load
// balancer until its Deployment has moved on from it (promises 1 and 4).

// PermitOutstanding reports whether such a write could still succeed.
func (d Deployment) PermitOutstanding() bool {
	n := d.node
	return n.Deployment != nil && n.Entry.PermittedGeneration != 0 && n.Entry.PermittedGeneration == n.Deployment.Generation
}

// permitUsed reports whether the late write came first, so that the pods which still answer are about to go.
func (d Deployment) permitUsed() bool {
	n := d.node
	if n.Deployment == nil || n.Entry.PermittedGeneration == 0 {
		return false
	}
	recreates := n.Deployment.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType
	return slices.ContainsFunc(n.Pods, func(pod *corev1.Pod) bool {
		return model.Answering(pod) && (n.Replicas() == 0 || recreates && !d.IsNew(pod))
	})
}

// ClearOfPermits passes when no earlier decision can still take the pods of a node that goes back in.
func (d Deployment) ClearOfPermits() *gate.Wait {
	switch {
	case d.permitUsed():
		return gate.For(v1alpha1.GatePods, "its Deployment has already been told to take its pods away").EndsWith(gate.OurRequest)
	case d.PermitOutstanding():
		return gate.For(v1alpha1.GatePods, "its Deployment is being touched, so that an earlier decision to replace its pods cannot take effect late").EndsWith(gate.OurRequest)
	}
	return nil
}
