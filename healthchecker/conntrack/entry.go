package conntrack

import (
	"encoding/binary"
	"iter"
	"net/netip"
	"time"
)

// Numbers from the kernel's nfnetlink_conntrack.h. The libraries that know them hold a whole dump in memory, which on
// a busy node is several times what the checker may use, so the few fields that matter are read here in place.
const (
	attrTupleOrig  = 1
	attrTupleReply = 2
	attrStatus     = 3
	attrProtoInfo  = 4
	attrTimeout    = 7
	attrZone       = 18
	attrFilter     = 25

	tupleIP    = 1
	tupleProto = 2

	ipV4Source      = 1
	ipV4Destination = 2
	ipV6Source      = 3
	ipV6Destination = 4

	protoNumber          = 1
	protoSourcePort      = 2
	protoDestinationPort = 3

	protoInfoTCP = 1
	tcpInfoState = 1

	filterOrigFlags       = 1
	filterProtoNumber     = 1 << 3
	filterDestinationPort = 1 << 5

	statusSeenReply = 1 << 1
	statusAssured   = 1 << 2

	tcpSynReceived = 2
	tcpEstablished = 3
	tcpCloseWait   = 5
	tcpTimeWait    = 7
	tcpClose       = 8

	messageHeaderSize   = 16
	netfilterHeaderSize = 4
	attrHeaderSize      = 4
	attrTypeMask        = 0x3fff
)

type tuple struct {
	source, destination netip.AddrPort
	protocol            uint8
}

// entry is one tracked connection. Its reply comes from wherever DNAT has sent it.
type entry struct {
	original, reply tuple
	status          uint32
	tcpState        uint8
	timeout         time.Duration
}

func (e entry) assured() bool { return e.status&statusAssured != 0 }

// open includes a connection whose client has closed its half, and may still be waiting for the response.
func (e entry) open() bool { return e.tcpState >= tcpEstablished && e.tcpState <= tcpCloseWait }

func align(size int) int { return (size + 3) &^ 3 }

type message struct {
	kind, flags uint16
	body        []byte
}

func messages(data []byte) iter.Seq[message] {
	return func(yield func(message) bool) {
		for len(data) >= messageHeaderSize {
			size := int(binary.NativeEndian.Uint32(data))
			if size < messageHeaderSize || size > len(data) {
				return
			}
			if !yield(message{binary.NativeEndian.Uint16(data[4:]), binary.NativeEndian.Uint16(data[6:]), data[messageHeaderSize:size]}) {
				return
			}
			data = data[min(align(size), len(data)):]
		}
	}
}

// attribute returns the value of the attribute that path leads to, or nil.
func attribute(data []byte, path ...uint16) []byte {
	for len(data) >= attrHeaderSize {
		size := int(binary.NativeEndian.Uint16(data))
		if size < attrHeaderSize || size > len(data) {
			return nil
		}
		switch {
		case binary.NativeEndian.Uint16(data[2:])&attrTypeMask != path[0]:
			data = data[min(align(size), len(data)):]
		case len(path) == 1:
			return data[attrHeaderSize:size]
		default:
			data, path = data[attrHeaderSize:size], path[1:]
		}
	}
	return nil
}

// number reads a value in network byte order. A missing one is zero.
func number(value []byte) (n uint32) {
	for _, b := range value {
		n = n<<8 | uint32(b)
	}
	return n
}

func parseTuple(data []byte) tuple {
	end := func(v4, v6, port uint16) netip.AddrPort {
		address, ok := netip.AddrFromSlice(attribute(data, tupleIP, v4))
		if !ok {
			address, _ = netip.AddrFromSlice(attribute(data, tupleIP, v6))
		}
		return netip.AddrPortFrom(address, uint16(number(attribute(data, tupleProto, port))))
	}
	return tuple{
		source:      end(ipV4Source, ipV6Source, protoSourcePort),
		destination: end(ipV4Destination, ipV6Destination, protoDestinationPort),
		protocol:    uint8(number(attribute(data, tupleProto, protoNumber))),
	}
}

func parseEntry(body []byte) (entry, bool) {
	data := body[min(netfilterHeaderSize, len(body)):]
	e := entry{
		original: parseTuple(attribute(data, attrTupleOrig)),
		reply:    parseTuple(attribute(data, attrTupleReply)),
		status:   number(attribute(data, attrStatus)),
		tcpState: uint8(number(attribute(data, attrProtoInfo, protoInfoTCP, tcpInfoState))),
		timeout:  time.Duration(number(attribute(data, attrTimeout))) * time.Second,
	}
	return e, e.original.source.IsValid() && e.original.destination.IsValid() && e.reply.source.IsValid()
}
