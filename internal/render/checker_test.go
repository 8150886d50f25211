package render

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
)

func TestTheCheckerHasOneCapabilityAndNoOtherPrivilege(t *testing.T) {
	pod := checkerTemplate(snapshotOf(t, `healthCheckNodePorts: [10180]`)).Spec
	security := pod.Containers[0].SecurityContext
	assert.Equal(t, &corev1.Capabilities{Add: []corev1.Capability{"NET_ADMIN"}, Drop: []corev1.Capability{"ALL"}}, security.Capabilities)
	assert.True(t, *pod.SecurityContext.RunAsNonRoot && *security.ReadOnlyRootFilesystem && !*security.AllowPrivilegeEscalation)
	assert.Equal(t, "checker:1", pod.Containers[0].Image)
}

func TestAPatchAdjustsTheCheckerButNotWhereItRuns(t *testing.T) {
	template := checkerTemplate(snapshotOf(t, `
healthChecker:
  patch:
    metadata: {labels: {team: edge, `+v1alpha1.ComponentLabel+`: proxy}}
    spec:
      nodeSelector: {pool: other}
      nodeName: elsewhere
      tolerations: [{key: only}]
      containers: [{name: healthchecker, resources: {limits: {memory: 1Gi}}}]`))
	require.Len(t, template.Spec.Containers, 1)
	assert.Equal(t, "1Gi", template.Spec.Containers[0].Resources.Limits.Memory().String())
	assert.Contains(t, template.Spec.Containers[0].Args, "--set=edge")
	assert.Equal(t, map[string]string{"team": "edge", v1alpha1.SetLabel: "edge", v1alpha1.ComponentLabel: v1alpha1.ComponentChecker}, template.Labels)
	assert.Equal(t, map[string]string{model.CheckerMark("ns/edge").Key: "true"}, template.Spec.NodeSelector)
	assert.Empty(t, template.Spec.NodeName)
	assert.Equal(t, []corev1.Toleration{{Operator: corev1.TolerationOpExists}}, template.Spec.Tolerations)
}

func TestTheCheckerRestartsOnlyForWhatReachesItsPod(t *testing.T) {
	hash := func(spec string) string { return CheckerHash(snapshotOf(t, spec)) }
	base := hash(`healthCheckNodePorts: [10180]`)
	assert.Equal(t, base, hash(`{healthCheckNodePorts: [10181], nodeSelector: {pool: edge}, template: {spec: {containers: [{name: p, image: new}]}}}`))
	assert.NotEqual(t, base, hash(`{healthCheckNodePorts: [10180], healthChecker: {image: "checker:2"}}`))
}
