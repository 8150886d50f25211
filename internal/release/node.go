package release

import (
	"github.com/mumoshu/ingress-daemonset-controller/internal/ledger"
	"github.com/mumoshu/ingress-daemonset-controller/internal/revision"
	"github.com/mumoshu/ingress-daemonset-controller/internal/workload"
)

// Node is a node with what the release makes of it.
type Node struct {
	*ledger.Node
	Workload workload.Workload
	Zone     string
	// Selected is whether the set runs here, which differs from the spec's word while a revision changes the placement.
	// Retained means that it does only because the last good revision did.
	Selected, Retained bool
	// Target is what the node should run. Nil means that nothing is known to be better than what it has.
	Target *revision.Variant
	// Skipped says why a rollout passes the node over, or is "". Waived means that the user asked for that.
	Skipped string
	Waived  bool
	// BackendMoved means that its old record with the driver must go. That takes it out, so it is done as an update.
	BackendMoved bool

	release      *Release
	placedBefore bool
}

// Eligible reports whether a rollout is responsible for the node.
func (n *Node) Eligible() bool { return n.Selected && n.Skipped == "" }

// judged reports whether what happens on the node says anything about its revision.
func (n *Node) judged() bool { return n.Eligible() && !n.Parked() }

func (n *Node) hasChecker() bool { return n.release.Signals.Checker || n.MayHandOver }

// Outdated reports whether the node needs an update, for its pods or for its record with the driver.
func (n *Node) Outdated() bool {
	return n.Deployed() && n.Target != nil && (!n.Runs(n.Target) || n.BackendMoved)
}

// OnTrial reports whether the node runs an update revision that is not yet known to be good.
func (n *Node) OnTrial() bool {
	return n.release.Changing() && n.Deployed() && len(n.Adopted) == 0 && n.Running.Name() == n.release.Status.UpdateRevision
}

// Exposed reports whether the node runs the update revision or is about to. It leaves out nodes that cannot show whether
// the revision works, or one of those would stop the rollout.
func (n *Node) Exposed() bool {
	if n.Parked() || !n.Selected || n.Skipped != "" && (n.Entry == nil || !n.Entry.Slot) {
		return false
	}
	return n.OnTrial() || n.InFlight() && n.Entry.Revision == n.release.Status.UpdateRevision
}

// LastGood returns the last good revision's variant for the node, or nil if it could not run there.
func (n *Node) LastGood() *revision.Variant {
	if good := n.release.History.Named(n.release.Status.CurrentRevision).For(n.Object.Labels); good.MayStayOn(n.Object) {
		return good
	}
	return nil
}

// Assigned returns the variant of the revision in the node's entry, or nil if the node is to keep what it runs.
func (n *Node) Assigned() *revision.Variant {
	if n.Entry.Revision == n.Target.Name() {
		return n.Target
	}
	return n.release.History.Named(n.Entry.Revision).For(n.Object.Labels)
}
