package controllers

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/enforcement"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
)

// EvictionGuard refuses the eviction of a proxy and asks the loop to take its node out. The loop then removes the pod
// itself, so no eviction can slip in between a gate and the ledger, and the evictor's next try finds the pod going or
// gone. It keeps no state, so every manager can serve it.
type EvictionGuard struct {
	Client client.Writer
	Live   client.Reader
	Clock  clock.PassiveClock
}

// Handle answers one eviction.
func (g *EvictionGuard) Handle(ctx context.Context, request admission.Request) admission.Response {
	if request.Name == enforcement.ProbePod && dryRun(request) {
		return admission.Denied(enforcement.ProbeRefusal)
	}
	pod := &corev1.Pod{}
	if err := g.Live.Get(ctx, client.ObjectKey{Namespace: request.Namespace, Name: request.Name}, pod); apierrors.IsNotFound(err) {
		return admission.Allowed("")
	} else if err != nil {
		return tryAgain("cannot read the pod: %v", err)
	}
	set, err := g.guardian(ctx, pod)
	if err != nil {
		return tryAgain("cannot tell whether a load balancer still sends to this pod: %v", err)
	}
	if set == nil {
		return admission.Allowed("")
	}
	// A pod that is going already is annotated too, so that its successor does not put a drained node back.
	if now := g.Clock.Now(); !dryRun(request) && now.Sub(model.EvictionRequested(pod)) > model.EvictionRequestLifetime/4 {
		patch := client.MergeFrom(pod.DeepCopy())
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, v1alpha1.EvictionAnnotation, now.UTC().Format(time.RFC3339))
		if err := g.Client.Patch(ctx, pod, patch); client.IgnoreNotFound(err) != nil {
			return tryAgain("cannot ask for the node to be detached: %v", err)
		}
	}
	if !model.Live(pod) {
		return admission.Allowed("")
	}
	progress := ""
	if entry := set.Status.Node(pod.Spec.NodeName); entry != nil {
		progress = fmt.Sprintf("; it waits for %s: %s", entry.WaitingFor, entry.Message)
	}
	return tryAgain("IngressDaemonSet %s is taking %s out of the load balancer first%s", set.Name, pod.Spec.NodeName, progress)
}

// guardian returns the set that must clear the pod's node, or nil if there is nothing to wait for. A set with no signal
// does so too: the pod's successor would tolerate the cordon, and the drain would never end.
func (g *EvictionGuard) guardian(ctx context.Context, pod *corev1.Pod) (*v1alpha1.IngressDaemonSet, error) {
	// In mid-handover a drain may find no pod but the stand-in.
	if component := pod.Labels[v1alpha1.ComponentLabel]; component != v1alpha1.ComponentProxy && component != v1alpha1.ComponentStandIn ||
		pod.Labels[v1alpha1.SetLabel] == "" || pod.Spec.NodeName == "" || model.Finished(pod) {
		return nil, nil
	}
	set, node := &v1alpha1.IngressDaemonSet{}, &corev1.Node{}
	if err := g.Live.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: pod.Labels[v1alpha1.SetLabel]}, set); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	if err := g.Live.Get(ctx, client.ObjectKey{Name: pod.Spec.NodeName}, node); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	if !model.NodeReady(node) {
		return nil, nil
	}
	return set, nil
}

// dryRun looks inside the Eviction too, which is where "kubectl drain --dry-run=server" says so.
func dryRun(request admission.Request) bool {
	var eviction policyv1.Eviction
	inside := json.Unmarshal(request.Object.Raw, &eviction) == nil && eviction.DeleteOptions != nil && len(eviction.DeleteOptions.DryRun) > 0
	return inside || ptr.Deref(request.DryRun, false)
}

// tryAgain answers as a PodDisruptionBudget does, which every evictor knows to retry.
func tryAgain(format string, args ...any) admission.Response {
	response := admission.Denied(fmt.Sprintf(format, args...))
	response.Result.Code, response.Result.Reason = http.StatusTooManyRequests, metav1.StatusReasonTooManyRequests
	return response
}
