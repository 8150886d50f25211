package evaluator

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/probes"
)

func TestAStatedViewIsRightAtTheDecidingProbe(t *testing.T) {
	seeds(t, 100, func(t *testing.T, seed uint64, draw *rand.Rand) {
		lb := usual().with(func(h *balancer) { h.states, h.fall, h.rise = true, 2+draw.IntN(8), 2+draw.IntN(8) })
		w := newWorld(t, seed, lb)
		w.run(10 * time.Second)
		for _, attached := range []bool{false, true} {
			w.setAttached(attached)
			w.never("a wrong view", 30*time.Second, func() bool { return w.probersAgree() != (lb.up() == attached) })
		}
		assert.Equal(t, "10.0.0.1 lb/edge", w.node.Status.Probers[0].Name)
		assert.EqualValues(t, lb.fall, w.node.Status.Probers[0].StatedUnhealthyThreshold)
	})
}

func TestTwoTurnsBetweenProbesLeaveNoViewThatWasNotStated(t *testing.T) {
	lb := usual().with(func(h *balancer) { h.states = true })
	w := newWorld(t, 0, lb)
	w.run(10 * time.Second)
	for _, attached := range []bool{false, true} {
		w.setAttached(attached)
		w.run(lb.inter)
		w.setAttached(!attached)
		w.setAttached(attached)
		w.until("the probers", w.probersAgree)
		w.requireAll(attached)
	}
}

func TestCountsAloneAreNeverAheadOfTheLoadBalancer(t *testing.T) {
	seeds(t, 100, func(t *testing.T, seed uint64, draw *rand.Rand) {
		tcp := usual().with(func(h *balancer) {
			h.address, h.tcp, h.inter = address(2), true, time.Duration(100+draw.IntN(3000))*time.Millisecond
		})
		w := newWorld(t, seed, []*balancer{usual(), tcp}[:1+draw.IntN(2)]...)
		w.run(15 * time.Second)
		for _, attached := range []bool{false, true} {
			w.setAttached(attached)
			w.until("the probers", w.probersAgree)
			w.requireAll(attached)
			assert.Equal(t, attached || len(w.lbs) == 1, w.listening(healthPort))
		}
	})
}

func TestABlindCheckerLearnsTheThresholdAndThenClosesThePort(t *testing.T) {
	unseen := usual().with(func(h *balancer) { h.address, h.tcp, h.fall = address(2), true, 8 })
	w := newWorld(t, 0, usual().with(func(h *balancer) { h.states, h.fall = true, 8 }), unseen)
	w.goBlind()
	w.prepare()
	w.setAttached(false)
	w.until("the probers", w.probersAgree)
	w.requireAll(false)
}

func TestACountdownNeverTakesTheNodeOut(t *testing.T) {
	seeds(t, 300, func(t *testing.T, seed uint64, draw *rand.Rand) {
		var lbs []*balancer
		states := draw.IntN(2) == 0
		for range 1 + draw.IntN(4) {
			lbs = append(lbs, usual().with(func(h *balancer) {
				if h.inter = time.Duration(1+draw.IntN(2)) * time.Second; states {
					h.states, h.fall = true, 2+draw.IntN(4)
				}
			}))
		}
		w := newWorld(t, seed, lbs...)
		w.run(15 * time.Second)
		for range 6 {
			w.edit(func(spec *v1alpha1.IngressNodeSpec) { spec.Countdown = draw.Int32N(5) })
			if draw.IntN(3) == 0 {
				w.restart((*Evaluator).Inherit)
			}
			for end := w.now.Add(w.upTo(15 * time.Second)); w.now.Before(end); w.step() {
				for _, lb := range lbs {
					if !lb.up() {
						t.Fatalf("the countdown pushed over %+v", *lb)
					}
				}
			}
		}
	})
}

func TestACountdownsFailuresCarryOver(t *testing.T) {
	for _, states := range []bool{true, false} {
		lb := usual().with(func(h *balancer) { h.states = states })
		w := newWorld(t, 0, lb)
		w.prepare()
		w.edit(func(spec *v1alpha1.IngressNodeSpec) { spec.Countdown = 2 })
		w.until("two failures", func() bool { return w.node.Status.Probers[0].Failures == 2 })
		assert.True(t, w.probersAgree(), "the node still serves")
		w.setAttached(false)
		assert.Less(t, w.until("the probers", w.probersAgree), lb.inter*11/10)
		w.requireAll(false)
	}
}

func TestNoCountdownBesideATCPCheck(t *testing.T) {
	w := newWorld(t, 0, usual(), usual().with(func(h *balancer) { h.address, h.tcp = address(2), true }))
	w.prepare()
	w.edit(func(spec *v1alpha1.IngressNodeSpec) { spec.Countdown = 2 })
	w.never("a failure", 10*time.Second, func() bool { return w.node.Status.Probers[0].Failures > 0 })
}

func TestTheAgentCheckSparesFallAndRise(t *testing.T) {
	for _, lb := range []*balancer{usual(), usual().with(func(h *balancer) { h.states = true }), usual().with(func(h *balancer) { h.tcp = true })} {
		lb.agent = true
		w := newWorld(t, 0, lb)
		w.edit(func(spec *v1alpha1.IngressNodeSpec) { spec.AgentPort = agentPort })
		w.prepare()
		w.setAttached(false)
		assert.Less(t, w.until("the detach", w.detached), time.Second)
		w.SetReadyPods(nil, w.now)
		w.never("a failed probe", 10*time.Second, func() bool { return lb.checks.Health < lb.checks.Full() })
		w.SetReadyPods([]string{"new"}, w.now)
		w.setAttached(true)
		assert.Less(t, w.until("the attach", w.attached), time.Second)
		w.requireAll(true)
	}
}

func TestASettledNodeWritesNothing(t *testing.T) {
	seeds(t, 50, func(t *testing.T, seed uint64, draw *rand.Rand) {
		w := newWorld(t, seed, drawBalancer(draw, 1), drawBalancer(draw, 1+draw.IntN(2)))
		w.run(time.Minute)
		writes := w.writes
		for caller := range 20 {
			assert.True(t, w.call(address(100+caller), "").OK)
			w.run(15 * time.Second)
		}
		assert.Equal(t, writes, w.writes)
	})
}

func TestARemovedPortAnswersUntilItsProbesStop(t *testing.T) {
	lb := usual()
	w := newWorld(t, 0, lb)
	w.run(10 * time.Second)
	w.edit(func(spec *v1alpha1.IngressNodeSpec) { spec.HealthPorts = []int32{10190} })
	w.restart((*Evaluator).Resume)
	w.run(time.Minute)
	w.restart(nil)
	w.never("a closed port", time.Minute, func() bool { return !w.listening(healthPort) })
	lb.stopped = true
	assert.Less(t, w.until("the prober to go", func() bool { return w.node.Status.ProberCount == 0 }), 4*lb.inter)
	assert.Equal(t, []probes.Port{{Number: 10190}}, w.Probes.Ports(w.now))
}

func TestOnlyCallersInProberCIDRsCount(t *testing.T) {
	w := newWorld(t, 0, usual(), usual().with(func(h *balancer) { h.address, h.tcp = address(300), true }))
	w.edit(func(spec *v1alpha1.IngressNodeSpec) { spec.ProberCIDRs = []string{"10.0.0.0/24"} })
	w.prepare()
	require.Len(t, w.node.Status.Probers, 1)
	assert.Equal(t, "10.0.0.1", w.node.Status.Probers[0].Name)
}

func TestTheStatusListsTheLeastConvinced(t *testing.T) {
	w := newWorld(t, 0)
	for round := range 6 {
		if round == 3 {
			w.setAttached(false)
		}
		for n := range 100 {
			w.call(address(n), "")
		}
		for scanner := range 300 {
			w.call(address(1000*(round+1)+scanner), "")
		}
		w.now = w.now.Add(time.Second)
	}
	w.call(address(99), "UP; node=late")
	w.now = w.now.Add(100 * time.Millisecond)
	w.call(address(99), "UP; node=late")
	w.pass()
	assert.Len(t, w.node.Status.Probers, 64)
	assert.EqualValues(t, 101, w.node.Status.ProberCount)
	assert.False(t, w.probersAgree())
}

func TestANewCheckerKnowsItsProbersBeforeItsMeasurementEnds(t *testing.T) {
	seeds(t, 50, func(t *testing.T, seed uint64, _ *rand.Rand) {
		w := newWorld(t, seed, usual(), usual().with(func(b *balancer) { b.address, b.tcp = address(2), true }))
		w.edit(func(spec *v1alpha1.IngressNodeSpec) { spec.WatchTraffic = true })
		w.until("a measurement", func() bool { return !w.is(v1alpha1.TrafficMeasuring)() })
		assert.Len(t, w.node.Status.Probers, 2)
	})
}

func TestThePortClosesForAProberThatTakesAnyReplyForUp(t *testing.T) {
	w := newWorld(t, 0, usual().with(func(b *balancer) { b.anyReply = true }))
	w.prepare()
	for _, limit := range []time.Duration{30 * time.Second, 8 * time.Second} { // The second time it is known.
		w.setAttached(false)
		assert.Less(t, w.until("the detach", w.detached), limit)
		w.requireAll(false)
		w.setAttached(true)
		w.until("the attach", w.attached)
		w.requireAll(true)
	}
}

func TestAWaitForTrafficNamesThePort(t *testing.T) {
	w := newWorld(t, 0, usual().with(func(b *balancer) { b.deaf = true }))
	w.prepare()
	w.setAttached(false)
	w.run(time.Second)
	assert.Equal(t, "still sending: 10.0.0.1, on port 80", w.node.Status.Traffic.Message)
}
