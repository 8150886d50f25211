package controllers

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
)

// evictee is a serving proxy with its set and Node, as the guard reads and writes them.
type evictee struct {
	client.Client
	pod              corev1.Pod
	set              v1alpha1.IngressDaemonSet
	node             corev1.Node
	setErr, patchErr error
	patches          int
}

func newEvictee() *evictee {
	e := &evictee{}
	e.pod.Labels = map[string]string{v1alpha1.SetLabel: "edge", v1alpha1.ComponentLabel: v1alpha1.ComponentProxy}
	e.pod.Spec.NodeName = "a"
	e.set.Spec.HealthCheckNodePorts = []int32{10180}
	e.node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	return e
}

func (e *evictee) Get(_ context.Context, _ client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	switch into := into.(type) {
	case *corev1.Pod:
		e.pod.DeepCopyInto(into)
	case *corev1.Node:
		e.node.DeepCopyInto(into)
	case *v1alpha1.IngressDaemonSet:
		e.set.DeepCopyInto(into)
		return e.setErr
	}
	return nil
}

func (e *evictee) Patch(_ context.Context, pod client.Object, _ client.Patch, _ ...client.PatchOption) error {
	e.patches++
	e.pod.Annotations = pod.GetAnnotations()
	return e.patchErr
}

func (e *evictee) evictAt(now time.Time) admission.Response {
	return (&EvictionGuard{Client: e, Live: e, Clock: clocktesting.NewFakePassiveClock(now)}).Handle(context.Background(), admission.Request{})
}

func TestAnEvictionPassesWhereThereIsNothingToWaitFor(t *testing.T) {
	for why, arrange := range map[string]func(*evictee){
		"a checker":       func(e *evictee) { e.pod.Labels[v1alpha1.ComponentLabel] = v1alpha1.ComponentChecker },
		"unscheduled":     func(e *evictee) { e.pod.Spec.NodeName = "" },
		"finished":        func(e *evictee) { e.pod.Status.Phase = corev1.PodFailed },
		"terminating":     func(e *evictee) { e.pod.DeletionTimestamp = &metav1.Time{} },
		"a dead node":     func(e *evictee) { e.node.Status.Conditions = nil },
		"its set is gone": func(e *evictee) { e.setErr = apierrors.NewNotFound(schema.GroupResource{}, "edge") },
	} {
		e := newEvictee()
		arrange(e)
		assert.True(t, e.evictAt(time.Unix(1000, 0)).Allowed, why)
	}
}

func TestInDoubtAnEvictorIsToldToTryAgain(t *testing.T) {
	for why, arrange := range map[string]func(*evictee){
		"cannot tell whether": func(e *evictee) { e.setErr = errors.New("timeout") },
		"cannot ask for":      func(e *evictee) { e.patchErr = errors.New("timeout") },
	} {
		e := newEvictee()
		arrange(e)
		response := e.evictAt(time.Unix(1000, 0))
		assert.False(t, response.Allowed, why)
		assert.EqualValues(t, http.StatusTooManyRequests, response.Result.Code, why)
		assert.Contains(t, response.Result.Message, why)
	}
}

func TestAnEvictorThatRetriesKeepsItsRequestAliveWithFewWrites(t *testing.T) {
	e := newEvictee()
	const tries = 120
	for i := range tries {
		now := time.Unix(int64(1000+5*i), 0)
		assert.False(t, e.evictAt(now).Allowed)
		assert.Less(t, now.Sub(model.EvictionRequested(&e.pod)), model.EvictionRequestLifetime/2)
	}
	assert.Less(t, e.patches, tries/4)
}
