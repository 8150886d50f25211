package judge

import (
	"math"
	"time"
)

const (
	// A stream of fewer connections than this, or a slower one, could fall silent by chance.
	fewestConnections = 5
	longestMeanGap    = 6 * time.Second
	// shortestWindow outlasts the scheduling hiccups of a busy load balancer.
	shortestWindow = 300 * time.Millisecond
	longestWindow  = time.Minute
	// meanMemory is the time constant of the mean gap, and pauseMemory how long a long gap is remembered.
	meanMemory  = 3 * time.Second
	pauseMemory = 20 * time.Second
	recentCount = 33
)

type pause struct {
	length time.Duration
	end    time.Time
}

// stream is the timing of the new connections from one sender, or from all of them.
type stream struct {
	count int
	// recalled counts the first connections, whose times come from a census and so look more even than they were.
	recalled int
	recent   [recentCount]time.Time
	// gapSum and gapWeight decay together; their ratio is the mean gap in seconds.
	gapSum, gapWeight float64
	// pauses are the two longest recent gaps, longest first. One is an accident; two are how this sender behaves.
	pauses [2]pause
}

// back returns the time of the connection that came n before the last.
func (s *stream) back(n int) time.Time {
	if n >= s.count {
		return time.Time{}
	}
	return s.recent[(s.count-1-n)%recentCount]
}

func (s *stream) last() time.Time { return s.back(0) }

func (s *stream) add(at time.Time) {
	at = later(at, s.last())
	if s.count > 0 {
		s.addGap(at.Sub(s.last()), at)
	}
	s.recent[s.count%recentCount] = at
	s.count++
}

func (s *stream) addGap(gap time.Duration, at time.Time) {
	if at.Sub(s.pauses[1].end) > pauseMemory {
		s.pauses[1] = pause{}
	}
	if at.Sub(s.pauses[0].end) > pauseMemory+s.pauses[0].length {
		s.pauses = [2]pause{s.pauses[1]}
	}
	accident := s.count >= fewestConnections && gap > 3*s.pauses[0].length && gap > s.window()
	if gap >= s.pauses[0].length {
		s.pauses = [2]pause{{gap, at}, s.pauses[0]}
	} else if gap >= s.pauses[1].length {
		s.pauses[1] = pause{gap, at}
	}
	if !accident {
		// However slow the stream, the mean rests on several gaps.
		decay := math.Exp(-min(gap.Seconds()/meanMemory.Seconds(), 1.0/8))
		s.gapSum, s.gapWeight = s.gapSum*decay+gap.Seconds(), s.gapWeight*decay+1
	}
}

func (s *stream) meanGap() time.Duration {
	if s.gapWeight == 0 {
		return 0
	}
	return max(time.Duration(s.gapSum/s.gapWeight*float64(time.Second)), time.Microsecond)
}

// rate is in connections a second, up to the last one.
func (s *stream) rate() float64 {
	if s.gapWeight == 0 {
		return 0
	}
	return 1 / s.meanGap().Seconds()
}

// recentRate is the rate of the last n connections, up to now.
func (s *stream) recentRate(n int, now time.Time) float64 {
	if n = min(n, s.count-1); n <= 0 {
		return 0
	}
	return float64(n) / max(now.Sub(s.back(n)), time.Millisecond).Seconds()
}

// window is how long a silence must be to mean that the stream has ended. Random arrivals leave a gap of ten means
// about once in 20,000. A stream that is more even than that, as round robin makes it, shows so in its longest gap. The
// pauses cover a sender that comes in bursts.
func (s *stream) window() time.Duration {
	mean := s.meanGap()
	window := 10 * mean
	if gaps := min(s.count-s.recalled, recentCount) - 1; gaps > 0 && window > shortestWindow {
		window = min(window, time.Duration(unlikelyMultiple(gaps))*s.longestGap(gaps, time.Time{}))
	}
	if pause := s.pauses[1].length; pause > 2*mean {
		window = max(window, 4*pause)
	}
	return min(max(window, shortestWindow), longestWindow)
}

// unlikelyMultiple returns the least k for which, of random arrivals, the next gap is above k times the longest of the
// last n less than once in 5,000. That chance is one in (n+k choose k), whatever the rate.
func unlikelyMultiple(n int) int {
	k := 0
	for odds := 1.0; odds < 5000 && k < 10; odds *= float64(n+k) / float64(k) {
		k++
	}
	return k
}

// longestGap looks at the last so many gaps, as far as they ended after a moment.
func (s *stream) longestGap(gaps int, since time.Time) time.Duration {
	var longest time.Duration
	for n := 0; n < min(gaps, s.count-1) && s.back(n).After(since); n++ {
		longest = max(longest, s.back(n).Sub(s.back(n+1)))
	}
	return longest
}

// telling reports whether the stream's absence would mean anything.
func (s *stream) telling() bool { return s.count >= fewestConnections && s.meanGap() <= longestMeanGap }

// end is when a stream that stays silent has surely ended. It is later than window, since nothing waits for it.
func (s *stream) end() time.Time { return s.last().Add(s.window() + time.Second) }
