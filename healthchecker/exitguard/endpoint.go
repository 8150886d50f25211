package exitguard

import (
	"iter"
	"net/netip"
	"slices"
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/internal/alarm"
)

const (
	// unseenLag is how long kube-proxy, or our own watch, gets where nothing shows that it has caught up.
	unseenLag = 3 * time.Second
	// sparseSilence is how long a pod must get no connection while too few come for their spread to show anything.
	sparseSilence = 10 * time.Second
	// runPerEndpoint: a pod that is still one of n endpoints misses 12n connections in a row less than once in 160,000
	// times. It has such a chance after each connection that it gets.
	runPerEndpoint = 12
	// shortestSilence keeps one client's burst, which session affinity sends to one pod, from passing for that run.
	shortestSilence = 300 * time.Millisecond
	fastestRecount  = 100 * time.Millisecond
)

// endpoint follows a stopping pod out of its Services, while other pods on the node take its traffic. kube-proxy tells
// nobody when it has dropped the pod, but the new connections show it: they all go to the others.
type endpoint struct {
	// lastOwn is the last connection to this pod, or else when the sensor began to vouch.
	lastOwn time.Time
	// followed means that the sensor has been aimed at the pods, which happens a decision after the stop began.
	followed bool
	// busy is whether the node has had a connection since the stop began. A pause is then no sign of an idle node.
	busy bool
	// run counts the connections to other pods since lastOwn.
	run int
	// dropped is when the pod was taken to be out of its Services, and idle whether it has been seen with no connection since.
	dropped time.Time
	idle    bool
}

func newEndpoint(now time.Time) *endpoint { return &endpoint{lastOwn: now} }

func (e *endpoint) drained(endpoints int, timeout time.Duration, clock *alarm.Clock) bool {
	if !e.followed && clock.Now.After(e.lastOwn) {
		e.followed, e.lastOwn = true, clock.Now
	}
	silence := sparseSilence
	if e.run >= runPerEndpoint*endpoints {
		silence = shortestSilence
	} else if !e.busy {
		silence = unseenLag
	}
	if e.dropped.IsZero() && clock.Reached(e.lastOwn.Add(silence)) {
		e.dropped = clock.Now
	}
	return !e.dropped.IsZero() && (e.idle || clock.Reached(e.dropped.Add(timeout)))
}

func (g *Guard) endpoints() iter.Seq2[*pod, *endpoint] {
	return func(yield func(*pod, *endpoint) bool) {
		for _, p := range g.pods {
			if p.stop != nil && p.stop.endpoint != nil && p.stop.cleared.IsZero() && !yield(p, p.stop.endpoint) {
				return
			}
		}
	}
}

// Followed returns, in order, the addresses whose new connections Connection should hear of. At rest there are none.
func (g *Guard) Followed() (addresses []netip.Addr) {
	for range g.endpoints() {
		for _, p := range g.pods {
			addresses = append(addresses, p.addresses...)
		}
		break
	}
	slices.SortFunc(addresses, netip.Addr.Compare)
	return addresses
}

// Connection records a new connection to one of the Followed addresses.
func (g *Guard) Connection(to netip.Addr, now time.Time) {
	for p, e := range g.endpoints() {
		if e.busy, e.run = true, e.run+1; slices.Contains(p.addresses, to) {
			*e = endpoint{lastOwn: now, followed: true, busy: true}
		}
	}
}

// Missed says that connections may have gone unreported until now.
func (g *Guard) Missed(now time.Time) {
	for _, e := range g.endpoints() {
		*e = endpoint{lastOwn: now, followed: true, busy: true}
	}
}

func (g *Guard) awaitsCount() bool {
	for _, e := range g.endpoints() {
		if !e.dropped.IsZero() {
			return true
		}
	}
	return false
}

// CountDue reports whether the open connections of the Followed addresses should be counted now.
func (g *Guard) CountDue(now time.Time) bool { return g.awaitsCount() && !now.Before(g.nextCount) }

// Counted takes a count that began at a moment. One that failed is nil, and shows no pod to be idle.
func (g *Guard) Counted(open map[netip.Addr]int, began, now time.Time) {
	g.nextCount = now.Add(max(4*now.Sub(began), fastestRecount)) // A large table gets at most a fifth of a core.
	for p, e := range g.endpoints() {
		e.idle = open != nil && !e.dropped.IsZero() && !began.Before(e.dropped) &&
			!slices.ContainsFunc(p.addresses, func(address netip.Addr) bool { return open[address] > 0 })
	}
}
