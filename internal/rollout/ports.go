package rollout

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// portsKept holds every update while the revision gives up a host port that clients use on any node (promise 3).
func portsKept(p *planner, _ *node) *wait {
	if p.failed() || p.status.MayDropPorts == p.status.UpdateRevision {
		return nil
	}
	if p.droppedPort == nil {
		p.droppedPort = new(p.findDroppedPort())
	}
	if *p.droppedPort == "" {
		return nil
	}
	return waiting(v1alpha1.GatePorts, "revision %s drops %s: keep the port, or if that is meant, run \"kubectl ids promote %s\"", p.status.UpdateRevision, *p.droppedPort, p.Set.Name).
		stalls(v1alpha1.ReasonPortDropped)
}

func (p *planner) findDroppedPort() string {
	for _, n := range p.nodes {
		if !n.eligible() || !n.outdated() || n.retained {
			continue
		}
		before := cmp.Or(n.Running, p.lastGood(n))
		for _, port := range n.target.ChangeFrom(before).DroppedPorts {
			if traffic := p.trafficOn(n, port); traffic != "" && slices.Contains(before.TrafficPorts(p.lb), port) {
				return fmt.Sprintf("port %d/%s, %s", port.Port, port.Protocol, traffic)
			}
		}
	}
	return ""
}

// trafficOn describes the traffic of a node's port. It is "" only if there is known to be none.
func (p *planner) trafficOn(n *node, port v1alpha1.TrafficPort) string {
	report := n.LastReport()
	i := slices.IndexFunc(report.PortsInUse, func(use v1alpha1.PortUse) bool { return use.Port == port.Port && use.Protocol == port.Protocol })
	switch {
	case i >= 0 && report.PortsInUse[i].Connections > 0:
		return fmt.Sprintf("which has traffic: %d connections on %s were open or had lately closed", report.PortsInUse[i].Connections, n.Name)
	case i >= 0:
		return "which has had traffic on " + n.Name + " in the last ten minutes"
	case !p.Signals.Checker, report.Traffic != nil && report.Traffic.State == v1alpha1.TrafficBlind:
		return "and no health checker can see whether it has traffic on " + n.Name
	}
	return ""
}

// portsAccept passes when the ports that served before accept again, less those that the revision was let drop.
func portsAccept(p *planner, n *node, report *v1alpha1.IngressNodeStatus) *wait {
	served, dropped := n.entry.Before.AcceptingPorts, n.Running.ChangeFrom(p.lastGood(n)).DroppedPorts
	kept := false
	for _, port := range n.Running.TrafficPorts(p.lb) {
		if port.Protocol != corev1.ProtocolTCP || !slices.Contains(served, port.Port) || slices.Contains(dropped, port) {
			continue
		}
		if kept = true; !slices.Contains(report.AcceptingPorts, port.Port) {
			return waiting(v1alpha1.GatePods, "port %d accepted connections before, and does not yet", port.Port)
		}
	}
	declaresTCP := slices.ContainsFunc(n.Running.TrafficPorts(p.lb), func(port v1alpha1.TrafficPort) bool { return port.Protocol == corev1.ProtocolTCP })
	if len(served) > 0 && !kept && len(n.Running.HostPorts) > 0 && declaresTCP && len(report.AcceptingPorts) == 0 {
		return waiting(v1alpha1.GatePods, "none of its traffic ports accepts connections yet")
	}
	return nil
}

// portsInUseLike returns the TCP ports that clients use on the nodes of a pool, for one of them that accepts on none.
func (p *planner) portsInUseLike(n *node) (ports []int32) {
	for _, other := range p.nodes {
		if other.Update == n.Update && other.eligible() {
			for _, use := range other.LastReport().PortsInUse {
				if use.Protocol == corev1.ProtocolTCP && !slices.Contains(ports, use.Port) {
					ports = append(ports, use.Port)
				}
			}
		}
	}
	slices.Sort(ports)
	return ports
}
