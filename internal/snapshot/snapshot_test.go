package snapshot

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
)

func holding(t *testing.T, objects ...client.Object) client.Reader {
	scheme := runtime.NewScheme()
	require.NoError(t, clientgoscheme.AddToScheme(scheme))
	require.NoError(t, v1alpha1.AddToScheme(scheme))
	return fake.NewClientBuilder().WithScheme(scheme).WithObjects(objects...).Build()
}

func named(name string, labels map[string]string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "ns", Name: name, Labels: labels}
}

func TestARevisionThatStatusNamesIsReadPastACacheThatLacksIt(t *testing.T) {
	set := &v1alpha1.IngressDaemonSet{ObjectMeta: named("edge", nil), Status: v1alpha1.IngressDaemonSetStatus{CurrentRevision: "edge-1"}}
	objects, err := Reader{Cached: holding(t), Live: holding(t,
		&appsv1.ControllerRevision{ObjectMeta: named("edge-1", map[string]string{v1alpha1.SetLabel: "edge"})},
	)}.Objects(t.Context(), set)
	require.NoError(t, err)
	require.Len(t, objects.Revisions, 1)
	assert.Equal(t, "edge-1", objects.Revisions[0].Name)
}

func TestNothingOfAnotherSetOrNamespaceIsTakenForOurs(t *testing.T) {
	set := &v1alpha1.IngressDaemonSet{ObjectMeta: named("edge", nil)}
	set.Spec.Adopt = &v1alpha1.Adopt{MatchLabels: map[string]string{"app": "nginx"}}
	cluster := holding(t,
		&corev1.Pod{ObjectMeta: named("old", set.Spec.Adopt.MatchLabels)},
		&corev1.Pod{ObjectMeta: named("another-sets", map[string]string{"app": "nginx", v1alpha1.SetLabel: "other"})},
		&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "elsewhere", Name: "old", Labels: set.Spec.Adopt.MatchLabels}},
		&rbacv1.Role{ObjectMeta: named("edge-healthchecker", nil)},
	)
	objects, err := Reader{Cached: cluster, Live: cluster}.Objects(t.Context(), set)
	require.NoError(t, err)
	require.Len(t, objects.Adopted, 1)
	assert.Equal(t, "ns/old", client.ObjectKeyFromObject(&objects.Adopted[0]).String())
	assert.Empty(t, objects.Pods)
	assert.Nil(t, objects.Shared.Role)
}

func TestARefreshForgetsWhatOnlyTheCacheStillHolds(t *testing.T) {
	node := &model.Node{
		Name: "a", Object: &corev1.Node{}, Deployment: &appsv1.Deployment{ObjectMeta: named("edge-a", nil)},
		IngressNode: &v1alpha1.IngressNode{}, Pods: []*corev1.Pod{{}},
	}
	reader, set := Reader{Live: holding(t)}, &v1alpha1.IngressDaemonSet{ObjectMeta: named("edge", nil)}
	require.NoError(t, reader.Refresh(t.Context(), &model.Snapshot{Set: set}, node, true))
	require.NoError(t, reader.RefreshPods(t.Context(), set, []*model.Node{node}))
	assert.Equal(t, &model.Node{Name: "a"}, node)
}

func TestOneListGivesEachNodeItsOwnPods(t *testing.T) {
	proxy := func(set, node string) *corev1.Pod {
		return &corev1.Pod{ObjectMeta: named(set+"-"+node, map[string]string{
			v1alpha1.SetLabel: set, v1alpha1.ComponentLabel: v1alpha1.ComponentProxy, v1alpha1.NodeLabel: v1alpha1.Hash(node),
		})}
	}
	reader := Reader{Live: holding(t, proxy("edge", "a"), proxy("edge", "b"), proxy("edge", "c"), proxy("other", "a"))}
	nodes := []*model.Node{{Name: "a"}, {Name: "b"}}
	require.NoError(t, reader.RefreshPods(t.Context(), &v1alpha1.IngressDaemonSet{ObjectMeta: named("edge", nil)}, nodes))
	for _, n := range nodes {
		require.Len(t, n.Pods, 1)
		assert.Equal(t, "edge-"+n.Name, n.Pods[0].Name)
	}
}
