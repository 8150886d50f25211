package rollout

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/fleet"
	"github.com/mumoshu/ingress-daemonset-controller/internal/phrase"
)

// maxListed bounds the lists of nodes in status, other than the ledger.
const maxListed = 50

// state is the one thing that the conditions say about a set.
type state struct {
	phase           v1alpha1.SetPhase
	stalled         bool
	reason, message string
}

func stalled(reason, message string) *state {
	phase := v1alpha1.SetActionRequired
	if slices.Contains([]string{v1alpha1.ReasonInvalidSpec, v1alpha1.ReasonWriteRefused, v1alpha1.ReasonRevisionFailed, v1alpha1.ReasonPodsNotReady}, reason) {
		phase = v1alpha1.SetError
	}
	return &state{phase: phase, stalled: true, reason: reason, message: message}
}

// report writes the ledger, the counts and the conditions.
func (p *planner) report() {
	status := p.status
	status.Nodes, status.SkippedNodes, status.DriftedNodes, status.UpdatedNodes = nil, nil, nil, 0
	status.DesiredNodes, status.ServingNodes = int32(p.desired), int32(p.serving)
	for _, n := range p.nodes {
		if n.inFlight() {
			status.Nodes = append(status.Nodes, *n.entry)
		}
		if n.Selected && n.runs(n.Update) && n.replaced() {
			status.UpdatedNodes++
		}
		if n.Drifted && len(status.DriftedNodes) < maxListed {
			status.DriftedNodes = append(status.DriftedNodes, n.Name)
		}
		if n.skipped != "" && len(status.SkippedNodes) < maxListed {
			status.SkippedNodes = append(status.SkippedNodes, v1alpha1.SkippedNode{Name: n.Name, Message: plain(n.skipped)})
		}
	}
	for _, n := range p.queue {
		if n.entry != nil && !n.inFlight() {
			status.Nodes = append(status.Nodes, *n.entry)
		}
	}
	for _, describe := range states {
		if state := describe(p); state != nil {
			if drifted := status.DriftedNodes; len(drifted) > 0 {
				state.message = "someone else has changed the Deployment of " + phrase.Some(drifted) + ", and that drift is undone as an update; " + state.message
			}
			p.setConditions(state)
			return
		}
	}
}

func (p *planner) setConditions(s *state) {
	p.status.ObservedGeneration, p.status.Phase = p.Set.Generation, s.phase
	ready := s.phase == v1alpha1.SetHealthy
	for _, condition := range []struct {
		kind  string
		holds bool
	}{{v1alpha1.ConditionReady, ready}, {v1alpha1.ConditionReconciling, !ready && !s.stalled}, {v1alpha1.ConditionStalled, s.stalled}} {
		next := metav1.Condition{
			Type: condition.kind, Status: metav1.ConditionFalse, Reason: s.reason,
			ObservedGeneration: p.Set.Generation, LastTransitionTime: metav1.NewTime(p.now).Rfc3339Copy(),
		}
		if condition.holds {
			next.Status = metav1.ConditionTrue
		}
		if condition.holds || condition.kind == v1alpha1.ConditionReady {
			next.Message = plain(s.message)
		}
		meta.SetStatusCondition(&p.status.Conditions, next)
	}
}

func (n *node) describe() string {
	return fmt.Sprintf("%s is %s, waiting for %s: %s", n.Name, n.entry.Phase, n.entry.WaitingFor, n.entry.Message)
}

func (p *planner) find(matches func(*node) bool) *node {
	if i := slices.IndexFunc(p.nodes, matches); i >= 0 {
		return p.nodes[i]
	}
	return nil
}

// Stall returns a set's status as it stands, stalled by something that keeps any plan from being made or stored.
func Stall(set *v1alpha1.IngressDaemonSet, reason, message string, now time.Time) v1alpha1.IngressDaemonSetStatus {
	p := &planner{Snapshot: &fleet.Snapshot{Set: set}, now: now, status: set.Status.DeepCopy()}
	p.setConditions(stalled(reason, message))
	return *p.status
}
