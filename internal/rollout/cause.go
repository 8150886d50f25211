package rollout

import (
	"slices"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/fleet"
)

// leaving reports whether the node is no longer selected. A selector that matches nothing is taken for a typo.
func (p *planner) leaving(n *node) bool { return !n.Selected && p.desired > 0 && p.Problem == "" }

// abandoned reports whether the node's objects can simply go: no pod of ours is left that a gate could protect.
func (p *planner) abandoned(n *node) bool {
	switch {
	case n.Object == nil:
		return true
	case n.Orphaned:
		return false
	case p.Deleting():
		return len(n.Pods) == 0 || !n.Reachable()
	}
	return len(n.Pods) == 0 && (p.leaving(n) || !n.Selected && n.Deployment == nil)
}

// reasonToBeOut returns why, other than for an update, the node should be out of the load balancer, or "".
func (p *planner) reasonToBeOut(n *node) v1alpha1.Cause {
	canSignal := p.Signals.Any() || n.signalled()
	switch {
	case p.Deleting():
		return v1alpha1.CauseDeletion
	case n.Deployment == nil && !n.inFlight():
		return ""
	case n.Doomed() && canSignal:
		return v1alpha1.CauseAutoscaler
	case p.leaving(n) && (n.signalled() || !p.spec.Paused && p.status.Halt == nil):
		return v1alpha1.CauseRemoval
	case p.evicting(n), p.stoppedByOthers(n):
		return v1alpha1.CauseEviction
	case n.Held() && canSignal:
		return v1alpha1.CauseHold
	}
	return ""
}

func (p *planner) evicting(n *node) bool {
	if n.Object.Spec.Unschedulable && n.signalled() {
		// A drain that finds no pod, between the old one and the new, asks for no eviction and reports success.
		missed := !n.entry.Before.Cordoned && !slices.ContainsFunc(n.Pods, fleet.Live) && len(n.Adopted) == 0
		if missed || n.entry.Cause == v1alpha1.CauseEviction {
			return true
		}
	}
	for _, pod := range n.Pods {
		asked := fleet.EvictionRequested(pod)
		if !asked.IsZero() && (fleet.Live(pod) || n.signalled()) && !p.reached(asked.Add(fleet.EvictionRequestLifetime)) {
			return true
		}
	}
	return false
}

// stoppedByOthers reports whether the exit guard holds a node's last pod for a load balancer that the checker cannot
// tell by itself. The other signals then go out as for an eviction.
func (p *planner) stoppedByOthers(n *node) bool {
	others := p.Signals
	others.Checker = false
	return others.Any() && !n.HasReadyPod() && slices.ContainsFunc(n.Pods, fleet.HeldByExitGuard) &&
		(!n.signalled() || n.entry.Cause == v1alpha1.CauseEviction)
}

// reassess follows a change in why a node is in flight. One mechanism serves every cause: they differ only in what
// happens once the node is out.
func (p *planner) reassess(n *node) {
	if n.entry != nil && p.abandoned(n) {
		n.entry = nil
	}
	if !n.inFlight() {
		return
	}
	entry, cause := n.entry, p.reasonToBeOut(n)
	entry.Before.Cordoned = n.Object.Spec.Unschedulable
	followTimers(&entry.Signals, p.Signals)
	switch {
	case cause == "" && entry.Cause != v1alpha1.CauseUpdate:
		entry.Cause, entry.Revision = v1alpha1.CauseUpdate, ""
		p.enter(n, v1alpha1.NodeUpdating)
	case cause == "" || cause == entry.Cause:
	case n.signalled():
		entry.Cause = cause
		if entry.Phase == v1alpha1.NodeUpdating {
			p.detach(n)
		}
	case entry.Phase == v1alpha1.NodeAttaching && entry.Slot:
		entry.Cause = cause
		p.detach(n)
	default:
		n.entry = nil // The load balancer may hold it, so it queues for the budget like any other.
	}
}

// followTimers applies a corrected grace period to a detach that is under way. What was put on the node stays frozen.
func followTimers(frozen *v1alpha1.Signals, spec v1alpha1.Signals) {
	if frozen.Node != nil && spec.Node != nil {
		frozen.Node.GracePeriodSeconds = spec.Node.GracePeriodSeconds
	}
	if frozen.Deployment != nil && spec.Deployment != nil {
		frozen.Deployment.GracePeriodSeconds = spec.Deployment.GracePeriodSeconds
	}
	if frozen.Timestamp != nil && spec.Timestamp != nil {
		frozen.Timestamp.GracePeriodSeconds = spec.Timestamp.GracePeriodSeconds
	}
}
