package rollout

import (
	"slices"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/fleet"
	"github.com/mumoshu/ingress-daemonset-controller/internal/revision"
)

// followSpec forgets what was known of an update revision when the spec moves on from it.
func (p *planner) followSpec() {
	status := p.status
	if p.Inherited != nil {
		status.CurrentRevision = p.Inherited.Name
	}
	if status.CurrentRevision == "" {
		// A set that takes orphaned pods back, or is restored from a backup, has lost its status but not its revisions.
		if i := slices.IndexFunc(p.Nodes, func(n *fleet.Node) bool { return n.Running != nil && n.Running.Revision.Good() }); i >= 0 {
			status.CurrentRevision = p.Nodes[i].Running.Name()
		}
	}
	if p.Update != nil && p.Update.Name != status.UpdateRevision {
		status.UpdateRevision = p.Update.Name
		status.ProvenRevision, status.MayDropPorts, status.FailedRevision, status.Failure, status.Canary = "", "", "", nil, nil
	}
	if status.Halt != nil && status.Halt.Generation != p.Set.Generation {
		status.Halt = nil
	}
}

func (p *planner) failed() bool { return p.status.FailedRevision != "" }

// trusted reports whether the update revision may go to any number of nodes.
func (p *planner) trusted() bool {
	update := p.status.UpdateRevision
	return !p.failed() && (update == p.status.ProvenRevision || update == p.status.CurrentRevision)
}

// lastGood returns the last good revision's variant for a node, or nil if it could not run there.
func (p *planner) lastGood(n *node) *revision.Variant {
	if good := p.History.Named(p.status.CurrentRevision).For(n.Object.Labels); good.MayStayOn(n.Object) {
		return good
	}
	return nil
}

// aim gives each selected node its target.
func (p *planner) aim() {
	for _, n := range p.nodes {
		switch {
		case !n.Selected || p.Problem != "" || p.Deleting():
		case n.retained:
			n.target = p.lastGood(n)
		case !p.failed():
			n.target = n.Update
		case p.mustGoBack(n):
			n.target = p.lastGood(n)
		}
	}
}

func (p *planner) rollsBack() bool {
	aborted := p.status.Failure != nil && p.status.Failure.Reason == v1alpha1.ReasonAborted
	return p.failed() && (aborted || p.rolling.OnFailure != v1alpha1.FailurePause)
}

// rollsBackAll is false for a revision that had proved itself and then did not start on some node.
func (p *planner) rollsBackAll() bool {
	return p.rollsBack() && p.status.ProvenRevision != p.status.FailedRevision
}

// mustGoBack says which nodes leave a failed revision: all of them if it never proved itself or crashes, and otherwise
// only those where it does not work. Replacing pods that serve is a risk of its own.
func (p *planner) mustGoBack(n *node) bool {
	switch {
	case len(n.Adopted) > 0:
		return false
	case !p.rollsBack():
		// A pod that the kubelet rejects leaves nothing to inspect, and its Deployment would make another without end.
		return p.onTrial(n) && n.rejection() != ""
	}
	return p.onTrial(n) && (p.rollsBackAll() || n.crashLoop() != nil) || n.Drifted || !n.HasReadyPod() || n.inFlight() && n.entry.Phase == v1alpha1.NodeUpdating
}

// frozen returns the variant of the revision in the node's entry, or nil if the node is to keep what it runs.
func (p *planner) frozen(n *node) *revision.Variant {
	if n.entry.Revision == n.target.Name() {
		return n.target
	}
	return p.History.Named(n.entry.Revision).For(n.Object.Labels)
}

// retarget points a node that is out of the load balancer, or is updated in place, at what it should run by now.
func (p *planner) retarget(n *node) {
	entry := n.entry
	if p.failed() && entry.Revision == p.status.FailedRevision && !p.onTrial(n) {
		entry.Revision = "" // It has not reached this node, and now it never will.
	}
	if n.target == nil || n.target.Name() == entry.Revision {
		return
	}
	if !entry.Slot && n.HasReadyPod() && p.podsFailed(n) == "" {
		return // It goes back in with what it has, and then queues like any other.
	}
	if p.failed() || n.Running.Same(n.target) {
		entry.Revision = n.target.Name()
		return
	}
	if (entry.Slot || !p.spec.Paused) && p.mayExpose(n) && unowned(p, n) == nil && preflight(p, n) == nil && portsKept(p, n) == nil {
		p.expose(n, n.target.Name())
		entry.Revision = n.target.Name()
	} else if good := p.lastGood(n); good != nil && (!n.HasReadyPod() || entry.Path == v1alpha1.PathDetach) && p.podsFailed(n) != "" {
		entry.Revision = good.Name() // The newest revision cannot come here yet, and this one does not work.
	}
}

// firstVariant returns what a node with no Deployment starts with: the last good revision, until the new one has proved
// itself. Nil means that it has to wait.
func (p *planner) firstVariant(n *node) *revision.Variant {
	if n.Running != nil {
		return n.Running
	}
	good := p.lastGood(n)
	switch {
	case n.retained:
		return good
	case p.status.CurrentRevision == "" && !p.failed(), p.trusted() && (good == nil || !p.spec.Paused):
		return n.Update
	case good != nil:
		return good
	case !p.failed() && p.mayExpose(n):
		p.exposed++
		return n.Update
	}
	return nil
}

// conclude makes the update revision the last good one once every node that can show it does.
func (p *planner) conclude() {
	if p.failed() || p.Problem != "" || p.Deleting() || p.status.UpdateRevision == p.status.CurrentRevision {
		return
	}
	working, lagging := 0, 0
	for _, n := range p.nodes {
		switch {
		case n.displaced():
			lagging++
		case !n.eligible() || n.parked():
		case !n.runs(n.Update) || n.inFlight() || newPods(p, n) != nil:
			lagging++
		case p.onTrial(n) && !p.trusted() && p.status.CurrentRevision != "":
			lagging++
		default:
			working++
		}
	}
	if working > 0 && (lagging == 0 || p.status.CurrentRevision == "") {
		if p.status.CurrentRevision != "" {
			p.status.Probation = &v1alpha1.Probation{Revision: p.status.UpdateRevision, Fallback: p.status.CurrentRevision, Since: *p.stamp()}
		}
		p.status.CurrentRevision, p.status.Canary = p.status.UpdateRevision, nil
	}
}
