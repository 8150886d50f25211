package budget

import (
	"cmp"
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/gate"
	"github.com/mumoshu/ingress-daemonset-controller/internal/release"
)

// placePatience is how long a node that is still preparing keeps its place in the queue.
const placePatience = 30 * time.Second

// Turn admits the nodes that are next, one after the other.
type Turn struct {
	budget *Budget
	// zone is the one being updated. portError and restarts hold back every update alike.
	zone                string
	portError, restarts *gate.Wait
	// lackOnlySlot holds the nodes that could start if a slot were free.
	lackOnlySlot map[*release.Node]bool
	standIns     standIns
}

// Turn looks at what holds for all the nodes that are next.
func (b *Budget) Turn() *Turn {
	t := &Turn{budget: b, restarts: b.release.Restarts(), lackOnlySlot: map[*release.Node]bool{}, standIns: b.countStandIns()}
	var first, flying *release.Node
	for _, n := range b.release.Nodes {
		switch {
		case !n.Eligible() || n.Parked():
			continue
		case n.InFlight() && n.Entry.Slot:
			flying = n
		case n.Outdated() && (first == nil || n.Zone < first.Zone):
			first = n
		}
		t.portError = cmp.Or(t.portError, gate.PortsHeld(n.Name, n.LastReport()))
	}
	if n := cmp.Or(flying, first); n != nil {
		t.zone = n.Zone
	}
	return t
}

// KeepPlace sets a slot aside for a node that is still preparing, so that the order holds.
func (t *Turn) KeepPlace(n *release.Node) {
	if b := t.budget; NeedsSlot(n, n.Entry.Cause) && n.Stall == "" && b.Free() > 0 && !b.release.Reached(n.Entry.Since.Add(placePatience)) {
		b.slots++
		// It keeps its place in the canary too, or the canary would be whichever node is prepared first.
		if n.Entry.Cause == v1alpha1.CauseUpdate && b.release.NeedsCanary() {
			b.Expose(n, n.Entry.Revision)
		}
	}
}

// NeedsSlot is false for a node with no ready pod, which is out already. It is also false for a Node that is being
// deleted: that may have a deadline which nothing shows, so it waits only for enough others to serve.
func NeedsSlot(n *release.Node, cause v1alpha1.Cause) bool {
	return !Exempt(cause) && n.HasReadyPod() && !n.Terminating()
}

// Admit books a prepared node, or says what it waits for.
func (t *Turn) Admit(n *release.Node) *gate.Wait {
	b, exempt := t.budget, Exempt(n.Entry.Cause)
	if !exempt {
		if w := t.mayStart(n); w != nil {
			return w
		}
	}
	needsSlot := NeedsSlot(n, n.Entry.Cause)
	if needsSlot && !b.holdsSlot(n) {
		b.slots++
	}
	b.Expose(n, n.Entry.Revision)
	n.Entry.Slot = needsSlot
	return nil
}

func behind(format string, args ...any) *gate.Wait {
	return gate.For(v1alpha1.GateTurn, format, args...).EndsWith(gate.AnotherWait)
}

func (t *Turn) mayStart(n *release.Node) *gate.Wait {
	b, update, removal, needsSlot := t.budget, n.Entry.Cause == v1alpha1.CauseUpdate, n.Entry.Cause == v1alpha1.CauseRemoval, NeedsSlot(n, n.Entry.Cause)
	switch {
	case update && needsSlot && t.portError != nil:
		return t.portError
	case (update || removal && n.Displaced()) && needsSlot && t.restarts != nil:
		return t.restarts
	case update && needsSlot && n.Zone != t.zone && !n.Refused():
		return behind("zone %s goes first", t.zone)
	case removal && n.Serving() && b.joiner != nil && !n.Held() && !evicting(b.release, n):
		return behind("%s has joined and does not serve yet: %s", b.joiner.Name, cmp.Or(b.joiner.Out, "no load balancer probes it"))
	case update && !b.MayExpose(n) && b.release.NeedsCanary():
		return behind("the canary goes first")
	}
	t.lackOnlySlot[n] = true
	switch {
	case needsSlot && b.freeSlot(n) != nil:
		return b.freeSlot(n)
	case update && !b.MayExpose(n):
		return behind("revision %s has yet to prove itself on its first nodes", n.Entry.Revision)
	case n.Detaches():
		return b.AboveFloor(n)
	}
	return nil
}
