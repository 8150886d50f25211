package plugin

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/plugin/board"
	"github.com/mumoshu/ingress-daemonset-controller/internal/plugin/screen"
)

func (a *app) status() *cobra.Command {
	var watch, all bool
	var timeout time.Duration
	command := &cobra.Command{
		Use:   "status [SET]",
		Short: "Show where a rollout stands, node by node",
		Long: `Show each node's revision and phase, what it waits for, how many of its probers
have it in, and its open connections while it is detached. Where the nodes do
not fit, show those in flight or in trouble, and sum up the rest.

With --watch, go on until the set is Ready or Stalled. A terminal gets a live
table, and a pipe a line for each change. A pause, or a canary that awaits
promotion, does not end the watch. With workloadRef, the set counts as Ready
only for the DaemonSet's present generation.

Exits 0 if the set is Ready, 2 if it is Stalled, and 3 if it is neither yet.`,
		Example: `  kubectl ids status edge
  kubectl apply -f edge.yaml && kubectl ids status edge -w --timeout 30m`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completer{a}.set,
		RunE: func(command *cobra.Command, args []string) error {
			ctx, cancel := within(command.Context(), timeout)
			defer cancel()
			c, set, err := a.open(ctx, args)
			if err != nil {
				return explainTimeout(err, "the API server did not answer")
			}
			if watch || timeout != 0 {
				return a.watchStatus(ctx, c, set, all)
			}
			b, err := c.readBoard(ctx, set)
			if err == nil {
				err = a.show(b, func(page *screen.Page) { b.Draw(page, time.Now(), all) })
			}
			if err != nil {
				return err
			}
			return verdictOn(b)
		},
	}
	command.Flags().BoolVarP(&watch, "watch", "w", false, "Follow the rollout until the set is Ready or Stalled")
	command.Flags().DurationVar(&timeout, "timeout", 0, "Watch for at most this long; 0 is no limit")
	command.Flags().BoolVar(&all, "all", false, "List every node")
	return command
}

func verdictOn(b *board.Board) error {
	switch b.Outcome {
	case board.Ready:
		return nil
	case board.Stalled:
		return &verdict{exitStalled, b.Name + " is stalled: " + b.Reason}
	default:
		return &verdict{code: exitUnfinished}
	}
}

func (c *cluster) readBoard(ctx context.Context, set *v1alpha1.IngressDaemonSet) (*board.Board, error) {
	var workload board.Workload
	ingressNodes := &v1alpha1.IngressNodeList{}
	var reads errgroup.Group
	reads.Go(func() (err error) {
		workload, err = c.readWorkload(ctx, set)
		return err
	})
	reads.Go(func() error { return c.List(ctx, ingressNodes, childrenOf(set)...) })
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	return board.New(set, workload, pointers(ingressNodes.Items), time.Now()), nil
}

func pointers[T any](items []T) []*T {
	all := make([]*T, len(items))
	for i := range items {
		all[i] = &items[i]
	}
	return all
}

func (a *app) watchStatus(ctx context.Context, c *cluster, set *v1alpha1.IngressDaemonSet, all bool) error {
	ctx, f := c.newFollower(ctx)
	defer f.close()
	current := f.followSet(ctx, set)
	workloadOf := f.followWorkload(ctx, set)
	ingressNodes := follow[v1alpha1.IngressNode](ctx, f, &v1alpha1.IngressNodeList{}, childrenOf(set)...)

	var tick <-chan time.Time
	update := a.logChanges(all)
	if a.output != "" {
		update = a.encodeChanges()
	} else if screen.NewPage(a.Out).Height > 0 {
		// The tick moves the clocks in the table, and asks the API server nothing.
		update, tick = a.redraw(all), time.Tick(time.Second)
	}
	b := board.New(set, board.Workload{}, nil, time.Now())
	err := f.until(ctx, tick, func() (bool, error) {
		set, err := current()
		if err != nil {
			return false, err
		}
		workload, err := workloadOf(set)
		if err != nil {
			return false, err
		}
		b = board.New(set, workload, ingressNodes(), time.Now())
		if f.cutOff.Load() && b.Outcome == board.InProgress {
			b.Reason, b.Message = "ConnectionLost", "the API server does not answer, so this may be out of date; still trying"
		}
		return b.Outcome != board.InProgress, update(b)
	})
	if err != nil {
		return explainTimeout(err, "%s is not Ready: %s", b.Name, b.Message)
	}
	return verdictOn(b)
}

func (out *printer) redraw(all bool) func(*board.Board) error {
	live := &screen.Live{Out: out.Out}
	return func(b *board.Board) error {
		page := screen.NewPage(out.Out)
		b.Draw(page, time.Now(), all)
		return live.Draw(page)
	}
}

// logChanges prints the table at the start and at the end, and a line for each change in between.
func (out *printer) logChanges(all bool) func(*board.Board) error {
	var last *board.Board
	return func(b *board.Board) error {
		page, now := &screen.Page{}, time.Now()
		if last != nil {
			for _, line := range b.Changes(last) {
				page.Item(screen.Normal, now.Format(time.TimeOnly)+" ", line)
			}
		}
		if last == nil || b.Outcome != board.InProgress {
			b.Draw(page, now, all)
		}
		last = b
		_, err := fmt.Fprint(out.Out, page)
		return err
	}
}

func (out *printer) encodeChanges() func(*board.Board) error {
	var last []byte
	return func(b *board.Board) error {
		next, err := json.Marshal(b)
		if err != nil || bytes.Equal(next, last) {
			return err
		}
		first := last == nil
		last = next
		return out.encode(b, first)
	}
}
