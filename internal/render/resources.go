package render

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
)

// helperCPULimit is the CPU limit of a helper container, where the namespace insists on one.
var helperCPULimit = resource.MustParse("500m")

// helperResources sizes each of a helper pod's containers. They request nothing, so the pod fits on a node however full
// it is, preempts nobody, and frees no room that would make it worth preempting. The namespace's rules come first, or
// the pod would be refused where the proxy is not.
func helperResources(limits model.Limits, memory string, containers int) corev1.ResourceRequirements {
	resources := corev1.ResourceRequirements{
		Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("0"), corev1.ResourceMemory: resource.MustParse("0")},
		Limits:   corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(memory)},
	}
	var rules []corev1.LimitRangeItem
	for i := range limits.Ranges {
		rules = append(rules, limits.Ranges[i].Spec.Limits...)
	}
	rules = slices.DeleteFunc(rules, func(rule corev1.LimitRangeItem) bool { return rule.Type == corev1.LimitTypePersistentVolumeClaim })
	if limits.QuotaOnCPULimits() || slices.ContainsFunc(rules, func(rule corev1.LimitRangeItem) bool {
		return !rule.Max.Cpu().IsZero() || !rule.Default.Cpu().IsZero() || !rule.MaxLimitRequestRatio.Cpu().IsZero()
	}) {
		resources.Limits[corev1.ResourceCPU] = helperCPULimit
	}
	for name := range resources.Requests {
		fit(&resources, name, rules, int64(containers))
	}
	return resources
}

// fit moves one resource's request and limit as little as the rules allow. They may come in any order.
func fit(resources *corev1.ResourceRequirements, name corev1.ResourceName, rules []corev1.LimitRangeItem, containers int64) {
	scale, format := resource.Scale(0), resource.BinarySI
	if name == corev1.ResourceCPU {
		scale, format = resource.Milli, resource.DecimalSI
	}
	wanted, limited := resources.Limits[name]
	least, most, ratio := int64(0), int64(math.MaxInt64), math.Inf(1)
	for _, rule := range rules {
		sharing := int64(1)
		if rule.Type == corev1.LimitTypePod {
			sharing = containers
		}
		if value, ok := rule.Min[name]; ok {
			least = max(least, (value.ScaledValue(scale)+sharing-1)/sharing)
		}
		if value, ok := rule.Max[name]; ok {
			most = min(most, value.ScaledValue(scale)/sharing)
		}
		if value, ok := rule.MaxLimitRequestRatio[name]; ok {
			ratio = min(ratio, value.AsApproximateFloat64())
		}
	}
	quantity := func(value int64) resource.Quantity {
		q := resource.NewScaledQuantity(value, scale)
		q.Format = format
		return *q
	}
	if limited {
		limit := max(least, min(wanted.ScaledValue(scale), most))
		least = max(least, int64(math.Ceil(float64(limit)/ratio)))
		resources.Limits[name] = quantity(limit)
	}
	resources.Requests[name] = quantity(least)
}
