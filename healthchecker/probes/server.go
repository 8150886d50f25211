// Package probes decides what the health checker answers and which ports it holds, and follows what each prober has been
// convinced of. It does no I/O and reads no clock.
package probes

import (
	"cmp"
	"net/netip"
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// introduction is how long it takes to recognize a TCP check at HAProxy's default interval.
const introduction = 3*2*time.Second + acceptPatience

// Server answers the probes of one node.
type Server struct {
	// OnTCPCheck is called for each TCP check that an open port has passed with no listener seeing it.
	OnTCPCheck func()

	spec    v1alpha1.IngressNodeSpec
	verdict v1alpha1.Verdict
	blind   bool
	// listening is when the verdict was first known, and recalled whether an earlier checker had met any prober.
	listening time.Time
	recalled  bool

	ports      ports
	table      table
	handshakes map[handshakeKey]handshake
}

// NewServer returns a Server that holds no port until it has a spec and a verdict.
func NewServer() *Server {
	return &Server{OnTCPCheck: func() {}, ports: ports{}, table: table{probers: map[proberKey]*prober{}}, handshakes: map[handshakeKey]handshake{}}
}

// SetSpec takes the ports, the thresholds and the countdown.
func (s *Server) SetSpec(spec v1alpha1.IngressNodeSpec) {
	defaults := v1alpha1.LoadBalancer{}
	spec.UnhealthyThreshold, spec.HealthyThreshold = cmp.Or(spec.UnhealthyThreshold, defaults.Unhealthy()), cmp.Or(spec.HealthyThreshold, defaults.Healthy())
	s.spec = spec
	s.table.restrict(spec.ProberCIDRs, s.ports.assign(&spec))
}

// SetBlind says whether the kernel's reports of connection attempts are missing.
func (s *Server) SetBlind(blind bool) { s.blind = blind }

// SetVerdict takes a verdict that differs from the last.
func (s *Server) SetVerdict(verdict v1alpha1.Verdict, now time.Time) {
	if s.verdict == "" {
		s.listening = now
	}
	s.verdict = verdict
	s.Missed() // A handshake that is still unexplained met the old verdict, and must not count for the new one.
	for _, port := range s.ports {
		port.Closed = port.Closed && !s.Serving()
	}
	for _, p := range s.table.probers {
		if p.shutOut && s.Serving() {
			p.shutOut = false
			p.resume(now)
		}
	}
	for _, p := range s.table.probers {
		p.expect(s.Serving() || s.leftToAgent(p, now))
	}
}

// Serving reports whether probes succeed, and an agent poll gets "up".
func (s *Server) Serving() bool { return s.verdict == v1alpha1.VerdictServing }

// Answer is the reply to an HTTP probe: 200 if OK, otherwise 503.
type Answer struct {
	OK     bool
	Reason string
}

// Call is an HTTP probe that has yet to be answered.
type Call struct {
	from    netip.Addr
	state   haproxyState
	arrived time.Time
	// prober is nil for a caller that is not kept.
	prober *prober
}

// Receive takes an HTTP request. stateHeader is the value of X-Haproxy-Server-State, if there is one.
func (s *Server) Receive(from netip.Addr, port int32, stateHeader string, now time.Time) *Call {
	call := &Call{from: from, state: parseState(stateHeader), arrived: now}
	if call.prober = s.table.called(proberKey{from, call.state.balancer, port, v1alpha1.ProbeHTTP}, call.state.view != "", now); call.prober != nil {
		call.prober.inHand = call
	}
	return call
}

// Reply answers a call, once HoldUntil has come.
func (s *Server) Reply(call *Call, now time.Time) Answer {
	answer, p := s.verdictFor(call, now), call.prober
	if p == nil {
		return answer
	}
	countdown := spendFailure(s, call, now)
	if countdown {
		answer = Answer{Reason: "Countdown"}
	}
	if held := now.Sub(call.arrived) >= shortestInterval; held && p.inHand != call {
		return Answer{Reason: "Overtaken by a later probe"} // Only a failure can go uncounted.
	} else if held {
		p.resume(now) // The gap to the next probe is of our making.
	}
	p.answered(answer.OK, countdown, now)
	p.heard(call.state, answer.OK, now)
	return answer
}

func (s *Server) verdictFor(call *Call, now time.Time) Answer {
	if s.leftToAgent(&prober{address: call.from, view: call.state.view}, now) {
		return Answer{OK: true, Reason: "Detached by the agent check"}
	}
	return Answer{OK: s.Serving(), Reason: string(s.verdict)}
}

// leftToAgent reports whether the prober belongs to an HAProxy that learns of this detach from its agent check.
func (s *Server) leftToAgent(p *prober, now time.Time) bool {
	agent := s.ports[s.spec.AgentPort]
	return s.verdict == v1alpha1.VerdictDetached && p.protocol != v1alpha1.ProbeAgent && agent != nil && agent.err == "" &&
		(p.view != "" || s.table.calls(p.address, v1alpha1.ProbeAgent, now))
}

// AgentPolled records that an agent poll was answered as Serving says.
func (s *Server) AgentPolled(from netip.Addr, port int32, now time.Time) {
	if p := s.table.called(proberKey{address: from, port: port, protocol: v1alpha1.ProbeAgent}, true, now); p != nil {
		p.answered(s.Serving(), false, now)
		p.view = viewFor(s.Serving())
	}
}

// TCPCheck records an attempt to connect to a health port that brought no request, whether the port was open or not.
func (s *Server) TCPCheck(from netip.Addr, port int32, now time.Time) {
	// An HTTP prober that meets a closed port had no chance to bring one.
	if held := s.ports[port]; held != nil && !held.Agent && held.err == "" && (!held.Closed || !s.table.calls(from, v1alpha1.ProbeHTTP, now)) {
		if p := s.table.called(proberKey{address: from, port: port, protocol: v1alpha1.ProbeTCP}, false, now); p != nil && !held.Closed {
			p.answered(true, false, now)
		}
	}
}
