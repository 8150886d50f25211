package rollout

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/fleet"
	"github.com/mumoshu/ingress-daemonset-controller/internal/revision"
)

// pullValidFor is how long a pull shows that the registry is up, for an image that is pulled again at every start.
const pullValidFor = time.Minute

// toPull returns the variant that a helper pod should try on the node's kubelet, or nil. In place, the surge pod does that.
func (p *planner) toPull(n *node) *revision.Variant {
	if n.entry == nil || n.entry.Phase != v1alpha1.NodePreparing || n.entry.Cause != v1alpha1.CauseUpdate || !p.rolling.PullsAhead() || p.failed() {
		return nil
	}
	unavailable, _ := p.rolling.PodLimits(p.podsFor(n, n.target))
	if change := n.target.ChangeFrom(n.Running); n.entry.Path == v1alpha1.PathInPlace && unavailable == 0 || len(change.Pulls) == 0 && !change.Kubelet {
		return nil
	}
	// A new manager asks the preflight again, and a pull that is under way need not start over for that.
	if w := preflight(p, n); w != nil && (w.stall != "" || len(n.PrePulls) == 0) {
		return nil
	}
	return n.target
}

// prePulled passes once the kubelet has got as far as starting every container of the helper pod.
func prePulled(p *planner, n *node) *wait {
	variant := p.toPull(n)
	if variant == nil {
		return nil
	}
	change := variant.ChangeFrom(n.Running)
	trying := waiting(v1alpha1.GateImages, "pulling %s", strings.Join(change.Pulls, ", ")).stallsAfter(p.spec.ProgressDeadline(), v1alpha1.ReasonImagePullFailed)
	if len(change.Pulls) == 0 {
		trying.message = "the kubelet is trying the new pod's volumes and security settings"
	}
	i := slices.IndexFunc(n.PrePulls, func(pod *corev1.Pod) bool { return fleet.Pulls(pod, variant) })
	if i < 0 {
		return trying
	}
	pod := n.PrePulls[i]
	if w := prePullFault(pod, p.warningAbout(pod)); w != nil {
		return w
	}
	statuses := pod.Status.ContainerStatuses
	if len(statuses) < len(pod.Spec.Containers) || slices.ContainsFunc(statuses, func(c corev1.ContainerStatus) bool {
		return c.State.Waiting != nil && c.State.Waiting.Reason != "RunContainerError"
	}) {
		return trying
	}
	// The pull is repeated only for a node that could start now, so a set that waits for a person makes no pods.
	couldStart := p.slots < p.budget() && p.mayExpose(n) && aboveFloor(p, n) == nil && portsKept(p, n) == nil
	if n.repull = change.Repulls && couldStart && p.now.After(pulledAt(pod).Add(pullValidFor)); n.repull {
		return trying
	}
	return nil
}

func prePullFault(pod *corev1.Pod, warning string) *wait {
	if scheduled := fleet.PodCondition(pod, corev1.PodScheduled); scheduled.Status == corev1.ConditionFalse || pod.Status.Reason != "" {
		return waiting(v1alpha1.GateImages, "pod %s cannot run to pull the images: %s%s; make room and delete it, or set prePull to false", pod.Name, scheduled.Message, pod.Status.Message).
			stallsAfter(time.Minute, v1alpha1.ReasonImagePullFailed)
	}
	for _, container := range pod.Status.ContainerStatuses {
		switch state := container.State.Waiting; {
		case state == nil:
		case cannotPull(state):
			return waiting(v1alpha1.GateImages, "cannot pull %s: %s: %s", container.Image, state.Reason, state.Message).stalls(v1alpha1.ReasonImagePullFailed)
		case strings.HasPrefix(state.Reason, "CreateContainer"):
			warning = state.Reason + ": " + state.Message
		}
	}
	if warning != "" {
		return waiting(v1alpha1.GateImages, "the kubelet could not start the new pod; correct the template or the node: %s", warning).stalls(v1alpha1.ReasonPreflightFailed)
	}
	return nil
}

func pulledAt(pod *corev1.Pod) time.Time {
	at := pod.CreationTimestamp.Time
	for _, container := range pod.Status.ContainerStatuses {
		if ended := container.State.Terminated; ended != nil {
			at = latest(at, ended.FinishedAt.Time)
		}
	}
	return latest(at, fleet.PodCondition(pod, corev1.ContainersReady).LastTransitionTime.Time)
}
