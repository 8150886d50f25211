package traffic

import (
	"math"
	"net/netip"
	"time"
)

const fastestRecount, slowestRecount = 50 * time.Millisecond, 5 * time.Second

// Dump asks for one reading of the kernel's connection table.
type Dump struct {
	// Past says whether the connections that closed before the watch began are wanted too.
	Past bool

	watch  *watch
	doubts int64
	began  time.Time
}

// PastConnection is a connection that had closed when the table was read.
type PastConnection struct {
	From netip.Addr
	At   time.Time
}

// openCount is the number of open connections. Zero lets pods be stopped, so it is reported only from a dump that
// began after the detach and after the last new connection.
type openCount struct {
	doubts          int64
	exact           bool
	count, reported int32
	ports           []int32
	next            time.Time
}

func (o *openCount) doubt() { o.doubts, o.exact = o.doubts+1, false }

func (o *openCount) report(flowing bool) int32 {
	count := o.count
	if !o.exact || flowing {
		count = max(count, 1)
	}
	if change := max(count-o.reported, o.reported-count); count == 0 || o.reported == 0 || change > max(4, o.reported/2) {
		o.reported = count
	}
	return o.reported
}

// The kernel sends no event for the end of a connection that is older than the subscription, so the table is polled.
func (w *watch) wantsCount() bool { return !w.attached && (!w.open.exact || w.open.count > 0) }

// Dump returns the dump that is due, if any. It stays due until Counted answers it.
func (m *Monitor) Dump(now time.Time) (Dump, bool) {
	w := m.watch
	if w == nil || m.blind != "" {
		return Dump{}, false
	}
	return Dump{Past: !w.recalled, watch: w, doubts: w.open.doubts, began: now}, !w.recalled || w.wantsCount() && !now.Before(w.open.next)
}

// Counted answers a dump. past is in order of time. It may be nil, at the cost of a longer time in Measuring.
func (m *Monitor) Counted(dump Dump, open int, ports []int32, past []PastConnection, now time.Time) {
	w := m.watch
	if w != dump.watch {
		return
	}
	w.open.count, w.open.exact = int32(min(open, math.MaxInt32)), dump.doubts == w.open.doubts
	w.open.ports = ports
	// A large table gets at most a fifth of a core, and a long drain ever fewer readings.
	w.open.next = now.Add(max(4*now.Sub(dump.began), min(now.Sub(w.turned)/100, slowestRecount), fastestRecount))
	// With a baseline at hand, the past could only pass for a return that has not happened.
	if !w.recalled && w.baseline == nil && (!w.attached || !w.turned.After(w.began)) {
		w.began, w.turned = now, now
		for _, connection := range past {
			if connection.At.After(m.returned) {
				w.add(connection.From, connection.At)
			}
		}
	}
	w.recalled = true
}
