package model

import (
	"iter"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const (
	// crashesToFail is how often a container must have crashed for that to be a loop.
	crashesToFail = 3
	// SteadyAfterRestart is the least time for which a container that has crashed must run again to count. With no
	// readiness probe, one that crashes in a loop is Ready for a moment each time.
	SteadyAfterRestart = 10 * time.Second
	// longestWatch bounds the wait for the next crash of a container that had run for long.
	longestWatch = 10 * time.Minute
)

// Crash is a container that has ended although it should not have.
type Crash struct {
	Pod       *corev1.Pod
	Container *corev1.ContainerStatus
}

// containerStatuses also says of each whether it is an init container's, which may end well.
func containerStatuses(pod *corev1.Pod) iter.Seq2[*corev1.ContainerStatus, bool] {
	return func(yield func(*corev1.ContainerStatus, bool) bool) {
		for list, statuses := range [][]corev1.ContainerStatus{pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses} {
			for i := range statuses {
				if !yield(&statuses[i], list == 0) {
					return
				}
			}
		}
	}
}

func down(container *corev1.ContainerStatus, init bool) bool {
	state := container.State
	return state.Waiting != nil && state.Waiting.Reason == "CrashLoopBackOff" || state.Terminated != nil && (!init || state.Terminated.ExitCode != 0)
}

// CrashLoop returns a container of a live pod that is down for the third time or more, or nil.
func CrashLoop(pod *corev1.Pod) *Crash {
	for container, init := range containerStatuses(pod) {
		if Live(pod) && down(container, init) && container.RestartCount+1 >= crashesToFail {
			return &Crash{pod, container}
		}
	}
	return nil
}

// Restart returns a container that has crashed and has yet to show that it will not again, or nil. It shows that by
// running twice as long as it did before. Until is when it will have, or zero while it is down.
func Restart(pod *corev1.Pod, now time.Time) (crash *Crash, until time.Time) {
	for container, init := range containerStatuses(pod) {
		last, running := container.LastTerminationState.Terminated, container.State.Running
		if down(container, init) {
			return &Crash{pod, container}, time.Time{}
		}
		// The runtime does not know why the containers of a node that has rebooted ended.
		if last != nil && running != nil && last.Reason != "Unknown" {
			watch := min(2*min(last.FinishedAt.Sub(last.StartedAt.Time), longestWatch), longestWatch)
			if until := running.StartedAt.Add(max(watch, SteadyAfterRestart)); now.Before(until) {
				return &Crash{pod, container}, until
			}
		}
	}
	return nil, time.Time{}
}

// Rejection returns what the kubelet said when it refused to admit a pod, or "".
func Rejection(pod *corev1.Pod) string {
	if pod.Status.Phase != corev1.PodFailed || !strings.HasPrefix(pod.Status.Message, "Pod was rejected") {
		return ""
	}
	return pod.Status.Reason + ": " + pod.Status.Message
}
