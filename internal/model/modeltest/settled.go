// Package modeltest builds what a cluster holds for a set at rest, for tests of what is said about one.
package modeltest

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/render"
	"github.com/mumoshu/ingress-daemonset-controller/internal/rollout"
)

// Now is the moment at which the objects stand as they do.
var Now = time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)

// Settled returns the set default/edge, serving on a host port of so many nodes, in zones a and b by turns. One load
// balancer probes them all.
func Settled(nodes int, edits ...func(*v1alpha1.IngressDaemonSetSpec)) *model.Objects {
	set := &v1alpha1.IngressDaemonSet{Namespace: "default", Name: "edge", UID: "edge", Generation: 1}
	set.Spec.HealthCheckNodePorts = []int32{10180}
	set.Spec.Template.Spec.Containers = []corev1.Container{{
		Name: "proxy", Image: "proxy:1", Ports: []corev1.ContainerPort{{ContainerPort: 80, HostPort: 80, Protocol: corev1.ProtocolTCP}},
	}}
	for _, edit := range edits {
		edit(&set.Spec)
	}
	objects := &model.Objects{Set: set}
	for i := range nodes {
		objects.Nodes = append(objects.Nodes, Node(fmt.Sprintf("node-%0*d", len(strconv.Itoa(nodes)), i+1), []string{"a", "b"}[i%2]))
	}
	policy := model.Policy{CheckerImage: "checker:1"}
	snapshot := model.New(objects, policy)
	stored := render.NewRevisions(snapshot)[0].After.(*appsv1.ControllerRevision)
	stored.Annotations = map[string]string{v1alpha1.GoodAnnotation: "true"}
	objects.Revisions = append(objects.Revisions, *stored)
	for _, intent := range rollout.Plan(snapshot, Now).Intents {
		for _, write := range render.Node(snapshot, &intent) {
			switch made := write.After.(type) {
			case *appsv1.Deployment:
				objects.Deployments = append(objects.Deployments, *made)
				objects.Pods = append(objects.Pods, readyPod(made.Name, intent.Node.Name, &made.Spec.Template), checker(snapshot, intent.Node.Name))
			case *corev1.Node:
				*intent.Node.Object = *made
			case *v1alpha1.IngressNode:
				made.Status = v1alpha1.IngressNodeStatus{Verdict: v1alpha1.VerdictServing, ProberCount: 1, Probers: []v1alpha1.Prober{
					{Name: "10.0.0.5", Port: 10180, Protocol: v1alpha1.ProbeHTTP, IntervalMilliseconds: 2000, Successes: 2},
				}}
				objects.IngressNodes = append(objects.IngressNodes, *made)
			}
		}
	}
	set.Status = rollout.Plan(model.New(objects, policy), Now).Status
	return objects
}

// Node returns a Ready node with a zone label.
func Node(name, zone string) corev1.Node {
	return corev1.Node{
		Name: name, UID: types.UID(name), Labels: map[string]string{"zone": zone},
		Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}
}

func checker(snapshot *model.Snapshot, node string) corev1.Pod {
	template := &corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{
		Name: "healthchecker", Image: "checker:1",
		SecurityContext: &corev1.SecurityContext{Capabilities: &corev1.Capabilities{Add: []corev1.Capability{"NET_ADMIN"}}},
	}}}}
	template.Labels = map[string]string{v1alpha1.SetLabel: snapshot.Set.Name, v1alpha1.ComponentLabel: v1alpha1.ComponentChecker}
	template.Annotations = map[string]string{v1alpha1.SpecHashAnnotation: render.CheckerHash(snapshot)}
	return readyPod("checker-"+node, node, template)
}

func readyPod(name, node string, template *corev1.PodTemplateSpec) corev1.Pod {
	template = template.DeepCopy()
	pod := corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Namespace, pod.Name, pod.Spec.NodeName = "default", name, node
	for _, kind := range []corev1.PodConditionType{corev1.PodReady, corev1.ContainersReady} {
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue})
	}
	return pod
}

// ProxyOn returns the proxy pod of a node.
func ProxyOn(objects *model.Objects, node string) *corev1.Pod {
	return &objects.Pods[slices.IndexFunc(objects.Pods, func(pod corev1.Pod) bool { return pod.Annotations[v1alpha1.NodeAnnotation] == node })]
}

// Edit lays a fragment of YAML over a set's spec.
func Edit(t *testing.T, set *v1alpha1.IngressDaemonSet, spec string) {
	t.Helper()
	require.NoError(t, yaml.Unmarshal([]byte(spec), &set.Spec))
	require.Empty(t, set.Spec.Unreadable)
}
