//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/test/lab"
)

func TestRolloutLosesNothing(t *testing.T) {
	t.Parallel()
	for _, network := range []lab.Network{lab.HostNetwork, lab.HostPort} {
		t.Run(string(network), func(t *testing.T) {
			s := parallel(t)
			s.proxy.Network = network
			s.deploy("")
			lb := s.haproxy(lab.HAProxyConfig{Check: lab.HTTPCheck, Inter: 2 * time.Second, Fall: 3, Rise: 2})
			traffic := s.sendAt(200, lb, s.Nodes)

			s.roll()

			assert.NoError(t, lab.Serves(lb, s.Nodes)(s.ctx), "Ready means that every node is back")
			traffic.requireNoLoss(5)
		})
	}
}

func TestHostPortIsDetachedRatherThanSurged(t *testing.T) {
	s := small(t)
	s.proxy.Network = lab.HostPort
	s.deploy("updateStrategy: {rollingUpdate: {maxDegradedNodes: 1, maxSurgedPodsPerNode: 1, handover: Never}}")
	traffic := s.send(s.haproxy(lab.HAProxyConfig{}))

	s.startRollout()
	s.awaitPhase(v1alpha1.NodeDetaching, 1)
	s.finishRollout()

	traffic.requireNoLoss(2)
	assert.NotContains(t, s.kubectl("get", "events", "--field-selector=reason=FailedScheduling"), "free ports")
}

// deployBehindNodePort runs two pods a node behind a node-local Service, with a budget of two nodes.
func (s *scenario) deployBehindNodePort(spec string) *traffic {
	s.t.Helper()
	s.proxy.Network = lab.PodNetwork
	s.must(s.Create(s.ctx, &corev1.Service{ObjectMeta: s.Named(s.proxy.Name), Spec: corev1.ServiceSpec{
		Type:                  corev1.ServiceTypeNodePort,
		ExternalTrafficPolicy: corev1.ServiceExternalTrafficPolicyLocal,
		Selector:              s.proxy.Labels(),
		Ports:                 []corev1.ServicePort{{Port: s.proxy.Port, NodePort: s.NodePort}},
	}}))
	s.deploy("podsPerNode: 2\nupdateStrategy: {rollingUpdate: {maxDegradedNodes: 2}}\n" + spec)
	s.await(s.answering(s.NodePort))
	return s.send(s.haproxy(lab.HAProxyConfig{TrafficPort: s.NodePort}))
}

func TestInPlaceRolloutTakesNoNodeOut(t *testing.T) {
	s := parallel(t)
	traffic := s.deployBehindNodePort("")

	s.roll()

	traffic.requireNoLoss(6)
	assert.Len(t, slices.DeleteFunc(s.pods(), func(pod corev1.Pod) bool { return !lab.IsReady(pod) }), 12)
}

func TestBudgetChangesInMidRollout(t *testing.T) {
	s := parallel(t)
	traffic := s.deployBehindNodePort("minReadySeconds: 2")
	s.startRollout()
	s.await(func(context.Context) error {
		if updated := s.nodesRunning("v2"); len(updated) < 2 {
			return fmt.Errorf("only %v run v2", updated)
		}
		return nil
	})
	require.Len(t, s.awaitPhase(v1alpha1.NodeUpdating, 2), 2)
	updated := slices.DeleteFunc(s.pods(), func(pod corev1.Pod) bool { return lab.RevisionOf(pod) != "v2" })
	revision := s.set.Status.UpdateRevision

	s.patch("updateStrategy: {rollingUpdate: {maxDegradedNodes: 3}}")

	assert.Len(t, s.awaitPhase(v1alpha1.NodeUpdating, 3), 3)
	s.finishRollout()
	assert.Equal(t, revision, s.set.Status.UpdateRevision)
	assert.NoError(t, s.untouched(updated)(s.ctx))
	traffic.requireNoLoss(6)
}
