package revision

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func TestEveryRequiredReferenceIsFoundOnce(t *testing.T) {
	var pod corev1.PodSpec
	require.NoError(t, yaml.UnmarshalStrict([]byte(`
volumes:
- {name: a, configMap: {name: volume, items: [{key: item, path: p}]}}
- {name: e, persistentVolumeClaim: {claimName: data}}
- {name: b, secret: {secretName: volume}}
- {name: c, secret: {secretName: optional, optional: true}}
- {name: d, projected: {sources: [{configMap: {name: projected}}, {secret: {name: projected}}]}}
initContainers:
- {name: init, envFrom: [{configMapRef: {name: all}}, {secretRef: {name: all}}, {configMapRef: {name: volume}}]}
containers:
- name: proxy
  env:
  - {name: A, value: plain}
  - {name: B, valueFrom: {configMapKeyRef: {name: key, key: k}}}
  - {name: C, valueFrom: {secretKeyRef: {name: key, key: k}}}
  - {name: D, valueFrom: {configMapKeyRef: {name: optional, key: k, optional: true}}}`), &pod))

	assert.Equal(t, []Reference{
		{ConfigMap, "volume", []string{"item"}}, {Claim, "data", nil}, {Secret, "volume", nil}, {ConfigMap, "projected", nil}, {Secret, "projected", nil},
		{ConfigMap, "all", nil}, {Secret, "all", nil}, {ConfigMap, "key", []string{"k"}}, {Secret, "key", []string{"k"}},
	}, (&Variant{Template: &corev1.PodTemplateSpec{Spec: pod}}).References())
}
