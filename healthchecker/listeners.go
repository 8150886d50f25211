package healthchecker

import (
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/evaluator"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/probes"
)

const (
	listenRetry = 250 * time.Millisecond
	acceptRetry = 10 * time.Millisecond
)

// listeners holds the open ports. They are never shared: a successor is handed these very sockets, so any other
// process, another set's checker included, is refused the port by the kernel.
type listeners struct {
	// host is empty, since some load balancers address their probes to their own IP. Tests narrow it.
	host      string
	answer    func(*net.TCPConn, probes.Port)
	open      map[probes.Port]*net.TCPListener
	accepting sync.WaitGroup
}

// apply opens and closes ports, tells the evaluator how that went, and reports whether all are as it wants them.
func (l *listeners) apply(ctx context.Context, e *evaluator.Evaluator, now time.Time) (held bool) {
	wanted := e.Probes.Ports(now)
	for port, listener := range l.open {
		if !slices.Contains(wanted, port) {
			_ = listener.Close()
			delete(l.open, port)
		}
	}
	held = true
	for _, port := range wanted {
		if port.Closed || l.open[port] != nil {
			continue
		}
		config := net.ListenConfig{KeepAlive: -1}
		config.SetMultipathTCP(false)
		listener, err := config.Listen(ctx, "tcp", net.JoinHostPort(l.host, strconv.Itoa(int(port.Number))))
		if err != nil {
			e.Probes.SetPortError(port.Number, err.Error())
			held = false
			continue
		}
		e.Probes.SetPortError(port.Number, "")
		l.adopt(port, listener.(*net.TCPListener))
	}
	if !slices.Equal(wanted, e.Probes.Ports(now)) {
		// A port that has just been won may have to be closed, before any status says that it is.
		return l.apply(ctx, e, now)
	}
	return held
}

func (l *listeners) adopt(port probes.Port, listener *net.TCPListener) {
	l.open[port] = listener
	l.accepting.Go(func() { acceptAll(listener, func(conn *net.TCPConn) { l.answer(conn, port) }) })
}

// acceptAll returns once the listener is closed.
func acceptAll(listener *net.TCPListener, answer func(*net.TCPConn)) {
	for {
		switch conn, err := listener.AcceptTCP(); {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			time.Sleep(acceptRetry)
		default:
			answer(conn)
		}
	}
}

func (l *listeners) close() {
	for _, listener := range l.open {
		_ = listener.Close()
	}
	l.accepting.Wait()
}
