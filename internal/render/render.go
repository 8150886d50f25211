// Package render turns intents into the writes that bring the cluster in line with them. It is pure. At rest it returns
// none (promise 6): it compares only what it owns, so defaults and webhooks cannot start a write loop.
package render

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
)

// Object is any Kubernetes object.
type Object interface {
	metav1.Object
	runtime.Object
}

// Write creates After, deletes Before, or patches Before into After provided that it has not changed since.
type Write struct {
	Before, After Object
	// OtherName is the name to create After under if its own belongs to someone else.
	OtherName string
	// ViaStatus patches through the status subresource. That may change annotations, and unlike any other write it
	// leaves the generation alone and gives no mutating webhook a chance to change the pod template.
	ViaStatus bool
	// IfUnchanged makes a deletion depend on Before's version, as every patch does.
	IfUnchanged bool
	// GraceSeconds, if set, replaces a pod's own grace period.
	GraceSeconds *int64
	// Then, if set, returns the writes to make as soon as this one has succeeded. After is by then as it was stored.
	Then func() []Write
}

// Node returns the writes for one node. Each follows from the ledger alone, so their order does not matter.
func Node(s *model.Snapshot, intent *model.Intent) []Write {
	ownerWrites := ownPodWrites
	if s.DaemonSet != nil {
		ownerWrites = daemonPodWrites
	}
	return slices.Concat(ingressNodeWrites(s, intent), markWrites(s, intent), ownerWrites(s, intent), prePullWrites(s, intent), standInWrites(s, intent))
}

// ownPodWrites are those for a set with a template.
func ownPodWrites(s *model.Snapshot, intent *model.Intent) []Write {
	writes := slices.Concat(deploymentWrites(s, intent), karpenterWrites(s, intent))
	// A Deployment that recreates its pods starts none while a finished one lies about. A DaemonSet removes them too.
	for _, pod := range intent.Node.Finished {
		writes = append(writes, remove(pod)...)
	}
	if intent.RemoveAdopted {
		for _, pod := range intent.Node.Adopted {
			if model.Live(pod) && metav1.GetControllerOf(pod) == nil {
				writes = append(writes, Write{Before: pod})
			}
		}
	}
	return writes
}

func markWrites(s *model.Snapshot, intent *model.Intent) []Write {
	node := intent.Node.Object
	if node == nil {
		return nil
	}
	marks := model.SignalMarks(intent.Signals)
	if intent.Reserved {
		marks = append(marks, model.ReservedMark)
	}
	if marked := s.Remark(node, marks, intent.Checker); marked != nil {
		return []Write{{Before: node, After: marked}}
	}
	return nil
}

// childMeta takes nothing from the set's own labels and annotations: Argo CD and Helm would claim the child by them.
func childMeta(set *v1alpha1.IngressDaemonSet, name string) metav1.ObjectMeta {
	owner := metav1.NewControllerRef(set, v1alpha1.SetKind)
	// With no child to wait for, a foreground deletion becomes a background one, and the garbage collector stops
	// asking for what config/rbac/deletion-policy.yaml refuses it.
	owner.BlockOwnerDeletion = nil
	return metav1.ObjectMeta{
		Name:            name,
		Namespace:       set.Namespace,
		Labels:          map[string]string{v1alpha1.SetLabel: set.Name},
		OwnerReferences: []metav1.OwnerReference{*owner},
	}
}

func podLabels(set *v1alpha1.IngressDaemonSet, component string) map[string]string {
	return map[string]string{v1alpha1.SetLabel: set.Name, v1alpha1.ComponentLabel: component}
}

// unclaimed reports whether a child was left by an earlier set of this name, and should be taken back.
func unclaimed(set *v1alpha1.IngressDaemonSet, child metav1.Object) bool {
	return set.DeletionTimestamp == nil && !metav1.IsControlledBy(child, set)
}

// Same compares API values by meaning. It tries the quick comparison first, because it runs many times in every pass.
func Same[T any](a, b *T) bool { return reflect.DeepEqual(a, b) || equality.Semantic.DeepEqual(a, b) }

// change patches a copy of an object with edit, and makes it the set's.
func change[T Object](set *v1alpha1.IngressDaemonSet, before T, edit func(T)) []Write {
	if before.GetDeletionTimestamp() != nil {
		return nil
	}
	after := before.DeepCopyObject().(T)
	edit(after)
	if unclaimed(set, before) {
		after.SetOwnerReferences(childMeta(set, "").OwnerReferences)
	}
	return []Write{{Before: before, After: after}}
}

func remove(object Object) []Write {
	if object.GetDeletionTimestamp() != nil {
		return nil
	}
	return []Write{{Before: object}}
}
