package budget

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/release"
)

// ReasonToBeOut returns why, other than for an update, a node should be out of the load balancer, or "".
func (b *Budget) ReasonToBeOut(n *release.Node) v1alpha1.Cause {
	r := b.release
	switch canSignal := r.Signals.Any() || n.Signalled(); {
	case r.Deleting():
		return v1alpha1.CauseDeletion
	case !n.Deployed() && !n.InFlight():
		return ""
	case n.Doomed && canSignal:
		return v1alpha1.CauseAutoscaler
	case n.Leaving() && (n.Signalled() || !r.Spec.Paused && r.Status.Halt == nil):
		return v1alpha1.CauseRemoval
	case evicting(r, n), stoppedByOthers(r, n):
		return v1alpha1.CauseEviction
	case n.Held() && canSignal:
		return v1alpha1.CauseHold
	}
	return ""
}

// causeToStart returns why a node that is not in flight should be, or "".
func (b *Budget) causeToStart(n *release.Node) v1alpha1.Cause {
	if n.Orphaned || n.Abandoned() {
		return ""
	}
	r, cause := b.release, b.ReasonToBeOut(n)
	rollingBack := r.Failed() && !n.Waived
	// One node that the load balancer would not drop stops a rollout, and is only left out of a rollback.
	halted := r.Status.Halt != nil && (!rollingBack || n.HasReadyPod() && slices.Contains(r.Status.Halt.Nodes, n.Name))
	switch {
	case cause != "" && (n.Reachable() || cause == v1alpha1.CauseAutoscaler):
		return cause
	case cause == "" && n.Eligible() && n.Outdated() && !halted && (rollingBack || !r.Spec.Paused):
		return v1alpha1.CauseUpdate
	}
	return ""
}

func evicting(r *release.Release, n *release.Node) bool {
	if n.Terminating() {
		return true
	}
	if n.Object.Spec.Unschedulable && n.Signalled() {
		// A drain that finds no pod, between the old one and the new, asks for no eviction and reports success.
		missed := !n.Entry.Before.Cordoned && !slices.ContainsFunc(n.Pods, model.Live) && len(n.Adopted) == 0
		if missed || n.Entry.Cause == v1alpha1.CauseEviction {
			return true
		}
	}
	requested := func(pod *corev1.Pod) bool { return (model.Live(pod) || n.Signalled()) && EvictionRequested(r, pod) }
	return slices.ContainsFunc(n.Pods, requested) || slices.ContainsFunc(n.StandIns, requested)
}

// EvictionRequested reports whether someone still waits to evict a pod.
func EvictionRequested(r *release.Release, pod *corev1.Pod) bool {
	asked := model.EvictionRequested(pod)
	return !asked.IsZero() && !r.Reached(asked.Add(model.EvictionRequestLifetime))
}

// stoppedByOthers reports whether the exit guard holds a node's last pod for a load balancer that the checker cannot
// tell by itself. The other signals then go out as for an eviction.
func stoppedByOthers(r *release.Release, n *release.Node) bool {
	others := r.Signals
	if others.Checker = false; !others.Any() {
		return false
	}
	// The checker knows better than the kubelet whether a pod beside the stand-in takes connections.
	last := !n.HasReadyPod() || len(n.DivertedTo()) > 0 && n.LastReport().Verdict != v1alpha1.VerdictServing
	return last && slices.ContainsFunc(slices.Concat(n.Pods, n.DivertedTo()), model.HeldByExitGuard) &&
		(!n.Signalled() || n.Entry.Cause == v1alpha1.CauseEviction)
}
