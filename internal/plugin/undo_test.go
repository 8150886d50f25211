package plugin

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model/modeltest"
	"github.com/mumoshu/ingress-daemonset-controller/internal/revision"
)

func TestRestoreKeepsWhatIsNoPartOfARevision(t *testing.T) {
	then, now := &v1alpha1.IngressDaemonSet{}, &v1alpha1.IngressDaemonSet{}
	modeltest.Edit(t, then, "overrides: [{name: a, patch: {spec: {hostname: a}}}, {name: b, patch: {spec: {hostname: b}}}]")
	modeltest.Edit(t, now, "overrides: [{name: big, podsPerNode: 4, patch: {spec: {hostname: c}}}, {name: b, podsPerNode: 2}, {name: new, patch: {}}]")
	stored, err := revision.ContentOf(&then.Spec)
	require.NoError(t, err)

	require.NoError(t, restore(&now.Spec, &stored))

	restored, err := revision.ContentOf(&now.Spec)
	require.NoError(t, err)
	assert.Equal(t, stored, restored)
	pods := map[string]*int32{}
	for _, override := range now.Spec.Overrides {
		pods[override.Name] = override.PodsPerNode
	}
	assert.Equal(t, map[string]*int32{"big": new(int32(4)), "a": nil, "b": new(int32(2))}, pods)
}
