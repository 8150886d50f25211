package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

const rolling = "updateStrategy.rollingUpdate."

// at returns the YAML that sets one field of a spec.
func at(path string, value any) string {
	return "{" + strings.ReplaceAll(path, ".", ": {") + fmt.Sprintf(": %v", value) + strings.Repeat("}", strings.Count(path, ".")+1)
}

// listOf returns a YAML list whose items are numbered from 1.
func listOf(count int, format string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = fmt.Sprintf(format, i+1)
	}
	return "[" + strings.Join(items, ", ") + "]"
}

func try(s *scenario, specs ...string) error {
	return s.tenant.Create(s.ctx, s.manifest("edge", specs...), client.DryRunAll, client.FieldValidation(metav1.FieldValidationStrict))
}

func (s *scenario) assertRefused(spec, field, remedy string) {
	s.t.Helper()
	if err := try(s, spec); assert.True(s.t, apierrors.IsInvalid(err), "%.200s: got %v", spec, err) {
		assert.ErrorContains(s.t, err, "spec."+field)
		assert.ErrorContains(s.t, err, remedy)
	}
}

func TestARefusalNamesTheFieldAndTheRemedy(t *testing.T) {
	s := parallel(t, 0)
	for _, c := range []struct{ field, value, remedy string }{
		{"updateStrategy.rollingUpdate", `{maxUnavailableNodes: 1, maxDegradedNodes: 1}`, "set the other to 0"},
		{"updateStrategy.rollingUpdate", `{maxUnavailableNodes: 10%, maxDegradedNodes: 1%}`, "set the other to 0"},
		{"drain", `{}`, "give either request or onStop"},
		{"drain", `{onStop: true, request: {port: 9901}}`, "give either request or onStop"},
		{"drain", `{request: {port: 9901}}`, "the health checker sends"},
		{"drain", `{request: {port: 9901, path: "@example.com/"}}`, "start with /"},
		{"drain", `{request: {port: 9901, method: DELETE}}`, `supported values: "GET"`},
		{rolling + "handover", `Always`, `supported values: "HostPort"`},
		{"verify", `[{port: 80}]`, "the health checker sends"},
		{"verify", `[{port: 0}]`, "use a port from 1 to 65535"},
		{"verify", `[{port: 80, path: "@example.com/"}]`, "start with /"},
		{"verify", `[{port: 80, path: "/a b"}]`, "percent-encode spaces"},
		{"verify", `[{port: 80, host: "https://example.com"}]`, "no scheme and no path"},
		{"verify", `[{port: 80, status: 20}]`, "use a status code from 200 to 599"},
		{rolling + "probationSeconds", `-1`, "use 0 or more seconds"},
		{"updateStrategy.type", `OnDelete`, `supported values: "RollingUpdate"`},
		{rolling + "waitForDetachmentByAnnotatedTimestamp", `{key: example.com/at}`, "set annotateNodeToDetach too"},
		{rolling + "waitForDetachmentByAnnotatedTimestamp", `{key: example.com/at, format: Unix}`, "RFC3339 is the only format"},
		{rolling + "waitForDetachmentByAnnotatedTimestamp", `{key: "no good"}`, "such as example.com/detached-at"},
		{rolling + "waitForDetachmentByAnnotatedTimestamp", `{key: at, gracePeriodSeconds: -1}`, "use 0 or more seconds"},
		{rolling + "annotateNodeToDetach", `{value: x}`, "set key to the annotation"},
		{rolling + "annotateNodeToDetach.key", `"no good"`, "such as example.com/detach"},
		{rolling + "annotateDeploymentToDetach.key", `a/b/c`, "such as example.com/detach"},
		{rolling + "annotateDeploymentToDetach.gracePeriodSeconds", `-1`, "use 0 or more seconds"},
		{rolling + "topologyKey", `"no good"`, "such as topology.kubernetes.io/zone"},
		{rolling + "onFailure", `Retry`, `supported values: "Rollback", "Pause"`},
		{rolling + "canary.bakeSeconds", `-1`, "use 0 or more seconds"},
		{rolling + "canary.checks", `[{name: errors, query: up, max: 1%}]`, `such as "0.01"`},
		{rolling + "canary.checks", `[{name: errors, query: "", max: "1"}]`, "at least 1 chars"},
		{"healthCheckNodePorts", `[0]`, "use ports from 1 to 65535"},
		{"healthCheckNodePorts", `[10180, 10180]`, "list each port once"},
		{"healthChecker.imagePullPolicy", `Sometimes`, `"IfNotPresent"`},
		{"healthChecker.metricsPort", `10250`, "outside the kubelet's and kube-proxy's"},
		{"healthChecker.metricsPort", `65536`, "use a port from 1 to 65535"},
		{"minReadySeconds", `-1`, "use 0 or more seconds"},
		{"adopt.matchLabels", `{}`, "give the labels of the workload"},
		{"overrides", `[{name: a}, {name: a}]`, "Duplicate value"},
		{"overrides", `[{name: "a,b"}]`, "should match"},
		{"template.spec.nodeName", `node-1`, "choose nodes with nodeSelector"},
		{"template.spec.restartPolicy", `Never`, "set it to Always"},
		{"template.spec.containers", `[]`, "at least 1 items"},
		{"loadBalancer.minDetachSeconds", `-1`, "use 0 or more seconds"},
		{"loadBalancer.minAttachSeconds", `-1`, "use 0 or more seconds"},
		{"loadBalancer.drainTimeoutSeconds", `-1`, "use 0 or more seconds"},
		{"loadBalancer.proberCIDRs", `[192.0.2.5]`, "use CIDRs, such as"},
		{"loadBalancer.trafficPorts", `[0]`, "use ports from 1 to 65535"},
		{"loadBalancer.trafficPorts", `[80, 80]`, "list each port once"},
		{"loadBalancer.agentCheckPort", `10181`, "set healthCheckNodePorts too"},
		{"loadBalancer.agentCheckPort", `10256`, "outside the kubelet's and kube-proxy's"},
		{"loadBalancer.driver.service", `{name: driver.elsewhere}`, "in the set's own namespace"},
		{"loadBalancer.driver.service", `{name: driver, port: 0}`, "use a port from 1 to 65535"},
		{"loadBalancer.driver.service", `{name: driver, path: "/a?b"}`, "such as /lbcf"},
		{"loadBalancer.driver", `{service: {name: driver}, backendPort: 65536}`, "or 0 for the first traffic port"},
	} {
		s.assertRefused(at(c.field, c.value), c.field, c.remedy)
	}
	s.assertRefused(`{healthCheckNodePorts: [10180], loadBalancer: {agentCheckPort: 10180}}`, "loadBalancer.agentCheckPort", "a different port")
	for _, port := range []int{10180, 10181} {
		s.assertRefused(fmt.Sprintf(`{healthCheckNodePorts: [10180], loadBalancer: {agentCheckPort: 10181}, healthChecker: {metricsPort: %d}}`, port),
			"healthChecker.metricsPort", "a port of their own")
	}
}

func TestEachLimitHoldsJustInsideAndRefusesJustPast(t *testing.T) {
	s := parallel(t, 0)
	type limit struct {
		field        string
		inside, past any
		remedy       string
	}
	limits := []limit{
		{"healthCheckNodePorts", listOf(8, "%d"), listOf(9, "%d"), "at most 8 items"},
		{"healthCheckNodePorts", "[65535]", "[65536]", "use ports from 1 to 65535"},
		{"healthCheckNodePorts", "[10247]", "[10248]", "choose another, such as 10180"},
		{"healthCheckNodePorts", "[10260]", "[10259]", "choose another, such as 10180"},
		{"overrides", listOf(32, "{name: o%d}"), listOf(33, "{name: o%d}"), "at most 32 items"},
		{"overrides", "[{name: a, podsPerNode: 64}]", "[{name: a, podsPerNode: 65}]", "use 1 to 64 pods"},
		{"template.spec.containers", listOf(32, "{name: c%d}"), listOf(33, "{name: c%d}"), "at most 32 items"},
		{"template.spec.containers", "[{name: c, ports: " + listOf(512, "{containerPort: %d}") + "}]", "[{name: c, ports: " + listOf(513, "{containerPort: %d}") + "}]", "at most 512 items"},
		{"podsPerNode", 1, 0, "use 1 to 64 pods"},
		{"podsPerNode", 64, 65, "use 1 to 64 pods"},
		{"progressDeadlineSeconds", 1, 0, "use 1 or more seconds"},
		{"revisionHistoryLimit", 0, -1, "use 0 or more"},
		{rolling + "canary.nodes", 1, 0, "use 1 to 500 nodes"},
		{rolling + "canary.nodes", 500, 501, "use 1 to 500 nodes"},
		{rolling + "canary.checks", listOf(16, `{name: c%d, query: up, max: "1"}`), listOf(17, `{name: c%d, query: up, max: "1"}`), "at most 16 items"},
		{rolling + "annotateDeploymentToDetach.value", strings.Repeat("x", 256), strings.Repeat("x", 257), "256"},
		{"loadBalancer.trafficPorts", listOf(64, "%d"), listOf(65, "%d"), "at most 64 items"},
		{"loadBalancer.proberCIDRs", listOf(64, "192.0.2.%d/32"), listOf(65, "192.0.2.%d/32"), "at most 64 items"},
		{"loadBalancer.detachTimeoutSeconds", 1, 0, "use 1 or more seconds"},
	}
	for _, field := range []string{"loadBalancer.unhealthyThreshold", "loadBalancer.healthyThreshold"} {
		limits = append(limits, limit{field, 1, 0, "use 1 to 100 probes"}, limit{field, 100, 101, "use 1 to 100 probes"})
	}
	for _, field := range []string{"minAvailableNodes", rolling + "maxUnavailableNodes", rolling + "maxDegradedNodes", rolling + "maxUnavailablePodsPerNodes", rolling + "maxSurgedPodsPerNode"} {
		const remedy = "use a whole number from 0 to 100000, or a percentage"
		limits = append(limits, limit{field, 0, -1, remedy}, limit{field, 100000, 100001, remedy}, limit{field, "100%", "101%", remedy}, limit{field, "0%", `"1"`, remedy})
	}
	for _, c := range limits {
		assert.NoError(t, try(s, at(c.field, c.inside)), c.field)
		s.assertRefused(at(c.field, c.past), c.field, c.remedy)
	}
}

func TestOneBudgetMayBeSpelledOutAsZero(t *testing.T) {
	s := parallel(t, 0)
	for _, budgets := range []string{`{maxUnavailableNodes: 0, maxDegradedNodes: 2}`, `{maxUnavailableNodes: 10%, maxDegradedNodes: 0%}`} {
		assert.NoError(t, try(s, at("updateStrategy.rollingUpdate", budgets)))
	}
}

func TestASetsNameMustFitInALabel(t *testing.T) {
	s := parallel(t, 0)
	for _, name := range []string{strings.Repeat("x", 64), "edge.example"} {
		assert.ErrorContains(t, s.tenant.Create(s.ctx, s.manifest(name), client.DryRunAll), "use at most 63 characters and no dot")
	}
}

func TestAHostPortAllowsOnePodANode(t *testing.T) {
	s := parallel(t, 0)
	for _, template := range []string{
		`template: {spec: {containers: [{name: sidecar}, {name: proxy, ports: [{containerPort: 9000}, {containerPort: 80, hostPort: 8080}]}]}}`,
		`template: {spec: {hostNetwork: true, containers: [{name: proxy, ports: [{containerPort: 8080}]}]}}`,
	} {
		assert.NoError(t, try(s, template, "podsPerNode: 1"))
		s.assertRefused(template+"\npodsPerNode: 2", "podsPerNode", "host port 8080: set podsPerNode to 1, or drop the host port and use a NodePort Service")
	}
	assert.NoError(t, try(s, `template: {spec: {containers: [{name: proxy, ports: [{containerPort: 80}]}]}}`, "podsPerNode: 2"))
}

func TestABadQuantityIsRefusedByItsFieldsName(t *testing.T) {
	s := parallel(t, 0)
	const limits = `template: {spec: {containers: [{name: proxy, resources: {limits: {%s}}}]}}`
	s.assertRefused(fmt.Sprintf(limits, "cpu: 0.5"), "template.spec.containers[0].resources.limits.cpu", "integer,string")
	s.assertRefused(fmt.Sprintf(limits, "memory: 1gb"), "template.spec.containers[0].resources.limits.memory", "should match")
	assert.NoError(t, try(s, fmt.Sprintf(limits, `cpu: "0.5", memory: 1Gi`)))
}

func TestANewSetHasObservedNoGeneration(t *testing.T) {
	s := parallel(t, 0)
	set := s.manifest("edge")
	require.NoError(t, s.tenant.Create(s.ctx, set))
	// A write's reply is read back from storage, which is when defaults reach the status.
	observed, _, err := unstructured.NestedInt64(set.Object, "status", "observedGeneration")
	require.NoError(t, err)
	assert.EqualValues(t, -1, observed)
}

func TestAnIngressNodeCannotMoveToAnotherNode(t *testing.T) {
	s := parallel(t, 0)
	ingressNode := &v1alpha1.IngressNode{ObjectMeta: s.named("edge.a"), Spec: v1alpha1.IngressNodeSpec{NodeName: "a"}}
	s.create(ingressNode)
	ingressNode.Spec.NodeName = "b"
	assert.ErrorContains(t, cluster.Update(s.ctx, ingressNode), "nodeName cannot change")
}
