// Package snapshot reads everything about one set.
package snapshot

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/render"
)

// Reader takes snapshots. Cached and Live may be the same.
type Reader struct {
	Cached, Live client.Reader
	Policy       model.Policy
	// AllLive reads the set's children and the Nodes past the cache.
	AllLive bool
	// CachedPods, if set, returns the pods that the selector of a set's DaemonSet matches, or false if it has yet to see them.
	CachedPods func(set client.ObjectKey, daemonSet *appsv1.DaemonSet) ([]*corev1.Pod, bool)
	// Earlier is the Digest of the set's last snapshot, or nil.
	Earlier *model.Digest
}

// Take reads what belongs to a set, mostly from the cache.
func (r Reader) Take(ctx context.Context, set *v1alpha1.IngressDaemonSet) (*model.Snapshot, error) {
	objects, err := r.Objects(ctx, set)
	if err != nil {
		return nil, err
	}
	return model.New(objects, r.Policy), nil
}

// Objects reads what belongs to a set, and does not arrange it.
func (r Reader) Objects(ctx context.Context, set *v1alpha1.IngressDaemonSet) (*model.Objects, error) {
	var (
		sets         v1alpha1.IngressDaemonSetList
		nodes        corev1.NodeList
		deployments  appsv1.DeploymentList
		ingressNodes v1alpha1.IngressNodeList
		pods         corev1.PodList
		ranges       corev1.LimitRangeList
		quotas       corev1.ResourceQuotaList
	)
	objects, source := &model.Objects{Set: set, Earlier: r.Earlier}, r.Cached
	if r.AllLive {
		source = r.Live
	}
	var err error
	objects.DaemonSet, err = r.DaemonSet(ctx, set)
	err = errors.Join(
		err,
		r.Cached.List(ctx, &sets, client.UnsafeDisableDeepCopy),
		source.List(ctx, &nodes, client.UnsafeDisableDeepCopy),
		source.List(ctx, &deployments, children(set)...),
		source.List(ctx, &ingressNodes, children(set)...),
		source.List(ctx, &pods, children(set)...),
		r.Cached.List(ctx, &ranges, client.InNamespace(set.Namespace), client.UnsafeDisableDeepCopy),
		r.Cached.List(ctx, &quotas, client.InNamespace(set.Namespace), client.UnsafeDisableDeepCopy),
		r.readRevisions(ctx, objects),
		r.readAdopted(ctx, objects),
		r.readShared(ctx, objects),
	)
	if err != nil {
		return nil, fmt.Errorf("reading the objects of %s: %w", model.Owner(set), err)
	}
	objects.Sets, objects.Nodes, objects.Deployments, objects.IngressNodes, objects.Pods = sets.Items, nodes.Items, deployments.Items, ingressNodes.Items, pods.Items
	objects.Limits = model.Limits{Ranges: ranges.Items, Quotas: quotas.Items}
	return objects, r.readLastGoodOfOthers(ctx, objects)
}

func children(set *v1alpha1.IngressDaemonSet) []client.ListOption {
	return []client.ListOption{client.InNamespace(set.Namespace), client.MatchingLabels{v1alpha1.SetLabel: set.Name}, client.UnsafeDisableDeepCopy}
}

// readRevisions goes past a cache that lacks a revision which status names: a rollback would find nothing to return to.
func (r Reader) readRevisions(ctx context.Context, objects *model.Objects) error {
	var list appsv1.ControllerRevisionList
	if err := r.Cached.List(ctx, &list, children(objects.Set)...); err != nil {
		return err
	}
	missing := func(name string) bool {
		return name != "" && !slices.ContainsFunc(list.Items, func(stored appsv1.ControllerRevision) bool { return stored.Name == name })
	}
	status := &objects.Set.Status
	if missing(status.CurrentRevision) || missing(status.UpdateRevision) || slices.ContainsFunc(status.Nodes, func(n v1alpha1.NodeStatus) bool { return missing(n.Revision) }) {
		list = appsv1.ControllerRevisionList{}
		if err := r.Live.List(ctx, &list, children(objects.Set)...); err != nil {
			return err
		}
	}
	objects.Revisions = list.Items
	return nil
}

// AdoptSelector returns what selects the pods that a set adopts, or nil if it adopts none.
func AdoptSelector(set *v1alpha1.IngressDaemonSet) labels.Selector {
	if set.Spec.Adopt == nil || len(set.Spec.Adopt.MatchLabels) == 0 {
		return nil
	}
	selector, err := labels.ValidatedSelectorFromSet(set.Spec.Adopt.MatchLabels)
	if err != nil {
		return nil // The snapshot's Problem names the label at fault.
	}
	foreign, _ := labels.ParseToRequirements("!" + v1alpha1.SetLabel) // A constant.
	return selector.Add(foreign...)
}

// readAdopted reads live, because the cache holds only our own pods.
func (r Reader) readAdopted(ctx context.Context, objects *model.Objects) error {
	selector := AdoptSelector(objects.Set)
	if selector == nil {
		return nil
	}
	var list corev1.PodList
	err := r.Live.List(ctx, &list, client.InNamespace(objects.Set.Namespace), client.MatchingLabelsSelector{Selector: selector})
	objects.Adopted = list.Items
	return err
}

func (r Reader) readShared(ctx context.Context, objects *model.Objects) error {
	set, shared := objects.Set, &objects.Shared
	checker := v1alpha1.CheckerName(set.Name)
	return errors.Join(
		child[appsv1.DaemonSet](ctx, r.Cached, set, checker, &shared.Checker),
		child[corev1.ServiceAccount](ctx, r.Cached, set, checker, &shared.ServiceAccount),
		child[rbacv1.Role](ctx, r.Cached, set, checker, &shared.Role),
		child[rbacv1.RoleBinding](ctx, r.Cached, set, checker, &shared.RoleBinding),
		child[policyv1.PodDisruptionBudget](ctx, r.Cached, set, render.BudgetName(set.Name), &shared.Budget),
	)
}

type object[T any] interface {
	*T
	client.Object
}

// child reads one object of a set. One that does not exist, or is someone else's, is nil.
func child[T any, P object[T]](ctx context.Context, reader client.Reader, set *v1alpha1.IngressDaemonSet, name string, into *P) error {
	*into = nil
	found := P(new(T))
	err := reader.Get(ctx, client.ObjectKey{Namespace: set.Namespace, Name: name}, found, client.UnsafeDisableDeepCopy)
	if err == nil && found.GetLabels()[v1alpha1.SetLabel] == set.Name {
		*into = found
	}
	return client.IgnoreNotFound(err)
}

// Refresh replaces one node's workload and IngressNode in a snapshot with live ones, and if asked the Node too. Several
// nodes may be refreshed at once; the caller then refreshes their pods, and has the snapshot classify each.
func (r Reader) Refresh(ctx context.Context, s *model.Snapshot, n *model.Node, nodeToo bool) error {
	set := s.Set
	if nodeToo {
		n.Object = &corev1.Node{}
		if err := r.Live.Get(ctx, client.ObjectKey{Name: n.Name}, n.Object); apierrors.IsNotFound(err) {
			n.Object = nil
		} else if err != nil {
			return err
		}
	}

	var deployments appsv1.DeploymentList
	onNode := []client.ListOption{client.InNamespace(set.Namespace), client.MatchingLabels{v1alpha1.SetLabel: set.Name, v1alpha1.NodeLabel: v1alpha1.Hash(n.Name)}}
	var err error
	if s.DaemonSet != nil {
		err = r.refreshDaemonPod(ctx, s.DaemonSet, n)
	} else if n.Deployment != nil {
		err = child(ctx, r.Live, set, n.Deployment.Name, &n.Deployment)
	} else if err = r.Live.List(ctx, &deployments, onNode...); len(deployments.Items) > 0 {
		n.Deployment = &deployments.Items[0]
	}
	if spec := &set.Spec; n.IngressNode != nil || spec.HasChecker() || spec.LoadBalancer.Driver != nil {
		err = errors.Join(err, child(ctx, r.Live, set, v1alpha1.IngressNodeName(set.Name, n.Name), &n.IngressNode))
	}
	return err
}

// RefreshPods replaces the set's own pods on some nodes with live ones. It makes one request for them all: for each live list the API
// server goes through the namespace's pods, and may first wait a tenth of a second for its own cache.
func (r Reader) RefreshPods(ctx context.Context, set *v1alpha1.IngressDaemonSet, nodes []*model.Node) error {
	if set.Spec.WorkloadRef != nil && !slices.ContainsFunc(nodes, func(n *model.Node) bool { return n.MayHandOver || len(n.StandIns) > 0 }) {
		return nil // Its only pods there pull images, and no traffic depends on those.
	}
	byHash := make(map[string]*model.Node, len(nodes))
	for _, n := range nodes {
		byHash[v1alpha1.Hash(n.Name)] = n
	}
	onNodes, err := labels.NewRequirement(v1alpha1.NodeLabel, selection.In, slices.Sorted(maps.Keys(byHash)))
	if err != nil {
		return err
	}
	selector := labels.SelectorFromValidatedSet(labels.Set{v1alpha1.SetLabel: set.Name}).Add(*onNodes)
	var pods corev1.PodList
	if err := r.Live.List(ctx, &pods, client.InNamespace(set.Namespace), client.MatchingLabelsSelector{Selector: selector}); err != nil {
		return err
	}
	for _, n := range nodes {
		if n.PrePulls, n.StandIns = nil, nil; set.Spec.WorkloadRef == nil {
			n.Pods, n.Finished = nil, nil
		}
	}
	for i := range pods.Items {
		byHash[pods.Items[i].Labels[v1alpha1.NodeLabel]].AddPod(&pods.Items[i])
	}
	return nil
}
