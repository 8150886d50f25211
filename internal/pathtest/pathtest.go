// Package pathtest sends the connections that show whether a node's data path follows a diversion. They are marked so that
// a rule can divert them and no client's, whatever NAT does to their source on the way.
package pathtest

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"sync"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

const (
	// SegmentSize marks a TCP connection. No link has it, and clamping only ever lowers a larger one.
	SegmentSize = 523
	// Payload marks a UDP datagram.
	Payload = "ids-test"

	// roundTime allows for one lost SYN, and for the other node's checker to report what it saw.
	roundTime = 1500 * time.Millisecond
)

// Send sends one connection to each target, and returns when the round is over. Only the target's own node can tell where a
// connection ended, so there is no result.
func Send(ctx context.Context, targets []v1alpha1.Endpoint) {
	ctx, cancel := context.WithTimeout(ctx, roundTime)
	defer cancel()
	var sending sync.WaitGroup
	for _, target := range targets {
		if address, err := netip.ParseAddr(target.Address); err == nil {
			sending.Go(func() {
				send(ctx, netip.AddrPortFrom(address, uint16(target.Port)), target.Protocol == corev1.ProtocolUDP)
			})
		}
	}
	sending.Wait()
	<-ctx.Done()
}

func send(ctx context.Context, to netip.AddrPort, udp bool) {
	network, dialer := "udp", net.Dialer{}
	if !udp {
		network, dialer.Control = "tcp", mark
	}
	conn, err := dialer.DialContext(ctx, network, to.String())
	if err != nil {
		return
	}
	defer conn.Close()
	if udp {
		_, _ = conn.Write([]byte(Payload))
	}
}

func mark(_, _ string, socket syscall.RawConn) (err error) {
	return errors.Join(socket.Control(func(fd uintptr) {
		err = syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_MAXSEG, SegmentSize)
	}), err)
}
