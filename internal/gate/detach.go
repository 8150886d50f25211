package gate

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/evidence"
	"github.com/mumoshu/ingress-daemonset-controller/internal/text"
)

// Detach must pass in the same reconcile that touches a node's last ready pod (promise 1).
var Detach = Sequence{
	steps: []step{
		{check: external(signalsOut)},
		{check: external(signalsInForce), harmless: true, milestone: func(t *v1alpha1.Times) **metav1.MicroTime { return &t.Signalled }},
		{check: roomReserved, harmless: true},
		{check: gracePeriodOver},
		{check: external(timestampWritten)},
		{check: external(backendIs(v1alpha1.BackendDeregistered, "deregister"))},
		{check: external(checkerAnswered), harmless: true},
		{check: external(probersSeeDown), milestone: func(t *v1alpha1.Times) **metav1.MicroTime { return &t.Convinced }},
		{check: trafficStopped},
		{check: blindDetach},
		{check: silenceWitnessed, milestone: func(t *v1alpha1.Times) **metav1.MicroTime { return &t.Silent }},
		{check: witnessGoesOn, milestone: func(t *v1alpha1.Times) **metav1.MicroTime { return &t.Dropped }},
		{check: connectionsEnded},
	},
	timeout: func(n Node, _ time.Time) time.Time {
		return n.Entry.Times.Started.Add(DetachTimeout(n.LoadBalancer, n.Entry.Signals))
	},
}

// DetachTimeout returns how long a detach may take, its timers included.
func DetachTimeout(lb *v1alpha1.LoadBalancer, signals v1alpha1.Signals) time.Duration {
	timeout := lb.MinDetach(signals).Duration() + lb.DetachTimeout()
	if signals.Timestamp != nil {
		timeout += signals.Timestamp.GracePeriodSeconds.Duration()
	}
	return timeout
}

// external wraps a gate that depends on another program, which may have been deleted together with the set.
func external(inner check) check {
	return func(n Node, now time.Time) *Wait {
		if n.Overdue {
			return nil
		}
		return inner(n, now)
	}
}

func signalsOut(n Node, _ time.Time) *Wait { return unless(n.Signals, v1alpha1.GateSignals) }

// signalsInForce starts the timers only once the checker really fails its probes.
func signalsInForce(n Node, now time.Time) *Wait {
	if n.Entry.Times.Signalled != nil {
		return nil
	}
	return checkerAnswered(n, now)
}

func roomReserved(n Node, _ time.Time) *Wait { return unless(n.Room, v1alpha1.GateRoom) }

func gracePeriodOver(n Node, now time.Time) *Wait {
	return until(n.Entry.Times.Signalled.Add(n.gracePeriod()), now, v1alpha1.GateGracePeriod, "the configured grace period runs")
}

func probersSeeDown(n Node, now time.Time) *Wait {
	return probersSee(n, now, n.Entry.Times.Signalled.Time, v1alpha1.ViewDown, n.LoadBalancer.Unhealthy())
}

// trafficStopped does not apply to a set that is being deleted: with every backend down, most load balancers fail open.
func trafficStopped(n Node, now time.Time) *Wait {
	switch report := n.report(); {
	case n.Checker == nil || n.Deleting:
	case evidence.StateOf(report) == v1alpha1.TrafficMeasuring:
		return waiting(v1alpha1.GateTraffic, "the health checker is measuring the traffic")
	case len(report.ReadyPods) == 0 && n.hasReadyPod():
		return waiting(v1alpha1.GateTraffic, "a pod has become ready, and the health checker has yet to see whether it gets traffic")
	case report.Traffic.State == v1alpha1.TrafficFlowing:
		return waiting(v1alpha1.GateTraffic, "new connections still arrive%s", text.Aside(report.Traffic.Message)).
			advise("traffic did not stop, so see whether every load balancer follows the signals")
	case report.Traffic.State == v1alpha1.TrafficTrickle:
		end := n.Entry.Times.Signalled.Add(evidence.TrickleWait(report, n.LoadBalancer.Unhealthy()))
		return until(end, now, v1alpha1.GateTraffic, "a trickle of new connections is left"+text.Aside(report.Traffic.Message)+", and may be a slow load balancer's")
	}
	return nil
}

// blindDetach applies when nothing else has had a say. Silence is evidence only from a sensor that saw something.
func blindDetach(n Node, now time.Time) *Wait {
	if n.hasOwnTimer() || len(n.report().Probers) > 0 || evidence.SeesTraffic(n.report()) || !n.Entry.Signals.Any() || !n.hasReadyPod() {
		return nil
	}
	return until(n.Entry.Times.Signalled.Add(evidence.BlindWait), now, v1alpha1.GateGracePeriod,
		"no prober and no traffic has been seen, and no timer or driver is configured, so the load balancer gets 45 s")
}

func connectionsEnded(n Node, now time.Time) *Wait {
	end := n.Entry.Times.Dropped.Add(n.LoadBalancer.DrainTimeout())
	open, known := evidence.OpenConnections(n.report())
	where := ptr.Deref(n.report().Traffic, v1alpha1.Traffic{}).Message
	if n.Diversion != nil {
		open, known, where = ptr.Deref(n.Diversion.OpenConnections, 0), n.Diversion.OpenConnections != nil, ""
	}
	switch {
	case n.Checker == nil || n.Deleting || n.DrainsAtStop || known && open == 0:
	case known:
		return until(end, now, v1alpha1.GateConnections, fmt.Sprintf("%d connections are open%s and may finish", open, text.Aside(where)))
	case n.Diversion != nil:
		return until(end, now, v1alpha1.GateConnections, "the old pod's connections are being counted")
	case n.hasReadyPod():
		return until(end, now, v1alpha1.GateConnections, "the health checker cannot count open connections, so they get all of drainTimeoutSeconds")
	}
	return nil
}
