package rollout

import (
	"fmt"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/fleet"
	"github.com/mumoshu/ingress-daemonset-controller/internal/revision"
)

// pathFor chooses how a node reaches its target.
func (p *planner) pathFor(n *node) v1alpha1.Path {
	path, _ := p.choosePath(n)
	return path
}

// choosePath also says why, where the user asked for the other path.
func (p *planner) choosePath(n *node) (path v1alpha1.Path, why string) {
	annotates := p.Signals.Node != nil || p.Signals.Deployment != nil
	if p.rolling.AsksForDetach() || n.backendMoved || annotates && !p.rolling.AsksForInPlace() {
		return v1alpha1.PathDetach, ""
	}
	unavailable, surge := p.rolling.PodLimits(p.podsFor(n, n.target))
	switch why = bindsNode(n.Running, n.target); {
	case why != "":
	case unavailable >= int(p.podsFor(n, n.target)):
		why = "maxUnavailablePodsPerNodes covers all of its pods"
	case unavailable == 0 && surge == 0:
		why = "maxSurgedPodsPerNode and maxUnavailablePodsPerNodes leave no room for a new pod"
	case len(n.Adopted) > 0 && p.Signals.Any():
		why = "the adopted pods may stop before kube-proxy has let go of them"
	default:
		return v1alpha1.PathInPlace, ""
	}
	return v1alpha1.PathDetach, why
}

// bindsNode says why a new pod cannot run beside the old one, or returns "".
func bindsNode(variants ...*revision.Variant) string {
	for _, variant := range variants {
		if variant.BindsNode() && len(variant.HostPorts) > 0 {
			return fmt.Sprintf("only one pod can hold host port %d", variant.HostPorts[0].HostPort)
		}
		if variant.BindsNode() {
			return "the pod uses hostNetwork"
		}
	}
	return ""
}

// podsFor returns how many pods of a variant the node should run. The spec's number may be meant for a newer revision
// that has given up its host port.
func (p *planner) podsFor(n *node, variant *revision.Variant) int32 {
	if variant != nil && len(variant.HostPorts) > 0 {
		return 1
	}
	return fleet.PodsPerNode(p.spec, n.Object.Labels)
}

// canDetach refuses to take a node's last pod with no word to the load balancer, unless the user accepts the gap.
func canDetach(p *planner, n *node) *wait {
	pods := p.podsFor(n, n.target)
	unavailable, _ := p.rolling.PodLimits(pods)
	if n.entry.Path == v1alpha1.PathInPlace || p.Signals.Any() || unavailable >= int(pods) || !n.HasReadyPod() {
		return nil
	}
	return waiting(v1alpha1.GateSignals, "the node must leave the load balancer to be updated, and nothing would tell it: "+
		"set healthCheckNodePorts or another signal, or accept failed requests with maxUnavailablePodsPerNodes: %d", pods).
		stalls(v1alpha1.ReasonNoDetachSignal)
}
