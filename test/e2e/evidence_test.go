//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/test/lab"
)

func TestFrozenCheckersAreRestarted(t *testing.T) {
	s := parallel(t)
	s.deploy("minAvailableNodes: 4")
	lb := s.haproxy(lab.HAProxyConfig{})
	s.await(lab.Serves(lb, s.Nodes))
	for _, checker := range s.checkers() {
		if slices.Contains(lab.Names(s.Nodes[4:]), checker.Spec.NodeName) {
			s.must(s.Signal(s.ctx, &checker, "SIGSTOP"))
		}
	}
	traffic := s.sendAt(moderateLoad, lb, s.Nodes[:4])

	s.roll()

	s.await(lab.Serves(lb, s.Nodes))
	traffic.requireNoLoss(4)
}

func TestCheckerImageThatCannotBePulledStallsTheSetAndCostsNothing(t *testing.T) {
	s := small(t)
	registry, err := s.StartRegistry(s.ctx)
	s.must(err)
	s.deploy("")
	traffic := s.send(s.haproxy(lab.HAProxyConfig{}))

	s.patch(fmt.Sprintf("healthChecker: {image: %q}", registry.Image("missing")))

	s.awaitReason(v1alpha1.ReasonCheckerUnavailable)
	node, cause, _ := strings.Cut(s.awaitStall(), ": ")
	assert.Contains(t, cause, registry.Image("missing"))
	assert.True(t, slices.ContainsFunc(s.checkers(), func(pod corev1.Pod) bool { return pod.Spec.NodeName == node && !lab.IsReady(pod) }), node)
	s.patch("healthChecker: null")
	s.await(s.RolledOut(s.set))
	traffic.requireNoLoss(3)
}

func TestProxyWithNoReadinessProbeLeavesWhileItHangs(t *testing.T) {
	s := small(t)
	s.proxy.NoReadinessProbe = true
	s.deploy("")
	lb := s.haproxy(lab.HAProxyConfig{})
	s.await(lab.Serves(lb, s.Nodes))
	s.hold(3*time.Second, lab.Serves(lb, s.Nodes))
	pod := s.podOn("node-1")

	s.must(s.Signal(s.ctx, &pod, "SIGSTOP"))
	s.await(lab.Serves(lb, s.Nodes[1:]))

	s.must(s.Signal(s.ctx, &pod, "SIGCONT"))
	s.await(lab.Serves(lb, s.Nodes))
	s.await(s.RolledOut(s.set))
}

func TestRolloutBehindBackupServersEnds(t *testing.T) {
	s := small(t)
	s.deploy("")
	traffic := s.send(s.haproxy(lab.HAProxyConfig{Check: lab.StateCheck, Backups: true}))

	s.roll()

	traffic.requireNoLoss(2)
}
