package integration

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
)

const excluding = `loadBalancer: {excludeNodeLabel: true, minDetachSeconds: 1}`

func TestTheEditorRoleGrantsNothingButWritingSets(t *testing.T) {
	s := parallel(t, 1)
	set := s.deploy("edge", checking)
	nothing := client.RawPatch(types.MergePatchType, []byte("{}"))
	elsewhere := s.manifest("edge")
	elsewhere.SetNamespace("default")
	for what, err := range map[string]error{
		"the ledger":        s.tenant.Status().Patch(s.ctx, set, nothing),
		"an IngressNode":    s.tenant.Patch(s.ctx, &v1alpha1.IngressNode{ObjectMeta: s.named(v1alpha1.IngressNodeName("edge", s.nodes[0]))}, nothing),
		"a Node":            s.tenant.Patch(s.ctx, s.node(s.nodes[0]), nothing),
		"another namespace": s.tenant.Create(s.ctx, elsewhere, client.DryRunAll),
	} {
		assert.True(t, apierrors.IsForbidden(err), "%s: %v", what, err)
	}
}

func TestReservedAnnotationKeysAreRefused(t *testing.T) {
	s := parallel(t, 0)
	for _, field := range []string{rolling + "annotateNodeToDetach.key", rolling + "annotateDeploymentToDetach.key"} {
		for _, key := range []string{"kubernetes.io/x", "node.alpha.kubernetes.io/ttl", "k8s.io/x", "a.k8s.io/x", v1alpha1.HoldAnnotation, v1alpha1.MarksAnnotation} {
			s.assertRefused(at(field, key), field, "use a key under your own domain")
		}
		for _, key := range []string{"notkubernetes.io/x", "node-detacher.variant.run/detached", v1alpha1.DefaultDeploymentAnnotation} {
			assert.NoError(t, try(s, at(field, key)))
		}
	}
}

func TestTheExcludeLabelIsRefusedWithoutItsFlag(t *testing.T) {
	s := parallel(t, 1)
	s.deploy("edge", noFloor)
	s.edit("edge", excluding)
	assert.Contains(t, s.awaitStall("edge", v1alpha1.ReasonInvalidSpec), "--allow-exclude-node-label")

	s.annotateNode(s.nodes[0], v1alpha1.HoldAnnotation, "")
	s.makePasses("edge")
	s.awaitQuiet("edge")
	assert.NotContains(t, s.node(s.nodes[0]).Labels, corev1.LabelNodeExcludeBalancers)
}

func TestFlagsAllowTheExcludeLabelAndNarrowTheAnnotationKeys(t *testing.T) {
	s := alone(t, 1)
	node := s.nodes[0]
	s.restartManager(model.Policy{AllowExcludeLabel: true, NodeAnnotationPrefixes: []string{"example.com/"}})
	s.deploy("edge", noFloor, excluding, annotating, awaitingTimestamp)
	s.submit("other", at(rolling+"annotateNodeToDetach.key", "example.org/detach"))
	assert.Contains(t, s.awaitStall("other", v1alpha1.ReasonInvalidSpec), `must start with one of ["example.com/"]`)

	s.edit("edge", nextImage)
	s.awaitGate("edge", v1alpha1.GateTimestamp, "")
	assert.Contains(t, s.node(node).Labels, corev1.LabelNodeExcludeBalancers)
	confirmDetach(s, node)
	s.awaitReady("edge")
	assert.NotContains(t, s.node(node).Labels, corev1.LabelNodeExcludeBalancers)
}

func TestADriverIsCalledOnlyThroughAServiceWithASelector(t *testing.T) {
	s := parallel(t, 1)
	service := &corev1.Service{ObjectMeta: s.named("by-hand"), Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}}}
	s.create(service)
	s.create(&corev1.Service{ObjectMeta: s.named("external"), Spec: corev1.ServiceSpec{
		Type: corev1.ServiceTypeExternalName, ExternalName: "driver.invalid", Selector: map[string]string{"app": "driver"},
	}})
	var calls atomic.Int32
	listener, err := net.Listen("tcp", net.JoinHostPort(service.Spec.ClusterIP, "0"))
	require.NoError(t, err)
	driver := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		calls.Add(1)
		fmt.Fprint(w, `{"status": "Succ"}`)
	})}}
	driver.Start()
	t.Cleanup(driver.Close)

	for _, name := range []string{"external", "by-hand"} {
		s.submit(name, at("loadBalancer.driver.service", fmt.Sprintf("{name: %s, port: %d}", name, listener.Addr().(*net.TCPAddr).Port)))
		s.awaitMessage(name, name+" must have a cluster IP and a selector, and not be an ExternalName")
	}
	assert.Zero(t, calls.Load())

	s.patch(service, `spec: {selector: {app: driver}}`)
	s.awaitReady("by-hand")
	assert.NotZero(t, calls.Load())
	// With no Service, the sets that are being deleted call nobody once the driver has closed.
	require.NoError(t, cluster.Delete(s.ctx, service))
}

func TestARoleThatIsNamedLikeTheCheckersIsNeverBound(t *testing.T) {
	s := parallel(t, 1)
	// The manager holds this right itself, so the API server would let it bind the Role.
	role := &rbacv1.Role{ObjectMeta: s.named("edge-healthchecker"), Rules: []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"secrets"}, Verbs: []string{"get"}}}}
	s.create(role)
	s.submit("edge", checking)

	assert.Contains(t, s.awaitStall("edge", v1alpha1.ReasonWriteRefused), "Role edge-healthchecker: an object of that name exists and is not this set's")
	s.makePasses("edge")
	assert.True(t, apierrors.IsNotFound(cluster.Get(s.ctx, client.ObjectKeyFromObject(role), &rbacv1.RoleBinding{})))
	var after rbacv1.Role
	require.NoError(t, cluster.Get(s.ctx, client.ObjectKeyFromObject(role), &after))
	assert.Equal(t, role.ResourceVersion, after.ResourceVersion)
}

func TestACheckerMayReportOnlyOnItsOwnNode(t *testing.T) {
	s := parallel(t, 2)
	s.deploy("edge", checking)
	var pods corev1.PodList
	require.NoError(t, cluster.List(s.ctx, &pods, s.inNamespace(), client.MatchingLabels{v1alpha1.ComponentLabel: v1alpha1.ComponentChecker}, client.MatchingFields{"spec.nodeName": s.nodes[0]}))
	require.Len(t, pods.Items, 1)
	as := func(pod *corev1.Pod) client.Client {
		token, err := tokenFor(s.namespace, pods.Items[0].Spec.ServiceAccountName, pod)
		require.NoError(t, err)
		caller, err := cluster.clientFor(cluster.withToken(token))
		require.NoError(t, err)
		return caller
	}
	ingressNode := func(node string) *v1alpha1.IngressNode {
		return &v1alpha1.IngressNode{ObjectMeta: s.named(v1alpha1.IngressNodeName("edge", node))}
	}
	report := func(caller client.Client, node string, options ...client.SubResourceUpdateOption) error {
		stored := ingressNode(node)
		require.NoError(t, cluster.Get(s.ctx, client.ObjectKeyFromObject(stored), stored))
		stored.Status.Checker = "me"
		return caller.Status().Update(s.ctx, stored, options...)
	}
	checker := as(&pods.Items[0])

	s.eventually(func() error { return report(checker, s.nodes[0]) })
	const refusal = "only on the node that its pod runs on"
	s.awaitRefusal(refusal, func() error { return report(checker, s.nodes[1], client.DryRunAll) })
	podless := as(nil)
	s.awaitRefusal(refusal, func() error { return report(podless, s.nodes[0]) })
	assert.True(t, apierrors.IsForbidden(checker.Update(s.ctx, ingressNode(s.nodes[0]))), "the spec is the controller's")
}

func TestTheManagersPodPassesTheRestrictedLevel(t *testing.T) {
	s := parallel(t, 0)
	var installed appsv1.Deployment
	require.NoError(t, cluster.Get(s.ctx, client.ObjectKey{Namespace: systemNamespace, Name: managerName}, &installed))
	pod := barePod(s, "probe", "proxy:1")
	pod.Namespace = systemNamespace
	require.ErrorContains(t, cluster.Create(s.ctx, pod, client.DryRunAll), `violates PodSecurity "restricted`)

	pod.Spec = installed.Spec.Template.Spec
	assert.NoError(t, cluster.Create(s.ctx, pod, client.DryRunAll))
}

func TestMetricsAnswerOnlyAnAuthorizedToken(t *testing.T) {
	s := parallel(t, 1)
	s.createYAML(`
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: %[1]s}
roleRef: {kind: ClusterRole, name: ingress-daemonset-metrics-reader}
subjects: [{kind: ServiceAccount, namespace: %[1]s, name: prometheus}]`, s.namespace)
	s.deploy("edge")
	tokens := map[string]string{}
	for _, account := range []string{"prometheus", "stranger"} {
		s.create(&corev1.ServiceAccount{ObjectMeta: s.named(account)})
		token, err := tokenFor(s.namespace, account, nil)
		require.NoError(t, err)
		tokens[account] = "Bearer " + token
	}
	// The manager signs its own certificate for metrics.
	scraper := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}}
	scrape := func(account string, want int) (body []byte) {
		s.eventually(func() error {
			request, err := http.NewRequestWithContext(s.ctx, http.MethodGet, "https://"+operator.metricsAddress+"/metrics", nil)
			require.NoError(t, err)
			request.Header.Set("Authorization", tokens[account])
			response, err := scraper.Do(request)
			if err != nil {
				return err
			}
			defer response.Body.Close()
			if body, err = io.ReadAll(response.Body); response.StatusCode != want {
				return errors.Join(err, fmt.Errorf("%q gets %s", account, response.Status))
			}
			return err
		})
		return body
	}

	label := fmt.Sprintf("namespace=%q", s.namespace)
	assert.Contains(t, string(scrape("prometheus", http.StatusOK)), label)
	assert.NotContains(t, string(scrape("stranger", http.StatusForbidden)), label)
	assert.NotContains(t, string(scrape("", http.StatusUnauthorized)), label)
}

func TestNamingANodeAnnotationTakesTheRightToIt(t *testing.T) {
	s := parallel(t, 0)
	naming := func(key string) string { return at(rolling+"annotateNodeToDetach.key", key) }
	s.submit("stored", naming("example.com/granted-once"))
	s.patch(&rbacv1.Role{ObjectMeta: s.named("annotations")}, `rules: [{apiGroups: [%s], resources: [nodeannotations], resourceNames: [example.com/ours], verbs: [use]}]`, v1alpha1.Group)
	calico := naming("projectcalico.org/IPv4Address")

	s.awaitRefusal("annotateNodeToDetach.key: you may not patch Nodes", func() error { return try(s, calico) })
	stored := &v1alpha1.IngressDaemonSet{ObjectMeta: s.named("stored")}
	assert.ErrorContains(t, s.tenant.Patch(s.ctx, stored, client.RawPatch(types.MergePatchType, s.specPatch(calico))), "you may not patch Nodes")

	s.edit("stored", nextImage)
	assert.NoError(t, try(s, naming("example.com/ours")))
	assert.NoError(t, try(s, naming("node-detacher.variant.run/detached")))
	assert.NoError(t, cluster.Create(s.ctx, s.manifest("edge", calico), client.DryRunAll), "as one who may patch Nodes")
}
