package release

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/revision"
)

// NotWorking says why the node's pods do not work yet, or returns "". They work when they are available, answer
// spec.verify, and take connections as the old ones did.
func (n *Node) NotWorking() string {
	if why := n.Workload.Unavailable(); why != "" {
		return why
	}
	report := n.LastReport()
	unverified := n.verifies() && n.Workload.NewPod(func(pod *corev1.Pod) bool { return !slices.Contains(report.VerifiedPods, pod.Name) }) != nil
	switch {
	case unverified && report.VerifyFailure != nil:
		return "the new pod fails spec.verify: " + report.VerifyFailure.Message
	case unverified:
		return "the health checker is sending the requests of spec.verify"
	case !n.In(v1alpha1.NodeUpdating) || !n.Entry.Signals.Checker && !n.HandsOver() && !n.MayHandOver:
		return ""
	case !checkerSeesPods(n, n.Report()):
		return "the health checker has yet to see the new pods"
	case n.Running == nil:
		return ""
	}
	return closedPort(n)
}

func checkerSeesPods(n *Node, report *v1alpha1.IngressNodeStatus) bool {
	return report != nil && !slices.ContainsFunc(n.Pods, func(pod *corev1.Pod) bool { return model.Answering(pod) != slices.Contains(report.ReadyPods, pod.Name) })
}

// unproven returns the revision, other than the last good one, that the node has been given or is about to be, or "".
// One that a newer template has overtaken still counts while its node is in flight.
func (n *Node) unproven() string {
	good := n.release.Status.CurrentRevision
	if n.Entry != nil && n.Entry.Revision != "" && n.Entry.Revision != good && (n.InFlight() || !n.OnTrial()) {
		// A newer revision that changes nothing for this node leaves its pods under the earlier name.
		if n.Running.Same(n.Assigned()) && n.Running.Name() != good {
			return n.Running.Name()
		}
		return n.Entry.Revision
	}
	if n.OnTrial() {
		return n.Running.Name()
	}
	return ""
}

// verifies reports whether the node's pods must answer spec.verify. Those of the last good revision need not, or a
// request that only the new one knows would keep a rollback from ending.
func (n *Node) verifies() bool {
	return len(n.release.Spec.Verify) > 0 && n.hasChecker() && n.Running != nil && n.Running.Name() == n.unproven()
}

// withheld reports whether the checker keeps the node out for a pod that fails spec.verify, of a revision that the user's
// DaemonSet has since left. Such a pod may have come outside any rollout, and must not be let in because of the undo.
func (n *Node) withheld() bool {
	report, r := n.LastReport(), n.release
	if report.VerifyFailure == nil || report.Verdict == v1alpha1.VerdictServing || n.IngressNode.Spec.Verify == nil {
		return false
	}
	asked := n.IngressNode.Spec.Verify
	return asked.TemplateHash != "" && asked.Revision != r.Status.UpdateRevision && asked.Revision != r.Status.CurrentRevision &&
		slices.ContainsFunc(n.Pods, func(pod *corev1.Pod) bool { return model.Live(pod) && model.TemplateHash(pod) == asked.TemplateHash })
}

// Verification returns what the node's checker should ask, from when a revision is on its way to the node, or nil.
// written is the template that the node is being given, if any.
func (n *Node) Verification(written *revision.Variant) *v1alpha1.Verification {
	if n.withheld() {
		return n.IngressNode.Spec.Verify
	}
	r, name := n.release, n.unproven()
	if name == "" && r.Changing() && written.Name() == r.Status.UpdateRevision {
		name = written.Name()
	}
	if len(r.Spec.Verify) == 0 || n.Update == nil || name == "" {
		return nil
	}
	requests := slices.Clone(r.Spec.Verify)
	for i := range requests {
		requests[i].Port, _ = n.Update.PodPort(requests[i].Port)
	}
	return &v1alpha1.Verification{Revision: name, TemplateHash: r.TemplateHashOf(name), Requests: requests}
}
