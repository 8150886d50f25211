package model

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/alarm"
	"github.com/mumoshu/ingress-daemonset-controller/internal/revision"
)

// EvictionRequestLifetime is how long a refused eviction still counts. Evictors retry far more often, so one that has
// been silent for this long has given up.
const EvictionRequestLifetime = 2 * time.Minute

// Live reports whether a pod is not terminating.
func Live(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil }

// Answering reports whether a pod may be answering requests. It goes by ContainersReady, which only the kubelet
// writes: the control plane clears Ready on a node that misses heartbeats but still serves.
func Answering(pod *corev1.Pod) bool {
	return Live(pod) && PodCondition(pod, corev1.ContainersReady).Status == corev1.ConditionTrue
}

// PodCondition returns a pod's condition, or an empty one.
func PodCondition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for i := range pod.Status.Conditions {
		if pod.Status.Conditions[i].Type == kind {
			return pod.Status.Conditions[i]
		}
	}
	return corev1.PodCondition{}
}

// EvictionRequested returns when someone last asked to evict a pod, or the zero time.
func EvictionRequested(pod *corev1.Pod) time.Time {
	value, ok := pod.Annotations[v1alpha1.EvictionAnnotation]
	if !ok {
		return time.Time{}
	}
	asked, _ := time.Parse(time.RFC3339, value) // What does not parse is no request.
	return asked
}

// Finished reports whether a pod has ended for good.
func Finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded
}

// ReplicaFailure returns the condition that says why a Deployment cannot make pods, or nil.
func ReplicaFailure(deployment *appsv1.Deployment) *appsv1.DeploymentCondition {
	if deployment == nil {
		return nil
	}
	for i := range deployment.Status.Conditions {
		if c := &deployment.Status.Conditions[i]; c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue {
			return c
		}
	}
	return nil
}

// Pulls reports whether a pre-pull pod is the one for a variant.
func Pulls(pod *corev1.Pod, variant *revision.Variant) bool {
	return variant != nil && Live(pod) && pod.Annotations[v1alpha1.RevisionAnnotation] == variant.Name() &&
		pod.Annotations[v1alpha1.OverridesAnnotation] == variant.Overrides
}

// HeldByExitGuard reports whether a pod is terminating and, thanks to its hook, may still be answering requests.
func HeldByExitGuard(pod *corev1.Pod) bool {
	return !Live(pod) && !Unguarded(pod) && PodCondition(pod, corev1.ContainersReady).Status == corev1.ConditionTrue
}

// Unguarded reports whether a pod has no exit guard.
func Unguarded(pod *corev1.Pod) bool { return pod.Annotations[v1alpha1.ExitGuardAnnotation] == "" }

// ReadinessChanged returns when a pod's containers last became ready or unready, or else when it was made.
func ReadinessChanged(pod *corev1.Pod) time.Time {
	return alarm.Latest(pod.CreationTimestamp.Time, PodCondition(pod, corev1.ContainersReady).LastTransitionTime.Time)
}
