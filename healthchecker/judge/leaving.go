package judge

import (
	"net/netip"
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

const (
	// trickleShare is the part of the earlier rate below which what is left may be scanners and monitors.
	trickleShare = 0.1
	// lateGapFactor stretches the window when what is left comes more slowly than the baseline did.
	lateGapFactor = 5
	// lateGaps is few, so that a slow remainder shows at once and a burst clears it.
	lateGaps = 8
)

// vouchedSince is from when the sensor would have seen any connection, under this value of attached.
func (t *traffic) vouchedSince() time.Time {
	return later(later(t.began, t.turned), later(t.missed, t.revived))
}

func (t *traffic) silentSince() time.Time { return later(t.vouchedSince(), t.all.last()) }

// quietAt is when, if nothing more comes, every sender will have been silent for long against its own rate.
func (t *traffic) quietAt(known balancers) time.Time {
	window := func(s *stream, before, longest time.Duration) time.Duration {
		if gap := s.longestGap(lateGaps, t.turned); gap.Seconds()*t.baseline.Rate > 1.5 {
			return max(before, min(lateGapFactor*gap, longest))
		}
		return before
	}
	quiet := t.silentSince().Add(window(&t.all, t.baseline.Window, longestClientWindow))
	vouched := t.vouchedSince()
	for _, sender := range t.baseline.Senders {
		since := vouched
		if s := t.senders[sender.Address]; s != nil {
			since = later(since, s.last())
		}
		quiet = later(quiet, since.Add(sender.Window))
	}
	for address, s := range t.senders {
		if _, balancer := known[address]; balancer {
			quiet = later(quiet, s.last().Add(window(s, 0, longestWindow)))
		} else if s.count >= 3 {
			quiet = later(quiet, s.last().Add(window(s, 0, longestClientWindow)))
		}
	}
	return quiet
}

func (t *traffic) leaving(known balancers) (v1alpha1.TrafficState, string) {
	if !t.heard.Before(t.quietAt(known)) {
		return v1alpha1.TrafficQuiet, ""
	}
	if t.all.count == 0 {
		return v1alpha1.TrafficMeasuring, ""
	}
	// The short look catches a load balancer that has forgotten the detach; the long one rides out chance gaps.
	flowing := t.all.recentRate(3, t.heard) >= t.baseline.Rate/2 ||
		t.all.recentRate(16, t.heard) >= t.baseline.Rate*trickleShare
	var sending []netip.Addr
	for _, sender := range t.baseline.Senders {
		s := t.senders[sender.Address]
		if !sender.Awaited || s == nil || t.heard.After(s.last().Add(sender.Window)) {
			continue
		}
		sending = append(sending, sender.Address)
		// A load balancer that sends as it did before has not listened, however small its share.
		flowing = flowing || s.recentRate(16, t.heard) >= sender.Rate/2
	}
	state := v1alpha1.TrafficTrickle
	if flowing {
		state = v1alpha1.TrafficFlowing
	}
	if len(sending) == 0 {
		return state, ""
	}
	return state, "still sending: " + list(sending)
}
