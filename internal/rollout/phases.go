package rollout

import (
	"fmt"
	"slices"

	"github.com/mumoshu/ingress-daemonset-controller/internal/gate"

	"k8s.io/utils/ptr"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// advance moves a node in flight through as many phases as its gates allow. Each step returns what the node waits
// for, or nil after it has moved the node on.
func (p *planner) advance(n *node) {
	for n.inFlight() {
		var w *wait
		switch phase := n.entry.Phase; {
		case !n.Reachable():
			w = p.awaitNode(n, "it is NotReady")
		case phase == v1alpha1.NodeDetaching:
			w = p.detaching(n)
		case phase == v1alpha1.NodeDetached:
			w = p.detached(n)
		case phase == v1alpha1.NodeUpdating:
			w = p.updating(n)
		default:
			w = p.attaching(n)
		}
		if w != nil {
			p.record(n, w)
			n.notePermit()
			return
		}
	}
}

func (p *planner) enter(n *node, phase v1alpha1.NodePhase) {
	n.entry.Phase, n.entry.WaitingFor = phase, ""
	n.entry.Times.Replacing, n.entry.Times.Released, n.entry.Times.Rising = nil, nil, nil
}

// detach starts a detach, or goes back to one whose gates have closed again.
func (p *planner) detach(n *node) {
	if !n.signalled() {
		n.entry.Times = v1alpha1.Times{}
		n.entry.Before.Timestamp = gate.StaleTimestamp(n.entry.Signals, n.Object.Annotations)
	}
	n.entry.Times.Started = p.stamp()
	p.takeOut(n)
	p.enter(n, v1alpha1.NodeDetaching)
}

// putBack returns a node to the load balancer with its pods untouched.
func (p *planner) putBack(n *node) *wait {
	w := p.attach(n)
	if w == nil {
		n.entry.Cause, n.entry.Revision = v1alpha1.CauseUpdate, ""
	}
	return w
}

func (p *planner) attach(n *node) *wait {
	if w := clearOfPermits(n); w != nil {
		return w
	}
	p.stampOnce(&n.entry.Times.Detached)
	p.enter(n, v1alpha1.NodeAttaching)
	return nil
}

// awaitNode waits for a node on which nothing can happen, and frees its slot at the deadline. A node whose pods are
// untouched then leaves the ledger: were it to return signalled, it would drop out with no slot.
func (p *planner) awaitNode(n *node, why string) *wait {
	entry := n.entry
	entry.Times.Replacing = nil
	if entry.Phase == v1alpha1.NodeDetaching {
		entry.Times.Started = nil // The detach timeout runs from its return.
	}
	since := p.now
	if entry.WaitingFor == v1alpha1.GateNode {
		since = entry.Since.Time
	}
	deadline := since.Add(p.spec.ProgressDeadline())
	switch {
	case entry.Cause == v1alpha1.CauseAutoscaler:
	case !n.waived && !p.reached(deadline) && entry.Slot:
		return waiting(v1alpha1.GateNode, "%s; it gives up its slot at %s, or when it is skipped or deleted", why, clock(deadline))
	case entry.Phase == v1alpha1.NodeDetaching || entry.Phase == v1alpha1.NodeAttaching:
		n.entry = nil
		return nil
	}
	entry.Slot = false
	return waiting(v1alpha1.GateNode, "%s; it goes on when that ends", why)
}

func (p *planner) detaching(n *node) *wait {
	entry := n.entry
	update := entry.Cause == v1alpha1.CauseUpdate
	if update && n.HasReadyPod() && (p.pointless(n) || !p.claimSlot(n)) {
		return p.putBack(n)
	}
	w := p.detachGates(n)
	switch {
	case w == nil && update:
		p.stampOnce(&entry.Times.Detached)
		p.enter(n, v1alpha1.NodeUpdating)
	case w == nil:
		p.stampOnce(&entry.Times.Detached)
		p.enter(n, v1alpha1.NodeDetached)
	case update && p.retried && w.gate == v1alpha1.GateTimestamp && !w.timer:
		return p.putBack(n) // A detacher that missed the end of the last detach answers only when it is asked anew.
	case !w.timedOut:
		if _, why := p.choosePath(n); update && why != "" && p.rolling.AsksForInPlace() {
			w.message += " (not updated in place, because " + why + ")"
		}
		return w
	case w.gate == v1alpha1.GateTimestamp || !update && entry.Cause != v1alpha1.CauseRemoval:
		return w.stalls(v1alpha1.ReasonDetachTimedOut)
	default:
		p.halt(n, w)
		return p.putBack(n)
	}
	return nil
}

// pointless reports whether taking the node's pods away would get it nowhere.
func (p *planner) pointless(n *node) bool {
	frozen := p.frozen(n)
	switch {
	case n.waived || frozen != nil && frozen.BarredBy(n.Object) != "":
		return true
	case n.crowded(), n.backendMoved:
		return false
	case n.target != nil:
		return n.runs(n.target)
	}
	return frozen == nil || p.failed() && frozen.Name() == p.status.FailedRevision
}

func (p *planner) halt(n *node, w *wait) {
	nodes := ptr.Deref(p.status.Halt, v1alpha1.Halt{}).Nodes
	if !slices.Contains(nodes, n.Name) {
		nodes = append(nodes, n.Name)
	}
	p.status.Halt = &v1alpha1.Halt{
		Nodes:      nodes,
		Reason:     v1alpha1.ReasonDetachTimedOut,
		Generation: p.Set.Generation,
		Message: plain(fmt.Sprintf("the load balancer did not drop %s within %s, so it was put back with its pods untouched (%s: %s). "+
			"Make the load balancer follow our signals, then run \"kubectl ids retry %s\"", n.Name, p.lb.DetachTimeout(), w.gate, w.overdue(), p.Set.Name)),
	}
}

// detached is where a node rests while it has to stay out. All but a held node give up their pods, so that a drain
// finds none that would come straight back.
func (p *planner) detached(n *node) *wait {
	entry := n.entry
	if entry.Cause == v1alpha1.CauseHold {
		entry.Slot = false
		return waiting(v1alpha1.GateRelease, "held out until the annotation %s comes off the Node", v1alpha1.HoldAnnotation)
	}
	if n.Replicas() > 0 && n.HasReadyPod() && p.detachGates(n) != nil {
		p.detach(n)
		return nil
	}
	n.vacate = true
	switch {
	case entry.Cause == v1alpha1.CauseAutoscaler:
		entry.Slot = false
		return waiting(v1alpha1.GateRelease, "out until the autoscaler deletes the node or takes its taint off")
	case entry.Cause == v1alpha1.CauseEviction && n.Object.Spec.Unschedulable:
		entry.Slot = false
		return waiting(v1alpha1.GateRelease, "drained, and out until it is uncordoned")
	}
	return waiting(v1alpha1.GatePods, "its pods have yet to exit")
}

func (p *planner) attaching(n *node) *wait {
	entry := n.entry
	if n.waived || !n.HasReadyPod() && (n.outdated() || !entry.Slot) {
		n.entry = nil // With no ready pod it is out anyway, and its next update need not wait for it to get in.
		return nil
	}
	w := p.attachGates(n)
	if w == nil {
		p.finish(n)
		return nil
	}
	if w.timedOut {
		w.message = w.overdue()
		w.advise(fmt.Sprintf("see the load balancer, or go on without the node: \"kubectl ids skip %s %s\"", p.Set.Name, n.Name))
		return w.stalls(v1alpha1.ReasonAttachTimedOut)
	}
	return w
}

func (p *planner) finish(n *node) {
	if times := n.entry.Times; n.entry.Slot && n.entry.Revision != "" && times.Started != nil {
		p.status.Pace = &v1alpha1.Pace{SlotMilliseconds: p.now.Sub(times.Started.Time).Milliseconds()}
		if times.Convinced != nil && times.Dropped != nil {
			p.status.Pace.OutMilliseconds = p.now.Sub(times.Convinced.Time).Milliseconds()
		}
		if times.Rising != nil {
			p.status.Pace.RiseMilliseconds = max(1, p.now.Sub(times.Rising.Time).Milliseconds())
		}
	}
	n.entry = nil
}
