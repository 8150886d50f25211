package rollout

import (
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/fleet"
	"github.com/mumoshu/ingress-daemonset-controller/internal/phrase"
	"github.com/mumoshu/ingress-daemonset-controller/internal/prestop"
)

// isNew reports whether a pod was made from the Deployment's present template and is here to stay.
func (n *node) isNew(pod *corev1.Pod) bool {
	same := func(key string) bool { return pod.Annotations[key] == n.Deployment.Annotations[key] }
	return n.Deployment != nil && fleet.Live(pod) && same(v1alpha1.RevisionAnnotation) && same(v1alpha1.OverridesAnnotation) && same(v1alpha1.RepairAnnotation)
}

// oldPod returns a pod that has yet to go, or nil. A Deployment's status ignores terminating pods, so look at pods.
func (n *node) oldPod() *corev1.Pod {
	if len(n.Adopted) > 0 {
		return n.Adopted[0]
	}
	if i := slices.IndexFunc(n.Pods, func(pod *corev1.Pod) bool { return !n.isNew(pod) }); i >= 0 {
		return n.Pods[i]
	}
	return nil
}

// replaced reports whether no old pod is left but those that are on their way out beside a ready one.
func (n *node) replaced() bool {
	staying := slices.ContainsFunc(n.Pods, func(pod *corev1.Pod) bool { return fleet.Live(pod) && !n.isNew(pod) })
	return n.oldPod() == nil || len(n.Adopted) == 0 && !staying && n.HasReadyPod()
}

func oldPodsGone(p *planner, n *node) *wait {
	pod := n.oldPod()
	if pod == nil {
		return nil
	}
	// Beside new pods, an old one holds up the rollout for its own grace period at most.
	if n.entry.Path == v1alpha1.PathInPlace && n.replaced() &&
		p.reached(pod.DeletionTimestamp.Add(-time.Duration(prestop.AddedSeconds(&pod.ObjectMeta))*time.Second)) {
		return nil
	}
	w := waiting(v1alpha1.GatePods, "the old pod %s has yet to exit", pod.Name)
	if !fleet.Live(pod) && p.reached(pod.DeletionTimestamp.Add(p.spec.ProgressDeadline())) {
		w.message += ", long after its grace period: see its finalizers and the node's kubelet"
		return w.stalls(v1alpha1.ReasonPodsNotReady)
	}
	return w
}

// newPods passes when the Deployment's pods are available, answer spec.verify, and take connections as the old ones did.
func newPods(p *planner, n *node) *wait {
	if w := p.podsAvailable(n); w != nil {
		return w
	}
	if w := verified(p, n); w != nil {
		return w
	}
	if !n.inFlight() || n.entry.Phase != v1alpha1.NodeUpdating || !n.entry.Signals.Checker {
		return nil
	}
	if !n.checkerSeesPods() {
		return waiting(v1alpha1.GatePods, "the health checker has yet to see the new pods")
	}
	if n.Running == nil {
		return nil
	}
	return portsAccept(p, n, n.Report())
}

func (n *node) checkerSeesPods() bool {
	report := n.Report()
	return report != nil && !slices.ContainsFunc(n.Pods, func(pod *corev1.Pod) bool { return fleet.Answering(pod) != slices.Contains(report.ReadyPods, pod.Name) })
}

func (p *planner) podsAvailable(n *node) *wait {
	if n.Deployment == nil {
		return waiting(v1alpha1.GatePods, "it has no Deployment yet")
	}
	var available int32
	var laggard *corev1.Pod
	for _, pod := range n.Pods {
		switch {
		case !n.isNew(pod):
		case p.available(pod, n.signalled()):
			available++
		case laggard == nil:
			laggard = pod
		}
	}
	wanted := p.podsFor(n, n.Running)
	if available >= wanted && n.Replicas() > 0 && n.Deployment.Status.ObservedGeneration >= n.Deployment.Generation {
		return nil
	}
	w := waiting(v1alpha1.GatePods, "%d of %d available", available, wanted)
	if rejection := n.rejection(); rejection != "" {
		w.message += ": the kubelet rejects the pod: " + rejection
	} else if failure := n.replicaFailure(); failure != nil {
		w.message += ": " + failure.Message
	} else if laggard != nil {
		w.message += ": " + describePod(laggard) + phrase.Aside(p.warningAbout(laggard))
	} else if n.Deployment.Status.ObservedGeneration < n.Deployment.Generation {
		w.message += ": Kubernetes has yet to take in the last change to its Deployment"
	}
	return w
}

// gated reports whether only its readiness gates keep a pod from being Ready.
func gated(pod *corev1.Pod) bool {
	return fleet.Answering(pod) && fleet.PodCondition(pod, corev1.PodReady).Reason == "ReadinessGatesNotReady"
}

// available overlooks readiness gates while the node is detached, since one may wait for the load balancer to have it.
func (p *planner) available(pod *corev1.Pod, detached bool) bool {
	ready := fleet.PodCondition(pod, corev1.PodReady)
	if detached && gated(pod) {
		ready = fleet.PodCondition(pod, corev1.ContainersReady)
	}
	if ready.Status != corev1.ConditionTrue {
		return false
	}
	steady := p.spec.MinReadySeconds.Duration()
	if slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.RestartCount > 0 }) {
		steady = max(steady, fleet.SteadyAfterRestart)
	}
	return steady == 0 || p.reached(ready.LastTransitionTime.Add(steady))
}

func (n *node) replicaFailure() *appsv1.DeploymentCondition {
	if n.Deployment == nil {
		return nil
	}
	return fleet.ReplicaFailure(n.Deployment)
}

// setupPatience is how long the kubelet may take to set a pod up before its events are looked at.
const setupPatience = 10 * time.Second

// settingUp reports whether a pod is on its node, and the kubelet has yet to try any of its containers.
func settingUp(pod *corev1.Pod) bool {
	return pod.Spec.NodeName != "" && !fleet.Finished(pod) &&
		!slices.ContainsFunc(slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses), func(c corev1.ContainerStatus) bool {
			return c.State.Waiting == nil || c.State.Waiting.Reason != "ContainerCreating" && c.State.Waiting.Reason != "PodInitializing"
		})
}

func cannotPull(waiting *corev1.ContainerStateWaiting) bool {
	return strings.Contains(waiting.Reason, "Image") || waiting.Reason == "RegistryUnavailable"
}

// warningAbout quotes the kubelet on a pod that it is slow to set up, or returns "".
func (p *planner) warningAbout(pod *corev1.Pod) string {
	if !settingUp(pod) || !p.reached(pod.CreationTimestamp.Add(setupPatience)) {
		return ""
	}
	id := "warning/" + string(pod.UID)
	answer, _ := p.ask(fleet.Question{ID: id, Lane: id, Warning: pod})
	return answer.Message
}

// describePod gives the pod's own reason for not being available.
func describePod(pod *corev1.Pod) string {
	if scheduled := fleet.PodCondition(pod, corev1.PodScheduled); scheduled.Status == corev1.ConditionFalse {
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
	if ready := fleet.PodCondition(pod, corev1.PodReady); fleet.Answering(pod) && ready.Status != corev1.ConditionTrue {
		return fmt.Sprintf("pod %s has ready containers and is not Ready%s: see its readiness gates, and whether its node has missed heartbeats", pod.Name, phrase.Aside(ready.Message))
	}
	return fmt.Sprintf("pod %s is starting", pod.Name)
}
