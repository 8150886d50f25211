package controllers

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/render"
	"github.com/mumoshu/ingress-daemonset-controller/internal/rollout"
)

var errNameTaken = errors.New("an object of that name exists and is not this set's: rename or delete it, or rename the set")

// version identifies one state of one object.
type version struct {
	uid             types.UID
	resourceVersion string
}

// writer makes one pass's writes.
type writer struct {
	*Reconciler
	set    *v1alpha1.IngressDaemonSet
	memory *memory

	mu          sync.Mutex
	overwritten map[version]bool
}

func (r *Reconciler) newWriter(set *v1alpha1.IngressDaemonSet, memory *memory) *writer {
	return &writer{Reconciler: r, set: set, memory: memory, overwritten: map[version]bool{}}
}

// apply makes every write that follows from a stored decision. One that fails holds up no other node.
func (w *writer) apply(ctx context.Context, snapshot *model.Snapshot, decision *rollout.Decision) error {
	var writes []render.Write
	for i := range decision.Intents {
		writes = append(writes, render.Node(snapshot, &decision.Intents[i])...)
	}
	writes = append(writes, render.DisruptionBudget(snapshot, decision.Intents, decision.Status.DesiredNodes)...)
	writes = append(writes, render.History(snapshot, &decision.Status, decision.Fallback)...)
	err := errors.Join(
		w.inOrder(ctx, render.Checker(snapshot, decision.Intents)),
		inParallel(w.Workers, writes, func(write render.Write) error { return w.write(ctx, write) }),
	)
	w.memory.overwritten = w.overwritten
	return err
}

func (w *writer) inOrder(ctx context.Context, writes []render.Write) error {
	for _, write := range writes {
		if err := w.write(ctx, write); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) write(ctx context.Context, write render.Write) error {
	if write.Before == nil {
		return describe("creating", write.After, w.create(ctx, write))
	}
	before := version{write.Before.GetUID(), write.Before.GetResourceVersion()}
	var err error
	switch {
	case w.memory.overwritten[before]: // The event of our last write to it is on its way, and brings another pass.
	case write.After == nil:
		options := &client.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &before.uid}, GracePeriodSeconds: write.GraceSeconds}
		if write.IfUnchanged {
			options.Preconditions.ResourceVersion = &before.resourceVersion
		}
		err = describe("deleting", write.Before, w.Client.Delete(ctx, write.Before, options))
	default:
		if err = describe("changing", write.Before, w.patch(ctx, write)); write.After.GetResourceVersion() == before.resourceVersion {
			return err
		}
		if err == nil && write.Then != nil {
			err = w.inOrder(ctx, write.Then())
		}
	}
	if err == nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.overwritten[before] = true
	}
	return err
}

func (w *writer) patch(ctx context.Context, write render.Write) error {
	patch := client.MergeFromWithOptions(write.Before, client.MergeFromWithOptimisticLock{})
	if write.ViaStatus {
		return w.Client.Status().Patch(ctx, write.After, patch)
	}
	return w.Client.Patch(ctx, write.After, patch)
}

// create takes an object that exists already for ours, seen late by the cache, only after looking at it.
func (w *writer) create(ctx context.Context, write render.Write) error {
	object := write.After
	err := w.Client.Create(ctx, object)
	if !apierrors.IsAlreadyExists(err) {
		return err
	}
	existing := reflect.New(reflect.TypeOf(object).Elem()).Interface().(client.Object)
	if err := w.Live.Get(ctx, client.ObjectKeyFromObject(object), existing); err != nil {
		return err
	}
	switch {
	case existing.GetLabels()[v1alpha1.SetLabel] == w.set.Name && existing.GetAnnotations()[v1alpha1.NodeAnnotation] == object.GetAnnotations()[v1alpha1.NodeAnnotation]:
		return nil
	case existing.GetLabels()[v1alpha1.SetLabel] == "" && metav1.IsControlledBy(existing, w.set):
		// Someone took our label off, which hides the object from the cache.
		patch := client.MergeFrom(existing.DeepCopyObject().(client.Object))
		existing.SetLabels(labels.Merge(existing.GetLabels(), object.GetLabels()))
		return w.Client.Patch(ctx, existing, patch)
	case write.OtherName != "" && write.OtherName != object.GetName():
		object.SetName(write.OtherName)
		return w.create(ctx, write)
	}
	return errNameTaken
}

func describe(verb string, object client.Object, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %s %s: %w", verb, reflect.TypeOf(object).Elem().Name(), object.GetName(), err)
}

// leaves returns the errors that were joined into one.
func leaves(err error) []error {
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		return []error{err}
	}
	var all []error
	for _, part := range joined.Unwrap() {
		all = append(all, leaves(part)...)
	}
	return all
}

// onlyStale reports whether all that went wrong is that objects had changed or gone since they were read.
func onlyStale(err error) bool {
	return !slices.ContainsFunc(leaves(err), func(leaf error) bool { return !apierrors.IsConflict(leaf) && !apierrors.IsNotFound(leaf) })
}

// refusalIn returns the first error that trying again will not mend, or "".
func refusalIn(err error) string {
	for _, leaf := range leaves(err) {
		if apierrors.IsInvalid(leaf) || apierrors.IsForbidden(leaf) || apierrors.IsBadRequest(leaf) || errors.Is(leaf, errNameTaken) {
			return leaf.Error()
		}
	}
	return ""
}
