// Package controllers holds the loop, and the webhook that turns an eviction into a request to that loop.
package controllers

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/background"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/render"
	"github.com/mumoshu/ingress-daemonset-controller/internal/status"
)

// staleRetry is how soon a pass is repeated after it acted on an object that had changed. The change's own event
// usually comes first, but a Node's heartbeat sends none.
const staleRetry = 50 * time.Millisecond

// Reconciler runs the loop for every set: snapshot, plan, write the status, and then what the status permits.
type Reconciler struct {
	// Client reads from a cache, and Live does not.
	Client client.Client
	Live   client.Reader
	// CachedPods is the cache of the pods of a set's workloadRef, as in snapshot.Reader.
	CachedPods func(set client.ObjectKey, daemonSet *appsv1.DaemonSet) ([]*corev1.Pod, bool)
	// Namespaces, unless empty, are the only ones whose sets are served.
	Namespaces []string
	Policy     model.Policy
	Clock      clock.PassiveClock
	Events     events.EventRecorder
	// CallDriver, Query, ReadLog and TestPath reach what the clients above cannot.
	CallDriver func(ctx context.Context, recordID string, node *v1alpha1.IngressNode) model.Answer
	Query      func(ctx context.Context, query string) model.Answer
	ReadLog    func(ctx context.Context, crash *model.Crash) model.Answer
	TestPath   func(ctx context.Context, targets []v1alpha1.Endpoint)
	// CheckAdmission is needed only if the Policy asks for it.
	CheckAdmission func(ctx context.Context) model.Answer
	// Spawn runs a slow call in the background, and Enqueue asks for another pass over a set.
	Spawn   func(func())
	Enqueue func(client.ObjectKey)
	// Workers is how many nodes are read or written at once.
	Workers int

	memories sync.Map // Of *memory, by client.ObjectKey.
}

// memory is what saves work between passes over one set. No promise depends on it.
type memory struct {
	runner *background.Runner
	digest *model.Digest
	// notBefore is the earliest time for the next pass.
	notBefore time.Time
	// refusal is what the API server said when it last refused a write.
	refusal string
	// overwritten holds the versions of objects that the last pass replaced. A cache that still shows one is behind.
	overwritten map[version]bool
}

// Reconcile makes one pass over a set.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	if len(r.Namespaces) > 0 && !slices.Contains(r.Namespaces, request.Namespace) {
		return reconcile.Result{}, nil // A Node can carry the marks of any set.
	}
	if early := r.memoryOf(request.NamespacedName).notBefore.Sub(r.Clock.Now()); early > 0 {
		return reconcile.Result{RequeueAfter: early}, nil
	}
	wake, err := r.pass(ctx, request.NamespacedName)
	switch {
	case onlyStale(err):
		return reconcile.Result{RequeueAfter: staleRetry}, nil
	case err != nil || wake.IsZero():
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: max(time.Millisecond, wake.Sub(r.Clock.Now()))}, nil
}

func (r *Reconciler) pass(ctx context.Context, key client.ObjectKey) (wake time.Time, err error) {
	// The ledger is always read live: acting on an older one could undo a step that the newer one relies on (promise 4).
	set := &v1alpha1.IngressDaemonSet{}
	if err := r.Live.Get(ctx, key, set); apierrors.IsNotFound(err) {
		r.memories.Delete(key)
		forgetMetrics(key)
		return time.Time{}, r.sweep(ctx, key)
	} else if err != nil {
		return time.Time{}, err
	}
	if set.DeletionTimestamp == nil && !controllerutil.ContainsFinalizer(set, v1alpha1.Finalizer) {
		if err := r.editFinalizer(ctx, set, controllerutil.AddFinalizer); err != nil {
			return time.Time{}, err
		}
	}

	memory := r.memoryOf(key)
	snapshot, decision, err := r.decide(ctx, set, memory)
	if err != nil {
		return time.Time{}, err
	}
	recordCheckers(snapshot)
	writer := r.newWriter(set, memory)
	if err := writer.inOrder(ctx, render.NewRevisions(snapshot)); err != nil {
		return time.Time{}, r.reportRefusal(ctx, set, snapshot.DaemonSet.Generation(), err)
	}
	if err := r.writeStatus(ctx, set, &decision.Status); err != nil {
		return time.Time{}, err
	}
	nextQuestion := memory.runner.Ask(decision.Questions, func(question model.Question) model.Answer {
		return r.answer(context.WithoutCancel(ctx), set, question)
	})

	err = writer.apply(ctx, snapshot, decision)
	memory.notBefore = r.Clock.Now().Add(gatherTime(&decision.Status, set.Spec.Signals()))
	if refusal := refusalIn(err); refusal != memory.refusal && (refusal != "" || err == nil) {
		memory.refusal = refusal
		r.Enqueue(key)
	}
	if err == nil && decision.Finished {
		return time.Time{}, client.IgnoreNotFound(r.editFinalizer(ctx, set.DeepCopy(), controllerutil.RemoveFinalizer))
	}
	return earliest(decision.Wake, nextQuestion), err
}

func (r *Reconciler) memoryOf(key client.ObjectKey) *memory {
	if known, ok := r.memories.Load(key); ok {
		return known.(*memory)
	}
	fresh := &memory{runner: &background.Runner{Clock: r.Clock, Spawn: r.Spawn, Answered: func() { r.Enqueue(key) }}}
	r.memories.Store(key, fresh) // No other pass over this set is under way.
	return fresh
}

func (r *Reconciler) editFinalizer(ctx context.Context, set *v1alpha1.IngressDaemonSet, edit func(client.Object, string) bool) error {
	before := set.DeepCopy()
	if !edit(set, v1alpha1.Finalizer) {
		return nil
	}
	return r.Client.Patch(ctx, set, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

// writeStatus succeeds only if nobody has changed the set since it was read, so the ledger has one line of history.
func (r *Reconciler) writeStatus(ctx context.Context, set *v1alpha1.IngressDaemonSet, status *v1alpha1.IngressDaemonSetStatus) error {
	before := set.Status
	if !render.Same(&before, status) {
		next := &v1alpha1.IngressDaemonSet{ObjectMeta: *set.ObjectMeta.DeepCopy(), Status: *status.DeepCopy()}
		if err := r.Client.Status().Update(ctx, next); err != nil {
			return err
		}
		set.ResourceVersion = next.ResourceVersion
		r.announce(ctx, set, &before, status)
	}
	recordState(set, status)
	return nil
}

// reportRefusal stalls a set whose revision cannot be stored, and for which no plan can therefore be.
func (r *Reconciler) reportRefusal(ctx context.Context, set *v1alpha1.IngressDaemonSet, workloadGeneration int64, err error) error {
	if refusal := refusalIn(err); refusal != "" {
		stalled := status.Stall(set, v1alpha1.ReasonWriteRefused, refusal, r.Clock.Now())
		stalled.ObservedWorkloadGeneration = workloadGeneration
		return errors.Join(err, r.writeStatus(ctx, set, &stalled))
	}
	return err
}

func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
