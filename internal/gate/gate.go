// Package gate holds the conditions under which a node's pods may be touched, and under which the node is back in its
// load balancer. A gate is a pure function of one node's facts and the time, and changes nothing.
package gate

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// A check returns nil if the node may pass.
type check func(n Node, now time.Time) *Wait

type step struct {
	check check
	// milestone, if set, records when the node passed this step and all before it.
	milestone func(*v1alpha1.Times) **metav1.MicroTime
	// harmless means that a wait here casts no doubt on the milestones that follow.
	harmless bool
}

// Sequence is an ordered list of gates that must all hold at one moment.
type Sequence struct {
	steps []step
	// timeout is the deadline of every wait that is no timer.
	timeout func(n Node, now time.Time) time.Time
}

// Run returns the first wait, or nil, and the node's times as they now stand. A gate that closes again erases the
// milestones from its own on, so that no timer runs on from evidence that no longer holds.
func (s Sequence) Run(n Node, now time.Time) (*Wait, v1alpha1.Times) {
	for i, step := range s.steps {
		w := step.check(n, now)
		if w == nil {
			if step.milestone != nil && *step.milestone(&n.Entry.Times) == nil {
				*step.milestone(&n.Entry.Times) = &metav1.MicroTime{Time: now}
			}
			continue
		}
		for _, later := range s.steps[i:] {
			if later.milestone != nil && !step.harmless {
				*later.milestone(&n.Entry.Times) = nil
			}
		}
		if !w.timer {
			w.deadline = s.timeout(n, now)
		}
		return w, n.Entry.Times
	}
	return nil, n.Entry.Times
}

// waiting begins a wait to which its Sequence gives the deadline.
func waiting(gate v1alpha1.Gate, format string, args ...any) *Wait {
	return &Wait{Reason: For(gate, format, args...)}
}

func until(end, now time.Time, gate v1alpha1.Gate, why string) *Wait {
	return Reason{gate, why}.Until(end, now)
}

func (w *Wait) advise(advice string) *Wait {
	w.advice = advice
	return w
}

func (w *Wait) withWitness() *Wait {
	if w != nil {
		w.NeedsWitness = true
	}
	return w
}
