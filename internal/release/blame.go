package release

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/prestop"
	"github.com/mumoshu/ingress-daemonset-controller/internal/revision"
)

// party is who is at fault when a node's pods do not work. Only a revision's own faults fail it.
type party int

const (
	theRevision party = iota
	// theNode includes what the node depends on: its room, its network, the registry, Kubernetes' controllers.
	theNode
	// bothRevisions means that the last good one crashes too.
	bothRevisions
	// theController is the health checker and the exit guard.
	theController
)

// blame is for a node whose pods have failed. It goes by what the revision changes: a pod that gets no further than the
// last good revision's would have was not stopped by anything new.
func (n *Node) blame() party {
	r := n.release
	if crash := n.Workload.CrashLoop(); crash != nil {
		switch {
		case ofTheExitGuard(crash):
			return theController
		case r.LastGoodCrashesOn() != nil && n.Running.Name() != r.Status.CurrentRevision:
			return bothRevisions
		}
		return theRevision
	}
	good := n.LastGood()
	if n.Running == nil || model.ReplicaFailure(n.Deployment) != nil {
		return theRevision
	}
	change := n.Running.ChangeFrom(good)
	if rejection := n.Workload.Rejection(); rejection != "" {
		return either(change.Setup && !ofTheNode(rejection))
	}
	switch pod := n.Workload.NewPod(func(pod *corev1.Pod) bool { return !model.Answering(pod) }); {
	case pod != nil:
		return blameForPod(pod, good, change, n.InFlight(), r.Rolling.PullsAhead())
	case !slices.ContainsFunc(n.Pods, n.Workload.IsNew):
		return theNode
	case n.Workload.Unavailable() == "" && n.LastReport().VerifyFailure == nil && (!n.CheckerUp() || !checkerSeesPods(n, n.Report())):
		return theController
	}
	return theRevision
}

func blameForPod(pod *corev1.Pod, good *revision.Variant, change *revision.Change, inFlight, pulled bool) party {
	if model.PodCondition(pod, corev1.PodScheduled).Status == corev1.ConditionFalse {
		// A node that is in no update had room for this very pod before.
		return either(change.Setup && inFlight)
	}
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		switch {
		case !model.CannotPull(container.State.Waiting):
		case container.Name == prestop.WrapperContainer:
			return theController
		default:
			return either(!good.HasImage(container.Image))
		}
	}
	if model.SettingUp(pod) {
		return either(change.Setup || len(change.Pulls) > 0 && !pulled)
	}
	return theRevision
}

func either(revisionsFault bool) party {
	if revisionsFault {
		return theRevision
	}
	return theNode
}

func ofTheExitGuard(crash *model.Crash) bool { return crash.Container.Name == prestop.WrapperContainer }

// ofTheNode reports whether a kubelet's rejection is about the state of its node, and not about the pod.
func ofTheNode(rejection string) bool {
	return slices.ContainsFunc([]string{"OutOf", "Evicted", "Node", "Taint", "Unexpected"}, func(reason string) bool { return strings.HasPrefix(rejection, reason) })
}

// ExplainFailure says why a node's pods have failed, whose fault that is, and what would help. It is "" if they have not.
func (n *Node) ExplainFailure() string {
	r, why := n.release, n.PodsFailed()
	if why == "" {
		return ""
	}
	switch n.blame() {
	case theNode:
		return fmt.Sprintf("the node is at fault, not the revision; mend it or make room on it, or run \"kubectl ids skip %s %s\": %s", r.Set.Name, n.Name, why)
	case bothRevisions:
		return n.BothFail() + ": " + why
	case theController:
		return fmt.Sprintf("the health checker or its image is at fault, not the revision; %s: %s", r.CheckerAdvice(), why)
	default:
		return why
	}
}

// BothFail is the advice for a crash that a rollback does not cure.
func (n *Node) BothFail() string {
	const maxShared = 5
	r, shared := n.release, ""
	if good := n.LastGood(); good != nil && n.Update != nil {
		if names := n.Update.SharedWith(good); len(names) > 0 {
			shared = strings.Join(names[:min(len(names), maxShared)], ", ") + ", and "
		}
	}
	return fmt.Sprintf("both revisions fail, %s and the last good one, %s, so look at what they share: %sthe services that they call. The pods recover once that is mended",
		r.Status.UpdateRevision, r.Status.CurrentRevision, shared)
}
