package v1alpha1

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/intstr"
)

func TestABudgetRoundsDownToAtLeastOneNode(t *testing.T) {
	for amount, want := range map[string]int{"0": 1, "1%": 1, "25%": 2, "100%": 11, "3": 3} {
		parsed := new(intstr.Parse(amount))
		for _, rolling := range []RollingUpdate{{MaxUnavailableNodes: parsed}, {MaxDegradedNodes: parsed}} {
			assert.Equal(t, want, rolling.Budget(11), amount)
			assert.Equal(t, amount != "0", rolling.AsksForDetach() || rolling.AsksForInPlace(), amount)
		}
	}
}

func TestTheFloorIsHalfTheNodesRoundedDown(t *testing.T) {
	for nodes, want := range map[int]int{1: 0, 2: 1, 7: 3} {
		assert.Equal(t, want, (&IngressDaemonSetSpec{}).Floor(nodes))
	}
}

func TestPodLimitsRoundAsADeploymentsDo(t *testing.T) {
	half := new(intstr.FromString("50%"))
	unavailable, surge := (&RollingUpdate{MaxUnavailablePodsPerNodes: half, MaxSurgedPodsPerNode: half}).PodLimits(3)
	assert.Equal(t, []int{1, 2}, []int{unavailable, surge})
}

func TestTheDeploymentAnnotationGetsItsKeyWithoutChangingTheSpec(t *testing.T) {
	var spec IngressDaemonSetSpec
	assert.False(t, spec.Signals().Any())
	spec.UpdateStrategy.RollingUpdate.AnnotateDeploymentToDetach = &DetachAnnotation{}
	assert.Equal(t, "ingressdaemonsets.mumoshu.github.com/to-be-updated", spec.Signals().Deployment.Key)
	assert.Empty(t, spec.UpdateStrategy.RollingUpdate.AnnotateDeploymentToDetach.Key)
}

func TestOneUnreadableSpecDoesNotBreakItsList(t *testing.T) {
	var list IngressDaemonSetList
	require.NoError(t, json.Unmarshal([]byte(`{"items": [
		{"spec": {"template": {"spec": {"overhead": {"cpu": "1e1.5"}}}}, "status": {"currentRevision": "kept"}},
		{"spec": {"paused": true}}]}`), &list))
	assert.NotEmpty(t, list.Items[0].Spec.Unreadable)
	assert.Equal(t, "kept", list.Items[0].Status.CurrentRevision)
	assert.Equal(t, IngressDaemonSetSpec{Paused: true}, list.Items[1].Spec)
}
