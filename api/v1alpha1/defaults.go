package v1alpha1

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

// Defaults live here and not in the schema: "not set" carries meaning for the budgets and the thresholds, and a stored
// set must not freeze the defaults of the day on which it was applied.

// DefaultDeploymentAnnotation is the key of annotateDeploymentToDetach when it gives none.
const DefaultDeploymentAnnotation = "ingressdaemonsets.mumoshu.github.com/to-be-updated"

// Duration converts s.
func (s Seconds) Duration() time.Duration { return time.Duration(s) * time.Second }

// Pods returns podsPerNode.
func (s *IngressDaemonSetSpec) Pods() int32 { return ptr.Deref(s.PodsPerNode, 1) }

// Floor returns minAvailableNodes for a number of selected nodes.
func (s *IngressDaemonSetSpec) Floor(nodes int) int {
	return scale(ptr.Deref(s.MinAvailableNodes, intstr.FromString("50%")), nodes, false)
}

// ProgressDeadline returns progressDeadlineSeconds.
func (s *IngressDaemonSetSpec) ProgressDeadline() time.Duration {
	return Seconds(ptr.Deref(s.ProgressDeadlineSeconds, 600)).Duration()
}

// HistoryLimit returns revisionHistoryLimit.
func (s *IngressDaemonSetSpec) HistoryLimit() int { return int(ptr.Deref(s.RevisionHistoryLimit, 10)) }

// CheckerPorts returns every port that the checker holds on its node.
func (s *IngressDaemonSetSpec) CheckerPorts() []int32 {
	ports := append([]int32{s.LoadBalancer.AgentCheckPort, s.HealthChecker.MetricsPort}, s.HealthCheckNodePorts...)
	return slices.DeleteFunc(ports, func(port int32) bool { return port == 0 })
}

// HasChecker reports whether the set asks for a health checker.
func (s *IngressDaemonSetSpec) HasChecker() bool { return len(s.HealthCheckNodePorts) > 0 }

// Signals returns the signals that a detach starting now would use.
func (s *IngressDaemonSetSpec) Signals() Signals {
	rolling := &s.UpdateStrategy.RollingUpdate
	signals := Signals{
		Checker:      s.HasChecker(),
		Deployment:   rolling.AnnotateDeploymentToDetach.DeepCopy(),
		Node:         rolling.AnnotateNodeToDetach,
		Timestamp:    rolling.WaitForDetachmentByAnnotatedTimestamp,
		ExcludeLabel: s.LoadBalancer.ExcludeNodeLabel,
		Driver:       s.LoadBalancer.Driver != nil,
	}
	if signals.Deployment != nil {
		signals.Deployment.Key = cmp.Or(signals.Deployment.Key, DefaultDeploymentAnnotation)
	}
	return signals
}

// MinDetach returns the longest of the timers that run from these signals.
func (l *LoadBalancer) MinDetach(signals Signals) Seconds {
	if !signals.Any() {
		return 0
	}
	longest := l.MinDetachSeconds
	for _, annotation := range []*DetachAnnotation{signals.Deployment, signals.Node} {
		if annotation != nil {
			longest = max(longest, annotation.GracePeriodSeconds)
		}
	}
	return longest
}

// Budget returns how many of a number of nodes may be in flight at once.
func (r *RollingUpdate) Budget(nodes int) int {
	return max(1, scale(orZero(r.MaxUnavailableNodes), nodes, false), scale(orZero(r.MaxDegradedNodes), nodes, false))
}

// AsksForDetach reports whether maxUnavailableNodes is above 0.
func (r *RollingUpdate) AsksForDetach() bool {
	return scale(orZero(r.MaxUnavailableNodes), 1, true) > 0
}

// AsksForInPlace reports whether maxDegradedNodes is above 0.
func (r *RollingUpdate) AsksForInPlace() bool { return scale(orZero(r.MaxDegradedNodes), 1, true) > 0 }

// PodLimits returns how many of a node's pods may be unavailable, and how many may be extra, rounded as a Deployment
// rounds them.
func (r *RollingUpdate) PodLimits(pods int32) (unavailable, surge int) {
	return scale(orZero(r.MaxUnavailablePodsPerNodes), int(pods), false),
		scale(ptr.Deref(r.MaxSurgedPodsPerNode, intstr.FromInt32(1)), int(pods), true)
}

// PullsAhead returns prePull.
func (r *RollingUpdate) PullsAhead() bool { return ptr.Deref(r.PrePull, true) }

// Probation returns probationSeconds.
func (r *RollingUpdate) Probation() time.Duration {
	return ptr.Deref(r.ProbationSeconds, 600).Duration()
}

// Size returns how many nodes the canary takes.
func (c *Canary) Size() int { return int(ptr.Deref(c.Nodes, 1)) }

// Bake returns bakeSeconds.
func (c *Canary) Bake() time.Duration { return ptr.Deref(c.BakeSeconds, 300).Duration() }

// Unhealthy returns unhealthyThreshold.
func (l *LoadBalancer) Unhealthy() int32 { return ptr.Deref(l.UnhealthyThreshold, 3) }

// Healthy returns healthyThreshold.
func (l *LoadBalancer) Healthy() int32 { return ptr.Deref(l.HealthyThreshold, 2) }

// DetachTimeout returns detachTimeoutSeconds.
func (l *LoadBalancer) DetachTimeout() time.Duration {
	return Seconds(ptr.Deref(l.DetachTimeoutSeconds, 300)).Duration()
}

// DrainTimeout returns drainTimeoutSeconds.
func (l *LoadBalancer) DrainTimeout() time.Duration {
	return ptr.Deref(l.DrainTimeoutSeconds, 60).Duration()
}

func orZero(amount *intstr.IntOrString) intstr.IntOrString {
	return ptr.Deref(amount, intstr.IntOrString{})
}

func scale(amount intstr.IntOrString, total int, roundUp bool) int {
	// The schema admits only numbers and percentages, so there is no error to handle.
	scaled, _ := intstr.GetScaledValueFromIntOrPercent(&amount, total, roundUp)
	return scaled
}
