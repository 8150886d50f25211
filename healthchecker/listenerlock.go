package healthchecker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/evaluator"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/probes"
)

// The one byte that a visitor sends. Checkers of different versions speak this protocol to each other.
const (
	askToSucceed = 'S'
	askToWait    = 'W'
	// challenged is the holder's answer to askToSucceed. Random bytes follow it.
	challenged = 'C'

	handoverTimeout = 5 * time.Second
	maxHandedPorts  = 128
	maxHandoffSize  = 1 << 20
)

// listenerLock is the right to hold one set's ports on one node and to write its status. It is an abstract Unix socket: pods on
// the host network share those, only one process can bind one, and the kernel frees it when that process dies. So two
// checkers agree on who is in charge at once, and without the API server.
type listenerLock struct {
	listener *net.UnixListener
	// handoff is nil unless a predecessor handed the lock over.
	handoff *handoff
}

// handoff is what a checker hands to its successor.
type handoff struct {
	Memory evaluator.Memory `json:"memory"`
	Ports  []probes.Port    `json:"ports"`

	listeners []*net.TCPListener
}

func lockAddress(o options) *net.UnixAddr {
	return &net.UnixAddr{Net: "unix", Name: "@" + v1alpha1.Group + "/" + v1alpha1.Hash(o.namespace, o.set, o.node)}
}

// takeLock returns once the lock is ours. It takes a free one at once, and asks for a taken one after ready closes. With
// a nil ready it waits for the holder to die.
func takeLock(ctx context.Context, address *net.UnixAddr, ready <-chan struct{}, secret func() types.UID) (*listenerLock, error) {
	for pause := time.Millisecond; ; pause = min(2*pause, time.Second) {
		if listener, err := net.ListenUnix("unix", address); err == nil {
			return &listenerLock{listener: listener}, nil
		}
		began := time.Now()
		taken, err := visit(ctx, address, ready, secret)
		if taken != nil {
			return taken, nil
		}
		if err != nil && pause == time.Second {
			logr.FromContextOrDiscard(ctx).Error(err, "Cannot reach the checker that holds this node's ports; deleting its pod frees them")
		}
		if err == nil && time.Since(began) > time.Second {
			pause = time.Millisecond
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pause):
		}
	}
}

func visit(ctx context.Context, address *net.UnixAddr, ready <-chan struct{}, secret func() types.UID) (*listenerLock, error) {
	conn, err := net.DialUnix("unix", nil, address)
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close() }()
	if err := sameUser(conn); err != nil {
		return nil, err
	}
	select {
	case <-ready:
		return succeed(conn, secret())
	default:
	}
	if _, err := conn.Write([]byte{askToWait}); err != nil {
		return nil, err
	}
	left := make(chan struct{})
	go func() {
		_, _ = conn.Read(make([]byte, 1))
		close(left)
	}()
	select {
	case <-left:
	case <-ready:
	case <-ctx.Done():
	}
	return nil, nil
}

func succeed(conn *net.UnixConn, secret types.UID) (*listenerLock, error) {
	if err := conn.SetDeadline(time.Now().Add(handoverTimeout)); err != nil {
		return nil, err
	}
	if _, err := conn.Write([]byte{askToSucceed}); err != nil {
		return nil, err
	}
	first, sockets, err := receiveListeners(conn)
	if err == nil && first == challenged {
		if err = answerChallenge(conn, secret); err == nil {
			_, sockets, err = receiveListeners(conn)
		}
	}
	l := &handoff{}
	if err == nil {
		err = json.NewDecoder(io.LimitReader(conn, maxHandoffSize)).Decode(l)
	}
	var listener *net.UnixListener
	for _, socket := range sockets {
		switch socket := socket.(type) {
		case *net.UnixListener:
			listener = socket
		case *net.TCPListener:
			l.listeners = append(l.listeners, socket)
		}
	}
	if err == nil && (listener == nil || len(l.listeners) != len(l.Ports)) {
		err = errors.New("its sockets do not match its ports")
	}
	if err != nil {
		for _, socket := range sockets {
			_ = socket.Close()
		}
		return nil, fmt.Errorf("taking over from the running checker: %w", err)
	}
	return &listenerLock{listener: listener, handoff: l}, nil
}

// admit sends each checker that asks for the lock to successors, and keeps the others waiting until ctx ends.
func (s *listenerLock) admit(ctx context.Context, successors chan<- *net.UnixConn, secret func() types.UID) {
	for {
		conn, err := s.listener.AcceptUnix()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(acceptRetry)
			continue
		}
		go func() {
			stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
			defer stop()
			defer func() { _ = conn.Close() }()
			wish := make([]byte, 1)
			if sameUser(conn) != nil {
				return
			}
			if _, err := conn.Read(wish); err == nil && wish[0] == askToSucceed {
				if !meetsChallenge(conn, secret()) {
					return
				}
				select {
				case successors <- conn:
				case <-ctx.Done():
				}
			}
			// Either side closing the connection ends the visit.
			_, _ = conn.Read(wish)
		}()
	}
}

// handOver passes on the very sockets, so that no probe meets a gap and none is lost in an accept queue.
func (s *listenerLock) handOver(to *net.UnixConn, memory evaluator.Memory, open map[*net.TCPListener]probes.Port) error {
	l, sockets := handoff{Memory: memory}, []syscall.Conn{s.listener}
	for listener, port := range open {
		l.Ports, sockets = append(l.Ports, port), append(sockets, listener)
	}
	if err := to.SetWriteDeadline(time.Now().Add(handoverTimeout)); err != nil {
		return err
	}
	if err := sendListeners(to, sockets); err != nil {
		return err
	}
	return json.NewEncoder(to).Encode(l)
}

func sendListeners(to *net.UnixConn, sockets []syscall.Conn) error {
	var fds []int
	for _, socket := range sockets {
		raw, err := socket.SyscallConn()
		if err != nil {
			return err
		}
		// The number stays good after Control, since only the caller closes these sockets.
		if err := raw.Control(func(fd uintptr) { fds = append(fds, int(fd)) }); err != nil {
			return err
		}
	}
	_, _, err := to.WriteMsgUnix([]byte{0}, syscall.UnixRights(fds...), nil)
	return err
}

func receiveListeners(from *net.UnixConn) (first byte, sockets []net.Listener, err error) {
	data, control := make([]byte, 1), make([]byte, syscall.CmsgSpace(4*maxHandedPorts))
	_, size, _, _, err := from.ReadMsgUnix(data, control)
	if err != nil {
		return 0, nil, err
	}
	messages, err := syscall.ParseSocketControlMessage(control[:size])
	for _, message := range messages {
		fds, parsing := syscall.ParseUnixRights(&message)
		err = errors.Join(err, parsing)
		for _, fd := range fds {
			file := os.NewFile(uintptr(fd), "listener")
			socket, wrapping := net.FileListener(file)
			if err = errors.Join(err, wrapping, file.Close()); wrapping == nil {
				sockets = append(sockets, socket)
			}
		}
	}
	return data[0], sockets, err
}
