package render

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
)

var checkerRules = []rbacv1.PolicyRule{
	{APIGroups: []string{v1alpha1.Group}, Resources: []string{"ingressnodes"}, Verbs: []string{"get", "list", "watch"}},
	{APIGroups: []string{v1alpha1.Group}, Resources: []string{"ingressnodes/status"}, Verbs: []string{"update"}},
	{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"list", "watch"}},
}

// Checker returns the writes for the checker's objects. They must be made in order, stopping at an error: if the Role's
// name is someone else's, binding to it would hand out that someone's rights.
func Checker(s *model.Snapshot, intents []model.Intent) []Write {
	if s.Problem != "" || s.Deleting() {
		return nil
	}
	set, have := s.Set, s.Shared
	wanted := s.Signals.Checker || slices.ContainsFunc(intents, func(intent model.Intent) bool { return intent.Checker })
	if !wanted {
		return slices.Concat(drop(have.Checker), drop(have.RoleBinding), drop(have.Role), drop(have.ServiceAccount))
	}
	meta := childMeta(set, v1alpha1.CheckerName(set.Name))
	binding := &rbacv1.RoleBinding{
		ObjectMeta: meta,
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: meta.Name},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: checkerAccount(set), Namespace: set.Namespace}},
	}
	var writes []Write
	if set.Spec.HealthChecker.ServiceAccountName == "" {
		writes = ensure(set, have.ServiceAccount, &corev1.ServiceAccount{ObjectMeta: meta}, func(*corev1.ServiceAccount) bool { return false })
	}
	writes = slices.Concat(writes,
		ensure(set, have.Role, &rbacv1.Role{ObjectMeta: meta, Rules: checkerRules}, func(role *rbacv1.Role) bool { return update(&role.Rules, checkerRules) }),
		ensure(set, have.RoleBinding, binding, func(b *rbacv1.RoleBinding) bool { return update(&b.Subjects, binding.Subjects) }),
	)
	if set.Spec.HealthChecker.ServiceAccountName == "" && have.ServiceAccount == nil {
		return writes // The checker's pod names the account's UID.
	}
	daemonSet, hash := checkerDaemonSet(s), CheckerHash(s)
	return append(writes, ensure(set, have.Checker, daemonSet, func(d *appsv1.DaemonSet) bool {
		if d.Annotations[v1alpha1.SpecHashAnnotation] != hash {
			d.Annotations, d.Spec = labels.Merge(d.Annotations, daemonSet.Annotations), daemonSet.Spec
			return true
		}
		resync := checkerResync(s)
		return resync != "" && update[map[string]string](&d.Annotations, labels.Merge(d.Annotations, labels.Set{v1alpha1.ResyncAnnotation: resync}))
	})...)
}

// checkerResync returns a value that changes with the nodes and with the pods of an earlier DaemonSet of the same name,
// or "" if the DaemonSet has counted its nodes rightly. Kubernetes takes such a pod for this DaemonSet's when a node
// gains its label, and does not look again when the pod goes.
func checkerResync(s *model.Snapshot) string {
	var labelled, leftovers int32
	for _, n := range s.Nodes {
		if n.Object != nil && s.CheckerMark.On(n.Object) {
			labelled++
		}
		for _, pod := range n.Checkers {
			if !metav1.IsControlledBy(pod, s.Shared.Checker) {
				leftovers++
			}
		}
	}
	if s.Shared.Checker.Status.DesiredNumberScheduled == labelled {
		return ""
	}
	return fmt.Sprintf("%d nodes, %d earlier pods", labelled, leftovers)
}

// BudgetName names a set's PodDisruptionBudget.
func BudgetName(set string) string { return set + "-proxies" }

// DisruptionBudget returns the write for the backstop against evictions while no manager answers. It always allows one
// node's worth: a budget that allows none stops Karpenter and managed upgrades. It gives a minimum, because for a
// maximum Kubernetes looks up every pod's Deployment at each change of any pod.
func DisruptionBudget(s *model.Snapshot, intents []model.Intent, desiredNodes int32) []Write {
	if s.Problem != "" || s.Deleting() || s.DaemonSet != nil {
		return nil
	}
	set := s.Set
	pods := set.Spec.Pods()
	for _, override := range set.Spec.Overrides {
		pods = max(pods, ptr.Deref(override.PodsPerNode, 0))
	}
	var all int32
	for i := range intents {
		all += intents[i].Replicas
	}
	spare := int32(set.Spec.UpdateStrategy.RollingUpdate.Budget(int(desiredNodes))) * pods
	budget := &policyv1.PodDisruptionBudget{
		ObjectMeta: childMeta(set, BudgetName(set.Name)),
		Spec: policyv1.PodDisruptionBudgetSpec{
			Selector:                   &metav1.LabelSelector{MatchLabels: podLabels(set, v1alpha1.ComponentProxy)},
			MinAvailable:               new(intstr.FromInt32(max(0, all-spare))),
			UnhealthyPodEvictionPolicy: new(policyv1.AlwaysAllow),
		},
	}
	return ensure(set, s.Shared.Budget, budget, func(b *policyv1.PodDisruptionBudget) bool { return update(&b.Spec, budget.Spec) })
}

type pointer[T any] interface {
	*T
	Object
}

// ensure creates an object, or applies edit to the one that exists. edit gets a shallow copy, so it may only assign
// whole fields, and reports whether it did.
func ensure[T any, P pointer[T]](set *v1alpha1.IngressDaemonSet, have, want P, edit func(P) bool) []Write {
	if have == nil {
		return []Write{{After: want.DeepCopyObject().(P)}}
	}
	edited := *have
	if !edit(&edited) && !unclaimed(set, have) {
		return nil
	}
	return change(set, have, func(after P) { *after = *(P(&edited).DeepCopyObject().(P)) })
}

// update sets a field, and reports whether that changed it.
func update[T any](field *T, value T) bool {
	changed := !Same(field, &value)
	*field = value
	return changed
}

func drop[T any, P pointer[T]](have P) []Write {
	if have == nil {
		return nil
	}
	return remove(have)
}
