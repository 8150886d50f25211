package release

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// place decides which nodes the set runs on. The template's selector, affinity and tolerations are part of its revision:
// one that narrows them removes no node until it has proved itself, and a rollback undoes what it changed.
func (r *Release) place() {
	good := r.History.Named(r.Status.CurrentRevision)
	// The user's DaemonSet follows a new placement at once.
	changing := good != nil && good != r.Update && r.Problem == "" && !r.Deleting() && r.DaemonSet == nil
	// A revision that was recovered from another workload's pod has lost that workload's affinity.
	inherited := changing && r.Spec.Adopt != nil && (good.Stored == nil || good.Stored.Revision == 1)
	for _, n := range r.Nodes {
		if n.Matches {
			r.Placed++
		}
		if n.placedBefore = changing && n.Object != nil && r.Places(good.For(n.Object.Labels), n.Node.Node) && (!inherited || n.Deployed()); n.placedBefore {
			r.PlacedBefore++
		}
	}
	undone := r.rollsBackAll() && r.PlacedBefore > 0 && !inherited
	names, relevant := r.Status.Requests.Skip.For(r.Status.UpdateRevision)
	waived := sets.New(strings.Split(names, ",")...)
	for _, n := range r.Nodes {
		if n.Waived = relevant && waived.Has(n.Name); n.Object != nil {
			n.Zone = n.Object.Labels[r.Rolling.TopologyKey]
		}
		n.Retained = n.placedBefore && !n.Matches && (r.Failed() || !r.Trusted() && n.Deployed())
		if n.Selected = n.Retained || n.Matches && (n.placedBefore || !undone); n.Selected {
			r.Desired++
			n.Skipped, n.BackendMoved = whySkipped(n), r.BackendMoved(n.Node.Node)
		} else if !n.Deployed() {
			n.InBalancer = false // What serves there is not the set's.
		}
	}
}

func whySkipped(n *Node) string {
	switch {
	case !n.Reachable():
		return "it is NotReady"
	case n.Conflict != "":
		return n.Conflict
	case n.Waived:
		return "it was skipped on request"
	case n.Doomed, n.Terminating():
		return "it is about to be deleted"
	case n.Update != nil && !n.Retained && n.Update.BarredBy(n.Object) != "":
		return "no new pod could start under its taint " + n.Update.BarredBy(n.Object)
	}
	return ""
}

// Displaced reports whether the node is to go because of the update revision, and has yet to.
func (n *Node) Displaced() bool {
	return n.placedBefore && !n.Matches && n.Deployed() && n.Reachable()
}

// Leaving reports whether the node is no longer selected. A selector that matches nothing is taken for a typo.
func (n *Node) Leaving() bool { return !n.Selected && n.release.Desired > 0 && n.release.Problem == "" }

// Abandoned reports whether the node's objects can simply go: no pod of ours is left that a gate could protect.
func (n *Node) Abandoned() bool {
	switch {
	case n.Object == nil:
		return true
	case n.Orphaned:
		return false
	case n.release.Deleting():
		return len(n.Pods)+len(n.StandIns) == 0 || !n.Reachable()
	}
	return len(n.Pods)+len(n.StandIns) == 0 && (n.Leaving() || !n.Selected && !n.Deployed())
}

// LetGoOfRetained looks ahead to when the revision has proved itself, and the nodes that it does not select are removed.
func (r *Release) LetGoOfRetained() {
	for _, n := range r.Nodes {
		if n.Retained {
			n.Selected, n.Retained, n.Target, r.Desired = false, false, nil, r.Desired-1
		}
	}
}
