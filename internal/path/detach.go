package path

import (
	"fmt"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/budget"
	"github.com/mumoshu/ingress-daemonset-controller/internal/evidence"
	"github.com/mumoshu/ingress-daemonset-controller/internal/gate"
)

// signal starts a detach, or goes back to one whose gates have closed again.
func (f *flight) signal() {
	entry, signalled := f.Entry, f.Signalled()
	if f.budget.TakeOut(f.Node); !f.InFlight() || !f.Detaches() {
		// The signals are fixed from here on, and so is what the node must look like again afterwards.
		entry.Path, entry.Signals = v1alpha1.PathDetach, *f.release.Signals.DeepCopy()
		entry.Before.Traffic = f.Report() != nil && evidence.StateOf(f.Report()) == v1alpha1.TrafficFlowing && f.HasReadyPod()
		f.notePorts()
	}
	if !signalled {
		entry.Times, entry.Before.Timestamp = v1alpha1.Times{}, gate.StaleTimestamp(entry.Signals, f.Object.Annotations)
	}
	entry.Times.Started = f.release.Stamp()
}

// notePorts records the ports on which the node must accept again. One that had no time to prepare shows them only during
// its detach, and one with no pod that serves never does.
func (f *flight) notePorts() {
	ports := &f.Entry.Before.AcceptingPorts
	if report := f.Report(); len(*ports) == 0 && report != nil {
		*ports = report.AcceptingPorts
	}
	if len(*ports) == 0 && (!f.HasOwnReadyPod() || f.Refused()) && f.release.NeedsChecker(f.Node.Node) {
		*ports = f.PortsOfItsPool()
	}
}

// trafficLeft passes when the detach gates hold.
func trafficLeft(f *flight) (outcome, *gate.Wait) {
	r, update := f.release, !f.Parked()
	if update && f.HasReadyPod() && (f.pointless() || !f.budget.ClaimSlot(f.Node)) {
		return calledOff, f.Workload.ClearOfPermits()
	}
	switch w := f.detachGates(); {
	case w == nil && update:
		return passed, nil
	case w == nil:
		return staysOut, nil
	case update && r.Retried && w.Gate == v1alpha1.GateTimestamp && !w.IsTimer():
		// A detacher that missed the end of the last detach answers only when it is asked anew.
	case !w.TimedOut(r.Now):
		if _, why := Choose(r, budget.Candidate{Node: f.Node, Cause: f.Entry.Cause}); why != "" && r.Rolling.AsksForInPlace() {
			w.Message += " (" + map[bool]string{true: "not handed over", false: "not updated in place"}[f.MayHandOver] + ", because " + why + ")"
		}
		return "", w
	case w.Gate == v1alpha1.GateTimestamp || !update && f.Entry.Cause != v1alpha1.CauseRemoval:
		return "", w.Advised().Stalls(v1alpha1.ReasonDetachTimedOut)
	default:
		r.Halt(f.Node, w.Advised())
	}
	return calledOff, f.Workload.ClearOfPermits()
}

// pointless reports whether taking the node's pods away would get it nowhere.
func (f *flight) pointless() bool {
	assigned := f.Assigned()
	switch {
	case f.Waived || assigned != nil && assigned.BarredBy(f.Object) != "":
		return true
	case f.Workload.Crowded(), f.BackendMoved:
		return false
	case f.Target != nil:
		return f.Runs(f.Target)
	}
	return assigned == nil || assigned.Name() == f.release.Status.FailedRevision
}

// resting keeps a node out for as long as it has to be. All but a held node give up their pods, so that a drain finds
// none that would come straight back.
func resting(f *flight) (outcome, *gate.Wait) {
	until := func(what string) (outcome, *gate.Wait) {
		f.Entry.Slot = false
		return "", gate.For(v1alpha1.GateRelease, "%s", what).EndsWith(gate.APerson)
	}
	if f.Entry.Cause == v1alpha1.CauseHold {
		return until("held out until the annotation " + v1alpha1.HoldAnnotation + " comes off the Node")
	}
	if f.Replicas() > 0 && f.HasReadyPod() && f.detachGates() != nil {
		return mustDetach, nil
	}
	switch f.permit.Vacate = true; {
	case f.Entry.Cause == v1alpha1.CauseAutoscaler:
		return until("out until the node is deleted or its taint comes off")
	case f.Terminating():
		return until("out, since its Node is being deleted")
	case f.Entry.Cause == v1alpha1.CauseEviction && f.Object.Spec.Unschedulable:
		return until("drained, and out until it is uncordoned")
	}
	return "", f.Workload.AwaitExit("its pods have yet to exit")
}

// trafficBack passes when the attach gates hold.
func trafficBack(f *flight) (outcome, *gate.Wait) {
	if f.Waived || !f.HasReadyPod() && (f.Outdated() || !f.Entry.Slot) || f.Report() != nil && f.Refused() && f.Outdated() {
		return withdrawn, nil // With no pod that serves it is out anyway, and its next update need not wait for it to get in.
	}
	w := f.attachGates()
	if w != nil && w.TimedOut(f.release.Now) {
		w = w.Advised().StallsAfter(0, v1alpha1.ReasonAttachTimedOut,
			fmt.Sprintf("see the load balancer, or go on without the node: \"kubectl ids skip %s %s\"", f.release.Set.Name, f.Name))
	}
	return passed, w
}
