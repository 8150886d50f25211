package model

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/internal/text"
)

// Gated reports whether only its readiness gates keep a pod from being Ready.
func Gated(pod *corev1.Pod) bool {
	return Answering(pod) && PodCondition(pod, corev1.PodReady).Reason == "ReadinessGatesNotReady"
}

// SettingUp reports whether a pod is on its node, and the kubelet has yet to try any of its containers.
func SettingUp(pod *corev1.Pod) bool {
	return pod.Spec.NodeName != "" && !Finished(pod) &&
		!slices.ContainsFunc(slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses), func(c corev1.ContainerStatus) bool {
			return c.State.Waiting == nil || c.State.Waiting.Reason != "ContainerCreating" && c.State.Waiting.Reason != "PodInitializing"
		})
}

// CannotPull reports whether a container waits because its image cannot be had.
func CannotPull(waiting *corev1.ContainerStateWaiting) bool {
	return waiting != nil && (strings.Contains(waiting.Reason, "Image") || waiting.Reason == "RegistryUnavailable")
}

// DescribePod gives the pod's own reason for not being available.
func DescribePod(pod *corev1.Pod) string {
	if scheduled := PodCondition(pod, corev1.PodScheduled); scheduled.Status == corev1.ConditionFalse {
		return fmt.Sprintf("pod %s cannot be scheduled: %s", pod.Name, scheduled.Message)
	}
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		state, last := container.State, container.LastTerminationState.Terminated
		if state.Terminated != nil {
			last = state.Terminated
		}
		switch {
		case container.Ready:
		case last != nil && state.Running == nil:
			// Any other message is the container's own and may be its log, which must not reach events.
			said := last.Reason
			if said == "StartError" || said == "ContainerCannotRun" {
				said += ": " + last.Message
			}
			return fmt.Sprintf("container %s of pod %s is crashing: exit code %d, %d restarts: %s", container.Name, pod.Name, last.ExitCode, container.RestartCount, said)
		case state.Waiting != nil && state.Waiting.Message != "":
			return fmt.Sprintf("container %s of pod %s: %s: %s", container.Name, pod.Name, state.Waiting.Reason, state.Waiting.Message)
		case state.Running != nil:
			return fmt.Sprintf("container %s of pod %s runs but is not ready", container.Name, pod.Name)
		}
	}
	if ready := PodCondition(pod, corev1.PodReady); Answering(pod) && ready.Status != corev1.ConditionTrue {
		return fmt.Sprintf("pod %s has ready containers and is not Ready%s: see its readiness gates, and whether its node has missed heartbeats", pod.Name, text.Aside(ready.Message))
	}
	return fmt.Sprintf("pod %s is starting", pod.Name)
}
