package rollout

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/evidence"
	"github.com/mumoshu/ingress-daemonset-controller/internal/fleet"
	"github.com/mumoshu/ingress-daemonset-controller/internal/gate"
)

// detachGates returns what a node waits for before its pods may be touched, or nil.
func (p *planner) detachGates(n *node) *wait {
	p.stampOnce(&n.entry.Times.Started)
	facts := p.factsOf(n)
	facts.Signals, facts.Room = missingSignal(n, facts.Checker != nil), p.reserveRoom(n)
	facts.Overdue = n.entry.Cause == v1alpha1.CauseDeletion && p.reached(p.Set.DeletionTimestamp.Add(gate.DetachTimeout(p.lb, n.entry.Signals)))
	facts.Prompt = p.status.PromptRevision == p.status.UpdateRevision && p.status.UpdateRevision != p.status.CurrentRevision
	if n.entry.Signals.Driver && facts.Backend == nil && !p.Deleting() && p.wantedBackend(n) != nil {
		facts.Backend = &gate.Backend{}
	}
	w := p.runGates(gate.Detach, n, facts)
	if facts.Entry = *n.entry; gate.ShowedPromptness(facts) {
		p.status.PromptRevision = p.status.UpdateRevision
	}
	return w
}

// attachGates returns what a node waits for before it is back in its load balancer, or nil.
func (p *planner) attachGates(n *node) *wait {
	facts := p.factsOf(n)
	if n.entry.Signals.Checker && (n.Mailbox == nil || !n.Mailbox.Spec.Attached) ||
		n.Deployment != nil && n.Deployment.Annotations[v1alpha1.SignalAnnotation] != "" ||
		p.Remark(n.Object, nil, p.needsChecker(n)) != nil {
		facts.Signals = "the signals are coming off"
	}
	if !n.HasReadyPod() {
		facts.NoReadyPod = cmp.Or(p.podsAvailable(n), &wait{message: facts.NoReadyPod}).message
	}
	if i := slices.IndexFunc(n.Pods, func(pod *corev1.Pod) bool { return n.isNew(pod) && gated(pod) }); i >= 0 {
		facts.ReadinessGate = describePod(n.Pods[i])
	}
	return p.runGates(gate.Attach, n, facts)
}

func (p *planner) factsOf(n *node) gate.Node {
	facts := gate.Node{Set: p.Set.Name, LoadBalancer: p.lb, Annotations: n.Object.Annotations, Deleting: p.Deleting(), Witness: v1alpha1.TrafficUnseen}
	if !n.HasReadyPod() {
		facts.NoReadyPod = "it has no ready pod"
	}
	// A set that is being deleted may have lost its checker, as when its namespace goes.
	if n.entry.Signals.Checker && (!p.Deleting() || n.CheckerUp()) {
		facts.Checker = &gate.Checker{Report: n.Report(), Advice: p.checkerAdvice()}
		if report := n.Report(); report != nil && len(p.lb.ProberCIDRs) == 0 {
			facts.Checker.Report, facts.Checker.Strangers = p.probers.Split(report)
		}
	}
	if backend := n.Backend(); backend != nil && n.entry.Signals.Driver {
		facts.Backend = &gate.Backend{State: backend.State, Message: p.driverMessage(n)}
	}
	if p.witness == nil || !p.witness.serving {
		flowing := p.find(func(n *node) bool { return n.serving && evidence.StateOf(n.LastReport()) == v1alpha1.TrafficFlowing })
		p.witness = cmp.Or(flowing, p.find(func(n *node) bool { return n.serving }))
	}
	if p.witness != nil {
		facts.Witness = evidence.StateOf(p.witness.LastReport())
	}
	return facts
}

// runGates is the one place where what the gates found enters the ledger.
func (p *planner) runGates(gates gate.Sequence, n *node, facts gate.Node) *wait {
	var closed *gate.Wait
	facts.Entry = *n.entry
	if closed, n.entry.Times = gates.Run(facts, p.now); closed == nil {
		return nil
	}
	p.alarm.Set(closed.Recheck)
	p.witnessNeeded = p.witnessNeeded || closed.NeedsWitness
	w := &wait{gate: closed.Gate, message: closed.Message, advice: closed.Advice, timer: closed.Timer, timedOut: p.reached(closed.Deadline)}
	if w.gate == v1alpha1.GateChecker {
		return w.stallsAfter(checkerPatience, v1alpha1.ReasonCheckerUnavailable)
	}
	return w
}

func missingSignal(n *node, hasChecker bool) string {
	signals := n.entry.Signals
	if hasChecker && (n.Mailbox == nil || n.Mailbox.Spec.Attached) {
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
