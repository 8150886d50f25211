package conntrack

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/netadmin"
)

const (
	getConntrack = unix.NFNL_SUBSYS_CTNETLINK<<8 | 1
	// UDP has no close. A flow is open while it carries packets.
	udpIdle = 5 * time.Second
	// These bound the history, in time, in senders a second and in connections.
	historySeconds = 60
	historySenders = 256
	historyMost    = 8192
)

// Dump reads the table. With past, it also returns the connections that closed lately.
func (s *Sensor) Dump(past bool) (dump Dump, err error) {
	s.mutex.Lock()
	aim := s.aim
	s.mutex.Unlock()
	// What was open when a floating address left the node will never be closed.
	if aim.local, err = localPrefixes(); err != nil {
		return Dump{}, fmt.Errorf("reading the node's addresses: %w", err)
	}

	seconds := func(name string, fallback int) time.Duration {
		return time.Duration(setting(name, fallback)) * time.Second
	}
	// An entry's age is what is gone of the timeout that its state began with.
	timeWait, closed := seconds("tcp_timeout_time_wait", 120), seconds("tcp_timeout_close", 10)
	udp, udpStream := seconds("udp_timeout", 30), seconds("udp_timeout_stream", 120)

	began, ended := time.Now(), history{}
	dump.ByPort = map[Port]int{}
	open := func(e entry) {
		if dump.Open++; !slices.Contains(dump.OpenPorts, int32(e.port().Number)) {
			dump.OpenPorts = append(dump.OpenPorts, int32(e.port().Number))
		}
	}
	err = aim.dump(aim.TrafficPorts, func(e entry) {
		if !aim.isTraffic(e) {
			return
		}
		if e.assured() || e.original.protocol == unix.IPPROTO_UDP {
			dump.ByPort[e.port()]++
		}
		switch {
		case e.original.protocol == unix.IPPROTO_UDP:
			age := udp - e.timeout
			if e.timeout > udp {
				age = udpStream - e.timeout
			}
			if e.status&statusSeenReply != 0 && age <= udpIdle {
				open(e)
			}
		case !e.assured():
		case e.open():
			open(e)
		case past && e.tcpState == tcpTimeWait:
			ended.add(e.original.source.Addr(), timeWait-e.timeout)
		case past && e.tcpState == tcpClose:
			ended.add(e.original.source.Addr(), closed-e.timeout)
		}
	})
	if err != nil {
		return Dump{}, fmt.Errorf("cannot read the connection table: %w", err)
	}
	dump.Closed = ended.spread(began)
	return dump, nil
}

// OpenByPod counts the TCP connections that Services have led to each followed pod. Those made straight to a pod are
// left out, since a scraper keeps its own open for good.
func (s *Sensor) OpenByPod() (map[netip.Addr]int, error) {
	s.mutex.Lock()
	aim := s.aim
	s.mutex.Unlock()

	open := map[netip.Addr]int{}
	err := dumpAll(func(e entry, _ []byte) {
		if e.open() && e.translated() && aim.isFollowed(e) {
			open[e.reply.source.Addr()]++
		}
	})
	if err != nil {
		return nil, err
	}
	return open, nil
}

// dumpAll visits every entry, with its attributes as the kernel sent them.
func dumpAll(visit func(e entry, attributes []byte)) error {
	fd, err := openNetlink(unix.NETLINK_NETFILTER, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if err = netadmin.Run(func() error { return requestDump(fd, getConntrack, []byte{unix.AF_UNSPEC, unix.NFNETLINK_V0, 0, 0}) }); err == nil {
		err = readDump(fd, func(body []byte) {
			if e, ok := parseEntry(body); ok {
				visit(e, body[netfilterHeaderSize:])
			}
		})
	}
	if err != nil {
		return fmt.Errorf("cannot read the connection table: %w", err)
	}
	return nil
}

// dump visits the entries of some ports. The kernel filters by one family and port at a time.
func (a aim) dump(ports []Port, visit func(entry)) (err error) {
	fd, err := openNetlink(unix.NETLINK_NETFILTER, 0)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, unix.Close(fd)) }()
	for _, family := range []byte{unix.AF_INET, unix.AF_INET6} {
		inFamily := func(address netip.Addr) bool { return address.Is4() == (family == unix.AF_INET) }
		if !slices.ContainsFunc(a.local, func(p netip.Prefix) bool { return inFamily(p.Addr()) && p.Addr().IsGlobalUnicast() }) {
			continue
		}
		for _, port := range ports {
			if err := netadmin.Run(func() error { return requestDump(fd, getConntrack, dumpRequest(family, port)) }); err != nil {
				return err
			}
			err := readDump(fd, func(body []byte) {
				// Before Linux 5.8 the filter is ignored.
				e, ok := parseEntry(body)
				if ok && port == e.port() {
					visit(e)
				}
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func dumpRequest(family byte, port Port) []byte {
	return slices.Concat([]byte{family, unix.NFNETLINK_V0, 0, 0},
		encodeAttribute(attrTupleOrig|unix.NLA_F_NESTED, encodeAttribute(tupleProto|unix.NLA_F_NESTED,
			encodeAttribute(protoNumber, []byte{port.Protocol}),
			encodeAttribute(protoDestinationPort, binary.BigEndian.AppendUint16(nil, port.Number)))),
		encodeAttribute(attrFilter|unix.NLA_F_NESTED,
			encodeAttribute(filterOrigFlags, binary.NativeEndian.AppendUint32(nil, filterProtoNumber|filterDestinationPort))))
}

// history counts closed connections by age in whole seconds, which is all that the table tells, and by sender.
type history [historySeconds]map[netip.Addr]int

func (h *history) add(from netip.Addr, age time.Duration) {
	// The kernel rounds the remaining time down, so an entry of this instant already looks a second old.
	second := max(int(age/time.Second)-1, 0)
	if second >= len(h) {
		return
	}
	if h[second] == nil {
		h[second] = map[netip.Addr]int{}
	}
	if h[second][from] == 0 && len(h[second]) >= historySenders {
		from = netip.Addr{}
	}
	h[second][from]++
}

// spread returns the latest connections in order of time, each sender's spaced evenly within their second.
func (h *history) spread(now time.Time) (closed []Closed) {
	for second := 0; second < len(h) && len(closed) < historyMost; second++ {
		for from, count := range h[second] {
			for i := range min(count, historyMost) {
				closed = append(closed, Closed{from, now.Add(-time.Duration(second)*time.Second - time.Second*time.Duration(2*i+1)/time.Duration(2*count))})
			}
		}
	}
	slices.SortFunc(closed, func(a, b Closed) int { return a.At.Compare(b.At) })
	return closed
}
