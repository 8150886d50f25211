package render

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/prestop"
)

func guardedPod(t *testing.T, pod string) corev1.PodSpec {
	s := snapshotOf(t, "{healthCheckNodePorts: [10180], template: {spec: {"+pod+"}}}")
	intent := &model.Intent{Node: &model.Node{Name: "a"}, Template: s.Update.For(nil), CheckerPod: CheckerPod(s), Replicas: 1}
	before := s.Update.JSON()
	made := NewDeployment(s.Set, intent).After.(*appsv1.Deployment).Spec.Template.Spec
	assert.Equal(t, before, s.Update.JSON(), "the revision, which all nodes share")
	return made
}

func TestAPodWithNoCommandOrRequestOfItsOwnNeedsNoVolumeForItsGuard(t *testing.T) {
	pod := guardedPod(t, `terminationGracePeriodSeconds: 5, containers: [{name: p, livenessProbe: {}}, {name: q, lifecycle: {preStop: {sleep: {seconds: 7}}}}]`)
	assert.Empty(t, pod.Volumes)
	assert.Empty(t, pod.InitContainers)
	assert.EqualValues(t, 95, *pod.TerminationGracePeriodSeconds)
	assert.EqualValues(t, 5, *pod.Containers[0].LivenessProbe.TerminationGracePeriodSeconds)
	// Running pods depend on this address.
	assert.Equal(t, "127.13.48.221", pod.Containers[0].Lifecycle.PreStop.HTTPGet.Host)
	assert.Contains(t, pod.Containers[1].Lifecycle.PreStop.HTTPGet.Path, "sleep=7")
}

func TestEveryHookOfAPodsOwnIsWrapped(t *testing.T) {
	pod := guardedPod(t, `
initContainers: [{name: setup}, {name: mesh, restartPolicy: Always, lifecycle: {preStop: {exec: {command: [quit]}}}}],
containers: [{name: p, ports: [{name: admin, containerPort: 8090}], lifecycle: {preStop: {httpGet: {port: admin, path: /shutdown}}}}]`)
	require.Len(t, pod.InitContainers, 3)
	assert.Equal(t, "checker:1", pod.InitContainers[0].Image)
	assert.Nil(t, pod.InitContainers[1].Lifecycle)
	assert.Equal(t, []string{prestop.Program, "exit-guard", "wait", `{"exec":{"command":["quit"]}}`}, pod.InitContainers[2].Lifecycle.PreStop.Exec.Command)
	assert.Contains(t, pod.Containers[0].Lifecycle.PreStop.Exec.Command, `{"httpGet":{"path":"/shutdown","port":8090}}`)
}
