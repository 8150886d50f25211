package path

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/budget"
	"github.com/mumoshu/ingress-daemonset-controller/internal/gate"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/prepare"
	"github.com/mumoshu/ingress-daemonset-controller/internal/render"
	"github.com/mumoshu/ingress-daemonset-controller/internal/text"
)

// standInProved starts the node's stand-in ahead of its turn, and passes when that could take the clients and the turn has come.
func standInProved(f *flight) (outcome, *gate.Wait) {
	entry, status := f.Entry, &f.release.Status.Handover
	w := f.startStandIn()
	if w == nil {
		entry.NoStandIn = cmp.Or(entry.NoStandIn, text.Message(prepare.CannotRun(f.Node)))
		w = prepare.StandInWorks(f.checks, f.Node)
	}
	if w == nil {
		var failure string
		if w, failure = f.checks.TestPath(f.Node); failure != "" {
			f.giveUpHandovers(failure)
		}
	}
	switch {
	case f.NoHandover() != "":
		Enter(f.release, budget.Candidate{Node: f.Node, Cause: entry.Cause})
		f.preparations = Preparations(entry.Path, entry.Cause)
	case w != nil:
		return "", f.keepPlace(w)
	default:
		// The stand-in has answered these, and a dry run of one more pod could now exceed a quota.
		status.Tested, f.preparations = true, []prepare.Check{prepare.PortsKept}
	}
	return admitted(f)
}

// startStandIn gives the entry its stand-in, or says what that waits for.
func (f *flight) startStandIn() *gate.Wait {
	entry := f.Entry
	if entry.StandIn != "" {
		return f.turn.StandInTurn(f.Node)
	}
	if w := f.checks.First(f.Node, f.preparations...); w != nil {
		return w
	}
	w := prepare.RoomForBoth(f.checks, f.Node)
	if w.Blocks() {
		entry.NoStandIn = "it has no room for the new pod beside a stand-in"
	}
	if w == nil && len(f.PrePulls) > 0 {
		w = prepare.PrePulled(f.checks, f.Node) // The stand-in would begin the pull anew.
	}
	if w != nil {
		return w
	}
	if w = f.turn.StandInTurn(f.Node); w == nil {
		entry.StandIn = render.StandInName(f.release.Set.Name, f.Name, f.release.Now)
	}
	return w
}

func (f *flight) giveUpHandovers(why string) {
	f.Suspect, f.release.Status.Handover.Failure = true, text.Message("on "+f.Name+", "+why)
}

// clientsDiverted passes when the stand-in takes the new connections, and the old pod's have ended. A node may leave this
// path at any moment, because its checker gives the clients back only to a pod that serves.
func clientsDiverted(f *flight) (outcome, *gate.Wait) {
	diversion := model.Diversion(f.Report(), f.StandIn())
	if f.pointless() || f.Target != nil && f.Target.Name() != f.Entry.Revision {
		return withdrawn, nil
	}
	if !f.standInReady() {
		return f.standInLost(), nil
	}
	switch w := f.divertGates(); {
	case diversion != nil && diversion.State == v1alpha1.DiversionBlocked:
		f.giveUpHandovers(diversion.Message)
	case w != nil && w.Gate == v1alpha1.GateDiversion && w.TimedOut(f.release.Now):
		f.giveUpHandovers("the health checker has not diverted the connections")
	default:
		if w == nil && diversion != nil {
			for _, target := range diversion.Targets {
				if accepting := &f.Entry.Before.AcceptingPorts; target.Protocol == corev1.ProtocolTCP && !slices.Contains(*accepting, target.Port) {
					*accepting = append(*accepting, target.Port)
				}
			}
		}
		return passed, w
	}
	return withdrawn, nil
}

// podReplacedBehindStandIn passes when the node's new pod works. The stand-in then drains outside the ledger.
func podReplacedBehindStandIn(f *flight) (outcome, *gate.Wait) {
	pending, barred := f.retarget()
	takesReadyPod := pending && f.HasOwnReadyPod()
	switch {
	case f.budget.ReasonToBeOut(f.Node) != "", takesReadyPod && barred != "":
		return withdrawn, f.Workload.ClearOfPermits()
	case takesReadyPod && !f.standInReady():
		return f.standInLost(), f.Workload.ClearOfPermits()
	case barred != "":
		return f.awaitNode(barred)
	case takesReadyPod:
		if w := f.divertGates(); w != nil && w.Gate == v1alpha1.GateDiversion {
			return withdrawn, f.Workload.ClearOfPermits()
		} else if w != nil {
			return "", w
		}
	}
	// The checker reports the new pod's ports only while it has a stand-in, or is asked to watch.
	f.permit.Replace, f.permit.Watch = pending, f.StandIn() == nil
	return passed, cmp.Or(f.awaitPods(), f.Workload.ClearOfPermits())
}

func (f *flight) standInReady() bool {
	pod := f.StandIn()
	return pod != nil && model.Answering(pod)
}

// standInLost tells a stand-in that someone has removed from one that gave way under its clients, as the next would too.
func (f *flight) standInLost() outcome {
	if pod := f.StandIn(); pod != nil && model.Live(pod) && f.HasOwnReadyPod() {
		return standInFailed
	}
	return withdrawn
}

// divertGates returns what the node waits for before its pod may be touched, or nil.
func (f *flight) divertGates() *gate.Wait {
	r := f.release
	f.Entry.Times.Started = cmp.Or(f.Entry.Times.Started, r.Stamp())
	facts := gate.Node{LoadBalancer: r.LB, Checker: &gate.Checker{Advice: r.CheckerAdvice()}, Room: f.reserveRoom(), DrainsAtStop: f.drainsAtStop()}
	if f.CheckerUp() { // The rule is a lease, which a checker that has gone no longer renews.
		facts.Checker.Report, facts.Diversion = f.Report(), model.Diversion(f.Report(), f.StandIn())
	}
	return f.run(gate.Divert, facts)
}
