// Package status writes what a set says of itself: the ledger, the counts and the conditions (promise 7).
package status

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/release"
	"github.com/mumoshu/ingress-daemonset-controller/internal/text"
)

// maxListed bounds the lists of nodes in status, other than the ledger.
const maxListed = 50

// State is the one thing that the conditions say about a set.
type State struct {
	phase           v1alpha1.SetPhase
	stalled         bool
	Reason, Message string
}

func stalled(reason, message string) *State {
	phase := v1alpha1.SetActionRequired
	if slices.Contains([]string{v1alpha1.ReasonInvalidSpec, v1alpha1.ReasonWriteRefused, v1alpha1.ReasonRevisionFailed, v1alpha1.ReasonPodsNotReady}, reason) {
		phase = v1alpha1.SetError
	}
	return &State{phase: phase, stalled: true, Reason: reason, Message: message}
}

func updating(reason, message string) *State {
	return &State{phase: v1alpha1.SetUpdating, Reason: reason, Message: message}
}

// Write completes the release's status. queue holds the nodes that were next, in order.
func Write(r *release.Release, queue []*release.Node, serving int) {
	status := r.Status
	status.Nodes, status.SkippedNodes, status.DriftedNodes, status.UpdatedNodes = nil, nil, nil, 0
	status.DesiredNodes, status.ServingNodes, status.ObservedWorkloadGeneration = int32(r.Desired), int32(serving), r.DaemonSet.Generation()
	var listed []*release.Node
	for _, n := range r.Nodes {
		if n.InFlight() {
			listed = append(listed, n)
		}
		if n.Selected && n.Runs(n.Update) && n.Workload.Replaced() {
			status.UpdatedNodes++
		}
		if n.Drifted && len(status.DriftedNodes) < maxListed {
			status.DriftedNodes = append(status.DriftedNodes, n.Name)
		}
		if n.Skipped != "" && len(status.SkippedNodes) < maxListed {
			status.SkippedNodes = append(status.SkippedNodes, v1alpha1.SkippedNode{Name: n.Name, Message: text.Message(n.Skipped)})
		}
	}
	listed = append(listed, slices.DeleteFunc(slices.Clone(queue), func(n *release.Node) bool { return !n.In(v1alpha1.NodePreparing) })...)
	for _, n := range listed {
		status.Nodes = append(status.Nodes, *n.Entry)
	}
	state := stateOf(r, listed)
	if drifted := status.DriftedNodes; len(drifted) > 0 {
		state.Message = "someone else has changed the Deployment of " + text.Some(drifted) + ", and that drift is undone as an update; " + state.Message
	}
	if r.Policy.ChecksAdmission && !r.Deleting() {
		if answer, _ := r.Ask(model.Question{ID: fmt.Sprint("admission/", r.Set.Generation), Lane: "admission", Admission: true}); answer.OK {
			status.Warnings = answer.Lines
		}
	}
	if len(status.Warnings) > 0 && state.phase == v1alpha1.SetHealthy {
		state.Message += "; " + status.Warnings[0]
	}
	setConditions(status, state, r.Set.Generation, r.Now)
}

// Stall returns a set's status as it stands, stalled by something that keeps any plan from being made or stored.
func Stall(set *v1alpha1.IngressDaemonSet, reason, message string, now time.Time) v1alpha1.IngressDaemonSetStatus {
	status := set.Status.DeepCopy()
	setConditions(status, stalled(reason, message), set.Generation, now)
	return *status
}

func setConditions(status *v1alpha1.IngressDaemonSetStatus, s *State, generation int64, now time.Time) {
	status.ObservedGeneration, status.Phase = generation, s.phase
	set := func(kind string, holds bool) {
		next := metav1.Condition{Type: kind, Status: metav1.ConditionFalse, Reason: s.Reason, ObservedGeneration: generation, LastTransitionTime: metav1.NewTime(now).Rfc3339Copy()}
		if holds {
			next.Status = metav1.ConditionTrue
		}
		if holds || kind == v1alpha1.ConditionReady {
			next.Message = text.Message(s.Message)
		}
		meta.SetStatusCondition(&status.Conditions, next)
	}
	ready := s.phase == v1alpha1.SetHealthy
	set(v1alpha1.ConditionReady, ready)
	set(v1alpha1.ConditionReconciling, !ready && !s.stalled)
	set(v1alpha1.ConditionStalled, s.stalled)
}
