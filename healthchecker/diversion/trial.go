package diversion

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/conntrack"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/podinfo"
	"github.com/mumoshu/ingress-daemonset-controller/internal/alarm"
	"github.com/mumoshu/ingress-daemonset-controller/internal/text"
)

const (
	fastestResurvey, slowestResurvey = 20 * time.Millisecond, time.Second
	// maxTargets is what the IngressNode's schema allows.
	maxTargets = 64
)

// trial is what is found out about a stand-in before any client goes to it.
type trial struct {
	// targets is empty until the stand-in accepts wherever the node's own pod does. untested are those of them through
	// which no test connection has reached it.
	targets, untested []v1alpha1.Endpoint
	missing, obstacle string

	surveying bool
	next      time.Time
	pause     time.Duration
}

// resume takes over what an earlier checker reported.
func resume(earlier *v1alpha1.DiversionReport) (t trial) {
	if earlier.State == v1alpha1.DiversionTested || earlier.State == v1alpha1.DiversionDiverted {
		t.targets = earlier.Targets
	}
	return t
}

func (t *trial) mayTest() bool { return len(t.untested) > 0 && t.obstacle == "" }

func (t *trial) state(ruled bool) (v1alpha1.DiversionState, string) {
	switch {
	case t.obstacle != "":
		return v1alpha1.DiversionBlocked, t.obstacle
	case len(t.targets) == 0 || len(t.untested) > 0 && !ruled:
		return v1alpha1.DiversionStarting, t.missing
	case len(t.untested) > 0:
		first := t.untested[0]
		return v1alpha1.DiversionTesting, fmt.Sprintf("to %s/%s did not reach the stand-in", net.JoinHostPort(first.Address, fmt.Sprint(first.Port)), first.Protocol)
	}
	return v1alpha1.DiversionTested, ""
}

// Tested returns the stand-in's addresses and the ports, while Reached should hear of the connections between them.
func (s *Switch) Tested() ([]netip.Addr, []v1alpha1.TrafficPort) {
	if s.applied.Clients || len(s.applied.StandIn) == 0 {
		return nil, nil
	}
	return s.applied.StandIn, s.traffic
}

// Reached takes a connection that was diverted to the stand-in and got there.
func (s *Switch) Reached(flow conntrack.Flow) {
	if !flow.FromNode && slices.Contains(s.current().addresses, flow.Served.Addr()) {
		passed := v1alpha1.Endpoint{TrafficPort: portOf(flow.Asked, flow), Address: flow.Asked.Addr().String()}
		s.trial.untested = slices.DeleteFunc(s.trial.untested, func(target v1alpha1.Endpoint) bool { return target == passed })
	}
}

// Survey is one look at a stand-in and at the node's connections. It shares nothing with the Switch, so it needs no lock.
type Survey struct {
	uid                   types.UID
	nodeIPs, standIn, own []netip.Addr
	// ports are the diverted ports that take traffic.
	ports []v1alpha1.DivertedPort

	targets           []v1alpha1.Endpoint
	missing, obstacle string
	// leadsToProxy holds the node's further addresses at which clients were seen, and whether any reached the proxy.
	leadsToProxy map[netip.Addr]bool
}

// SurveyDue returns the survey to make now, or nil. Surveyed must answer it.
func (s *Switch) SurveyDue(clock *alarm.Clock) *Survey {
	pod, t := s.current(), &s.trial
	if !pod.healthy() || s.clients || len(t.targets) > 0 || t.obstacle != "" || t.surveying || !clock.Reached(t.next) {
		return nil
	}
	t.surveying = true
	ports := slices.DeleteFunc(slices.Clone(s.order.Ports), func(port v1alpha1.DivertedPort) bool { return !slices.Contains(s.traffic, port.TrafficPort) })
	if len(ports) == 0 {
		ports = s.order.Ports // The revision has been let move every one.
	}
	return &Survey{uid: pod.uid, nodeIPs: s.nodeIPs, standIn: pod.addresses, own: podinfo.Addresses(s.own...), ports: ports, leadsToProxy: map[netip.Addr]bool{}}
}

// Dial reports whether the stand-in accepts wherever the node's own pod does. Only then are the connections worth a look.
func (v *Survey) Dial(accepts func(netip.AddrPort) bool) bool {
	var unserved []v1alpha1.Endpoint
	for _, port := range v.ports {
		addresses := v.nodeIPs
		if address, err := netip.ParseAddr(port.HostIP); err == nil {
			addresses = []netip.Addr{address}
		}
		for _, address := range addresses {
			standIn, target := ofFamily(v.standIn, address), v1alpha1.Endpoint{TrafficPort: port.TrafficPort, Address: address.String()}
			if !standIn.IsValid() {
				continue
			}
			udp := port.Protocol == corev1.ProtocolUDP
			switch served, accepted := udp || accepts(netip.AddrPortFrom(address, uint16(port.Port))), udp || accepts(netip.AddrPortFrom(standIn, uint16(port.PodPort))); {
			case served && accepted:
				v.targets = append(v.targets, target)
			case served:
				v.targets, v.missing = nil, fmt.Sprintf("the node's pod accepts connections on port %d, and the stand-in does not", port.Port)
				return false
			case accepted:
				unserved = append(unserved, target)
			}
		}
	}
	if len(v.targets) == 0 {
		v.targets = unserved
	}
	if v.targets = v.targets[:min(len(v.targets), maxTargets)]; len(v.targets) == 0 {
		v.missing = "it accepts connections on none of the traffic ports"
	}
	return len(v.targets) > 0
}

// Inspect looks at one of the node's connections for traffic that a diversion would miss, or would take from others.
func (v *Survey) Inspect(flow conntrack.Flow) {
	asked, translated := flow.Asked.Addr(), flow.Asked != flow.Served
	onHostPort, toOwnPod := flow.ToNode && among(v.ports, portOf(flow.Asked, flow)), slices.Contains(v.own, flow.Served.Addr())
	switch {
	case !flow.Used:
	case !onHostPort:
		served := portOf(flow.Served, flow)
		if translated && toOwnPod && slices.ContainsFunc(v.ports, func(port v1alpha1.DivertedPort) bool {
			return port.PodPort == served.Port && port.Protocol == served.Protocol
		}) {
			v.Block(fmt.Sprintf("clients reach the proxy through a Service, on port %d, and only host ports are diverted", flow.Asked.Port()))
		}
	case flow.FromNode:
	case !ofFamily(v.standIn, asked).IsValid() && (toOwnPod || !translated):
		v.Block(fmt.Sprintf("clients call %s, and the pod network has no address of that family", asked))
	case !slices.Contains(v.nodeIPs, asked):
		v.leadsToProxy[asked] = v.leadsToProxy[asked] || toOwnPod || !translated
	}
}

// Block says why a diversion would not work.
func (v *Survey) Block(why string) { v.obstacle = cmp.Or(v.obstacle, text.Clip(why, maxMessage)) }

// Surveyed takes a survey's outcome.
func (s *Switch) Surveyed(v *Survey, now time.Time) {
	if v.uid != s.order.StandIn {
		return
	}
	for _, address := range slices.SortedFunc(maps.Keys(v.leadsToProxy), netip.Addr.Compare) {
		if !v.leadsToProxy[address] {
			v.Block(fmt.Sprintf("a Service has the proxy's port on the node's address %s, and a diversion would take its clients", address))
		}
	}
	pause := min(max(2*s.trial.pause, fastestResurvey), slowestResurvey)
	s.trial = trial{targets: v.targets, untested: slices.Clone(v.targets), missing: v.missing, obstacle: v.obstacle, next: now.Add(pause), pause: pause}
}
