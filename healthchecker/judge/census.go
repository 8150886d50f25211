package judge

import (
	"math"
	"net/netip"
	"slices"
	"time"
)

const (
	fastestRecount = 50 * time.Millisecond
	slowestRecount = 5 * time.Second
)

// Census asks for one reading of the kernel's connection table.
type Census struct {
	// Past says whether the connections that closed before the watch began are wanted too.
	Past bool

	watch, open int64
	began       time.Time
}

// PastConnection is a connection that had closed when a census was taken.
type PastConnection struct {
	From netip.Addr
	At   time.Time
}

// openCount is the number of open connections. Zero lets pods be stopped, so it is reported only from a census that
// began after the detach and after the last new connection.
type openCount struct {
	epoch           int64
	exact           bool
	count, reported int32
	next            time.Time
}

func (o *openCount) doubt(epoch int64) { o.epoch, o.exact = epoch, false }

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
func (t *traffic) wantsCount() bool { return !t.attached && (!t.open.exact || t.open.count > 0) }

// Census returns the census that is due, if any. It stays due until Counted answers it.
func (j *Judge) Census(now time.Time) (Census, bool) {
	t := j.traffic
	if t == nil || j.blind != "" {
		return Census{}, false
	}
	census := Census{Past: !t.recalled, watch: t.epoch, open: t.open.epoch, began: now}
	return census, census.Past || t.wantsCount() && !now.Before(t.open.next)
}

// Counted answers a census. past may be nil, at the cost of a longer time in Measuring.
func (j *Judge) Counted(census Census, open int, past []PastConnection, now time.Time) {
	t := j.traffic
	if t == nil || census.watch != t.epoch {
		return
	}
	t.open.count, t.open.exact = int32(min(open, math.MaxInt32)), census.open == t.open.epoch
	// A large table gets at most a fifth of a core, and a long drain ever fewer readings.
	t.open.next = now.Add(max(4*now.Sub(census.began), min(now.Sub(t.turned)/100, slowestRecount), fastestRecount))
	if !t.recalled {
		t.recalled = true
		// With a baseline at hand, the past could only pass for a return that has not happened.
		if t.baseline == nil && (!t.attached || !t.turned.After(t.began)) {
			t.recall(past)
		}
	}
}

// recall puts the past in front of the connections that were reported while the census was taken.
func (t *traffic) recall(past []PastConnection) {
	past = slices.DeleteFunc(slices.Clone(past), func(c PastConnection) bool { return !c.At.Before(t.began) })
	// Traffic that had ended before the watch began would only stretch the windows.
	before := replay(past)
	past = slices.DeleteFunc(past, func(c PastConnection) bool {
		s := before.senders[c.From]
		return s != nil && s.telling() && s.end().Before(t.began)
	})
	for address, s := range t.senders {
		for n := range min(s.count, recentCount) {
			past = append(past, PastConnection{address, s.back(n)})
		}
	}
	// A stream too long to replay is long enough to do without its past.
	for address, s := range replay(past).senders {
		if live := t.senders[address]; live == nil && len(t.senders) < maxSenders || live != nil && live.count <= recentCount {
			t.senders[address] = s.recalledBefore(t.began)
		}
	}
	if t.all.count > recentCount {
		return
	}
	// Only the slow senders' past goes far back, so the whole would seem to have been slow then.
	t.all = stream{}
	for i, c := range past {
		if len(past)-i <= recentCount || t.began.Sub(c.At) <= meanMemory {
			t.all.add(c.At)
		}
	}
	t.all.recalledBefore(t.began)
}

func (s *stream) recalledBefore(began time.Time) *stream {
	s.recalled = s.count
	for n := 0; n < min(s.count, recentCount) && !s.back(n).Before(began); n++ {
		s.recalled--
	}
	return s
}

// replay sorts the connections, and returns the streams that they make.
func replay(connections []PastConnection) *traffic {
	slices.SortStableFunc(connections, func(a, b PastConnection) int { return a.At.Compare(b.At) })
	t := &traffic{}
	t.forget()
	for _, c := range connections {
		t.add(c.From, c.At)
	}
	return t
}
