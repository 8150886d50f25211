package gate

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/evidence"
	"github.com/mumoshu/ingress-daemonset-controller/internal/text"
)

// trafficPatience is how long a node waits for traffic that may rightly not come.
const trafficPatience = 5 * time.Second

// Attach must pass before a node gives up its slot (promise 2).
var Attach = Sequence{
	steps: []step{
		{check: signalsOff, milestone: func(t *v1alpha1.Times) **metav1.MicroTime { return &t.Released }},
		{check: stillReady, harmless: true},
		{check: nodeDetacherLetGo},
		{check: backendIs(v1alpha1.BackendRegistered, "register")},
		{check: minAttachOver},
		{check: checkerAnswered, harmless: true},
		{check: probersRising, harmless: true, milestone: func(t *v1alpha1.Times) **metav1.MicroTime { return &t.Rising }},
		{check: probersSeeUp},
		{check: trafficReturned},
		{check: clientsReturned},
		{check: blindAttach},
		// This comes last, since a readiness gate may wait for the load balancer to have the node.
		{check: readinessGatesOpen},
	},
	timeout: func(n Node, now time.Time) time.Time {
		since := now
		if released := n.Entry.Times.Released; released != nil {
			since = released.Time
		} else if n.Entry.WaitingFor == v1alpha1.GateSignals {
			since = n.Entry.Since.Time
		}
		return since.Add(n.LoadBalancer.MinAttachSeconds.Duration() + n.LoadBalancer.DetachTimeout())
	},
}

func signalsOff(n Node, _ time.Time) *Wait {
	if n.Entry.Times.Released != nil {
		return nil
	}
	return unless(n.Signals, v1alpha1.GateSignals)
}

func stillReady(n Node, _ time.Time) *Wait { return unless(n.NoReadyPod, v1alpha1.GatePods) }

func readinessGatesOpen(n Node, _ time.Time) *Wait { return unless(n.ReadinessGate, v1alpha1.GatePods) }

func minAttachOver(n Node, now time.Time) *Wait {
	if !n.Entry.Signals.Any() {
		return nil
	}
	return until(n.Entry.Times.Released.Add(n.LoadBalancer.MinAttachSeconds.Duration()), now, v1alpha1.GateGracePeriod, "minAttachSeconds runs")
}

// probersRising is a step of its own for the sake of its milestone, from which the next node's countdown is timed.
func probersRising(n Node, now time.Time) *Wait {
	if n.report().Verdict == v1alpha1.VerdictNoReadyPod {
		return waiting(v1alpha1.GateProbers, "the health checker sees no ready pod")
	}
	if slices.ContainsFunc(n.report().Probers, func(prober v1alpha1.Prober) bool { return prober.Successes == 0 }) {
		return probersSeeUp(n, now)
	}
	return nil
}

func probersSeeUp(n Node, now time.Time) *Wait {
	return probersSee(n, now, n.Entry.Times.Released.Time, v1alpha1.ViewUp, n.LoadBalancer.Healthy())
}

func trafficReturned(n Node, now time.Time) *Wait {
	report := n.report()
	if !n.Entry.Before.Traffic || n.Checker == nil {
		return nil
	}
	stated := evidence.AllStateTheirView(report)
	end := n.Entry.Times.Released.Add(evidence.TrickleWait(report, n.LoadBalancer.Healthy()))
	if stated {
		end = n.Entry.Times.Released.Add(trafficPatience)
	}
	switch evidence.StateOf(report) {
	case v1alpha1.TrafficMeasuring:
		return waiting(v1alpha1.GateTraffic, "the health checker is measuring the traffic")
	case v1alpha1.TrafficTrickle:
		return until(end, now, v1alpha1.GateTraffic, "only part of the traffic is back"+text.Aside(report.Traffic.Message)+", and the rest may be a slow load balancer's")
	case v1alpha1.TrafficQuiet:
		return noTrafficExplained(n, now, end, stated)
	default:
		return nil
	}
}

// noTrafficExplained passes if every load balancer says that it has the node, or the clients have gone from other nodes too.
func noTrafficExplained(n Node, now, earliest time.Time, stated bool) *Wait {
	w := waiting(v1alpha1.GateTraffic, "its traffic has yet to return").advise("it took traffic before, and none has come back")
	if w.recheck = now.Add(trafficPatience); n.Entry.WaitingFor == v1alpha1.GateTraffic {
		w.recheck = n.Entry.Since.Add(trafficPatience)
	}
	if now.Before(w.recheck) {
		return w
	}
	w.recheck, w.NeedsWitness = earliest, !stated
	if (stated || n.Witness == v1alpha1.TrafficQuiet || n.Witness == v1alpha1.TrafficUnseen) && !now.Before(earliest) {
		return nil
	}
	return w
}

// clientsReturned waits for any connection to a node whose traffic was too sparse for a rate, or had left at once. A
// backup server rightly gets none, so the wait ends by itself.
func clientsReturned(n Node, now time.Time) *Wait {
	report := n.report()
	if n.Entry.Signals.Driver || n.LoadBalancer.MinAttachSeconds > 0 || evidence.AllStateTheirView(report) ||
		len(report.PortsInUse) == 0 && !n.Entry.Before.Traffic || evidence.StateOf(report) == v1alpha1.TrafficBlind || evidence.Resumed(report) {
		return nil
	}
	return until(n.Entry.Times.Released.Add(evidence.ReturnWait+evidence.SharedLag(report, v1alpha1.ViewUp, n.LoadBalancer.Healthy())), now, v1alpha1.GateTraffic, "it has had clients lately, and waits for the next")
}

// blindAttach takes a load balancer that shows nothing to be as slow to take a node back as it was given to drop it.
func blindAttach(n Node, now time.Time) *Wait {
	entry, grace := n.Entry, n.gracePeriod()
	if entry.Signals.Driver || len(n.report().Probers) > 0 || entry.Before.Traffic && evidence.SeesTraffic(n.report()) || !entry.Signals.Any() {
		return nil
	}
	var took time.Duration
	if signalled := entry.Times.Signalled; signalled != nil { // The signals may have been out although no reconcile saw them.
		took = min(entry.Times.Detached.Sub(signalled.Time), grace+n.LoadBalancer.DetachTimeout())
	}
	if took == 0 || took < grace || took < evidence.BlindWait && grace == 0 && entry.Signals.Timestamp == nil {
		took = cmp.Or(grace, evidence.BlindWait) // The detach was cut short, so it says nothing about the load balancer.
	}
	return until(entry.Times.Released.Add(took), now, v1alpha1.GateGracePeriod, "nothing shows when the load balancer takes the node back, so it gets as long as the detach took")
}
