// Package background runs a set's slow questions beside the loop, and keeps their answers for its next pass.
package background

import (
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/utils/clock"

	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
)

// maxUnderWay bounds the calls that one set has open, so that a hung driver costs a bounded number of connections.
const maxUnderWay = 32

// Runner handles one set's questions. It forgets everything when the manager stops, so questions must be repeatable.
type Runner struct {
	Clock clock.PassiveClock
	// Spawn runs a function in the background.
	Spawn func(func())
	// Answered is called when an answer has come in.
	Answered func()

	mu      sync.Mutex
	answers map[string]model.Answer
	// expiry holds, for each open question, when to put it again: zero if never, and nothing if it has not been answered.
	expiry map[string]time.Time
	open   map[string]bool
	// busy holds the lanes in which a question is under way.
	busy map[string]bool
}

// Answers returns what has come back so far.
func (r *Runner) Answers() map[string]model.Answer {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.answers)
}

// Ask makes these the open questions, starts those that are due, and returns when the next one will be, or zero.
func (r *Runner) Ask(questions []model.Question, answer func(model.Question) model.Answer) time.Time {
	due, next := r.claim(questions)
	for _, question := range due {
		r.Spawn(func() {
			r.file(question, answer(question))
			r.Answered()
		})
	}
	return next
}

func (r *Runner) claim(questions []model.Question) (due []model.Question, next time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.answers == nil {
		r.answers, r.expiry, r.busy = map[string]model.Answer{}, map[string]time.Time{}, map[string]bool{}
	}
	r.open = make(map[string]bool, len(questions))
	now := r.Clock.Now()
	// The longest overdue go first, or a few that keep failing would take every call.
	questions = slices.Clone(questions)
	slices.SortStableFunc(questions, func(a, b model.Question) int { return r.expiry[a.ID].Compare(r.expiry[b.ID]) })
	for _, question := range questions {
		r.open[question.ID] = true
		switch expiry, answered := r.expiry[question.ID]; {
		case r.busy[question.Lane], answered && expiry.IsZero():
		case answered && now.Before(expiry):
			if next.IsZero() || expiry.Before(next) {
				next = expiry
			}
		case len(r.busy) < maxUnderWay:
			r.busy[question.Lane] = true
			due = append(due, question)
		}
	}
	for id := range r.answers {
		if !r.open[id] {
			delete(r.answers, id)
			delete(r.expiry, id)
		}
	}
	return due, next
}

func (r *Runner) file(question model.Question, answer model.Answer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.busy, question.Lane)
	if !r.open[question.ID] {
		return
	}
	r.answers[question.ID], r.expiry[question.ID] = answer, time.Time{}
	if answer.ValidFor > 0 {
		r.expiry[question.ID] = r.Clock.Now().Add(answer.ValidFor)
	}
}
