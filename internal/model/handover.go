package model

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/revision"
)

// HandsOver reports whether the spec asks for a variant's pods to be replaced by a handover.
func (s *Snapshot) HandsOver(variant *revision.Variant) bool {
	rolling := &s.Set.Spec.UpdateStrategy.RollingUpdate
	switch {
	case variant == nil || len(variant.HostPorts) == 0 || rolling.Handover == v1alpha1.HandoverNever:
		return false
	case variant.Template.Spec.HostNetwork && rolling.Handover != v1alpha1.HandoverHostNetwork:
		return false
	}
	unavailable, _ := rolling.PodLimits(1)
	return unavailable == 0 && !rolling.AsksForDetach() && (rolling.AsksForInPlace() || !s.Signals.Any())
}

// QuotaIsTight reports whether a quota might leave no room for a stand-in beside every proxy.
func (l Limits) QuotaIsTight() bool {
	for _, quota := range l.Quotas {
		for name, hard := range quota.Spec.Hard {
			used, known := quota.Status.Used[name]
			if twice := used; forPods(name) && (!known || !twice.Mul(2) || twice.Cmp(hard) > 0) {
				return true
			}
		}
	}
	return false
}

func forPods(name corev1.ResourceName) bool {
	return slices.Contains([]corev1.ResourceName{corev1.ResourcePods, "count/pods", corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage}, name) ||
		strings.HasPrefix(string(name), "limits.") || strings.HasPrefix(string(name), "requests.") && name != corev1.ResourceRequestsStorage
}

// Diversion returns what a report says of a stand-in, or nil. Either may be nil.
func Diversion(report *v1alpha1.IngressNodeStatus, standIn *corev1.Pod) *v1alpha1.DiversionReport {
	if report == nil || report.Diversion == nil || standIn == nil || report.Diversion.StandIn != standIn.UID {
		return nil
	}
	return report.Diversion
}

// DivertedTo reports whether a report has clients go to a stand-in.
func DivertedTo(report *v1alpha1.IngressNodeStatus, standIn *corev1.Pod) bool {
	diversion := Diversion(report, standIn)
	return diversion != nil && diversion.State == v1alpha1.DiversionDiverted
}
