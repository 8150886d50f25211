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
	"github.com/mumoshu/ingress-daemonset-controller/internal/revision"
)

// checkerPatience is how long a checker may be silent before the set says that it is stalled.
const checkerPatience = 2 * time.Minute

// updatePreparations find out what they can while the node still serves.
var updatePreparations = []gate{canDetach, unowned, preflight, wrapperImage, imagesPulled, checkerWatching}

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
	answer, answered := p.ask(fleet.Question{ID: id, Lane: id, Preflight: &fleet.Preflight{Variant: n.target, Node: n.Name, CheckerPod: render.CheckerPod(p.Snapshot), Fallback: good}})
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
	return waiting(v1alpha1.GateChecker, "the new pod needs the health checker's image, and the node's checker does not run it yet; %s", p.checkerAdvice()).
		stallsAfter(checkerPatience, v1alpha1.ReasonCheckerUnavailable)
}

func (p *planner) checkerAdvice() string {
	return fmt.Sprintf("if this lasts, see \"kubectl -n %s describe daemonset %s\"", p.Set.Namespace, render.CheckerName(p.Set.Name))
}

// toPull returns the variant whose images the node should fetch ahead, or nil. In place, the surge pod does that.
func (p *planner) toPull(n *node) *revision.Variant {
	if n.entry == nil || n.entry.Phase != v1alpha1.NodePreparing || n.entry.Cause != v1alpha1.CauseUpdate || !p.rolling.PullsAhead() || p.failed() {
		return nil
	}
	unavailable, _ := p.rolling.PodLimits(p.podsFor(n, n.target))
	if n.entry.Path == v1alpha1.PathInPlace && unavailable == 0 || len(n.target.ImagesBeyond(n.Running)) == 0 {
		return nil
	}
	// A new manager asks the preflight again, and a pull that is under way need not start over for that.
	if w := preflight(p, n); w != nil && (w.stall != "" || len(n.PrePulls) == 0) {
		return nil
	}
	return n.target
}

func imagesPulled(p *planner, n *node) *wait {
	variant := p.toPull(n)
	if variant == nil {
		return nil
	}
	images := variant.ImagesBeyond(n.Running)
	pulling := waiting(v1alpha1.GateImages, "pulling %s", strings.Join(images, ", ")).stallsAfter(p.spec.ProgressDeadline(), v1alpha1.ReasonImagePullFailed)
	i := slices.IndexFunc(n.PrePulls, func(pod *corev1.Pod) bool { return fleet.Pulls(pod, variant) })
	if i < 0 {
		return pulling
	}
	pod := n.PrePulls[i]
	if scheduled := fleet.PodCondition(pod, corev1.PodScheduled); scheduled.Status == corev1.ConditionFalse || pod.Status.Reason != "" {
		return waiting(v1alpha1.GateImages, "pod %s cannot run to pull the images: %s%s; make room and delete it, or set prePull to false", pod.Name, scheduled.Message, pod.Status.Message).
			stallsAfter(time.Minute, v1alpha1.ReasonImagePullFailed)
	}
	pulled := 0
	for _, container := range pod.Status.ContainerStatuses {
		switch state := container.State.Waiting; {
		case state == nil || slices.Contains([]string{"RunContainerError", "CreateContainerError", "CreateContainerConfigError"}, state.Reason):
			pulled++ // The kubelet gets this far only with the image in hand.
		case strings.Contains(state.Reason, "Image") || state.Reason == "RegistryUnavailable":
			return waiting(v1alpha1.GateImages, "cannot pull %s: %s: %s", container.Image, state.Reason, state.Message).stalls(v1alpha1.ReasonImagePullFailed)
		}
	}
	if pulled < len(pod.Spec.Containers) {
		return pulling
	}
	return nil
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
	return waiting(v1alpha1.GateChecker, "the health checker has not answered; %s", p.checkerAdvice()).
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
