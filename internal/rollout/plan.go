// Package rollout makes one reconcile's decision: from a snapshot and the time, the set's next status and what follows
// from it. It does no I/O and keeps nothing between reconciles.
package rollout

import (
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/budget"
	"github.com/mumoshu/ingress-daemonset-controller/internal/intent"
	"github.com/mumoshu/ingress-daemonset-controller/internal/ledger"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/path"
	"github.com/mumoshu/ingress-daemonset-controller/internal/prepare"
	"github.com/mumoshu/ingress-daemonset-controller/internal/release"
	"github.com/mumoshu/ingress-daemonset-controller/internal/status"
)

// Decision is the outcome of one reconcile.
type Decision struct {
	// Status must be stored before any Intent is acted on.
	Status  v1alpha1.IngressDaemonSetStatus
	Intents []model.Intent
	// Questions are those that the next reconcile wants answered.
	Questions []model.Question
	// LiveReads are the nodes whose objects must have been read live for the decision to stand.
	LiveReads []intent.LiveRead
	// Wake is when the decision may change with no event, or zero.
	Wake time.Time
	// Fallback names the revision to which one that is on probation would go back, or is "".
	Fallback string
	// Finished is whether a set that is being deleted has nothing left to undo.
	Finished bool
}

// Plan decides.
func Plan(snapshot *model.Snapshot, now time.Time) Decision {
	if snapshot.Set.Spec.Unreadable != "" && !snapshot.Deleting() {
		return Decision{Status: status.Stall(snapshot.Set, v1alpha1.ReasonInvalidSpec, snapshot.Problem, now)}
	}
	revisions := release.New(ledger.NewDraft(snapshot, now))
	slots := budget.New(revisions)
	checks := prepare.New(revisions, slots)
	mover := path.NewMover(revisions, slots, checks)

	// The nodes in flight go first, so that what they give back or prove counts in this same reconcile.
	mover.Continue()
	slots.Recount()
	revisions.Promote()
	turn := slots.Turn()
	queue := mover.Start(turn)
	source := intent.Source{Release: revisions, Budget: slots, Checks: checks, Mover: mover, SlotExpected: turn.StartCountdowns(queue)}
	revisions.Complete()

	decision := Decision{Intents: source.Intents(), LiveReads: source.LiveReads(), Fallback: revisions.Fallback()}
	decision.Finished = source.Finished(decision.Intents)
	status.Write(revisions, queue, slots.Serving())
	decision.Status, decision.Questions, decision.Wake = *revisions.Status, revisions.Questions(), revisions.Clock.Wake
	return decision
}
