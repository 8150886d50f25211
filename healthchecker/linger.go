package healthchecker

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/exitguard"
)

// longestLinger is how long a checker that was told to stop waits for a successor. Its DaemonSet starts one at once.
const longestLinger = time.Minute

// lingering reports whether a checker that was told to stop at a moment is still needed. Were it to go, its node would
// leave the load balancer although the proxy is well, or a proxy that is stopping too would lose its guard.
func (c *checker) lingering(told time.Time) bool {
	var proxies, stopping bool
	c.hooks.with(func(g *exitguard.Guard) { proxies, stopping = g.HasPods(), g.Stopping() })
	view := c.cluster.view()
	// Only a checker that runs in a pod has a DaemonSet to replace it.
	replaceable := slices.ContainsFunc(view.pods, func(pod *corev1.Pod) bool { return pod.Name == c.options.pod })
	return stopping || replaceable && proxies && view.node != nil && time.Since(told) < longestLinger
}
