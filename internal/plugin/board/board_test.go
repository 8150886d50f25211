package board

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model/modeltest"
	"github.com/mumoshu/ingress-daemonset-controller/internal/plugin/screen"
)

// rolling returns a fleet whose last node has been detaching for 4 s, at a pace of 10 s a node.
func rolling(nodes int) *Board {
	objects := modeltest.Settled(nodes)
	status, started := &objects.Set.Status, metav1.NewMicroTime(modeltest.Now.Add(-4*time.Second))
	status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionReady, Reason: v1alpha1.ReasonRollingOut}}
	status.UpdatedNodes, status.Pace = 0, &v1alpha1.Pace{Revision: status.UpdateRevision, SlotMilliseconds: 10000}
	status.Nodes = []v1alpha1.NodeStatus{{
		Name: objects.Nodes[nodes-1].Name, Cause: v1alpha1.CauseUpdate, Phase: v1alpha1.NodeDetaching, WaitingFor: v1alpha1.GateConnections,
		Since: started, Times: v1alpha1.Times{Started: &started}, Message: "7 connections are open",
	}}
	last := &objects.IngressNodes[nodes-1]
	last.Spec.Attached, last.Status.Verdict, last.Status.Probers[0].Failures = false, v1alpha1.VerdictDetached, 3
	last.Status.Traffic = &v1alpha1.Traffic{State: v1alpha1.TrafficQuiet, OpenConnections: 7}
	var deployments []*metav1.PartialObjectMetadata
	var ingressNodes []*v1alpha1.IngressNode
	for i := range nodes {
		deployments = append(deployments, &metav1.PartialObjectMetadata{ObjectMeta: objects.Deployments[i].ObjectMeta})
		ingressNodes = append(ingressNodes, &objects.IngressNodes[i])
	}
	return New(objects.Set, OfDeployments(deployments), ingressNodes, modeltest.Now)
}

func drawn(b *Board) string {
	page := &screen.Page{Width: 80, Height: 24}
	b.Draw(page, modeltest.Now, false)
	return page.String()
}

func TestSmallFleetIsListed(t *testing.T) {
	text := drawn(rolling(6))
	assert.Equal(t, 5, strings.Count(text, " Serving "))
	assert.Regexp(t, `node-6 +\w{10} +Detaching +Connections 4s +0/1 up +7\n  7 connections are open`, text)
	assert.Contains(t, text, "about 56s left")
}

func TestAnEarlierRolloutsPaceGivesNoEstimate(t *testing.T) {
	set := modeltest.Settled(6).Set
	set.Status.UpdatedNodes, set.Status.Pace = 0, &v1alpha1.Pace{Revision: "earlier", SlotMilliseconds: 200}
	assert.Zero(t, timeLeft(set, v1alpha1.ReasonRollingOut, modeltest.Now))
}

func TestLargeFleetShowsWhatMoves(t *testing.T) {
	text := drawn(rolling(1000))
	assert.Regexp(t, `node-1000 .* Detaching`, text)
	assert.Contains(t, text, "999 more nodes: 999 Serving")
	assert.Less(t, strings.Count(text, "\n"), 24)
}
