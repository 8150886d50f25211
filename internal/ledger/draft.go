// Package ledger holds a set's next status while one reconcile works it out. The status is stored before any step that
// it permits, and nothing else is kept between reconciles, which is why a crash anywhere is safe (promise 4).
package ledger

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/alarm"
	"github.com/mumoshu/ingress-daemonset-controller/internal/evidence"
	"github.com/mumoshu/ingress-daemonset-controller/internal/gate"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/text"
)

// Draft is a snapshot, the time, and the status that is to follow from them.
type Draft struct {
	*model.Snapshot
	Spec    *v1alpha1.IngressDaemonSetSpec
	Rolling *v1alpha1.RollingUpdate
	LB      *v1alpha1.LoadBalancer
	Status  *v1alpha1.IngressDaemonSetStatus
	Now     time.Time
	// Clock collects the moment at which to reconcile again if nothing happens.
	Clock     *alarm.Clock
	Balancers *evidence.Balancers

	questions []model.Question
	asked     map[string]bool
}

// NewDraft starts from the stored status.
func NewDraft(snapshot *model.Snapshot, now time.Time) *Draft {
	spec, now := &snapshot.Set.Spec, now.Truncate(time.Microsecond) // Status can hold no finer time.
	var reports []*v1alpha1.IngressNodeStatus
	for _, n := range snapshot.Nodes {
		if n.IngressNode != nil && n.Reachable() {
			reports = append(reports, n.LastReport())
		}
	}
	return &Draft{
		Snapshot: snapshot, Spec: spec, Rolling: &spec.UpdateStrategy.RollingUpdate, LB: &spec.LoadBalancer,
		Status: snapshot.Set.Status.DeepCopy(), Now: now, Clock: &alarm.Clock{Now: now},
		Balancers: evidence.NewBalancers(&spec.LoadBalancer, reports), asked: map[string]bool{},
	}
}

// Reached reports whether a moment has come, and if not, asks for a reconcile then.
func (d *Draft) Reached(moment time.Time) bool { return d.Clock.Reached(moment) }

// Ask keeps a question open, and returns its answer if there is one yet.
func (d *Draft) Ask(question model.Question) (model.Answer, bool) {
	if question.Lane = cmp.Or(question.Lane, question.ID); !d.asked[question.ID] {
		d.asked[question.ID] = true
		d.questions = append(d.questions, question)
	}
	answer, answered := d.Answers[question.ID]
	return answer, answered
}

// Questions returns those that have been asked.
func (d *Draft) Questions() []model.Question { return d.questions }

// AvailableWithin returns how long a new pod may take to become available.
func (d *Draft) AvailableWithin() time.Duration {
	return d.Spec.ProgressDeadline() + d.Spec.MinReadySeconds.Duration()
}

// Stamp returns the present time, for the status.
func (d *Draft) Stamp() *metav1.MicroTime { return &metav1.MicroTime{Time: d.Now} }

// Record writes into a node's entry what it waits for.
func (d *Draft) Record(n *Node, w *gate.Wait) {
	if n.Entry.WaitingFor != w.Gate {
		n.Entry.WaitingFor, n.Entry.Since = w.Gate, *d.Stamp()
	}
	message, stall := w.Describe(n.Entry.Since.Time, d.Clock)
	n.Entry.Message, n.Stall = text.Message(message), stall
}

// NeedsChecker keeps a checker that the spec has given up for as long as a load balancer still depends on it.
func (d *Draft) NeedsChecker(n *Node) bool {
	if d.Frozen(n) {
		return d.CheckerMark.On(n.Object)
	}
	handsOver := n.MayHandOver || len(n.StandIns) > 0 || n.HandsOver()
	return d.Signals.Checker || handsOver || n.Entry != nil && n.Entry.Signals.Checker || len(n.LastReport().Probers) > 0 && len(n.Checkers) > 0
}

// Frozen reports whether the spec must not reach a node.
func (d *Draft) Frozen(n *Node) bool { return d.Problem != "" || d.Deleting() || n.Conflict != "" }
