package model

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

func TestWhichNodesHaveADeadlineOrGetNoPod(t *testing.T) {
	tainted := func(key string) func(*corev1.Node) {
		return func(node *corev1.Node) {
			node.Spec.Taints = []corev1.Taint{{Key: key, Effect: corev1.TaintEffectPreferNoSchedule}}
		}
	}
	for name, c := range map[string]struct {
		change          func(*corev1.Node)
		doomed, matches bool
	}{
		"a plain node":         {func(*corev1.Node) {}, false, true},
		"a spot notice":        {tainted("aws-node-termination-handler/spot-itn"), true, false},
		"the operator's taint": {tainted("example.com/reclaimed"), true, false},
		"Karpenter's taint":    {tainted("karpenter.sh/disrupted"), false, true},
		"a deleted Node":       {func(node *corev1.Node) { node.DeletionTimestamp = &metav1.Time{} }, false, false},
		"Windows":              {func(node *corev1.Node) { node.Labels = map[string]string{corev1.LabelOSStable: "windows"} }, false, false},
	} {
		objects := &Objects{Set: &v1alpha1.IngressDaemonSet{}, Nodes: []corev1.Node{{Name: "n"}}}
		objects.Set.Spec.HealthCheckNodePorts = []int32{10180}
		c.change(&objects.Nodes[0])
		n := New(objects, Policy{DeadlineTaints: []string{"example.com/reclaimed"}}).Node("n")
		assert.Equal(t, []bool{c.doomed, c.matches}, []bool{n.Doomed, n.Matches}, name)
	}
}

func TestAnyValueThatExcludesANodeWillDo(t *testing.T) {
	marks := SignalMarks(v1alpha1.Signals{ExcludeLabel: true})
	for shown, whileMarked := range map[string]string{"karpenter": "karpenter", "": "", "false": "true"} {
		node := WithMarks(&corev1.Node{}, "ns/edge", marks)
		node.Labels[corev1.LabelNodeExcludeBalancers] = shown

		node = WithMarks(node, "ns/edge", marks)

		assert.Equal(t, whileMarked, node.Labels[corev1.LabelNodeExcludeBalancers])
		assert.True(t, marks[0].On(node))
		assert.Nil(t, WithMarks(node, "ns/edge", marks), "nothing is left to write")
		assert.Equal(t, map[string]string{corev1.LabelNodeExcludeBalancers: shown}, WithMarks(node, "ns/edge", nil).Labels)
	}
}
