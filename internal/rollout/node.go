package rollout

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/fleet"
	"github.com/mumoshu/ingress-daemonset-controller/internal/revision"
)

// node is a fleet.Node with what this pass makes of it.
type node struct {
	*fleet.Node
	// entry is the node's place in the next ledger, and stored its place in the last. Either may be nil.
	entry, stored *v1alpha1.NodeStatus
	zone          string
	// Selected is whether the set runs here, which differs from the spec's word while a revision changes the placement.
	Selected bool
	// placedBefore is whether the last good revision would run here, and retained whether the node is selected only for that.
	placedBefore, retained bool
	// backendMoved is whether the driver holds the node under an address that the spec has given up.
	backendMoved bool
	// target is what the node should run. Nil: nothing is known to be better than what it has.
	target *revision.Variant
	// skipped says why a rollout passes the node over, or is "".
	skipped string
	// waived is whether the user asked for that.
	waived bool
	// out says why the load balancer is taken not to send to the node, or is "".
	out string
	// serving is whether the node counts towards the floor.
	serving bool

	// replace and vacate permit touching the pods. They are set only in a pass in which the gates hold (promise 1).
	replace, vacate bool
	// fence is whether the Deployment must change, to void an earlier pass's permit.
	fence bool
	// prepared is whether a node in Preparing lacks nothing but its turn.
	prepared bool
	// slotExpected is when a node that counts down should get its slot.
	slotExpected *metav1.MicroTime
	// escalating is whether a node that is updated in place is about to be detached instead.
	escalating bool
	// repull is whether the node's pre-pull pod is to be made anew.
	repull bool
	// suspect is whether a failure was pinned on the node in this pass.
	suspect bool
	stall   string
}

// survey joins the nodes with their ledger entries.
func (p *planner) survey() {
	stored := make(map[string]*v1alpha1.NodeStatus, len(p.status.Nodes))
	for i := range p.Set.Status.Nodes {
		stored[p.Set.Status.Nodes[i].Name] = &p.Set.Status.Nodes[i]
	}
	waived := p.waivedNodes()
	nodes := make([]node, len(p.Nodes))
	p.nodes = make([]*node, len(p.Nodes))
	for i, seen := range p.Nodes {
		n := &nodes[i]
		p.nodes[i] = n
		n.Node, n.stored, n.waived = seen, stored[seen.Name], waived[seen.Name]
		if n.Object == nil {
			continue
		}
		if n.stored != nil && n.stored.UID == n.Object.UID && !n.Orphaned {
			n.entry = n.stored.DeepCopy()
		}
		n.zone = n.Object.Labels[p.rolling.TopologyKey]
		if n.Reachable() && n.Mailbox != nil {
			p.probers.Add(n.LastReport())
		}
	}
	p.probed, p.holdsAllDown = p.probers.AnyBalancer(), p.probersThatHoldAllDown()
	p.place()
	for _, n := range p.nodes {
		if n.Selected {
			p.desired++
			n.skipped, n.backendMoved = n.whySkipped(), p.backendMoved(n)
		}
	}
}

func (n *node) whySkipped() string {
	switch {
	case !n.Reachable():
		return "it is NotReady"
	case n.Conflict != "":
		return n.Conflict
	case n.waived:
		return "it was skipped on request"
	case n.Doomed():
		return "an autoscaler is deleting it"
	case n.Update != nil && !n.retained && n.Update.BarredBy(n.Object) != "":
		return fmt.Sprintf("no new pod could start under its taint %s", n.Update.BarredBy(n.Object))
	}
	return ""
}

// eligible reports whether a rollout is responsible for the node.
func (n *node) eligible() bool { return n.Selected && n.skipped == "" }

// outdated reports whether the node needs an update, for its pods or for its record with the driver.
func (n *node) outdated() bool {
	return n.Deployment != nil && n.target != nil && (!n.runs(n.target) || n.backendMoved)
}

func (n *node) runs(variant *revision.Variant) bool {
	return len(n.Adopted) == 0 && n.Running.Same(variant)
}

// inFlight reports whether the node has left Preparing.
func (n *node) inFlight() bool { return n.entry != nil && n.entry.Phase != v1alpha1.NodePreparing }

// signalled reports whether the load balancer should be told to drop the node.
func (n *node) signalled() bool {
	return n.inFlight() && n.entry.Path == v1alpha1.PathDetach && n.entry.Phase != v1alpha1.NodeAttaching
}

// parked reports whether the node is out, or on its way out, for something other than an update.
func (n *node) parked() bool { return n.inFlight() && n.entry.Cause != v1alpha1.CauseUpdate }

// joining reports whether the node has yet to serve for the first time, going by a Deployment that was never changed.
func (n *node) joining() bool {
	return n.eligible() && !n.serving && !n.inFlight() && (n.Deployment == nil || n.Deployment.Generation <= 1)
}
