package controllers

import (
	"context"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
)

// +kubebuilder:rbac:groups=ingressdaemonsets.mumoshu.github.io,resources=ingressdaemonsets,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=ingressdaemonsets.mumoshu.github.io,resources=ingressdaemonsets/status,verbs=update
// +kubebuilder:rbac:groups=ingressdaemonsets.mumoshu.github.io,resources=ingressnodes,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=ingressdaemonsets.mumoshu.github.io,resources=ingressnodes/status,verbs=update
// +kubebuilder:rbac:groups=apps,resources=deployments;daemonsets;controllerrevisions,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=apps,resources=deployments/status,verbs=patch
// +kubebuilder:rbac:groups="",resources=limitranges;resourcequotas,verbs=list;watch
// +kubebuilder:rbac:groups="",resources=pods;serviceaccounts,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",resources=configmaps;secrets;persistentvolumeclaims;services;pods/log,verbs=get
// +kubebuilder:rbac:groups="",resources=events,verbs=list
// +kubebuilder:rbac:groups=rbac.authorization.k8s.io,resources=roles;rolebindings,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=policy,resources=poddisruptionbudgets,verbs=get;list;watch;create;patch
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create

const (
	// concurrentSets keeps one large or slow set from holding up the others.
	concurrentSets = 8
	// maxBackoff is short because a pass that fails may have a node out of the load balancer.
	maxBackoff = 5 * time.Second
)

func childKinds() []client.Object {
	return []client.Object{
		&appsv1.Deployment{}, &appsv1.DaemonSet{}, &appsv1.ControllerRevision{}, &corev1.Pod{}, &v1alpha1.IngressNode{},
		&corev1.ServiceAccount{}, &rbacv1.Role{}, &rbacv1.RoleBinding{}, &policyv1.PodDisruptionBudget{},
	}
}

// CacheOptions keeps the manager's memory in proportion to its sets and nodes, whatever else the cluster runs.
func CacheOptions() cache.Options {
	ours, _ := labels.Parse(v1alpha1.SetLabel) // A constant.
	options := cache.Options{DefaultTransform: trim, ByObject: map[client.Object]cache.ByObject{}}
	for _, kind := range childKinds() {
		options.ByObject[kind] = cache.ByObject{Label: ours}
	}
	return options
}

// trim drops what the loop never reads. Writes are patches, so what is dropped here stays in the cluster.
func trim(item any) (any, error) {
	if object, ok := item.(client.Object); ok {
		object.SetManagedFields(nil)
	}
	switch object := item.(type) {
	case *corev1.Node:
		object.Status = corev1.NodeStatus{Conditions: object.Status.Conditions, Addresses: object.Status.Addresses}
	case *corev1.Pod:
		if object.Labels[v1alpha1.ComponentLabel] != v1alpha1.ComponentPrePull {
			object.Spec = trimmedSpec(&object.Spec)
		}
	}
	return item, nil
}

// trimmedSpec keeps what tells a pod's node.
func trimmedSpec(pod *corev1.PodSpec) corev1.PodSpec {
	if pod.NodeName == "" {
		return corev1.PodSpec{Affinity: pod.Affinity}
	}
	return corev1.PodSpec{NodeName: pod.NodeName}
}

// Setup makes the reconciler follow events. It sets Enqueue and CachedPods.
func (r *Reconciler) Setup(mgr ctrl.Manager) error {
	wakeUps := make(chan event.GenericEvent, 1024)
	r.Enqueue = func(key client.ObjectKey) {
		set := &v1alpha1.IngressDaemonSet{}
		set.Namespace, set.Name = key.Namespace, key.Name
		wakeUps <- event.GenericEvent{Object: set}
	}
	foreign, err := watchForeignObjects(mgr, r.Enqueue)
	if err != nil {
		return err
	}
	r.CachedPods = foreign.daemonPods
	relevant := builder.WithPredicates(predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool { return Matters(e.ObjectOld, e.ObjectNew) }})
	loop := ctrl.NewControllerManagedBy(mgr).
		For(&v1alpha1.IngressDaemonSet{}).
		Watches(&v1alpha1.IngressDaemonSet{}, handler.EnqueueRequestsFromMapFunc(r.everySet), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&corev1.Node{}, handler.EnqueueRequestsFromMapFunc(r.everySet), relevant).
		Watches(&corev1.LimitRange{}, handler.EnqueueRequestsFromMapFunc(r.everySet)).
		Watches(&corev1.ResourceQuota{}, handler.EnqueueRequestsFromMapFunc(r.everySet), relevant).
		WatchesRawSource(source.Channel(wakeUps, &handler.EnqueueRequestForObject{})).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: concurrentSets,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](10*time.Millisecond, maxBackoff),
		})
	for _, kind := range childKinds() {
		loop = loop.Watches(kind, handler.EnqueueRequestsFromMapFunc(owningSet), relevant)
	}
	return loop.Complete(r)
}

// owningSet goes by label and not by owner, which a pod or an orphaned child does not name.
func owningSet(_ context.Context, child client.Object) []reconcile.Request {
	return []reconcile.Request{{Namespace: child.GetNamespace(), Name: child.GetLabels()[v1alpha1.SetLabel]}}
}

// everySet includes, for a Node, sets that are gone but have marks on it.
func (r *Reconciler) everySet(ctx context.Context, changed client.Object) []reconcile.Request {
	var sets v1alpha1.IngressDaemonSetList
	if err := r.Client.List(ctx, &sets, client.UnsafeDisableDeepCopy); err != nil {
		log.FromContext(ctx).Error(err, "listing sets")
	}
	var requests []reconcile.Request
	for i := range sets.Items {
		requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&sets.Items[i])})
	}
	if node, ok := changed.(*corev1.Node); ok {
		for _, owner := range model.MarkOwners(node) {
			if namespace, name, err := toolscache.SplitMetaNamespaceKey(owner); err == nil && namespace != "" && name != "" {
				requests = append(requests, reconcile.Request{Namespace: namespace, Name: name})
			}
		}
	}
	return requests
}

// Matters reports whether a change to an object can change a plan. Heartbeats and most status counters cannot.
func Matters(before, after client.Object) bool {
	if before.GetUID() != after.GetUID() || before.GetGeneration() != after.GetGeneration() || !before.GetDeletionTimestamp().Equal(after.GetDeletionTimestamp()) ||
		!maps.Equal(before.GetLabels(), after.GetLabels()) || !maps.Equal(before.GetAnnotations(), after.GetAnnotations()) ||
		!equality.Semantic.DeepEqual(before.GetOwnerReferences(), after.GetOwnerReferences()) {
		return true
	}
	switch old := before.(type) {
	case *corev1.Node:
		node := after.(*corev1.Node)
		return model.NodeReady(old) != model.NodeReady(node) || !slices.Equal(old.Status.Addresses, node.Status.Addresses) || !equality.Semantic.DeepEqual(old.Spec, node.Spec)
	case *appsv1.Deployment:
		deployment := after.(*appsv1.Deployment)
		return old.Status.ObservedGeneration != deployment.Status.ObservedGeneration || !equality.Semantic.DeepEqual(model.ReplicaFailure(old), model.ReplicaFailure(deployment))
	case *corev1.ResourceQuota:
		return !equality.Semantic.DeepEqual(old.Spec, after.(*corev1.ResourceQuota).Spec)
	case *appsv1.DaemonSet, *policyv1.PodDisruptionBudget:
		return false
	}
	return true
}
