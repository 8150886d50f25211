package gate

import (
	"fmt"
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/alarm"
	"github.com/mumoshu/ingress-daemonset-controller/internal/text"
)

// adviceDelay is longer than a sound node waits at a gate that has advice.
const adviceDelay = 20 * time.Second

// CheckerPatience is how long a health checker may be silent before the set says that it is stalled.
const CheckerPatience = 2 * time.Minute

// Reason says what a node waits for. It becomes a Wait only through a method that says how the wait ends (promise 7).
type Reason struct {
	Gate v1alpha1.Gate
	// Message says what is happening.
	Message string
}

// For begins a wait at a gate.
func For(gate v1alpha1.Gate, format string, args ...any) Reason {
	return Reason{Gate: gate, Message: fmt.Sprintf(format, args...)}
}

// Wait is a reason with an end.
type Wait struct {
	Reason
	// NeedsWitness asks for the traffic of another node to be watched.
	NeedsWitness bool

	// advice joins the message once the wait is overdue, so that an ordinary one reads as progress.
	advice string
	// deadline is when a timer passes, or any other wait times out. recheck is when the gate may open with no event.
	deadline, recheck time.Time
	timer             bool
	// stall is the reason of the Stalled condition, once the node has waited at this gate for patience.
	stall    string
	patience time.Duration
}

// Until is a timer. It is nil once it has run.
func (r Reason) Until(end, now time.Time) *Wait {
	if !now.Before(end) {
		return nil
	}
	r.Message += ", until " + text.Time(end)
	return &Wait{Reason: r, deadline: end, timer: true}
}

// Stalls is for a wait that time will not end. Its message has the remedy.
func (r Reason) Stalls(reason string) *Wait { return &Wait{Reason: r, stall: reason} }

// StallsAfter stalls the set once the node has waited at this gate for so long.
func (r Reason) StallsAfter(patience time.Duration, reason, advice string) *Wait {
	return &Wait{Reason: r, stall: reason, patience: patience, advice: advice}
}

// StallsAt stalls the set at a deadline.
func (r Reason) StallsAt(deadline, now time.Time, reason, advice string) *Wait {
	if now.Before(deadline) {
		return &Wait{Reason: r, deadline: deadline}
	}
	return r.StallsAfter(0, reason, advice)
}

// Dependency is something that has a deadline of its own, or that a person has asked for.
type Dependency int

const (
	// OurRequest is a write or a question of this reconcile. It has a timeout, and a refusal stalls the set.
	OurRequest Dependency = iota
	// AnotherWait is that of the node or the canary that goes first.
	AnotherWait
	// APerson must act, and the message says how.
	APerson
)

// EndsWith is for a wait that lasts exactly as long as something else does.
func (r Reason) EndsWith(Dependency) *Wait { return &Wait{Reason: r} }

// Stall returns the reason under which the wait stalls the set, now or later, or "".
func (w *Wait) Stall() string { return w.stall }

// Blocks reports whether time will not end the wait.
func (w *Wait) Blocks() bool { return w != nil && w.stall != "" && w.patience == 0 }

// IsTimer reports whether the wait ends by itself.
func (w *Wait) IsTimer() bool { return w.timer }

// TimedOut reports whether a wait of a Sequence has passed its deadline.
func (w *Wait) TimedOut(now time.Time) bool { return !w.deadline.IsZero() && !now.Before(w.deadline) }

// Advised returns the reason with the advice for a wait that is overdue.
func (w *Wait) Advised() Reason {
	if w.advice == "" {
		return w.Reason
	}
	return For(w.Gate, "%s; %s", w.Message, w.advice)
}

// Describe returns what status says of a wait that began at a moment, and the reason if it stalls the set by now.
func (w *Wait) Describe(since time.Time, clock *alarm.Clock) (message, stall string) {
	clock.Set(w.deadline)
	clock.Set(w.recheck)
	if w.stall != "" && clock.Reached(since.Add(w.patience)) {
		return w.Advised().Message, w.stall
	}
	if w.advice != "" && clock.Reached(since.Add(adviceDelay)) {
		return w.Advised().Message, ""
	}
	return w.Message, ""
}
