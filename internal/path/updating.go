package path

import (
	"cmp"
	"slices"
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/gate"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/prepare"
	"github.com/mumoshu/ingress-daemonset-controller/internal/prestop"
)

// podsReplaced replaces the pods of a node that is out, and passes when the new ones work.
func podsReplaced(f *flight) (outcome, *gate.Wait) {
	pending, barred := f.retarget()
	if barred != "" {
		return f.awaitNode(barred)
	}
	// A node that was never seen to be out may have a pod that is about to be ready.
	mayServe := f.HasReadyPod() || f.Entry.Times.Dropped == nil
	if pending = pending || f.Workload.Crowded(); pending && mayServe && f.detachGates() != nil {
		return mustDetach, nil // All the gates hold together when the pods are touched, however long ago they first passed.
	}
	f.permit.Replace = pending
	return passed, cmp.Or(f.awaitPods(), f.Workload.ClearOfPermits())
}

// podsSurged replaces the pods of a node that stays in, and asks for a detach if it turns out that no ready pod would remain.
func podsSurged(f *flight) (outcome, *gate.Wait) {
	pending, barred := f.retarget()
	switch clashes := pending && clash(f.release, f.Node, f.Assigned()) != ""; {
	case barred != "":
		return f.awaitNode(barred)
	case clashes && f.HasReadyPod() && (!f.release.Signals.Any() || !f.Entry.Slot):
		return withdrawn, nil // It queues again, for a slot or to be told what it lacks.
	case (clashes || f.Workload.Crowded()) && (!f.HasReadyPod() || f.release.Signals.Any() && f.Entry.Slot):
		if w := f.budget.AboveFloor(f.Node); w != nil {
			return "", w
		}
		f.permit.Watch = true // The checker measures the traffic first, as it would have in Preparing.
		return mustDetach, prepare.CheckerWatching(f.checks, f.Node)
	}
	f.permit.Replace = pending
	return passed, f.awaitPods()
}

// retarget points the node at what it should run by now. It reports whether its pods have yet to be replaced, and says
// what keeps new ones from starting.
func (f *flight) retarget() (pending bool, barred string) {
	r, entry := f.release, f.Entry
	if r.Failed() && entry.Revision == r.Status.FailedRevision && !f.OnTrial() && !f.Runs(f.Assigned()) {
		entry.Revision = "" // It has not reached this node, and now it never will.
	}
	switch good := f.LastGood(); {
	case f.Target == nil || f.Target.Name() == entry.Revision:
	case !entry.Slot && f.HasReadyPod() && f.PodsFailed() == "":
		// It goes back in with what it has, and then queues like any other.
	case r.Failed() || f.Running.Same(f.Target):
		entry.Revision = f.Target.Name()
	case (entry.Slot || !r.Spec.Paused) && f.budget.MayExpose(f.Node) && f.checks.First(f.Node, prepare.Unowned, prepare.Preflight, prepare.PortsKept) == nil:
		f.budget.Expose(f.Node, f.Target.Name())
		entry.Revision = f.Target.Name()
	case good != nil && (!f.HasReadyPod() || f.Recreates()) && f.PodsFailed() != "":
		entry.Revision = good.Name() // The newest revision cannot come here yet, and this one does not work.
	}
	if assigned := f.Assigned(); !f.Workload.CanMake(assigned) && !f.Running.Same(assigned) {
		// Its owner has moved on to a template that may not come here yet, so it is judged by what it has.
		if entry.Revision = f.Running.Name(); entry.Revision == r.Status.CurrentRevision {
			entry.Revision = ""
		}
	}
	assigned := f.Assigned()
	pending = assigned != nil && (!f.Running.Same(assigned) || slices.ContainsFunc(f.Adopted, model.Live))
	if variant := cmp.Or(assigned, f.Running); variant != nil && (pending || f.Workload.Unavailable() != "") && variant.BarredBy(f.Object) != "" {
		barred = "no new pod can start under its taint " + variant.BarredBy(f.Object)
	}
	return pending, barred
}

func (f *flight) awaitPods() (w *gate.Wait) {
	defer func() { f.Entry.Slot = f.Entry.Slot && (w == nil || !f.Waived) }()
	r, times := f.release, &f.Entry.Times
	if assigned := f.Assigned(); assigned != nil && !f.Running.Same(assigned) {
		times.Replacing = nil
		return gate.For(v1alpha1.GatePods, "its pods are being replaced by those of revision %s", assigned.Name()).EndsWith(gate.OurRequest)
	}
	if f.Entry.Revision == "" && slices.ContainsFunc(f.Adopted, model.Answering) {
		return nil // It goes back in with the pods that it had.
	}
	old := f.awaitOldPods()
	if old != nil && f.Recreates() && f.Entry.Revision != "" {
		times.Replacing = nil
		return old // The deadline starts when the old pods are gone, however long their grace period.
	}
	why := f.NotWorking()
	if why == "" {
		return old
	}
	times.Replacing = cmp.Or(times.Replacing, r.Stamp())
	if failure := f.ExplainFailure(); failure != "" {
		return gate.For(v1alpha1.GatePods, "%s", failure).Stalls(v1alpha1.ReasonPodsNotReady)
	}
	return gate.For(v1alpha1.GatePods, "%s", why).StallsAt(times.Replacing.Add(r.AvailableWithin()), r.Now, v1alpha1.ReasonPodsNotReady, "")
}

func (f *flight) awaitOldPods() *gate.Wait {
	pod := f.Workload.OldPod()
	// Beside new pods, an old one holds up the rollout for its own grace period at most.
	if pod == nil || !f.Recreates() && f.Workload.Replaced() && f.release.Reached(pod.DeletionTimestamp.Add(-time.Duration(prestop.AddedSeconds(&pod.ObjectMeta))*time.Second)) {
		return nil
	}
	return f.Workload.AwaitExit("the old pod " + pod.Name + " has yet to exit")
}
