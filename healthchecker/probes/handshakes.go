package probes

import (
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/alarm"
)

const (
	maxHandshakes = 2048
	// acceptPatience is how long accept may lag the kernel's report before the connection is taken for a TCP check.
	acceptPatience = time.Second
	// A gate waits for the checks of a known TCP prober.
	knownTCPPatience = 50 * time.Millisecond
)

type handshakeKey struct {
	from netip.AddrPort
	port int32
}

func (k handshakeKey) prober() proberKey {
	return proberKey{address: k.from.Addr(), port: k.port, protocol: v1alpha1.ProbeTCP}
}

// handshake is a connection that only one of the kernel and the listener has reported so far. HAProxy's TCP check
// resets its connection before accept can return it, so it shows only as an attempt that stays alone.
type handshake struct {
	at       time.Time
	byKernel bool
}

// Attempted records that the kernel saw an attempt to connect to a health port, and reports whether it was refused.
func (s *Server) Attempted(from netip.AddrPort, port int32, now time.Time) (refused bool) {
	switch held := s.ports[port]; {
	case held == nil || held.Agent:
	case held.Closed:
		s.TCPCheck(from.Addr(), port, now)
		return held.err == ""
	default:
		s.pair(handshakeKey{from, port}, handshake{now, true})
	}
	return false
}

// Accepted records that the listener of a health port got a connection, which explains its attempt.
func (s *Server) Accepted(from netip.AddrPort, port int32, now time.Time) {
	if !s.blind {
		s.pair(handshakeKey{from, port}, handshake{now, false})
	}
}

// Missed says that attempts may have gone unreported.
func (s *Server) Missed() { clear(s.handshakes) }

func (s *Server) pair(key handshakeKey, h handshake) {
	if other, ok := s.handshakes[key]; ok && other.byKernel != h.byKernel {
		delete(s.handshakes, key)
	} else if len(s.handshakes) < maxHandshakes && s.table.admits(key.from.Addr()) {
		s.handshakes[key] = h
	}
}

func (s *Server) explainBy(key handshakeKey, h handshake, now time.Time) time.Time {
	if known := s.table.probers[key.prober()]; h.byKernel && known != nil && known.established && !s.table.calls(key.from.Addr(), v1alpha1.ProbeHTTP, now) {
		return h.at.Add(knownTCPPatience)
	}
	return h.at.Add(acceptPatience)
}

func (s *Server) settleHandshakes(now time.Time) {
	due := slices.DeleteFunc(slices.Collect(maps.Keys(s.handshakes)), func(key handshakeKey) bool { return now.Before(s.explainBy(key, s.handshakes[key], now)) })
	slices.SortFunc(due, func(a, b handshakeKey) int { return s.handshakes[a].at.Compare(s.handshakes[b].at) })
	for _, key := range due {
		if h := s.handshakes[key]; h.byKernel {
			s.TCPCheck(key.from.Addr(), key.port, h.at)
			s.OnTCPCheck()
		}
		delete(s.handshakes, key)
	}
	// A prober whose check is waiting to be explained has not gone silent.
	for key, h := range s.handshakes {
		if p := s.table.probers[key.prober()]; p != nil && h.byKernel && p.live(h.at) {
			p.last = alarm.Latest(p.last, h.at)
		}
	}
}
