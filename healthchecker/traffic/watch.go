package traffic

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/alarm"
)

const (
	maxSenders                          = 256
	shortestMeasuring, longestMeasuring = 100 * time.Millisecond, 1500 * time.Millisecond
)

// watch is one unbroken stretch of seeing connections. With a baseline it waits for them to leave or, once attached, to
// return. Without one it says only whether they flow.
type watch struct {
	attached bool
	// stated means that every load balancer says whether it has the node.
	stated bool
	// began is when the sensor began to watch, and turned when attached last changed.
	began, turned time.Time
	// heard is the time up to which every connection has been reported. Silence is measured to there and never to
	// now, so that a checker that lags does not take its own lag for silence.
	heard time.Time
	// missed is the last time that the kernel dropped events. revived is when the node last got a ready pod after none:
	// a connection that is refused does not show, so silence from before then means nothing.
	missed, revived    time.Time
	recalled, measured bool

	all     stream
	senders map[netip.Addr]*stream
	// lastOn holds the time of the last connection to each port.
	lastOn    map[int32]time.Time
	firstRate float64
	perMinute int64
	baseline  *Baseline
	// lapsed is a baseline whose traffic had left by the detach, as a backup server's does. It is waited for only once one of
	// its load balancers sends again, which shows that they were merely quick.
	lapsed *Baseline
	run    run
	open   openCount
}

func newWatch(attached bool, baseline *Baseline, now time.Time) *watch {
	return &watch{attached: attached, began: now, turned: now, heard: now, senders: map[netip.Addr]*stream{}, lastOn: map[int32]time.Time{}, baseline: baseline}
}

func (w *watch) turn(attached bool, known Balancers, now time.Time) {
	if w.lapsed = nil; attached {
		if w.all.count > 0 && !w.all.last().After(w.turned) {
			w.baseline, w.lapsed = nil, w.baseline
		}
		// What came before the attach is no sign of a return.
		w.all, w.senders, w.firstRate, w.run = stream{}, map[netip.Addr]*stream{}, 0, run{}
	} else if w.baseline == nil && w.measured {
		w.baseline = w.freeze(known)
	}
	w.attached, w.turned = attached, now
	w.open.doubt()
}

func (w *watch) add(from netip.Addr, at time.Time) {
	if w.all.add(at, w.began); w.senders[from] == nil && len(w.senders) >= maxSenders {
		// Where clients keep their own addresses there is no end of senders. The regular ones stay.
		maps.DeleteFunc(w.senders, func(_ netip.Addr, s *stream) bool { return s.count < 3 || at.After(s.end()) })
	}
	if w.senders[from] == nil && len(w.senders) < maxSenders {
		w.senders[from] = &stream{}
	}
	if s := w.senders[from]; s != nil {
		s.add(at, w.began)
	}
}

func (w *watch) flowing() bool {
	return w.all.telling() && w.heard.Before(alarm.Latest(w.all.end(), w.missed.Add(time.Second)))
}

func (w *watch) state(acquainted bool, known Balancers) (v1alpha1.TrafficState, string) {
	if watched := w.heard.Sub(w.began); !w.measured {
		if w.measured = acquainted && w.recalled && (watched >= longestMeasuring || watched >= shortestMeasuring && (w.flowing() || w.baseline != nil)); !w.measured {
			return v1alpha1.TrafficMeasuring, ""
		} else if w.flowing() && w.all.known() {
			w.firstRate = w.all.rate()
		}
	}
	if !w.attached && (w.baseline == nil || w.baseline.thin && w.heard.Before(w.turned.Add(longestMeasuring))) {
		w.baseline = cmp.Or(w.freeze(known), w.baseline)
	}
	switch {
	case w.baseline != nil && w.attached:
		return w.returning()
	case w.baseline != nil:
		return w.leaving()
	case w.flowing():
		return v1alpha1.TrafficFlowing, ""
	case w.attached && w.all.telling():
		return v1alpha1.TrafficQuiet, ""
	case !w.attached && w.heard.Before(w.settlesAt()):
		return v1alpha1.TrafficMeasuring, ""
	}
	return v1alpha1.TrafficUnseen, ""
}

// busyPorts names the ports that keep a detached node waiting, or returns "".
func (w *watch) busyPorts(state v1alpha1.TrafficState) string {
	ports := slices.Clone(w.open.ports)
	if state == v1alpha1.TrafficFlowing || state == v1alpha1.TrafficTrickle {
		ports = slices.DeleteFunc(slices.Collect(maps.Keys(w.lastOn)), func(port int32) bool { return w.lastOn[port].Before(w.all.last().Add(-shortWindow)) })
	}
	if slices.Sort(ports); len(ports) == 0 {
		return ""
	}
	return "on port " + strings.Trim(fmt.Sprint(ports), "[]")
}

// settlesAt is when a detached node's few connections have shown that they are not the first of many.
func (w *watch) settlesAt() time.Time {
	if w.all.telling() {
		return w.revived.Add(longestMeasuring)
	}
	return alarm.Latest(w.all.last().Add(longestMeanGap), w.revived.Add(longestMeasuring))
}

// deadlines returns the moments at which the state may change with no new connection.
func (w *watch) deadlines() []time.Time {
	switch {
	case !w.measured:
		return []time.Time{w.began.Add(shortestMeasuring), w.began.Add(longestMeasuring)}
	case w.baseline != nil:
		return []time.Time{w.quietAt()}
	}
	return []time.Time{w.settlesAt(), w.all.end(), w.missed.Add(time.Second)}
}
