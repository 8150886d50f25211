package plugin

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/plugin/screen"
)

// contention outlasts a controller that is writing a large rollout's status as fast as it can.
var contention = wait.Backoff{Steps: 20, Duration: 10 * time.Millisecond, Factor: 1.2, Jitter: 1}

// request is a command that sets a steering annotation and waits until status echoes it.
type request struct {
	annotation string
	echo       func(*v1alpha1.Requests) v1alpha1.Request
	// detail returns the annotation's detail, or says why the request would have no effect.
	detail func(ctx context.Context, c *cluster, set *v1alpha1.IngressDaemonSet, args []string) (string, error)
	// done ends the sentence "<set> revision <hash> ...".
	done string
}

func (a *app) promote() *cobra.Command {
	return a.requestCommand(&cobra.Command{
		Use:   "promote SET",
		Short: "End the canary, and let the revision go to every node",
		Long: `End the canary at once, whatever is left of its bake time and its checks.

If the set is stalled because the revision drops a port that has traffic, allow
that instead. The canary then still runs.`,
	}, request{v1alpha1.PromoteAnnotation, func(r *v1alpha1.Requests) v1alpha1.Request { return r.Promote }, promoteDetail, "is promoted"})
}

func (a *app) abort() *cobra.Command {
	return a.requestCommand(&cobra.Command{
		Use:   "abort SET",
		Short: "Stop a rollout, and send its nodes back to the last good revision",
		Long: `Stop a rollout, and send its nodes back to the last good revision, within the
budget. The spec is not edited, so the set stays Stalled until you retry, undo
or change the template. With workloadRef the rollout only stops, and status
gives the command that goes back.`,
	}, request{v1alpha1.AbortAnnotation, func(r *v1alpha1.Requests) v1alpha1.Request { return r.Abort }, once(abortable), "is aborted"})
}

func (a *app) retry() *cobra.Command {
	return a.requestCommand(&cobra.Command{
		Use:   "retry SET",
		Short: "Try again after a failure, an abort or a detach that timed out",
	}, request{v1alpha1.RetryAnnotation, func(r *v1alpha1.Requests) v1alpha1.Request { return r.Retry }, once(retriable), "is being tried again"})
}

func (a *app) skip() *cobra.Command {
	return a.requestCommand(&cobra.Command{
		Use:   "skip SET NODE...",
		Short: "Leave nodes out of this revision's rollout",
		Long: `Leave nodes out of this revision's rollout, besides those skipped already. A
skipped node gives up its slot and keeps its pods. The next revision includes it.`,
		Args:              cobra.MinimumNArgs(2),
		ValidArgsFunction: completer{a}.setAndNodes,
	}, request{v1alpha1.SkipAnnotation, func(r *v1alpha1.Requests) v1alpha1.Request { return r.Skip }, skipDetail, "passes over those nodes"})
}

func (a *app) requestCommand(command *cobra.Command, r request) *cobra.Command {
	if command.Args == nil {
		command.Args, command.ValidArgsFunction = cobra.ExactArgs(1), completer{a}.set
	}
	timeout := command.Flags().Duration("timeout", time.Minute, "How long to wait for the controller; 0 is no limit")
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx, cancel := within(command.Context(), *timeout)
		defer cancel()
		c, set, err := a.open(ctx, args)
		if err != nil {
			return err
		}
		var sent v1alpha1.Request
		err = retry.RetryOnConflict(contention, func() (err error) {
			set, sent, err = r.send(ctx, c, args)
			return err
		})
		if err != nil {
			return explainTimeout(err, "the controller has not seen the set's spec, so nothing was asked of it: check that the manager runs")
		}
		revision := set.Status.UpdateRevision
		set, err = c.awaitSet(ctx, set, func(set *v1alpha1.IngressDaemonSet) bool {
			return r.echo(&set.Status.Requests) == v1alpha1.Request(set.Annotations[r.annotation])
		})
		if err != nil {
			return explainTimeout(err, "the request %s stands, and the controller has not answered it: check that the manager runs", sent)
		}
		if set.Status.UpdateRevision != revision {
			return fmt.Errorf("the spec has moved on from revision %s meanwhile: see \"kubectl ids status %s\"", revision, set.Name)
		}
		return a.showChanged(set, "revision "+screen.Revision(revision)+" "+r.done)
	}
	return command
}

// send waits for a status that describes the spec: a request that names an earlier revision would be ignored.
func (r request) send(ctx context.Context, c *cluster, args []string) (*v1alpha1.IngressDaemonSet, v1alpha1.Request, error) {
	set, err := c.namedSet(ctx, args[0])
	if err != nil {
		return nil, "", err
	}
	daemonSet, err := c.readDaemonSet(ctx, set)
	if err == nil {
		set, err = c.awaitSet(ctx, set, func(set *v1alpha1.IngressDaemonSet) bool {
			return observed(set) && set.Status.ObservedWorkloadGeneration >= daemonSet.Generation()
		})
	}
	if err != nil {
		return nil, "", err
	}
	if set.Status.UpdateRevision == "" {
		return nil, "", fmt.Errorf("%s has no revision yet: see \"kubectl ids status %s\"", set.Name, set.Name)
	}
	detail, err := r.detail(ctx, c, set, args[1:])
	if err != nil {
		return nil, "", err
	}
	value, before := v1alpha1.NewRequest(set.Status.UpdateRevision, detail), set.DeepCopy()
	metav1.SetMetaDataAnnotation(&set.ObjectMeta, r.annotation, string(value))
	return set, value, c.Patch(ctx, set, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

func observed(set *v1alpha1.IngressDaemonSet) bool {
	return set.Status.ObservedGeneration >= set.Generation
}
