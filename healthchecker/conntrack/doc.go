// Package conntrack sees a node's connections through the kernel's connection tracking, which, unlike the socket
// tables, also shows short connections and those that DNAT sends to a pod.
package conntrack

import (
	"net/netip"
	"time"
)

// Observer hears of connections as they happen. It must not call back into the Sensor.
type Observer interface {
	// Attempted is an attempt to connect to a health port.
	Attempted(from netip.AddrPort, port uint16)
	// Connection is a completed TCP handshake, or a new UDP flow, on a traffic port.
	Connection(from netip.Addr, port uint16)
	// PortUsed is an attempt to connect to one of the sampled ports.
	PortUsed(port Port)
	// PodConnection is a new connection to one of the followed pods, on any port.
	PodConnection(to netip.Addr)
	// StandInReached is a connection that was diverted to a stand-in and got there.
	StandInReached(flow Flow)
	// Missed means that the kernel has dropped events.
	Missed()
}

// Dump is one reading of the table.
type Dump struct {
	Open int
	// OpenPorts are the numbers of the ports that have those connections.
	OpenPorts []int32
	// ByPort counts the connections that are open or have lately closed.
	ByPort map[Port]int
	// Closed holds the connections that ended in the last seconds, if they were asked for.
	Closed []Closed
}

// Closed is a connection that has ended.
type Closed struct {
	From netip.Addr
	At   time.Time
}

// Flow is one entry of the table.
type Flow struct {
	// Asked is what the client called, and Served where DNAT led that. Replies go to ReplyTo.
	Asked, Served, ReplyTo netip.AddrPort
	// Each of these says whether the client, Asked or ReplyTo has one of the node's own addresses.
	FromNode, ToNode, RepliesToNode bool
	UDP                             bool
	// Used means that both ends have had their say, and Open that a TCP connection has yet to end.
	Used, Open bool
}
