package controllers

import (
	"context"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
)

// sweep takes the marks of a set that no longer exists off every Node (promise 5), however the set went. A checker that
// was left running on purpose keeps its label: without it, the load balancer would drop every node.
func (r *Reconciler) sweep(ctx context.Context, key client.ObjectKey) error {
	owner := key.String()
	var nodes corev1.NodeList
	if err := r.Client.List(ctx, &nodes, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	var checker appsv1.DaemonSet
	err := r.Live.Get(ctx, client.ObjectKey{Namespace: key.Namespace, Name: v1alpha1.CheckerName(key.Name)}, &checker)
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	orphaned := err == nil && checker.DeletionTimestamp == nil && len(checker.OwnerReferences) == 0

	var errs []error
	for i := range nodes.Items {
		node := &nodes.Items[i]
		if !model.MarkedBy(node, owner) {
			continue
		}
		var keep []model.Mark
		if mark := model.CheckerMark(owner); orphaned && mark.On(node) {
			keep = append(keep, mark)
		}
		if swept := model.WithMarks(node, owner, keep); swept != nil {
			errs = append(errs, r.Client.Patch(ctx, swept, client.MergeFromWithOptions(node, client.MergeFromWithOptimisticLock{})))
		}
	}
	return errors.Join(errs...)
}
