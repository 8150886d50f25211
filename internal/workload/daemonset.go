package workload

import (
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/ledger"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/revision"
)

// daemonSet is the user's DaemonSet on one node. Its pod is replaced by deleting it.
type daemonSet struct {
	draft *ledger.Draft
	node  *ledger.Node
}

func (d daemonSet) IsNew(pod *corev1.Pod) bool {
	return model.Live(pod) && d.draft.RevisionOf(pod).With("") == d.node.Running
}

// CanMake holds only for the newest template, so there is no rollback.
func (d daemonSet) CanMake(variant *revision.Variant) bool {
	return d.draft.Problem == "" && variant.Same(d.node.Update)
}

func (daemonSet) CannotSurge() string {
	return "the DaemonSet starts no pod until the old one has gone"
}
func (daemonSet) CanReserve() bool          { return false }
func (daemonSet) Crowded() bool             { return false }
func (daemonSet) Scaling() bool             { return false }
func (daemonSet) Joined() (time.Time, bool) { return time.Time{}, false }
func (daemonSet) permitUsed() bool          { return false }
func (daemonSet) lagging() bool             { return false }
func (daemonSet) lastRejection() string     { return "" }
func (daemonSet) kind() string              { return "DaemonSet" }

// Permit leaves out the pod's resourceVersion, or each of the kubelet's reports would cost a write to the ledger.
func (d daemonSet) Permit() int64 {
	i := slices.IndexFunc(d.node.Pods, model.Live)
	if i < 0 {
		return 0
	}
	pod := d.node.Pods[i]
	number, _ := strconv.ParseInt(v1alpha1.Hash(string(pod.UID), pod.Annotations[v1alpha1.FenceAnnotation]), 16, 64) // A hash is ten hex digits.
	return 1 + number
}
