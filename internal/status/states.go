package status

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/release"
	"github.com/mumoshu/ingress-daemonset-controller/internal/render"
	"github.com/mumoshu/ingress-daemonset-controller/internal/text"
)

// stateOf returns the first state that applies. listed holds the ledger's nodes, in its order.
func stateOf(r *release.Release, listed []*release.Node) *State {
	if r.Deleting() {
		return deleting(r, listed)
	}
	if blockers := Blockers(r); len(blockers) > 0 {
		return blockers[0]
	}
	if n := r.Find(func(n *release.Node) bool { return n.Entry != nil && n.Stall != "" && !n.Waived }); n != nil {
		return stalled(n.Stall, describe(n))
	}
	if state := cmp.Or(onAnyNode(r, brokenChecker), onAnyNode(r, brokenPods), onAnyNode(r, refusedPod), onAnyNode(r, missingDaemonPod),
		onAnyNode(r, stuckStandIn), awaitingUser(r), rollingOut(listed), paused(r)); state != nil {
		return state
	}
	hash := render.CheckerHash(r.Snapshot)
	starting := onAnyNode(r, func(r *release.Release, n *release.Node) *State {
		if why := unsettled(r, n, hash); why != "" {
			return updating(v1alpha1.ReasonNodesStarting, n.Name+": "+why)
		}
		return nil
	})
	return cmp.Or(starting, nodesOut(r), healthy(r))
}

func onAnyNode(r *release.Release, look func(*release.Release, *release.Node) *State) *State {
	for _, n := range r.Nodes {
		if n.Eligible() {
			if state := look(r, n); state != nil {
				return state
			}
		}
	}
	return nil
}

func describe(n *release.Node) string {
	return fmt.Sprintf("%s is %s, waiting for %s: %s", n.Name, n.Entry.Phase, n.Entry.WaitingFor, n.Entry.Message)
}

func deleting(r *release.Release, listed []*release.Node) *State {
	if len(listed) > 0 {
		return updating(v1alpha1.ReasonDeleting, describe(listed[0]))
	}
	if w := r.LetGoOfDaemonSet(); w != nil {
		message, stall := w.Describe(r.Set.DeletionTimestamp.Time, r.Clock)
		if stall != "" {
			return stalled(stall, message)
		}
		return updating(v1alpha1.ReasonDeleting, message)
	}
	if n := r.Find(func(n *release.Node) bool { return n.Backend() != nil }); n != nil {
		return updating(v1alpha1.ReasonDeleting, "the driver has yet to answer for "+n.Name+text.Aside(r.DriverMessage(n.Node.Node)))
	}
	return updating(v1alpha1.ReasonDeleting, "the set's objects are being removed")
}

func awaitingUser(r *release.Release) *State {
	switch n := r.Find(func(n *release.Node) bool { return n.Entry != nil && n.Entry.WaitingFor == v1alpha1.GateAdoption }); {
	case n != nil:
		return &State{phase: v1alpha1.SetActionRequired, Reason: v1alpha1.ReasonAwaitingAdoption, Message: n.Entry.Message}
	case r.Canary == nil:
		return nil
	case r.Canary.Gate == v1alpha1.GateRelease:
		return &State{phase: v1alpha1.SetActionRequired, Reason: v1alpha1.ReasonAwaitingPromotion, Message: r.Canary.Message}
	}
	return updating(v1alpha1.ReasonCanaryBaking, r.Canary.Message)
}

func rollingOut(listed []*release.Node) *State {
	for _, n := range listed {
		if n.Entry.WaitingFor != v1alpha1.GateRelease && (n.Entry.Slot || n.Skipped == "" && n.Reachable()) {
			return updating(v1alpha1.ReasonRollingOut, describe(n))
		}
	}
	return nil
}

func paused(r *release.Release) *State {
	if !r.Spec.Paused || r.Find(func(n *release.Node) bool { return n.Eligible() && n.Outdated() || n.Leaving() && n.Deployed() }) == nil {
		return nil
	}
	return &State{phase: v1alpha1.SetPaused, Reason: v1alpha1.ReasonPaused, Message: fmt.Sprintf("paused: run \"kubectl ids resume %s\" to go on", r.Set.Name)}
}

// unsettled says in what a node at rest falls short of the spec, or returns "".
func unsettled(r *release.Release, n *release.Node, checkerHash string) string {
	switch {
	case n.InFlight():
	case n.NotWorking() != "":
		return n.NotWorking()
	case n.Retained:
		return "it keeps its pods until revision " + r.Status.UpdateRevision + ", which does not select it, has proved itself"
	case n.Out != "":
		return n.Out + text.Aside(r.DriverMessage(n.Node.Node))
	case n.Outdated():
		return "it waits for room in the ledger"
	case n.Workload.Scaling():
		return "its Deployment is being scaled"
	case slices.ContainsFunc(n.StandIns, model.Live):
		return "its stand-in is handing the clients back"
	case !r.Signals.Checker:
	case n.Report() == nil || n.IngressNode.Spec.WatchTraffic || !slices.Equal(n.IngressNode.Spec.HealthPorts, r.Spec.HealthCheckNodePorts) || n.IngressNode.Spec.AgentPort != r.LB.AgentCheckPort:
		return "its health checker has yet to take in a change"
	case slices.ContainsFunc(n.Checkers, func(pod *corev1.Pod) bool {
		return model.Live(pod) && pod.Annotations[v1alpha1.SpecHashAnnotation] != checkerHash
	}):
		return "its health checker is being replaced"
	}
	return ""
}

func nodesOut(r *release.Release) *State {
	switch n := r.Find(func(n *release.Node) bool {
		return n.Parked() && n.Selected && !n.Waived && !n.Doomed && !n.Terminating()
	}); {
	case n != nil && n.Reachable():
		return updating(v1alpha1.ReasonNodesOut, n.Name+" is "+n.Entry.Message)
	case n != nil:
		return updating(v1alpha1.ReasonNodesOut, n.Name+" was taken out, and is NotReady")
	case r.Find((*release.Node).Eligible) == nil:
		return updating(v1alpha1.ReasonNodesOut, "every selected node is skipped: see status.skippedNodes")
	}
	return nil
}

func healthy(r *release.Release) *State {
	var skipped, unprobed, unguarded []string
	for _, n := range r.Nodes {
		if n.Skipped != "" {
			skipped = append(skipped, n.Name+text.Aside(n.Skipped))
		} else if n.Selected && !n.Serving() {
			unprobed = append(unprobed, n.Name)
		}
		if n.Eligible() && n.LastReport().ExitGuardError != "" {
			unguarded = append(unguarded, n.Name+text.Aside(n.LastReport().ExitGuardError))
		}
	}
	message := fmt.Sprintf("%d of %d nodes serve", r.Status.ServingNodes, r.Desired)
	note := func(what string, nodes []string) {
		if len(nodes) > 0 {
			message += "; " + what + " " + text.Some(nodes)
		}
	}
	note("until its port is freed there is no exit guard on", unguarded)
	note("skipped:", skipped)
	note("no load balancer probes", unprobed)
	return &State{phase: v1alpha1.SetHealthy, Reason: v1alpha1.ReasonHealthy, Message: message}
}
