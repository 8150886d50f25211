package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// assertFoundAhead edits the set, and checks that it stalls with a message before its node is signalled at all.
func assertFoundAhead(s *scenario, spec, message string) {
	s.t.Helper()
	before := s.node(s.nodes[0]).ResourceVersion
	s.edit("edge", spec)
	assert.Contains(s.t, s.awaitStall("edge", v1alpha1.ReasonPreflightFailed), message)
	s.makePasses("edge")
	assert.Equal(s.t, before, s.node(s.nodes[0]).ResourceVersion, "the Node was written to")
	assert.Equal(s.t, []string{"proxy:1"}, s.images("edge"))
}

// awaitRefusalOf returns once admission has taken in a rule that refuses pods with this image.
func awaitRefusalOf(s *scenario, image, text string) {
	s.awaitRefusal(text, func() error { return cluster.Create(s.ctx, barePod(s, "probe", image), client.DryRunAll) })
}

func TestAnAdmissionPolicyIsFoundBeforeAnySignal(t *testing.T) {
	s := parallel(t, 1)
	s.deploy("edge", annotating, noFloor)
	s.createYAML(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %[1]s}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]
  validations: [{expression: "object.spec.containers.all(c, c.image != 'proxy:2')", message: that image is not signed}]`, s.namespace)
	s.createYAML(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec: {policyName: %[1]s, validationActions: [Deny]}`, s.namespace)
	awaitRefusalOf(s, "proxy:2", "not signed")

	assertFoundAhead(s, nextImage, "that image is not signed")
}

func TestAQuotaIsFoundBeforeAnySignal(t *testing.T) {
	s := parallel(t, 1)
	s.deploy("edge", annotating, noFloor)
	hard := corev1.ResourceList{corev1.ResourceRequestsCPU: resource.MustParse("1")}
	quota := &corev1.ResourceQuota{ObjectMeta: s.named("small"), Spec: corev1.ResourceQuotaSpec{Hard: hard}}
	s.create(quota)
	quota.Status = corev1.ResourceQuotaStatus{Hard: hard, Used: corev1.ResourceList{corev1.ResourceRequestsCPU: resource.MustParse("0")}}
	require.NoError(t, cluster.Status().Update(s.ctx, quota))
	awaitRefusalOf(s, "proxy:2", "must specify requests.cpu")

	assertFoundAhead(s, `template: {spec: {containers: [{name: proxy, image: "proxy:2", resources: {requests: {cpu: 2}}}]}}`, "exceeded quota: small")
}

func TestAPodThatKubernetesRejectsIsFoundBeforeAnySignal(t *testing.T) {
	s := parallel(t, 1)
	s.deploy("edge", annotating, noFloor)
	assertFoundAhead(s, `template: {spec: {containers: [{name: proxy, image: "proxy:2", volumeMounts: [{name: typo, mountPath: /etc/proxy}]}]}}`, `volumeMounts[0].name: Not found: "typo"`)
}

func TestAMissingConfigMapHoldsTheRolloutUntilItIsCreated(t *testing.T) {
	s := parallel(t, 1)
	s.deploy("edge", annotating, noFloor)
	assertFoundAhead(s, `template: {spec: {volumes: [{name: config, configMap: {name: settings}}]}}`, "the new pod needs ConfigMap settings; create it")

	s.create(&corev1.ConfigMap{ObjectMeta: s.named("settings")})
	s.awaitReady("edge")
	assert.Len(t, s.proxies("edge")[0].Spec.Volumes, 1)
}

func TestNoNodeLeavesWhileARollbackWouldLackItsSecret(t *testing.T) {
	s := parallel(t, 1)
	secret := &corev1.Secret{ObjectMeta: s.named("old-certificate")}
	s.create(secret)
	good := s.deploy("edge", annotating, noFloor, `template: {spec: {volumes: [{name: tls, secret: {secretName: old-certificate}}]}}`).Status.CurrentRevision
	require.NoError(t, cluster.Delete(s.ctx, secret))

	assertFoundAhead(s, `template: {spec: {volumes: null}}`, "a rollback to "+good+" needs Secret old-certificate")
}

func TestAMissingKeyOrClaimIsFoundBeforeAnySignal(t *testing.T) {
	s := parallel(t, 1)
	s.create(&corev1.Secret{ObjectMeta: s.named("certificate"), Data: map[string][]byte{"tls.crt": nil}})
	s.deploy("edge", annotating, noFloor)

	assertFoundAhead(s, `template: {spec: {volumes: [{name: tls, secret: {secretName: certificate, items: [{key: tls.key, path: key}]}}]}}`, "tls.key")
	assertFoundAhead(s, `template: {spec: {volumes: [{name: cache, persistentVolumeClaim: {claimName: cache}}]}}`, "needs PersistentVolumeClaim cache")
}

func TestAVolumeThatTheNodeCannotMountIsFoundInTheKubeletsWords(t *testing.T) {
	s := parallel(t, 1)
	s.deploy("edge", annotating, noFloor)
	s.edit("edge", `template: {spec: {volumes: [{name: unmountable, hostPath: {path: /absent}}], containers: [{name: proxy, image: "proxy:1", volumeMounts: [{name: unmountable, mountPath: /a}]}]}}`)

	s.awaitMessage("edge", "FailedMount: no such directory")
	assert.Empty(t, s.proxies("edge")[0].Spec.Volumes)
}
