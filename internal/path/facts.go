package path

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/evidence"
	"github.com/mumoshu/ingress-daemonset-controller/internal/gate"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/release"
	"github.com/mumoshu/ingress-daemonset-controller/internal/revision"
)

// detachGates returns what the node waits for before its pods may be touched, or nil.
func (f *flight) detachGates() *gate.Wait {
	r, entry := f.release, f.Entry
	entry.Times.Started = cmp.Or(entry.Times.Started, r.Stamp())
	f.notePorts()
	facts := f.facts()
	facts.Signals, facts.Room = missingSignal(f.Node, facts.Checker != nil), f.reserveRoom()
	facts.Overdue = entry.Cause == v1alpha1.CauseDeletion && r.Reached(r.Set.DeletionTimestamp.Add(gate.DetachTimeout(r.LB, entry.Signals)))
	facts.DrainsAtStop = f.drainsAtStop()
	facts.Prompt = r.Changing() && r.Status.PromptRevision == r.Status.UpdateRevision
	if entry.Signals.Driver && facts.Backend == nil && !r.Deleting() && r.WantedBackend(f.Node.Node.Node) != nil {
		facts.Backend = &gate.Backend{}
	}
	w := f.run(gate.Detach, facts)
	if facts.Entry = *entry; gate.ShowedPromptness(facts) {
		r.Status.PromptRevision = r.Status.UpdateRevision
	}
	return w
}

// drainsAtStop is false for a node that keeps its pods: a held one, and any that a DaemonSet would give another. Only a
// pod with an exit guard lives on to hear a request.
func (f *flight) drainsAtStop() bool {
	drain, keepsPods := f.release.Spec.Drain, f.Entry.Cause == v1alpha1.CauseHold || f.Parked() && f.release.DaemonSet != nil
	return drain != nil && !keepsPods && (drain.OnStop || len(f.Adopted) == 0 && !slices.ContainsFunc(f.Pods, model.Unguarded))
}

// attachGates returns what the node waits for before it is back in its load balancer, or nil.
func (f *flight) attachGates() *gate.Wait {
	facts := f.facts()
	if f.Entry.Signals.Checker && (f.IngressNode == nil || !f.IngressNode.Spec.Attached) ||
		f.Deployment != nil && f.Deployment.Annotations[v1alpha1.SignalAnnotation] != "" ||
		f.release.Remark(f.Object, nil, f.release.NeedsChecker(f.Node.Node)) != nil {
		facts.Signals = "the signals are coming off"
	}
	if !f.HasReadyPod() {
		facts.NoReadyPod = cmp.Or(f.Workload.Unavailable(), facts.NoReadyPod)
	}
	if pod := f.Workload.NewPod(model.Gated); pod != nil {
		facts.ReadinessGate = model.DescribePod(pod)
	}
	return f.run(gate.Attach, facts)
}

func (f *flight) facts() gate.Node {
	r := f.release
	facts := gate.Node{Set: r.Set.Name, LoadBalancer: r.LB, Annotations: f.Object.Annotations, Deleting: r.Deleting(), Witness: v1alpha1.TrafficUnseen}
	if !f.HasReadyPod() {
		facts.NoReadyPod = "it has no ready pod"
	}
	// A set that is being deleted may have lost its checker, as when its namespace goes.
	if f.Entry.Signals.Checker && (!r.Deleting() || f.CheckerUp()) {
		facts.Checker = &gate.Checker{Advice: r.CheckerAdvice()}
		facts.Checker.Report, facts.Checker.Strangers = r.Balancers.Split(f.Report())
	}
	if backend := f.Backend(); backend != nil && f.Entry.Signals.Driver {
		facts.Backend = &gate.Backend{State: backend.State, Message: r.DriverMessage(f.Node.Node.Node)}
	}
	if f.witness == nil || !f.witness.Serving() {
		flowing := r.Find(func(n *release.Node) bool {
			return n.Serving() && evidence.StateOf(n.LastReport()) == v1alpha1.TrafficFlowing
		})
		f.witness = cmp.Or(flowing, r.Find((*release.Node).Serving))
	}
	if f.witness != nil {
		facts.Witness = evidence.StateOf(f.witness.LastReport())
	}
	return facts
}

// run is the one place where what the gates found enters the ledger.
func (f *flight) run(gates gate.Sequence, facts gate.Node) (w *gate.Wait) {
	facts.Entry = *f.Entry
	if w, f.Entry.Times = gates.Run(facts, f.release.Now); w != nil && w.NeedsWitness {
		f.witnessNeeded = true
	}
	return w
}

func missingSignal(n *release.Node, hasChecker bool) string {
	if hasChecker && (n.IngressNode == nil || n.IngressNode.Spec.Attached) {
		return "the health checker is being told to fail its probes"
	}
	if annotation := n.Entry.Signals.Deployment; annotation != nil && n.Deployment != nil {
		if value, ok := n.Deployment.Annotations[annotation.Key]; !ok || value != annotation.Value {
			return "the Deployment is being annotated with " + annotation.Key
		}
	}
	for _, mark := range model.SignalMarks(n.Entry.Signals) {
		if !mark.On(n.Object) {
			return fmt.Sprintf("the Node is being marked %s=%q, which waits for any set that needs another value there", mark.Key, mark.Value)
		}
	}
	return ""
}

// reserveRoom taints a node whose old pod is about to free room that another pod waits for. The scheduler would give
// it to that one, which has waited longer, and the node would be left with no proxy. It says what is still to be done,
// or returns "".
func (f *flight) reserveRoom() string {
	if variant := cmp.Or(f.Assigned(), f.Running); f.Parked() || !f.Workload.CanReserve() || variant == nil || len(variant.Requests()) == 0 {
		return ""
	}
	if !f.Entry.Reserved {
		answer, answered := f.release.Ask(model.Question{ID: "pending-pods", PendingPods: true})
		if !answered {
			return "the API server is being asked whether other pods wait for room"
		}
		f.Entry.Reserved = !answer.OK || slices.ContainsFunc(answer.Pods, func(pod corev1.Pod) bool { return revision.CouldStartOn(&pod, f.Object) })
	}
	if f.Entry.Reserved && !model.ReservedMark.On(f.Object) {
		return "the Node is being tainted " + v1alpha1.ReservedTaint + ", so that no waiting pod takes the proxy's room"
	}
	return ""
}
