package evaluator

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/traffic"
)

func drawBalancer(draw *rand.Rand, n int) *balancer {
	return &balancer{
		address: address(n), inter: time.Duration(200+draw.IntN(1800)) * time.Millisecond, fall: 1 + draw.IntN(8), rise: 1 + draw.IntN(12),
		tcp: draw.IntN(4) == 0, states: draw.IntN(3) == 0, gap: time.Duration(10+draw.IntN(190)) * time.Millisecond, random: draw.IntN(2) == 0,
	}
}

func TestTheGatesAgreeWithAnyLoadBalancers(t *testing.T) {
	seeds(t, 500, func(t *testing.T, seed uint64, draw *rand.Rand) {
		lbs := []*balancer{drawBalancer(draw, 1), drawBalancer(draw, 2)}[:1+draw.IntN(2)]
		w := newWorld(t, seed, lbs...)
		w.prepare()
		for range 2 {
			w.run(2 * time.Second)
			w.setAttached(false)
			w.until("the detach", w.detached)
			w.requireAll(false)
			w.run(w.upTo(3 * time.Second))
			w.setAttached(true)
			w.until("the attach", w.attached)
			w.requireAll(true)
		}
	})
}

func TestASlowLoadBalancerCannotHideBehindAFastOnesAddress(t *testing.T) {
	seeds(t, 200, func(t *testing.T, seed uint64, draw *rand.Rand) {
		slow := &balancer{address: address(1), inter: 3 * time.Second, fall: 8, rise: 12, gap: time.Duration(15+draw.IntN(500)) * time.Millisecond}
		w := newWorld(t, seed, usual(), slow)
		w.prepare()
		w.setAttached(false)
		w.until("the detach", w.detached)
		w.requireAll(false)
		// Its return shows only if it carries a good part of the traffic.
		if slow.gap <= 90*time.Millisecond {
			w.setAttached(true)
			w.until("the attach", w.attached)
			w.requireAll(true)
		}
	})
}

func TestTheWaitsAreNoLongerThanTheRateCallsFor(t *testing.T) {
	lb := usual()
	w := newWorld(t, 0, lb)
	w.run(10 * time.Second)
	w.edit(func(spec *v1alpha1.IngressNodeSpec) { spec.WatchTraffic = true })
	assert.Less(t, w.until("a measurement", w.is(v1alpha1.TrafficFlowing)), 200*time.Millisecond)
	w.setAttached(false)
	w.until("the load balancer", func() bool { return !lb.up() })
	assert.InDelta(t, 0.3, w.until("silence", w.detached).Seconds(), 0.04)
	w.setAttached(true)
	w.until("the load balancer", lb.up)
	assert.Less(t, w.until("traffic", w.attached), 200*time.Millisecond)
}

func TestALaggingSensorIsNotSilence(t *testing.T) {
	w := newWorld(t, 0, usual().with(func(h *balancer) { h.deaf = true }))
	w.prepare()
	w.setAttached(false)
	w.lagging = true
	w.never("quiet", 10*time.Second, w.is(v1alpha1.TrafficQuiet))
	w.Missed(w.now)
	w.lagging = false
	w.pass()
	w.never("quiet", time.Minute, w.is(v1alpha1.TrafficQuiet))
	assert.Equal(t, v1alpha1.TrafficFlowing, w.node.Status.Traffic.State)
}

func TestTheGateClosesAgainWhenTheLoadBalancerForgets(t *testing.T) {
	lb := usual().with(func(h *balancer) { h.states = true })
	w := newWorld(t, 0, lb)
	w.prepare()
	w.setAttached(false)
	w.until("the detach", w.detached)
	lb.checks.Health, lb.held, lb.nextProbe = lb.rise, nil, w.now.Add(1400*time.Millisecond)
	assert.Less(t, w.until("traffic", func() bool { return !w.detached() }), 40*time.Millisecond)
	w.until("traffic", w.is(v1alpha1.TrafficFlowing))
	w.never("quiet", time.Second, w.detached)
	assert.Less(t, w.until("the detach", w.detached), time.Second)
}

func TestAMonitorIsATrickleButASmallLoadBalancerFlows(t *testing.T) {
	for state, probes := range map[v1alpha1.TrafficState]bool{v1alpha1.TrafficTrickle: false, v1alpha1.TrafficFlowing: true} {
		small := &balancer{address: address(2), inter: time.Second, fall: 3, rise: 2, gap: 500 * time.Millisecond, deaf: true, stopped: !probes}
		w := newWorld(t, 0, usual(), small)
		w.prepare()
		w.run(5 * time.Second)
		w.setAttached(false)
		w.run(20 * time.Second)
		w.never("another state than "+string(state), time.Minute, func() bool { return !w.is(state)() })
	}
}

func TestBurstsAreNotTakenForSilence(t *testing.T) {
	w := newWorld(t, 0)
	w.prepare()
	for burst := range 20 {
		for range 50 {
			w.Traffic.Connection(address(1), 80, w.now)
		}
		if w.pass(); burst == 4 {
			w.setAttached(false)
		}
		if w.run(2 * time.Second); burst >= 4 {
			require.NotEqual(t, v1alpha1.TrafficQuiet, w.node.Status.Traffic.State)
		}
	}
}

func TestSilenceIsEvidenceOnlyAfterTraffic(t *testing.T) {
	lb := usual()
	w := newWorld(t, 0, lb)
	w.prepare()
	lb.gap = 0
	w.until("the witness to notice", w.is(v1alpha1.TrafficQuiet))
	w.setAttached(false)
	w.never("evidence", time.Minute, func() bool { return !w.is(v1alpha1.TrafficUnseen)() })

	w = newWorld(t, 0, usual())
	w.prepare()
	w.setAttached(false)
	w.goBlind()
	w.pass()
	w.never("evidence", time.Minute, func() bool { return !w.is(v1alpha1.TrafficBlind)() })
}

func TestASecondDetachStartsWithNoEvidence(t *testing.T) {
	w := newWorld(t, 0, usual())
	w.prepare()
	w.setAttached(false)
	w.until("the detach", w.detached)
	w.setAttached(true)
	assert.NotEqual(t, v1alpha1.TrafficFlowing, w.node.Status.Traffic.State)
	w.node.Spec.Attached = false
	w.node.Generation++
	w.SetNode(&w.node, w.now)
	status := w.Status(w.clock())
	assert.NotEqual(t, v1alpha1.TrafficQuiet, status.Traffic.State)
	assert.NotZero(t, status.Traffic.OpenConnections)
	assert.Zero(t, status.Probers[0].Failures)
}

func TestADumpThatAConnectionOvertookDoesNotShowZero(t *testing.T) {
	w := newWorld(t, 0)
	w.prepare()
	w.open = 1
	w.setAttached(false)
	w.now = w.now.Add(time.Second)
	dump, due := w.Traffic.Dump(w.now)
	require.True(t, due)
	w.Traffic.Connection(address(1), 80, w.now)
	w.Traffic.Counted(dump, 0, nil, nil, w.now)
	assert.NotZero(t, w.Status(w.clock()).Traffic.OpenConnections)
	w.open = 0
	w.until("a clean count", func() bool { return w.node.Status.Traffic.OpenConnections == 0 })
}

func TestThePastGivesABaselineToAnUnpreparedDetach(t *testing.T) {
	w := newWorld(t, 0)
	w.run(10 * time.Second)
	w.node.Spec.Attached, w.node.Spec.WatchTraffic = false, true
	w.node.Generation++
	w.SetNode(&w.node, w.now)
	dump, _ := w.Traffic.Dump(w.now)
	var past []traffic.PastConnection
	for i := range 20 {
		past = append(past, traffic.PastConnection{From: address(1), At: w.now.Add(-time.Duration(20-i) * 500 * time.Millisecond)})
	}
	w.Traffic.Counted(dump, 0, nil, past, w.now)
	w.pass()
	assert.InDelta(t, 2.5, w.until("silence", w.is(v1alpha1.TrafficQuiet)).Seconds(), 0.1)
	assert.InDelta(t, 120, w.node.Status.Traffic.PerMinuteBefore, 1)
}

func TestClientsThatKeepTheirAddressesAreOneStream(t *testing.T) {
	w := newWorld(t, 0)
	w.prepare()
	clients := 0
	send := func() {
		for range 2000 {
			clients++
			w.Traffic.Connection(address(clients), 80, w.now)
			w.pass()
			w.run(step)
		}
	}
	send()
	w.setAttached(false)
	assert.Less(t, w.until("silence", w.is(v1alpha1.TrafficQuiet)), time.Second)
	w.setAttached(true)
	send()
	assert.Equal(t, v1alpha1.TrafficFlowing, w.node.Status.Traffic.State)
}

func TestEarlierPausesStretchTheWindowUnlessWeCausedThem(t *testing.T) {
	silence := func(ours bool) time.Duration {
		lb := usual()
		w := newWorld(t, 0, lb)
		w.run(30 * time.Second)
		if ours {
			w.SetUnfit(true, w.now)
			w.SetUnfit(false, w.now)
		}
		w.run(3 * time.Second)
		w.node.Spec.WatchTraffic = true
		w.node.Generation++
		w.SetNode(&w.node, w.now)
		var past []traffic.PastConnection
		for _, ended := range []time.Duration{20 * time.Second, 10 * time.Second, 0} {
			for i := range 100 {
				past = append(past, traffic.PastConnection{From: lb.address, At: w.now.Add(-ended - time.Duration(100-i)*lb.gap)})
			}
		}
		dump, _ := w.Traffic.Dump(w.now)
		w.Traffic.Counted(dump, 0, nil, past, w.now)
		w.until("a measurement", func() bool { w.pass(); return w.is(v1alpha1.TrafficFlowing)() })
		w.setAttached(false)
		w.until("the load balancer", func() bool { return !lb.up() })
		return w.until("silence", w.detached)
	}
	assert.Greater(t, silence(false), 20*time.Second)
	assert.Less(t, silence(true), 400*time.Millisecond)
}

func TestANodeThatCarriedAnothersShareNeedNotGetItBack(t *testing.T) {
	lb := usual().with(func(h *balancer) { h.gap /= 2 })
	w := newWorld(t, 0, lb)
	w.prepare()
	lb.gap *= 2
	w.setAttached(false)
	w.until("the detach", w.detached)
	w.setAttached(true)
	w.until("the load balancer", lb.up)
	assert.Less(t, w.until("traffic", w.attached), time.Second)
}

func TestEvenTrafficNeedsAShorterSilenceThanRandomTraffic(t *testing.T) {
	silence := func(random bool) time.Duration {
		lb := usual().with(func(b *balancer) { b.gap, b.random = time.Second, random })
		w := newWorld(t, 0, lb)
		w.prepare()
		w.run(time.Minute)
		w.setAttached(false)
		w.until("the load balancer", func() bool { return !lb.up() })
		return w.until("silence", w.detached)
	}
	assert.Less(t, silence(false), 3100*time.Millisecond)
	assert.Greater(t, silence(true), 6*time.Second)
}

func TestTheFirstFewConnectionsOfANewLoadBalancerAreNotOverlooked(t *testing.T) {
	lb := usual().with(func(b *balancer) { b.gap = 0 })
	w := newWorld(t, 0, lb)
	w.prepare()
	lb.gap, lb.nextSend, lb.deaf = time.Second, w.now, true
	w.run(step)
	w.setAttached(false)
	w.never("no evidence", time.Minute, w.is(v1alpha1.TrafficUnseen))
}

func TestALoadBalancerThatHasJustReturnedIsAwaitedAgain(t *testing.T) {
	late := &balancer{address: address(2), inter: time.Second, fall: 1, rise: 9, gap: 400 * time.Millisecond}
	w := newWorld(t, 0, usual(), late)
	w.prepare()
	w.run(5 * time.Second)
	for range 2 {
		w.setAttached(false)
		w.until("the detach", w.detached)
		w.setAttached(true)
		w.until("the attach", w.attached)
		w.requireAll(true)
	}
}

func TestSilenceWhileNoPodAcceptedIsNoEvidenceOnceOneDoes(t *testing.T) {
	lb := usual().with(func(b *balancer) { b.deaf = true })
	w := newWorld(t, 0, lb)
	w.prepare()
	w.SetReadyPods(nil, w.now)
	lb.gap = 0
	w.setAttached(false)
	w.until("silence", w.is(v1alpha1.TrafficQuiet))
	w.SetReadyPods([]string{"proxy"}, w.now)
	w.pass()
	assert.NotEqual(t, v1alpha1.TrafficQuiet, w.node.Status.Traffic.State)
}

func TestClientsThatReconnectInBurstsDoNotOutweighAStatedView(t *testing.T) {
	for states, within := range map[bool][2]time.Duration{true: {0, 7 * time.Second}, false: {20 * time.Second, 70 * time.Second}} {
		w := newWorld(t, 0, usual().with(func(b *balancer) { b.gap, b.states = 0, states }))
		w.prepare()
		for range 3 {
			for range 4 {
				w.Traffic.Connection(address(1), 80, w.now)
			}
			w.run(4 * time.Second)
		}
		w.setAttached(false)
		took := w.until("the silence", w.is(v1alpha1.TrafficQuiet))
		assert.True(t, took >= within[0] && took <= within[1], "stated %t: %s", states, took)
	}
}
