package traffic

import (
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/internal/alarm"
)

const (
	// A stream of fewer connections than this, or a slower one, could fall silent by chance.
	fewestConnections = 5
	longestMeanGap    = 6 * time.Second
	// memory is how long a pause is remembered at least.
	memory = time.Minute
	// A silence counts once it is pauseMultiple times the usual pause. Below 33 gaps the multiple is sampleFactor over
	// their number. Either way, random arrivals leave such a silence about once in a thousand times or less.
	pauseMultiple, sampleFactor = 3, 100
	// shortestWindow outlasts the scheduling hiccups of a busy load balancer.
	shortestWindow, longestWindow = 300 * time.Millisecond, time.Minute
	// shortWindow is for a sender that has shown little, or is no load balancer.
	shortWindow = 10 * time.Second
)

// stream is the timing of the new connections from one sender, or from all of them.
type stream struct {
	count  int
	recent [16]time.Time
	// periods are the present one and the one before.
	periods [2]period
}

type period struct {
	began time.Time
	gaps  int
	total time.Duration
	// longest are its two longest gaps, in order.
	longest [2]time.Duration
}

// back returns the time of the connection that came n before the last.
func (s *stream) back(n int) time.Time {
	if n >= s.count {
		return time.Time{}
	}
	return s.recent[(s.count-1-n)%len(s.recent)]
}

func (s *stream) last() time.Time { return s.back(0) }

// add leaves out a gap that spans the moment at which the watch began, since times from before that are rough.
func (s *stream) add(at, began time.Time) {
	at = alarm.Latest(at, s.last())
	if at.Sub(s.periods[0].began) > memory {
		s.periods = [2]period{{began: at}, s.periods[0]}
	}
	if p, gap := &s.periods[0], at.Sub(s.last()); s.count > 0 && s.last().Before(began) == at.Before(began) {
		p.gaps, p.total = p.gaps+1, p.total+gap
		p.longest = [2]time.Duration{max(p.longest[0], gap), max(p.longest[1], min(p.longest[0], gap))}
	}
	s.recent[s.count%len(s.recent)] = at
	s.count++
}

// usual leaves out the longest gap: one is an accident, and two are how this sender behaves.
func (s *stream) usual() (gaps int, mean, pause time.Duration) {
	now, before := s.periods[0], s.periods[1]
	gaps, pause = now.gaps+before.gaps, max(now.longest[1], before.longest[1], min(now.longest[0], before.longest[0]))
	mean = (now.total + before.total - max(now.longest[0], before.longest[0]) + pause) / time.Duration(max(1, gaps))
	return gaps, max(mean, time.Microsecond), pause
}

// telling reports whether the stream's absence would mean anything.
func (s *stream) telling() bool {
	gaps, mean, _ := s.usual()
	return gaps+1 >= fewestConnections && mean <= longestMeanGap
}

// known reports whether the stream has shown enough for its window to be the shortest that its pauses allow.
func (s *stream) known() bool { return s.count > sampleFactor/pauseMultiple+1 }

// rate is in connections a second.
func (s *stream) rate() float64 {
	_, mean, _ := s.usual()
	return 1 / mean.Seconds()
}

// recentRate is the rate of the last n connections, up to now.
func (s *stream) recentRate(n int, now time.Time) float64 {
	n = min(n, s.count-1, len(s.recent)-1)
	return float64(n) / max(now.Sub(s.back(max(0, n))), time.Millisecond).Seconds()
}

// window is how long a silence must be to mean that the stream has ended.
func (s *stream) window() time.Duration {
	if !s.telling() {
		return shortWindow
	}
	gaps, _, pause := s.usual()
	return min(max(pause*time.Duration(max(pauseMultiple, sampleFactor/gaps)), shortestWindow), longestWindow)
}

// end is when a stream that stays silent has surely ended. It is later than its window, since nothing waits for it.
func (s *stream) end() time.Time { return s.last().Add(s.window() + time.Second) }
