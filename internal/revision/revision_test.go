package revision

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

func revisionOf(t require.TestingT, document string) *Revision {
	var spec v1alpha1.IngressDaemonSetSpec
	require.NoError(t, yaml.Unmarshal([]byte(document), &spec))
	require.Empty(t, spec.Unreadable)
	content, err := ContentOf(&spec)
	require.NoError(t, err)
	return NewHistory("edge", nil).Intern(content)
}

func stored(name string, data []byte) []appsv1.ControllerRevision {
	return []appsv1.ControllerRevision{{Name: name, Data: runtime.RawExtension{Raw: data}}}
}

func TestAStoredRevisionIsFoundByMeaning(t *testing.T) {
	const spec = `{template: {spec: {containers: [{name: p, resources: {limits: {cpu: %dm}}}]}}, overrides: [{name: o, patch: {spec: {priority: 1, hostname: h}}}]}`
	rapid.Check(t, func(t *rapid.T) {
		cores := rapid.IntRange(1, 2000).Draw(t, "cores")
		history := NewHistory("edge", stored("old", fmt.Appendf(nil, `{"overrides": [{"patch": {"spec": {"hostname": "h", "priority": 1.0}}, "name": "o"}],
			"template": {"metadata": {"creationTimestamp": null, "labels": {}}, "spec": {"volumes": [], "containers": [{"resources": {"limits": {"cpu": "%de0"}}, "name": "p"}]}}}`, cores)))
		require.Equal(t, "old", history.Intern(revisionOf(t, fmt.Sprintf(spec, cores*1000)).Content).Name)
		require.Nil(t, history.Intern(revisionOf(t, fmt.Sprintf(spec, cores*1000+1)).Content).Stored)
	})
}

func TestWhatDoesNotReachThePodsMakesNoRevision(t *testing.T) {
	const template = "template: {spec: {containers: [{name: p}]}}\n"
	assert.Equal(t, revisionOf(t, template).Name, revisionOf(t, template+`
nodeSelector: {pool: edge}
podsPerNode: 2
healthCheckNodePorts: [10180]
overrides: [{name: big, podsPerNode: 4}]
updateStrategy: {rollingUpdate: {maxDegradedNodes: 3}}`).Name)
}

func TestAStoredRevisionThatDoesNotDecodeIsLeftOut(t *testing.T) {
	assert.Empty(t, NewHistory("edge", stored("old", []byte(`{"template": 1}`))).Revisions)
}

const pools = `
template: {spec: {containers: [{name: p, image: base, args: [kept]}, {name: sidecar, image: sidecar}]}}
overrides:
- {name: big, nodeSelector: {size: big}, patch: {spec: {containers: [{name: p, image: big}]}}}
- {name: arm, nodeSelector: {arch: arm}, patch: {spec: {containers: [{name: p, image: %s}]}}}`

func TestOverridesMergeByNameInOrder(t *testing.T) {
	revision := revisionOf(t, fmt.Sprintf(pools, "arm"))
	both := revision.For(map[string]string{"size": "big", "arch": "arm"})
	assert.Equal(t, "big,arm", both.Overrides)
	assert.Equal(t, []string{"arm", "sidecar"}, both.ImagesBeyond(nil))
	assert.Equal(t, []string{"kept"}, both.Template.Spec.Containers[0].Args)
	assert.Equal(t, []string{"base"}, revision.For(nil).ImagesBeyond(both), "the template itself is not patched")
}

func TestEditingAnOverrideChangesOnlyItsNodes(t *testing.T) {
	before, after := revisionOf(t, fmt.Sprintf(pools, "arm:1")), revisionOf(t, fmt.Sprintf(pools, "arm:2"))
	assert.NotEqual(t, before.Name, after.Name)
	assert.True(t, before.For(nil).Same(after.For(nil)))
	assert.True(t, before.With("big").Same(after.With("big")))
	assert.False(t, before.With("arm").Same(after.With("arm")))
}

func TestAPatchThatIsNoPodTemplateIsRefused(t *testing.T) {
	template := &revisionOf(t, `template: {spec: {containers: [{name: p}]}}`).Template
	for _, patch := range []string{`{"containers": []}`, `{"spec": {"hostNetwork": "yes"}}`, `{"spec": {"containers": [{"image": "nameless"}]}}`, `[]`, `{"spec": {"containers": [null]}}`, `{"spec": {"containers": [{"name": {}}, {"name": {}}]}}`} {
		_, err := Patch(template, []byte(patch))
		assert.ErrorContains(t, err, "starting with metadata or spec", patch)
	}
}

func TestTheRevisionsOfTheCheckersDaemonSetAreNotTheSets(t *testing.T) {
	theirs := stored("checkers", []byte(`{}`))
	require.Len(t, NewHistory("edge", theirs).Revisions, 1)
	theirs[0].Labels = map[string]string{v1alpha1.ComponentLabel: v1alpha1.ComponentChecker}
	assert.Empty(t, NewHistory("edge", theirs).Revisions)
}
