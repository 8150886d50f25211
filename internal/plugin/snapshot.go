package plugin

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/snapshot"
)

// takeSnapshot reads what the controller would, and says what it could not know. proposed, unless nil, takes the place
// of the DaemonSet in its workloadRef.
func (c *cluster) takeSnapshot(ctx context.Context, set *v1alpha1.IngressDaemonSet, proposed *appsv1.DaemonSet) (*model.Snapshot, []string, error) {
	reader := &userReader{cluster: c, set: set, proposed: proposed}
	taken, err := snapshot.Reader{Cached: reader, Live: reader, Policy: model.Policy{AllowExcludeLabel: true}}.Take(ctx, set)
	var notes []string
	if reader.partial {
		notes = append(notes, fmt.Sprintf("you may list sets in namespace %s only, so ports that sets elsewhere hold were not checked", set.Namespace))
	}
	if set.Spec.LoadBalancer.ExcludeNodeLabel {
		notes = append(notes, "excludeNodeLabel needs a manager that runs with --allow-exclude-node-label, which was not checked")
	}
	return taken, notes, err
}

// userReader takes a snapshot with fewer rights than the manager has.
type userReader struct {
	*cluster
	set      *v1alpha1.IngressDaemonSet
	proposed *appsv1.DaemonSet
	partial  bool
}

// Get does not find the checker's RBAC and the like, on which no forecast depends.
func (r *userReader) Get(ctx context.Context, key client.ObjectKey, into client.Object, options ...client.GetOption) error {
	if daemonSet, wanted := into.(*appsv1.DaemonSet); wanted && r.proposed != nil && r.proposed.Name == key.Name {
		r.proposed.DeepCopyInto(daemonSet)
		return nil
	}
	switch into.(type) {
	case *appsv1.DaemonSet, *appsv1.ControllerRevision:
		if r.set.Spec.WorkloadRef != nil {
			return r.cluster.Get(ctx, key, into, options...)
		}
	}
	return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
}

func (r *userReader) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	switch list.(type) {
	case *corev1.LimitRangeList, *corev1.ResourceQuotaList:
		return nil // They only size the helper pods.
	case *v1alpha1.IngressDaemonSetList:
		whole, err := r.listWidely(ctx, list, r.set.Namespace, options...)
		r.partial = !whole
		return err
	}
	return r.cluster.List(ctx, list, options...)
}
