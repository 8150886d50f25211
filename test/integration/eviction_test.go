package integration

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

const guardsRefusal = "out of the load balancer first"

func evict(s *scenario, pod *corev1.Pod, options ...client.SubResourceCreateOption) error {
	return cluster.SubResource("eviction").Create(s.ctx, pod, &policyv1.Eviction{}, options...)
}

// guarded deploys a set, and returns its pod once the API server asks the guard about it.
func guarded(s *scenario) *corev1.Pod {
	s.deploy("edge", annotating, awaitingTimestamp, noFloor)
	// The API server makes an evictor wait for a budget that the absent controller manager has not looked at.
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: s.named("edge-proxies")}
	require.NoError(s.t, cluster.Get(s.ctx, client.ObjectKeyFromObject(budget), budget))
	budget.Status = policyv1.PodDisruptionBudgetStatus{ObservedGeneration: budget.Generation, DisruptionsAllowed: 1}
	require.NoError(s.t, cluster.Status().Update(s.ctx, budget))

	pod := &s.proxies("edge")[0]
	s.awaitRefusal(guardsRefusal, func() error { return evict(s, pod, client.DryRunAll) })
	return pod
}

func TestAnEvictionIsRefusedUntilTheNodeIsOutAndItStaysOutWhileCordoned(t *testing.T) {
	s := parallel(t, 1)
	pod, node := guarded(s), s.node(s.nodes[0])
	s.patch(node, `spec: {unschedulable: true}`)

	assert.True(t, apierrors.IsTooManyRequests(evict(s, pod)))
	s.awaitGate("edge", v1alpha1.GateTimestamp, "")
	err := evict(s, pod)
	assert.True(t, apierrors.IsTooManyRequests(err))
	assert.ErrorContains(t, err, "it waits for Timestamp")
	assert.Len(t, s.proxies("edge"), 1)

	confirmDetach(s, node.Name)
	s.awaitGate("edge", v1alpha1.GateRelease, "until it is uncordoned")
	s.eventually(func() error {
		if len(s.proxies("edge")) > 0 {
			return errors.New("the node still has a pod")
		}
		return nil
	})
	assert.True(t, apierrors.IsNotFound(evict(s, pod)), "which an evictor takes for done")

	s.patch(node, `spec: {unschedulable: false}`)
	s.awaitReady("edge")
	assert.Len(t, s.proxies("edge"), 1)
	assert.NotContains(t, s.node(node.Name).Annotations, detachKey)
}

func TestADryRunOfAnEvictionLeavesNoTrace(t *testing.T) {
	s := parallel(t, 1)
	pod := guarded(s)
	asDrainAsks := &policyv1.Eviction{DeleteOptions: &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}}
	assert.ErrorContains(t, cluster.SubResource("eviction").Create(s.ctx, pod, asDrainAsks), guardsRefusal)

	s.makePasses("edge")
	assert.Equal(t, pod.ResourceVersion, s.proxies("edge")[0].ResourceVersion)
	assert.Empty(t, s.node(s.nodes[0]).Annotations)
}

func TestOtherWorkloadsEvictionsNeverReachTheWebhook(t *testing.T) {
	s := parallel(t, 1)
	guarded(s)
	s.eventually(func() error {
		if !strings.Contains(s.kubectl("get", "validatingwebhookconfiguration", webhookName, "--output=jsonpath={.webhooks[0].matchConditions}"), s.namespace+"/edge-") {
			return errors.New("the match condition does not name the set")
		}
		return nil
	})
	// The guard's first step is to read the pod.
	reaches := func(name string) bool {
		pod := barePod(s, name, "app:1")
		s.create(pod)
		require.NoError(t, evict(s, pod))
		return slices.Contains(operator.sent(), request{http.MethodGet, fmt.Sprintf("/api/v1/namespaces/%s/pods/%s", s.namespace, name)})
	}
	assert.False(t, reaches("database-0"))
	assert.True(t, reaches("edge-lookalike"), "a pod that is named like ours is looked at, and let go")
}
