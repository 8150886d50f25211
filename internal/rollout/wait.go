package rollout

import (
	"fmt"
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/phrase"
)

// maxMessage keeps a full ledger well under etcd's limit.
const maxMessage = 600

// adviceDelay is longer than a sound node waits at a gate that has advice.
const adviceDelay = 20 * time.Second

// wait is why a node cannot go on (promise 7). Its message names moments and never time left, so that it stays the same
// from pass to pass and causes no write.
type wait struct {
	gate    v1alpha1.Gate
	message string
	// advice joins the message once the wait is overdue, so that an ordinary one reads as progress.
	advice string
	// stall is the reason for the Stalled condition, if waiting alone is unlikely to help.
	stall string
	// patience is how long the node waits at this gate before stall applies.
	patience time.Duration
	// timer is whether the wait ends by itself, and timedOut whether any other is past its deadline.
	timer, timedOut bool
}

// A precondition returns nil if a node may go on.
type precondition func(*planner, *node) *wait

func (p *planner) firstClosed(n *node, preconditions []precondition) *wait {
	for _, met := range preconditions {
		if w := met(p, n); w != nil {
			return w
		}
	}
	return nil
}

func waiting(gate v1alpha1.Gate, format string, args ...any) *wait {
	return &wait{gate: gate, message: fmt.Sprintf(format, args...)}
}

func (w *wait) advise(advice string) *wait {
	w.advice = advice
	return w
}

// overdue returns the message with its advice.
func (w *wait) overdue() string {
	if w.advice == "" {
		return w.message
	}
	return w.message + "; " + w.advice
}

func (w *wait) stalls(reason string) *wait { return w.stallsAfter(0, reason) }

func (w *wait) stallsAfter(patience time.Duration, reason string) *wait {
	w.stall, w.patience = reason, patience
	return w
}

// until waits for a moment.
func (p *planner) until(moment time.Time, gate v1alpha1.Gate, why string) *wait {
	if p.reached(moment) {
		return nil
	}
	return &wait{gate: gate, message: why + ", until " + clock(moment), timer: true}
}

// record writes a wait into the node's entry.
func (p *planner) record(n *node, w *wait) {
	if n.entry.WaitingFor != w.gate {
		n.entry.WaitingFor, n.entry.Since = w.gate, *p.stamp()
	}
	n.entry.Message, n.stall = plain(w.message), ""
	if w.stall != "" && p.reached(n.entry.Since.Add(w.patience)) {
		n.stall = w.stall
	}
	if w.advice != "" && (n.stall != "" || p.reached(n.entry.Since.Add(adviceDelay))) {
		n.entry.Message = plain(w.overdue())
	}
}

func clock(moment time.Time) string { return moment.UTC().Format(time.RFC3339) }

// plain makes text from users, pods, probers and drivers one bounded line that cannot steer a terminal.
func plain(text string) string {
	if len(text) > maxMessage {
		text = phrase.Clip(text, maxMessage) + "…"
	}
	return phrase.Plain(text)
}
