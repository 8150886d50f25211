package ledger

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/text"
)

// Node is a node with its place in the ledger.
type Node struct {
	*model.Node
	// Entry is its place in the next ledger, and Stored in the last. Either may be nil. Only package path changes a phase.
	Entry, Stored *v1alpha1.NodeStatus
	// Out says why a load balancer is taken not to send to the node, or is "".
	Out string
	// InBalancer is whether it serves for the load balancers that work, as far as the evidence goes.
	InBalancer bool
	// Stall is the reason under which its wait stalls the set, or "".
	Stall string
	// Suspect means that a fault was pinned on the node, which a stale cache must not do.
	Suspect bool
}

// Join gives each node of the snapshot its entry.
func (d *Draft) Join() []Node {
	stored := make(map[string]*v1alpha1.NodeStatus, len(d.Set.Status.Nodes))
	for i := range d.Set.Status.Nodes {
		stored[d.Set.Status.Nodes[i].Name] = &d.Set.Status.Nodes[i]
	}
	nodes := make([]Node, len(d.Nodes))
	for i, seen := range d.Nodes {
		n := &nodes[i]
		if n.Node, n.Stored = seen, stored[seen.Name]; n.Object == nil {
			continue
		}
		if n.Stored != nil && n.Stored.UID == n.Object.UID && !n.Orphaned {
			n.Entry = n.Stored.DeepCopy()
		}
		n.Out, n.InBalancer = d.standing(seen)
	}
	return nodes
}

// standing judges from evidence alone, as a load balancer would.
func (d *Draft) standing(n *model.Node) (out string, serves bool) {
	switch report := n.LastReport(); {
	case !n.HasReadyPod():
		return "it has no ready pod", false
	case d.Signals.Driver && (n.Backend() == nil || n.Backend().State != v1alpha1.BackendRegistered):
		return "the driver has not registered it", false
	case !d.Signals.Checker && n.MayHandOver && n.Refused():
		return "its health checker finds no pod that takes connections", false
	case !d.Signals.Checker:
		return "", true
	case !n.CheckerUp() || report.Verdict == "":
		return "its health checker is not up", false
	case report.Verdict != v1alpha1.VerdictServing:
		return "its health checker is failing probes" + text.Aside(ptr.Deref(report.VerifyFailure, v1alpha1.VerifyFailure{}).Message), false
	default:
		return d.Balancers.Standing(report)
	}
}

// In reports whether the node is in a phase.
func (n *Node) In(phase v1alpha1.NodePhase) bool { return n.Entry != nil && n.Entry.Phase == phase }

// InFlight reports whether the node has left Preparing.
func (n *Node) InFlight() bool { return n.Entry != nil && n.Entry.Phase != v1alpha1.NodePreparing }

// Detaches reports whether the node's path leads out of the load balancer.
func (n *Node) Detaches() bool { return n.Entry != nil && n.Entry.Path == v1alpha1.PathDetach }

// HandsOver reports whether a stand-in is to serve while the node's pod is replaced.
func (n *Node) HandsOver() bool { return n.Entry != nil && n.Entry.Path == v1alpha1.PathHandover }

// Recreates reports whether the node's old pods go before its new ones come.
func (n *Node) Recreates() bool { return n.Entry != nil && n.Entry.Path != v1alpha1.PathInPlace }

// StandIn returns the pod that the node's entry names, or nil.
func (n *Node) StandIn() *corev1.Pod {
	if i := slices.IndexFunc(n.StandIns, func(pod *corev1.Pod) bool { return n.Entry != nil && pod.Name == n.Entry.StandIn }); i >= 0 {
		return n.StandIns[i]
	}
	return nil
}

// Signalled reports whether the load balancer should be told to drop the node.
func (n *Node) Signalled() bool { return n.InFlight() && n.Detaches() && !n.In(v1alpha1.NodeAttaching) }

// Parked reports whether the node is out, or on its way out, for something other than an update.
func (n *Node) Parked() bool { return n.InFlight() && n.Entry.Cause != v1alpha1.CauseUpdate }

// Serving reports whether the node counts towards minAvailableNodes.
func (n *Node) Serving() bool {
	return n.InBalancer && n.Reachable() && (!n.InFlight() || !n.Detaches())
}
