package rollout

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/fleet"
)

// rejectionPause is how long a Deployment makes no pod after the kubelet has rejected one. Left alone it would make
// several a second.
const rejectionPause = time.Minute

// rejection returns what the kubelet said when it last rejected the node's pod, or "" if another has been admitted since.
func (n *node) rejection() string {
	if n.Deployment == nil || slices.ContainsFunc(n.Pods, func(pod *corev1.Pod) bool { return n.isNew(pod) && fleet.Answering(pod) }) {
		return ""
	}
	if _, said, noted := strings.Cut(n.Deployment.Annotations[v1alpha1.RejectedAnnotation], " "); noted {
		return said
	}
	for _, pod := range n.Finished {
		if said := fleet.Rejection(pod); said != "" && n.isNew(pod) {
			return said
		}
	}
	return ""
}

func (n *node) prePullRejection() string {
	if i := slices.IndexFunc(n.PrePulls, func(pod *corev1.Pod) bool { return fleet.Pulls(pod, n.Update) }); i >= 0 {
		if said := fleet.Rejection(n.PrePulls[i]); said != "" {
			return said
		}
	}
	return ""
}

// rejectionPaused returns the RejectedAnnotation under which the node's Deployment is to have no pod, or "".
func (p *planner) rejectionPaused(n *node) string {
	said := n.rejection()
	if said == "" || n.HasReadyPod() || p.retried {
		return ""
	}
	noted := n.Deployment.Annotations[v1alpha1.RejectedAnnotation]
	if noted == "" {
		n.suspect = true // In such a storm the cache's Deployment is too old to be patched.
		return clock(p.now) + " " + plain(said)
	}
	when, _, _ := strings.Cut(noted, " ")
	since, _ := time.Parse(time.RFC3339, when) // What does not parse is long ago.
	if p.failed() && p.onTrial(n) || !p.reached(since.Add(rejectionPause)) {
		return noted
	}
	return ""
}
