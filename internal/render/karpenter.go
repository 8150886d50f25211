package render

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
)

// karpenterLabel is on every Node that Karpenter manages.
const karpenterLabel = "karpenter.sh/nodepool"

// karpenterWrites gives proxy pods the checker's DaemonSet as a second owner, beside the ReplicaSet that controls them.
// Karpenter knows a daemon only by an owner of that kind, and would otherwise keep a node for the pod, or add one.
func karpenterWrites(s *model.Snapshot, intent *model.Intent) []Write {
	daemonSet := s.Shared.Checker
	if !intent.Present || s.Deleting() || daemonSet == nil || daemonSet.DeletionTimestamp != nil || intent.Node.Object.Labels[karpenterLabel] == "" {
		return nil
	}
	var writes []Write
	for _, pod := range intent.Node.Pods {
		if !model.Live(pod) || slices.ContainsFunc(pod.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.UID == daemonSet.UID }) {
			continue
		}
		owned := pod.DeepCopy()
		owned.OwnerReferences = append(owned.OwnerReferences,
			metav1.OwnerReference{APIVersion: appsv1.SchemeGroupVersion.String(), Kind: "DaemonSet", Name: daemonSet.Name, UID: daemonSet.UID})
		writes = append(writes, Write{Before: pod, After: owned})
	}
	return writes
}
