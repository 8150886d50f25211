package rollout

import (
	"slices"

	"k8s.io/utils/ptr"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/evidence"
	"github.com/mumoshu/ingress-daemonset-controller/internal/phrase"
)

// whyOut judges from evidence alone, as the load balancer would.
func (p *planner) whyOut(n *node) string {
	if why := p.whyUnfit(n); why != "" || !p.Signals.Checker {
		return why
	}
	report := n.LastReport()
	doubt := evidence.Unconvinced(report, v1alpha1.ViewUp, p.lb.Healthy())
	if doubt != "" && p.probed && len(p.lb.ProberCIDRs) == 0 {
		// A stranger's word takes no node out that a load balancer has.
		if balancers, _ := p.probers.Split(report); len(balancers.Probers) > 0 {
			return evidence.Unconvinced(balancers, v1alpha1.ViewUp, p.lb.Healthy())
		}
	}
	return doubt
}

// whyUnfit says why no load balancer should send to the node, or returns "".
func (p *planner) whyUnfit(n *node) string {
	switch report := n.LastReport(); {
	case !n.HasReadyPod():
		return "it has no ready pod"
	case p.Signals.Driver && (n.Backend() == nil || n.Backend().State != v1alpha1.BackendRegistered):
		return "the driver has not registered it"
	case !p.Signals.Checker:
		return ""
	case !n.CheckerUp() || report.Verdict == "":
		return "its health checker is not up"
	case report.Verdict != v1alpha1.VerdictServing:
		return "its health checker is failing probes" + phrase.Aside(ptr.Deref(report.VerifyFailure, v1alpha1.VerifyFailure{}).Message)
	}
	return ""
}

// probersThatHoldAllDown names the probers that have no node in. Such a load balancer has nothing left to lose, and must
// not keep minAvailableNodes from protecting one that works.
func (p *planner) probersThatHoldAllDown() map[string]bool {
	allDown := map[string]bool{}
	for _, n := range p.nodes {
		// A checker that fails its probes takes each prober to have the node in, until it hears otherwise.
		if n.LastReport().Verdict != v1alpha1.VerdictServing {
			continue
		}
		probers := n.LastReport().Probers
		for i := range probers {
			down, known := allDown[probers[i].Name]
			allDown[probers[i].Name] = (down || !known) && !evidence.Convinced(&probers[i], v1alpha1.ViewUp, p.lb.Healthy())
		}
	}
	return allDown
}

// servesOthersThan reports whether the node has other probers than these, and all of those have it in.
func (p *planner) servesOthersThan(n *node, ignored map[string]bool) bool {
	others := slices.DeleteFunc(slices.Clone(n.LastReport().Probers), func(prober v1alpha1.Prober) bool { return ignored[prober.Name] })
	return len(others) > 0 && p.whyUnfit(n) == "" && evidence.Unconvinced(&v1alpha1.IngressNodeStatus{Probers: others}, v1alpha1.ViewUp, p.lb.Healthy()) == ""
}
