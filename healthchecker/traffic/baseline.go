package traffic

import (
	"cmp"
	"math"
	"net/netip"
	"slices"
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/alarm"
	"github.com/mumoshu/ingress-daemonset-controller/internal/text"
)

const (
	// trickleShare is the part of the earlier rate below which what is left may be scanners and monitors.
	trickleShare = 0.1
	// Behind a shared address a slow load balancer hides in the connections of a fast one, so silence takes longer.
	sharedFactor, shortestSharedWindow = 5, 2 * time.Second
)

// Balancers holds the addresses of the live probers, and for each whether several load balancers seem to share it.
type Balancers map[netip.Addr]bool

// Baseline is the traffic from before a detach. Checkers of different versions exchange it as JSON.
type Baseline struct {
	// Rate is in connections a second.
	Rate   float64       `json:"rate"`
	Window time.Duration `json:"window"`
	// Shared means that several load balancers seem to send from one address.
	Shared bool `json:"crowded,omitempty"`
	// Balancers has the rate of each one that both probes and sends.
	Balancers map[netip.Addr]float64 `json:"balancers,omitempty"`
	// thin means that it rests on few connections. Those just after the detach, before anyone reacts, may still mend that.
	thin bool
}

// BaselineOf is all that a status can tell. It names no senders, so a slow one is taken to be among them.
func BaselineOf(perMinute int64) *Baseline {
	const meanGaps = 50
	return &Baseline{Rate: float64(perMinute) / 60, Window: min(max(meanGaps*time.Minute/time.Duration(perMinute), shortestSharedWindow), longestWindow)}
}

// freeze returns the baseline, or nil if there is too little traffic for one.
func (w *watch) freeze(known Balancers) *Baseline {
	if !w.flowing() {
		return nil
	}
	// The first rate is the lower one where this node has since been carrying another's share.
	b := &Baseline{Rate: min(w.all.rate(), cmp.Or(w.firstRate, math.Inf(1))), Window: w.all.window(), Balancers: map[netip.Addr]float64{}, thin: !w.all.known()}
	for address, s := range w.senders {
		switch shared, balancer := known[address]; {
		case w.heard.After(s.end()):
		case balancer:
			b.Window, b.Shared = max(b.Window, s.window()), b.Shared || shared
			b.Balancers[address] = min(s.rate(), b.Rate)
		case s.telling():
			b.Window = max(b.Window, min(s.window(), shortWindow))
		}
	}
	if b.Shared {
		b.Window = min(max(sharedFactor*b.Window, shortestSharedWindow), longestWindow)
	}
	return b
}

// quietAt is when the node will have been silent for long enough, if nothing more comes. What is left may come more
// slowly than the baseline did, and stretches the window as it shows that.
func (w *watch) quietAt() time.Time {
	window := w.baseline.Window
	if w.all.telling() {
		window = max(window, min(w.all.window(), shortWindow))
	}
	silent := alarm.Latest(w.began, w.missed, w.revived, w.all.last())
	// Clients that keep their connections come in bursts, whenever another node closes them. Those pauses are as long as a
	// node's update, and say less than a load balancer's own word.
	if w.stated && len(w.baseline.Balancers) > 0 && window > longestMeanGap {
		return silent.Add(longestMeanGap)
	}
	return alarm.Latest(silent, w.turned).Add(window)
}

func (w *watch) leaving() (v1alpha1.TrafficState, string) {
	switch {
	case !w.heard.Before(w.quietAt()):
		return v1alpha1.TrafficQuiet, ""
	case w.all.count == 0:
		return v1alpha1.TrafficMeasuring, ""
	}
	// The short look catches a load balancer that has forgotten the detach, and the long one rides out chance gaps.
	flowing := w.all.recentRate(3, w.heard) >= w.baseline.Rate/2 || w.all.recentRate(math.MaxInt, w.heard) >= w.baseline.Rate*trickleShare
	sending := w.name("still sending: ", func(s *stream, before float64) bool {
		if s == nil || w.heard.After(s.last().Add(w.baseline.Window)) {
			return false
		}
		// A load balancer that sends as it did before has not listened, however small its share.
		flowing = flowing || s.recentRate(math.MaxInt, w.heard) >= before/2
		return true
	})
	if flowing {
		return v1alpha1.TrafficFlowing, sending
	}
	return v1alpha1.TrafficTrickle, sending
}

// run measures the rate after an attach, a few connections at a time.
type run struct {
	began   time.Time
	gaps    int
	reached bool
}

func (r *run) add(b *Baseline, now time.Time) {
	span, share := now.Sub(r.began), 0.5
	r.gaps++
	long := r.gaps >= fewestConnections && span >= 100*time.Millisecond || len(b.Balancers) > 0 && span >= time.Second
	if b.Shared {
		// Only the rate can show that all of them are back, so it is measured for longer and must be higher.
		long, share = r.gaps >= 32 && span >= time.Second, 0.8
	}
	if r.began.IsZero() || long {
		*r = run{began: now, reached: !r.began.IsZero() && float64(r.gaps)/span.Seconds() >= share*b.Rate}
	}
}

func (w *watch) returning() (v1alpha1.TrafficState, string) {
	absent := w.name("not back yet: ", func(s *stream, _ float64) bool { return s == nil || s.count < 2 || w.heard.After(s.end()) })
	if absent == "" && w.run.reached && w.heard.Before(w.all.end()) {
		w.baseline = nil
		return v1alpha1.TrafficFlowing, ""
	}
	why := cmp.Or(absent, "the rate is below what it was before the detach")
	if w.all.count == 0 || !w.heard.Before(w.quietAt()) {
		return v1alpha1.TrafficQuiet, why
	}
	return v1alpha1.TrafficTrickle, why
}

// name lists the baseline's load balancers that match, or returns "".
func (w *watch) name(prefix string, matches func(s *stream, rateBefore float64) bool) string {
	var names []string
	for address, rate := range w.baseline.Balancers {
		if matches(w.senders[address], rate) {
			names = append(names, address.String())
		}
	}
	if slices.Sort(names); len(names) == 0 {
		return ""
	}
	return prefix + text.Some(names)
}
