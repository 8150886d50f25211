package probes

import (
	"slices"
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/internal/alarm"
)

const (
	keptGaps = 8
	// Calls closer together than this are one beat.
	shortestInterval = 40 * time.Millisecond
	// shortestLife keeps a fast prober alive through a scheduling hiccup.
	shortestLife = time.Second
)

// timing describes the calls from one prober, or from several that cannot be told apart.
type timing struct {
	last, beat time.Time
	// gaps and doubled run from the oldest beat to the newest. doubled marks a beat of more than one call.
	gaps    []time.Duration
	doubled uint8
	// reported follows interval with hysteresis, so that jitter causes no writes.
	reported time.Duration
	drifted  int
}

func (t *timing) call(now time.Time) {
	t.last = alarm.Latest(t.last, now)
	gap := now.Sub(t.beat)
	switch {
	case t.beat.IsZero():
		t.beat = now
		return
	case gap < shortestInterval:
		t.doubled |= 1
		return
	}
	if len(t.gaps) == keptGaps {
		t.gaps = slices.Delete(t.gaps, 0, 1)
	}
	t.beat, t.gaps, t.doubled = now, append(t.gaps, gap), t.doubled<<1

	interval, tolerance := t.interval(), 0.3
	if len(t.gaps) > 4 {
		// As two probers behind one address drift past each other, the gaps swing between half an interval and a whole.
		tolerance = 0.55
	}
	if t.drifted++; near(interval, t.reported, tolerance) {
		t.drifted = 0
	}
	if t.reported == 0 || t.drifted > keptGaps || t.drifted > 0 && len(t.gaps) <= 4 {
		t.reported, t.drifted = interval.Round(10*time.Millisecond), 0
	}
}

// resume continues after a time in which calls could not be seen.
func (t *timing) resume(now time.Time) { t.last, t.beat = now, time.Time{} }

// interval errs on the long side, which is the safe one, but forgives one missed call.
func (t *timing) interval() time.Duration {
	var longest, second time.Duration
	for _, gap := range t.gaps {
		longest, second = max(longest, gap), max(second, min(longest, gap))
	}
	if len(t.gaps) < 4 {
		return longest
	}
	return second
}

func (t *timing) expiry() time.Time {
	return t.last.Add(max(3*t.interval()+t.interval()/4, shortestLife))
}

// steady reports whether the calls look like a machine's: evenly spaced, or too many to be chance.
func (t *timing) steady() bool {
	n := len(t.gaps)
	return n >= 5 || n >= 2 && near(t.gaps[n-1], t.gaps[n-2], 0.25)
}

// crowded reports whether the calls look like those of several probers.
func (t *timing) crowded() bool {
	short := 0
	for i, gap := range t.gaps {
		if gap < t.interval()*3/4 || t.doubled&(1<<i) != 0 {
			short++
		}
	}
	return short >= 2
}

func near(a, b time.Duration, tolerance float64) bool {
	return float64((a - b).Abs()) <= tolerance*float64(max(a, b))
}
