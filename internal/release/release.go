// Package release decides which revision each node should run: which nodes are selected, whether the update revision has
// proved itself or failed, and which nodes go back. It owns the revisions' names in the status (promise 3).
package release

import (
	"fmt"
	"slices"
	"sync"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/gate"
	"github.com/mumoshu/ingress-daemonset-controller/internal/ledger"
	"github.com/mumoshu/ingress-daemonset-controller/internal/workload"
)

// Release is the state of a set's revisions in one reconcile.
type Release struct {
	*ledger.Draft
	// Nodes are sorted by name.
	Nodes []*Node
	// Desired counts the selected nodes.
	Desired int
	// Placed counts the nodes that the spec selects, and PlacedBefore those of the last good revision, if that is another.
	Placed, PlacedBefore int
	// Retried is whether a retry was asked for in this reconcile.
	Retried bool
	// Canary is what the canary waits for, or nil. Promote sets it.
	Canary *gate.Wait

	// readingLog means that a crash loop has been found, and its log is being fetched before the pod goes.
	readingLog  bool
	droppedPort func() string
}

// New takes stock of the revisions, gives each node its target, and moves no node.
func New(draft *ledger.Draft) *Release {
	r := &Release{Draft: draft}
	r.droppedPort = sync.OnceValue(r.findDroppedPort)
	joined := draft.Join()
	nodes := make([]Node, len(joined))
	r.Nodes = make([]*Node, len(joined))
	for i := range joined {
		nodes[i] = Node{Node: &joined[i], Workload: workload.Of(draft, &joined[i]), release: r}
		r.Nodes[i] = &nodes[i]
	}
	r.followSpec()
	r.followRequests()
	r.place()
	r.detectFailure()
	r.setTargets()
	return r
}

// followSpec forgets what was known of an update revision when the spec moves on from it.
func (r *Release) followSpec() {
	status := r.Status
	if r.Inherited != nil {
		status.CurrentRevision = r.Inherited.Name
	}
	// A set that takes orphaned pods back, or is restored from a backup, has lost its status but not its revisions. And
	// a first revision that serves is good, even if the spec moved on before anyone saw it do so.
	// The same goes where the last good revision has been deleted.
	lost := r.History.Named(status.CurrentRevision) == nil
	for _, n := range r.Nodes {
		if lost && n.Running != nil &&
			(n.Running.Revision.Good() || n.Running.Revision != r.Update && n.Object != nil && n.Out == "" && n.Workload.Unavailable() == "") {
			status.CurrentRevision, lost = n.Running.Name(), false
		}
	}
	if r.Update != nil && r.Update.Name != status.UpdateRevision {
		status.UpdateRevision = r.Update.Name
		status.ProvenRevision, status.PromotedRevision, status.MayDropPorts, status.FailedRevision = "", "", "", ""
		status.Failure, status.Canary, status.Handover = nil, nil, v1alpha1.HandoverStatus{}
	}
	if status.Halt != nil && (status.Halt.Generation != r.Set.Generation || status.ObservedWorkloadGeneration != r.DaemonSet.Generation()) {
		status.Halt = nil
	}
}

// followRequests acts once on each new steering annotation that names the update revision, and echoes them all.
func (r *Release) followRequests() {
	status := r.Status
	fresh := func(key string, echo *v1alpha1.Request) bool {
		request := v1alpha1.Request(r.Set.Annotations[key])
		_, relevant := request.For(status.UpdateRevision)
		changed := request != *echo
		*echo = request
		return changed && relevant
	}
	if fresh(v1alpha1.RetryAnnotation, &status.Requests.Retry) {
		// Where a rollback has timed out, that is what is tried again, and not the revision that it undoes.
		if status.Halt == nil {
			status.FailedRevision, status.Failure = "", nil
		}
		status.Halt, status.Handover, r.Retried = nil, v1alpha1.HandoverStatus{}, true
	}
	if fresh(v1alpha1.PromoteAnnotation, &status.Requests.Promote) && !r.Failed() {
		status.MayDropPorts = status.UpdateRevision
		if stall, _ := status.Stall(); stall != v1alpha1.ReasonPortDropped && r.NeedsCanary() {
			status.PromotedRevision, status.Canary = status.UpdateRevision, nil
		}
	}
	if fresh(v1alpha1.AbortAnnotation, &status.Requests.Abort) && r.Changing() {
		status.ProvenRevision = ""
		r.fail(v1alpha1.ReasonAborted, fmt.Sprintf("revision %s was aborted", status.UpdateRevision))
	}
	fresh(v1alpha1.SkipAnnotation, &status.Requests.Skip)
}

// Changing reports whether the update revision is not yet the last good one.
func (r *Release) Changing() bool { return r.Status.UpdateRevision != r.Status.CurrentRevision }

// Failed reports whether the update revision has failed, or was aborted.
func (r *Release) Failed() bool { return r.Status.FailedRevision != "" }

// Trusted reports whether the update revision may go to any number of nodes.
func (r *Release) Trusted() bool {
	return !r.Failed() && (r.Status.UpdateRevision == r.Status.ProvenRevision || !r.Changing())
}

// Find returns the first node that matches, or nil.
func (r *Release) Find(matches func(*Node) bool) *Node {
	if i := slices.IndexFunc(r.Nodes, matches); i >= 0 {
		return r.Nodes[i]
	}
	return nil
}

func (r *Release) setTargets() {
	for _, n := range r.Nodes {
		switch {
		case !n.Selected || r.Problem != "" || r.Deleting():
		case n.Retained, r.Failed() && n.mustGoBack():
			n.Target = n.LastGood()
		case !r.Failed():
			n.Target = n.Update
		}
		if !n.Workload.CanMake(n.Target) {
			n.Target = nil
		}
	}
}

func (r *Release) rollsBack() bool {
	aborted := r.Status.Failure != nil && r.Status.Failure.Reason == v1alpha1.ReasonAborted
	return r.Failed() && (aborted || r.Rolling.OnFailure != v1alpha1.FailurePause)
}

// rollsBackAll is false for a revision that had proved itself and then did not start on some node.
func (r *Release) rollsBackAll() bool {
	return r.rollsBack() && r.Status.ProvenRevision != r.Status.FailedRevision
}

// mustGoBack says which nodes leave a failed revision: all of them if it never proved itself or crashes, and otherwise
// only those where it does not work. Replacing pods that serve is a risk of its own.
func (n *Node) mustGoBack() bool {
	switch {
	case len(n.Adopted) > 0:
		return false
	case !n.release.rollsBack():
		// A pod that the kubelet rejects leaves nothing to inspect, and its Deployment would make another without end.
		return n.OnTrial() && n.Workload.Rejection() != ""
	}
	return n.OnTrial() && (n.release.rollsBackAll() || n.Workload.CrashLoop() != nil) || n.Drifted || !n.HasOwnReadyPod() || n.In(v1alpha1.NodeUpdating)
}
