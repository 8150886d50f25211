package budget

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/evidence"
	"github.com/mumoshu/ingress-daemonset-controller/internal/release"
)

// slotMargin is how long after a slot is free the deciding probe should come. If it comes before the checker has heard
// of the slot, it has to succeed, and the load balancer starts counting again.
const slotMargin = 250 * time.Millisecond

// guess says when a slot will be free. Its time is zero if that is unknown.
type guess struct {
	at time.Time
	// rough means that a better guess will follow, at least a probe interval ahead.
	rough bool
}

// StartCountdowns lets the nodes that are next fail all but the deciding probe while their slots are still taken. The
// node serves throughout, so this hides most of the load balancer's delay and costs no budget. It returns when each
// of them should expect its slot.
func (t *Turn) StartCountdowns(queue []*release.Node) map[*release.Node]*metav1.MicroTime {
	r, expected := t.budget.release, map[*release.Node]*metav1.MicroTime{}
	guesses := guessSlots(r)
	if r.Signals != (v1alpha1.Signals{Checker: true}) || r.LB.AgentCheckPort != 0 || len(guesses) == 0 {
		return nil
	}
	stated := statedThresholds(r)
	for _, n := range queue {
		if len(guesses) == 0 || !n.In(v1alpha1.NodePreparing) || n.Entry.Cause != v1alpha1.CauseUpdate || !n.Detaches() || !n.Serving() {
			continue
		}
		// Starting a countdown changes the IngressNode, so the node is unprepared until its checker has answered.
		if t.lackOnlySlot[n] || n.Entry.WaitingFor == v1alpha1.GateChecker && n.Stored != nil && n.Stored.Countdown > 0 {
			if failures := harmlessFailures(n, stated, r.LB); failures > 0 {
				if expected[n] = slotExpected(n, guesses[0]); expected[n] != nil {
					n.Entry.Countdown = failures
				}
			}
			guesses = guesses[1:]
		}
	}
	return expected
}

// slotExpected lets what the node was told stand unless it is well off, because each change costs three writes.
func slotExpected(n *release.Node, slot guess) *metav1.MicroTime {
	report, told := n.LastReport(), n.IngressNode.Spec.SlotExpected
	interval, expected, tolerance := evidence.SlowestInterval(report), slot.at.Add(slotMargin), slotMargin/3
	if slot.rough {
		if tolerance = interval / 3; evidence.AllStateTheirView(report) {
			expected = expected.Add(interval / 2) // Such a countdown can be cut short, but not drawn out.
		}
	}
	if slot.at.IsZero() || told != nil && told.Sub(expected).Abs() <= tolerance {
		return told
	}
	return &metav1.MicroTime{Time: expected}
}

// guessSlots returns two guesses for each slot, soonest first: a countdown can take longer than a node does.
func guessSlots(r *release.Release) []guess {
	var guesses, unknown []guess
	pace := ptr.Deref(r.Status.Pace, v1alpha1.Pace{})
	for _, n := range r.Nodes {
		if !n.InFlight() || !n.Entry.Slot || n.Parked() || n.Stall != "" {
			continue
		}
		// This goes by the last node or, for the first, by the probers.
		times, interval := n.Entry.Times, evidence.SlowestInterval(n.LastReport())
		switch rise := cmp.Or(pace.Rise(), time.Duration(r.LB.Healthy()-1)*interval+slotMargin); {
		case times.Rising != nil:
			guesses = append(guesses, guess{at: times.Rising.Add(rise)})
		case times.Released != nil:
			guesses = append(guesses, guess{times.Released.Add(rise + interval/4), rise > interval})
		case times.Convinced != nil && pace.Out() > 0:
			guesses = append(guesses, guess{times.Convinced.Add(pace.Out()), rise > interval})
		default:
			unknown = append(unknown, guess{})
		}
	}
	slices.SortStableFunc(guesses, func(a, b guess) int { return a.at.Compare(b.at) })
	if guesses = append(guesses, unknown...); pace.Out() > 0 {
		for _, next := range guesses {
			if !next.at.IsZero() {
				next = guess{next.at.Add(slotMargin + pace.Out()), true}
			}
			guesses = append(guesses, next)
		}
	}
	return guesses
}

// ExpectedDetached returns for how many milliseconds a node that is signalled should expect to stay so, or 0. It is told
// once, with the detach, since any change makes its evidence stale.
func (b *Budget) ExpectedDetached(n *release.Node) int64 {
	switch pace := b.release.Status.Pace; {
	case n.IngressNode != nil && !n.IngressNode.Spec.Attached:
		return n.IngressNode.Spec.ExpectedDetachedMilliseconds
	case pace == nil || n.Parked() || !n.Entry.Signals.Checker:
		return 0
	default:
		return pace.DetachedMilliseconds
	}
}

// statedThresholds collects what each load balancer has said, on any node, of the failures that it needs.
func statedThresholds(r *release.Release) map[string]int32 {
	stated := map[string]int32{}
	for _, n := range r.Nodes {
		for _, prober := range n.LastReport().Probers {
			if threshold := prober.StatedUnhealthyThreshold; threshold > 0 {
				stated[prober.Name] = min(threshold, cmp.Or(stated[prober.Name], threshold))
			}
		}
	}
	return stated
}

// harmlessFailures returns how many failures in a row no prober of the node acts on. A default is not knowledge.
func harmlessFailures(n *release.Node, stated map[string]int32, lb *v1alpha1.LoadBalancer) int32 {
	var fewest int32
	for _, prober := range n.LastReport().Probers {
		threshold := cmp.Or(stated[prober.Name], ptr.Deref(lb.UnhealthyThreshold, 0))
		if threshold == 0 || prober.Protocol != v1alpha1.ProbeHTTP {
			return 0
		}
		fewest = min(threshold, cmp.Or(fewest, threshold))
	}
	return fewest - 1
}
