package nat

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"slices"
	"time"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/diversion"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/netadmin"
	"github.com/mumoshu/ingress-daemonset-controller/internal/pathtest"
)

const (
	// priority comes before the rules of kube-proxy and of a host port, which have -100. The first to translate wins.
	priority = -110
	// metaTime is NFT_META_TIME_NS, which the library lacks.
	metaTime expr.MetaKey = 30

	destinationPortAt, tcpFlagsAt, udpPayloadAt = 2, 13, 8
	tcpSYN, tcpACK                              = 0x02, 0x10
	optionSegmentSize, optionValueAt            = 2, 2
)

// Apply makes a table hold these rules and no others, in one transaction. They stop working at expiry, by themselves.
func Apply(name string, rules diversion.Rules, expiry time.Time) error {
	conn, err := nftables.New()
	if err != nil {
		return err
	}
	table := &nftables.Table{Family: nftables.TableFamilyINet, Name: name}
	if !rules.Table {
		conn.DelTable(table)
		if err := netadmin.Run(conn.Flush); !errors.Is(err, unix.ENOENT) {
			return err
		}
		return nil
	}
	chain := conn.AddChain(&nftables.Chain{
		Table: conn.AddTable(table), Name: "prerouting", Type: nftables.ChainTypeNAT, Hooknum: nftables.ChainHookPrerouting, Priority: nftables.ChainPriorityRef(priority),
	})
	conn.FlushChain(chain)
	for _, standIn := range rules.StandIn {
		for _, port := range rules.Ports {
			if host, _ := netip.ParseAddr(port.HostIP); !host.IsValid() || host.Is4() == standIn.Is4() && !host.IsLoopback() {
				conn.AddRule(&nftables.Rule{Table: table, Chain: chain, Exprs: slices.Concat(
					to(standIn, host, port), newConnection(port.Protocol, rules.Clients), until(expiry), translate(standIn, port.PodPort),
				)})
			}
		}
	}
	return netadmin.Run(conn.Flush)
}

func equals(value ...byte) *expr.Cmp { return &expr.Cmp{Op: expr.CmpOpEq, Register: 1, Data: value} }

func transport(offset, length uint32) *expr.Payload {
	return &expr.Payload{DestRegister: 1, Base: expr.PayloadBaseTransportHeader, Offset: offset, Len: length}
}

func bigEndian(number int32) []byte { return binary.BigEndian.AppendUint16(nil, uint16(number)) }

// familyOf also returns where the destination address lies in a packet of that family.
func familyOf(address netip.Addr) (family byte, destinationAt uint32) {
	if address.Is4() {
		return unix.NFPROTO_IPV4, 16
	}
	return unix.NFPROTO_IPV6, 24
}

// to matches a port on one address of the node, or with none on all of the stand-in's family.
func to(standIn, host netip.Addr, port v1alpha1.DivertedPort) []expr.Any {
	family, destinationAt := familyOf(standIn)
	protocol := byte(unix.IPPROTO_TCP)
	if port.Protocol == corev1.ProtocolUDP {
		protocol = unix.IPPROTO_UDP
	}
	matches := []expr.Any{
		&expr.Meta{Key: expr.MetaKeyNFPROTO, Register: 1}, equals(family),
		&expr.Meta{Key: expr.MetaKeyL4PROTO, Register: 1}, equals(protocol),
		transport(destinationPortAt, 2), equals(bigEndian(port.Port)...),
	}
	if host.IsValid() {
		return append(matches, &expr.Payload{DestRegister: 1, Base: expr.PayloadBaseNetworkHeader, Offset: destinationAt, Len: uint32(host.BitLen() / 8)}, equals(host.AsSlice()...))
	}
	return append(matches, &expr.Fib{Register: 1, FlagDADDR: true, ResultADDRTYPE: true}, equals(binary.NativeEndian.AppendUint32(nil, unix.RTN_LOCAL)...))
}

// newConnection asks for a SYN, because a connection that the kernel first tracks in mid-stream passes a NAT chain too.
func newConnection(protocol corev1.Protocol, clients bool) []expr.Any {
	syn := []expr.Any{
		transport(tcpFlagsAt, 1), &expr.Bitwise{SourceRegister: 1, DestRegister: 1, Len: 1, Mask: []byte{tcpSYN | tcpACK}, Xor: []byte{0}}, equals(tcpSYN),
	}
	switch udp := protocol == corev1.ProtocolUDP; {
	case udp && clients:
		return nil
	case udp:
		return []expr.Any{transport(udpPayloadAt, uint32(len(pathtest.Payload))), equals([]byte(pathtest.Payload)...)}
	case clients:
		return syn
	}
	return append(syn, &expr.Exthdr{DestRegister: 1, Op: expr.ExthdrOpTcpopt, Type: optionSegmentSize, Offset: optionValueAt, Len: 2}, equals(bigEndian(pathtest.SegmentSize)...))
}

func until(expiry time.Time) []expr.Any {
	return []expr.Any{
		&expr.Meta{Key: metaTime, Register: 1},
		&expr.Byteorder{SourceRegister: 1, DestRegister: 1, Op: expr.ByteorderHton, Len: 8, Size: 8},
		&expr.Cmp{Op: expr.CmpOpLt, Register: 1, Data: binary.BigEndian.AppendUint64(nil, uint64(expiry.UnixNano()))},
	}
}

func translate(address netip.Addr, port int32) []expr.Any {
	family, _ := familyOf(address)
	return []expr.Any{
		&expr.Immediate{Register: 1, Data: address.AsSlice()}, &expr.Immediate{Register: 2, Data: bigEndian(port)},
		&expr.NAT{Type: expr.NATTypeDestNAT, Family: uint32(family), RegAddrMin: 1, RegProtoMin: 2, Specified: true},
	}
}
