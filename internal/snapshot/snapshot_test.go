package snapshot

import (
	"context"
	"encoding/json"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/revision"
)

// stored is a client.Reader. controller-runtime's fake one does not compile with this version of client-go.
type stored []client.Object

func (s stored) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	for _, object := range s {
		if reflect.TypeOf(object) == reflect.TypeOf(into) && client.ObjectKeyFromObject(object) == key {
			reflect.ValueOf(into).Elem().Set(reflect.ValueOf(object).Elem())
			return nil
		}
	}
	return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
}

func (s stored) List(_ context.Context, list client.ObjectList, options ...client.ListOption) error {
	asked, items := (&client.ListOptions{}).ApplyOptions(options), reflect.ValueOf(list).Elem().FieldByName("Items")
	for _, object := range s {
		if item := reflect.ValueOf(object).Elem(); item.Type() == items.Type().Elem() && (asked.Namespace == "" || asked.Namespace == object.GetNamespace()) &&
			(asked.LabelSelector == nil || asked.LabelSelector.Matches(labels.Set(object.GetLabels()))) {
			items.Set(reflect.Append(items, item))
		}
	}
	return nil
}

func holding(objects ...client.Object) client.Reader { return stored(objects) }

func named(name string, labels map[string]string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "ns", Name: name, Labels: labels}
}

func TestARevisionThatStatusNamesIsReadPastACacheThatLacksIt(t *testing.T) {
	set := &v1alpha1.IngressDaemonSet{ObjectMeta: named("edge", nil), Status: v1alpha1.IngressDaemonSetStatus{CurrentRevision: "edge-1"}}
	objects, err := Reader{Cached: holding(), Live: holding(
		&appsv1.ControllerRevision{ObjectMeta: named("edge-1", map[string]string{v1alpha1.SetLabel: "edge"})},
	)}.Objects(t.Context(), set)
	require.NoError(t, err)
	require.Len(t, objects.Revisions, 1)
	assert.Equal(t, "edge-1", objects.Revisions[0].Name)
}

func TestNothingOfAnotherSetOrNamespaceIsTakenForOurs(t *testing.T) {
	set := &v1alpha1.IngressDaemonSet{ObjectMeta: named("edge", nil)}
	set.Spec.Adopt = &v1alpha1.Adopt{MatchLabels: map[string]string{"app": "nginx"}}
	cluster := holding(
		&corev1.Pod{ObjectMeta: named("old", set.Spec.Adopt.MatchLabels)},
		&corev1.Pod{ObjectMeta: named("another-sets", map[string]string{"app": "nginx", v1alpha1.SetLabel: "other"})},
		&corev1.Pod{Namespace: "elsewhere", Name: "old", Labels: set.Spec.Adopt.MatchLabels},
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
	reader, set := Reader{Live: holding()}, &v1alpha1.IngressDaemonSet{ObjectMeta: named("edge", nil)}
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
	reader := Reader{Live: holding(proxy("edge", "a"), proxy("edge", "b"), proxy("edge", "c"), proxy("other", "a"))}
	nodes := []*model.Node{{Name: "a"}, {Name: "b"}}
	require.NoError(t, reader.RefreshPods(t.Context(), &v1alpha1.IngressDaemonSet{ObjectMeta: named("edge", nil)}, nodes))
	for _, n := range nodes {
		require.Len(t, n.Pods, 1)
		assert.Equal(t, "edge-"+n.Name, n.Pods[0].Name)
	}
}

func TestHostPortOfADaemonSetThatAnOlderSetRollsIsTaken(t *testing.T) {
	template := corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Ports: []corev1.ContainerPort{{ContainerPort: 80, HostPort: 80}}}}}}
	older := &v1alpha1.IngressDaemonSet{Namespace: "ns", Name: "older", UID: "1"}
	older.Spec.WorkloadRef, older.Status.CurrentRevision = &v1alpha1.WorkloadRef{Name: "proxy"}, "older-1"
	stored := &appsv1.ControllerRevision{ObjectMeta: named("older-1", nil)}
	stored.Data.Raw, _ = json.Marshal(revision.Content{Template: template})
	newer := &v1alpha1.IngressDaemonSet{Namespace: "ns", Name: "newer", UID: "2", CreationTimestamp: metav1.Unix(1, 0)}
	newer.Spec.Template = template

	cluster := holding(older, stored, newer, &corev1.Node{Name: "a"})
	taken, err := Reader{Cached: cluster, Live: cluster}.Take(t.Context(), newer)
	require.NoError(t, err)
	assert.Contains(t, taken.Node("a").Conflict, "ns/older wants port 80")
}
