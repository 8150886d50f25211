package status

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/alarm"
	"github.com/mumoshu/ingress-daemonset-controller/internal/gate"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/release"
)

// Blockers returns what keeps the set as a whole from rolling, worst first.
func Blockers(r *release.Release) []*State {
	return slices.DeleteFunc([]*State{unusableSpec(r), portTrouble(r), stoppedRollout(r)}, func(s *State) bool { return s == nil })
}

func unusableSpec(r *release.Release) *State {
	switch {
	case r.Problem != "":
		return stalled(v1alpha1.ReasonInvalidSpec, r.Problem)
	case r.Refusal != "":
		return stalled(v1alpha1.ReasonWriteRefused, r.Refusal)
	case r.Placed == 0:
		return stalled(v1alpha1.ReasonNoNodesSelected, "no node matches spec.nodeSelector and the template's selector, affinity and tolerations, so nothing is removed: correct them, or delete the set")
	}
	return nil
}

func portTrouble(r *release.Release) *State {
	for _, n := range r.Nodes {
		if n.Conflict != "" {
			return stalled(v1alpha1.ReasonPortConflict, n.Conflict)
		}
		if w := gate.PortsHeld(n.Name, n.LastReport()); w != nil && n.Eligible() && r.Signals.Checker {
			return stalled(w.Stall(), w.Message)
		}
	}
	return nil
}

func stoppedRollout(r *release.Release) *State {
	switch halt, failure := r.Status.Halt, r.Status.Failure; {
	case halt != nil && r.Failed():
		return stalled(halt.Reason, "revision "+r.Status.FailedRevision+" is being rolled back, and "+halt.Message+" to go on with that")
	case halt != nil:
		return stalled(halt.Reason, halt.Message)
	case failure != nil:
		if n := r.LastGoodCrashesOn(); n != nil {
			return stalled(failure.Reason, fmt.Sprintf("%s; then run \"kubectl ids retry %s\". On %s, %s", n.BothFail(), r.Set.Name, n.Name, model.DescribePod(n.Workload.CrashLoop().Pod)))
		}
		return stalled(failure.Reason, fmt.Sprintf("%s. %s, or run \"kubectl ids retry %s\"", failure.Message, r.WayBack(), r.Set.Name))
	case r.Canary.Blocks():
		return stalled(r.Canary.Stall(), r.Canary.Message)
	}
	return nil
}

// brokenChecker reports a checker that does not start, even while the one before it still answers, or is missing.
func brokenChecker(r *release.Release, n *release.Node) *State {
	broken := func(format string, args ...any) *State {
		return stalled(v1alpha1.ReasonCheckerUnavailable, n.Name+": "+fmt.Sprintf(format, args...)+r.CheckerAdvice())
	}
	since := n.ReadySince()
	for _, pod := range n.Checkers {
		since = alarm.Latest(since, model.ReadinessChanged(pod))
		switch unpulled := func(c corev1.ContainerStatus) bool { return model.CannotPull(c.State.Waiting) }; {
		case !model.Live(pod) || model.Answering(pod):
		case slices.ContainsFunc(pod.Status.ContainerStatuses, unpulled) || model.CrashLoop(pod) != nil:
			return broken("its health checker does not start: %s; correct healthChecker, or ", model.DescribePod(pod))
		case r.Reached(since.Add(gate.CheckerPatience)):
			return broken("its health checker is not up: %s; ", model.DescribePod(pod))
		}
	}
	if !r.Signals.Checker || n.Entry != nil || !n.Deployed() || n.IngressNode == nil || n.CheckerUp() && n.LastReport().Verdict != "" {
		return nil
	}
	// A checker that is gone leaves no time behind, but it was well for as long as the set was Ready.
	if since = alarm.Latest(since, notReadySince(r), n.IngressNode.CreationTimestamp.Time); r.Reached(since.Add(gate.CheckerPatience)) {
		return broken("no health checker is up; ")
	}
	return nil
}

func notReadySince(r *release.Release) time.Time {
	if ready := meta.FindStatusCondition(r.Status.Conditions, v1alpha1.ConditionReady); ready != nil && ready.Status != metav1.ConditionTrue {
		return ready.LastTransitionTime.Time
	}
	return r.Now
}

// missingDaemonPod reports a node to which the user's DaemonSet gives no pod. A DaemonSet has no condition for that.
func missingDaemonPod(r *release.Release, n *release.Node) *State {
	if r.DaemonSet.Generation() == 0 || n.InFlight() || slices.ContainsFunc(n.Pods, model.Live) {
		return nil
	}
	if pod := n.Workload.OldPod(); pod != nil {
		if w := n.Workload.AwaitExit(n.Name + ": pod " + pod.Name + " has yet to exit"); w.Blocks() {
			return stalled(w.Stall(), w.Advised().Message)
		}
		r.Clock.Set(pod.DeletionTimestamp.Add(r.Spec.ProgressDeadline()))
		return nil
	}
	if object := r.DaemonSet.Object; r.Reached(notReadySince(r).Add(r.Spec.ProgressDeadline())) {
		if answer, _ := r.Ask(model.Question{ID: "warning/" + string(object.UID), Warning: &object.ObjectMeta}); answer.Message != "" {
			return stalled(v1alpha1.ReasonPodsNotReady, fmt.Sprintf("%s: the DaemonSet %s makes no pod; mend what Kubernetes reports: %s", n.Name, object.Name, answer.Message))
		}
	}
	return nil
}

// brokenPods reports a node that is in no rollout and is past waiting for.
func brokenPods(_ *release.Release, n *release.Node) *State {
	if n.Entry == nil && n.Deployed() && (n.Out != "" || n.OnTrial()) {
		if why := n.ExplainFailure(); why != "" {
			return stalled(v1alpha1.ReasonPodsNotReady, n.Name+": "+why)
		}
	}
	return nil
}

// refusedPod reports a node in no rollout whose checker has long kept it out, although its pod is ready.
func refusedPod(r *release.Release, n *release.Node) *State {
	own := slices.IndexFunc(n.Pods, model.Answering)
	if n.Entry != nil || own < 0 || n.Out == "" || !n.Refused() {
		return nil
	}
	pod := n.Pods[own]
	if !r.Reached(alarm.Latest(model.ReadinessChanged(pod), notReadySince(r)).Add(r.Spec.ProgressDeadline())) {
		return nil
	}
	return stalled(v1alpha1.ReasonPodsNotReady, fmt.Sprintf("%s: pod %s is ready, but %s; see whether the pod accepts connections on its traffic ports, and mend or revert the template",
		n.Name, pod.Name, n.Out))
}

// stuckStandIn reports a stand-in that the checker does not release, long after the node's own pod became ready.
func stuckStandIn(r *release.Release, n *release.Node) *State {
	standIn, own := slices.IndexFunc(n.StandIns, model.Live), slices.IndexFunc(n.Pods, model.Answering)
	if n.Entry != nil || standIn < 0 || own < 0 {
		return nil
	}
	pod := n.StandIns[standIn]
	since := alarm.Latest(pod.CreationTimestamp.Time, model.ReadinessChanged(n.Pods[own]))
	if !r.Reached(since.Add(r.AvailableWithin() + gate.CheckerPatience)) {
		return nil
	}
	return stalled(v1alpha1.ReasonCheckerUnavailable, fmt.Sprintf("%s: the health checker keeps clients with the stand-in %s; see whether the node's own pod accepts connections, or %s",
		n.Name, pod.Name, r.CheckerAdvice()))
}
