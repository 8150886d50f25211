package rollout

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/evidence"
)

// handoverMargin is how long after a slot is free the deciding probe should come. If it comes before the checker has
// heard of the slot, it has to succeed, and the load balancer starts counting again.
const handoverMargin = 250 * time.Millisecond

// release is a guess at when a slot will be free. It is zero if there is none.
type release struct {
	at time.Time
	// rough means that a better guess will follow, at least a probe interval ahead.
	rough bool
}

// startCountdowns lets the nodes that are next fail all but the deciding probe while their slots are still taken. The
// node serves throughout, so this hides most of the load balancer's delay and costs no budget.
func (p *planner) startCountdowns() {
	if p.Signals != (v1alpha1.Signals{Checker: true}) || p.lb.AgentCheckPort != 0 {
		return
	}
	releases := p.predictReleases()
	if len(releases) == 0 {
		return
	}
	stated := p.statedThresholds()
	for _, n := range p.queue {
		if len(releases) > 0 && n.mayCountDown() {
			p.countDown(n, p.harmlessFailures(n, stated), releases[0])
			releases = releases[1:]
		}
	}
}

func (n *node) mayCountDown() bool {
	if n.entry == nil || n.inFlight() || n.entry.Cause != v1alpha1.CauseUpdate || n.entry.Path != v1alpha1.PathDetach || !n.serving {
		return false
	}
	// Starting a countdown changes the mailbox, so the node is unprepared until its checker has answered.
	return n.prepared || n.entry.WaitingFor == v1alpha1.GateChecker && n.stored != nil && n.stored.Countdown > 0
}

// countDown tells a node when to expect its slot. What its mailbox says already stands unless it is well off, because
// each change costs three writes.
func (p *planner) countDown(n *node, failures int32, guess release) {
	if failures == 0 {
		return
	}
	report := n.LastReport()
	interval, expected := evidence.SlowestInterval(report), guess.at.Add(handoverMargin)
	tolerance := handoverMargin / 3
	if guess.rough {
		tolerance = interval / 3
		if evidence.AllStateTheirView(report) {
			expected = expected.Add(interval / 2) // Such a countdown can be cut short, but not drawn out.
		}
	}
	if told := n.Mailbox.Spec.SlotExpected; told != nil && (guess.at.IsZero() || told.Sub(expected).Abs() <= tolerance) {
		expected = told.Time
	} else if guess.at.IsZero() {
		return
	}
	n.entry.Countdown, n.slotExpected = failures, &metav1.MicroTime{Time: expected}
}

// predictReleases returns two guesses for each slot, soonest first: a countdown can take longer than a node does.
func (p *planner) predictReleases() []release {
	var releases []release
	unknown := 0
	for _, n := range p.nodes {
		if !n.inFlight() || !n.entry.Slot || n.parked() || n.stall != "" {
			continue
		}
		if guess := p.predictRelease(n); guess.at.IsZero() {
			unknown++
		} else {
			releases = append(releases, guess)
		}
	}
	slices.SortStableFunc(releases, func(a, b release) int { return a.at.Compare(b.at) })
	releases = append(releases, make([]release, unknown)...)
	if out := p.pace().Out(); out > 0 {
		for _, guess := range releases {
			if !guess.at.IsZero() {
				guess = release{guess.at.Add(handoverMargin + out), true}
			}
			releases = append(releases, guess)
		}
	}
	return releases
}

// predictRelease goes by the last node or, for the first, by the probers.
func (p *planner) predictRelease(n *node) release {
	times, interval := n.entry.Times, evidence.SlowestInterval(n.LastReport())
	rise := p.pace().Rise()
	if rise == 0 {
		rise = time.Duration(p.lb.Healthy()-1)*interval + handoverMargin
	}
	switch rough := rise > interval; {
	case times.Rising != nil:
		return release{at: times.Rising.Add(rise)}
	case times.Released != nil:
		return release{times.Released.Add(rise + interval/4), rough}
	case times.Convinced != nil && p.pace().Out() > 0:
		return release{times.Convinced.Add(p.pace().Out()), rough}
	}
	return release{}
}

func (p *planner) pace() v1alpha1.Pace { return ptr.Deref(p.status.Pace, v1alpha1.Pace{}) }

// statedThresholds collects what each load balancer has said, on any node, of the failures that it needs.
func (p *planner) statedThresholds() map[string]int32 {
	stated := map[string]int32{}
	for _, n := range p.nodes {
		for _, prober := range n.LastReport().Probers {
			if threshold := prober.StatedUnhealthyThreshold; threshold > 0 && (stated[prober.Name] == 0 || threshold < stated[prober.Name]) {
				stated[prober.Name] = threshold
			}
		}
	}
	return stated
}

// harmlessFailures returns how many failures in a row no prober of the node acts on. A default is not knowledge.
func (p *planner) harmlessFailures(n *node, stated map[string]int32) int32 {
	var fewest int32
	for _, prober := range n.LastReport().Probers {
		threshold := stated[prober.Name]
		if threshold == 0 && p.lb.UnhealthyThreshold != nil {
			threshold = *p.lb.UnhealthyThreshold
		}
		if threshold == 0 || prober.Protocol != v1alpha1.ProbeHTTP {
			return 0
		}
		if fewest == 0 || threshold < fewest {
			fewest = threshold
		}
	}
	return max(0, fewest-1)
}
