package rollout

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/fleet"
)

// detectFailure records a failed revision. The rollback follows from that record, in the same write (promise 3).
func (p *planner) detectFailure() {
	for _, n := range p.nodes {
		if p.retried && n.entry != nil {
			n.entry.Times.Replacing = nil
		}
	}
	if p.Deleting() || p.status.CurrentRevision == "" {
		return
	}
	p.judgeProbation()
	for _, n := range p.nodes {
		if p.failed() || p.readingLog {
			return
		}
		if !n.eligible() || n.parked() || p.status.UpdateRevision == p.status.CurrentRevision {
			continue
		}
		if rejection := n.prePullRejection(); rejection != "" && !ofTheNode(rejection) {
			p.failOn(n, rejection, nil)
		} else if why := p.podsFailedOnTrial(n); why != "" && p.blame(n) == theRevision {
			p.failOn(n, why, n.crashLoop())
		}
	}
}

func (p *planner) podsFailedOnTrial(n *node) string {
	if !p.onTrial(n) {
		return ""
	}
	return p.podsFailed(n)
}

// failOn fails the update revision, once it has the log of a container that crashed: the rollback deletes that pod.
func (p *planner) failOn(n *node, why string, crash *fleet.Crash) {
	log, read := p.logOf(crash)
	if !read {
		return
	}
	n.suspect = true
	p.fail(v1alpha1.ReasonRevisionFailed, fmt.Sprintf("revision %s failed on %s: %s", p.status.UpdateRevision, n.Name, why))
	if p.status.Failure.Log = log; crash != nil {
		p.status.ProvenRevision = "" // What crashes on one node after it has served is taken to crash on the others in time.
	}
}

func (p *planner) logOf(crash *fleet.Crash) (lines []string, read bool) {
	if crash == nil {
		return nil, true
	}
	id := "log/" + string(crash.Pod.UID) + "/" + crash.Container.Name
	answer, read := p.ask(fleet.Question{ID: id, Lane: id, Log: crash})
	p.readingLog = !read
	return answer.Lines, read
}

// fail also forgets a detach that timed out, which must not stand in the way of the rollback.
func (p *planner) fail(reason, message string) {
	p.status.FailedRevision, p.status.Canary, p.status.Halt = p.status.UpdateRevision, nil, nil
	p.status.Failure = &v1alpha1.Halt{Reason: reason, Message: plain(message), Generation: p.Set.Generation}
}

// podsFailed says why the pods of the node's Deployment are beyond waiting for, whoever is at fault, or returns "".
func (p *planner) podsFailed(n *node) string {
	if crash := n.crashLoop(); crash != nil && !p.readingLog {
		return describePod(crash.Pod)
	}
	if rejection := n.rejection(); rejection != "" {
		return "the kubelet rejects the pod: " + rejection
	}
	w := newPods(p, n)
	if w == nil {
		return ""
	}
	if failure := n.LastReport().VerifyFailure; failure != nil && failure.Lasting && p.verifies(n) {
		return "spec.verify has failed for a minute: " + failure.Message
	}
	if since := n.unavailableSince(); !since.IsZero() && p.reached(since.Add(p.spec.ProgressDeadline()+p.spec.MinReadySeconds.Duration())) {
		return fmt.Sprintf("not available within the progress deadline of %s: %s", p.spec.ProgressDeadline(), w.message)
	}
	return ""
}

func (n *node) crashLoop() *fleet.Crash {
	for _, pod := range n.Pods {
		if crash := fleet.CrashLoop(pod); crash != nil && n.isNew(pod) {
			return crash
		}
	}
	return nil
}

// unavailableSince returns when the progress deadline began to run, or the zero time if it does not.
func (n *node) unavailableSince() time.Time {
	if n.inFlight() && n.entry.Phase == v1alpha1.NodeUpdating {
		if n.entry.Times.Replacing == nil {
			return time.Time{}
		}
		return n.entry.Times.Replacing.Time
	}
	if len(n.Adopted) > 0 && n.HasReadyPod() {
		return time.Time{}
	}
	var since time.Time
	if failure := n.replicaFailure(); failure != nil {
		since = failure.LastTransitionTime.Time
	}
	for _, pod := range n.Pods {
		switch {
		case !fleet.Live(pod) && n.Running.BindsNode():
			return time.Time{} // No new pod can start until it has let go of the node's ports.
		case !n.isNew(pod): // Neither the age nor the health of an old pod says anything about the new ones.
		case fleet.Answering(pod) && (!gated(pod) || n.signalled()):
			return time.Time{}
		default:
			since = latest(since, pod.CreationTimestamp.Time, fleet.PodCondition(pod, corev1.ContainersReady).LastTransitionTime.Time,
				fleet.PodCondition(pod, corev1.PodScheduled).LastTransitionTime.Time)
		}
	}
	if since.IsZero() {
		return since
	}
	if n.inFlight() && n.entry.Times.Released != nil {
		since = latest(since, n.entry.Times.Released.Time) // A readiness gate may have waited for the node's return.
	}
	return latest(since, n.readySince()) // A pod that was down together with its node gets the whole deadline once the node is back.
}

// readySince returns when the Node last turned Ready.
func (n *node) readySince() time.Time {
	for _, condition := range n.Object.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition.LastTransitionTime.Time
		}
	}
	return time.Time{}
}

func latest(moments ...time.Time) time.Time { return slices.MaxFunc(moments, time.Time.Compare) }
