package sim

import (
	"container/heap"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// timeline runs everything in an order that the seed decides, and stops at the first broken promise.
type timeline struct {
	t      *testing.T
	seed   uint64
	random *rand.Rand
	now    time.Time
	agenda agenda
	serial int

	transcript []string
	violation  string
}

type happening struct {
	at     time.Time
	serial int
	do     func()
}

type agenda []happening

func (a agenda) Len() int      { return len(a) }
func (a agenda) Swap(i, j int) { a[i], a[j] = a[j], a[i] }
func (a agenda) Less(i, j int) bool {
	return a[i].at.Before(a[j].at) || a[i].at.Equal(a[j].at) && a[i].serial < a[j].serial
}
func (a *agenda) Push(item any) { *a = append(*a, item.(happening)) }
func (a *agenda) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}

func (w *timeline) at(moment time.Time, do func()) {
	heap.Push(&w.agenda, happening{moment, w.next(), do})
}

func (w *timeline) after(delay time.Duration, do func()) { w.at(w.now.Add(delay), do) }

// repeat calls do until it returns false.
func (w *timeline) repeat(first, interval time.Duration, do func() bool) {
	w.after(first, func() {
		if do() {
			w.repeat(interval, interval, do)
		}
	})
}

func (w *timeline) next() int {
	w.serial++
	return w.serial
}

// elapse lets time pass. It may be called from inside a happening, as when a manager stalls between two writes.
func (w *timeline) elapse(period time.Duration) {
	end := w.now.Add(period)
	for w.violation == "" && len(w.agenda) > 0 && !w.agenda[0].at.After(end) {
		next := heap.Pop(&w.agenda).(happening)
		w.now = latest(w.now, next.at)
		next.do()
	}
	w.now = latest(w.now, end)
}

func (w *timeline) run(period time.Duration) {
	w.t.Helper()
	w.elapse(period)
	if w.violation != "" {
		const shown = 70
		lines := w.transcript
		if !testing.Verbose() {
			lines = lines[max(0, len(lines)-shown):]
		}
		w.t.Fatalf("seed %d: %s\n%s", w.seed, w.violation, strings.Join(lines, "\n"))
	}
}

// await runs until a condition holds.
func (w *timeline) await(what string, holds func() bool) {
	w.t.Helper()
	for end := w.now.Add(20 * time.Minute); !holds(); w.run(100 * time.Millisecond) {
		if w.now.After(end) {
			w.violate("never happened: %s", what)
		}
	}
}

func (w *timeline) require(holds bool, format string, args ...any) {
	w.t.Helper()
	if !holds {
		w.violate(format, args...)
		w.run(0)
	}
}

func (w *timeline) say(format string, args ...any) {
	w.transcript = append(w.transcript, fmt.Sprintf("t=%-8.3f ", w.now.Sub(epoch).Seconds())+fmt.Sprintf(format, args...))
}

func (w *timeline) violate(format string, args ...any) {
	if w.violation == "" {
		w.violation = fmt.Sprintf(format, args...)
		w.say("VIOLATION: %s", w.violation)
	}
}

func (w *timeline) chance(probability float64) bool { return w.random.Float64() < probability }

func (w *timeline) between(low, high time.Duration) time.Duration {
	return low + time.Duration(w.random.Int64N(int64(high-low)+1))
}

func pick[T any](w *world, options ...T) T { return options[w.random.IntN(len(options))] }

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
