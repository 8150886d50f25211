package controllers

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

func TestOnlyManyNodesThatStartOrUpdateInPlaceGatherEvents(t *testing.T) {
	inPlace := func(nodes int, others ...v1alpha1.NodeStatus) *v1alpha1.IngressDaemonSetStatus {
		ledger := slices.Repeat([]v1alpha1.NodeStatus{{Path: v1alpha1.PathInPlace, Phase: v1alpha1.NodeUpdating}}, nodes)
		return &v1alpha1.IngressDaemonSetStatus{Nodes: append(ledger, others...)}
	}
	checker := v1alpha1.Signals{Checker: true}
	assert.Zero(t, gatherTime(inPlace(promptNodes), checker))
	assert.Equal(t, longestGather, gatherTime(inPlace(400), checker))
	assert.Equal(t, longestGather, gatherTime(&v1alpha1.IngressDaemonSetStatus{DesiredNodes: 1000, ServingNodes: 600}, checker))
	assert.Equal(t, longestGather, gatherTime(inPlace(400, v1alpha1.NodeStatus{Path: v1alpha1.PathDetach, Phase: v1alpha1.NodeDetached}), checker))
	assert.Zero(t, gatherTime(inPlace(400, v1alpha1.NodeStatus{Path: v1alpha1.PathDetach, Phase: v1alpha1.NodeDetaching}), checker))
	assert.Equal(t, longestGather, gatherTime(inPlace(400, v1alpha1.NodeStatus{Path: v1alpha1.PathDetach, Phase: v1alpha1.NodeUpdating}), v1alpha1.Signals{}))
}
