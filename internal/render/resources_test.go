package render

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
)

func TestAHelperAsksForAsLittleAsItsNamespaceAllows(t *testing.T) {
	for rules, want := range map[string]string{
		`[]`: `{requests: {cpu: 0, memory: 0}, limits: {memory: 64Mi}}`,
		`[{type: Container, min: {cpu: 10m, memory: 100Mi}}]`:               `{requests: {cpu: 10m, memory: 100Mi}, limits: {memory: 100Mi}}`,
		`[{type: Container, max: {cpu: 200m}}]`:                             `{requests: {cpu: 0, memory: 0}, limits: {cpu: 200m, memory: 64Mi}}`,
		`[{type: Container, maxLimitRequestRatio: {cpu: 2, memory: 4}}]`:    `{requests: {cpu: 250m, memory: 16Mi}, limits: {cpu: 500m, memory: 64Mi}}`,
		`[{type: Pod, min: {cpu: 100m}, max: {memory: 64Mi}}]`:              `{requests: {cpu: 50m, memory: 0}, limits: {memory: 32Mi}}`,
		`[{type: PersistentVolumeClaim, min: {storage: 1Gi, memory: 1Gi}}]`: `{requests: {cpu: 0, memory: 0}, limits: {memory: 64Mi}}`,
	} {
		var limits corev1.LimitRange
		var wanted corev1.ResourceRequirements
		require.NoError(t, errors.Join(yaml.Unmarshal([]byte(rules), &limits.Spec.Limits), yaml.Unmarshal([]byte(want), &wanted)))
		got := helperResources(model.Limits{Ranges: []corev1.LimitRange{limits}}, "64Mi", 2)
		assert.True(t, Same(&wanted, &got), "%s: %v", rules, &got)
	}
}
