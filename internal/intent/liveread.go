package intent

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
)

// LiveRead names a node on which a stale cache could have misled the decision into harm.
type LiveRead struct {
	Name string
	// InPlace means that the Node itself does not matter: nothing marks it, and a ready pod remains whatever it says.
	InPlace bool
}

// LiveReads names the nodes that this reconcile moves on, touches or clears away.
func (s Source) LiveReads() (reads []LiveRead) {
	inPlace := func(entry *v1alpha1.NodeStatus) bool { return entry == nil || entry.Path == v1alpha1.PathInPlace }
	for _, n := range s.Release.Nodes {
		permit, clearing := s.Mover.Permit(n), (n.Deployment != nil || s.Release.DaemonSet != nil && n.IngressNode != nil) && n.Abandoned()
		endsStandIn := !n.HasOwnReadyPod() && slices.ContainsFunc(n.StandIns, func(pod *corev1.Pod) bool {
			return model.Live(pod) && pod != n.StandIn() && s.mayRemove(n, pod)
		})
		if n.Suspect || endsStandIn || permit.Replace || permit.Vacate && n.Replicas() > 0 || clearing || milestonesOf(n.Entry) != milestonesOf(n.Stored) {
			reads = append(reads, LiveRead{n.Name, !n.Suspect && !clearing && n.Object != nil && inPlace(n.Entry) && inPlace(n.Stored)})
		}
	}
	return reads
}

// milestones are the parts of an entry that later steps rely on.
type milestones struct {
	phase                              v1alpha1.NodePhase
	cause                              v1alpha1.Cause
	revision                           string
	slot, signalled, dropped, released bool
}

func milestonesOf(entry *v1alpha1.NodeStatus) milestones {
	if entry == nil || entry.Phase == v1alpha1.NodePreparing {
		return milestones{}
	}
	times := entry.Times
	return milestones{entry.Phase, entry.Cause, entry.Revision, entry.Slot, times.Signalled != nil, times.Dropped != nil, times.Released != nil}
}
