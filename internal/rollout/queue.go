package rollout

import (
	"cmp"
	"slices"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

const (
	// minLookahead is how many nodes prepare beyond those that could start now. Pulling an image takes several times as
	// long as updating a node.
	minLookahead = 5
	// ledgerReserve keeps room in the ledger for drains while a large rollout fills it.
	ledgerReserve = 50
)

type candidate struct {
	*node
	cause v1alpha1.Cause
}

// enqueue puts the nodes that are next into Preparing, in an explicit order.
func (p *planner) enqueue() {
	var candidates []candidate
	room := v1alpha1.MaxNodesInFlight
	for _, n := range p.nodes {
		if n.inFlight() {
			room--
		} else if cause := p.causeToStart(n); cause != "" {
			candidates = append(candidates, candidate{n, cause})
		} else {
			n.entry = nil
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.zone, b.zone))
	})

	window := max(0, p.budget()-p.slots) + 1
	if len(candidates) > 0 && p.pathFor(candidates[len(candidates)-1].node) == v1alpha1.PathDetach {
		window += max(p.budget(), minLookahead)
	}
	for _, c := range candidates {
		routine := c.cause == v1alpha1.CauseUpdate || c.cause == v1alpha1.CauseRemoval
		if room <= 0 || routine && (window <= 0 || room <= ledgerReserve) {
			c.entry = nil
			continue
		}
		room--
		if c.cause == v1alpha1.CauseUpdate || c.cause == v1alpha1.CauseRemoval && p.joiner == nil {
			window--
		}
		p.prepare(c.node, c.cause)
	}
}

// rank puts first what cannot wait, and then nodes that are out already.
func (c candidate) rank() int {
	switch {
	case c.cause != v1alpha1.CauseUpdate && c.cause != v1alpha1.CauseRemoval:
		return 0
	case !c.HasReadyPod():
		return 1
	case c.cause == v1alpha1.CauseRemoval:
		return 2
	}
	return 3
}

func (p *planner) causeToStart(n *node) v1alpha1.Cause {
	if n.Orphaned || p.abandoned(n) {
		return ""
	}
	if cause := p.reasonToBeOut(n); cause != "" {
		if n.Reachable() || cause == v1alpha1.CauseAutoscaler {
			return cause
		}
		return ""
	}
	rollingBack := p.failed() && !n.waived
	// One node that the load balancer would not drop stops a rollout, and is only left out of a rollback.
	halted := p.status.Halt != nil && (!rollingBack || n.HasReadyPod() && slices.Contains(p.status.Halt.Nodes, n.Name))
	if n.eligible() && n.outdated() && !halted && (rollingBack || !p.spec.Paused) {
		return v1alpha1.CauseUpdate
	}
	return ""
}

func (p *planner) prepare(n *node, cause v1alpha1.Cause) {
	if n.entry == nil {
		n.entry = &v1alpha1.NodeStatus{Name: n.Name, UID: n.Object.UID, Phase: v1alpha1.NodePreparing}
	}
	entry := n.entry
	entry.Cause, entry.Revision, entry.Path, entry.Countdown = cause, "", v1alpha1.PathDetach, 0
	if cause == v1alpha1.CauseUpdate {
		entry.Revision, entry.Path = n.target.Name(), p.pathFor(n)
	}
	p.queue = append(p.queue, n)
}
