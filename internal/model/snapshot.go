// Package model is the vocabulary that the loop's stages share: a Snapshot of everything about one set goes in, and an
// Intent for each node comes out. It is pure. Objects in a Snapshot may be the cache's own, and must not be changed.
package model

import (
	"cmp"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/revision"
)

// Objects is what the cluster holds for one set.
type Objects struct {
	Set *v1alpha1.IngressDaemonSet
	// Sets are all the sets that the manager sees, this one included.
	Sets []v1alpha1.IngressDaemonSet
	// LastGoodOf holds the last good revision of each other set with a workloadRef, whose spec does not show its host ports.
	LastGoodOf   map[types.UID]*appsv1.ControllerRevision
	Nodes        []corev1.Node
	Revisions    []appsv1.ControllerRevision
	Deployments  []appsv1.Deployment
	IngressNodes []v1alpha1.IngressNode
	// Pods carry the set's label. Adopted match spec.adopt.
	Pods, Adopted []corev1.Pod
	// DaemonSet is nil unless the set has a workloadRef.
	DaemonSet *DaemonSet
	Shared    Shared
	Limits    Limits
	// Earlier is the Digest of an earlier Snapshot under the same Policy, or nil.
	Earlier *Digest
}

// Shared are the objects that a set has one of. Each is nil if it does not exist.
type Shared struct {
	Checker        *appsv1.DaemonSet
	ServiceAccount *corev1.ServiceAccount
	Role           *rbacv1.Role
	RoleBinding    *rbacv1.RoleBinding
	Budget         *policyv1.PodDisruptionBudget
}

// Limits are the rules that the set's namespace has for the resources of pods.
type Limits struct {
	Ranges []corev1.LimitRange
	Quotas []corev1.ResourceQuota
}

// QuotaOnCPULimits reports whether a quota refuses pods that have no CPU limit.
func (l Limits) QuotaOnCPULimits() bool {
	return slices.ContainsFunc(l.Quotas, func(quota corev1.ResourceQuota) bool {
		_, limited := quota.Spec.Hard[corev1.ResourceLimitsCPU]
		return limited
	})
}

// Snapshot is everything about one set, arranged by node.
type Snapshot struct {
	// Set has, with a workloadRef, the template of DaemonSet, which is nil otherwise.
	Set       *v1alpha1.IngressDaemonSet
	DaemonSet *DaemonSet
	Policy    Policy
	// Owner and CheckerMark are the set's, worked out once for all its nodes.
	Owner       string
	CheckerMark Mark
	Shared      Shared
	Limits      Limits
	// Nodes are sorted by name. They include those that are gone but have left objects behind.
	Nodes   []*Node
	History *revision.History
	// Update is the revision of the spec. With a Problem it is that of the last valid spec, or nil.
	Update *revision.Revision
	// Inherited is the template of the pods that the set has found, while the set has no good revision of its own.
	Inherited *revision.Revision
	// Signals are the spec's signals, less those that the manager's policy forbids.
	Signals v1alpha1.Signals
	// Problem says why the spec cannot be acted on. Nodes in flight finish, and nothing else changes.
	Problem string

	// Answers holds what has come back for earlier Questions, by their ID.
	Answers map[string]Answer
	// Refusal is what the API server said when it last refused a write for this set.
	Refusal string

	Digest *Digest
}

// New arranges objects into a Snapshot.
func New(objects *Objects, policy Policy) *Snapshot {
	set := objects.DaemonSet.lend(objects.Set)
	s := &Snapshot{Set: set, DaemonSet: objects.DaemonSet, Policy: policy, Shared: objects.Shared, Limits: objects.Limits}
	s.Owner = Owner(set)
	s.CheckerMark = CheckerMark(s.Owner)
	s.Nodes = groupByNode(objects)

	var inherited *corev1.Pod
	if first := slices.IndexFunc(s.Nodes, func(n *Node) bool { return len(n.Adopted) > 0 }); first >= 0 && set.Status.CurrentRevision == "" {
		inherited = s.Nodes[first].Adopted[0]
	}
	s.Digest, s.Inherited = digest(objects, set, inherited)
	s.History, s.Update = s.Digest.history, s.Digest.update

	var err error
	s.Signals, err = policy.permit(&set.Spec)
	if err = cmp.Or(err, s.Digest.problem); err == nil {
		err = s.validateVariants()
	}
	if err != nil {
		s.Problem, s.Update = err.Error(), s.History.Named(set.Status.UpdateRevision)
	}
	for _, node := range s.Nodes {
		s.Classify(node)
		if s.DaemonSet != nil && set.Status.CurrentRevision == "" && s.Inherited == nil && node.HasOwnReadyPod() && node.Running != nil && !node.Runs(node.Update) {
			s.Inherited = node.Running.Revision
		}
	}
	return s
}

// Node returns the named node, or nil.
func (s *Snapshot) Node(name string) *Node {
	if i, found := slices.BinarySearchFunc(s.Nodes, name, func(n *Node, name string) int { return cmp.Compare(n.Name, name) }); found {
		return s.Nodes[i]
	}
	return nil
}

// Deleting reports whether the set is being deleted.
func (s *Snapshot) Deleting() bool { return s.Set.DeletionTimestamp != nil }

func groupByNode(objects *Objects) []*Node {
	byName := make(map[string]*Node, len(objects.Nodes))
	nodes := make([]*Node, 0, len(objects.Nodes))
	named := func(name string) *Node {
		node := byName[name]
		if node == nil {
			node = &Node{Name: name}
			byName[name] = node
			if name != "" {
				nodes = append(nodes, node)
			}
		}
		return node
	}
	for i := range objects.Nodes {
		named(objects.Nodes[i].Name).Object = &objects.Nodes[i]
	}
	for _, entry := range objects.Set.Status.Nodes {
		named(entry.Name)
	}
	for i := range objects.Deployments {
		named(objects.Deployments[i].Annotations[v1alpha1.NodeAnnotation]).Deployment = &objects.Deployments[i]
	}
	for i := range objects.IngressNodes {
		named(objects.IngressNodes[i].Spec.NodeName).IngressNode = &objects.IngressNodes[i]
	}
	for i := range objects.Pods {
		pod := &objects.Pods[i]
		named(cmp.Or(pod.Spec.NodeName, pod.Annotations[v1alpha1.NodeAnnotation])).AddPod(pod)
	}
	if objects.DaemonSet != nil {
		for _, pod := range objects.DaemonSet.Pods {
			named(DaemonNode(pod)).AddProxy(pod)
		}
	}
	for i := range objects.Adopted {
		if pod := &objects.Adopted[i]; !Finished(pod) {
			node := named(pod.Spec.NodeName)
			node.Adopted = append(node.Adopted, pod)
		}
	}
	slices.SortFunc(nodes, func(a, b *Node) int { return cmp.Compare(a.Name, b.Name) })
	return nodes
}

// CheckerAdvice says where to look when a health checker does not answer.
func (s *Snapshot) CheckerAdvice() string {
	return fmt.Sprintf("see \"kubectl -n %s describe daemonset %s\"", s.Set.Namespace, v1alpha1.CheckerName(s.Set.Name))
}
