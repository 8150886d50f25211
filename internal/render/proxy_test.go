package render

import (
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
)

func snapshotOf(t require.TestingT, spec string) *model.Snapshot {
	set := &v1alpha1.IngressDaemonSet{Namespace: "ns", Name: "edge", UID: "uid"}
	require.NoError(t, yaml.Unmarshal([]byte(spec), &set.Spec))
	s := model.New(&model.Objects{Set: set}, model.Policy{CheckerImage: "checker:1"})
	require.Empty(t, s.Problem)
	return s
}

func deploymentOn(s *model.Snapshot, node string) *appsv1.Deployment {
	return NewDeployment(s.Set, &model.Intent{Node: &model.Node{Name: node}, Template: s.Update.For(nil), Replicas: 1}).After.(*appsv1.Deployment)
}

func TestAPodFitsOnlyItsOwnNodeWhicheverTermMatches(t *testing.T) {
	for _, affinity := range []string{`null`, `{nodeAffinity: {}}`, `{nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [
  {matchExpressions: [{key: a, operator: Exists}]}, {matchExpressions: [{key: b, operator: Exists}]}]}}}`} {
		s := snapshotOf(t, "template: {spec: {affinity: "+affinity+"}}")
		deploymentOn(s, "other") // Must leave nothing in the template that the nodes share.
		pod := &corev1.Pod{Spec: deploymentOn(s, "own").Spec.Template.Spec}
		assert.Empty(t, pod.Spec.NodeName)
		for _, label := range []string{"a", "b"} {
			for _, name := range []string{"own", "other"} {
				fits, err := nodeaffinity.GetRequiredNodeAffinity(pod).Match(&corev1.Node{Name: name, Labels: map[string]string{label: ""}})
				require.NoError(t, err)
				assert.Equal(t, name == "own", fits, "%s with label %s under %s", name, label, affinity)
			}
		}
	}
}

func TestAPodPassesForADaemon(t *testing.T) {
	template := deploymentOn(snapshotOf(t, `template: {spec: {tolerations: [{key: own}]}}`), "a").Spec.Template
	assert.Subset(t, template.Spec.Tolerations, []corev1.Toleration{{Key: "own"}, {Key: corev1.TaintNodeUnreachable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute}})
	assert.Equal(t, "true", template.Annotations["cluster-autoscaler.kubernetes.io/daemonset-pod"])
}

func TestAPodThatCanBeReplacedInPlaceOutlastsKubeProxy(t *testing.T) {
	for pod, seconds := range map[string]int64{
		`containers: [{name: p}]`:                                               3,
		`containers: [{name: p}], terminationGracePeriodSeconds: 2`:             2,
		`containers: [{name: p}], terminationGracePeriodSeconds: 0`:             0,
		`containers: [{name: p}], hostNetwork: true`:                            0,
		`containers: [{name: p, lifecycle: {preStop: {sleep: {seconds: 20}}}}]`: 20,
	} {
		lifecycle := deploymentOn(snapshotOf(t, "template: {spec: {"+pod+"}}"), "a").Spec.Template.Spec.Containers[0].Lifecycle
		if seconds == 0 {
			assert.Nil(t, lifecycle, pod)
		} else {
			assert.Equal(t, seconds, lifecycle.PreStop.Sleep.Seconds, pod)
		}
	}
}

func TestIngressNginxFindsItsPeersAcrossNodesAndRevisions(t *testing.T) {
	const spec = `template: {metadata: {labels: {app: nginx}}, spec: {hostname: `
	own, peer := deploymentOn(snapshotOf(t, spec+"v1}}"), "a"), deploymentOn(snapshotOf(t, spec+"v2}}"), "b")
	sought := maps.Clone(own.Spec.Template.Labels)
	for _, ignored := range []string{"pod-template-hash", "controller-revision-hash", "pod-template-generation"} {
		delete(sought, ignored)
	}
	assert.True(t, labels.SelectorFromSet(sought).Matches(labels.Set(peer.Spec.Template.Labels)))
	assert.False(t, labels.SelectorFromSet(own.Spec.Selector.MatchLabels).Matches(labels.Set(peer.Spec.Template.Labels)), "Deployments must not share pods")
}

func TestDeploymentNamesAreValidDistinctAndKnownToTheEvictionWebhook(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := snapshotOf(t, "{}")
		s.Set.Name = strings.Repeat("s-", 31)[:rapid.IntRange(0, 62).Draw(t, "set")] + "s"
		stem := strings.Repeat("a-b.", 63)[:rapid.IntRange(0, 252).Draw(t, "node")]
		one, other := deploymentOn(s, stem+"x"), deploymentOn(s, stem+"y")
		require.Empty(t, validation.IsDNS1123Subdomain(one.Name))
		require.NotEqual(t, one.Name, other.Name)
		// The API server keeps 58 characters of a generated name's prefix.
		require.True(t, strings.HasPrefix(one.Name[:min(58, len(one.Name))], PodNamePrefix(s.Set.Name)), one.Name)
		for _, value := range one.Spec.Template.Labels {
			require.Empty(t, content.IsLabelValue(value))
		}
	})
}

func TestAnUpdateInPlaceAlwaysKeepsAPodAndCanProceed(t *testing.T) {
	amount := rapid.SampledFrom([]string{"0", "1", "5", "0%", "50%", "100%"})
	rapid.Check(t, func(t *rapid.T) {
		s := snapshotOf(t, "updateStrategy: {rollingUpdate: {maxUnavailablePodsPerNodes: "+amount.Draw(t, "unavailable")+", maxSurgedPodsPerNode: "+amount.Draw(t, "surge")+"}}")
		pods := rapid.Int32Range(1, 6).Draw(t, "pods")
		limits := strategy(s.Set, v1alpha1.PathInPlace, pods).RollingUpdate
		require.Less(t, limits.MaxUnavailable.IntVal, pods)
		require.Positive(t, limits.MaxUnavailable.IntVal+limits.MaxSurge.IntVal)
	})
}
