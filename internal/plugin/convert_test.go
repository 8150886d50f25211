package plugin

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/yaml"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// daemonSet has a bare fraction of a CPU and a repeated pull secret. A DaemonSet may, and a custom resource may not.
// Both may repeat a variable.
const daemonSet = `apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: proxy
spec:
  selector: {matchLabels: {app: proxy}}
  updateStrategy: {rollingUpdate: {maxUnavailable: 2}}
  template:
    metadata: {labels: {app: proxy, version: "1"}}
    spec:
      imagePullSecrets: [{name: pull}, {name: pull}]
      containers:
      - name: proxy
        image: proxy:1
        env: [{name: MODE, value: a}, {name: MODE, value: b}]
        ports: [{containerPort: 8080, hostPort: 8080}]
        resources: {requests: {cpu: 0.5}}
`

func deployment(name, spec string) string {
	return "---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: " + name + "}, spec: {" + spec +
		" template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: a}]}}}}\n"
}

func runConvert(t *testing.T, code int, input string, flags ...string) (stdout, stderr string) {
	t.Helper()
	var out, errOut bytes.Buffer
	got := Run(t.Context(), "test", append([]string{"convert", "-f", writeFile(t, input)}, flags...), genericiooptions.IOStreams{Out: &out, ErrOut: &errOut})
	require.Equal(t, code, got, errOut.String())
	return out.String(), errOut.String()
}

func TestConvertCarriesADaemonSetOver(t *testing.T) {
	stdout, stderr := runConvert(t, 0, daemonSet)

	var set v1alpha1.IngressDaemonSet
	require.NoError(t, yaml.UnmarshalStrict([]byte(stdout), &set))
	assert.Equal(t, []int32{10180}, set.Spec.HealthCheckNodePorts)
	assert.Equal(t, map[string]string{"app": "proxy"}, set.Spec.Adopt.MatchLabels)
	assert.Equal(t, 2, set.Spec.UpdateStrategy.RollingUpdate.MaxUnavailableNodes.IntValue())
	assert.Len(t, set.Spec.Template.Spec.Containers[0].Env, 2)
	assert.Len(t, set.Spec.Template.Spec.ImagePullSecrets, 1)
	assert.Contains(t, stdout, "cpu: 500m")
	assert.Contains(t, stderr, "pull secret pull is given more than once")
}

func TestConvertReadsFilesAsPeopleSaveThem(t *testing.T) {
	asJSON, err := yaml.YAMLToJSON([]byte(daemonSet))
	require.NoError(t, err)
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(daemonSet)
	require.NoError(t, err)
	clean, _ := runConvert(t, 0, daemonSet)
	for name, input := range map[string]string{
		"CRLF":            strings.ReplaceAll("---\n"+daemonSet, "\n", "\r\n"),
		"BOM":             "\ufeff" + daemonSet,
		"UTF-16":          wide,
		"JSON":            "\ufeff" + string(asJSON),
		"List":            `{"apiVersion": "v1", "kind": "List", "items": [` + string(asJSON) + "]}",
		"empty documents": "---\n# Source: chart\n---\n" + daemonSet + "---\n",
		"kubectl get": strings.Replace(daemonSet, "  name: proxy\n", "  name: proxy\n  uid: u\n  resourceVersion: '7'\n  generation: 3\n"+
			"  annotations: {deprecated.daemonset.template.generation: '3'}\n", 1) + "  revisionHistoryLimit: 10\nstatus: {numberReady: 1}\n",
	} {
		stdout, _ := runConvert(t, 0, input)
		assert.Equal(t, clean, stdout, name)
	}
}

func TestConvertChoosesAndSaysSo(t *testing.T) {
	const service = "---\n{apiVersion: v1, kind: Service, metadata: {name: proxy}}\n"
	for name, c := range map[string]struct {
		input, flags   string
		code           int
		stdout, stderr string
	}{
		"a chart":        {input: daemonSet + service + deployment("backend", ""), stdout: "(?s)kind: IngressDaemonSet.*kind: Service.*kind: Deployment", stderr: "--name backend"},
		"two sets":       {input: daemonSet + deployment("b", ""), flags: "--name=proxy,b", stdout: "(?s)- 10180.*- 10181"},
		"no clear proxy": {input: deployment("a", "") + deployment("b", ""), code: 1, stderr: "--name with one of a, b"},
		"no such name":   {input: daemonSet, flags: "--name=edge", code: 1, stderr: `it has \[proxy\]`},
		"a taken port":   {input: strings.ReplaceAll(daemonSet, "8080", "10180"), stdout: "- 10181"},
		"a clash":        {input: daemonSet, flags: "--health-port=8080", code: 1, stderr: "needs its own"},
		"a kubelet port": {input: daemonSet, flags: "--health-port=10256", code: 1, stderr: "kube-proxy"},
		"replicas":       {input: deployment("a.b", "replicas: 3,"), stdout: "name: a-b", stderr: `replicas \(3\) is left out`},
		"OnDelete":       {input: strings.Replace(daemonSet, "rollingUpdate: {maxUnavailable: 2}", "type: OnDelete", 1), stdout: "paused: true", stderr: "OnDelete"},
		"a typo":         {input: strings.Replace(daemonSet, "image:", "imgae:", 1), stderr: `containers\[0\].imgae`},
		"a wrong type":   {input: strings.Replace(daemonSet, "value: a", "value: 1", 1), code: 1, stderr: "env.value"},
		"a bad name":     {input: deployment("Edge", ""), code: 1, stderr: "no valid metadata.name"},
		"no workload":    {input: service, stdout: "kind: Service", stderr: `only \["Service"\]`},
		"nothing":        {input: "# empty\n", code: 1, stderr: "no Kubernetes object"},
	} {
		t.Run(name, func(t *testing.T) {
			stdout, stderr := runConvert(t, c.code, c.input, strings.Fields(c.flags)...)
			assert.Regexp(t, c.stdout, stdout)
			assert.Regexp(t, c.stderr, stderr)
		})
	}
}

func TestConvertKeepsADaemonSet(t *testing.T) {
	stdout, stderr := runConvert(t, 0, strings.Replace(daemonSet, "name: proxy", "name: proxy\n  namespace: edge", 1)+deployment("backend", ""), "--keep")

	documents := strings.Split(stdout, "---\n")
	require.Len(t, documents, 3)
	assert.Contains(t, documents[0], "updateStrategy:\n    type: OnDelete\n")
	assert.NotContains(t, documents[0], "preStop", "a changed template would restart the pods")
	assert.Equal(t, `apiVersion: ingressdaemonsets.mumoshu.github.io/v1alpha1
kind: IngressDaemonSet
metadata:
  name: proxy
  namespace: edge
spec:
  healthCheckNodePorts:
  - 10180
  updateStrategy:
    rollingUpdate:
      maxUnavailableNodes: 2
  workloadRef:
    apiVersion: apps/v1
    kind: DaemonSet
    name: proxy
`, documents[2])
	assert.Contains(t, stderr, `"spec":{"containers":[{"lifecycle":{"preStop":{"httpGet":{"host":"127.`)

	_, stderr = runConvert(t, 1, deployment("backend", ""), "--keep")
	assert.Contains(t, stderr, "--keep needs a DaemonSet")
}
