package rollout

import (
	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// census is the arithmetic behind promises 2 and 3.
type census struct {
	// desired counts the selected nodes.
	desired int
	// probed is whether a load balancer probes any node. A node with none is then in no load balancer.
	probed bool

	// unconfirmed counts the serving nodes whose checker has yet to answer its latest instruction, and may have frozen.
	serving, unconfirmed int
	// slots counts the nodes that are charged to the budget, and holder is one of them.
	slots  int
	holder *node
	// exposed counts the nodes that run the update revision or are about to.
	exposed int
	// joiner is a node that has yet to serve for the first time.
	joiner *node
	zones  map[string]*zone
}

type zone struct{ desired, serving int }

// count takes stock of the nodes as the ledger now stands.
func (p *planner) count() {
	p.census = census{desired: p.desired, probed: p.probed, zones: map[string]*zone{}}
	for _, n := range p.nodes {
		if n.Object == nil || !n.Selected && n.Deployment == nil {
			continue
		}
		n.out = p.whyOut(n)
		unprobed := p.Signals.Checker && p.probed && len(n.LastReport().Probers) == 0
		detached := n.inFlight() && n.entry.Path == v1alpha1.PathDetach
		n.serving = n.Reachable() && (n.out == "" || p.servesOthersThan(n, p.holdsAllDown)) && !unprobed && !detached

		if p.zones[n.zone] == nil {
			p.zones[n.zone] = &zone{}
		}
		if n.Selected {
			p.zones[n.zone].desired++
		}
		if n.serving {
			p.serving++
			p.unconfirmed += count(p.Signals.Checker && n.Report() == nil)
			p.zones[n.zone].serving++
		}
		if p.holdsSlot(n) {
			p.slots++
			p.holder = n
		}
		if p.isExposed(n) {
			p.exposed++
		}
		if p.joiner == nil && n.joining() {
			p.joiner = n
		}
	}
}

// holdsSlot charges the budget for a node that fell out after it was updated, too: the rollout did that.
func (p *planner) holdsSlot(n *node) bool {
	if n.inFlight() {
		return n.entry.Slot
	}
	if !n.eligible() || n.out == "" || !p.onTrial(n) {
		return false
	}
	return !n.joining() || p.reached(n.Deployment.CreationTimestamp.Add(p.spec.ProgressDeadline()))
}

// onTrial reports whether the node runs an update revision that is not yet known to be good.
func (p *planner) onTrial(n *node) bool {
	return p.status.UpdateRevision != p.status.CurrentRevision && n.Deployment != nil && len(n.Adopted) == 0 &&
		n.Running.Name() == p.status.UpdateRevision
}

// isExposed leaves out nodes that cannot show whether the revision works, or one of those would stop the rollout.
func (p *planner) isExposed(n *node) bool {
	if n.parked() || !n.Selected || n.skipped != "" && (n.entry == nil || !n.entry.Slot) {
		return false
	}
	return p.onTrial(n) || n.inFlight() && n.entry.Revision == p.status.UpdateRevision
}

// mayExpose keeps promise 3: a revision that has not proved itself reaches a budget's worth of nodes, or the canary's.
func (p *planner) mayExpose(n *node) bool {
	if n.target.Name() != p.status.UpdateRevision || p.trusted() || p.isExposed(n) {
		return true
	}
	if p.needsCanary() {
		return p.exposed < p.rolling.Canary.Size()
	}
	return p.exposed < p.budget()
}

// expose books a node that is being given a revision.
func (p *planner) expose(n *node, revision string) {
	if revision == p.status.UpdateRevision && !p.isExposed(n) {
		p.exposed++
	}
}

func (p *planner) budget() int { return p.rolling.Budget(p.desired) }

func freeSlot(p *planner, n *node) *wait {
	if p.slots < p.budget() || p.holdsSlot(n) {
		return nil
	}
	w := waiting(v1alpha1.GateBudget, "the budget of %d is taken", p.budget())
	if holder := p.holder; holder != nil && !holder.inFlight() && holder.out != "" {
		w.message += "; " + holder.Name + " was updated and holds a slot, because " + holder.out
	}
	return w
}

// claimSlot is for a node that set out with no slot, because it was out already, and could now serve again. It reports
// whether the budget has room to keep it out (promise 2).
func (p *planner) claimSlot(n *node) bool {
	if !n.entry.Slot && freeSlot(p, n) == nil {
		n.entry.Slot = true
		p.slots++
	}
	return n.entry.Slot
}

func aboveFloor(p *planner, n *node) *wait {
	if !n.serving {
		return nil
	}
	floor, where, serving := p.floor(), "", p.serving
	if zone := p.zones[n.zone]; serving > floor && p.rolling.TopologyKey != "" && p.desired > 0 {
		floor, where, serving = p.spec.Floor(p.desired)*zone.desired/p.desired, " in zone "+n.zone, zone.serving
	}
	if serving > floor && where == "" && serving-p.unconfirmed <= floor {
		return waiting(v1alpha1.GateFloor, "%d of the %d serving nodes have yet to confirm that", p.unconfirmed, serving).
			advise("their health checkers do not answer; "+p.checkerAdvice()).stallsAfter(checkerPatience, v1alpha1.ReasonCheckerUnavailable)
	}
	if serving > floor {
		return nil
	}
	if n.displaced() && where == "" && floor > p.placed {
		return waiting(v1alpha1.GateFloor, "revision %s selects %d of the %d nodes that served before, and %d must serve: correct its selector, affinity or tolerations, or lower minAvailableNodes",
			p.status.UpdateRevision, p.placed, p.placedBefore, floor).stalls(v1alpha1.ReasonAtMinAvailable)
	}
	return waiting(v1alpha1.GateFloor, "%d nodes serve%s and %d must: bring a node back, or lower minAvailableNodes", serving, where, floor).
		stallsAfter(p.lb.DetachTimeout(), v1alpha1.ReasonAtMinAvailable)
}

// takeOut books a node that is about to be signalled.
func (p *planner) takeOut(n *node) {
	if n.serving {
		n.serving = false
		p.serving--
		p.zones[n.zone].serving--
	}
}
