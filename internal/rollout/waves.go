package rollout

import (
	"cmp"
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/evidence"
)

// takeTurn puts a queued node into the wave, or into a new one if the planner would make it wait.
func (f *forecaster) takeTurn(n *node) {
	step, entry := f.stepOf(n), n.entry
	update := entry.Cause == v1alpha1.CauseUpdate
	exempt := entry.Cause == v1alpha1.CauseAutoscaler || entry.Cause == v1alpha1.CauseDeletion
	needsSlot := !exempt && n.HasReadyPod()
	if update {
		f.pass(n, canDetach, unowned, preflight, roomFound, portsKept)
	}
	if update && !f.mayExpose(n) || n.displaced() && !f.trusted() {
		f.endWave()
		f.status.ProvenRevision = f.status.UpdateRevision
	}
	current := turn{zone: n.zone}
	if last := len(f.wave) - 1; last >= 0 && f.wave[last].entry.Slot {
		current.zone = f.wave[last].zone
	}
	f.joiner = nil // It serves by the time that a removal's turn comes.
	if !exempt && f.mayStart(n, current, needsSlot) != nil {
		f.endWave()
		if w := f.mayStart(n, turn{zone: n.zone}, needsSlot); w != nil {
			f.worry(cmp.Or(w.stall, v1alpha1.ReasonRollingOut), n.Name+" cannot start: "+w.message)
		}
	}
	if entry.Slot = needsSlot; needsSlot {
		f.slots++
	}
	f.expose(n, entry.Revision)
	if entry.Path == v1alpha1.PathDetach {
		f.freeze(n)
		f.takeOut(n)
	}
	f.join(n, step)
}

// pass notes those of the gates that time alone will not open.
func (f *forecaster) pass(n *node, gates ...precondition) {
	for _, gate := range gates {
		switch w := gate(f.planner, n); {
		case w == nil:
		case w.gate == v1alpha1.GateAdoption:
			f.worry(v1alpha1.ReasonAwaitingAdoption, w.message)
		case w.stall != "":
			f.worry(w.stall, w.message)
		}
	}
}

func (f *forecaster) join(n *node, step Step) {
	step.Wave, step.Canary = f.waves+1, f.Canary != nil && f.needsCanary() && step.Revision == f.To
	f.wave, f.Steps = append(f.wave, n), append(f.Steps, step)
}

// endWave lets the nodes in flight finish. Those that were updated serve again.
func (f *forecaster) endWave() {
	var longest time.Duration
	for _, n := range f.wave {
		longest = max(longest, f.timeFor(n))
		if n.entry.Cause == v1alpha1.CauseUpdate {
			f.putIn(n)
		}
	}
	f.Duration += longest
	f.waves += min(1, len(f.wave))
	f.wave, f.slots = nil, f.stuck
}

// putIn is the opposite of takeOut.
func (f *forecaster) putIn(n *node) {
	if zone := f.zones[n.zone]; !n.serving && zone != nil {
		n.serving = true
		f.serving++
		zone.serving++
	}
}

// timeFor goes by the last node if that took the same path, and otherwise by the timers and the probers.
func (f *forecaster) timeFor(n *node) time.Duration {
	detaches, update := n.entry.Path == v1alpha1.PathDetach, n.entry.Cause == v1alpha1.CauseUpdate
	if pace := f.status.Pace; pace != nil && detaches == (pace.OutMilliseconds > 0) {
		if !update {
			return pace.Slot() - pace.Out()
		}
		return pace.Slot()
	}
	f.Measured = false
	var out, back time.Duration
	if signals := n.entry.Signals; detaches && signals.Any() {
		interval, timers := evidence.SlowestInterval(n.LastReport()), f.lb.MinDetach(signals).Duration()
		if signals.Timestamp != nil {
			timers += signals.Timestamp.GracePeriodSeconds.Duration()
		}
		out = max(timers, time.Duration(f.lb.Unhealthy())*interval)
		back = time.Duration(f.lb.Healthy()) * interval
		if interval == 0 && !signals.Driver {
			out = cmp.Or(out, evidence.BlindWait)
			back = out
		}
		back = max(back, f.lb.MinAttachSeconds.Duration())
	}
	if !update {
		return out
	}
	return out + assumedStart + f.spec.MinReadySeconds.Duration() + back
}
