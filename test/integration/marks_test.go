package integration

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

const (
	timestampKey = "example.com/detached-at"
	// awaitingTimestamp keeps a node in Detaching until the test calls confirmDetach.
	awaitingTimestamp = `updateStrategy: {rollingUpdate: {waitForDetachmentByAnnotatedTimestamp: {key: example.com/detached-at}}}`
	// noFloor lets the only node of a set leave the load balancer.
	noFloor = `minAvailableNodes: 0`
)

func confirmDetach(s *scenario, node string) {
	s.annotateNode(node, timestampKey, time.Now().Format(time.RFC3339))
}

func TestOnlyATimestampOfThisDetachLetsThePodsGo(t *testing.T) {
	s := parallel(t, 1)
	node := s.nodes[0]
	s.deploy("edge", annotating, awaitingTimestamp, noFloor)
	s.edit("edge", nextImage)
	s.awaitGate("edge", v1alpha1.GateTimestamp, "no annotation "+timestampKey)

	lastWeek := time.Now().AddDate(0, 0, -7).Format(time.RFC3339)
	s.annotateNode(node, timestampKey, lastWeek)
	s.awaitGate("edge", v1alpha1.GateTimestamp, lastWeek+", which is from before this detach")
	s.annotateNode(node, timestampKey, "yesterday")
	s.awaitGate("edge", v1alpha1.GateTimestamp, `"yesterday", which is not an RFC 3339 time`)
	assert.Equal(t, []string{"proxy:1"}, s.images("edge"))

	confirmDetach(s, node)
	s.awaitReady("edge")
	assert.Equal(t, []string{"proxy:2"}, s.images("edge"))
	assert.Len(t, s.node(node).Annotations, 1, "only the detacher's own annotation stays")
}

func TestARecentTimestampOfAnEarlierDetachDoesNotCount(t *testing.T) {
	s := parallel(t, 1)
	confirmDetach(s, s.nodes[0])
	s.deploy("edge", annotating, awaitingTimestamp, noFloor)
	s.edit("edge", nextImage)
	s.awaitGate("edge", v1alpha1.GateTimestamp, "from before this detach")
	assert.Equal(t, []string{"proxy:1"}, s.images("edge"))
}

func TestAnOperatorsOwnAnnotationIsStillThereAfterwards(t *testing.T) {
	s := parallel(t, 1)
	node := s.nodes[0]
	s.annotateNode(node, detachKey, "by an operator")
	s.deploy("edge", annotating, awaitingTimestamp, noFloor)
	s.edit("edge", nextImage)
	s.awaitGate("edge", v1alpha1.GateTimestamp, "")
	assert.Equal(t, "yes", s.node(node).Annotations[detachKey])

	confirmDetach(s, node)
	s.awaitReady("edge")
	assert.Equal(t, "by an operator", s.node(node).Annotations[detachKey])
	assert.NotContains(t, s.node(node).Annotations, v1alpha1.MarksAnnotation)
}

func TestKeysThatAreEditedInMidDetachStillComeOff(t *testing.T) {
	s := parallel(t, 1)
	node := s.nodes[0]
	s.deploy("edge", annotating, awaitingTimestamp, noFloor, at(rolling+"annotateDeploymentToDetach", "{}"))
	s.edit("edge", nextImage)
	s.awaitGate("edge", v1alpha1.GateTimestamp, "")

	s.edit("edge", at("updateStrategy.rollingUpdate", `{annotateNodeToDetach: {key: example.com/new}, annotateDeploymentToDetach: {key: example.com/new}}`))
	s.makePasses("edge")
	assert.Contains(t, s.node(node).Annotations, detachKey, "the node stays out by the signal that took it out")
	assert.Contains(t, s.deployments("edge")[0].Annotations, v1alpha1.DefaultDeploymentAnnotation)

	confirmDetach(s, node)
	s.awaitReady("edge")
	for _, key := range []string{detachKey, v1alpha1.DefaultDeploymentAnnotation, "example.com/new"} {
		assert.NotContains(t, s.node(node).Annotations, key)
		assert.NotContains(t, s.deployments("edge")[0].Annotations, key)
	}
}

func TestADeletedSetLeavesItsNodesAsItFoundThem(t *testing.T) {
	s := parallel(t, 1)
	before := s.node(s.nodes[0])
	s.deploy("edge", checking, annotating)
	assert.NotEqual(t, before.Labels, s.node(before.Name).Labels, "the checker's label")

	s.remove("edge")
	assert.Equal(t, before.Labels, s.node(before.Name).Labels)
	assert.Empty(t, s.node(before.Name).Annotations)
	assert.Empty(t, s.deployments("edge"))
}
