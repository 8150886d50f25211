package plugin

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/snapshot"
)

// takeSnapshot reads what the controller would, and says what it could not know.
func (c *cluster) takeSnapshot(ctx context.Context, set *v1alpha1.IngressDaemonSet) (*model.Snapshot, []string, error) {
	reader := &userReader{cluster: c, namespace: set.Namespace}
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
	namespace string
	partial   bool
}

// Get finds nothing. A snapshot gets only the checker's RBAC and the like, on which no forecast depends.
func (*userReader) Get(_ context.Context, key client.ObjectKey, _ client.Object, _ ...client.GetOption) error {
	return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
}

func (r *userReader) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	switch list.(type) {
	case *corev1.LimitRangeList, *corev1.ResourceQuotaList:
		return nil // They only size the helper pods.
	case *v1alpha1.IngressDaemonSetList:
		whole, err := r.listWidely(ctx, list, r.namespace, options...)
		r.partial = !whole
		return err
	}
	return r.cluster.List(ctx, list, options...)
}
