package rollout

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/fleet"
)

// crashesToFail is how often a container must have crashed for its revision to fail ahead of the deadline.
const crashesToFail = 3

// detectFailure records a failed revision. The rollback follows from that record, in the same write (promise 3).
func (p *planner) detectFailure() {
	for _, n := range p.nodes {
		if p.retried && n.entry != nil {
			n.entry.Times.Replacing = nil
		}
		if p.failed() || p.Deleting() || !n.eligible() || n.parked() || !p.onTrial(n) || p.status.CurrentRevision == "" {
			continue
		}
		if why := p.podsFailed(n); why != "" && !n.lostItsPlace() {
			n.suspect = true
			p.fail(v1alpha1.ReasonRevisionFailed, fmt.Sprintf("revision %s failed on %s: %s", p.status.UpdateRevision, n.Name, why))
		}
	}
}

// lostItsPlace reports whether a node that is in no update waits for the scheduler, which says nothing of the revision.
func (n *node) lostItsPlace() bool {
	return !n.inFlight() && slices.ContainsFunc(n.Pods, func(pod *corev1.Pod) bool { return pod.Spec.NodeName == "" })
}

func (p *planner) fail(reason, message string) {
	p.status.FailedRevision, p.status.Canary = p.status.UpdateRevision, nil
	p.status.Failure = &v1alpha1.Halt{Reason: reason, Message: plain(message), Generation: p.Set.Generation}
}

// podsFailed says why the pods of the node's Deployment are beyond waiting for, or returns "".
func (p *planner) podsFailed(n *node) string {
	for _, pod := range n.Pods {
		if n.isNew(pod) && crashing(pod) {
			return describePod(pod)
		}
	}
	w := newPods(p, n)
	if w == nil {
		return ""
	}
	if since := n.unavailableSince(); !since.IsZero() && p.reached(since.Add(p.spec.ProgressDeadline()+p.spec.MinReadySeconds.Duration())) {
		return fmt.Sprintf("not available within the progress deadline of %s: %s", p.spec.ProgressDeadline(), w.message)
	}
	return ""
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
		case fleet.Answering(pod):
			return time.Time{}
		default:
			since = latest(since, pod.CreationTimestamp.Time, fleet.PodCondition(pod, corev1.ContainersReady).LastTransitionTime.Time,
				fleet.PodCondition(pod, corev1.PodScheduled).LastTransitionTime.Time)
		}
	}
	if since.IsZero() {
		return since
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

func crashing(pod *corev1.Pod) bool {
	crashed := func(container corev1.ContainerStatus) bool {
		state := container.State
		down := state.Waiting != nil && state.Waiting.Reason == "CrashLoopBackOff" || state.Terminated != nil && state.Terminated.ExitCode != 0
		return down && container.RestartCount+1 >= crashesToFail
	}
	return slices.ContainsFunc(pod.Status.ContainerStatuses, crashed) || slices.ContainsFunc(pod.Status.InitContainerStatuses, crashed)
}

func latest(moments ...time.Time) time.Time { return slices.MaxFunc(moments, time.Time.Compare) }
