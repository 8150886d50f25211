package preflight

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	resourcehelper "k8s.io/component-helpers/resource"
	schedulinghelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/revision"
)

const (
	// maxPendingPods bounds what is kept of a cluster's backlog. With more, any node's room may be wanted.
	maxPendingPods  = 200
	pendingValidFor = 2 * time.Second
)

// podsOn lists the unfinished pods of a node, or with "" those that have none. The API server's cache answers.
func podsOn(ctx context.Context, live client.Reader, node string) ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := live.List(ctx, &pods, &client.ListOptions{FieldSelector: fields.OneTermEqualSelector("spec.nodeName", node), Raw: &metav1.ListOptions{ResourceVersion: "0"}})
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return pod.Spec.NodeName != node || model.Finished(&pod) }), err
}

// fits says why the scheduler would find no room for the pods, once the node's old ones have gone.
func fits(ctx context.Context, live client.Reader, pod *corev1.Pod, question *model.Preflight) error {
	node := &corev1.Node{}
	if err := live.Get(ctx, client.ObjectKey{Name: question.Node}, node); err != nil {
		return fmt.Errorf("reading what %s has room for: %w", question.Node, err)
	}
	// A manager that serves only some namespaces cannot see the others' pods, and goes by the node's size alone.
	neighbours, err := podsOn(ctx, live, question.Node)
	if err != nil && !apierrors.IsForbidden(err) {
		return fmt.Errorf("listing the pods on %s: %w", question.Node, err)
	}
	neighbours = slices.DeleteFunc(neighbours, func(other corev1.Pod) bool {
		preemptable := schedulinghelpers.PodPriority(&other) < schedulinghelpers.PodPriority(pod) && ptr.Deref(pod.Spec.PreemptionPolicy, "") != corev1.PreemptNever
		ours := other.Namespace == pod.Namespace && slices.Contains(question.Leaving, other.Name)
		return preemptable || ours || !model.Live(&other)
	})
	if lack := lacking(pod, question.Room, node, neighbours); lack != "" {
		return fmt.Errorf("revision %s does not fit on %s: %s; change the template, make room, or run \"kubectl ids skip %s %s\"",
			question.Variant.Name(), node.Name, lack, pod.Labels[v1alpha1.SetLabel], node.Name)
	}
	return nil
}

// lacking names no neighbour, since the set's readers may have no right to know of it.
func lacking(pod *corev1.Pod, count int32, node *corev1.Node, neighbours []corev1.Pod) string {
	wanted, free := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}), node.Status.Allocatable.DeepCopy()
	for i := range neighbours {
		if port := model.SharedPort(revision.HostPortsOf(&pod.Spec), revision.HostPortsOf(&neighbours[i].Spec)); port != 0 {
			return fmt.Sprintf("another pod holds host port %d", port)
		}
		for name, taken := range resourcehelper.PodRequests(&neighbours[i], resourcehelper.PodResourcesOptions{}) {
			if left, known := free[name]; known {
				left.Sub(taken)
				free[name] = left
			}
		}
	}
	if len(free) == 0 {
		return "" // No kubelet has said what the node has.
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		needed, left := wanted[name], free[name]
		if needed.Mul(int64(count)); !needed.IsZero() && needed.Cmp(left) > 0 {
			return fmt.Sprintf("it requests %s of %s, and %s would be free", &needed, name, &left)
		}
	}
	return ""
}

// PendingPods returns what decides where the cluster's unscheduled pods could go. It is not OK if that is not known.
func PendingPods(ctx context.Context, live client.Reader) model.Answer {
	pods, err := podsOn(ctx, live, "")
	if err != nil || len(pods) > maxPendingPods {
		return model.Answer{ValidFor: passValidFor}
	}
	answer := model.Answer{OK: true, ValidFor: pendingValidFor}
	for _, pod := range pods {
		if pod.Labels[v1alpha1.SetLabel] == "" && len(pod.Spec.SchedulingGates) == 0 {
			answer.Pods = append(answer.Pods, corev1.Pod{Spec: corev1.PodSpec{NodeSelector: pod.Spec.NodeSelector, Affinity: pod.Spec.Affinity, Tolerations: pod.Spec.Tolerations}})
		}
	}
	return answer
}
