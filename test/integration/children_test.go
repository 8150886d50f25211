package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

const checking = `healthCheckNodePorts: [10180]`

func TestEveryNodeGetsOneDeploymentWhateverItsName(t *testing.T) {
	s := parallel(t, 0)
	long := strings.Repeat(strings.Repeat("n", 49)+".", 5)
	for _, name := range []string{long[:199] + "x", long + "aaa", long + "aab", "edge-1.example.com"} {
		s.addNode(name)
	}
	set := strings.Repeat("s", 63)
	s.deploy(set, checking)
	s.deploy("edge")

	for _, name := range []string{set, "edge"} {
		var nodes []string
		for _, pod := range s.proxies(name) {
			nodes = append(nodes, pod.Spec.NodeName)
		}
		assert.ElementsMatch(t, s.nodes, nodes)
		assert.Len(t, s.deployments(name), len(s.nodes))
	}
}

func TestSetsWhoseDeploymentsWouldShareANameEachGetTheirOwn(t *testing.T) {
	s := parallel(t, 0)
	s.addNode("c")
	s.addNode("b-c")
	s.deploy("a-b")
	s.deploy("a")

	assert.Len(t, s.deployments("a-b"), 2)
	assert.Len(t, s.deployments("a"), 2)
	s.edit("a", nextImage)
	s.awaitReady("a")
	assert.Equal(t, []string{"proxy:2", "proxy:2"}, s.images("a"))
	assert.Equal(t, []string{"proxy:1", "proxy:1"}, s.images("a-b"))
}

func TestTheTemplatesLabelsAndAnnotationsReachThePods(t *testing.T) {
	s := parallel(t, 1)
	s.deploy("edge", `template: {metadata: {labels: {app: nginx}, annotations: {prometheus.io/scrape: "true"}}}`)
	pod := s.proxies("edge")[0]
	assert.Equal(t, "nginx", pod.Labels["app"])
	assert.Equal(t, "true", pod.Annotations["prometheus.io/scrape"])
}

func TestChildrenCarryNoTrackingLabelOfTheirSet(t *testing.T) {
	s := parallel(t, 1)
	set := s.manifest("edge", checking)
	set.SetLabels(map[string]string{"app.kubernetes.io/instance": "tracked", "app.kubernetes.io/managed-by": "tracked-by-helm"})
	set.SetAnnotations(map[string]string{"argocd.argoproj.io/tracking-id": "tracked", "meta.helm.sh/release-name": "tracked"})
	require.NoError(t, s.tenant.Create(s.ctx, set))
	s.awaitReady("edge")

	children := s.kubectl("get", "deployments,daemonsets,controllerrevisions,pdb,ingressnodes,serviceaccounts,roles,rolebindings,pods", "--selector="+v1alpha1.SetLabel+"=edge", "--output=yaml")
	for _, kind := range []string{"Deployment", "DaemonSet", "ControllerRevision", "PodDisruptionBudget", "IngressNode", "ServiceAccount", "Role", "RoleBinding", "Pod"} {
		assert.Contains(t, children, "\n  kind: "+kind+"\n")
	}
	assert.NotContains(t, children, "tracked")
}

func TestCheckersServeMetricsOnlyWhereAskedTo(t *testing.T) {
	s := parallel(t, 1)
	arguments := func() string {
		return s.kubectl("get", "daemonset/edge-healthchecker", "--output=jsonpath={..args}")
	}
	s.deploy("edge", checking)
	assert.NotContains(t, arguments(), "metrics")

	s.edit("edge", `healthChecker: {metricsPort: 10190}`)
	s.awaitQuiet("edge")
	assert.Contains(t, arguments(), `"--metrics-port=10190"`)

	s.submit("newer", `{healthCheckNodePorts: [10181], healthChecker: {metricsPort: 10190}}`)
	assert.Contains(t, s.awaitStall("newer", v1alpha1.ReasonPortConflict), "wants port 10190")
	s.edit("edge", `template: {spec: {containers: [{name: proxy, image: "proxy:1", ports: [{containerPort: 80, hostPort: 10190}]}]}}`)
	assert.Contains(t, s.awaitStall("edge", v1alpha1.ReasonInvalidSpec), "metricsPort")
}

func TestOfTwoSetsThatWantOnePortTheOlderKeepsIt(t *testing.T) {
	s := parallel(t, 1)
	const port = `template: {spec: {containers: [{name: proxy, image: "proxy:1", ports: [{containerPort: 80, hostPort: %d}]}]}}`
	s.deploy("older", fmt.Sprintf(port, 8080))
	s.submit("newer", fmt.Sprintf(port, 8080))

	assert.Contains(t, s.awaitStall("newer", v1alpha1.ReasonPortConflict), fmt.Sprintf("%s/older wants port 8080 on %s", s.namespace, s.nodes[0]))
	assert.Empty(t, s.deployments("newer"))
	s.makePasses("older")
	s.awaitReady("older")

	s.remove("older")
	s.awaitReady("newer")
}

func TestADeletedDeploymentComesBack(t *testing.T) {
	s := parallel(t, 1)
	set := s.deploy("edge")
	deleted := s.deployments("edge")[0]
	require.NoError(t, cluster.Delete(s.ctx, &deleted))
	s.makePasses("edge")
	s.awaitQuiet("edge")

	require.Len(t, s.deployments("edge"), 1)
	again := s.deployments("edge")[0]
	assert.Equal(t, deleted.Spec, again.Spec)
	assert.True(t, metav1.IsControlledBy(&again, set))
}
