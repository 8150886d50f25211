package judge

import (
	"maps"
	"math"
	"net/netip"
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/alarm"
	"github.com/mumoshu/ingress-daemonset-controller/internal/text"
)

const (
	maxSenders        = 256
	maxTrafficMessage = 512
	shortestMeasuring = 100 * time.Millisecond
	longestMeasuring  = 1500 * time.Millisecond
)

// traffic judges the new connections. With a baseline it waits for them to leave or, once attached, to return.
// Without one it says only whether they flow.
type traffic struct {
	epoch    int64
	attached bool
	// began is when the sensor began to watch, and turned when attached last changed.
	began, turned time.Time
	// heard is the time up to which every connection has been reported. Silence is measured to there and never to
	// now, so that a checker that lags does not take its own lag for silence.
	heard time.Time
	// missed is the last time that the kernel dropped events. revived is when the node last got a ready pod after none:
	// a connection that is refused does not show, so silence from before then means nothing.
	missed, revived    time.Time
	recalled, measured bool

	all       stream
	senders   map[netip.Addr]*stream
	firstRate float64
	perMinute int64

	baseline *Baseline
	comeback comeback
	// returned holds the senders that the last return waited for. They count again, however little they have sent since.
	returned map[netip.Addr]bool
	open     openCount
}

func newTraffic(epoch int64, attached bool, now time.Time) *traffic {
	t := &traffic{attached: attached, turned: now, open: openCount{epoch: epoch}}
	t.restart(epoch, now)
	return t
}

func (t *traffic) restart(epoch int64, now time.Time) {
	t.epoch, t.began, t.heard, t.recalled, t.measured = epoch, now, now, false, false
	t.forget()
}

func (t *traffic) forget() {
	t.all, t.senders, t.firstRate, t.comeback = stream{}, map[netip.Addr]*stream{}, 0, comeback{}
}

func (t *traffic) turn(attached bool, known balancers, now time.Time) {
	if attached && t.all.count > 0 && !t.all.last().After(t.turned) {
		// The traffic had left before the detach, as a backup server's does, so there is none to wait for.
		t.baseline = nil
	}
	t.attached, t.turned = attached, now
	if attached {
		// What came before the attach is no sign of a return.
		t.forget()
	} else if t.baseline == nil && t.measured {
		t.baseline = t.freeze(known)
	}
}

// Connection records a new connection to a traffic port from another machine.
func (j *Judge) Connection(from netip.Addr, now time.Time) {
	t := j.traffic
	if t == nil {
		return
	}
	t.add(from, now)
	t.open.doubt(j.nextEpoch())
	switch {
	case t.baseline == nil:
	case t.attached:
		t.comeback.add(t.baseline, now)
	case t.all.back(recentCount - 1).After(t.turned):
		t.baseline = t.baseline.corrected(t.all.recentRate(recentCount-1, now))
	}
}

// Heard says that every connection made before upTo has been reported. Without it, traffic never falls silent.
func (j *Judge) Heard(upTo time.Time) {
	if j.traffic != nil {
		j.traffic.heard = later(j.traffic.heard, upTo)
	}
}

// Missed says that connections may have gone unreported until now.
func (j *Judge) Missed(now time.Time) {
	clear(j.handshakes)
	if j.traffic != nil {
		j.traffic.missed = now
		j.traffic.open.doubt(j.nextEpoch())
	}
}

func (t *traffic) add(from netip.Addr, at time.Time) {
	t.all.add(at)
	s := t.senders[from]
	if s == nil {
		if len(t.senders) >= maxSenders {
			// Where clients keep their own addresses there is no end of senders. The regular ones stay.
			maps.DeleteFunc(t.senders, func(_ netip.Addr, s *stream) bool { return s.count < 3 || at.After(s.end()) })
		}
		if len(t.senders) >= maxSenders {
			return
		}
		s = &stream{}
		t.senders[from] = s
	}
	s.add(at)
}

func (t *traffic) flowing() bool {
	return t.all.telling() && (t.heard.Before(t.all.end()) || t.heard.Before(t.missed.Add(time.Second)))
}

func blindReport(why string) *v1alpha1.Traffic {
	return &v1alpha1.Traffic{State: v1alpha1.TrafficBlind, Message: text.Clip(why, maxTrafficMessage)}
}

func (t *traffic) report(blind string, acquainted bool, known balancers, now time.Time) *v1alpha1.Traffic {
	if blind != "" {
		// Even this waits, because the controller takes the accepting ports and the probers as soon as it has a state.
		if t.measured = t.measured || acquainted; !t.measured {
			return &v1alpha1.Traffic{State: v1alpha1.TrafficMeasuring}
		}
		return blindReport(blind)
	}
	report := &v1alpha1.Traffic{}
	report.State, report.Message = t.judge(acquainted, known, now)
	switch {
	case t.baseline != nil:
		t.perMinute = int64(math.Ceil(t.baseline.Rate * 60))
	case report.State != v1alpha1.TrafficFlowing:
		t.perMinute = 0
	default:
		if rate := int64(math.Ceil(t.all.rate() * 60)); rate > 2*t.perMinute || rate < t.perMinute/2 {
			t.perMinute = rate
		}
	}
	report.PerMinuteBefore = t.perMinute
	// One connection may be a scanner's.
	report.Resumed = t.attached && t.all.count > 1 && report.State != v1alpha1.TrafficFlowing && report.State != v1alpha1.TrafficTrickle
	if !t.attached {
		report.OpenConnections = t.open.report(report.State == v1alpha1.TrafficFlowing)
	}
	return report
}

func (t *traffic) judge(acquainted bool, known balancers, now time.Time) (v1alpha1.TrafficState, string) {
	if !t.measured {
		watched := t.heard.Sub(t.began)
		enough := watched >= longestMeasuring || watched >= shortestMeasuring && (t.flowing() && !t.halfHeard(known) || t.baseline != nil)
		if !acquainted || !t.recalled || !enough {
			return v1alpha1.TrafficMeasuring, ""
		}
		if t.measured = true; t.flowing() {
			t.firstRate = t.all.rate()
		}
	}
	if !t.attached && t.baseline == nil {
		t.baseline = t.freeze(known)
	}
	switch {
	case t.baseline != nil && !t.attached:
		return t.leaving(known)
	case t.baseline != nil:
		return t.returning(now)
	case t.flowing():
		return v1alpha1.TrafficFlowing, ""
	case t.attached && t.all.telling():
		return v1alpha1.TrafficQuiet, ""
	case !t.attached && !t.all.telling() && t.heard.Before(t.all.last().Add(longestMeanGap)):
		return v1alpha1.TrafficMeasuring, "" // These few may be the first of many.
	case !t.attached && t.heard.Before(t.revived.Add(longestMeasuring)):
		return v1alpha1.TrafficMeasuring, ""
	}
	return v1alpha1.TrafficUnseen, ""
}

// halfHeard reports whether a load balancer has sent too little so far to say what it carries.
func (t *traffic) halfHeard(known balancers) bool {
	for address := range known {
		if s := t.senders[address]; s != nil && s.count < fewestConnections {
			return true
		}
	}
	return false
}

func (t *traffic) wake(wake *alarm.Clock, known balancers) {
	at := func(deadline time.Time) {
		// The deadline may have passed for the clock but not yet for the sensor.
		if deadline.After(t.heard) {
			wake.Set(later(deadline, wake.Now.Add(10*time.Millisecond)))
		}
	}
	switch {
	case !t.measured:
		at(t.began.Add(shortestMeasuring))
		at(t.began.Add(longestMeasuring))
	case t.baseline != nil && !t.attached:
		at(t.quietAt(known))
	case t.baseline != nil:
		at(t.silentSince().Add(t.baseline.Window))
	case !t.attached && !t.all.telling():
		at(t.all.last().Add(longestMeanGap))
	case t.all.telling():
		at(later(t.all.end(), t.missed.Add(time.Second)))
	}
	if !t.attached && t.baseline == nil {
		at(t.revived.Add(longestMeasuring))
	}
	if t.wantsCount() {
		wake.Set(t.open.next)
	}
}
