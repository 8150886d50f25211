package convert

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func convertYAML(t *testing.T, options Options, manifests ...string) (documents []*unstructured.Unstructured, notes string, err error) {
	for _, manifest := range manifests {
		document := &unstructured.Unstructured{}
		require.NoError(t, yaml.Unmarshal([]byte(manifest), document))
		documents = append(documents, document)
	}
	documents, lines, err := Stream(documents, options)
	return documents, strings.Join(lines, "\n"), err
}

const chartProxy = `{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: edge, annotations: {secret.reloader.stakater.com/reload: keys, helm.sh/resource-policy: keep, note: kept}},
  spec: {updateStrategy: {rollingUpdate: {maxUnavailable: 2}}, template: {metadata: {labels: {app: edge, chart: c}}, spec: {hostNetwork: true, containers: [{name: proxy}]}}}}`

func TestWhatAChartPutsAroundItsProxyIsHandledAndNamed(t *testing.T) {
	budget := func(name, label string) string {
		return "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: " + name + "}, spec: {selector: {matchLabels: {" + label + "}}}}"
	}
	documents, notes, err := convertYAML(t, Options{}, chartProxy, budget("own", "app: edge"), budget("wide", "chart: c"), budget("other", "app: other"),
		"{apiVersion: apps/v1, kind: Deployment, metadata: {name: backend}, spec: {template: {metadata: {labels: {chart: c}}, spec: {containers: [{name: backend}]}}}}")
	require.NoError(t, err)

	require.Len(t, documents, 4)
	assert.Equal(t, map[string]string{"note": "kept"}, documents[0].GetAnnotations())
	assert.Equal(t, "wide", documents[1].GetName())
	for _, note := range []string{"own is left out", "wide covers its pods among others", "Reloader does not know sets", "resource-policy is left out"} {
		assert.Contains(t, notes, note)
	}
}

func TestGivenFieldsReplaceThoseOfTheWorkload(t *testing.T) {
	documents, _, err := convertYAML(t, Options{Spec: "{updateStrategy: {rollingUpdate: {maxDegradedNodes: 100%}}}"}, chartProxy)
	require.NoError(t, err)
	rolling, _, _ := unstructured.NestedMap(documents[0].Object, "spec", "updateStrategy", "rollingUpdate")
	assert.Equal(t, map[string]any{"maxDegradedNodes": "100%"}, rolling)

	_, _, err = convertYAML(t, Options{Spec: "{minAvailable: 1}"}, chartProxy)
	assert.ErrorContains(t, err, `--spec: `)
	assert.ErrorContains(t, err, `unknown field "minAvailable"`)
}
