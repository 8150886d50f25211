package controllers

import (
	"context"
	"errors"
	"slices"

	"k8s.io/client-go/util/workqueue"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/intent"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/rollout"
	"github.com/mumoshu/ingress-daemonset-controller/internal/snapshot"
)

// decide plans from the cache, reads live the nodes on which that plan would act, and plans again, until the plan acts
// only on nodes that were read live.
func (r *Reconciler) decide(ctx context.Context, set *v1alpha1.IngressDaemonSet, memory *memory) (*model.Snapshot, *rollout.Decision, error) {
	reader := snapshot.Reader{Cached: r.Client, Live: r.Live, Policy: r.Policy, CachedPods: r.CachedPods, Earlier: memory.digest}
	view, err := reader.Take(ctx, set)
	answers, verified := memory.runner.Answers(), map[intent.LiveRead]bool{}
	for err == nil {
		memory.digest = view.Digest
		view.Answers, view.Refusal = answers, memory.refusal
		decision := rollout.Plan(view, r.Clock.Now())
		stale := slices.DeleteFunc(decision.LiveReads, func(read intent.LiveRead) bool { return verified[read] })
		switch {
		case reader.AllLive || len(stale) == 0 && !decision.Finished:
			return view, &decision, nil
		case decision.Finished || cheaperToListAll(len(stale), len(view.Nodes)):
			reader.AllLive = true
			view, err = reader.Take(ctx, set)
		default:
			nodes := make([]*model.Node, len(stale))
			for i, read := range stale {
				nodes[i], verified[read] = view.Node(read.Name), true
			}
			err = inParallel(r.Workers, stale, func(read intent.LiveRead) error {
				return reader.Refresh(ctx, view, view.Node(read.Name), !read.InPlace)
			})
			if err == nil {
				err = reader.RefreshPods(ctx, set, nodes)
			}
			for _, n := range nodes {
				view.Classify(n)
			}
			if err == nil && slices.ContainsFunc(nodes, view.LacksTemplate) {
				reader.AllLive = true
				view, err = reader.Take(ctx, set)
			}
		}
	}
	return nil, nil, err
}

// cheaperToListAll weighs three small requests a node against one large one for each kind.
func cheaperToListAll(stale, nodes int) bool { return stale > 16 && stale*4 > nodes }

// inParallel does every item, whatever becomes of the others, and returns the errors in the items' order.
func inParallel[T any](workers int, items []T, do func(T) error) error {
	errs := make([]error, len(items))
	workqueue.ParallelizeUntil(context.Background(), workers, len(items), func(i int) { errs[i] = do(items[i]) })
	return errors.Join(errs...)
}
