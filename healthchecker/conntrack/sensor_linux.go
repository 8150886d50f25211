package conntrack

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/netadmin"
)

const (
	receiveBuffer = 4 << 20
	// longestDrain is more events than the buffer holds, so a reader that gets there is not keeping up.
	longestDrain = 20000
	retryPause   = time.Second
	// addressesValidFor bounds how often connections that the node merely forwards have its addresses read.
	addressesValidFor = time.Second
)

// Sensor reports the connections within a Scope. It is safe for concurrent use.
type Sensor struct {
	observer Observer

	// mutex is held from reading an event until it is delivered, so that Flush leaves none on the way.
	mutex                sync.Mutex
	file                 *os.File
	socket               syscall.RawConn
	buffer               [4096]byte
	aim                  aim
	aimed, addressesRead time.Time
	err                  error
	seen                 uint64
}

// New returns a Sensor that sees nothing until it is aimed.
func New(observer Observer) *Sensor { return &Sensor{observer: observer} }

// Aim sets the scope, and says why the sensor is blind if it is. Repeating a scope costs next to nothing.
func (s *Sensor) Aim(scope Scope) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.aimed.IsZero() || !scope.equal(s.aim.Scope) || s.err != nil && time.Since(s.aimed) > retryPause {
		s.aim.Scope, s.aimed = scope, time.Now()
		s.err = s.subscribe()
	}
	return s.err
}

func (s *Sensor) subscribe() (err error) {
	if s.aim.local, err = localPrefixes(); err != nil {
		return fmt.Errorf("reading the node's addresses: %w", err)
	}
	if s.file == nil {
		if err := s.open(); err != nil {
			return err
		}
	}
	ports := slices.Clone(s.aim.HealthPorts)
	for _, port := range slices.Concat(s.aim.TrafficPorts, s.aim.Sampled, s.aim.Tested) {
		ports = append(ports, port.Number)
	}
	// At rest the kernel builds one event for each connection on the node, and not one for each change of its state.
	updates := unix.NETLINK_DROP_MEMBERSHIP
	if len(s.aim.TrafficPorts)+len(s.aim.Tested) > 0 {
		updates = unix.NETLINK_ADD_MEMBERSHIP
	}
	var joining error
	err = s.socket.Control(func(raw uintptr) {
		fd := int(raw)
		joining = netadmin.Run(func() error {
			if unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, receiveBuffer) != nil {
				// A smaller buffer only overflows sooner, and that is noticed.
				_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUF, receiveBuffer)
			}
			return errors.Join(keepEvents(fd, ports, len(s.aim.Followed) > 0),
				unix.SetsockoptInt(fd, unix.SOL_NETLINK, unix.NETLINK_ADD_MEMBERSHIP, unix.NFNLGRP_CONNTRACK_NEW),
				unix.SetsockoptInt(fd, unix.SOL_NETLINK, updates, unix.NFNLGRP_CONNTRACK_UPDATE))
		})
	})
	switch err = errors.Join(err, joining); {
	case err != nil:
		return fmt.Errorf("cannot watch connections: %w", err)
	case setting("events", 1) == 0:
		return errors.New("the node sends no connection events; set net.netfilter.nf_conntrack_events to 1")
	case setting("count", 0) == 0:
		// The checker's own connection to the API server would be there.
		return errors.New("the node tracks no connections; add a firewall rule that uses connection tracking")
	}
	return nil
}

func (s *Sensor) open() error {
	fd, err := openNetlink(unix.NETLINK_NETFILTER, unix.SOCK_NONBLOCK)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), "conntrack")
	socket, err := file.SyscallConn()
	if err != nil {
		return errors.Join(err, file.Close())
	}
	s.file, s.socket = file, socket
	go func() {
		// Read calls back whenever there are events, and returns only once the file is closed.
		_ = socket.Read(func(fd uintptr) bool {
			for empty := false; !empty; {
				s.mutex.Lock()
				empty = s.drain(int(fd))
				s.mutex.Unlock()
			}
			return false
		})
	}()
	return nil
}

// Flush delivers every event that the kernel has sent so far.
func (s *Sensor) Flush() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.socket != nil && s.socket.Control(func(fd uintptr) { s.drain(int(fd)) }) != nil {
		s.observer.Missed()
	}
}

func (s *Sensor) drain(fd int) (empty bool) {
	for range longestDrain {
		n, err := unix.Read(fd, s.buffer[:])
		switch {
		case errors.Is(err, unix.EAGAIN):
			return true
		case errors.Is(err, unix.EINTR):
		case err != nil:
			s.observer.Missed()
			if !errors.Is(err, unix.ENOBUFS) {
				return true
			}
		default:
			for m := range messages(s.buffer[:n]) {
				if e, ok := parseEntry(m.body); ok {
					s.deliver(e, m.flags&unix.NLM_F_CREATE != 0)
				}
			}
		}
	}
	s.observer.Missed()
	return false
}

func (s *Sensor) deliver(e entry, created bool) {
	to, tcp := e.original.destination, e.original.protocol == unix.IPPROTO_TCP
	// A floating address may have come to the node since its addresses were read.
	if !e.translated() && !s.aim.isLocal(to.Addr()) && !s.aim.isLocal(e.original.source.Addr()) && time.Since(s.addressesRead) > addressesValidFor {
		s.addressesRead = time.Now()
		if local, err := localPrefixes(); err == nil {
			s.aim.local = local
		}
	}
	if created && tcp && slices.Contains(s.aim.HealthPorts, to.Port()) && s.aim.isLocal(to.Addr()) {
		s.observer.Attempted(e.original.source, to.Port())
	}
	if s.aim.isLocal(to.Addr()) && (slices.Contains(s.aim.TrafficPorts, e.port()) || slices.Contains(s.aim.Sampled, e.port())) {
		s.seen++
	}
	if created && s.aim.reachesProxy(e, s.aim.Sampled) {
		s.observer.PortUsed(e.port())
	}
	if created && s.aim.isFollowed(e) {
		s.observer.PodConnection(e.reply.source.Addr())
	}
	// A TCP check never completes its handshake, so it is never assured.
	// The kernel tells of a UDP flow only once its first packet has passed every filter.
	if tcp && (!e.assured() || e.tcpState != tcpEstablished) || !tcp && !created {
		return
	}
	if s.aim.isTraffic(e) {
		s.observer.Connection(e.original.source.Addr(), to.Port())
	}
	if slices.Contains(s.aim.StandIn, e.reply.source.Addr()) && e.translated() {
		s.observer.StandInReached(s.aim.flow(e))
	}
}

// Seen counts the events for this node's traffic ports, whoever caused them. If a dial does not move it, the data path bypasses
// connection tracking.
func (s *Sensor) Seen() uint64 {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.seen
}

// Close ends the subscription.
func (s *Sensor) Close() error {
	s.mutex.Lock()
	file := s.file
	s.mutex.Unlock()
	if file == nil {
		return nil
	}
	return file.Close()
}
