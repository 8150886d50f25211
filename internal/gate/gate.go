// Package gate holds the conditions under which a node's pods may be touched, and under which the node is back in its
// load balancer. A gate is a pure function of one node's facts and the time, and changes nothing.
package gate

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// Wait says why a node cannot pass. Its message names moments and never time left, so that it causes no write from one
// reconcile to the next.
type Wait struct {
	Gate v1alpha1.Gate
	// Message says what is happening, and Advice what to do if that lasts.
	Message, Advice string
	// Deadline is never zero. A timer passes then, and any other wait has timed out.
	Deadline time.Time
	Timer    bool
	// Recheck, unless zero, is when the gate may open with no event.
	Recheck time.Time
	// NeedsWitness asks for the traffic of another node to be watched.
	NeedsWitness bool
}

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
		if !w.Timer {
			w.Deadline = s.timeout(n, now)
		}
		return w, n.Entry.Times
	}
	return nil, n.Entry.Times
}

func waiting(gate v1alpha1.Gate, format string, args ...any) *Wait {
	return &Wait{Gate: gate, Message: fmt.Sprintf(format, args...)}
}

// until is a timer. It is nil once it has run.
func until(end, now time.Time, gate v1alpha1.Gate, why string) *Wait {
	if !now.Before(end) {
		return nil
	}
	return &Wait{Gate: gate, Message: why + ", until " + end.UTC().Format(time.RFC3339), Deadline: end, Timer: true}
}

func (w *Wait) advise(advice string) *Wait {
	w.Advice = advice
	return w
}

func (w *Wait) withWitness() *Wait {
	if w != nil {
		w.NeedsWitness = true
	}
	return w
}
