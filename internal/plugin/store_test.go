package plugin

import (
	"context"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
)

// storeAll writes a set and its children, with their status, into a namespace. Nodes that exist already stay as they are.
func storeAll(ctx context.Context, c client.Client, namespace string, objects *model.Objects) error {
	var writes errgroup.Group
	writes.SetLimit(8)
	store := func(wanted client.Object) {
		writes.Go(func() error {
			if _, isNode := wanted.(*corev1.Node); !isNode {
				wanted.SetNamespace(namespace)
			}
			wanted.SetUID("")
			made := wanted.DeepCopyObject().(client.Object)
			if err := c.Create(ctx, made); err != nil {
				return client.IgnoreAlreadyExists(err)
			}
			switch made := made.(type) {
			case *v1alpha1.IngressDaemonSet:
				made.Status = wanted.(*v1alpha1.IngressDaemonSet).Status
			case *v1alpha1.IngressNode:
				made.Status = wanted.(*v1alpha1.IngressNode).Status
				made.Status.ObservedGeneration = made.Generation
			case *appsv1.Deployment:
				made.Status.ObservedGeneration = made.Generation
			case *corev1.Pod:
				made.Status.Conditions = wanted.(*corev1.Pod).Status.Conditions
			default:
				return nil
			}
			return c.Status().Update(ctx, made)
		})
	}
	for i := range objects.Nodes {
		store(&objects.Nodes[i])
	}
	for i := range objects.Revisions {
		store(&objects.Revisions[i])
	}
	for i := range objects.Deployments {
		store(&objects.Deployments[i])
	}
	for i := range objects.IngressNodes {
		store(&objects.IngressNodes[i])
	}
	for i := range objects.Pods {
		store(&objects.Pods[i])
	}
	store(objects.Set)
	return writes.Wait()
}
