package controllers

import (
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

const (
	// promptNodes is how many nodes can be updating in place before passes are spaced out at all.
	promptNodes   = 20
	gatherPerNode = 8 * time.Millisecond
	longestGather = 500 * time.Millisecond
)

// gatherTime is the least time from one pass to the next, in which the events of a large rollout gather. Passes that
// run back to back each move a node or two, and each makes the API server validate and store the whole ledger. It is
// zero while any node is on its way out of the load balancer or back: those wait for nobody.
func gatherTime(ledger []v1alpha1.NodeStatus) time.Duration {
	updating := 0
	for i := range ledger {
		switch entry := &ledger[i]; {
		case entry.Path != v1alpha1.PathInPlace && entry.Phase != v1alpha1.NodeDetached:
			return 0
		case entry.Phase == v1alpha1.NodeUpdating:
			updating++
		}
	}
	return min(time.Duration(max(0, updating-promptNodes))*gatherPerNode, longestGather)
}
