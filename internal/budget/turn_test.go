package budget_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model/modeltest"
)

func taint(objects *model.Objects, key string, nodes ...int) {
	for _, i := range nodes {
		objects.Nodes[i].Spec.Taints = []corev1.Taint{{Key: key, Effect: corev1.TaintEffectNoSchedule}}
	}
}

func TestWhoGoesNext(t *testing.T) {
	proven := func(o *model.Objects) {
		o.Set.Status.UpdateRevision = model.New(o, model.Policy{}).Update.Name
		o.Set.Status.ProvenRevision = o.Set.Status.UpdateRevision
	}
	for name, c := range map[string]struct {
		rolling, spec string
		change        func(*model.Objects)
		want          string
	}{
		"one at a time":       {want: "1:Detaching/Signals 2:Preparing/Budget 3:Preparing/Budget 4:Preparing/Budget"},
		"the floor is nearer": {rolling: "maxUnavailableNodes: 3", want: "1:Detaching/Signals 2:Detaching/Signals 3:Preparing/MinAvailableNodes 4:Preparing/MinAvailableNodes"},
		"a canary of one":     {rolling: "maxUnavailableNodes: 2, canary: {}", want: "1:Detaching/Signals 2:Preparing/Turn 3:Preparing/Turn 4:Preparing/Turn"},
		"zone by zone": {rolling: "maxUnavailableNodes: 4, topologyKey: zone", spec: "minAvailableNodes: 0",
			want: "1:Detaching/Signals 3:Detaching/Signals 2:Preparing/Turn 4:Preparing/Turn"},
		"a zone keeps its share": {rolling: "maxUnavailableNodes: 4, topologyKey: zone",
			want: "1:Detaching/Signals 3:Preparing/MinAvailableNodes 2:Preparing/Turn 4:Preparing/Turn"},
		"a node that is out takes no slot": {change: func(o *model.Objects) { proven(o); modeltest.Unready(o, "node-4") },
			want: "1:Detaching/Signals 4:Detaching/Signals 2:Preparing/Budget 3:Preparing/Budget"},
		"but it is the new revision's trial": {change: func(o *model.Objects) { modeltest.Unready(o, "node-4") },
			want: "4:Detaching/Signals 1:Preparing/Turn 2:Preparing/Turn 3:Preparing/Turn"},
		"a slow node keeps its place": {change: func(o *model.Objects) { o.IngressNodes[0].Status.Traffic = nil },
			want: "1:Preparing/Checker 2:Preparing/Budget 3:Preparing/Budget 4:Preparing/Budget"},
		"silent checkers do not count": {change: func(o *model.Objects) { o.IngressNodes[2].Generation++; o.IngressNodes[3].Generation++ },
			want: "1:Preparing/MinAvailableNodes 2:Preparing/MinAvailableNodes 3:Preparing/Checker 4:Preparing/Checker"},
		"Karpenter's taint takes no node out": {change: func(o *model.Objects) { taint(o, "karpenter.sh/disrupted", 0, 1, 2) }, want: "4:Detaching/Signals"},
		"Nodes that are being deleted keep the floor, not the budget": {change: func(o *model.Objects) {
			for i := range 3 {
				o.Nodes[i].DeletionTimestamp = &metav1.Time{Time: modeltest.Now}
			}
		}, want: "1:Detaching/Signals 2:Detaching/Signals 3:Preparing/MinAvailableNodes 4:Preparing/MinAvailableNodes"},
		"a spot notice waits for neither": {change: func(o *model.Objects) { taint(o, "aws-node-termination-handler/spot-itn", 0, 1, 2) },
			want: "1:Detaching/Signals 2:Detaching/Signals 3:Detaching/Signals 4:Preparing/MinAvailableNodes"},
		"a hold goes first": {change: func(o *model.Objects) {
			metav1.SetMetaDataAnnotation(&o.Nodes[2].ObjectMeta, v1alpha1.HoldAnnotation, "")
		},
			want: "3:Detaching/Signals 1:Preparing/Budget 2:Preparing/Budget 4:Preparing/Budget"},
	} {
		objects := modeltest.Settled(4)
		modeltest.Watched(objects)
		modeltest.Edit(t, objects.Set, modeltest.NewImage+"updateStrategy: {rollingUpdate: {prePull: false, "+c.rolling+"}}\n"+c.spec)
		if c.change != nil {
			c.change(objects)
		}
		decision := modeltest.Plan(objects, model.Answer{OK: true})
		assert.Equal(t, c.want, modeltest.Ledger(&decision.Status), name)
	}
}
