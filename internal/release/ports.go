package release

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/evidence"
	"github.com/mumoshu/ingress-daemonset-controller/internal/gate"
)

// PortsKept holds every update while the revision gives up a host port that clients use on any node.
func (r *Release) PortsKept() *gate.Wait {
	if r.Failed() || r.Status.MayDropPorts == r.Status.UpdateRevision || r.droppedPort() == "" {
		return nil
	}
	return gate.For(v1alpha1.GatePorts, "revision %s drops %s: keep the port, or if that is meant, run \"kubectl ids promote %s\"", r.Status.UpdateRevision, r.droppedPort(), r.Set.Name).
		Stalls(v1alpha1.ReasonPortDropped)
}

func (r *Release) findDroppedPort() string {
	for _, n := range r.Nodes {
		if !n.Eligible() || !n.Outdated() || n.Retained {
			continue
		}
		before := cmp.Or(n.Running, n.LastGood())
		for _, port := range n.Target.ChangeFrom(before).DroppedPorts {
			if traffic := trafficOn(n, port); traffic != "" && slices.Contains(before.TrafficPorts(r.LB), port) {
				return fmt.Sprintf("port %d/%s, %s", port.Port, port.Protocol, traffic)
			}
		}
	}
	return ""
}

// trafficOn describes the traffic of a node's port. It is "" only if there is known to be none.
func trafficOn(n *Node, port v1alpha1.TrafficPort) string {
	report := n.LastReport()
	i := slices.IndexFunc(report.PortsInUse, func(use v1alpha1.PortUse) bool { return use.Port == port.Port && use.Protocol == port.Protocol })
	switch {
	case i >= 0 && report.PortsInUse[i].Connections > 0:
		return fmt.Sprintf("which has traffic: %d connections on %s were open or had lately closed", report.PortsInUse[i].Connections, n.Name)
	case i >= 0:
		return "which has had traffic on " + n.Name + " in the last ten minutes"
	case !n.hasChecker(), evidence.StateOf(report) == v1alpha1.TrafficBlind:
		return "and no health checker can see whether it has traffic on " + n.Name
	}
	return ""
}

// closedPort describes a port that served before and does not accept yet, unless the revision was let drop it.
func closedPort(n *Node) string {
	served, accepting, dropped := n.Entry.Before.AcceptingPorts, n.Report().AcceptingPorts, n.Running.ChangeFrom(n.LastGood()).DroppedPorts
	for _, port := range n.Running.TrafficPorts(n.release.LB) {
		if port.Protocol == corev1.ProtocolTCP && slices.Contains(served, port.Port) && !slices.Contains(dropped, port) && !slices.Contains(accepting, port.Port) {
			return fmt.Sprintf("port %d accepted connections before, and does not yet", port.Port)
		}
	}
	declaresTCP := slices.ContainsFunc(n.Running.TrafficPorts(n.release.LB), func(port v1alpha1.TrafficPort) bool { return port.Protocol == corev1.ProtocolTCP })
	if len(served) > 0 && len(accepting) == 0 && len(n.Running.HostPorts) > 0 && declaresTCP {
		return "none of its traffic ports accepts connections yet"
	}
	return ""
}

// PortsOfItsPool returns the TCP ports that clients use on nodes like this one, for a node that accepts on none. If those
// with its overrides show none, the others with its traffic ports will do.
func (n *Node) PortsOfItsPool() []int32 {
	r := n.release
	if ports := r.portsInUse(func(other *Node) bool { return other.Update == n.Update }); len(ports) > 0 || n.Update == nil {
		return ports
	}
	own := n.Update.TrafficPorts(r.LB)
	return r.portsInUse(func(other *Node) bool { return slices.Equal(other.Update.TrafficPorts(r.LB), own) })
}

func (r *Release) portsInUse(matches func(*Node) bool) (ports []int32) {
	for _, n := range r.Nodes {
		for _, use := range n.LastReport().PortsInUse {
			if use.Protocol == corev1.ProtocolTCP && !slices.Contains(ports, use.Port) && n.Eligible() && matches(n) {
				ports = append(ports, use.Port)
			}
		}
	}
	slices.Sort(ports)
	return ports
}

// AwaitsAccept reports whether a node is let into its load balancer outside any update, with a revision that has not proved
// itself, and has yet to serve. The user's DaemonSet gives a new node such a pod, and deleting a set ends its updates.
func (n *Node) AwaitsAccept() bool {
	switch r := n.release; {
	case !n.Deployed() || r.Trusted() && n.Runs(n.Update):
		return false
	case n.IngressNode == nil || !n.IngressNode.Spec.Attached && !n.InFlight():
		return r.Status.CurrentRevision != "" && len(n.PortsOfItsPool()) > 0
	}
	return n.IngressNode.Spec.AwaitAccept && n.LastReport().Verdict != v1alpha1.VerdictServing
}
