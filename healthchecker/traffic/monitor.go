// Package traffic says what a node's connections show. It does no I/O and reads no clock.
//
// The rule: the monitor remembers the usual pause between the connections of each sender, which is the second longest of
// the last minute or two. Traffic has left once the node has been silent for three times the longest usual pause, or for
// six seconds if every load balancer states its view. It is back once every load balancer that sent has sent again, and
// the rate has reached half of what it was.
package traffic

import (
	"math"
	"net/netip"
	"strings"
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/alarm"
	"github.com/mumoshu/ingress-daemonset-controller/internal/text"
)

// maxMessage is what the IngressNode's schema allows.
const maxMessage = 512

// Monitor watches one node's traffic while that is asked of it. The zero value is ready for use.
type Monitor struct {
	// watch is nil at rest.
	watch *watch
	blind string
	// returned is when the node last began to serve again. A pause from before then was of our making.
	returned time.Time
}

// Set says whether to watch, and whether the node should be getting traffic.
func (m *Monitor) Set(watching, attached bool, known Balancers, now time.Time) {
	switch {
	case !watching:
		m.watch = nil
	case m.watch == nil:
		m.watch = newWatch(attached, nil, now)
	case m.watch.attached != attached:
		m.watch.turn(attached, known, now)
	}
}

// SetBlind says why connections cannot be seen, or "" if they can.
func (m *Monitor) SetBlind(reason string, now time.Time) {
	if m.blind != "" && reason == "" && m.watch != nil {
		m.watch = newWatch(m.watch.attached, m.watch.baseline, now)
	}
	m.blind = reason
}

// Watching reports whether the connections on the traffic ports are wanted.
func (m *Monitor) Watching() bool { return m.watch != nil }

// Connection records a new connection to a traffic port from another machine.
func (m *Monitor) Connection(from netip.Addr, port int32, now time.Time) {
	if w := m.watch; w != nil {
		if w.open.doubt(); !w.recalled {
			w.missed = now // The past has to come first. It takes a moment to read.
			return
		}
		if w.lastOn[port] = now; w.lapsed != nil && w.lapsed.Balancers[from] > 0 {
			w.baseline, w.lapsed = w.lapsed, nil
		}
		if w.add(from, now); w.attached && w.baseline != nil {
			w.run.add(w.baseline, now)
		}
	}
}

// Heard says that every connection made before upTo has been reported. Without it, traffic never falls silent.
func (m *Monitor) Heard(upTo time.Time) {
	if m.watch != nil {
		m.watch.heard = alarm.Latest(m.watch.heard, upTo)
	}
}

// Missed says that connections may have gone unreported until now.
func (m *Monitor) Missed(now time.Time) {
	if m.watch != nil {
		m.watch.missed = now
		m.watch.open.doubt()
	}
}

// Revived says that the node has a ready pod, after a time with none.
func (m *Monitor) Revived(now time.Time) {
	if m.watch != nil {
		m.watch.revived = now
	}
}

// Returned says that the checker passes its probes, after a time in which it failed them.
func (m *Monitor) Returned(now time.Time) { m.returned = now }

// Baseline returns the traffic that is waited for, or nil.
func (m *Monitor) Baseline() *Baseline {
	if m.watch == nil {
		return nil
	}
	return m.watch.baseline
}

// Restore takes the baseline of an earlier checker, which may be nil.
func (m *Monitor) Restore(baseline *Baseline) {
	if m.watch != nil {
		m.watch.baseline = baseline
	}
}

// Report returns what the connections show, or nil at rest. It says Measuring until the checker is acquainted with its
// probers and its ports, because the controller takes those as soon as it has another state. stated says
// whether every prober states its view.
func (m *Monitor) Report(acquainted, stated bool, known Balancers, clock *alarm.Clock) *v1alpha1.Traffic {
	w := m.watch
	switch {
	case m.blind != "" && (w == nil || w.measured || acquainted):
		// Said at rest too, so that it can be mended before a rollout.
		return &v1alpha1.Traffic{State: v1alpha1.TrafficBlind, Message: text.Clip(m.blind, maxMessage)}
	case w == nil:
		return nil
	}
	report := &v1alpha1.Traffic{}
	w.stated = stated
	report.State, report.Message = w.state(acquainted, known)
	flowing := report.State == v1alpha1.TrafficFlowing
	switch rate := int64(math.Ceil(w.all.rate() * 60)); {
	case w.baseline != nil:
		w.perMinute = int64(math.Ceil(w.baseline.Rate * 60))
	case !flowing:
		w.perMinute = 0
	case rate > 2*w.perMinute || rate < w.perMinute/2:
		w.perMinute = rate
	}
	// One connection may be a scanner's.
	report.PerMinuteBefore, report.Resumed = w.perMinute, w.attached && w.all.count > 1 && !flowing && report.State != v1alpha1.TrafficTrickle
	if !w.attached {
		report.OpenConnections = w.open.report(flowing)
		report.Message = strings.TrimPrefix(strings.TrimSuffix(report.Message+", "+w.busyPorts(report.State), ", "), ", ")
	}
	for _, deadline := range w.deadlines() {
		if deadline.After(w.heard) { // It may have passed for the clock, but not yet for the sensor.
			clock.Set(alarm.Latest(deadline, clock.Now.Add(10*time.Millisecond)))
		}
	}
	if w.wantsCount() {
		clock.Set(w.open.next)
	}
	return report
}
