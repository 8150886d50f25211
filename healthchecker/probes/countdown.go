package probes

import (
	"slices"
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/alarm"
)

const (
	// longestHold bounds what a caller can make the checker keep open.
	longestHold = 10 * time.Second
	// overdueCountdowns is how many times its own length a countdown goes on after its slot was expected.
	overdueCountdowns = 3
	// countdownRest is how many successes in a row it takes to trust that every prober behind an address has had one.
	countdownRest = 8
)

// HoldUntil returns when to Reply to a call, which may be now. Ask again after any change of the spec or the pods.
//
// HAProxy probes again one interval after the last answer, so the time of an answer sets the time of the next probe. A
// call is held only if its own header shows that failing it moves nothing, so it does no harm if it times out instead,
// and only if that header brings no news of the view.
func (s *Server) HoldUntil(call *Call, now time.Time) time.Time {
	p := call.prober
	if p == nil || p.inHand != call || !p.live(now) || call.state.view == "" || call.state.view != p.view {
		return now
	}
	limit := call.arrived.Add(patience(p))
	if left := failuresLeft(s, call, now); left > 0 {
		return alarm.Latest(now, slices.MinFunc([]time.Time{limit, failAt(s, p, left)}, time.Time.Compare))
	}
	// A node that is about to return gets its first success the moment that it can, and not at the next probe.
	if call.state.rising && call.state.of == 0 && s.spec.WatchTraffic && !s.verdictFor(call, now).OK {
		return alarm.Latest(now, call.arrived.Add(holdForReturn(s, p, call.arrived)))
	}
	return now
}

// holdForReturn returns how long to hold a probe of a node that is out. That is as long as can be, unless the node is expected
// back later: then a later probe is made to come just before that. One that came too soon would cost a whole interval.
func holdForReturn(s *Server, p *prober, arrived time.Time) time.Duration {
	ahead := p.lastUp.Add(time.Duration(s.spec.ExpectedDetachedMilliseconds)*time.Millisecond - patience(p)/3).Sub(arrived)
	switch {
	case ahead <= p.interval()/2:
		return patience(p)
	case ahead < p.interval():
		return 0
	}
	return min(ahead%p.interval(), patience(p))
}

// patience is how long a call can be held. Unless it is told otherwise, HAProxy gives a check one interval.
func patience(p *prober) time.Duration { return min(p.interval()*9/10, longestHold) }

// failAt returns when to fail a countdown's probe, given the failures that are left with it, so that the deciding probe
// comes when the slot is expected. The last failure is made to come early and wait, in case the slot does too.
func failAt(s *Server, p *prober, left int32) time.Time {
	if s.spec.SlotExpected == nil {
		return time.Time{}
	}
	at := s.spec.SlotExpected.Add(-time.Duration(left) * p.interval())
	if left > 1 {
		return at.Add(-patience(p))
	}
	return at
}

// spendFailure reports whether the countdown fails this call.
func spendFailure(s *Server, call *Call, now time.Time) bool {
	p, fails := call.prober, failuresLeft(s, call, now) > 0
	if fails {
		p.spent++
	} else if s.spec.Countdown == 0 && s.Serving() && p.streak+1 >= countdownRest {
		p.spent = 0
	}
	return fails
}

// failuresLeft returns how many probes in a row, from this one on, are to fail although the node serves. That never
// includes the deciding one.
func failuresLeft(s *Server, call *Call, now time.Time) int32 {
	p, state := call.prober, call.state
	if s.spec.Countdown <= 0 || !s.Serving() || !p.live(now) || slotOverdue(s, p, now) ||
		s.table.any(func(other *prober) bool { return other.protocol != v1alpha1.ProbeHTTP && other.live(now) }) {
		return 0
	}
	switch {
	case state.view == "":
		return uncountedFailuresLeft(s, p, now)
	case state.view == v1alpha1.ViewDown:
		return 0
	case state.of > 0:
		return max(0, min(state.health-1, s.spec.Countdown-(state.of-state.health)))
	case p.statedThreshold == 1, call.arrived.Add(patience(p)).Before(failAt(s, p, s.spec.Countdown)):
		return 0
	}
	return s.spec.Countdown
}

// slotOverdue reports whether the slot may never come, as when the node that holds it is stuck or the manager is down.
// The node must not then stay one lost probe away from being dropped (promise 8).
func slotOverdue(s *Server, p *prober, now time.Time) bool {
	expected := s.spec.SlotExpected
	return expected != nil && now.After(expected.Add(overdueCountdowns*time.Duration(s.spec.Countdown)*p.interval()))
}

// uncountedFailuresLeft is for a prober that does not say where it stands. It gets one run only: if runs were repeated,
// one of several probers behind its address could meet failures alone.
func uncountedFailuresLeft(s *Server, p *prober, now time.Time) int32 {
	left := min(s.spec.Countdown, s.spec.UnhealthyThreshold-1) - p.spent
	expected := s.spec.SlotExpected
	if p.successes < s.spec.HealthyThreshold || p.spent == 0 && expected != nil && now.Add(time.Duration(left)*p.interval()).Before(expected.Time) {
		return 0
	}
	return max(0, left)
}
