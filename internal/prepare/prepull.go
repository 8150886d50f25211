package prepare

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/alarm"
	"github.com/mumoshu/ingress-daemonset-controller/internal/gate"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/release"
	"github.com/mumoshu/ingress-daemonset-controller/internal/revision"
)

// pullValidFor is how long a pull shows that the registry is up, for an image that is pulled again at every start.
const pullValidFor = time.Minute

// ToPull returns the variant that a helper pod should try on the node's kubelet, or nil. In place, the surge pod
// does that, and in a handover the stand-in once it is started.
func (c *Checks) ToPull(n *release.Node) *revision.Variant {
	r := c.release
	if !n.In(v1alpha1.NodePreparing) || n.Entry.Cause != v1alpha1.CauseUpdate || !r.Rolling.PullsAhead() || r.Failed() || c.repull[n] || n.Entry.StandIn != "" {
		return nil
	}
	unavailable, _ := r.Rolling.PodLimits(n.Workload.PodsFor(n.Target))
	if change := n.Target.ChangeFrom(n.Running); !n.Recreates() && unavailable == 0 || len(change.Pulls) == 0 && (!change.Kubelet || !n.Target.HasOwnImage()) {
		return nil
	}
	// A new manager asks the preflight again, and a pull that is under way need not start over for that.
	if w := Preflight(c, n); w.Blocks() || w != nil && len(n.PrePulls) == 0 {
		return nil
	}
	return n.Target
}

// PrePulled passes once the kubelet has got as far as starting every container of the helper pod.
func PrePulled(c *Checks, n *release.Node) *gate.Wait {
	variant := c.ToPull(n)
	if variant == nil {
		return nil
	}
	change := variant.ChangeFrom(n.Running)
	trying := gate.For(v1alpha1.GateImages, "pulling %s", strings.Join(change.Pulls, ", ")).StallsAfter(c.release.Spec.ProgressDeadline(), v1alpha1.ReasonImagePullFailed, "")
	if len(change.Pulls) == 0 {
		trying.Message = "the kubelet is trying the new pod's volumes and security settings"
	}
	i := slices.IndexFunc(n.PrePulls, func(pod *corev1.Pod) bool { return model.Pulls(pod, variant) })
	if i < 0 {
		return trying
	}
	pod := n.PrePulls[i]
	if w := prePullFault(pod, n.Workload.WarningAbout(pod)); w != nil {
		return w
	}
	pulled := model.ReadinessChanged(pod)
	for _, container := range pod.Status.ContainerStatuses {
		if state := container.State; state.Waiting != nil && state.Waiting.Reason != "RunContainerError" {
			return trying
		} else if state.Terminated != nil {
			pulled = alarm.Latest(pulled, state.Terminated.FinishedAt.Time)
		}
	}
	if len(pod.Status.ContainerStatuses) < len(pod.Spec.Containers) {
		return trying
	}
	// The pull is repeated only for a node that could start now, so a set that waits for a person makes no pods.
	couldStart := c.budget.Free() > 0 && c.budget.MayExpose(n) && c.budget.AboveFloor(n) == nil && c.release.PortsKept() == nil
	if c.repull[n] = change.Repulls && couldStart && c.release.Now.After(pulled.Add(pullValidFor)); c.repull[n] {
		return trying
	}
	return nil
}

func prePullFault(pod *corev1.Pod, warning string) *gate.Wait {
	if scheduled := model.PodCondition(pod, corev1.PodScheduled); scheduled.Status == corev1.ConditionFalse || pod.Status.Reason != "" {
		return gate.For(v1alpha1.GateImages, "pod %s cannot run to pull the images: %s%s; make room and delete it, or set prePull to false", pod.Name, scheduled.Message, pod.Status.Message).
			StallsAfter(time.Minute, v1alpha1.ReasonImagePullFailed, "")
	}
	return setupFault(pod, warning)
}

// setupFault says what keeps the kubelet from starting a pod's containers, or returns nil.
func setupFault(pod *corev1.Pod, warning string) *gate.Wait {
	for _, container := range pod.Status.ContainerStatuses {
		if state := container.State.Waiting; model.CannotPull(state) {
			return gate.For(v1alpha1.GateImages, "cannot pull %s: %s: %s", container.Image, state.Reason, state.Message).Stalls(v1alpha1.ReasonImagePullFailed)
		} else if state != nil && strings.HasPrefix(state.Reason, "CreateContainer") {
			warning = state.Reason + ": " + state.Message
		}
	}
	if warning != "" {
		return gate.For(v1alpha1.GateImages, "the kubelet could not start the new pod; correct the template or the node: %s", warning).Stalls(v1alpha1.ReasonPreflightFailed)
	}
	return nil
}
