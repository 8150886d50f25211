package workload

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/alarm"
	"github.com/mumoshu/ingress-daemonset-controller/internal/gate"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/text"
)

// setupPatience is how long the kubelet may take to set a pod up before its events are looked at.
const setupPatience = 10 * time.Second

// Unavailable says why the new pods are not all available, or returns "".
func (w Workload) Unavailable() string {
	n := w.node
	if !n.Deployed() {
		return "it has no Deployment yet"
	}
	var available int32
	for _, pod := range n.Pods {
		if w.IsNew(pod) && w.Available(pod) {
			available++
		}
	}
	wanted := w.PodsFor(n.Running)
	if available >= wanted && !w.lagging() {
		return ""
	}
	why := fmt.Sprintf("%d of %d available", available, wanted)
	if rejection := w.Rejection(); rejection != "" {
		return why + ": the kubelet rejects the pod: " + rejection
	} else if failure := model.ReplicaFailure(n.Deployment); failure != nil {
		return why + ": " + failure.Message
	} else if pod := w.NewPod(func(pod *corev1.Pod) bool { return !w.Available(pod) }); pod != nil {
		return why + ": " + model.DescribePod(pod) + text.Aside(w.WarningAbout(pod))
	} else if w.lagging() && n.Replicas() > 0 {
		return why + ": Kubernetes has yet to take in the last change to its Deployment"
	}
	return why
}

// Available overlooks the readiness gates of a stand-in, and of any pod while the node is detached, since one may wait
// for the load balancer to have the node.
func (w Workload) Available(pod *corev1.Pod) bool {
	ready := model.PodCondition(pod, corev1.PodReady)
	if w.node.Signalled() && model.Gated(pod) || pod == w.node.StandIn() {
		ready = model.PodCondition(pod, corev1.ContainersReady)
	}
	steady := w.draft.Spec.MinReadySeconds.Duration()
	if slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.RestartCount > 0 }) {
		steady = max(steady, model.SteadyAfterRestart)
	}
	return ready.Status == corev1.ConditionTrue && (steady == 0 || w.draft.Reached(ready.LastTransitionTime.Add(steady)))
}

// WarningAbout quotes the kubelet on a pod that it is slow to set up, or returns "".
func (w Workload) WarningAbout(pod *corev1.Pod) string {
	if !model.SettingUp(pod) || !w.draft.Reached(pod.CreationTimestamp.Add(setupPatience)) {
		return ""
	}
	answer, _ := w.draft.Ask(model.Question{ID: "warning/" + string(pod.UID), Warning: &pod.ObjectMeta})
	return answer.Message
}

// UnavailableSince returns when the progress deadline began to run, or the zero time if it does not.
func (w Workload) UnavailableSince() (since time.Time) {
	n := w.node
	if n.In(v1alpha1.NodeUpdating) {
		return ptr.Deref(n.Entry.Times.Replacing, metav1.MicroTime{}).Time
	}
	if len(n.Adopted) > 0 && n.HasReadyPod() {
		return time.Time{}
	}
	if failure := model.ReplicaFailure(n.Deployment); failure != nil {
		since = failure.LastTransitionTime.Time
	}
	for _, pod := range n.Pods {
		switch {
		case !model.Live(pod) && n.Running.BindsNode():
			return time.Time{} // No new pod can start until it has let go of the node's ports.
		case !w.IsNew(pod): // Neither the age nor the health of an old pod says anything about the new ones.
		case model.Answering(pod) && (!model.Gated(pod) || n.Signalled()):
			return time.Time{}
		default:
			since = alarm.Latest(since, model.ReadinessChanged(pod), model.PodCondition(pod, corev1.PodScheduled).LastTransitionTime.Time)
		}
	}
	if since.IsZero() {
		return since
	}
	if n.InFlight() && n.Entry.Times.Released != nil {
		since = alarm.Latest(since, n.Entry.Times.Released.Time) // A readiness gate may have waited for the node's return.
	}
	return alarm.Latest(since, n.ReadySince()) // A pod that was down with its node gets the whole deadline once the node is back.
}

// AwaitExit waits for the pods that are to go. The progress deadline runs from the end of their grace period.
func (w Workload) AwaitExit(what string) *gate.Wait {
	reason, pod := gate.For(v1alpha1.GatePods, "%s", what), w.OldPod()
	if pod == nil || model.Live(pod) {
		return reason.StallsAfter(w.draft.Spec.ProgressDeadline(), v1alpha1.ReasonPodsNotReady, "see the "+w.kind()+" and the controller manager")
	}
	return reason.StallsAt(pod.DeletionTimestamp.Add(w.draft.Spec.ProgressDeadline()), w.draft.Now, v1alpha1.ReasonPodsNotReady,
		"that is long after its grace period: see its finalizers and the node's kubelet")
}
