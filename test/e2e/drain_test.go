//go:build e2e

package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/test/lab"
)

func (s *space) drain(node string) error {
	_, err := s.Kubectl(s.ctx, "drain", node, "--ignore-daemonsets", "--delete-emptydir-data", "--timeout", patience.String())
	return err
}

func TestDrains(t *testing.T) {
	s := exclusive(t)
	uncordonAll := append([]string{"uncordon"}, lab.Names(s.Nodes)...)
	s.undoLater(uncordonAll...)
	// kubectl refuses such a pod unless it is given the flags that the manual has.
	s.proxy.Edit = func(pod *corev1.PodSpec) {
		pod.Volumes = []corev1.Volume{{Name: "cache", EmptyDir: &corev1.EmptyDirVolumeSource{}}}
	}
	s.deploy("")
	lb := s.haproxy(lab.HAProxyConfig{})
	// Each step has the nodes back before it counts its losses, so that their return is under traffic too.
	restore := func() {
		s.kubectl(uncordonAll...)
		s.await(lab.Serves(lb, s.Nodes))
		s.await(s.RolledOut(s.set))
	}

	s.step("nodes in turn", func() {
		traffic := s.send(lb)

		for _, node := range lab.Names(s.Nodes[3:]) {
			s.must(s.drain(node))
			s.must(lab.Serves(lb, s.without(node))(s.ctx))
			s.must(s.runsOn("v1", s.without(node))(s.ctx))

			s.kubectl("uncordon", node)
			s.await(lab.Serves(lb, s.Nodes))
		}

		restore()
		traffic.requireNoLoss(5)
	})

	s.step("two at once", func() {
		traffic := s.send(lb)

		var drains errgroup.Group
		drains.Go(func() error { return s.drain("node-1") })
		drains.Go(func() error { return s.drain("node-2") })
		s.must(drains.Wait())

		// A replacement pod that tolerated the cordon would be back within this time.
		s.hold(4*time.Second, s.runsOn("v1", s.Nodes[2:]))
		// The backstop allows a budget's worth of the nodes that are left, no more and no fewer.
		s.kubectl("wait", "pdb/edge-proxies", "--for=jsonpath={.status.desiredHealthy}=3")
		s.kubectl("wait", "pdb/edge-proxies", "--for=jsonpath={.status.disruptionsAllowed}=1")
		restore()
		traffic.requireNoLoss(4)
	})

	s.step("cordons change nothing and do not block a drain", func() {
		traffic, untouched := s.send(lb), s.untouched(s.pods())

		s.kubectl("cordon", "node-1", "node-2", "node-3")
		s.hold(4*time.Second, lab.Serves(lb, s.Nodes))
		assert.NoError(s.t, untouched(s.ctx))

		s.must(s.drain("node-3"))
		assert.NoError(s.t, s.runsOn("v1", s.without("node-3"))(s.ctx))
		restore()
		traffic.requireNoLoss(5)
	})

	s.step("during a rollout", func() {
		traffic := s.send(lb)
		s.startRollout()
		s.awaitPhase(v1alpha1.NodeDetaching, 1)

		s.must(s.drain("node-4"))
		s.await(s.runsOn("v2", s.without("node-4")))
		s.kubectl("uncordon", "node-4")
		s.await(s.runsOn("v2", s.Nodes))

		s.finishRollout()
		// A drained node that is already out holds no slot.
		traffic.requireNoLoss(4)
	})
}
