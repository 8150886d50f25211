package evaluator

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

func stating() *balancer { return usual().with(func(b *balancer) { b.states = true }) }

func (w *world) expectSlot(failures int, at time.Time) {
	w.edit(func(spec *v1alpha1.IngressNodeSpec) {
		spec.Countdown, spec.SlotExpected = int32(failures), &metav1.MicroTime{Time: at}
	})
}

func TestTheDecidingProbeComesWhenTheSlotIsExpected(t *testing.T) {
	seeds(t, 100, func(t *testing.T, seed uint64, draw *rand.Rand) {
		lb := stating().with(func(b *balancer) { b.fall = 3 + draw.IntN(4) })
		w := newWorld(t, seed, lb)
		w.prepare()
		slot := w.now.Add(20*time.Second + w.upTo(5*time.Second))
		w.expectSlot(lb.fall-1, slot)
		// A better guess, up to half an interval sooner, comes just in time.
		slot = slot.Add(-w.upTo(lb.inter / 2))
		w.never("a drop", slot.Sub(w.now)-lb.inter*11/10, func() bool { return !lb.up() })
		w.expectSlot(lb.fall-1, slot)
		w.never("a drop", slot.Sub(w.now)-100*time.Millisecond, func() bool { return !lb.up() })
		w.setAttached(false)
		assert.Less(t, w.until("the drop", func() bool { return !lb.up() }), 200*time.Millisecond)
	})
}

func TestAProbeIsHeldOnlyIfItsTimeoutWouldMoveNothing(t *testing.T) {
	seeds(t, 200, func(t *testing.T, seed uint64, draw *rand.Rand) {
		lb := stating().with(func(b *balancer) { b.fall, b.rise = 2+draw.IntN(4), 1+draw.IntN(4) })
		w := newWorld(t, seed, lb)
		w.prepare()
		for range 8 {
			if w.setAttached(draw.IntN(3) > 0); w.node.Spec.Attached {
				w.expectSlot(draw.IntN(lb.fall+1), w.now.Add(w.upTo(10*time.Second)))
			}
			w.never("a harmful hold", w.upTo(15*time.Second), func() bool {
				return lb.held != nil && lb.checks.Health > 0 && lb.checks.Health <= lb.rise
			})
		}
	})
}

func TestAReturningNodeGetsItsFirstSuccessAtOnce(t *testing.T) {
	lb := stating()
	w := newWorld(t, 0, lb)
	w.prepare()
	w.setAttached(false)
	w.until("the detach", w.detached)
	w.until("a probe", func() bool { return lb.held != nil })
	w.run(lb.inter / 2)
	w.setAttached(true)
	assert.Less(t, w.until("the load balancer", lb.up), lb.inter*11/10)
}

func TestAProbeIsInHandWhenTheNodeIsExpectedBack(t *testing.T) {
	for detached := 5 * time.Second; detached < 15*time.Second; detached += 700 * time.Millisecond {
		lb := stating()
		w := newWorld(t, 0, lb)
		w.prepare()
		w.node.Spec.ExpectedDetachedMilliseconds = detached.Milliseconds()
		w.setAttached(false)
		w.until("the load balancer", func() bool { return !lb.up() })
		w.run(detached)
		assert.NotNil(t, lb.held, "after %s", detached)
	}
}

func TestNoOtherCallerIsHeld(t *testing.T) {
	w := newWorld(t, 0, usual())
	w.prepare()
	w.setAttached(false)
	w.never("a hold", 20*time.Second, func() bool { return w.lbs[0].held != nil })
	require.Equal(t, w.now, w.Probes.HoldUntil(w.Probes.Receive(address(9), healthPort, "DOWN", w.now), w.now))
}
