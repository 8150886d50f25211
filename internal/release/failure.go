package release

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/gate"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/text"
)

// detectFailure records a failed revision. The rollback follows from that record, in the same write.
func (r *Release) detectFailure() {
	for _, n := range r.Nodes {
		if r.Retried && n.Entry != nil {
			n.Entry.Times.Replacing, n.Entry.NoStandIn = nil, ""
		}
	}
	if r.Deleting() || r.Status.CurrentRevision == "" {
		return
	}
	r.judgeProbation()
	for _, n := range r.Nodes {
		if r.Failed() || r.readingLog || !r.Changing() {
			return
		}
		i := slices.IndexFunc(n.PrePulls, func(pod *corev1.Pod) bool { return model.Pulls(pod, n.Update) && model.Rejection(pod) != "" })
		switch {
		case !n.judged():
		case i >= 0 && !ofTheNode(model.Rejection(n.PrePulls[i])):
			r.failOn(n, model.Rejection(n.PrePulls[i]), nil)
		case n.OnTrial() && n.PodsFailed() != "" && n.blame() == theRevision:
			r.failOn(n, n.PodsFailed(), n.Workload.CrashLoop())
		default:
			r.detectStandInFailure(n)
		}
	}
}

// failOn fails the update revision, once it has the log of a container that crashed: the rollback deletes that pod.
func (r *Release) failOn(n *Node, why string, crash *model.Crash) {
	var log model.Answer
	if crash != nil {
		var read bool
		if log, read = r.Ask(model.Question{ID: "log/" + string(crash.Pod.UID) + "/" + crash.Container.Name, Log: crash}); !read {
			r.readingLog = true
			return
		}
		r.Status.ProvenRevision = "" // What crashes on one node after it has served is taken to crash on the others in time.
	}
	r.fail(v1alpha1.ReasonRevisionFailed, fmt.Sprintf("revision %s failed on %s: %s", r.Status.UpdateRevision, n.Name, why))
	n.Suspect, r.Status.Failure.Log = true, log.Lines
}

// fail also forgets a detach that timed out, which must not stand in the way of the rollback.
func (r *Release) fail(reason, message string) {
	r.Status.FailedRevision, r.Status.PromotedRevision, r.Status.Canary, r.Status.Halt = r.Status.UpdateRevision, "", nil, nil
	r.Status.Failure = &v1alpha1.Halt{Reason: reason, Message: text.Message(message), Generation: r.Set.Generation}
}

// Halt stops the rollout because a node's detach has timed out.
func (r *Release) Halt(n *Node, why gate.Reason) {
	nodes := ptr.Deref(r.Status.Halt, v1alpha1.Halt{}).Nodes
	if !slices.Contains(nodes, n.Name) {
		nodes = append(nodes, n.Name)
	}
	r.Status.Halt = &v1alpha1.Halt{Nodes: nodes, Reason: v1alpha1.ReasonDetachTimedOut, Generation: r.Set.Generation, Message: text.Message(fmt.Sprintf(
		"the load balancer did not drop %s within %s, so it was put back with its pods untouched (%s: %s). Make the load balancer follow our signals, then run \"kubectl ids retry %s\"",
		n.Name, r.LB.DetachTimeout(), why.Gate, why.Message, r.Set.Name))}
}

// PodsFailed says why the node's pods are beyond waiting for, whoever is at fault, or returns "".
func (n *Node) PodsFailed() string {
	r := n.release
	if crash := n.Workload.CrashLoop(); crash != nil && !r.readingLog {
		return model.DescribePod(crash.Pod)
	}
	if rejection := n.Workload.Rejection(); rejection != "" {
		return "the kubelet rejects the pod: " + rejection
	}
	why := n.NotWorking()
	if why == "" {
		return ""
	}
	return n.pastWaiting(why, n.verifies(), n.Workload.UnavailableSince())
}

// pastWaiting says why a pod that does not work is waited for no longer, or returns "". Its progress deadline runs from
// since, unless that is zero.
func (n *Node) pastWaiting(why string, verifies bool, since time.Time) string {
	switch r, failure := n.release, n.LastReport().VerifyFailure; {
	case verifies && failure != nil && failure.Lasting:
		return "spec.verify has failed for a minute: " + failure.Message
	case !since.IsZero() && r.Reached(since.Add(r.AvailableWithin())):
		return fmt.Sprintf("not available within the progress deadline of %s: %s", r.Spec.ProgressDeadline(), why)
	}
	return ""
}
