package rollout

import (
	"fmt"
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/evidence"
	"github.com/mumoshu/ingress-daemonset-controller/internal/fleet"
)

// detachGates must all pass, in order and in one pass, before a node's last ready pod is touched (promise 1).
var detachGates = []gate{
	signalsOut, roomReserved, detachGrace, detachTimestamp,
	external(deregistered), external(checkerInForce), external(probersSeeDown), external(trafficStopped),
	blindDetach, lagOutlasted, connectionsEnded,
}

// external wraps a gate that depends on someone else. A node that is going anyway waits for it only until the timeout.
func external(inner gate) gate {
	return func(p *planner, n *node) *wait {
		w := inner(p, n)
		if w == nil || p.goingAnyway(n) {
			return nil
		}
		if w.gate != v1alpha1.GateChecker {
			n.entry.Times.Silent, n.entry.Times.Dropped = nil, nil
		}
		return w
	}
}

func (p *planner) goingAnyway(n *node) bool {
	return n.entry.Cause == v1alpha1.CauseDeletion && p.reached(p.detachDeadline(n, p.Set.DeletionTimestamp.Time))
}

func (p *planner) detachDeadline(n *node, started time.Time) time.Time {
	deadline := started.Add(p.grace(n) + p.lb.DetachTimeout())
	if timestamp := n.entry.Signals.Timestamp; timestamp != nil {
		return deadline.Add(timestamp.GracePeriodSeconds.Duration())
	}
	return deadline
}

// signalsOut starts the timers when every signal is seen in place, and starts them again if one goes missing.
func signalsOut(p *planner, n *node) *wait {
	entry := n.entry
	if missing := p.missingSignal(n); missing != "" && !p.goingAnyway(n) {
		entry.Times.Signalled, entry.Times.Silent, entry.Times.Dropped = nil, nil, nil
		return waiting(v1alpha1.GateSignals, "%s", missing)
	}
	if entry.Times.Signalled == nil {
		if w := external(checkerInForce)(p, n); w != nil {
			return w
		}
		entry.Times.Signalled = p.stamp()
	}
	return nil
}

func (p *planner) missingSignal(n *node) string {
	signals := n.entry.Signals
	if p.listensToChecker(n) && (n.Mailbox == nil || n.Mailbox.Spec.Attached) {
		return "the health checker is being told to fail its probes"
	}
	if annotation := signals.Deployment; annotation != nil && n.Deployment != nil {
		if value, ok := n.Deployment.Annotations[annotation.Key]; !ok || value != annotation.Value {
			return "the Deployment is being annotated with " + annotation.Key
		}
	}
	for _, mark := range fleet.SignalMarks(signals) {
		if !mark.On(n.Object) {
			return fmt.Sprintf("the Node is being marked %s=%q, which waits for any set that needs another value there", mark.Key, mark.Value)
		}
	}
	return ""
}

// listensToChecker is false for a set that is being deleted and has lost its checker, as when its namespace goes.
func (p *planner) listensToChecker(n *node) bool {
	return n.entry.Signals.Checker && (!p.Deleting() || n.CheckerUp())
}

func checkerInForce(p *planner, n *node) *wait {
	if !p.listensToChecker(n) {
		return nil
	}
	return checkerAnswered(p, n)
}

// evidenceOf returns the evidence for this node's gates. It is empty where the checker is no signal, or has not answered.
func (p *planner) evidenceOf(n *node) *v1alpha1.IngressNodeStatus {
	if report := n.Report(); report != nil && p.listensToChecker(n) {
		return report
	}
	return &v1alpha1.IngressNodeStatus{}
}

// grace returns the longest of the timers that run from the signals.
func (p *planner) grace(n *node) time.Duration {
	return p.lb.MinDetach(n.entry.Signals).Duration()
}

func detachGrace(p *planner, n *node) *wait {
	return p.until(n.entry.Times.Signalled.Add(p.grace(n)), v1alpha1.GateGracePeriod, "the configured grace period runs")
}

func probersSeeDown(p *planner, n *node) *wait {
	if doubt := evidence.Unconvinced(p.evidenceOf(n), v1alpha1.ViewDown, p.lb.Unhealthy()); doubt != "" {
		n.entry.Times.Convinced = nil
		return waiting(v1alpha1.GateProbers, "%s", doubt)
	}
	p.stampOnce(&n.entry.Times.Convinced)
	return nil
}

// trafficStopped does not apply to a set that is being deleted: with every backend down, most load balancers fail open.
func trafficStopped(p *planner, n *node) *wait {
	report := p.evidenceOf(n)
	if !p.listensToChecker(n) || p.Deleting() {
		return nil
	}
	switch traffic := report.Traffic; {
	case traffic == nil || traffic.State == v1alpha1.TrafficMeasuring:
		return waiting(v1alpha1.GateTraffic, "the health checker is measuring the traffic")
	case len(report.ReadyPods) == 0 && n.HasReadyPod():
		return waiting(v1alpha1.GateTraffic, "a pod has become ready, and the health checker has yet to see whether it gets traffic")
	case traffic.State == v1alpha1.TrafficFlowing:
		return waiting(v1alpha1.GateTraffic, "new connections still arrive%s", aside(traffic.Message)).
			advise("traffic did not stop, so see whether every load balancer follows the signals")
	case traffic.State == v1alpha1.TrafficTrickle:
		end := n.entry.Times.Signalled.Add(evidence.TrickleWait(report, p.lb.Unhealthy()))
		return p.until(end, v1alpha1.GateTraffic, "a trickle of new connections is left"+aside(traffic.Message)+", and may be a slow load balancer's")
	}
	return nil
}

// blindDetach applies when nothing else has had a say. Silence is evidence only from a sensor that saw something.
func blindDetach(p *planner, n *node) *wait {
	signals, report := n.entry.Signals, p.evidenceOf(n)
	informed := p.grace(n) > 0 || signals.Timestamp != nil || signals.Driver || len(report.Probers) > 0 || evidence.SeesTraffic(report)
	if informed || !signals.Any() || !n.HasReadyPod() {
		return nil
	}
	return p.until(n.entry.Times.Signalled.Add(evidence.BlindWait), v1alpha1.GateGracePeriod,
		"no prober and no traffic has been seen, and no timer or driver is configured, so the load balancer gets 45 s")
}

func connectionsEnded(p *planner, n *node) *wait {
	end := p.stampOnce(&n.entry.Times.Dropped).Add(p.lb.DrainTimeout())
	switch open, known := evidence.OpenConnections(p.evidenceOf(n)); {
	case !p.listensToChecker(n) || p.Deleting() || known && open == 0:
		return nil
	case known:
		return p.until(end, v1alpha1.GateConnections, fmt.Sprintf("%d connections are open and may finish", open))
	case !n.HasReadyPod():
		return nil
	}
	return p.until(end, v1alpha1.GateConnections, "the health checker cannot count open connections, so they get all of drainTimeoutSeconds")
}

func aside(detail string) string {
	if detail == "" {
		return ""
	}
	return " (" + detail + ")"
}
