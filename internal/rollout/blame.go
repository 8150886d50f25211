package rollout

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/internal/fleet"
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
func (p *planner) blame(n *node) party {
	if crash := n.crashLoop(); crash != nil {
		switch {
		case ofTheExitGuard(crash):
			return theController
		case p.lastGoodCrashesOn() != nil && n.Running.Name() != p.status.CurrentRevision:
			return bothRevisions
		}
		return theRevision
	}
	good := p.lastGood(n)
	if n.Running == nil || n.replicaFailure() != nil {
		return theRevision
	}
	change := n.Running.ChangeFrom(good)
	if rejection := n.rejection(); rejection != "" {
		return either(change.Setup && !ofTheNode(rejection))
	}
	i := slices.IndexFunc(n.Pods, func(pod *corev1.Pod) bool { return n.isNew(pod) && !fleet.Answering(pod) })
	switch {
	case i >= 0:
		return blameForPod(n.Pods[i], good, change, n.inFlight(), p.rolling.PullsAhead())
	case !slices.ContainsFunc(n.Pods, n.isNew):
		return theNode
	case p.podsAvailable(n) == nil && n.LastReport().VerifyFailure == nil && (!n.CheckerUp() || !n.checkerSeesPods()):
		return theController
	}
	return theRevision
}

func blameForPod(pod *corev1.Pod, good *revision.Variant, change *revision.Change, inFlight, pulled bool) party {
	if fleet.PodCondition(pod, corev1.PodScheduled).Status == corev1.ConditionFalse {
		// A node that is in no update had room for this very pod before.
		return either(change.Setup && inFlight)
	}
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		switch waiting := container.State.Waiting; {
		case waiting == nil || !cannotPull(waiting):
		case container.Name == prestop.WrapperContainer:
			return theController
		default:
			return either(!good.HasImage(container.Image))
		}
	}
	if settingUp(pod) {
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

func ofTheExitGuard(crash *fleet.Crash) bool { return crash.Container.Name == prestop.WrapperContainer }

// ofTheNode reports whether a kubelet's rejection is about the state of its node, and not about the pod.
func ofTheNode(rejection string) bool {
	return slices.ContainsFunc([]string{"OutOf", "Evicted", "Node", "Taint", "Unexpected"}, func(reason string) bool { return strings.HasPrefix(rejection, reason) })
}

// explainFailure says why a node's pods have failed, whose fault that is, and what would help. It is "" if they have not.
func (p *planner) explainFailure(n *node) string {
	why := p.podsFailed(n)
	if why == "" {
		return ""
	}
	switch p.blame(n) {
	case theNode:
		return fmt.Sprintf("the node is at fault, not the revision; mend it or make room on it, or run \"kubectl ids skip %s %s\": %s", p.Set.Name, n.Name, why)
	case bothRevisions:
		return p.bothFail(n) + ": " + why
	case theController:
		return fmt.Sprintf("the health checker or its image is at fault, not the revision; %s: %s", p.checkerAdvice(), why)
	default:
		return why
	}
}

// bothFail is the advice for a crash that a rollback does not cure.
func (p *planner) bothFail(n *node) string {
	shared := ""
	if good := p.lastGood(n); good != nil && n.Update != nil {
		if names := n.Update.SharedWith(good); len(names) > 0 {
			shared = strings.Join(names[:min(len(names), maxShared)], ", ") + ", and "
		}
	}
	return fmt.Sprintf("both revisions fail, %s and the last good one, %s, so look at what they share: %sthe services that they call. The pods recover once that is mended",
		p.status.UpdateRevision, p.status.CurrentRevision, shared)
}

// maxShared keeps that advice within a message.
const maxShared = 5
