package path

import (
	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/gate"
)

// admitted passes when the node is prepared and its turn has come.
func admitted(f *flight) (outcome, *gate.Wait) {
	if w := f.checks.First(f.Node, f.preparations...); w != nil {
		return "", f.keepPlace(w)
	}
	if w := f.turn.Admit(f.Node); w != nil {
		return "", w
	}
	f.Entry.Countdown, f.Entry.Before.Cordoned = 0, f.Object.Spec.Unschedulable
	return passed, nil
}

func (f *flight) keepPlace(w *gate.Wait) *gate.Wait {
	f.release.Record(f.Node.Node, w)
	f.turn.KeepPlace(f.Node)
	return w
}

// followCause follows a change in why a node is in flight. One mechanism serves every cause: they differ only in what
// happens once the node is out.
func (f *flight) followCause() {
	entry, cause := f.Entry, f.budget.ReasonToBeOut(f.Node)
	entry.Before.Cordoned = f.Object.Spec.Unschedulable
	entry.Signals.FollowTimers(f.release.Signals)
	switch {
	case cause == "" && f.Parked():
		f.move(released)
	case cause == "" || cause == entry.Cause:
	case f.Signalled() && !f.In(v1alpha1.NodeUpdating):
		entry.Cause = cause
	case f.Signalled(), f.In(v1alpha1.NodeAttaching) && entry.Slot:
		entry.Cause = cause
		f.move(mustDetach)
	case f.Workload.ClearOfPermits() != nil && f.HandsOver():
	default:
		f.move(withdrawn) // The load balancer may hold it, so it queues for the budget like any other.
	}
}

// awaitNode waits for a node on which nothing can happen, and frees its slot at the deadline. A node whose pods are
// untouched then leaves the ledger: were it to return signalled, it would drop out with no slot.
func (f *flight) awaitNode(why string) (outcome, *gate.Wait) {
	r, entry, since := f.release, f.Entry, f.release.Now
	if entry.Times.Replacing = nil; f.In(v1alpha1.NodeDetaching) {
		entry.Times.Started = nil // The detach timeout runs from its return.
	}
	if entry.WaitingFor == v1alpha1.GateNode {
		since = entry.Since.Time
	}
	switch deadline := since.Add(r.Spec.ProgressDeadline()); {
	case entry.Cause == v1alpha1.CauseAutoscaler, f.Terminating():
	case !f.Waived && !r.Reached(deadline) && entry.Slot:
		return "", gate.For(v1alpha1.GateNode, "%s; it keeps its slot unless it is skipped or deleted", why).Until(deadline, r.Now)
	case !f.In(v1alpha1.NodeUpdating) && !f.In(v1alpha1.NodeDetached):
		return withdrawn, nil
	}
	entry.Slot = false
	return "", gate.For(v1alpha1.GateNode, "%s; it goes on when that ends", why).EndsWith(gate.APerson)
}
