package evaluator

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/probes"
	"github.com/mumoshu/ingress-daemonset-controller/internal/alarm"
	"github.com/mumoshu/ingress-daemonset-controller/test/haproxy"
)

const (
	healthPort, agentPort = 10180, 10181
	step                  = 5 * time.Millisecond
)

func address(n int) netip.Addr { return netip.AddrFrom4([4]byte{10, 0, byte(n >> 8), byte(n)}) }

// balancer keeps a server's health as HAProxy does, and sends to it while it is up.
type balancer struct {
	address     netip.Addr
	port        int32
	inter       time.Duration
	fall, rise  int
	tcp, states bool
	// anyReply means that it takes a 503 for a success.
	anyReply bool
	agent    bool
	// gap is the mean time between its connections. With random, they are not evenly spaced.
	gap    time.Duration
	random bool
	// deaf means that it sends whatever its probes say, and stopped that it does not probe.
	deaf, stopped bool

	checks haproxy.Server
	// held is the probe that has yet to be answered.
	held                          *probes.Call
	agentDown                     bool
	nextProbe, nextPoll, nextSend time.Time
}

func (h *balancer) up() bool { return h.deaf || h.checks.Up() && !h.agentDown }

// world is one node and its load balancers. It consults the evaluator only after an input or at the wake-up asked for.
type world struct {
	*Evaluator
	t      *testing.T
	random *rand.Rand
	now    time.Time
	node   v1alpha1.IngressNode
	lbs    []*balancer
	open   int
	// lagging means that the sensor reports nothing.
	lagging, blind bool

	wake   time.Time
	writes int
	calls  uint16
}

func newWorld(t *testing.T, seed uint64, lbs ...*balancer) *world {
	w := &world{Evaluator: New("a"), t: t, random: rand.New(rand.NewPCG(seed, 0)), now: time.Unix(1e9, 0), lbs: lbs}
	w.node.UID = "uid"
	w.SetReadyPods([]string{"proxy"}, w.now)
	w.edit(func(spec *v1alpha1.IngressNodeSpec) {
		spec.Attached, spec.HealthPorts, spec.UnhealthyThreshold, spec.HealthyThreshold = true, []int32{healthPort}, 3, 2
		spec.TrafficPorts = []v1alpha1.TrafficPort{{Port: 80, Protocol: corev1.ProtocolTCP}}
	})
	for _, lb := range lbs {
		lb.checks, lb.port = haproxy.Server{Fall: lb.fall, Rise: lb.rise, Health: lb.rise + lb.fall - 1}, healthPort
		lb.nextProbe, lb.nextSend = w.now.Add(w.upTo(lb.inter)), w.now.Add(w.upTo(lb.gap))
	}
	return w
}

func (w *world) goBlind() {
	w.blind = true
	w.SetBlind("no capability", w.now)
}

func (w *world) upTo(d time.Duration) time.Duration {
	return time.Duration(w.random.Float64() * float64(d))
}

func (w *world) edit(change func(*v1alpha1.IngressNodeSpec)) {
	change(&w.node.Spec)
	w.node.Generation++
	w.SetNode(&w.node, w.now)
	w.pass()
}

func (w *world) pass() {
	next := &alarm.Clock{Now: w.now}
	for dial, due := w.Dials.Due(next); due; dial, due = w.Dials.Due(next) {
		w.Dialled(dial, dial.Ports, w.now)
	}
	if dump, due := w.Traffic.Dump(w.now); due {
		w.Traffic.Counted(dump, w.open, nil, nil, w.now)
	}
	if !w.lagging {
		w.Traffic.Heard(w.now)
	}
	if status := w.Status(next); !reflect.DeepEqual(status, w.node.Status) {
		w.node.Status = status
		w.writes++
	}
	w.wake = next.Wake
}

func (w *world) clock() *alarm.Clock { return &alarm.Clock{Now: w.now} }

func (w *world) listening(port int32) bool {
	return slices.ContainsFunc(w.Probes.Ports(w.now), func(p probes.Port) bool { return p.Number == port && !p.Closed })
}

func (w *world) probe(lb *balancer) {
	w.calls++
	from, open := netip.AddrPortFrom(lb.address, w.calls), w.listening(lb.port)
	if !w.blind {
		w.Probes.Attempted(from, lb.port, w.now)
	}
	if lb.tcp || !open {
		w.take(lb, open)
		return
	}
	w.Probes.Accepted(from, lb.port, w.now)
	header := ""
	if lb.states {
		header = lb.checks.StateHeader()
	}
	lb.held = w.Probes.Receive(lb.address, lb.port, header, w.now)
}

func (w *world) take(lb *balancer, passed bool) {
	lb.checks.Take(passed)
	lb.held, lb.nextProbe = nil, w.now.Add(lb.inter+w.upTo(lb.inter/50))
}

// call answers a stranger's request at once.
func (w *world) call(from netip.Addr, stateHeader string) probes.Answer {
	return w.Probes.Reply(w.Probes.Receive(from, healthPort, stateHeader, w.now), w.now)
}

func (w *world) step() {
	w.now = w.now.Add(step)
	input := false
	for _, lb := range w.lbs {
		if !lb.stopped && lb.held == nil && !w.now.Before(lb.nextProbe) {
			w.probe(lb)
			input = true
		}
		if lb.held != nil && !w.Probes.HoldUntil(lb.held, w.now).After(w.now) {
			w.take(lb, w.Probes.Reply(lb.held, w.now).OK || lb.anyReply)
			input = true
		}
		if lb.agent && !w.now.Before(lb.nextPoll) {
			lb.agentDown = !w.Probes.Serving()
			w.Probes.AgentPolled(lb.address, agentPort, w.now)
			lb.nextPoll, input = w.now.Add(250*time.Millisecond), true
		}
		for lb.gap > 0 && !w.now.Before(lb.nextSend) {
			if lb.up() && !w.lagging && w.Traffic.Watching() {
				w.Traffic.Connection(lb.address, 80, w.now)
				input = true
			}
			gap := lb.gap
			if lb.random {
				gap = time.Duration(w.random.ExpFloat64() * float64(gap))
			}
			lb.nextSend = lb.nextSend.Add(gap)
		}
	}
	if input || !w.wake.IsZero() && !w.now.Before(w.wake) {
		w.pass()
	}
}

func (w *world) run(d time.Duration) {
	for end := w.now.Add(d); w.now.Before(end); {
		w.step()
	}
}

// until returns how long the condition took.
func (w *world) until(what string, done func() bool) time.Duration {
	w.t.Helper()
	began := w.now
	for ; !done(); w.step() {
		if w.now.Sub(began) > 3*time.Minute {
			w.t.Fatalf("still waiting for %s: %+v, %+v", what, w.node.Status, w.node.Status.Traffic)
		}
	}
	return w.now.Sub(began)
}

func (w *world) never(what string, d time.Duration, happened func() bool) {
	w.t.Helper()
	for end := w.now.Add(d); w.now.Before(end); w.step() {
		if happened() {
			w.t.Fatalf("%s: %+v, %+v", what, w.node.Status, w.node.Status.Traffic)
		}
	}
}

func (w *world) is(state v1alpha1.TrafficState) func() bool {
	return func() bool { return w.node.Status.Traffic.State == state }
}

func (w *world) probersAgree() bool {
	down := func(p v1alpha1.Prober) bool { return p.View == v1alpha1.ViewDown || p.View == "" && p.Failures >= 3 }
	up := func(p v1alpha1.Prober) bool { return p.View == v1alpha1.ViewUp || p.View == "" && p.Successes >= 2 }
	return len(w.node.Status.Probers) > 0 && !slices.ContainsFunc(w.node.Status.Probers, func(p v1alpha1.Prober) bool {
		return w.node.Spec.Attached && !up(p) || !w.node.Spec.Attached && !down(p)
	})
}

func (w *world) detached() bool { return w.probersAgree() && w.is(v1alpha1.TrafficQuiet)() }
func (w *world) attached() bool { return w.probersAgree() && w.is(v1alpha1.TrafficFlowing)() }

func (w *world) prepare() {
	w.run(20 * time.Second)
	w.edit(func(spec *v1alpha1.IngressNodeSpec) { spec.WatchTraffic = true })
	w.until("a measurement", func() bool { return !w.is(v1alpha1.TrafficMeasuring)() })
}

func (w *world) setAttached(attached bool) {
	w.edit(func(spec *v1alpha1.IngressNodeSpec) {
		spec.Attached, spec.Countdown, spec.WatchTraffic = attached, 0, true
	})
}

func (w *world) requireAll(up bool) {
	w.t.Helper()
	for i, lb := range w.lbs {
		require.Equal(w.t, up, lb.up(), "load balancer %d: %+v, %+v", i, *lb, w.node.Status.Traffic)
	}
}

func seeds(t *testing.T, count uint64, test func(t *testing.T, seed uint64, draw *rand.Rand)) {
	for seed := range count {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { test(t, seed, rand.New(rand.NewPCG(seed, 1))) })
	}
}

func usual() *balancer {
	return &balancer{address: address(1), inter: 2 * time.Second, fall: 3, rise: 2, gap: 30 * time.Millisecond}
}

func (h *balancer) with(change func(*balancer)) *balancer {
	change(h)
	return h
}
