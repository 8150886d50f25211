package integration

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

func TestASettledSetCausesNoWritesEvenAcrossARestart(t *testing.T) {
	s := alone(t, 2)
	s.deploy("edge", checking, annotating, `overrides: [{name: all, podsPerNode: 2, patch: {metadata: {labels: {size: big}}}}]`)
	s.awaitQuiet("edge")

	assert.Empty(t, s.writesDuring(func() {
		s.restartManager(defaultPolicy)
		s.annotateNode(s.nodes[0], "example.com/unrelated", "x")
		s.makePasses("edge")
	}))
}

func TestARevisionStoredByAnotherBuildRestartsNothing(t *testing.T) {
	s := alone(t, 1)
	const stored = "edge-otherbuild"
	var before []appsv1.Deployment
	set := s.deploy("edge", `template: {spec: {containers: [{name: proxy, image: "proxy:1", resources: {limits: {memory: 1Gi}}}]}}`)

	s.restartManager(defaultPolicy, func() {
		require.NoError(t, cluster.DeleteAllOf(s.ctx, &appsv1.ControllerRevision{}, s.inNamespace()))
		revision := &appsv1.ControllerRevision{ObjectMeta: s.named(stored), Revision: 1, Data: runtime.RawExtension{Raw: s.json(`
overrides: []
template:
  metadata: {creationTimestamp: null}
  spec: {volumes: [], containers: [{name: proxy, image: "proxy:1", resources: {limits: {memory: "1073741824"}}, fieldOfAnotherVersion: null}]}`)}}
		revision.Labels = map[string]string{v1alpha1.SetLabel: "edge"}
		revision.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(set, v1alpha1.SetKind)}
		s.create(revision)
		s.patchAsManager(&s.deployments("edge")[0], `{metadata: %[1]s, spec: {template: {metadata: %[1]s}}}`,
			fmt.Sprintf(`{annotations: {%s: %s, %s: null}}`, v1alpha1.RevisionAnnotation, stored, v1alpha1.TemplateAnnotation))
		require.NoError(t, cluster.Get(s.ctx, client.ObjectKeyFromObject(set), set))
		set.Status.CurrentRevision, set.Status.UpdateRevision, set.Status.ProvenRevision = stored, stored, ""
		require.NoError(t, cluster.Status().Update(s.ctx, set))
		before = s.deployments("edge")
	})
	s.awaitQuiet("edge")

	assert.Equal(t, stored, s.awaitReady("edge").Status.UpdateRevision)
	assert.Equal(t, before[0].Generation, s.deployments("edge")[0].Generation)
	var revisions appsv1.ControllerRevisionList
	require.NoError(t, cluster.List(s.ctx, &revisions, s.inNamespace()))
	assert.Len(t, revisions.Items, 1)
}

func TestAMutatingWebhookStartsNoWriteLoop(t *testing.T) {
	s := parallel(t, 2)
	mutateDeployments(s, func(pod *corev1.PodSpec) {
		pod.Containers[0].Image = "mirror.example/" + strings.TrimPrefix(pod.Containers[0].Image, "mirror.example/")
		pod.Containers = append(pod.Containers[:1], corev1.Container{Name: "sidecar", Image: "sidecar:1"})
	})
	s.deploy("edge")

	s.edit("edge", nextImage)
	assert.EqualValues(t, 2, s.awaitReady("edge").Status.UpdatedNodes)
	s.awaitQuiet("edge")
	assert.Equal(t, []string{"mirror.example/proxy:2", "mirror.example/proxy:2"}, s.images("edge"))
	assert.Len(t, s.proxies("edge")[0].Spec.Containers, 2)
}

// mutateDeployments returns once the API server sends the namespace's Deployments through mutate.
func mutateDeployments(s *scenario, mutate func(*corev1.PodSpec)) {
	server := httptest.NewTLSServer(&admission.Webhook{Handler: admission.HandlerFunc(func(_ context.Context, request admission.Request) admission.Response {
		var deployment appsv1.Deployment
		assert.NoError(s.t, json.Unmarshal(request.Object.Raw, &deployment))
		mutate(&deployment.Spec.Template.Spec)
		mutated, err := json.Marshal(deployment)
		assert.NoError(s.t, err)
		return admission.PatchResponseFromRaw(request.Object.Raw, mutated)
	})})
	s.t.Cleanup(server.Close)
	authority := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	s.createYAML(`
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: %[1]s}
webhooks:
- name: mutate.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  timeoutSeconds: 30
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
  rules: [{apiGroups: [apps], apiVersions: [v1], resources: [deployments], operations: [CREATE, UPDATE]}]
  clientConfig: {url: %[2]q, caBundle: %[3]s}`, s.namespace, server.URL, authority)

	s.eventually(func() error {
		labels := map[string]string{"app": "probe"}
		probe := &appsv1.Deployment{ObjectMeta: s.named("probe"), Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: barePod(s, "probe", "proxy:1").Spec},
		}}
		if err := cluster.Create(s.ctx, probe, client.DryRunAll); err != nil || len(probe.Spec.Template.Spec.Containers) > 1 {
			return err
		}
		return fmt.Errorf("the webhook of %s is not in force", s.namespace)
	})
}

func barePod(s *scenario, name, image string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: s.named(name), Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: image}}}}
}
