package evidence

import (
	"slices"
	"strings"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// Balancers tells load balancers from strangers, such as someone with curl: a load balancer probes more than one node.
type Balancers struct {
	config *v1alpha1.LoadBalancer
	// enough is how many nodes a load balancer probes at least, and probed how many each address does.
	enough int
	probed map[string]int
	// holdsAllDown names the probers that have no node in.
	holdsAllDown map[string]bool
	any          bool
}

// NewBalancers takes the reports of the nodes that are in touch.
func NewBalancers(config *v1alpha1.LoadBalancer, reports []*v1alpha1.IngressNodeStatus) *Balancers {
	b := &Balancers{config: config, enough: min(2, len(reports)), probed: map[string]int{}, holdsAllDown: map[string]bool{}}
	for _, report := range reports {
		for i := range report.Probers {
			prober := &report.Probers[i]
			// The probers are in order of name.
			if address := addressOf(prober); i == 0 || address != addressOf(&report.Probers[i-1]) {
				b.probed[address]++
				b.any = b.any || b.probed[address] >= b.enough
			}
			// A checker that fails its probes takes each prober to have the node in, until it hears otherwise.
			if down, known := b.holdsAllDown[prober.Name]; report.Verdict == v1alpha1.VerdictServing {
				b.holdsAllDown[prober.Name] = (down || !known) && !Convinced(prober, v1alpha1.ViewUp, config.Healthy())
			}
		}
	}
	return b
}

func addressOf(prober *v1alpha1.Prober) string {
	address, _, _ := strings.Cut(prober.Name, " ")
	return address
}

// Split returns a report with only the load balancers among its probers, and the strangers.
func (b *Balancers) Split(report *v1alpha1.IngressNodeStatus) (balancers *v1alpha1.IngressNodeStatus, strangers []v1alpha1.Prober) {
	if report == nil || len(b.config.ProberCIDRs) > 0 {
		return report, nil
	}
	balancers = new(*report)
	balancers.Probers = nil
	for i, prober := range report.Probers {
		if b.probed[addressOf(&report.Probers[i])] >= b.enough {
			balancers.Probers = append(balancers.Probers, prober)
		} else {
			strangers = append(strangers, prober)
		}
	}
	return balancers, strangers
}

// Standing says why some load balancer holds a node out, or "", and whether the node still serves for those that work.
// A load balancer that holds every node down has nothing left to lose, and must not keep minAvailableNodes from
// protecting the others.
func (b *Balancers) Standing(report *v1alpha1.IngressNodeStatus) (out string, serves bool) {
	if out = Unconvinced(report.Probers, v1alpha1.ViewUp, b.config.Healthy()); out == "" {
		return "", len(report.Probers) > 0 || !b.any
	}
	// A stranger's word takes no node out that a load balancer has.
	if balancers, _ := b.Split(report); len(balancers.Probers) > 0 {
		out = Unconvinced(balancers.Probers, v1alpha1.ViewUp, b.config.Healthy())
	}
	working := slices.DeleteFunc(slices.Clone(report.Probers), func(prober v1alpha1.Prober) bool { return b.holdsAllDown[prober.Name] })
	return out, out == "" || len(working) > 0 && Unconvinced(working, v1alpha1.ViewUp, b.config.Healthy()) == ""
}
