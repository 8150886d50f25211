package healthchecker

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/conntrack"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/exitguard"
	"github.com/mumoshu/ingress-daemonset-controller/internal/prestop"
)

// hookServer holds the proxies' preStop hooks until the exit guard releases them. It outlives a pass, and is safe for
// concurrent use.
type hookServer struct {
	loopback netip.AddrPort
	// onNode are the choices for pods that cannot reach the node's loopback. One is held only while there is such a pod.
	onNode  []netip.AddrPort
	changed signal

	mutex sync.Mutex
	guard exitguard.Guard
	// decided is closed, and replaced, whenever hooks may have been released. It is nil once the server has retired.
	decided  chan struct{}
	counting bool

	// open belongs to the checker's loop.
	open      map[netip.AddrPort]*net.TCPListener
	accepting sync.WaitGroup
	callers   callers
}

func newHookServer(o options, changed signal) *hookServer {
	return &hookServer{
		loopback: prestop.LoopbackAddress(o.namespace, o.set), onNode: prestop.NodeAddresses(o.namespace, o.set, o.nodeIPs[0]),
		changed: changed, decided: make(chan struct{}), open: map[netip.AddrPort]*net.TCPListener{},
	}
}

// with runs a function on the guard.
func (h *hookServer) with(do func(*exitguard.Guard)) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	do(&h.guard)
}

// tell gives the guard an input, and has its consequences drawn.
func (h *hookServer) tell(input func(*exitguard.Guard)) {
	h.with(input)
	h.changed.raise()
}

// adopt starts to serve a listener, if it is on one of this server's addresses.
func (h *hookServer) adopt(listener *net.TCPListener) bool {
	address := unmapped(listener.Addr())
	if address != h.loopback && !slices.Contains(h.onNode, address) {
		return false
	}
	h.open[address] = listener
	h.accepting.Go(func() { acceptAll(listener, func(conn *net.TCPConn) { h.accept(conn, address == h.loopback) }) })
	return true
}

// listen opens and closes the listeners, and says why one that is needed cannot be had.
func (h *hookServer) listen() error {
	var overNetwork bool
	h.with(func(g *exitguard.Guard) { overNetwork = len(g.Callers()) > 0 })
	if overNetwork {
		return errors.Join(h.listenOnOne(h.loopback), h.listenOnOne(h.onNode...))
	}
	for _, address := range h.onNode {
		if listener := h.open[address]; listener != nil {
			_ = listener.Close()
			delete(h.open, address)
		}
	}
	return h.listenOnOne(h.loopback)
}

func (h *hookServer) listenOnOne(choices ...netip.AddrPort) (err error) {
	if slices.ContainsFunc(choices, func(address netip.AddrPort) bool { return h.open[address] != nil }) {
		return nil
	}
	for _, address := range choices {
		var listener *net.TCPListener
		if listener, err = net.ListenTCP("tcp", net.TCPAddrFromAddrPort(address)); err == nil {
			h.adopt(listener)
			break
		}
	}
	return err
}

// accept turns strangers away before they take any room, in which they could displace a hook that waits.
func (h *hookServer) accept(conn *net.TCPConn, onLoopback bool) {
	known := onLoopback
	h.with(func(g *exitguard.Guard) {
		known = known || slices.Contains(g.Callers(), unmapped(conn.RemoteAddr()).Addr())
	})
	if !known {
		_ = conn.Close()
		return
	}
	h.callers.serve(conn, func() {
		request, err := http.ReadRequest(bufio.NewReader(io.LimitReader(conn, maxRequestSize)))
		if err != nil {
			return
		}
		answer := response("200 OK", "The pod may stop", false)
		if !h.hold(prestop.ParseCall(request.URL)) {
			answer = response("404 Not Found", prestop.ErrUnknownPod.Error(), false)
		}
		_ = conn.SetDeadline(time.Now().Add(callTimeout))
		_, _ = conn.Write(answer)
	})
}

// hold returns once the caller may stop, or at once with false if it is none of this set's pods.
func (h *hookServer) hold(call prestop.Call) bool {
	var hook *exitguard.Hook
	h.tell(func(g *exitguard.Guard) { hook = g.Receive(call, time.Now()) })
	for hook != nil {
		h.mutex.Lock()
		released, decided := hook.Released(), h.decided
		h.mutex.Unlock()
		switch {
		case released:
			time.Sleep(time.Duration(call.SleepSeconds) * time.Second)
			return true
		case decided == nil:
			// The kubelet does not call again, so the wait goes on at the checker that has taken over, if there is one.
			return call.Send(context.Background(), h.loopback) == nil
		}
		<-decided
	}
	return false
}

// decide releases the hooks whose wait is over, starts the drain requests and the count that are due, and returns when to decide again.
func (h *hookServer) decide(ctx context.Context, spec *v1alpha1.IngressNodeSpec, report *v1alpha1.IngressNodeStatus, sensor *conntrack.Sensor, heard time.Time) time.Time {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	wake := h.guard.Decide(spec, report, heard)
	close(h.decided)
	h.decided = make(chan struct{})
	if settings := spec.ExitGuard; settings != nil && settings.DrainRequest != nil {
		for _, addresses := range h.guard.DrainsDue() {
			go sendDrain(ctx, addresses, *settings.DrainRequest)
		}
	}
	if h.guard.CountDue(heard) && !h.counting {
		h.counting = true
		go h.count(sensor)
	}
	return wake
}

func (h *hookServer) count(sensor *conntrack.Sensor) {
	began := time.Now()
	open, _ := sensor.OpenByPod() // With no count, open connections get their whole time.
	sensor.Flush()
	h.tell(func(g *exitguard.Guard) {
		h.counting = false
		g.Counted(open, began, time.Now())
	})
}

// retire closes the listeners, and passes the hooks that still wait on to whoever has them now.
func (h *hookServer) retire() {
	for _, listener := range h.open {
		_ = listener.Close()
	}
	h.accepting.Wait()
	h.mutex.Lock()
	defer h.mutex.Unlock()
	close(h.decided)
	h.decided = nil
}

func unmapped(address net.Addr) netip.AddrPort {
	tcp, _ := address.(*net.TCPAddr)
	return netip.AddrPortFrom(tcp.AddrPort().Addr().Unmap().WithZone(""), tcp.AddrPort().Port())
}
