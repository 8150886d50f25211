package healthchecker

import (
	"bufio"
	"container/list"
	"errors"
	"io"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/evaluator"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/probes"
)

const (
	maxCallers  = 256
	callTimeout = 2 * time.Second
	// maxLeftover is how much of a request body is read and thrown away.
	maxLeftover = 64 << 10
)

var readers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, maxRequestSize) }}

// callers bounds the open connections. A probe takes a moment, so when there are too many the oldest goes: turning the
// newest away would let idle connections take the node out of its load balancer.
type callers struct {
	mutex sync.Mutex
	open  list.List
	busy  sync.WaitGroup
}

func (c *callers) serve(conn *net.TCPConn, answer func()) {
	c.mutex.Lock()
	if c.open.Len() >= maxCallers {
		_ = c.open.Remove(c.open.Front()).(*net.TCPConn).Close()
	}
	place := c.open.PushBack(conn)
	c.mutex.Unlock()

	c.busy.Go(func() {
		// Whatever goes wrong with a caller's connection is that caller's to notice.
		_ = conn.SetDeadline(time.Now().Add(callTimeout))
		answer()
		// Closing with unread bytes sends a reset, which can overtake the answer.
		_ = conn.CloseWrite()
		_, _ = io.CopyN(io.Discard, conn, maxLeftover)
		_ = conn.Close()
		c.mutex.Lock()
		c.open.Remove(place)
		c.mutex.Unlock()
	})
}

func (c *checker) answer(conn *net.TCPConn, port probes.Port) {
	from := unmapped(conn.RemoteAddr())
	if !from.IsValid() {
		_ = conn.Close()
		return
	}
	if port.Agent {
		c.callers.serve(conn, func() { c.answerAgent(conn, from.Addr(), port.Number) })
		return
	}
	c.tell(func(e *evaluator.Evaluator, now time.Time) { e.Probes.Accepted(from, port.Number, now) })
	c.callers.serve(conn, func() { c.answerHTTP(conn, from.Addr(), port.Number) })
}

func (c *checker) answerHTTP(conn net.Conn, from netip.Addr, port int32) {
	switch request, err := readFrom(conn); {
	case errors.Is(err, errNoRequest):
		c.metrics.probed(v1alpha1.ProbeTCP, true)
		c.tell(func(e *evaluator.Evaluator, now time.Time) { e.Probes.TCPCheck(from, port, now) })
	case errors.Is(err, errTooLarge):
		_, _ = conn.Write(response("431 Request Header Fields Too Large", err.Error(), false))
	case err == nil && request.bare:
		// Only a closed port is a failure to such a prober, as to a TCP check.
		var answer probes.Answer
		c.tell(func(e *evaluator.Evaluator, now time.Time) {
			e.Probes.TCPCheck(from, port, now)
			answer = probes.Answer{OK: e.Probes.Serving(), Reason: string(e.Verdict())}
		})
		c.metrics.probed(v1alpha1.ProbeHTTP, answer.OK)
		_, _ = conn.Write(request.response(answer))
	case err == nil:
		answer := c.reply(from, port, request.state)
		_ = conn.SetDeadline(time.Now().Add(callTimeout))
		c.metrics.probed(v1alpha1.ProbeHTTP, answer.OK)
		_, _ = conn.Write(request.response(answer))
	}
}

// answerAgent never says "ready", which would cancel an operator's own maint or drain.
func (c *checker) answerAgent(conn net.Conn, from netip.Addr, port int32) {
	// The write cannot block, and doing it here keeps the recorded view equal to the last answer sent.
	c.tell(func(e *evaluator.Evaluator, now time.Time) {
		word := "down\n"
		if e.Probes.Serving() {
			word = "up\n"
		}
		if _, err := io.WriteString(conn, word); err == nil {
			c.metrics.probed(v1alpha1.ProbeAgent, e.Probes.Serving())
			e.Probes.AgentPolled(from, port, now)
		}
	})
}
