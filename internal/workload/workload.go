// Package workload says what runs on a node: which of its pods are new, whether they are available, and what keeps them
// from being so. Package render makes the writes that replace them.
package workload

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/internal/ledger"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/revision"
)

// Owner is what makes a node's pods: a Deployment of the set's, or the user's DaemonSet.
type Owner interface {
	// IsNew reports whether a pod was made from what the node runs, and is here to stay.
	IsNew(pod *corev1.Pod) bool
	// CanMake reports whether the node's pods can be replaced by those of a variant.
	CanMake(variant *revision.Variant) bool
	// CannotSurge says why a new pod can never start beside an old one, or returns "".
	CannotSurge() string
	// CanReserve reports whether new pods tolerate the taint that keeps their room for them.
	CanReserve() bool
	// Crowded reports whether a surge pod finds no room, and no old one may be removed to make some.
	Crowded() bool
	// Scaling reports whether the number of pods is about to change.
	Scaling() bool
	// Joined returns when the node got its first pods, and false if they may have been replaced since.
	Joined() (time.Time, bool)
	// Permit returns the number under which the ledger lets the pods be taken, or 0 if there are none to take. It changes
	// with any write that would make a write under that permit fail.
	Permit() int64

	// permitUsed reports whether a late write has come, so that the pods which still answer are about to go.
	permitUsed() bool
	// lagging reports whether Kubernetes has yet to act on what the owner asks for.
	lagging() bool
	// lastRejection returns what was noted of a pod that the kubelet rejected and that has gone since, or "".
	lastRejection() string
	kind() string
}

// Workload is one node's pods, and their owner.
type Workload struct {
	Owner
	draft *ledger.Draft
	node  *ledger.Node
}

// Of returns a node's workload.
func Of(draft *ledger.Draft, node *ledger.Node) Workload {
	if draft.DaemonSet != nil {
		return Workload{daemonSet{draft, node}, draft, node}
	}
	return Workload{deployment{draft, node}, draft, node}
}

// NewPod returns the first new pod that matches, or nil.
func (w Workload) NewPod(matches func(*corev1.Pod) bool) *corev1.Pod {
	if i := slices.IndexFunc(w.node.Pods, func(pod *corev1.Pod) bool { return w.IsNew(pod) && matches(pod) }); i >= 0 {
		return w.node.Pods[i]
	}
	return nil
}

// OldPod returns a pod that has yet to go, or nil. An owner's status ignores terminating pods, so this looks at pods.
func (w Workload) OldPod() *corev1.Pod {
	if len(w.node.Adopted) > 0 {
		return w.node.Adopted[0]
	}
	if i := slices.IndexFunc(w.node.Pods, func(pod *corev1.Pod) bool { return !w.IsNew(pod) }); i >= 0 {
		return w.node.Pods[i]
	}
	return nil
}

func (w Workload) oldPodStays() bool {
	return slices.ContainsFunc(w.node.Pods, func(pod *corev1.Pod) bool { return model.Live(pod) && !w.IsNew(pod) })
}

// Replaced reports whether no old pod is left but those that are on their way out beside a ready one.
func (w Workload) Replaced() bool {
	return w.OldPod() == nil || len(w.node.Adopted) == 0 && !w.oldPodStays() && w.node.HasOwnReadyPod()
}

// PodsFor returns how many pods of a variant the node should run. The spec's number may be meant for a newer revision
// that has given up its host port.
func (w Workload) PodsFor(variant *revision.Variant) int32 {
	if variant != nil && len(variant.HostPorts) > 0 {
		return 1
	}
	return model.PodsPerNode(w.draft.Spec, w.node.Object.Labels)
}

// CrashLoop returns a container of a new pod that keeps crashing, or nil.
func (w Workload) CrashLoop() *model.Crash {
	if pod := w.NewPod(func(pod *corev1.Pod) bool { return model.CrashLoop(pod) != nil }); pod != nil {
		return model.CrashLoop(pod)
	}
	return nil
}

// Rejection returns what the kubelet said when it last rejected the node's pod, or "" if another has been admitted since.
func (w Workload) Rejection() string {
	said := w.lastRejection()
	for _, pod := range w.node.Finished {
		if said == "" && w.IsNew(pod) {
			said = model.Rejection(pod)
		}
	}
	if said != "" && w.NewPod(model.Answering) != nil {
		return ""
	}
	return said
}
