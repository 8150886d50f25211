package rollout

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/fleet"
)

// unproven returns the revision, other than the last good one, that the node has been given or is about to be, or "".
// One that a newer template has overtaken still counts while its node is in flight.
func (p *planner) unproven(n *node) string {
	if n.entry != nil && n.entry.Revision != "" && n.entry.Revision != p.status.CurrentRevision && (n.inFlight() || !p.onTrial(n)) {
		// A newer revision that changes nothing for this node leaves its pods under the earlier name.
		if n.Running.Same(p.frozen(n)) && n.Running.Name() != p.status.CurrentRevision {
			return n.Running.Name()
		}
		return n.entry.Revision
	}
	if p.onTrial(n) {
		return p.status.UpdateRevision
	}
	return ""
}

// verifies reports whether the node's pods must answer spec.verify. Those of the last good revision need not, or a
// request that only the new one knows would keep a rollback from ending.
func (p *planner) verifies(n *node) bool {
	return len(p.spec.Verify) > 0 && p.Signals.Checker && n.Running != nil && n.Running.Name() == p.unproven(n)
}

// verification returns what the node's checker should ask, from when the revision is on its way to the node.
func (p *planner) verification(n *node, intent *fleet.Intent) *v1alpha1.Verification {
	name := p.unproven(n)
	if update := p.status.UpdateRevision; name == "" && intent.Template.Name() == update && update != p.status.CurrentRevision {
		name = update
	}
	if len(p.spec.Verify) == 0 || n.Update == nil || name == "" {
		return nil
	}
	verification := &v1alpha1.Verification{Revision: name, Requests: slices.Clone(p.spec.Verify)}
	for i := range verification.Requests {
		request := &verification.Requests[i]
		request.Port, _ = n.Update.PodPort(request.Port)
	}
	return verification
}

func verified(p *planner, n *node) *wait {
	report := n.LastReport()
	if !p.verifies(n) || !slices.ContainsFunc(n.Pods, func(pod *corev1.Pod) bool { return n.isNew(pod) && !slices.Contains(report.VerifiedPods, pod.Name) }) {
		return nil
	}
	if failure := report.VerifyFailure; failure != nil {
		return waiting(v1alpha1.GatePods, "the new pod fails spec.verify: %s", failure.Message)
	}
	return waiting(v1alpha1.GatePods, "the health checker is sending the requests of spec.verify")
}
