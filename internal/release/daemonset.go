package release

import (
	"fmt"
	"slices"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/gate"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
)

// WayBack says how the user gets away from a revision that has failed.
func (r *Release) WayBack() string {
	if r.DaemonSet == nil {
		return "Change the template"
	}
	to := ""
	if good := r.DaemonSet.Revisions[r.TemplateHashOf(r.Status.CurrentRevision)]; good != nil {
		to = fmt.Sprint(" --to-revision=", good.Revision)
	}
	return fmt.Sprintf("Only the DaemonSet can go back: run \"kubectl -n %s rollout undo daemonset/%s%s\" or revert its source", r.Set.Namespace, r.Spec.WorkloadRef.Name, to)
}

// LetGoOfDaemonSet passes when a set that is being deleted can take its checkers and stand-ins away from the user's pods.
// A load balancer that still probed a checker would drop every node.
func (r *Release) LetGoOfDaemonSet() *gate.Wait {
	if r.DaemonSet == nil {
		return nil
	}
	checker := r.Shared.Checker
	checkersStay := checker != nil && len(checker.OwnerReferences) == 0
	for _, n := range r.Nodes {
		switch report := n.LastReport(); {
		case !n.Reachable() || !n.CheckerUp():
		case slices.ContainsFunc(n.StandIns, model.Live):
			return gate.For(v1alpha1.GateStandIn, "the stand-in on %s is handing the clients back", n.Name).
				StallsAfter(r.Spec.ProgressDeadline(), v1alpha1.ReasonPodsNotReady, "mend the DaemonSet's pod there, or delete the stand-in")
		case len(report.Probers) > 0 && len(report.ReadyPods) > 0 && !checkersStay:
			return gate.For(v1alpha1.GateProbers, "%s still probes port %d on %s, which closes with the set: point its health check at the proxy again, or stop it",
				report.Probers[0].Name, report.Probers[0].Port, n.Name).StallsAfter(r.LB.DetachTimeout(), v1alpha1.ReasonHealthPortProbed, "")
		}
	}
	return nil
}
