package controllers

import (
	"context"
	"errors"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/snapshot"
)

// foreignWatcher watches, for each set, the objects of others that it depends on: the pods that it adopts, or the
// DaemonSet that it rolls and that one's pods. The manager's cache holds only our own.
type foreignWatcher struct {
	sets    client.Reader
	clients kubernetes.Interface
	enqueue func(client.ObjectKey)

	mutex   sync.Mutex
	watches map[watchKey]foreignWatch
}

type watchKey struct {
	set      client.ObjectKey
	resource string
}

// selection is empty for no objects.
type selection struct{ labels, fields string }

type foreignWatch struct {
	selection
	informer toolscache.SharedInformer
	stop     context.CancelFunc
}

func watchForeignObjects(mgr ctrl.Manager, enqueue func(client.ObjectKey)) (*foreignWatcher, error) {
	clients, err := kubernetes.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	w := &foreignWatcher{sets: mgr.GetClient(), clients: clients, enqueue: enqueue, watches: map[watchKey]foreignWatch{}}
	return w, ctrl.NewControllerManagedBy(mgr).Named("foreign-objects").For(&v1alpha1.IngressDaemonSet{}).Complete(w)
}

// Reconcile starts and stops a set's watches.
func (w *foreignWatcher) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key, set := request.NamespacedName, &v1alpha1.IngressDaemonSet{}
	if err := w.sets.Get(ctx, key, set); client.IgnoreNotFound(err) != nil {
		return reconcile.Result{}, err
	}
	var daemonSet, adopted selection
	if ref := set.Spec.WorkloadRef; ref != nil {
		daemonSet.fields = fields.OneTermEqualSelector(metav1.ObjectNameField, ref.Name).String()
	} else if selector := snapshot.AdoptSelector(set); selector != nil {
		adopted.labels = selector.String()
	}
	_, err := w.follow(watchKey{key, "daemonsets"}, daemonSet, w.clients.AppsV1().RESTClient(), &appsv1.DaemonSet{})
	if err == nil && set.Spec.WorkloadRef == nil {
		_, err = w.followPods(key, adopted)
	}
	return reconcile.Result{}, err
}

// daemonPods starts the watch of a DaemonSet's pods, whose selector only the DaemonSet has.
func (w *foreignWatcher) daemonPods(set client.ObjectKey, daemonSet *appsv1.DaemonSet) (pods []*corev1.Pod, synced bool) {
	informer, err := w.followPods(set, selection{labels: metav1.FormatLabelSelector(daemonSet.Spec.Selector)})
	if apierrors.IsNotFound(w.sets.Get(context.Background(), set, &v1alpha1.IngressDaemonSet{}, client.UnsafeDisableDeepCopy)) {
		_, _ = w.followPods(set, selection{}) // Reconcile may have seen the set go already. Ending a watch cannot fail.
		return nil, false
	}
	if err != nil || !informer.HasSynced() {
		return nil, false
	}
	for _, pod := range informer.GetStore().List() {
		pods = append(pods, pod.(*corev1.Pod))
	}
	return pods, true
}

func (w *foreignWatcher) followPods(set client.ObjectKey, wanted selection) (toolscache.SharedInformer, error) {
	return w.follow(watchKey{set, "pods"}, wanted, w.clients.CoreV1().RESTClient(), &corev1.Pod{})
}

// follow returns the watch of a selection, and ends any other that the set has of the resource.
func (w *foreignWatcher) follow(key watchKey, wanted selection, api rest.Interface, kind client.Object) (toolscache.SharedInformer, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	running, ok := w.watches[key]
	if running.selection == wanted {
		return running.informer, nil
	}
	if ok {
		running.stop()
		delete(w.watches, key)
	}
	if wanted == (selection{}) {
		return nil, nil
	}
	informer := toolscache.NewSharedInformer(toolscache.NewFilteredListWatchFromClient(api, key.resource, key.set.Namespace, func(options *metav1.ListOptions) {
		options.LabelSelector, options.FieldSelector = wanted.labels, wanted.fields
	}), kind, 0)
	changed := func(any) { w.enqueue(key.set) }
	_, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{AddFunc: changed, DeleteFunc: changed, UpdateFunc: func(before, after any) {
		if Matters(before.(client.Object), after.(client.Object)) {
			changed(after)
		}
	}})
	if err = errors.Join(err, informer.SetTransform(trim)); err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	w.watches[key] = foreignWatch{wanted, informer, stop}
	go informer.RunWithContext(ctx)
	return informer, nil
}
