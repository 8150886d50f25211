package rollout

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/fleet"
	"github.com/mumoshu/ingress-daemonset-controller/internal/render"
)

// checkerPatience is how long a checker may be silent before the set says that it is stalled.
const checkerPatience = 2 * time.Minute

// updatePreparations find out what they can while the node still serves.
var updatePreparations = []precondition{canDetach, unowned, preflight, roomFound, wrapperImage, prePulled, checkerWatching, portsKept}

// unowned waits for the user to free the adopted pods, or their owner would put back each one that we remove.
func unowned(p *planner, n *node) *wait {
	for _, pod := range n.Adopted {
		owner := metav1.GetControllerOf(pod)
		if owner == nil {
			continue
		}
		first := ""
		if owner.Kind == "ReplicaSet" {
			first = "delete its Deployment with --cascade=orphan, if it is still there, and "
		}
		return waiting(v1alpha1.GateAdoption, "pod %s belongs to %s %s: once the load balancer probes the health port, %srun \"kubectl -n %s delete %s %s --cascade=orphan\"",
			pod.Name, owner.Kind, owner.Name, first, p.Set.Namespace, strings.ToLower(owner.Kind), owner.Name)
	}
	return nil
}

// preflight asks once for each variant, not for each node.
func preflight(p *planner, n *node) *wait {
	if p.failed() {
		return nil // A rollback has no better choice.
	}
	good := p.lastGood(n)
	id := "preflight/" + n.target.Name() + "/" + n.target.Overrides + "/" + good.Name()
	if good.Same(n.target) {
		good = nil
	}
	return p.askPreflight(id, &fleet.Preflight{Variant: n.target, Node: n.Name, CheckerPod: render.CheckerPod(p.Snapshot), Fallback: good})
}

func (p *planner) askPreflight(id string, question *fleet.Preflight) *wait {
	answer, answered := p.ask(fleet.Question{ID: id, Lane: id, Preflight: question})
	switch {
	case !answered:
		return waiting(v1alpha1.GatePreflight, "the API server is being asked whether it accepts the new pod")
	case !answer.OK:
		return waiting(v1alpha1.GatePreflight, "%s", answer.Message).stalls(v1alpha1.ReasonPreflightFailed)
	}
	return nil
}

// wrapperImage passes once the node has the image that a new pod would copy its exit guard from. A running checker shows that.
func wrapperImage(p *planner, n *node) *wait {
	if p.failed() || !render.NeedsWrapper(p.Set, n.target) {
		return nil
	}
	hash := render.CheckerHash(p.Snapshot)
	if slices.ContainsFunc(n.Checkers, func(pod *corev1.Pod) bool {
		return fleet.Answering(pod) && pod.Annotations[v1alpha1.SpecHashAnnotation] == hash
	}) {
		return nil
	}
	return waiting(v1alpha1.GateChecker, "the new pod needs the health checker's image, and the node's checker does not run it yet").advise(p.checkerAdvice()).
		stallsAfter(checkerPatience, v1alpha1.ReasonCheckerUnavailable)
}

func (p *planner) checkerAdvice() string {
	return fmt.Sprintf("see \"kubectl -n %s describe daemonset %s\"", p.Set.Namespace, render.CheckerName(p.Set.Name))
}

// checkerWatching passes when the checker is up, holds its ports and knows how much traffic the node takes.
func checkerWatching(p *planner, n *node) *wait {
	if !p.watches(n) {
		return nil
	}
	if w := checkerAnswered(p, n); w != nil {
		return w
	}
	if w := n.portError(); w != nil {
		return w
	}
	if traffic := n.Report().Traffic; !n.Mailbox.Spec.WatchTraffic || traffic == nil || traffic.State == v1alpha1.TrafficMeasuring {
		return waiting(v1alpha1.GateChecker, "the health checker is measuring the traffic").stallsAfter(checkerPatience, v1alpha1.ReasonCheckerUnavailable)
	}
	return nil
}

// watches reports whether the node's checker should be counting connections for the node's own sake.
func (p *planner) watches(n *node) bool {
	return n.entry != nil && (p.Signals.Checker || n.entry.Signals.Checker) && (n.entry.Path == v1alpha1.PathDetach || n.escalating)
}

func checkerAnswered(p *planner, n *node) *wait {
	if n.Report() != nil {
		return nil
	}
	return waiting(v1alpha1.GateChecker, "the health checker is taking in the change").advise("it has not answered; "+p.checkerAdvice()).
		stallsAfter(checkerPatience, v1alpha1.ReasonCheckerUnavailable)
}

func (n *node) portError() *wait {
	if report := n.LastReport(); len(report.PortErrors) > 0 {
		failure := report.PortErrors[0]
		return waiting(v1alpha1.GateChecker, "the health checker on %s cannot listen on port %d (%s): free the port, or choose another", n.Name, failure.Port, failure.Message).
			stalls(v1alpha1.ReasonHealthPortTaken)
	}
	return nil
}
