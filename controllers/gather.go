package controllers

import (
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

const (
	// promptNodes is how many nodes can be starting, or updating in place, before passes are spaced out at all.
	promptNodes   = 20
	gatherPerNode = 8 * time.Millisecond
	longestGather = 500 * time.Millisecond
)

// gatherTime is the least time from one pass to the next, in which the events of a large rollout gather. Passes that
// run back to back each move a node or two, and each makes the API server validate and store the whole status. It is
// zero while any node is on its way out of the load balancer or back: those wait for nobody. With no signal, no node is.
func gatherTime(status *v1alpha1.IngressDaemonSetStatus, signals v1alpha1.Signals) time.Duration {
	updating := 0
	for i := range status.Nodes {
		switch entry := &status.Nodes[i]; {
		case entry.Path == v1alpha1.PathHandover, entry.Path == v1alpha1.PathDetach && signals.Any() && entry.Phase != v1alpha1.NodeDetached:
			return 0
		case entry.Phase == v1alpha1.NodeUpdating:
			updating++
		}
	}
	busy := max(updating, int(status.DesiredNodes-status.ServingNodes))
	return min(time.Duration(max(0, busy-promptNodes))*gatherPerNode, longestGather)
}
