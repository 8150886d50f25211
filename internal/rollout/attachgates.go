package rollout

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/evidence"
)

// witnessDelay is how long a node waits for its traffic before another node is asked whether there still is any.
const witnessDelay = 5 * time.Second

// attachGates must all pass, in order, before a node gives up its slot (promise 2).
var attachGates = []gate{
	signalsOff, stillReady, nodeDetacherLetGo, registered, attachGrace, checkerInForce, probersSeeUp, trafficReturned, clientsReturned, blindAttach, readinessGatesOpen,
}

func signalsOff(p *planner, n *node) *wait {
	entry := n.entry
	if entry.Times.Released != nil {
		return nil
	}
	if entry.Signals.Checker && (n.Mailbox == nil || !n.Mailbox.Spec.Attached) ||
		n.Deployment != nil && n.Deployment.Annotations[v1alpha1.SignalAnnotation] != "" ||
		p.Remark(n.Object, nil, p.needsChecker(n)) != nil {
		return waiting(v1alpha1.GateSignals, "the signals are coming off")
	}
	entry.Times.Released = p.stamp()
	return nil
}

func stillReady(p *planner, n *node) *wait {
	if n.HasReadyPod() {
		return nil
	}
	if w := p.podsAvailable(n); w != nil {
		return w
	}
	return waiting(v1alpha1.GatePods, "it has no ready pod")
}

// readinessGatesOpen comes last, since a readiness gate may wait for the load balancer to have the node.
func readinessGatesOpen(p *planner, n *node) *wait {
	if i := slices.IndexFunc(n.Pods, func(pod *corev1.Pod) bool { return n.isNew(pod) && gated(pod) }); i >= 0 {
		return waiting(v1alpha1.GatePods, "%s", describePod(n.Pods[i]))
	}
	return nil
}

func attachGrace(p *planner, n *node) *wait {
	if !n.entry.Signals.Any() {
		return nil
	}
	return p.until(n.entry.Times.Released.Add(p.lb.MinAttachSeconds.Duration()), v1alpha1.GateGracePeriod, "minAttachSeconds runs")
}

func probersSeeUp(p *planner, n *node) *wait {
	report := p.evidenceOf(n)
	if report.Verdict == v1alpha1.VerdictNoReadyPod {
		return waiting(v1alpha1.GateProbers, "the health checker sees no ready pod")
	}
	if len(report.Probers) > 0 && !slices.ContainsFunc(report.Probers, func(prober v1alpha1.Prober) bool { return prober.Successes == 0 }) {
		p.stampOnce(&n.entry.Times.Rising)
	}
	if doubt := evidence.Unconvinced(report, v1alpha1.ViewUp, p.lb.Healthy()); doubt != "" {
		return waiting(v1alpha1.GateProbers, "%s", doubt)
	}
	return nil
}

func trafficReturned(p *planner, n *node) *wait {
	report := p.evidenceOf(n)
	if n.entry.Before.Traffic && report.Traffic != nil && report.Traffic.State == v1alpha1.TrafficMeasuring {
		return waiting(v1alpha1.GateTraffic, "the health checker is measuring the traffic")
	}
	if !n.entry.Before.Traffic || !evidence.SeesTraffic(report) || report.Traffic.State == v1alpha1.TrafficFlowing {
		return nil
	}
	released := n.entry.Times.Released.Time
	patience := evidence.TrickleWait(report, p.lb.Healthy())
	if evidence.AllStateTheirView(report) {
		patience = witnessDelay // Every load balancer says that it has the node.
	}
	if report.Traffic.State == v1alpha1.TrafficTrickle {
		return p.until(released.Add(patience), v1alpha1.GateTraffic, "only part of the traffic is back"+aside(report.Traffic.Message)+", and the rest may be a slow load balancer's")
	}
	overdue := n.entry.WaitingFor == v1alpha1.GateTraffic && p.reached(n.entry.Since.Add(witnessDelay))
	if overdue && (evidence.AllStateTheirView(report) || p.quietEverywhere()) && p.reached(released.Add(patience)) {
		return nil
	}
	return waiting(v1alpha1.GateTraffic, "its traffic has yet to return").advise("it took traffic before, and none has come back")
}

// blindAttach takes a load balancer that shows nothing to be as slow to take a node back as it was given to drop it.
func blindAttach(p *planner, n *node) *wait {
	entry, report := n.entry, p.evidenceOf(n)
	if entry.Signals.Driver || len(report.Probers) > 0 || entry.Before.Traffic && evidence.SeesTraffic(report) || !entry.Signals.Any() {
		return nil
	}
	var took time.Duration
	if signalled := entry.Times.Signalled; signalled != nil { // The signals may have been out although no pass saw them.
		took = min(entry.Times.Detached.Sub(signalled.Time), p.grace(n)+p.lb.DetachTimeout())
	}
	if took == 0 || took < p.grace(n) || took < evidence.BlindWait && p.grace(n) == 0 && entry.Signals.Timestamp == nil {
		took = cmp.Or(p.grace(n), evidence.BlindWait) // The detach was cut short, so it says nothing about the load balancer.
	}
	return p.until(entry.Times.Released.Add(took), v1alpha1.GateGracePeriod, "nothing shows when the load balancer takes the node back, so it gets as long as the detach took")
}
