package revision

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
)

func TestAPodIsPlacedAsADaemonSetsWouldBe(t *testing.T) {
	const noSchedule, noExecute = corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute
	const affinity = `affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: pool, values: [edge], operator: `
	for _, c := range []struct {
		pod, taint    string
		effect        corev1.TaintEffect
		starts, stays bool
	}{
		{pod: `nodeSelector: {pool: edge}`, starts: true, stays: true},
		{pod: `nodeSelector: {pool: other}`},
		{pod: affinity + `In}]}]}}}`, starts: true, stays: true},
		{pod: affinity + `NotIn}]}]}}}`},
		{"", "dedicated", noSchedule, false, true},
		{"", "dedicated", noExecute, false, false},
		{"", "dedicated", corev1.TaintEffectPreferNoSchedule, true, true},
		{`tolerations: [{key: dedicated, operator: Exists}]`, "dedicated", noExecute, true, true},
		{"", corev1.TaintNodeUnreachable, noExecute, true, true},
		{"", corev1.TaintNodeNotReady, noExecute, true, true},
		{"", corev1.TaintNodeUnschedulable, noSchedule, true, true},
		{"", NodeDetacherTaint, noSchedule, true, true},
		{"", corev1.TaintNodeDiskPressure, noSchedule, false, true},
		{"", corev1.TaintNodeNetworkUnavailable, noSchedule, false, true},
		{"hostNetwork: true", corev1.TaintNodeNetworkUnavailable, noSchedule, true, true},
	} {
		node := &corev1.Node{Labels: map[string]string{"pool": "edge"}, Spec: corev1.NodeSpec{Taints: []corev1.Taint{{Key: c.taint, Effect: c.effect}}}}
		variant := revisionOf(t, "template: {spec: {"+c.pod+"}}").For(nil)
		assert.Equal(t, c.starts, variant.MayStartOn(node), c)
		assert.Equal(t, c.stays, variant.MayStayOn(node), c)
	}
}

func TestAPartitionNeverEvictsAProxyEvenIfItsTemplateSetsALimit(t *testing.T) {
	variant := revisionOf(t, `template: {spec: {tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 300}]}}`).For(nil)
	for _, toleration := range variant.Tolerations {
		assert.Nil(t, toleration.TolerationSeconds, toleration.Key)
	}
	assert.NotNil(t, variant.Template.Spec.Tolerations[0].TolerationSeconds, "the template is unchanged")
}
