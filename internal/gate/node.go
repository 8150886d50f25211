package gate

import (
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/evidence"
	"github.com/mumoshu/ingress-daemonset-controller/internal/text"
)

// Node is all that the gates know of a node in flight.
type Node struct {
	// Set is the set's name, for messages.
	Set          string
	LoadBalancer *v1alpha1.LoadBalancer
	Entry        v1alpha1.NodeStatus
	// Annotations are those of the Node object.
	Annotations map[string]string
	// Deleting means that the set is being deleted, and Overdue that it has waited long enough for other programs.
	Deleting, Overdue bool

	// Signals describes one that is not yet as the phase needs it, or is "".
	Signals string
	// Room says why the room that the pod frees is not yet reserved, or is "".
	Room string
	// NoReadyPod says why the node has none, and ReadinessGate which of its pods waits for one. Each may be "".
	NoReadyPod, ReadinessGate string

	// Checker is nil if the health checker is no signal for this node.
	Checker *Checker
	// Backend is nil if the driver has nothing to say about this node.
	Backend *Backend
	// Diversion is what the checker's present report says of the stand-in of a handover, or nil.
	Diversion *v1alpha1.DiversionReport
	// Witness is the traffic of a node that serves.
	Witness v1alpha1.TrafficState
	// DrainsAtStop means that the pods will be told to end their connections when they are stopped.
	DrainsAtStop bool
	// Prompt means that an earlier node of this rollout showed the load balancer to act right after its probes.
	Prompt bool
}

// Checker is the word of a node's health checker.
type Checker struct {
	// Report is nil until it has answered its latest instruction.
	Report *v1alpha1.IngressNodeStatus
	// Strangers are the probers that were left out of Report because they may be no load balancers.
	Strangers []v1alpha1.Prober
	// Advice says where to look if it does not.
	Advice string
}

// Backend is a node's record with a driver.
type Backend struct {
	State v1alpha1.BackendState
	// Message is the driver's last answer.
	Message string
}

func (n Node) hasReadyPod() bool { return n.NoReadyPod == "" }

// report is empty where there is no checker. The gates that call it come after checkerAnswered.
func (n Node) report() *v1alpha1.IngressNodeStatus {
	if n.Checker == nil || n.Checker.Report == nil {
		return &v1alpha1.IngressNodeStatus{}
	}
	return n.Checker.Report
}

// gracePeriod returns the longest of the timers that run from the signals.
func (n Node) gracePeriod() time.Duration {
	return n.LoadBalancer.MinDetach(n.Entry.Signals).Duration()
}

// hasOwnTimer reports whether the user or a driver says when the load balancer has acted.
func (n Node) hasOwnTimer() bool {
	return n.gracePeriod() > 0 || n.Entry.Signals.Timestamp != nil || n.Entry.Signals.Driver
}

func checkerAnswered(n Node, _ time.Time) *Wait {
	if n.Checker == nil {
		return nil
	}
	return n.Checker.Answered()
}

// Answered passes once the checker has answered its latest instruction.
func (c Checker) Answered() *Wait {
	if c.Report != nil {
		return nil
	}
	return For(v1alpha1.GateChecker, "the health checker is taking in the change").
		StallsAfter(CheckerPatience, v1alpha1.ReasonCheckerUnavailable, "it has not answered; "+c.Advice)
}

// probersSee waits for every load balancer. A stranger gets half of the timeout, so it can neither halt a rollout nor,
// since it is not in the report, let a node pass.
func probersSee(n Node, now, since time.Time, view v1alpha1.View, needed int32) *Wait {
	if w := unless(evidence.Unconvinced(n.report().Probers, view, needed), v1alpha1.GateProbers); w != nil || n.Checker == nil {
		return w
	}
	doubt := evidence.Unconvinced(n.Checker.Strangers, view, needed)
	if doubt == "" {
		return nil
	}
	return until(since.Add(n.LoadBalancer.DetachTimeout()/2), now, v1alpha1.GateProbers, doubt+"; it probes no other node, so it is waited for")
}

func backendIs(state v1alpha1.BackendState, verb string) check {
	return func(n Node, _ time.Time) *Wait {
		if n.Backend == nil || n.Backend.State == state {
			return nil
		}
		return waiting(v1alpha1.GateDriver, "the driver has yet to %s the node%s", verb, text.Aside(n.Backend.Message))
	}
}

// unless waits for as long as there is a reason.
func unless(reason string, gate v1alpha1.Gate) *Wait {
	if reason == "" {
		return nil
	}
	return waiting(gate, "%s", reason)
}

// PortsHeld passes if a node's checker has all of its ports.
func PortsHeld(node string, report *v1alpha1.IngressNodeStatus) *Wait {
	if len(report.PortErrors) == 0 {
		return nil
	}
	failure := report.PortErrors[0]
	return For(v1alpha1.GateChecker, "the health checker on %s cannot listen on port %d (%s): free the port, or choose another", node, failure.Port, failure.Message).
		Stalls(v1alpha1.ReasonHealthPortTaken)
}
