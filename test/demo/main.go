// Command demo rolls DaemonSets and IngressDaemonSets under the same traffic, and compares their times and the requests
// that they lose. Run it with `make demo`.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/test/lab"
)

const (
	connectionsPerSecond = 200
	checkInterval        = 2 * time.Second
	patience             = 5 * time.Minute
)

type result struct {
	lab.Report
	took time.Duration
	// fewest is the lowest count of nodes that HAProxy had.
	fewest int
}

func main() {
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := compare(ctx)
	if ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	stop()
	if err != nil {
		log.Fatalf("demo: %v", err)
	}
}

func compare(ctx context.Context) error {
	cluster, err := lab.Connect(ctx)
	if err != nil {
		return err
	}
	fmt.Printf("\nnginx on %d nodes, behind HAProxy (inter %s fall 3 rise 2, no retries), at %d new connections a second.\n",
		len(cluster.Nodes), checkInterval, connectionsPerSecond)
	if err := cluster.Install(ctx); err != nil {
		return err
	}
	const row = "%-18s %6v %16v %20v\n"
	var table strings.Builder
	fmt.Fprintf(&table, row, "", "Time", "Failed requests", "Fewest nodes in LB")
	for _, c := range contenders {
		r, err := c.run(ctx, cluster)
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		fmt.Fprintf(&table, row, c.name, fmt.Sprintf("%.0f s", r.took.Seconds()), fmt.Sprintf("%d of %d", len(r.Failures), r.Requests), r.fewest)
	}
	fmt.Print("\n", table.String())
	return nil
}

func (c contender) run(ctx context.Context, cluster *lab.Lab) (result, error) {
	space, err := cluster.NewSpace(ctx)
	if err != nil {
		return result{}, err
	}
	outcome, err := c.roll(ctx, space)
	if err != nil && ctx.Err() == nil {
		fmt.Fprintln(os.Stderr, space.Dump(ctx))
	}
	// A lab that was up before the demo stays up, so even an interrupted demo takes its own things away.
	return outcome, errors.Join(err, space.Close(context.WithoutCancel(ctx)))
}

func (c contender) roll(ctx context.Context, space *lab.Space) (result, error) {
	fmt.Printf("\n%s. %s\n", c.name, c.about)
	proxy := lab.Nginx{Name: "edge", Network: lab.HostNetwork, Port: space.Port()}
	r := c.describe(space, proxy)
	if err := space.Create(ctx, r.workload); err != nil {
		return result{}, err
	}
	if err := lab.Await(ctx, patience, space.RolledOut(r.workload)); err != nil {
		return result{}, err
	}
	r.check.TrafficPort, r.check.Inter = proxy.Port, checkInterval
	lb, err := space.StartHAProxy(ctx, r.check)
	if err != nil {
		return result{}, err
	}
	allServe := lab.Serves(lb, space.Nodes)
	load := lab.StartLoad(ctx, lb.URL(), connectionsPerSecond)
	defer load.Stop()
	if err := lab.Hold(ctx, 3*checkInterval, allServe); err != nil {
		return result{}, err
	}

	started, stopWatch := time.Now(), lab.Watch(ctx, lb)
	if err := space.Edit(ctx, r.workload, r.update); err != nil {
		return result{}, err
	}
	view := newView(space, proxy, r.workload, lb, load)
	err = lab.Await(ctx, patience, func(ctx context.Context) error {
		return errors.Join(r.ended(ctx), allServe(ctx), view.draw(ctx))
	})
	low, watchErr := stopWatch()
	outcome := result{took: time.Since(started), Report: load.Stop(), fewest: len(low.Serving)}
	if set, ok := r.workload.(*v1alpha1.IngressDaemonSet); ok && err == nil {
		if stalled := meta.FindStatusCondition(set.Status.Conditions, v1alpha1.ConditionStalled); stalled.Message != "" {
			fmt.Printf("  The set stopped it: %s\n", stalled.Message)
		}
		if len(outcome.Failures) > 0 {
			err = fmt.Errorf("a set must lose nothing, but %s", outcome.Report)
		}
	}
	return outcome, errors.Join(err, watchErr)
}
