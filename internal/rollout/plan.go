// Package rollout decides: from a snapshot and the time, it makes the set's next status and what follows from it. It is
// pure, and keeps nothing between passes but the status itself, which is why a crash anywhere is safe (promise 4).
package rollout

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/alarm"
	"github.com/mumoshu/ingress-daemonset-controller/internal/evidence"
	"github.com/mumoshu/ingress-daemonset-controller/internal/fleet"
)

// Decision is the outcome of one pass.
type Decision struct {
	// Status must be stored before any Intent is acted on.
	Status  v1alpha1.IngressDaemonSetStatus
	Intents []fleet.Intent
	// Questions are those that the next pass wants answered.
	Questions []fleet.Question
	// Verify lists where a stale cache could have misled this decision into harm. It stands only if the snapshot's
	// objects for those were read live.
	Verify []Doubt
	// Wake is when the decision may change with no event, or zero.
	Wake time.Time
	// Fallback names the revision to which one that is on probation would go back, or is "".
	Fallback string
	// Finished is whether a set that is being deleted has nothing left to undo.
	Finished bool
}

// Doubt is about one node's objects.
type Doubt struct {
	Name string
	// InPlace means that the Node itself does not matter: nothing marks it, and a ready pod remains whatever it says.
	InPlace bool
}

// planner holds one pass's working state.
type planner struct {
	*fleet.Snapshot
	now     time.Time
	alarm   alarm.Clock
	spec    *v1alpha1.IngressDaemonSetSpec
	rolling *v1alpha1.RollingUpdate
	lb      *v1alpha1.LoadBalancer
	status  *v1alpha1.IngressDaemonSetStatus

	nodes []*node
	// queue holds the nodes in Preparing, in the order in which they get slots.
	queue []*node
	census
	// placed counts the nodes that the spec selects. placedBefore counts those of the last good revision, if that is another.
	placed, placedBefore int
	// probers knows which callers of the health ports are load balancers.
	probers evidence.Probers
	// holdsAllDown names the probers that have no node in.
	holdsAllDown map[string]bool
	// droppedPort describes a port with traffic that the update revision drops. It is nil until that has been looked for.
	droppedPort *string
	// readingLog is whether a crash loop has been found, and its log is being fetched before the pod goes.
	readingLog bool
	// canary is what the canary waits for, if it does.
	canary *wait
	// retried is whether a retry was asked for in this pass.
	retried bool
	// witness is a serving node whose traffic is watched for the sake of those in flight, if one of them needs that.
	witness       *node
	witnessNeeded bool

	questions []fleet.Question
	asked     map[string]bool
}

// newPlanner takes stock of a set, and moves no node.
func newPlanner(snapshot *fleet.Snapshot, now time.Time) *planner {
	spec := &snapshot.Set.Spec
	p := &planner{
		Snapshot: snapshot,
		now:      now.Truncate(time.Microsecond), // What status can hold.
		spec:     spec,
		rolling:  &spec.UpdateStrategy.RollingUpdate,
		lb:       &spec.LoadBalancer,
		status:   snapshot.Set.Status.DeepCopy(),
		asked:    map[string]bool{},
	}
	p.alarm.Now = p.now
	p.followSpec()
	p.followRequests()
	p.survey()
	p.detectFailure()
	p.aim()
	p.count()
	return p
}

// Plan makes one pass over a set.
func Plan(snapshot *fleet.Snapshot, now time.Time) Decision {
	if snapshot.Set.Spec.Unreadable != "" && !snapshot.Deleting() {
		return Decision{Status: Stall(snapshot.Set, v1alpha1.ReasonInvalidSpec, snapshot.Problem, now)}
	}
	p := newPlanner(snapshot, now)
	for _, n := range p.nodes {
		p.reassess(n)
		p.advance(n)
	}
	p.count()
	p.prove()
	p.enqueue()
	p.admit()
	p.startCountdowns()
	p.conclude()

	decision := Decision{Intents: p.intents(), Verify: p.toVerify(), Fallback: p.fallback()}
	decision.Finished = p.Deleting() && p.undone(decision.Intents)
	p.report()
	decision.Status, decision.Questions, decision.Wake = *p.status, p.questions, p.alarm.Wake
	return decision
}

// reached reports whether a moment has come, and if not, asks to be woken then.
func (p *planner) reached(moment time.Time) bool { return p.alarm.Reached(moment) }

// ask keeps a question open, and returns its answer if there is one yet.
func (p *planner) ask(question fleet.Question) (fleet.Answer, bool) {
	if !p.asked[question.ID] {
		p.asked[question.ID] = true
		p.questions = append(p.questions, question)
	}
	answer, answered := p.Answers[question.ID]
	return answer, answered
}

func (p *planner) stamp() *metav1.MicroTime { return &metav1.MicroTime{Time: p.now} }

// stampOnce records the first time that something was seen.
func (p *planner) stampOnce(seen **metav1.MicroTime) {
	if *seen == nil {
		*seen = p.stamp()
	}
}
