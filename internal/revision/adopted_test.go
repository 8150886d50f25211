package revision

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

func TestPodsOfOneDaemonSetGiveOneTemplateThatRunsAnywhere(t *testing.T) {
	history := NewHistory("edge", nil)
	for _, node := range []string{"a", "b"} {
		pod := &corev1.Pod{}
		require.NoError(t, yaml.UnmarshalStrict(fmt.Appendf(nil, `
metadata:
  name: nginx-%[1]s
  labels: {app: nginx, controller-revision-hash: h, pod-template-generation: "3"}
  annotations: {scrape: "true", cni.projectcalico.org/podIP: %[1]s, k8s.v1.cni.cncf.io/network-status: %[1]s}
spec:
  nodeName: %[1]s
  priority: 1000
  affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [%[1]s]}]}]}}}
  tolerations: [{key: node.kubernetes.io/disk-pressure, operator: Exists}, {key: dedicated, operator: Exists}]
  volumes: [{name: config}, {name: kube-api-access-%[1]s}]
  initContainers: [{name: init, volumeMounts: [{name: kube-api-access-%[1]s, mountPath: /token}]}]
  containers: [{name: nginx, volumeMounts: [{name: config, mountPath: /etc}, {name: kube-api-access-%[1]s, mountPath: /token}]}]`, node), pod))
		untouched := pod.DeepCopy()
		history.Intern(FromPod(pod))
		assert.Equal(t, untouched, pod)
	}

	require.Len(t, history.Revisions, 1)
	variant := history.Revisions[0].For(nil)
	assert.True(t, variant.MayStartOn(&corev1.Node{Name: "c"}))
	assert.Equal(t, metav1.ObjectMeta{Labels: map[string]string{"app": "nginx"}, Annotations: map[string]string{"scrape": "true"}}, variant.Template.ObjectMeta)
	spec := variant.Template.Spec
	assert.Nil(t, spec.Priority, "admission refuses a pod that brings its own")
	assert.Equal(t, []corev1.Toleration{{Key: "dedicated", Operator: corev1.TolerationOpExists}}, spec.Tolerations)
	assert.Equal(t, []corev1.Volume{{Name: "config"}}, spec.Volumes)
	assert.Equal(t, []corev1.VolumeMount{{Name: "config", MountPath: "/etc"}}, spec.Containers[0].VolumeMounts)
}
