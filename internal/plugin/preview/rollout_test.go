package preview

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model/modeltest"
	"github.com/mumoshu/ingress-daemonset-controller/internal/rollout"
)

const forecastImage = modeltest.NewImage

func forecastOf(objects *model.Objects) Rollout {
	return Forecast(model.New(objects, model.Policy{}), modeltest.Now)
}

// forecastStory gives each step as node:action, with its wave and a star for the canary.
func forecastStory(planned Rollout) string {
	var words []string
	for _, step := range planned.Steps {
		word := strings.TrimPrefix(step.Node, "node-") + ":" + string(step.Action)
		if step.Wave > 0 {
			word += fmt.Sprint("@", step.Wave)
		}
		if step.Canary {
			word += "*"
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func TestForecastTellsTheRollout(t *testing.T) {
	for name, c := range map[string]struct {
		spec    string
		arrange func(*model.Objects)
		story   string
		concern string
	}{
		"no change":        {story: "1:Keep 2:Keep 3:Keep 4:Keep"},
		"one at a time":    {spec: forecastImage, story: "1:Update@1 2:Update@2 3:Update@3 4:Update@4"},
		"floor is tighter": {spec: forecastImage + "updateStrategy: {rollingUpdate: {maxUnavailableNodes: 3}}", story: "1:Update@1 2:Update@1 3:Update@2 4:Update@3"},
		"zones": {
			spec:  forecastImage + "minAvailableNodes: 0\nupdateStrategy: {rollingUpdate: {maxUnavailableNodes: 3, topologyKey: zone}}",
			story: "1:Update@1 3:Update@1 2:Update@2 4:Update@3",
		},
		"canary": {
			spec:  forecastImage + "updateStrategy: {rollingUpdate: {maxUnavailableNodes: 2, canary: {}}}",
			story: "1:Update@1* 2:Update@2 3:Update@2 4:Update@3",
		},
		"paused":     {spec: forecastImage + "paused: true", story: "1:Skip 2:Skip 3:Skip 4:Skip"},
		"deselected": {spec: "nodeSelector: {zone: a}", story: "2:Remove@1 4:Remove@2 1:Keep 3:Keep"},
		"one pool": {
			spec:  "overrides: [{name: b, nodeSelector: {zone: b}, patch: {metadata: {labels: {pool: b}}}}]",
			story: "2:Update@1 4:Update@2 1:Keep 3:Keep",
		},
		"dead and unready nodes": {
			spec: forecastImage + "minAvailableNodes: 0",
			arrange: func(o *model.Objects) {
				o.Nodes[0].Status.Conditions[0].Status = corev1.ConditionUnknown
				modeltest.ProxyOn(o, "node-4").Status.Conditions = nil
			},
			story: "4:Update@1 2:Update@2 3:Update@3 1:Skip",
		},
		"new node": {
			arrange: func(o *model.Objects) { o.Nodes = append(o.Nodes, modeltest.Node("node-5", "a")) },
			story:   "5:Create 1:Keep 2:Keep 3:Keep 4:Keep",
		},
		"handover":     {spec: forecastImage + "updateStrategy: {rollingUpdate: {maxDegradedNodes: 100%}}", story: "1:Update@1 2:Update@2 3:Update@2 4:Update@2"},
		"no signal":    {spec: forecastImage + "healthCheckNodePorts: []\nupdateStrategy: {rollingUpdate: {handover: Never}}", story: "1:Update@1 2:Update@2 3:Update@3 4:Update@4", concern: v1alpha1.ReasonNoDetachSignal},
		"at floor":     {spec: forecastImage + "minAvailableNodes: 4", story: "1:Update@1 2:Update@2 3:Update@3 4:Update@4", concern: v1alpha1.ReasonAtMinAvailable},
		"no node":      {spec: "nodeSelector: {zone: z}", story: "1:Skip 2:Skip 3:Skip 4:Skip", concern: v1alpha1.ReasonNoNodesSelected},
		"invalid spec": {spec: "healthCheckNodePorts: [80]", story: "1:Skip 2:Skip 3:Skip 4:Skip", concern: v1alpha1.ReasonInvalidSpec},
	} {
		t.Run(name, func(t *testing.T) {
			objects := modeltest.Settled(4)
			modeltest.Edit(t, objects.Set, c.spec)
			if c.arrange != nil {
				c.arrange(objects)
			}
			planned := forecastOf(objects)

			assert.Equal(t, c.story, forecastStory(planned))
			var reasons []string
			for _, concern := range planned.Concerns {
				reasons = append(reasons, concern.Reason)
			}
			assert.Equal(t, c.concern, strings.Join(reasons, " "))
		})
	}
}

func TestForecastOrdersMoreNodesThanTheLedgerHolds(t *testing.T) {
	objects := modeltest.Settled(1200)
	modeltest.Edit(t, objects.Set, forecastImage+"updateStrategy: {rollingUpdate: {maxUnavailableNodes: 10%, topologyKey: zone}}")
	objects.Set.Status.Pace = &v1alpha1.Pace{SlotMilliseconds: 9000, OutMilliseconds: 5000}

	planned := forecastOf(objects)

	var order []string
	for _, step := range planned.Steps {
		order = append(order, step.Zone+step.Node)
	}
	require.Len(t, order, 1200)
	assert.IsIncreasing(t, order)
	assert.True(t, planned.Measured)
	assert.Equal(t, 10*9*time.Second, planned.Duration)
}

func TestForecastStartsWhereThePlannerDoes(t *testing.T) {
	objects := modeltest.Settled(6)
	modeltest.Edit(t, objects.Set, forecastImage+"updateStrategy: {rollingUpdate: {topologyKey: zone}}")

	planned, ledger := forecastOf(objects), rollout.Plan(model.New(objects, model.Policy{}), modeltest.Now).Status.Nodes

	require.Len(t, ledger, 6)
	for i, entry := range ledger {
		step := planned.Steps[i]
		assert.Equal(t, []any{entry.Name, entry.Path, entry.Revision}, []any{step.Node, step.Path, step.Revision})
	}
}

func TestForecastReportsARefusedPreflight(t *testing.T) {
	objects := modeltest.Settled(3)
	modeltest.Edit(t, objects.Set, forecastImage)
	snapshot := model.New(objects, model.Policy{})
	questions := Forecast(snapshot, modeltest.Now).Questions
	require.Len(t, questions, 1)

	snapshot.Answers = map[string]model.Answer{questions[0].ID: {Message: "no such Secret"}}

	assert.Equal(t, []Concern{{Reason: v1alpha1.ReasonPreflightFailed, Message: "no such Secret"}}, Forecast(snapshot, modeltest.Now).Concerns)
}
