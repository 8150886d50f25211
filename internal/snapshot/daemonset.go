package snapshot

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
)

// DaemonSet reads the workload that a set's workloadRef names, or returns nil if it has none. The DaemonSet itself is read
// live, so that no pod is deleted for the sake of a template that has been replaced.
func (r Reader) DaemonSet(ctx context.Context, set *v1alpha1.IngressDaemonSet) (*model.DaemonSet, error) {
	if set.Spec.WorkloadRef == nil {
		return nil, nil
	}
	found, object := &model.DaemonSet{Revisions: map[string]*appsv1.ControllerRevision{}}, &appsv1.DaemonSet{}
	if err := r.Live.Get(ctx, client.ObjectKey{Namespace: set.Namespace, Name: set.Spec.WorkloadRef.Name}, object); err != nil {
		return found, client.IgnoreNotFound(err)
	}
	found.Object = object
	var cached bool
	if r.CachedPods != nil && !r.AllLive {
		found.Pods, cached = r.CachedPods(client.ObjectKeyFromObject(set), object)
	}
	if !cached {
		var err error
		if found.Pods, err = r.selectedPods(ctx, object); err != nil {
			return nil, err
		}
	}
	found.Pods = slices.DeleteFunc(found.Pods, func(pod *corev1.Pod) bool { return !found.Makes(pod) })
	return found, r.readTemplates(ctx, found, set.Status.FailedRevision != "")
}

// readTemplates asks for the revisions of the pods by their usual names, which is far cheaper than a list. It lists them
// if all are wanted, or if the DaemonSet has adopted one under another name.
func (r Reader) readTemplates(ctx context.Context, found *model.DaemonSet, all bool) error {
	object := found.Object
	for _, pod := range found.Pods {
		hash := model.TemplateHash(pod)
		if _, lookedUp := found.Revisions[hash]; lookedUp {
			continue
		}
		found.Revisions[hash] = &appsv1.ControllerRevision{}
		if err := r.Live.Get(ctx, client.ObjectKey{Namespace: object.Namespace, Name: object.Name + "-" + hash}, found.Revisions[hash]); apierrors.IsNotFound(err) {
			found.Revisions[hash], all = nil, true
		} else if err != nil {
			return err
		}
	}
	if !all {
		return nil
	}
	var list appsv1.ControllerRevisionList
	err := r.listSelected(ctx, object, &list)
	for i := range list.Items {
		found.Revisions[list.Items[i].Labels[appsv1.DefaultDaemonSetUniqueLabelKey]] = &list.Items[i]
	}
	return err
}

func (r Reader) readLastGoodOfOthers(ctx context.Context, objects *model.Objects) error {
	objects.LastGoodOf = map[types.UID]*appsv1.ControllerRevision{}
	for i := range objects.Sets {
		other := &objects.Sets[i]
		if other.Spec.WorkloadRef == nil || other.UID == objects.Set.UID || other.Status.CurrentRevision == "" {
			continue
		}
		stored := &appsv1.ControllerRevision{}
		if err := r.Cached.Get(ctx, client.ObjectKey{Namespace: other.Namespace, Name: other.Status.CurrentRevision}, stored, client.UnsafeDisableDeepCopy); err == nil {
			objects.LastGoodOf[other.UID] = stored
		} else if !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}

func (r Reader) listSelected(ctx context.Context, daemonSet *appsv1.DaemonSet, list client.ObjectList, options ...client.ListOption) error {
	selector, err := metav1.LabelSelectorAsSelector(daemonSet.Spec.Selector)
	if err != nil {
		return err
	}
	return r.Live.List(ctx, list, append(options, client.InNamespace(daemonSet.Namespace), client.MatchingLabelsSelector{Selector: selector})...)
}

func (r Reader) selectedPods(ctx context.Context, daemonSet *appsv1.DaemonSet, options ...client.ListOption) ([]*corev1.Pod, error) {
	var list corev1.PodList
	err := r.listSelected(ctx, daemonSet, &list, options...)
	pods := make([]*corev1.Pod, len(list.Items))
	for i := range list.Items {
		pods[i] = &list.Items[i]
	}
	return pods, err
}

// refreshDaemonPod asks for the known pod by name, which is far cheaper than a list. While that pod exists, its DaemonSet
// gives the node no other.
func (r Reader) refreshDaemonPod(ctx context.Context, daemonSet *model.DaemonSet, n *model.Node) error {
	if daemonSet.Object == nil {
		return nil
	}
	var pods []*corev1.Pod
	if len(n.Pods) == 1 {
		pod := &corev1.Pod{}
		if err := r.Live.Get(ctx, client.ObjectKeyFromObject(n.Pods[0]), pod); client.IgnoreNotFound(err) != nil {
			return err
		} else if err == nil && !model.Finished(pod) && daemonSet.Makes(pod) {
			pods = []*corev1.Pod{pod}
		}
	}
	if pods == nil {
		var err error
		if pods, err = r.selectedPods(ctx, daemonSet.Object, client.MatchingFields{"spec.nodeName": n.Name}); err != nil {
			return err
		}
	}
	n.Pods, n.Finished = nil, nil
	for _, pod := range pods {
		if daemonSet.Makes(pod) && model.DaemonNode(pod) == n.Name {
			n.AddProxy(pod)
		}
	}
	return nil
}
