package intent

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/budget"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/release"
)

// handover fills in a node's stand-ins, and what its checker does about them.
func (s Source) handover(intent *model.Intent, n *release.Node) {
	wanted := n.StandIn()
	intent.PathTests = s.Checks.PathTests(n)
	for _, pod := range n.StandIns {
		switch asked := askedAbout(n, pod); {
		case pod == wanted:
		case s.mayRemove(n, pod):
			intent.RemoveStandIns = append(intent.RemoveStandIns, pod)
		case asked != nil && !handedBack(n, pod):
			intent.Diversion = &v1alpha1.Diversion{StandIn: pod.UID, Ports: asked.Ports}
		}
	}
	switch {
	case wanted != nil:
		if variant := s.Release.History.Named(wanted.Annotations[v1alpha1.RevisionAnnotation]).With(wanted.Annotations[v1alpha1.OverridesAnnotation]); variant != nil {
			intent.Diversion = &v1alpha1.Diversion{StandIn: wanted.UID, Ports: variant.DivertedPorts(), Clients: n.InFlight()}
		} else if asked := askedAbout(n, wanted); asked != nil {
			intent.Diversion = asked
		}
	case n.In(v1alpha1.NodePreparing) && n.Entry.StandIn != "":
		intent.StandIn = &model.StandIn{Name: n.Entry.StandIn, Variant: n.Target}
	}
}

// mayRemove is for a stand-in that the ledger no longer names. One that a drain waits for stays until its node is out,
// or the drain would end with the node's new pod still serving. A set that is leaving its pods takes no node out.
func (s Source) mayRemove(n *release.Node, pod *corev1.Pod) bool {
	return model.Finished(pod) || s.Mover.Permit(n).Vacate || handedBack(n, pod) && (n.Orphaned || !budget.EvictionRequested(s.Release, pod))
}

// handedBack reports whether no client is sent to a stand-in, or will be.
func handedBack(n *release.Node, pod *corev1.Pod) bool {
	asked := askedAbout(n, pod)
	return !model.DivertedTo(n.LastReport(), pod) && (asked == nil || !asked.Clients && n.Report() != nil)
}

// askedAbout returns what the checker was last told about a stand-in, or nil.
func askedAbout(n *release.Node, pod *corev1.Pod) *v1alpha1.Diversion {
	if n.IngressNode == nil || n.IngressNode.Spec.Diversion == nil || n.IngressNode.Spec.Diversion.StandIn != pod.UID {
		return nil
	}
	return n.IngressNode.Spec.Diversion
}
