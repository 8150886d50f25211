package rollout

import (
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/fleet"
	"github.com/mumoshu/ingress-daemonset-controller/internal/prestop"
)

// steadyAfterRestart is how long a pod that has crashed must stay ready to count. With no readiness probe, one that
// crashes in a loop is Ready for a moment each time.
const steadyAfterRestart = 10 * time.Second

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

// newPods passes when the Deployment's pods are available and take connections as the old ones did.
func newPods(p *planner, n *node) *wait {
	if w := p.podsAvailable(n); w != nil {
		return w
	}
	if !n.inFlight() || n.entry.Phase != v1alpha1.NodeUpdating || !n.entry.Signals.Checker {
		return nil
	}
	report := n.Report()
	if report == nil || slices.ContainsFunc(n.Pods, func(pod *corev1.Pod) bool { return fleet.Answering(pod) != slices.Contains(report.ReadyPods, pod.Name) }) {
		return waiting(v1alpha1.GatePods, "the health checker has yet to see the new pods")
	}
	for _, port := range n.Running.TrafficPorts(p.lb) {
		if port.Protocol == corev1.ProtocolTCP && slices.Contains(n.entry.Before.AcceptingPorts, port.Port) && !slices.Contains(report.AcceptingPorts, port.Port) {
			return waiting(v1alpha1.GatePods, "port %d accepted connections before, and does not yet", port.Port)
		}
	}
	return nil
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
		case p.available(pod):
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
	if failure := n.replicaFailure(); failure != nil {
		w.message += ": " + failure.Message
	} else if laggard != nil {
		w.message += ": " + describePod(laggard)
	} else if n.Deployment.Status.ObservedGeneration < n.Deployment.Generation {
		w.message += ": Kubernetes has yet to take in the last change to its Deployment"
	}
	return w
}

func (p *planner) available(pod *corev1.Pod) bool {
	ready := fleet.PodCondition(pod, corev1.PodReady)
	if ready.Status != corev1.ConditionTrue {
		return false
	}
	steady := p.spec.MinReadySeconds.Duration()
	if slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.RestartCount > 0 }) {
		steady = max(steady, steadyAfterRestart)
	}
	return steady == 0 || p.reached(ready.LastTransitionTime.Add(steady))
}

func (n *node) replicaFailure() *appsv1.DeploymentCondition {
	if n.Deployment == nil {
		return nil
	}
	return fleet.ReplicaFailure(n.Deployment)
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
			return fmt.Sprintf("container %s of pod %s is crashing: exit code %d, %d restarts: %s %s",
				container.Name, pod.Name, last.ExitCode, container.RestartCount, last.Reason, last.Message)
		case state.Waiting != nil && state.Waiting.Message != "":
			return fmt.Sprintf("container %s of pod %s: %s: %s", container.Name, pod.Name, state.Waiting.Reason, state.Waiting.Message)
		case state.Running != nil:
			return fmt.Sprintf("container %s of pod %s runs but is not ready", container.Name, pod.Name)
		}
	}
	if ready := fleet.PodCondition(pod, corev1.PodReady); fleet.Answering(pod) && ready.Status != corev1.ConditionTrue {
		return fmt.Sprintf("pod %s has ready containers and is not Ready%s: see its readiness gates, and whether its node has missed heartbeats", pod.Name, aside(ready.Message))
	}
	return fmt.Sprintf("pod %s is starting", pod.Name)
}
