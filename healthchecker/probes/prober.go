package probes

import (
	"net/netip"
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

const maxCount = 1 << 16

type proberKey struct {
	address  netip.Addr
	balancer string
	port     int32
	protocol v1alpha1.ProbeProtocol
}

func (k proberKey) name() string {
	if k.balancer == "" {
		return k.address.String()
	}
	return k.address.String() + " " + k.balancer
}

// prober is a caller of a port. It counts for the gates only once it is established.
type prober struct {
	proberKey
	timing
	established bool
	// shutOut means that its port is closed, so that its silence says nothing.
	shutOut bool
	// ignoresStatus means that its load balancer went on sending, however many probes failed.
	ignoresStatus bool
	// inHand is its latest call, the only one that may be held.
	inHand *Call

	view            v1alpha1.View
	statedThreshold int32
	// lastUp is the time of the last answer to a probe that said UP.
	lastUp time.Time
	// failedAtFullHealth means that the last probe said plain UP and got a failure.
	failedAtFullHealth bool

	// passed is the last answer. failures and successes count at most one probe an interval, and streak every success.
	passed                      bool
	failures, successes, streak int32
	counted                     time.Time
	// spent counts the failures of a countdown since the last rest.
	spent int32
}

func (p *prober) live(now time.Time) bool {
	return p.established && (p.shutOut || now.Before(p.expiry()))
}

// promising reports whether the caller may yet turn out to be a prober.
func (p *prober) promising(now time.Time) bool {
	return !p.established && now.Before(p.last.Add(slowestInterval))
}

// answered counts an answer. A countdown's failure leaves the successes alone: the node is still in.
func (p *prober) answered(passed, countdown bool, now time.Time) {
	count := &p.failures
	if passed {
		count, p.failures, p.streak = &p.successes, 0, min(p.streak+1, maxCount)
	} else if p.streak = 0; !countdown {
		p.successes = 0
	}
	if *count == 0 || now.Sub(p.counted) >= p.interval()*7/10 {
		*count, p.counted = min(*count+1, maxCount), now
	}
	p.passed = passed
}

// heard takes in HAProxy's own word, and the answer that it is about to get.
func (p *prober) heard(state haproxyState, passed bool, now time.Time) {
	if state.view == v1alpha1.ViewUp {
		p.lastUp = now
	}
	switch {
	case state.view == v1alpha1.ViewUp && state.of > 0:
		p.statedThreshold = state.of
	case state.rising && state.of == 0 && p.failedAtFullHealth && p.statedThreshold == 0:
		// With "fall 1" there is no state between UP and DOWN in which to tell the number.
		p.statedThreshold = 1
	}
	p.failedAtFullHealth = !passed && state.view == v1alpha1.ViewUp && state.of == 0
	p.view = state.after(passed, p.statedThreshold)
}

// expect prepares for answers of the other kind, so that no evidence from an earlier turn passes a gate.
func (p *prober) expect(pass bool) {
	if pass {
		p.failures = 0
	} else {
		p.successes = 0
	}
	// With a threshold of 1, the last answer has moved the load balancer in a way that its header has not shown yet.
	// With no answer since the last turn, the view is one that was assumed here, for the opposite purpose.
	unanswered := p.failures == 0 && p.successes == 0
	if p.protocol == v1alpha1.ProbeHTTP && p.view != "" && (p.passed != pass || unanswered) {
		p.view = viewFor(!pass)
	}
}

func viewFor(up bool) v1alpha1.View {
	if up {
		return v1alpha1.ViewUp
	}
	return v1alpha1.ViewDown
}
