package render

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
)

func ingressNodeWrites(s *model.Snapshot, intent *model.Intent) []Write {
	before := intent.Node.IngressNode
	if !intent.Checker && intent.Backend == nil {
		if before == nil {
			return nil
		}
		return remove(before)
	}
	spec := ingressNodeSpec(s, intent)
	switch {
	case before == nil && s.Deleting() && !intent.Node.CheckerUp():
		return nil
	case before == nil:
		return []Write{{After: &v1alpha1.IngressNode{ObjectMeta: childMeta(s.Set, v1alpha1.IngressNodeName(s.Set.Name, spec.NodeName)), Spec: spec}}}
	case Same(&before.Spec, &spec) && !unclaimed(s.Set, before):
		return nil
	}
	return change(s.Set, before, func(after *v1alpha1.IngressNode) { after.Spec = *spec.DeepCopy() })
}

func ingressNodeSpec(s *model.Snapshot, intent *model.Intent) v1alpha1.IngressNodeSpec {
	node, lb := intent.Node, &s.Set.Spec.LoadBalancer
	spec := v1alpha1.IngressNodeSpec{
		NodeName:           node.Name,
		HealthPorts:        s.Set.Spec.HealthCheckNodePorts,
		AgentPort:          lb.AgentCheckPort,
		TrafficPorts:       cmp.Or(node.Running, intent.Template, node.Update).TrafficPorts(lb),
		ProberCIDRs:        lb.ProberCIDRs,
		UnhealthyThreshold: lb.Unhealthy(),
		HealthyThreshold:   lb.Healthy(),
		ExitGuard:          exitGuardSettings(s),
	}
	if adopt := s.Set.Spec.Adopt; adopt != nil {
		spec.Adopt = &metav1.LabelSelector{MatchLabels: adopt.MatchLabels}
	} else if s.DaemonSet.Generation() > 0 {
		spec.Adopt = s.DaemonSet.Object.Spec.Selector
	}
	if node.IngressNode != nil && (intent.Frozen || !intent.Present) {
		spec = node.IngressNode.Spec
	}
	if s.Deleting() && intent.Signals.Any() {
		spec.ExitGuard = exitGuardSettings(s)
		spec.ExitGuard.IgnoreTraffic = true
	}
	spec.Attached = intent.Present && !intent.Signals.Checker && !intent.Signals.Driver
	if !intent.Frozen {
		spec.Verify = intent.Verify
	}
	spec.WatchTraffic, spec.AwaitAccept, spec.Backend = intent.WatchTraffic, intent.AwaitAccept, intent.Backend
	spec.Diversion, spec.PathTests = intent.Diversion, intent.PathTests
	spec.Countdown, spec.SlotExpected, spec.ExpectedDetachedMilliseconds = intent.Countdown, intent.SlotExpected, intent.ExpectedDetachedMilliseconds
	return spec
}
