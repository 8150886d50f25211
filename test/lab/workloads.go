package lab

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// DaemonSet is a stock DaemonSet of the proxy at revision v1, not yet created.
func (s *Space) DaemonSet(proxy Nginx) *appsv1.DaemonSet {
	return &appsv1.DaemonSet{
		ObjectMeta: s.Named(proxy.Name),
		Spec: appsv1.DaemonSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: proxy.Labels()},
			Template: proxy.Template("v1"),
		},
	}
}

// Set is a set with nothing but the proxy's template at revision v1 and the health ports, not yet created.
func (s *Space) Set(proxy Nginx, healthPorts ...int32) *v1alpha1.IngressDaemonSet {
	return &v1alpha1.IngressDaemonSet{
		ObjectMeta: s.Named(proxy.Name),
		Spec:       v1alpha1.IngressDaemonSetSpec{Template: proxy.Template("v1"), HealthCheckNodePorts: healthPorts},
	}
}

// Named is the metadata of an object in this space.
func (s *Space) Named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.Namespace, Name: name}
}

// Refresh reads an object anew.
func (l *Lab) Refresh(ctx context.Context, object client.Object) error {
	// Decoding into the object itself would keep the fields that have gone since.
	fresh := reflect.New(reflect.TypeOf(object).Elem())
	if err := l.Get(ctx, client.ObjectKeyFromObject(object), fresh.Interface().(client.Object)); err != nil {
		return err
	}
	reflect.ValueOf(object).Elem().Set(fresh.Elem())
	return nil
}

// Edit reads an object, lets edit change it, and writes the difference.
func (l *Lab) Edit(ctx context.Context, object client.Object, edit func()) error {
	if err := l.Refresh(ctx, object); err != nil {
		return err
	}
	before := object.DeepCopyObject().(client.Object)
	edit()
	return l.Patch(ctx, object, client.MergeFrom(before))
}

// Pods lists the proxy's pods, terminating ones included.
func (s *Space) Pods(ctx context.Context, proxy Nginx) ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := s.List(ctx, &pods, client.InNamespace(s.Namespace), client.MatchingLabels(proxy.Labels()))
	return pods.Items, err
}

// IsReady tells whether a pod is ready and not terminating.
func IsReady(pod corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// RolledOut is the condition that a DaemonSet, Deployment or set has finished with its current spec. It keeps the
// object up to date.
func (l *Lab) RolledOut(workload client.Object) func(context.Context) error {
	return func(ctx context.Context) error {
		if err := l.Refresh(ctx, workload); err != nil {
			return err
		}
		var done bool
		var progress string
		switch w := workload.(type) {
		case *appsv1.DaemonSet:
			s := w.Status
			done = s.ObservedGeneration == w.Generation && s.DesiredNumberScheduled > 0 &&
				s.UpdatedNumberScheduled == s.DesiredNumberScheduled && s.NumberAvailable == s.DesiredNumberScheduled
			progress = fmt.Sprintf("%d updated and %d available of %d", s.UpdatedNumberScheduled, s.NumberAvailable, s.DesiredNumberScheduled)
		case *appsv1.Deployment:
			s, want := w.Status, *w.Spec.Replicas
			done = s.ObservedGeneration == w.Generation && s.Replicas == want && s.UpdatedReplicas == want && s.AvailableReplicas == want
			progress = fmt.Sprintf("%d updated and %d available of %d", s.UpdatedReplicas, s.AvailableReplicas, want)
		case *v1alpha1.IngressDaemonSet:
			done, progress = Is(w, v1alpha1.ConditionReady), Summary(w)
			if ref := w.Spec.WorkloadRef; ref != nil && done {
				var daemonSet appsv1.DaemonSet
				if err := l.Get(ctx, client.ObjectKey{Namespace: w.Namespace, Name: ref.Name}, &daemonSet); err != nil {
					return err
				}
				done = w.Status.ObservedWorkloadGeneration == daemonSet.Generation
			}
		default:
			panic(fmt.Sprintf("a %T does not roll out", workload))
		}
		if !done {
			return fmt.Errorf("%s has not rolled out: %s", workload.GetName(), progress)
		}
		return nil
	}
}

// Is tells whether one of a set's conditions is true of its current spec.
func Is(set *v1alpha1.IngressDaemonSet, condition string) bool {
	return set.Status.ObservedGeneration == set.Generation && meta.IsStatusConditionTrue(set.Status.Conditions, condition)
}

// Summary is a set's status, for a person to read.
func Summary(set *v1alpha1.IngressDaemonSet) string {
	var text strings.Builder
	status := set.Status
	fmt.Fprintf(&text, "%s at generation %d of %d, %d updated and %d serving of %d",
		status.Phase, status.ObservedGeneration, set.Generation, status.UpdatedNodes, status.ServingNodes, status.DesiredNodes)
	for _, condition := range status.Conditions {
		fmt.Fprintf(&text, "\n  %s=%s %s: %s", condition.Type, condition.Status, condition.Reason, condition.Message)
	}
	for _, node := range status.Nodes {
		fmt.Fprintf(&text, "\n  %s %s %s: %s", node.Name, node.Phase, node.WaitingFor, node.Message)
	}
	for _, node := range status.SkippedNodes {
		fmt.Fprintf(&text, "\n  %s skipped: %s", node.Name, node.Message)
	}
	return text.String()
}
