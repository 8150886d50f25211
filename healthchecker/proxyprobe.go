package healthchecker

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"sync"
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/evaluator"
	"github.com/mumoshu/ingress-daemonset-controller/internal/alarm"
)

const proxyProbeTimeout = 2 * time.Second

// probeProxy starts the liveness probe, if it is due. The caller holds the mutex.
func (c *checker) probeProxy(ctx context.Context, clock *alarm.Clock) {
	if ports := c.liveness.Due(clock); len(ports) > 0 {
		c.errands.Go(func() {
			answered := portsWhere(ports, func(port int32) bool { return c.answers(ctx, port) })
			c.tell(func(*evaluator.Evaluator, time.Time) { c.liveness.Done(answered) })
		})
	}
}

// answers sends nothing and hangs up. The kernel accepts connections for a process that hangs, but only one that runs
// hangs up in turn, whatever its protocol.
func (c *checker) answers(ctx context.Context, port int32) bool {
	conn := c.connect(ctx, port)
	if conn == nil {
		return false
	}
	defer func() { _ = conn.Close() }()
	// A failure of either shows in the read.
	_, _ = conn.SetDeadline(time.Now().Add(proxyProbeTimeout)), conn.CloseWrite()
	_, err := conn.Read(make([]byte, 1))
	return !errors.Is(err, os.ErrDeadlineExceeded)
}

// hangUp closes a connection, and reports whether there was one.
func hangUp(conn *net.TCPConn) bool {
	if conn != nil {
		_ = conn.Close()
	}
	return conn != nil
}

// dialTCP returns nil if the address does not accept.
func dialTCP(ctx context.Context, address netip.AddrPort) *net.TCPConn {
	conn, _ := (&net.Dialer{Timeout: dialTimeout}).DialTCP(ctx, "tcp", netip.AddrPort{}, address)
	return conn
}

// connect dials the node's own addresses and not loopback, which a hostPort may not cover. It returns nil if none accepts.
func (c *checker) connect(ctx context.Context, port int32) *net.TCPConn {
	for _, address := range c.options.nodeIPs {
		if conn := dialTCP(ctx, netip.AddrPortFrom(address, uint16(port))); conn != nil {
			return conn
		}
	}
	return nil
}

// portsWhere tries all ports at once.
func portsWhere(ports []int32, passes func(int32) bool) (passed []int32) {
	results := make([]bool, len(ports))
	var trying sync.WaitGroup
	for i, port := range ports {
		trying.Go(func() { results[i] = passes(port) })
	}
	trying.Wait()
	for i, port := range ports {
		if results[i] {
			passed = append(passed, port)
		}
	}
	return passed
}
