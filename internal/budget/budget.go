// Package budget decides who may go next: the order of the nodes, the slots, minAvailableNodes and the zones. It is the
// arithmetic behind promise 2, and behind how far a revision may spread before it has proved itself.
package budget

import (
	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/gate"
	"github.com/mumoshu/ingress-daemonset-controller/internal/release"
	"github.com/mumoshu/ingress-daemonset-controller/internal/revision"
)

// Budget counts the nodes as the ledger stands, and keeps the counts true as nodes start.
type Budget struct {
	release *release.Release
	// all counts every node, and zones those of each zone.
	all   count
	zones map[string]*count
	// unconfirmed counts the serving nodes whose checker has yet to answer its latest instruction, and may have frozen.
	unconfirmed int
	// slots counts the nodes that are charged to the budget, and holder is one of them.
	slots  int
	holder *release.Node
	// exposed counts the nodes that run the update revision or are about to.
	exposed int
	// handsOver is whether any node is to be updated by a handover.
	handsOver bool
	// joiner is a node that has yet to serve for the first time.
	joiner *release.Node
}

type count struct{ desired, serving int }

// New takes stock.
func New(r *release.Release) *Budget {
	b := &Budget{release: r}
	b.Recount()
	return b
}

// Recount takes stock again, so that what nodes have given back is free.
func (b *Budget) Recount() {
	*b = Budget{release: b.release, zones: map[string]*count{}}
	for _, n := range b.release.Nodes {
		if n.Object == nil || !n.Selected && !n.Deployed() {
			continue
		}
		if b.zones[n.Zone] == nil {
			b.zones[n.Zone] = &count{}
		}
		if n.Selected {
			b.zones[n.Zone].desired++
			b.handsOver = b.handsOver || n.MayHandOver
		}
		if n.Serving() {
			b.all.serving++
			b.zones[n.Zone].serving++
			if b.release.Signals.Checker && n.Report() == nil {
				b.unconfirmed++
			}
		}
		if b.holdsSlot(n) {
			b.slots, b.holder = b.slots+1, n
		}
		if n.Exposed() {
			b.exposed++
		}
		if b.joiner == nil && joining(n) {
			b.joiner = n
		}
	}
}

// joining reports whether the node has yet to serve for the first time.
func joining(n *release.Node) bool {
	_, first := n.Workload.Joined()
	return first && n.Eligible() && !n.Serving() && !n.InFlight()
}

// Size returns how many slots there are.
func (b *Budget) Size() int { return b.release.Rolling.Budget(b.release.Desired) }

// Free returns how many of them are free.
func (b *Budget) Free() int { return max(0, b.Size()-b.slots) }

// Serving returns how many nodes serve.
func (b *Budget) Serving() int { return b.all.serving }

// holdsSlot charges the budget for a node that fell out after it was updated, too: the rollout did that.
func (b *Budget) holdsSlot(n *release.Node) bool {
	if n.InFlight() {
		return n.Entry.Slot
	}
	joined, _ := n.Workload.Joined()
	return n.Eligible() && n.Out != "" && n.OnTrial() && (!joining(n) || b.release.Reached(joined.Add(b.release.Spec.ProgressDeadline())))
}

func (b *Budget) freeSlot(n *release.Node) *gate.Wait {
	if b.Free() > 0 || b.holdsSlot(n) {
		return nil
	}
	reason := gate.For(v1alpha1.GateBudget, "the budget of %d is taken", b.Size())
	if holder := b.holder; holder != nil && !holder.InFlight() && holder.Out != "" {
		reason.Message += "; " + holder.Name + " was updated and holds a slot, because " + holder.Out
	}
	return reason.EndsWith(gate.AnotherWait)
}

// ClaimSlot is for a node that set out with no slot, because it was out already, and could now serve again. It reports
// whether the budget has room to keep it out.
func (b *Budget) ClaimSlot(n *release.Node) bool {
	if !n.Entry.Slot && b.freeSlot(n) == nil {
		n.Entry.Slot = true
		b.slots++
	}
	return n.Entry.Slot
}

// Trial returns how many nodes the update revision may reach for now, and false if it may reach all.
func (b *Budget) Trial() (nodes int, limited bool) {
	if b.release.NeedsCanary() {
		return b.release.Rolling.Canary.Size() - b.exposed, true
	}
	if b.handsOver {
		return 1 - b.exposed, !b.release.Trusted() // Its budget may well be every node.
	}
	return b.Size() - b.exposed, !b.release.Trusted()
}

// MayExpose reports whether a node may be given its target (promise 3).
func (b *Budget) MayExpose(n *release.Node) bool {
	room, limited := b.Trial()
	return !limited || room > 0 || n.Target.Name() != b.release.Status.UpdateRevision || n.Exposed()
}

// Expose books a node that is being given a revision.
func (b *Budget) Expose(n *release.Node, revision string) {
	if revision == b.release.Status.UpdateRevision && !n.Exposed() {
		b.exposed++
	}
}

// FirstVariant returns what a node with no Deployment starts with: the last good revision, until the new one has proved
// itself. Nil means that it has to wait.
func (b *Budget) FirstVariant(n *release.Node) *revision.Variant {
	switch r, good := b.release, n.LastGood(); {
	case n.Running != nil:
		return n.Running
	case n.Retained:
		return good
	case r.Status.CurrentRevision == "" && !r.Failed(), r.Trusted() && (good == nil || !r.Spec.Paused):
		return n.Update
	case good == nil && !r.Failed() && b.MayExpose(n):
		b.exposed++
		return n.Update
	default:
		return good
	}
}
