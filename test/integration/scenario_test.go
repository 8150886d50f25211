package integration

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
)

const (
	// poolLabel holds, on a Node, the namespace of the test that it belongs to.
	poolLabel = "example.com/pool"
	// detachKey is the signal of sets that are given annotating.
	detachKey  = "example.com/detach"
	annotating = `updateStrategy: {rollingUpdate: {annotateNodeToDetach: {key: example.com/detach, value: "yes", gracePeriodSeconds: 1}}}`
	nextImage  = `template: {spec: {containers: [{name: proxy, image: "proxy:2"}]}}`
)

var scenarios atomic.Int32

// space is one test's namespace and Nodes.
type space struct {
	t         *testing.T
	ctx       context.Context
	namespace string
	nodes     []string
}

// scenario is a space, and the user who writes sets in it.
type scenario struct {
	space
	// tenant may write sets in the namespace, with any Node annotation, and nothing else. Every set is written as the tenant.
	tenant client.Client
	// generations holds the last generation that the test wrote of each set.
	generations map[string]int64
}

func parallel(t *testing.T, nodes int) *scenario {
	t.Parallel()
	return alone(t, nodes)
}

// alone is for a test that restarts the manager.
func alone(t *testing.T, nodes int) *scenario {
	s := &scenario{t: t, ctx: context.Background(), namespace: fmt.Sprintf("test-%03d", scenarios.Add(1)), generations: map[string]int64{}}
	s.create(&corev1.Namespace{Name: s.namespace})
	user := s.namespace + "-tenant"
	s.create(&rbacv1.RoleBinding{
		ObjectMeta: s.named("tenant"),
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "ingress-daemonset-editor"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: user}},
	})
	s.createYAML(`
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: annotations, namespace: %s}
rules: [{apiGroups: [%s], resources: [nodeannotations], verbs: [use]}]`, s.namespace, v1alpha1.Group)
	s.create(&rbacv1.RoleBinding{
		ObjectMeta: s.named("annotations"), RoleRef: rbacv1.RoleRef{Kind: "Role", Name: "annotations"}, Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: user}},
	})
	s.tenant = s.clientAs(user)
	require.NoError(t, poll(func() error { return try(s, annotating) }))
	require.NoError(t, poll(func() error { return s.tenant.List(s.ctx, &v1alpha1.IngressDaemonSetList{}, s.inNamespace()) }))

	for i := range nodes {
		s.addNode(fmt.Sprintf("%s-node-%d", s.namespace, i))
	}
	t.Cleanup(func() {
		assert.NoError(t, cluster.DeleteAllOf(s.ctx, &v1alpha1.IngressDaemonSet{}, s.inNamespace()))
		assert.NoError(t, cluster.DeleteAllOf(s.ctx, &corev1.Node{}, client.MatchingLabels{poolLabel: s.namespace}))
	})
	return s
}

func (s *space) clientAs(user string, groups ...string) client.Client {
	s.t.Helper()
	config := rest.CopyConfig(cluster.config)
	config.Impersonate = rest.ImpersonationConfig{UserName: user, Groups: groups}
	caller, err := cluster.clientFor(config)
	require.NoError(s.t, err)
	return caller
}

// restartManager replaces the manager until the test ends. Meanwhile runs while there is none.
func (s *space) restartManager(policy model.Policy, meanwhile ...func()) {
	s.t.Cleanup(func() {
		assert.NoError(s.t, operator.stop())
		require.NoError(s.t, operator.start(defaultPolicy))
	})
	require.NoError(s.t, operator.stop())
	for _, do := range meanwhile {
		do()
	}
	require.NoError(s.t, operator.start(policy))
}

func (s *space) inNamespace() client.InNamespace { return client.InNamespace(s.namespace) }

func (s *space) named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.namespace, Name: name}
}

func (s *space) addNode(name string) {
	s.nodes = append(s.nodes, name)
	s.create(&corev1.Node{
		Name: name, Labels: map[string]string{poolLabel: s.namespace, corev1.LabelHostname: "not-its-name"},
		Status: corev1.NodeStatus{
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
			Addresses:  []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: fmt.Sprintf("127.0.1.%d", len(s.nodes))}},
		},
	})
}

func (s *space) create(object client.Object) {
	s.t.Helper()
	require.NoError(s.t, cluster.Create(s.ctx, object))
}

// createYAML creates an object that the test deletes when it ends.
func (s *space) createYAML(format string, args ...any) {
	s.t.Helper()
	object := &unstructured.Unstructured{}
	require.NoError(s.t, object.UnmarshalJSON(s.json(fmt.Sprintf(format, args...))))
	s.create(object)
	s.t.Cleanup(func() { assert.NoError(s.t, cluster.Delete(s.ctx, object)) })
}

func (s *space) json(document string) []byte {
	s.t.Helper()
	data, err := yaml.YAMLToJSON([]byte(document))
	require.NoError(s.t, err, document)
	return data
}

func (s *scenario) specPatch(spec string) []byte {
	return fmt.Appendf(nil, `{"spec": %s}`, s.json(spec))
}

// manifest returns the smallest set for the test's Nodes, with each piece of YAML merged into its spec.
func (s *scenario) manifest(name string, specs ...string) *unstructured.Unstructured {
	s.t.Helper()
	data := s.json(fmt.Sprintf(`
apiVersion: %s
kind: IngressDaemonSet
metadata: {namespace: %[2]s, name: %[3]s}
spec:
  nodeSelector: {%[4]s: %[2]s}
  template: {spec: {containers: [{name: proxy, image: "proxy:1"}]}}`, v1alpha1.GroupVersion, s.namespace, name, poolLabel))
	for _, spec := range specs {
		var err error
		data, err = jsonpatch.MergePatch(data, s.specPatch(spec))
		require.NoError(s.t, err)
	}
	set := &unstructured.Unstructured{}
	require.NoError(s.t, set.UnmarshalJSON(data))
	return set
}

func (s *scenario) submit(name string, specs ...string) {
	s.t.Helper()
	require.NoError(s.t, s.tenant.Create(s.ctx, s.manifest(name, specs...), client.FieldValidation(metav1.FieldValidationStrict)))
}

func (s *scenario) deploy(name string, specs ...string) *v1alpha1.IngressDaemonSet {
	s.t.Helper()
	s.submit(name, specs...)
	return s.awaitReady(name)
}

// edit merges YAML into a set's spec.
func (s *scenario) edit(name, spec string) {
	s.t.Helper()
	set := &v1alpha1.IngressDaemonSet{ObjectMeta: s.named(name)}
	require.NoError(s.t, s.tenant.Patch(s.ctx, set, client.RawPatch(types.MergePatchType, s.specPatch(spec)), client.FieldValidation(metav1.FieldValidationStrict)))
	s.generations[name] = set.Generation
}

func (s *scenario) patch(object client.Object, format string, args ...any) {
	s.t.Helper()
	require.NoError(s.t, cluster.Patch(s.ctx, object, client.RawPatch(types.MergePatchType, s.json(fmt.Sprintf(format, args...)))))
}

// patchAsManager gets past the policy that guards a set's Deployments.
func (s *space) patchAsManager(object client.Object, format string, args ...any) {
	s.t.Helper()
	manager := s.clientAs("system:serviceaccount:" + systemNamespace + ":" + managerName)
	require.NoError(s.t, manager.Patch(s.ctx, object, client.RawPatch(types.MergePatchType, s.json(fmt.Sprintf(format, args...)))))
}

func (s *scenario) annotateNode(name, key, value string) {
	s.t.Helper()
	s.patch(&corev1.Node{Name: name}, `metadata: {annotations: {%q: %q}}`, key, value)
}

func (s *space) node(name string) *corev1.Node {
	s.t.Helper()
	node := &corev1.Node{}
	require.NoError(s.t, cluster.Get(s.ctx, client.ObjectKey{Name: name}, node))
	return node
}

func (s *space) deployments(set string) []appsv1.Deployment {
	s.t.Helper()
	var list appsv1.DeploymentList
	require.NoError(s.t, cluster.List(s.ctx, &list, s.inNamespace(), client.MatchingLabels{v1alpha1.SetLabel: set}))
	return list.Items
}

func (s *space) proxies(set string) []corev1.Pod {
	s.t.Helper()
	var list corev1.PodList
	require.NoError(s.t, cluster.List(s.ctx, &list, s.inNamespace(), client.MatchingLabels{v1alpha1.SetLabel: set, v1alpha1.ComponentLabel: v1alpha1.ComponentProxy}))
	return list.Items
}

// images returns the first image of each Deployment of a set.
func (s *space) images(set string) []string {
	var images []string
	for _, deployment := range s.deployments(set) {
		images = append(images, deployment.Spec.Template.Spec.Containers[0].Image)
	}
	return images
}

func (s *space) kubectl(args ...string) string {
	s.t.Helper()
	output, err := cluster.kubectl("", append([]string{"--namespace=" + s.namespace}, args...)...)
	require.NoError(s.t, err)
	return output
}

// remove deletes a set and returns once it is gone.
func (s *scenario) remove(name string) {
	s.t.Helper()
	set := &v1alpha1.IngressDaemonSet{ObjectMeta: s.named(name)}
	require.NoError(s.t, s.tenant.Delete(s.ctx, set))
	s.eventually(func() error {
		err := cluster.Get(s.ctx, client.ObjectKeyFromObject(set), set)
		if err == nil {
			return fmt.Errorf("%s is still there: %+v", name, set.Status)
		}
		return client.IgnoreNotFound(err)
	})
}
