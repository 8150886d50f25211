package main

import (
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/mumoshu/ingress-daemonset-controller/internal/manager"
)

const chartFile = product + "-1.2.3.tgz"

func helm(t *testing.T, values string, args ...string) (string, error) {
	command := exec.CommandContext(t.Context(), "../../bin/helm", append(args, "--values=-")...)
	command.Stdin = strings.NewReader(values)
	printed, err := command.CombinedOutput()
	return string(printed), err
}

// objects are keyed by kind, namespace and name.
type objects map[string]*unstructured.Unstructured

func parse(t *testing.T, manifests string) objects {
	parsed := objects{}
	for document := range strings.SplitSeq(manifests, "\n---\n") {
		object := &unstructured.Unstructured{}
		require.NoError(t, yaml.Unmarshal([]byte(document), object))
		key := object.GetKind() + "/" + object.GetNamespace() + "/" + object.GetName()
		require.Nil(t, parsed[key], key)
		parsed[key] = object
	}
	return parsed
}

func render(t *testing.T, dir, namespace, values string) objects {
	printed, err := helm(t, values, "template", filepath.Join(dir, chartFile), "--namespace", namespace)
	require.NoError(t, err, printed)
	return parse(t, printed)
}

func typed[T any](t *testing.T, all objects, key string) (object T) {
	require.NotNil(t, all[key], key)
	require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(all[key].Object, &object, true))
	return object
}

func TestChartByDefaultIsTheInstallFile(t *testing.T) {
	dir := written(t, sample(t))
	printed, err := helm(t, "", "lint", "--strict", filepath.Join(dir, chartFile))
	require.NoError(t, err, printed)

	want := parse(t, read(t, dir, "install.yaml"))
	delete(want, "Namespace//ingress-daemonset-system")
	for _, object := range want {
		if object.GetKind() == "CustomResourceDefinition" {
			require.NoError(t, unstructured.SetNestedField(object.Object, "keep", "metadata", "annotations", "helm.sh/resource-policy"))
		}
	}
	got := render(t, dir, "ingress-daemonset-system", "")
	require.ElementsMatch(t, slices.Collect(maps.Keys(want)), slices.Collect(maps.Keys(got)))
	for key := range want {
		assert.Equal(t, want[key], got[key], key)
	}
}

func TestValuesReachEveryFlagAndThePod(t *testing.T) {
	all := render(t, written(t, sample(t)), "ops", `
image: mine:2
imagePullPolicy: Always
imagePullSecrets: [{name: pull}]
replicas: 1
resources: {limits: {memory: 2Gi}}
priorityClassName: ""
nodeSelector: {pool: system}
tolerations: [{operator: Exists}]
topologySpreadConstraints: [{topologyKey: zone}]
affinity: {nodeAffinity: {}}
podLabels: {team: edge, app.kubernetes.io/name: other}
podAnnotations: {note: kept}
manager: {watchNamespaces: [a, b], checkerImage: "checker:3", allowExcludeNodeLabel: true, nodeAnnotationPrefixes: [c/, d/],
  prometheusAddress: "http://prometheus:9090", prometheusSecret: prometheus, deadlineTaints: [e/f],
  leaderElect: false, metricsPort: 9000, healthPort: 0, webhookPort: 9002}`)
	spec := typed[appsv1.Deployment](t, all, "Deployment/ops/ingress-daemonset-manager").Spec
	pod, container := spec.Template.Spec, spec.Template.Spec.Containers[0]

	flags, given := manager.NewCommand().Flags(), map[string]string{}
	require.NoError(t, flags.Parse(container.Args))
	flags.VisitAll(func(flag *pflag.Flag) { given[flag.Name] = flag.Value.String() })
	assert.Equal(t, map[string]string{
		"namespace": "$(POD_NAMESPACE)", "watch-namespaces": "[a,b]", "checker-image": "checker:3", "allow-exclude-node-label": "true",
		"node-annotation-prefixes": "[c/,d/]", "prometheus-address": "http://prometheus:9090", "leader-elect": "false",
		"metrics-address": ":9000", "health-address": "0", "webhook-port": "9002",
		"prometheus-config": "/prometheus/config.yaml", "deadline-taints": "[e/f]",
	}, given, "a new flag needs a value in config/chart")

	assert.Equal(t, []corev1.ContainerPort{{Name: "metrics", ContainerPort: 9000}, {Name: "webhook", ContainerPort: 9002}}, container.Ports)
	assert.Nil(t, container.ReadinessProbe)
	assert.Equal(t, "mine:2", container.Image)
	assert.Equal(t, corev1.PullAlways, container.ImagePullPolicy)
	assert.Equal(t, "2Gi", container.Resources.Limits.Memory().String())
	assert.EqualValues(t, 1, *spec.Replicas)
	assert.Equal(t, appsv1.RecreateDeploymentStrategyType, spec.Strategy.Type, "without a lease, two managers must not overlap")
	assert.Equal(t, map[string]string{"team": "edge", "app.kubernetes.io/name": "ingress-daemonset-manager"}, spec.Template.Labels)
	assert.Equal(t, map[string]string{"note": "kept"}, spec.Template.Annotations)
	assert.Equal(t, map[string]string{"pool": "system", "kubernetes.io/os": "linux"}, pod.NodeSelector)
	assert.Equal(t, &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{}}, pod.Affinity)
	assert.Empty(t, pod.PriorityClassName)
	assert.Len(t, pod.ImagePullSecrets, 1)
	assert.Len(t, pod.Tolerations, 1)
	assert.Len(t, pod.TopologySpreadConstraints, 1)
}

func TestChosenNamespacesGetRoleBindings(t *testing.T) {
	all := render(t, written(t, sample(t)), "ops", `manager: {watchNamespaces: [edge, ops]}`)
	assert.Nil(t, all["ClusterRoleBinding//ingress-daemonset-manager"])
	for _, namespace := range []string{"edge", "ops"} {
		binding := typed[rbacv1.RoleBinding](t, all, "RoleBinding/"+namespace+"/ingress-daemonset-manager-sets")
		assert.Equal(t, rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "ingress-daemonset-manager"}, binding.RoleRef)
		assert.Equal(t, []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: "ops", Name: "ingress-daemonset-manager"}}, binding.Subjects)
	}
	for key, object := range all {
		encoded, err := object.MarshalJSON()
		require.NoError(t, err)
		assert.False(t, strings.Contains(string(encoded), "ingress-daemonset-system"), "%s names the default namespace", key)
	}
}

func TestNoWebhookLeavesNothingThatNeedsOne(t *testing.T) {
	all := render(t, written(t, sample(t)), "ops", `manager: {webhookPort: 0}`)
	for key := range all {
		assert.NotContains(t, key, "webhook")
	}
	pod := typed[appsv1.Deployment](t, all, "Deployment/ops/ingress-daemonset-manager").Spec.Template.Spec
	assert.Empty(t, pod.Volumes)
	assert.Empty(t, pod.Containers[0].VolumeMounts)
	assert.Contains(t, pod.Containers[0].Args, "--webhook-port=0")
}

func TestChartRefusesBadValues(t *testing.T) {
	chart := filepath.Join(written(t, sample(t)), chartFile)
	for values, want := range map[string]string{
		`replicaCount: 3`:                     "replicaCount",
		`image: {tag: v2}`:                    "image",
		`manager: {watchNamespaces: ["a,b"]}`: "watchNamespaces",
		`manager: {metricsPort: 70000}`:       "metricsPort",
		`manager: {leaderElect: false}`:       "set replicas to 1",
	} {
		printed, err := helm(t, values, "template", chart)
		require.Error(t, err, values)
		assert.Contains(t, printed, want)
	}
}
