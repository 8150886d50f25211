package workload

import (
	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/gate"
)

// A leader can freeze between the ledger write that lets it take a node's pods and the write that does so, and wake
// after its successor has put the node back. That late write holds the version that the leader saw of the Deployment, or
// of the DaemonSet's pod, so it fails once anyone has changed that object. The ledger therefore keeps each permit, and no
// node returns to the load balancer until the object has moved on from it (promises 1 and 4).

// PermitOutstanding reports whether such a write could still succeed.
func (w Workload) PermitOutstanding() bool {
	permitted := w.node.Entry.PermittedGeneration
	return permitted != 0 && permitted == w.Permit()
}

// ClearOfPermits passes when no earlier decision can still take the pods of a node that goes back in.
func (w Workload) ClearOfPermits() *gate.Wait {
	switch {
	case w.permitUsed():
		return gate.For(v1alpha1.GatePods, "its Deployment has already been told to take its pods away").EndsWith(gate.OurRequest)
	case w.PermitOutstanding():
		return gate.For(v1alpha1.GatePods, "an earlier decision to replace its pods is being made void").EndsWith(gate.OurRequest)
	}
	return nil
}
