package rollout

import (
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// turnPatience is how long a node that is still preparing keeps its place in the queue.
const turnPatience = 30 * time.Second

// admit starts, in order, the queued nodes that are prepared and that the budget and the floor have room for.
func (p *planner) admit() {
	turn := p.currentTurn()
	for _, n := range p.queue {
		cause := n.entry.Cause
		exempt := cause == v1alpha1.CauseAutoscaler || cause == v1alpha1.CauseDeletion
		needsSlot := !exempt && n.HasReadyPod()
		if !exempt {
			if w := p.firstClosed(n, preparationsFor(cause)); w != nil {
				p.record(n, w)
				if needsSlot && n.stall == "" && p.slots < p.budget() && !p.reached(n.entry.Since.Add(turnPatience)) {
					p.slots++
					// It keeps its place in the canary too, or the canary would be whichever node is prepared first.
					if cause == v1alpha1.CauseUpdate && p.needsCanary() {
						p.expose(n, n.entry.Revision)
					}
				}
				continue
			}
			if w := p.mayStart(n, turn, needsSlot); w != nil {
				p.record(n, w)
				continue
			}
		}
		p.start(n, needsSlot)
		p.advance(n)
	}
}

func preparationsFor(cause v1alpha1.Cause) []precondition {
	if cause == v1alpha1.CauseUpdate {
		return updatePreparations
	}
	return []precondition{checkerWatching}
}

// turn is what holds back every update alike.
type turn struct {
	// zone is the zone being updated.
	zone                string
	portError, restarts *wait
}

func (p *planner) currentTurn() turn {
	current := turn{restarts: p.restarts()}
	var first, flying *node
	for _, n := range p.nodes {
		switch {
		case !n.eligible() || n.parked():
			continue
		case n.inFlight() && n.entry.Slot:
			flying = n
		case n.outdated() && (first == nil || n.zone < first.zone):
			first = n
		}
		if current.portError == nil {
			current.portError = n.portError()
		}
	}
	if flying != nil {
		current.zone = flying.zone
	} else if first != nil {
		current.zone = first.zone
	}
	return current
}

func (p *planner) mayStart(n *node, turn turn, needsSlot bool) *wait {
	update := n.entry.Cause == v1alpha1.CauseUpdate
	switch {
	case update && needsSlot && turn.portError != nil:
		return turn.portError
	case (update || n.displaced() && n.entry.Cause == v1alpha1.CauseRemoval) && needsSlot && turn.restarts != nil:
		return turn.restarts
	case update && needsSlot && n.zone != turn.zone:
		return waiting(v1alpha1.GateTurn, "zone %s goes first", turn.zone)
	case n.entry.Cause == v1alpha1.CauseRemoval && n.serving && p.joiner != nil && !n.Held() && !p.evicting(n):
		return waiting(v1alpha1.GateTurn, "%s has joined and does not serve yet: %s", p.joiner.Name, p.joiner.whyNotServing())
	case update && !p.mayExpose(n) && p.needsCanary():
		return waiting(v1alpha1.GateTurn, "the canary goes first")
	}
	n.prepared = true
	if w := freeSlot(p, n); w != nil && needsSlot {
		return w
	}
	if update && !p.mayExpose(n) {
		return waiting(v1alpha1.GateTurn, "revision %s has yet to prove itself on its first nodes", n.entry.Revision)
	}
	if n.entry.Path == v1alpha1.PathDetach {
		return aboveFloor(p, n)
	}
	return nil
}

func (n *node) whyNotServing() string {
	if n.out != "" {
		return n.out
	}
	return "no load balancer probes it"
}

func (p *planner) start(n *node, needsSlot bool) {
	entry := n.entry
	if needsSlot && !p.holdsSlot(n) {
		p.slots++
	}
	p.expose(n, entry.Revision)
	entry.Slot, entry.Countdown, entry.Before.Cordoned = needsSlot, 0, n.Object.Spec.Unschedulable
	if entry.Path == v1alpha1.PathInPlace {
		entry.Times.Started = p.stamp()
		p.enter(n, v1alpha1.NodeUpdating)
		return
	}
	p.freeze(n)
	p.detach(n)
}

// freeze fixes the signals of a detach, and notes what the node must look like again afterwards.
func (p *planner) freeze(n *node) {
	entry := n.entry
	entry.Path, entry.Signals = v1alpha1.PathDetach, *p.Signals.DeepCopy()
	if report := n.Report(); report != nil && report.Traffic != nil {
		entry.Before.AcceptingPorts = report.AcceptingPorts
		entry.Before.Traffic = report.Traffic.State == v1alpha1.TrafficFlowing && n.HasReadyPod()
	}
	if len(entry.Before.AcceptingPorts) == 0 && entry.Signals.Checker && !n.HasReadyPod() {
		entry.Before.AcceptingPorts = p.portsInUseLike(n)
	}
}
