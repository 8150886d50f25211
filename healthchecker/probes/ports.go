package probes

import (
	"maps"
	"slices"
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/alarm"
	"github.com/mumoshu/ingress-daemonset-controller/internal/text"
)

const (
	maxPortMessage = 256
	// ignoredFailures is how many beyond the threshold show that failures do not work.
	ignoredFailures = 7
	// slowestInterval is how long a caller that has shown no interval yet may still turn out to be a prober.
	slowestInterval = 70 * time.Second
)

// Port is a port on which the checker answers.
type Port struct {
	Number int32 `json:"number"`
	// Agent means HAProxy's agent protocol, and not HTTP.
	Agent bool `json:"agent,omitempty"`
	// Closed means that the port must refuse connections, which is the only failure that a TCP check can see.
	Closed bool `json:"closed,omitempty"`
}

type port struct {
	Port
	// retired means gone from the spec. The port lasts until its probes stop.
	retired  bool
	closedAt time.Time
	err      string
}

type ports map[int32]*port

// assign follows the spec, and returns the ports that are new or have changed their protocol.
func (held ports) assign(spec *v1alpha1.IngressNodeSpec) (changed []int32) {
	for _, port := range held {
		port.retired = true
	}
	for _, number := range append(slices.Clone(spec.HealthPorts), spec.AgentPort) {
		if agent := number == spec.AgentPort; number != 0 && (held[number] == nil || held[number].Agent != agent) {
			held[number], changed = &port{Number: number, Agent: agent}, append(changed, number)
		} else if number != 0 {
			held[number].retired = false
		}
	}
	return changed
}

// Ports returns the ports to hold, in order. There are none until the verdict is known.
func (s *Server) Ports(now time.Time) (wanted []Port) {
	if s.verdict != "" {
		s.settle(now)
		for _, number := range slices.Sorted(maps.Keys(s.ports)) {
			wanted = append(wanted, s.ports[number].Port)
		}
	}
	return wanted
}

// HealthPorts returns the ports whose connection attempts matter, retired ones included.
func (s *Server) HealthPorts() []int32 {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.ports)), func(number int32) bool { return s.ports[number].Agent })
}

// SetPortError says why the checker cannot listen on a port. The empty string, which is the default, says that it can.
func (s *Server) SetPortError(number int32, message string) {
	if port := s.ports[number]; port != nil {
		port.err = text.Clip(message, maxPortMessage)
	}
}

// settle draws the conclusions that follow from the passing of time.
func (s *Server) settle(now time.Time) {
	s.settleHandshakes(now)
	maps.DeleteFunc(s.table.probers, func(_ proberKey, p *prober) bool {
		return s.ports[p.port] == nil || !p.live(now) && now.Sub(p.last) > forgetAfter
	})
	for number, port := range s.ports {
		switch {
		case port.retired && !s.table.any(func(p *prober) bool { return p.port == number && (p.live(now) || p.promising(now)) }):
			delete(s.ports, number)
		// A port that another process holds would not refuse anyone.
		case !port.Agent && !port.Closed && port.err == "" && !s.Serving() && s.mustClose(number, now):
			s.close(port, now)
		}
	}
}

// StillSent says that traffic flows as before. A prober that has by then seen many more failures than it should need may
// take any answer for a success, so its port is closed. That is a failure to any other prober, too.
func (s *Server) StillSent(clock *alarm.Clock) {
	for _, p := range s.table.probers {
		if !s.Serving() && p.live(clock.Now) && p.view == "" && p.failures >= s.spec.UnhealthyThreshold+ignoredFailures && !p.ignoresStatus {
			p.ignoresStatus = true
			clock.Set(clock.Now.Add(time.Millisecond)) // Ports has changed.
		}
	}
}

// mustClose reports whether someone who cannot see a 503 may be probing the port.
func (s *Server) mustClose(number int32, now time.Time) bool {
	var http, maybeTCP, thresholdUntold bool
	for _, p := range s.table.probers {
		switch {
		case p.port != number:
		case p.protocol == v1alpha1.ProbeHTTP && !p.ignoresStatus:
			http = http || p.live(now)
			thresholdUntold = thresholdUntold || p.live(now) && p.view == v1alpha1.ViewUp && p.statedThreshold == 0
		case s.leftToAgent(p, now):
		case p.live(now):
			return true
		default:
			maybeTCP = maybeTCP || p.promising(now)
		}
	}
	if s.blind && s.spec.AgentPort == 0 {
		// A blind checker has no traffic to fall back on, so it first lets HAProxy say how many failures it needs.
		return !thresholdUntold
	}
	return maybeTCP && !http
}

func (s *Server) close(port *port, now time.Time) {
	port.Closed, port.closedAt = true, now
	for _, p := range s.table.probers {
		if p.port == port.Number {
			if p.shutOut, p.successes, p.streak, p.passed = p.live(now), 0, 0, false; s.blind || p.ignoresStatus {
				p.failures = 0 // What it takes for failures only begins now.
			}
		}
	}
}
