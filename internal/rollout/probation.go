package rollout

import (
	"cmp"
	"fmt"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/fleet"
)

// fallback returns the revision before the last good one, for as long as that is on probation, or "".
func (p *planner) fallback() string {
	probation := p.status.Probation
	if probation == nil || probation.Revision != p.status.CurrentRevision || p.reached(probation.Since.Add(p.rolling.Probation())) {
		return ""
	}
	return probation.Fallback
}

// judgeProbation takes the title of last good revision back from one that crashes soon after its rollout (promise 3).
// The revision before is on no probation, so a crash that both have moves the fleet once and not to and fro.
func (p *planner) judgeProbation() {
	fallback := p.fallback()
	if p.History.Named(fallback) == nil {
		return
	}
	n := p.find(func(n *node) bool {
		return n.eligible() && !n.parked() && n.Running.Name() == p.status.CurrentRevision && n.crashLoop() != nil && !ofTheExitGuard(n.crashLoop())
	})
	if n == nil {
		return
	}
	if p.status.UpdateRevision == p.status.CurrentRevision {
		if p.failOn(n, describePod(n.crashLoop().Pod)+", within probationSeconds of its rollout", n.crashLoop()); p.readingLog {
			return
		}
	}
	n.suspect = true
	p.status.CurrentRevision, p.status.Probation = fallback, nil
}

// restarts holds a rollout while a pod that it has made may be about to crash again, and a rollback while the revision
// that it leads to crashes too. Either would only spread the fault.
func (p *planner) restarts() *wait {
	if p.failed() {
		if n := p.lastGoodCrashesOn(); n != nil {
			return waiting(v1alpha1.GateRestarts, "the last good revision crashes too, on %s, so no serving node goes back to it", n.Name)
		}
		if n := p.find(p.triesLastGood); n != nil {
			return waiting(v1alpha1.GateRestarts, "%s has yet to show that the last good revision still works", n.Name)
		}
		return nil
	}
	for _, n := range p.nodes {
		if !n.eligible() || n.parked() || !p.onTrial(n) {
			continue
		}
		for _, pod := range n.Pods {
			crash, until := fleet.Restart(pod, p.now)
			if crash == nil || !n.isNew(pod) {
				continue
			}
			why := fmt.Sprintf("container %s of the new pod %s on %s has exited", crash.Container.Name, pod.Name, n.Name)
			if until.IsZero() {
				return waiting(v1alpha1.GateRestarts, "%s, and has yet to run again", why)
			}
			return p.until(until, v1alpha1.GateRestarts, why+", and must now stay up")
		}
	}
	return nil
}

// triesLastGood reports whether a node that does not serve is on its way back from a revision whose pods failed. It costs
// nothing to let that one go first.
func (p *planner) triesLastGood(n *node) bool {
	if p.status.Failure == nil || p.status.Failure.Reason != v1alpha1.ReasonRevisionFailed || !n.eligible() || n.parked() || n.HasReadyPod() {
		return false
	}
	if p.onTrial(n) {
		return n.crashLoop() != nil
	}
	return n.inFlight() && n.entry.Phase == v1alpha1.NodeUpdating && p.podsFailed(n) == ""
}

// lastGoodCrashesOn returns a node that shows the last good revision to crash as well, or nil: one that is being put
// back on it, or one of half the nodes that run it. A single node at rest may have a fault of its own.
func (p *planner) lastGoodCrashesOn() *node {
	var running, crashing int
	var first *node
	for _, n := range p.nodes {
		if !n.eligible() || n.parked() || n.Running.Name() != p.status.CurrentRevision {
			continue
		}
		if running++; n.crashLoop() == nil {
			continue
		}
		if p.failed() && n.inFlight() && n.entry.Phase == v1alpha1.NodeUpdating {
			return n
		}
		crashing, first = crashing+1, cmp.Or(first, n)
	}
	if 2*crashing < running {
		return nil
	}
	return first
}
