package judge

import (
	"net/netip"
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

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
func (j *Judge) Receive(from netip.Addr, port int32, stateHeader string, now time.Time) *Call {
	call := &Call{from: from, state: parseState(stateHeader), arrived: now}
	if call.prober = j.called(proberKey{from, call.state.balancer, port, v1alpha1.ProbeHTTP}, call.state.view != "", now); call.prober != nil {
		call.prober.inHand = call
	}
	return call
}

// Reply answers a call, once HoldUntil has come.
func (j *Judge) Reply(call *Call, now time.Time) Answer {
	answer, p := j.verdictFor(call, now), call.prober
	if p == nil {
		return answer
	}
	countdown := j.failuresLeft(call, now) > 0
	if countdown {
		answer = Answer{Reason: "Countdown"}
		p.spent++
	}
	if held := now.Sub(call.arrived) >= shortestInterval; held && p.inHand != call {
		return Answer{Reason: "Overtaken by a later probe"} // Only a failure can go uncounted.
	} else if held {
		p.resume(now) // The gap to the next probe is of our making.
	}
	p.answered(answer.OK, countdown, now)
	p.heard(call.state, answer.OK)
	if j.spec.Countdown == 0 && p.streak >= countdownRest {
		p.spent = 0
	}
	return answer
}

func (j *Judge) verdictFor(call *Call, now time.Time) Answer {
	if j.verdict == v1alpha1.VerdictDetached && j.agentDeclared() && (call.state.view != "" || j.pollsAgent(call.from, now)) {
		return Answer{OK: true, Reason: "Detached by the agent check"}
	}
	return Answer{OK: j.serving(), Reason: string(j.verdict)}
}

// AgentAnswer reports whether an agent poll gets "up", and not "down".
func (j *Judge) AgentAnswer() bool { return j.serving() }

// AgentPolled records that AgentAnswer was delivered.
func (j *Judge) AgentPolled(from netip.Addr, port int32, now time.Time) {
	p := j.called(proberKey{address: from, port: port, protocol: v1alpha1.ProbeAgent}, true, now)
	if p == nil {
		return
	}
	p.answered(j.serving(), false, now)
	if p.view = v1alpha1.ViewDown; j.serving() {
		p.view = v1alpha1.ViewUp
	}
}

// TCPCheck records an attempt to connect to a health port that brought no request, whether the port was open or not.
func (j *Judge) TCPCheck(from netip.Addr, port int32, now time.Time) {
	held := j.ports[port]
	if held == nil || held.Agent || held.err != "" {
		return
	}
	if held.Closed && j.calls(from, v1alpha1.ProbeHTTP, now) {
		// It had no chance to bring one.
		return
	}
	if p := j.called(proberKey{address: from, port: port, protocol: v1alpha1.ProbeTCP}, false, now); p != nil && !held.Closed {
		p.answered(true, false, now)
	}
}

func (j *Judge) agentDeclared() bool {
	port := j.ports[j.spec.AgentPort]
	return port != nil && port.err == ""
}

func (j *Judge) pollsAgent(from netip.Addr, now time.Time) bool {
	return j.calls(from, v1alpha1.ProbeAgent, now)
}

func (j *Judge) calls(from netip.Addr, protocol v1alpha1.ProbeProtocol, now time.Time) bool {
	for _, p := range j.probers {
		if p.address == from && p.protocol == protocol && p.live(now) {
			return true
		}
	}
	return false
}

// leftToAgent reports whether the prober belongs to an HAProxy that learns of this detach from its agent check.
func (j *Judge) leftToAgent(p *prober, now time.Time) bool {
	return j.verdict == v1alpha1.VerdictDetached && p.protocol != v1alpha1.ProbeAgent && j.agentDeclared() &&
		(p.view != "" || j.pollsAgent(p.address, now))
}
