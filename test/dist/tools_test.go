package dist

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

const proxyPod = `
  template:
    metadata: {labels: {app: edge}}
    spec:
      hostNetwork: true
      containers:
      - {name: proxy, image: "proxy:1", ports: [{containerPort: 443, protocol: TCP}], envFrom: [{secretRef: {name: keys}}]}
      volumes: [{name: config, configMap: {name: config}}]
`

// project writes some files into a new directory.
func project(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return dir
}

func run(t *testing.T, program string, args ...string) string {
	printed, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput()
	require.NoError(t, err, "%s", printed)
	return string(printed)
}

func TestKustomizeTreatsASetLikeADaemonSet(t *testing.T) {
	patch := func(apiVersion, kind string) string {
		return fmt.Sprintf(`- patch: '{apiVersion: %s, kind: %s, metadata: {name: edge}, spec: {template: {spec: {containers: [{name: proxy, args: [--fast], ports: [{containerPort: 443, protocol: UDP}]}]}}}}'`+"\n", apiVersion, kind)
	}
	set := v1alpha1.GroupVersion.String()
	dir := project(t, map[string]string{
		"workloads.yaml": "apiVersion: " + set + "\nkind: IngressDaemonSet\nmetadata: {name: edge}\nspec:" + proxyPod +
			"---\napiVersion: apps/v1\nkind: DaemonSet\nmetadata: {name: edge}\nspec:" + proxyPod,
		"kustomization.yaml": `
resources: [workloads.yaml]
openapi: {path: ids/schema.json}
configurations: [ids/references.yaml]
images: [{name: proxy, newTag: "2"}]
labels: [{pairs: {team: edge}, includeTemplates: true}]
configMapGenerator: [{name: config, literals: [a=b]}]
secretGenerator: [{name: keys, literals: [a=b]}]
patches:
` + patch(set, "IngressDaemonSet") + patch("apps/v1", "DaemonSet"),
	})
	require.NoError(t, os.CopyFS(filepath.Join(dir, "ids"), os.DirFS("../../config/kustomize")))

	templates := map[string]corev1.PodTemplateSpec{}
	for document := range strings.SplitSeq(run(t, "../../bin/kubectl", "kustomize", dir), "---\n") {
		var workload appsv1.DaemonSet
		require.NoError(t, yaml.Unmarshal([]byte(document), &workload))
		templates[workload.Kind] = workload.Spec.Template
	}

	template := templates["IngressDaemonSet"]
	assert.Equal(t, templates["DaemonSet"], template)
	assert.Equal(t, "proxy:2", template.Spec.Containers[0].Image)
	assert.Equal(t, []string{"--fast"}, template.Spec.Containers[0].Args)
	assert.Regexp(t, `^config-\w+$`, template.Spec.Volumes[0].ConfigMap.Name)
	assert.Regexp(t, `^keys-\w+$`, template.Spec.Containers[0].EnvFrom[0].SecretRef.Name)
	assert.Equal(t, "edge", template.Labels["team"])
}

func TestHelmRunsConvertAsAPostRenderer(t *testing.T) {
	chart := project(t, map[string]string{
		"Chart.yaml": "{apiVersion: v2, name: edge, version: 1.0.0}",
		"templates/all.yaml": `
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: edge}
spec: {minAvailable: 1, selector: {matchLabels: {app: edge}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: edge
  annotations: {reloader.stakater.com/auto: "true", helm.sh/resource-policy: keep}
spec:` + proxyPod,
	})
	home := t.TempDir()
	run(t, "go", "build", "-o", home, "../../cmd/kubectl-ids")
	t.Setenv("PATH", home+string(os.PathListSeparator)+os.Getenv("PATH"))
	t.Setenv("HELM_DATA_HOME", home)
	run(t, "../../bin/helm", "plugin", "install", "../../config/helm-plugin")

	printed := run(t, "../../bin/helm", "template", chart, "--post-renderer", "ids", "--post-renderer-args", "--spec={minAvailableNodes: 2}")

	assert.Contains(t, printed, "kind: IngressDaemonSet")
	assert.Contains(t, printed, "minAvailableNodes: 2")
	assert.NotContains(t, printed, "resource-policy: keep")
	assert.NotContains(t, printed, "kind: PodDisruptionBudget")
}
