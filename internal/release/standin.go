package release

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/alarm"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/text"
)

// NoHandover says why a node whose spec asks for a handover cannot have one, or returns "".
func (n *Node) NoHandover() string {
	r := n.release
	switch {
	case r.Status.Handover.Failure != "":
		return r.Status.Handover.Failure
	case n.Entry != nil && n.Entry.NoStandIn != "":
		return n.Entry.NoStandIn
	case len(n.Adopted) > 0:
		return "its pod is another workload's"
	case n.Running == nil:
		return "its pod is of no known revision"
	case !n.HasOwnReadyPod():
		return "it has no ready pod"
	case n.withheld():
		return "its pod fails spec.verify"
	case n.keepsEarlierStandIn():
		return "its pod does not serve, and an earlier stand-in still has its clients"
	case !r.HandsOver(n.Running) || !r.HandsOver(n.Target):
		return "the revisions hold the node's ports in different ways"
	}
	return cmp.Or(n.Running.Undivertible(r.LB), n.Target.Undivertible(r.LB))
}

// keepsEarlierStandIn reports whether the checker has been told to give the clients back, and has found no pod to take them.
func (n *Node) keepsEarlierStandIn() bool {
	return n.Report() != nil && len(n.DivertedTo()) > 0 && !ptr.Deref(n.IngressNode.Spec.Diversion, v1alpha1.Diversion{}).Clients
}

// standInNotWorking says why a stand-in cannot take clients yet, or returns "". It can when it is available, answers
// spec.verify, and accepts on the ports on which the node's own pod does.
func (n *Node) standInNotWorking(pod *corev1.Pod) string {
	report := n.LastReport()
	unverified := len(n.release.Spec.Verify) > 0 && n.Entry.Revision == n.unproven() && !slices.Contains(report.VerifiedPods, pod.Name)
	switch diversion := model.Diversion(report, pod); {
	case !model.Answering(pod):
		return model.DescribePod(pod) + text.Aside(n.Workload.WarningAbout(pod))
	case !n.Workload.Available(pod):
		return "pod " + pod.Name + " must stay ready for a while"
	case unverified && report.VerifyFailure != nil:
		return "it fails spec.verify: " + report.VerifyFailure.Message
	case unverified:
		return "the health checker is sending it the requests of spec.verify"
	case diversion != nil && diversion.State == v1alpha1.DiversionStarting:
		return cmp.Or(diversion.Message, "the health checker is trying its ports")
	}
	return ""
}

// JudgeStandIn says why the node's stand-in cannot take clients, or returns "", and whether it is beyond waiting for.
func (n *Node) JudgeStandIn() (why string, failed bool) {
	r, pod := n.release, n.StandIn()
	if pod == nil || !model.Live(pod) {
		return "it is being created", false
	}
	if rejection := model.Rejection(pod); rejection != "" {
		return "the kubelet rejects it: " + rejection, !ofTheNode(rejection)
	}
	if crash := model.CrashLoop(pod); crash != nil {
		return model.DescribePod(pod), !ofTheExitGuard(crash) && !r.readingLog
	}
	if why = n.standInNotWorking(pod); why == "" {
		return "", false
	}
	// A pod that has yet to run, or that no checker has looked at, says nothing about its revision.
	var since time.Time
	runs := slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.State.Running != nil })
	if runs && (!model.Answering(pod) || n.CheckerUp() && model.Diversion(n.Report(), pod) != nil) {
		since = alarm.Latest(model.ReadinessChanged(pod), n.ReadySince())
	}
	failure := n.pastWaiting(why, model.Answering(pod), since)
	return cmp.Or(failure, why), failure != ""
}

// StandInAdvice is for a stand-in that fails, which the same pod might not do in the node's own place.
const StandInAdvice = "if the proxy cannot run beside another on the pod network, set handover to Never"

// detectStandInFailure fails the update revision on a node whose pods it has not touched. A stand-in that has proved
// itself may crash for the same reason as the node's own pods, which are judged by themselves.
func (r *Release) detectStandInFailure(n *Node) {
	if !n.In(v1alpha1.NodePreparing) || n.Entry.Revision != r.Status.UpdateRevision || n.StandIn() == nil {
		return
	}
	if why, failed := n.JudgeStandIn(); failed {
		r.failOn(n, "as a stand-in, "+why+"; "+StandInAdvice, model.CrashLoop(n.StandIn()))
	}
}
