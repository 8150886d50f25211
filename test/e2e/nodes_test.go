//go:build e2e

package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/test/lab"
)

func TestDeadNodeIsSkippedAndUpdatedWhenItReturns(t *testing.T) {
	const dead = "node-3"
	s := exclusive(t).onThreeNodes()
	s.deploy("")
	traffic := s.send(s.haproxy(lab.HAProxyConfig{}))
	s.stop(lab.Kubelet(dead))
	s.await(s.nodeReadyIs(dead, corev1.ConditionUnknown))

	s.startRollout()
	s.await(s.RolledOut(s.set))
	assert.Equal(t, lab.Names(s.without(dead)), s.nodesRunning("v2"))
	assert.Contains(t, lab.Summary(s.set), dead, "the status names the skipped node")

	s.must(s.Start(s.ctx, lab.Kubelet(dead)))
	s.await(s.runsOn("v2", s.Nodes))
	s.finishRollout()
	// The dead node's proxy served all along.
	traffic.requireNoLoss(2)
}

func TestSelectingNodes(t *testing.T) {
	s := parallel(t)
	s.undoLater("label", "--overwrite", "node", "node-2", corev1.LabelHostname+"=node-2")
	s.kubectl("label", "--overwrite", "node", "node-2", corev1.LabelHostname+"=ip-10-77-0-12")
	s.deploy("nodeSelector: {kubernetes.io/os: linux}")

	s.step("a node whose hostname label is not its name gets its pod", func() {
		assert.Equal(s.t, lab.Names(s.Nodes), s.nodesRunning("v1"))
	})

	s.step("a selector that matches nothing removes nothing", func() {
		traffic, untouched := s.send(s.haproxy(lab.HAProxyConfig{})), s.untouched(s.pods())

		s.patch("nodeSelector: {kubernetes.io/os: linnux}")

		s.awaitStall()
		s.hold(10*time.Second, untouched)
		traffic.requireNoLoss(6)
	})
}

// labelPools returns a label that is "old" on the first three nodes and "new" on the others.
func (s *space) labelPools() string {
	pool := "lab.test/pool-" + s.Namespace
	s.undoLater("label", "nodes", "--all", pool+"-")
	s.kubectl("label", "nodes", "node-1", "node-2", "node-3", pool+"=old")
	s.kubectl("label", "nodes", "node-4", "node-5", "node-6", pool+"=new")
	return pool
}

func TestMoveBetweenPools(t *testing.T) {
	s := parallel(t)
	pool := s.labelPools()
	s.deploy("nodeSelector: {" + pool + ": old}")
	lb := s.haproxy(lab.HAProxyConfig{})
	traffic := s.sendAt(moderateLoad, lb, s.Nodes[:3])
	old := s.pods()

	s.patch("nodeSelector: {" + pool + ": new}")

	s.await(lab.Serves(lb, s.Nodes[3:]))
	s.await(s.gone(old))
	s.await(s.RolledOut(s.set))
	assert.Equal(t, lab.Names(s.Nodes[3:]), s.nodesRunning("v1"))
	traffic.requireNoLoss(3)
}
