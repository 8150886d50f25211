package probes

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/alarm"
	"github.com/mumoshu/ingress-daemonset-controller/internal/evidence"
)

// These are what the IngressNode's schema allows.
const maxListedProbers, maxPortErrors = 64, 16

// Report writes the probers and the ports' errors into a status, and tells the clock when they may next change.
func (s *Server) Report(status *v1alpha1.IngressNodeStatus, clock *alarm.Clock) {
	now, wanted, needed := clock.Now, viewFor(s.Serving()), s.spec.UnhealthyThreshold
	if s.settle(now); s.Serving() {
		needed = s.spec.HealthyThreshold
	}
	for key, h := range s.handshakes {
		clock.Set(s.explainBy(key, h, now))
	}
	var unconvinced, convinced []v1alpha1.Prober
	for _, p := range s.table.probers {
		if p.established {
			clock.Set(p.expiry())
		} else if s.ports[p.port] != nil && s.ports[p.port].retired {
			clock.Set(p.last.Add(slowestInterval))
		}
		if !p.live(now) {
			continue
		}
		switch described := s.describe(p, clock); {
		case s.leftToAgent(p, now):
		case evidence.Convinced(&described, wanted, needed):
			convinced = append(convinced, described)
		default:
			unconvinced = append(unconvinced, described)
		}
	}
	all := append(byName(unconvinced), byName(convinced)...)
	status.Probers, status.ProberCount = byName(all[:min(len(all), maxListedProbers)]), int32(len(all))
	for _, number := range slices.Sorted(maps.Keys(s.ports)) {
		if port := s.ports[number]; port.err != "" && !port.retired && len(status.PortErrors) < maxPortErrors {
			status.PortErrors = append(status.PortErrors, v1alpha1.PortError{Port: number, Message: port.err})
		}
	}
}

func byName(probers []v1alpha1.Prober) []v1alpha1.Prober {
	slices.SortFunc(probers, func(a, b v1alpha1.Prober) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Port, b.Port), cmp.Compare(a.Protocol, b.Protocol))
	})
	return probers
}

// describe counts the probes that a closed port must have failed by now, too.
func (s *Server) describe(p *prober, clock *alarm.Clock) v1alpha1.Prober {
	failures, view := p.failures, p.view
	if port := s.ports[p.port]; port != nil && port.Closed {
		period := p.interval() + p.interval()/20 + 5*time.Millisecond // This leaves room for its lateness.
		refusals := int32(min(clock.Now.Sub(port.closedAt)/period, maxCount))
		if failures += refusals; failures < max(s.spec.UnhealthyThreshold, p.statedThreshold) {
			clock.Set(port.closedAt.Add(time.Duration(refusals+1) * period))
		}
		// It cannot tell us any more, so its last word would stand for ever.
		if view == v1alpha1.ViewUp && p.statedThreshold == 0 {
			view = ""
		} else if view == v1alpha1.ViewUp && failures >= p.statedThreshold {
			view = v1alpha1.ViewDown
		}
	}
	return v1alpha1.Prober{
		Name: p.name(), Port: p.port, Protocol: p.protocol, IntervalMilliseconds: int32(p.reported.Milliseconds()), View: view,
		Failures: min(failures, s.spec.UnhealthyThreshold), Successes: min(p.successes, s.spec.HealthyThreshold), StatedUnhealthyThreshold: p.statedThreshold,
		Shared: s.spec.WatchTraffic && p.crowded(),
	}
}

// Probers returns all that are live, for a later checker to Recall.
func (s *Server) Probers(now time.Time) (live []v1alpha1.Prober) {
	for _, p := range s.table.probers {
		if p.live(now) {
			live = append(live, s.describe(p, &alarm.Clock{Now: now}))
		}
	}
	return byName(live)
}

// Recall takes in an earlier checker's probers and ports. Their counts hold only if it answered them until now.
func (s *Server) Recall(probers []v1alpha1.Prober, held []Port, unbroken bool, now time.Time) {
	for _, known := range probers {
		host, balancer, _ := strings.Cut(known.Name, " ")
		address, err := netip.ParseAddr(host)
		key := proberKey{address, balancer, known.Port, known.Protocol}
		if err != nil || s.table.probers[key] != nil || !s.table.admits(address) || len(s.table.probers) >= maxProbers {
			continue
		}
		if s.ports[known.Port] == nil {
			s.ports[known.Port] = &port{Number: known.Port, Agent: known.Protocol == v1alpha1.ProbeAgent, retired: true}
		}
		interval := max(time.Duration(known.IntervalMilliseconds)*time.Millisecond, shortestInterval)
		p := &prober{
			proberKey: key, last: now, gaps: []time.Duration{interval}, reported: interval,
			established: true, shutOut: s.ports[known.Port].Closed, statedThreshold: known.StatedUnhealthyThreshold, counted: now,
			spent: maxCount, // A countdown may have been under way.
		}
		if unbroken {
			p.view, p.failures, p.successes, p.passed = known.View, known.Failures, known.Successes, known.Failures == 0
		} else if known.View != "" {
			p.view, p.passed = viewFor(!s.spec.Attached), !s.spec.Attached
		}
		s.table.probers[key], s.recalled = p, true
	}
	for _, remembered := range held {
		if port := s.ports[remembered.Number]; port != nil && remembered.Closed && !s.Serving() {
			s.close(port, now)
		}
	}
}

// AllKnownBy returns when a new checker will have met its callers, and they will have shown whether they are probers.
func (s *Server) AllKnownBy() time.Time {
	known, slowest := s.listening, time.Duration(0)
	if !s.recalled {
		known = known.Add(introduction)
	}
	for _, p := range s.table.probers {
		slowest = max(slowest, p.interval())
	}
	for _, p := range s.table.probers {
		if !p.established && p.last.Before(s.listening.Add(slowestInterval)) {
			known = alarm.Latest(known, p.last.Add(3*slowest))
		}
	}
	return known
}

// Balancers returns the addresses of the live probers, and for each whether several seem to share it.
func (s *Server) Balancers(now time.Time) map[netip.Addr]bool {
	found, probing := map[netip.Addr]bool{}, map[netip.Addr]int{}
	for _, p := range s.table.probers {
		if p.live(now) {
			if p.protocol != v1alpha1.ProbeAgent { // One HAProxy may both probe and poll the agent port.
				probing[p.address]++
			}
			found[p.address] = found[p.address] || probing[p.address] > 1 || p.crowded()
		}
	}
	return found
}
