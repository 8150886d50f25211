package rollout

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/fleet"
	"github.com/mumoshu/ingress-daemonset-controller/internal/phrase"
	"github.com/mumoshu/ingress-daemonset-controller/internal/render"
)

// states are tried in order, and the first that applies is what the set says of itself. The last always applies.
var states = []func(*planner) *state{
	deleting, unusableSpec, portTrouble, stoppedRollout, stalledNode, brokenChecker, brokenAtRest,
	awaitingUser, rollingOut, pausedRollout, nodesStarting, nodesOut, healthy,
}

func deleting(p *planner) *state {
	if !p.Deleting() {
		return nil
	}
	message := "the set's objects are being removed"
	if n := p.find((*node).inFlight); n != nil {
		message = n.describe()
	} else if n := p.find(func(n *node) bool { return n.Backend() != nil }); n != nil {
		message = "the driver has yet to answer for " + n.Name + phrase.Aside(p.driverMessage(n))
	}
	return &state{phase: v1alpha1.SetUpdating, reason: v1alpha1.ReasonDeleting, message: message}
}

func unusableSpec(p *planner) *state {
	switch {
	case p.Problem != "":
		return stalled(v1alpha1.ReasonInvalidSpec, p.Problem)
	case p.Refusal != "":
		return stalled(v1alpha1.ReasonWriteRefused, p.Refusal)
	case p.placed == 0:
		return stalled(v1alpha1.ReasonNoNodesSelected, "no node matches spec.nodeSelector and the template's selector, affinity and tolerations, so nothing is removed: correct them, or delete the set")
	}
	return nil
}

func portTrouble(p *planner) *state {
	for _, n := range p.nodes {
		if n.Conflict != "" {
			return stalled(v1alpha1.ReasonPortConflict, n.Conflict)
		}
		if w := n.portError(); w != nil && n.eligible() && p.Signals.Checker {
			return stalled(w.stall, w.message)
		}
	}
	return nil
}

func stoppedRollout(p *planner) *state {
	if halt := p.status.Halt; halt != nil {
		if p.failed() {
			return stalled(halt.Reason, "revision "+p.status.FailedRevision+" is being rolled back, and "+halt.Message+" to go on with that")
		}
		return stalled(halt.Reason, halt.Message)
	}
	if failure := p.status.Failure; failure != nil {
		if n := p.lastGoodCrashesOn(); n != nil {
			return stalled(failure.Reason, fmt.Sprintf("%s; then run \"kubectl ids retry %s\". On %s, %s", p.bothFail(n), p.Set.Name, n.Name, describePod(n.crashLoop().Pod)))
		}
		return stalled(failure.Reason, fmt.Sprintf("%s. Change the template, or run \"kubectl ids retry %s\"", failure.Message, p.Set.Name))
	}
	if p.canary != nil && p.canary.stall != "" {
		return stalled(p.canary.stall, p.canary.message)
	}
	return nil
}

func stalledNode(p *planner) *state {
	if n := p.find(func(n *node) bool { return n.entry != nil && n.stall != "" && !n.waived }); n != nil {
		return stalled(n.stall, n.describe())
	}
	return nil
}

// brokenChecker reports a checker pod that does not start, even while the one before it still answers.
func brokenChecker(p *planner) *state {
	for _, n := range p.nodes {
		for _, pod := range n.Checkers {
			if !n.eligible() || !fleet.Live(pod) || fleet.Answering(pod) || p.Deleting() {
				continue
			}
			unpulled := slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.State.Waiting != nil && cannotPull(c.State.Waiting) })
			if unpulled || fleet.CrashLoop(pod) != nil {
				return stalled(v1alpha1.ReasonCheckerUnavailable, n.Name+": its health checker does not start: "+describePod(pod)+"; correct healthChecker, or "+p.checkerAdvice())
			}
			if p.reached(latest(pod.CreationTimestamp.Time, n.readySince(), fleet.PodCondition(pod, corev1.ContainersReady).LastTransitionTime.Time).Add(checkerPatience)) {
				return stalled(v1alpha1.ReasonCheckerUnavailable, n.Name+": its health checker is not up: "+describePod(pod)+"; "+p.checkerAdvice())
			}
		}
	}
	return nil
}

// brokenAtRest reports a node that is in no rollout and is past waiting for.
func brokenAtRest(p *planner) *state {
	for _, n := range p.nodes {
		if !n.eligible() || n.entry != nil || n.out == "" && !p.onTrial(n) || n.Deployment == nil {
			continue
		}
		if why := p.explainFailure(n); why != "" {
			return stalled(v1alpha1.ReasonPodsNotReady, n.Name+": "+why)
		}
		if p.Signals.Checker && n.Mailbox != nil && (!n.CheckerUp() || n.LastReport().Verdict == "") && p.reached(p.checkerMissedSince(n).Add(checkerPatience)) {
			why := "no health checker is up"
			if i := slices.IndexFunc(n.Checkers, fleet.Live); i >= 0 {
				why += phrase.Aside(describePod(n.Checkers[i]))
			}
			return stalled(v1alpha1.ReasonCheckerUnavailable, n.Name+": "+why+"; "+p.checkerAdvice())
		}
	}
	return nil
}

// checkerMissedSince returns the latest moment at which the node's checker may still have been well, or been on its way.
func (p *planner) checkerMissedSince(n *node) time.Time {
	ready := meta.FindStatusCondition(p.status.Conditions, v1alpha1.ConditionReady)
	if ready == nil || ready.Status == metav1.ConditionTrue {
		return p.now
	}
	since := latest(ready.LastTransitionTime.Time, n.Mailbox.CreationTimestamp.Time, n.readySince())
	for _, pod := range n.Checkers {
		since = latest(since, pod.CreationTimestamp.Time)
	}
	return since
}

func awaitingUser(p *planner) *state {
	if n := p.find(func(n *node) bool { return n.entry != nil && n.entry.WaitingFor == v1alpha1.GateAdoption }); n != nil {
		return &state{phase: v1alpha1.SetActionRequired, reason: v1alpha1.ReasonAwaitingAdoption, message: n.entry.Message}
	}
	switch {
	case p.canary == nil:
		return nil
	case p.canary.gate == v1alpha1.GateRelease:
		return &state{phase: v1alpha1.SetActionRequired, reason: v1alpha1.ReasonAwaitingPromotion, message: p.canary.message}
	}
	return &state{phase: v1alpha1.SetUpdating, reason: v1alpha1.ReasonCanaryBaking, message: p.canary.message}
}

func rollingOut(p *planner) *state {
	moving := func(n *node) bool {
		return n.entry != nil && n.entry.WaitingFor != v1alpha1.GateRelease && (n.entry.Slot || n.skipped == "" && n.Reachable())
	}
	n := p.find(func(n *node) bool { return n.inFlight() && moving(n) })
	if i := slices.IndexFunc(p.queue, moving); n == nil && i >= 0 {
		n = p.queue[i]
	}
	if n == nil {
		return nil
	}
	return &state{phase: v1alpha1.SetUpdating, reason: v1alpha1.ReasonRollingOut, message: n.describe()}
}

func pausedRollout(p *planner) *state {
	if !p.spec.Paused || p.find(func(n *node) bool { return n.eligible() && n.outdated() || p.leaving(n) && n.Deployment != nil }) == nil {
		return nil
	}
	return &state{phase: v1alpha1.SetPaused, reason: v1alpha1.ReasonPaused, message: fmt.Sprintf("paused: run \"kubectl ids resume %s\" to go on", p.Set.Name)}
}

func nodesStarting(p *planner) *state {
	hash := render.CheckerHash(p.Snapshot)
	for _, n := range p.nodes {
		if !n.eligible() || n.inFlight() {
			continue
		}
		if why := p.unsettled(n, hash); why != "" {
			return &state{phase: v1alpha1.SetUpdating, reason: v1alpha1.ReasonNodesStarting, message: n.Name + ": " + why}
		}
	}
	return nil
}

// unsettled says in what a node at rest falls short of the spec, or returns "".
func (p *planner) unsettled(n *node, checkerHash string) string {
	if w := newPods(p, n); w != nil {
		return w.message
	}
	switch {
	case n.retained:
		return "it keeps its pods until revision " + p.status.UpdateRevision + ", which does not select it, has proved itself"
	case n.out != "":
		return n.out + phrase.Aside(p.driverMessage(n))
	case n.outdated():
		return "it waits for room in the ledger"
	case n.Replicas() != p.podsFor(n, n.Running):
		return "its Deployment is being scaled"
	case !p.Signals.Checker:
		return ""
	case n.Report() == nil || n.Mailbox.Spec.WatchTraffic || !slices.Equal(n.Mailbox.Spec.HealthPorts, p.spec.HealthCheckNodePorts) || n.Mailbox.Spec.AgentPort != p.lb.AgentCheckPort:
		return "its health checker has yet to take in a change"
	case slices.ContainsFunc(n.Checkers, func(pod *corev1.Pod) bool {
		return fleet.Live(pod) && pod.Annotations[v1alpha1.SpecHashAnnotation] != checkerHash
	}):
		return "its health checker is being replaced"
	}
	return ""
}

func nodesOut(p *planner) *state {
	if n := p.find(func(n *node) bool { return n.parked() && n.Selected && !n.waived && !n.Doomed() }); n != nil {
		message := n.Name + " is " + n.entry.Message
		if !n.Reachable() {
			message = n.Name + " was taken out, and is NotReady"
		}
		return &state{phase: v1alpha1.SetUpdating, reason: v1alpha1.ReasonNodesOut, message: message}
	}
	if p.find((*node).eligible) == nil {
		return &state{phase: v1alpha1.SetUpdating, reason: v1alpha1.ReasonNodesOut, message: "every selected node is skipped: see status.skippedNodes"}
	}
	return nil
}

func healthy(p *planner) *state {
	message := fmt.Sprintf("%d of %d nodes serve", p.serving, p.desired)
	var skipped, unprobed, unguarded []string
	for _, n := range p.nodes {
		if n.skipped != "" {
			skipped = append(skipped, n.Name+" ("+n.skipped+")")
		} else if n.Selected && !n.serving {
			unprobed = append(unprobed, n.Name)
		}
		if n.eligible() && n.LastReport().ExitGuardError != "" {
			unguarded = append(unguarded, n.Name+" ("+n.LastReport().ExitGuardError+")")
		}
	}
	if len(unguarded) > 0 {
		message += "; until its port is freed there is no exit guard on " + phrase.Some(unguarded)
	}
	if len(skipped) > 0 {
		message += "; skipped: " + phrase.Some(skipped)
	}
	if len(unprobed) > 0 {
		message += "; no load balancer probes " + phrase.Some(unprobed)
	}
	return &state{phase: v1alpha1.SetHealthy, reason: v1alpha1.ReasonHealthy, message: message}
}
