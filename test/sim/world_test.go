package sim

import (
	"container/heap"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// world is one run. Everything in it happens on one timeline, in an order that the seed decides.
type world struct {
	t      *testing.T
	seed   uint64
	random *rand.Rand
	now    time.Time
	agenda agenda
	serial int

	api      *store
	machines []*machine
	edges    []*edge
	managers []*manager
	faults   faults
	// beforeWrite, if set, runs while a manager's patch is on its way.
	beforeWrite func(client.Object)
	// pending holds the controller passes that are on the agenda.
	pending map[string]bool

	transcript []string
	violation  string
	// managerWrites and checkerWrites count the writes that landed.
	managerWrites, checkerWrites int
	lastDisturbed                time.Time
	// dependencyDown means that every proxy that starts crashes, whatever its revision.
	dependencyDown bool
	// doomed holds the UIDs of the Deployments that a person deleted, or whose set one did, and foreign those of the pods.
	doomed  map[string]bool
	foreign map[types.UID]bool
	// guardedStops counts the hooks that an exit guard has released, and longestHold is the longest that one waited.
	guardedStops    int
	longestHold     time.Duration
	templateWritten map[string]time.Time
	started         map[types.UID]time.Time
}

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{t: t, seed: seed, random: rand.New(rand.NewPCG(seed, 0)), now: epoch, pending: map[string]bool{}, doomed: map[string]bool{}, foreign: map[types.UID]bool{}, templateWritten: map[string]time.Time{}, started: map[types.UID]time.Time{}}
	w.api = newStore(w)
	return w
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

func (w *world) at(moment time.Time, do func()) {
	heap.Push(&w.agenda, happening{moment, w.next(), do})
}

func (w *world) after(delay time.Duration, do func()) { w.at(w.now.Add(delay), do) }

// repeat calls do until it returns false.
func (w *world) repeat(first, interval time.Duration, do func() bool) {
	w.after(first, func() {
		if do() {
			w.repeat(interval, interval, do)
		}
	})
}

func (w *world) next() int {
	w.serial++
	return w.serial
}

// elapse lets time pass. It may be called from inside a happening, as when a manager stalls between two writes.
func (w *world) elapse(period time.Duration) {
	end := w.now.Add(period)
	for w.violation == "" && len(w.agenda) > 0 && !w.agenda[0].at.After(end) {
		next := heap.Pop(&w.agenda).(happening)
		w.now = latest(w.now, next.at)
		next.do()
	}
	w.now = latest(w.now, end)
}

func (w *world) run(period time.Duration) {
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
func (w *world) await(what string, holds func() bool) {
	w.t.Helper()
	for end := w.now.Add(20 * time.Minute); !holds(); w.run(100 * time.Millisecond) {
		if w.now.After(end) {
			w.violate("never happened: %s", what)
		}
	}
}

func (w *world) require(holds bool, format string, args ...any) {
	w.t.Helper()
	if !holds {
		w.violate(format, args...)
		w.run(0)
	}
}

func (w *world) say(format string, args ...any) {
	w.transcript = append(w.transcript, fmt.Sprintf("t=%-8.3f ", w.now.Sub(epoch).Seconds())+fmt.Sprintf(format, args...))
}

func (w *world) violate(format string, args ...any) {
	if w.violation == "" {
		w.violation = fmt.Sprintf(format, args...)
		w.say("VIOLATION: %s", w.violation)
	}
}

func (w *world) chance(probability float64) bool { return w.random.Float64() < probability }

func (w *world) between(low, high time.Duration) time.Duration {
	return low + time.Duration(w.random.Int64N(int64(high-low)+1))
}

func pick[T any](w *world, options ...T) T { return options[w.random.IntN(len(options))] }

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
