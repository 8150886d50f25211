package judge

import (
	"net/netip"
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// bar is what a run of connections must reach to count as the return of a baseline.
type bar struct {
	share float64
	gaps  int
	span  time.Duration
	// patience is how long a lower rate is put down to a slow load balancer, and not to a change in demand.
	patience time.Duration
}

var (
	plainBar = bar{share: 0.6, gaps: 5, span: 100 * time.Millisecond, patience: 30 * time.Second}
	// Behind a shared address only the rate can show that every load balancer is back.
	crowdBar = bar{share: 0.85, gaps: 24, span: time.Second, patience: time.Minute}
)

// impatientShare replaces a bar's share once its patience has run.
const impatientShare = 0.25

// namedSpan is how long a run lasts at most where every sender's return shows by its address.
const namedSpan = time.Second

// comeback measures the rate after an attach, one run of connections at a time.
type comeback struct {
	first, start time.Time
	gaps         int
	reached      bool
}

func (c *comeback) add(b *Baseline, now time.Time) {
	if c.first.IsZero() {
		c.first, c.start = now, now
		return
	}
	bar := plainBar
	if b.Crowded {
		bar = crowdBar
	}
	span := now.Sub(c.start)
	if b.Named && span >= namedSpan {
		bar.gaps = 1
	}
	if c.gaps++; c.gaps < bar.gaps || span < bar.span {
		return
	}
	if now.Sub(c.first) > bar.patience {
		bar.share = impatientShare
	}
	c.reached = float64(c.gaps)/span.Seconds() >= bar.share*b.Expected
	c.start, c.gaps = now, 0
}

func (t *traffic) returning(now time.Time) (v1alpha1.TrafficState, string) {
	var absent []netip.Addr
	for _, sender := range t.baseline.Senders {
		if s := t.senders[sender.Address]; sender.Awaited && (s == nil || s.count < 2 || now.After(s.end())) {
			absent = append(absent, sender.Address)
		}
	}
	if len(absent) == 0 && t.comeback.reached && (t.flowing() || t.baseline.Named) {
		t.returned = map[netip.Addr]bool{}
		for _, sender := range t.baseline.Senders {
			t.returned[sender.Address] = sender.Awaited
		}
		t.baseline = nil
		return v1alpha1.TrafficFlowing, ""
	}
	state := v1alpha1.TrafficTrickle
	if t.all.count == 0 || !t.heard.Before(t.silentSince().Add(t.baseline.Window)) {
		state = v1alpha1.TrafficQuiet
	}
	if len(absent) == 0 {
		return state, "the rate is below what it was before the detach"
	}
	return state, "not back yet: " + list(absent)
}
