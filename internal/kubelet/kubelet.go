// Package kubelet fetches what a kubelet knows of a pod and its status does not show: warnings, and a container's log.
package kubelet

import (
	"context"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/text"
)

const (
	warningValidFor = 10 * time.Second
	// logTimeout is short because a rollback waits for the log.
	logTimeout = 3 * time.Second
	// These bound what a set's status keeps. What is read is bounded too, since the limit on bytes cuts off the end.
	logLines, lineLength, maxLogSize = 20, 200, 1 << 20
)

// LastWarning answers with the newest warning about a pod or a DaemonSet. The message is empty if there is none.
func LastWarning(ctx context.Context, live client.Reader, object *metav1.ObjectMeta) model.Answer {
	var events corev1.EventList
	err := live.List(ctx, &events, client.InNamespace(object.Namespace), client.MatchingFields{"involvedObject.uid": string(object.UID), "type": corev1.EventTypeWarning})
	// Those about volumes and the sandbox start with Failed, and tell why a pod gets no further.
	warnings := slices.DeleteFunc(events.Items, func(event corev1.Event) bool {
		return !strings.HasPrefix(event.Reason, "Failed") || event.Reason == "FailedScheduling"
	})
	if len(warnings) == 0 {
		return model.Answer{OK: err == nil, ValidFor: warningValidFor}
	}
	last := slices.MaxFunc(warnings, func(a, b corev1.Event) int { return a.LastTimestamp.Compare(b.LastTimestamp.Time) })
	return model.Answer{OK: true, Message: last.Reason + ": " + last.Message, ValidFor: warningValidFor}
}

// Logs reads containers' logs through the API server.
type Logs struct{ Pods corev1client.PodsGetter }

// Tail answers with the last lines of a crashed container, as plain text, or with one line that says why it cannot.
func (l Logs) Tail(ctx context.Context, crash *model.Crash) model.Answer {
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	log, err := l.Pods.Pods(crash.Pod.Namespace).GetLogs(crash.Pod.Name, &corev1.PodLogOptions{
		Container: crash.Container.Name, Previous: crash.Container.State.Terminated == nil, TailLines: new(int64(logLines)), LimitBytes: new(int64(maxLogSize)),
	}).DoRaw(ctx)
	if err != nil {
		return model.Answer{Lines: lastLines("the log could not be read: " + err.Error())}
	}
	return model.Answer{OK: true, Lines: lastLines(string(log))}
}

func lastLines(log string) (lines []string) {
	for line := range strings.Lines(log) {
		lines = append(lines, strings.TrimRight(text.Plain(text.Clip(line, lineLength)), " "))
	}
	return lines[max(0, len(lines)-logLines):]
}
