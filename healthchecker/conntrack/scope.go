package conntrack

import (
	"net/netip"
	"slices"
	"syscall"
)

// Port is a port number with its IP protocol.
type Port struct {
	Number   uint16
	Protocol uint8
}

// Scope says which connections matter.
type Scope struct {
	HealthPorts []uint16
	// TrafficPorts is empty at rest.
	TrafficPorts []Port
	// Sampled are traffic ports of which any one connection is wanted, at rest too.
	Sampled []Port
	// PodIPs are the addresses of the proxy pods that still exist, terminating ones included.
	PodIPs []netip.Addr
	// Followed are the addresses of pods whose connections are told apart. It is empty unless one of them is stopping.
	Followed []netip.Addr
	// StandIn are the addresses of a stand-in while test connections to the Tested ports should reach it.
	StandIn []netip.Addr
	Tested  []Port
}

func (s Scope) equal(other Scope) bool {
	return slices.Equal(s.HealthPorts, other.HealthPorts) && slices.Equal(s.TrafficPorts, other.TrafficPorts) &&
		slices.Equal(s.Sampled, other.Sampled) && slices.Equal(s.PodIPs, other.PodIPs) && slices.Equal(s.Followed, other.Followed) &&
		slices.Equal(s.StandIn, other.StandIn) && slices.Equal(s.Tested, other.Tested)
}

// aim is a Scope on one node.
type aim struct {
	Scope
	// local holds what the node delivers to itself, which may include a load balancer's own address.
	local []netip.Prefix
}

func (a aim) isLocal(address netip.Addr) bool {
	return slices.ContainsFunc(a.local, func(prefix netip.Prefix) bool { return prefix.Contains(address) })
}

func (e entry) port() Port { return Port{e.original.destination.Port(), e.original.protocol} }

// isTraffic reports whether the entry runs from another machine to a proxy on this one. That leaves out the kubelet's
// probes, the checker's dials, what the proxy opens to its backends, and what the node merely forwards.
func (a aim) isTraffic(e entry) bool { return a.reachesProxy(e, a.TrafficPorts) }

func (a aim) reachesProxy(e entry, ports []Port) bool {
	asked, served := e.original.destination, e.reply.source
	switch {
	case !slices.Contains(ports, e.port()) || a.isLocal(e.original.source.Addr()):
		return false
	case a.isLocal(served.Addr()):
		// A Service may lead from a traffic port to another process here, as the API server's does.
		return a.isLocal(asked.Addr()) || slices.Contains(ports, Port{served.Port(), e.original.protocol})
	}
	// An entry outlives a pod that vanished by days.
	return asked.Addr() != served.Addr() && slices.Contains(a.PodIPs, served.Addr())
}

// translated reports whether a Service or a host port led the connection to where it went.
func (e entry) translated() bool { return e.original.destination != e.reply.source }

// isFollowed reports whether the entry leads to a followed pod, and is not one of the kubelet's probes.
func (a aim) isFollowed(e entry) bool {
	return slices.Contains(a.Followed, e.reply.source.Addr()) && (e.translated() || !a.isLocal(e.original.source.Addr()))
}

func (a aim) flow(e entry) Flow {
	udp := e.original.protocol == syscall.IPPROTO_UDP
	return Flow{
		Asked: e.original.destination, Served: e.reply.source, ReplyTo: e.reply.destination,
		FromNode: a.isLocal(e.original.source.Addr()), ToNode: a.isLocal(e.original.destination.Addr()), RepliesToNode: a.isLocal(e.reply.destination.Addr()),
		UDP: udp, Used: e.assured() || udp && e.status&statusSeenReply != 0, Open: !udp && e.open(),
	}
}
