package rollout

// place decides which nodes the set runs on. The template's selector, affinity and tolerations are part of its revision:
// one that narrows them removes no node until it has proved itself, and a rollback undoes what it changed (promise 3).
func (p *planner) place() {
	good := p.History.Named(p.status.CurrentRevision)
	changing := good != nil && good != p.Update && p.Problem == "" && !p.Deleting()
	// A revision that was recovered from another workload's pod has lost that workload's affinity.
	inherited := changing && p.spec.Adopt != nil && (good.Stored == nil || good.Stored.Revision == 1)
	for _, n := range p.nodes {
		if n.Object == nil {
			continue
		}
		n.placedBefore = changing && p.Places(good.For(n.Object.Labels), n.Node) && (!inherited || n.Deployment != nil)
		p.placed += count(n.Node.Selected)
		p.placedBefore += count(n.placedBefore)
	}
	undone := p.rollsBackAll() && p.placedBefore > 0 && !inherited
	for _, n := range p.nodes {
		n.retained = n.placedBefore && !n.Node.Selected && (p.failed() || !p.trusted() && n.Deployment != nil)
		n.Selected = n.retained || n.Node.Selected && (n.placedBefore || !undone)
	}
}

func count(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

// displaced reports whether the node is to go because of the update revision, and has yet to.
func (n *node) displaced() bool {
	return n.placedBefore && !n.Node.Selected && n.Deployment != nil && n.Reachable()
}

// floor counts the nodes that served before a revision narrowed the placement, or one that selects a single node could
// take all the others out.
func (p *planner) floor() int {
	if p.failed() || p.placedBefore == 0 {
		return p.spec.Floor(p.desired)
	}
	return p.spec.Floor(max(p.placed, p.placedBefore))
}
