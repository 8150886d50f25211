//go:build bench

// Command rolling times the rollouts of a set and of hand-tuned DaemonSets, behind HAProxy and under traffic. Run it
// with `make bench`; docs/performance.md has the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"sync"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/mumoshu/ingress-daemonset-controller/test/lab"
)

var (
	selection = flag.String("run", "^(pull|no-pull)/|traefik", "a regular expression for the entrants to run; see -list")
	list      = flag.Bool("list", false, "name the entrants, and run none")
	runs      = flag.Int("runs", 3, "how many rollouts each entrant of the main comparisons makes")
	shapeRuns = flag.Int("shape-runs", 1, "how many each entrant of another shape makes")
	page      = flag.String("draw", "", "run nothing, and draw the chart from the tables in this file, which may come from several runs")
	parallel  = flag.Int("parallel", 4, "how many entrants of a heat share the cluster at once")
	chartFile = flag.String("chart", "docs/performance.svg", "where -draw writes the chart")
	verbose   = flag.Bool("v", false, "print where each node's time went")
)

func main() {
	log.SetFlags(log.Ltime)
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := benchmark(ctx)
	stop()
	if err != nil {
		log.Fatalf("bench: %v", err)
	}
}

func benchmark(ctx context.Context) error {
	if *list {
		for _, e := range slices.Concat(heats()...) {
			fmt.Println(e.name)
		}
		return nil
	}
	if *page != "" {
		tables, err := os.ReadFile(*page)
		if err != nil {
			return err
		}
		return draw(string(tables))
	}
	pattern, err := regexp.Compile(*selection)
	if err != nil {
		return fmt.Errorf("-run: %w", err)
	}
	programme := heats()
	for i, heat := range programme {
		programme[i] = slices.DeleteFunc(heat, func(e entrant) bool { return !pattern.MatchString(e.name) })
	}
	chosen := slices.Concat(programme...)
	if len(chosen) == 0 || min(*runs, *shapeRuns, *parallel) < 1 {
		return errors.New("there is nothing to run: -run must match a name that -list prints, and the counts must be above 0")
	}
	cluster, err := lab.Connect(ctx)
	if err != nil {
		return err
	}
	for _, e := range chosen {
		if e.nodes > len(cluster.Nodes) {
			return fmt.Errorf("%s needs %d nodes and the lab has %d: give make NODES=%[2]d", e.name, e.nodes, len(cluster.Nodes))
		}
	}
	if err := cluster.Install(ctx); err != nil {
		return err
	}

	all := results{}
	for _, heat := range programme {
		err = errors.Join(err, runHeat(ctx, cluster, heat, all))
	}
	all.print(os.Stdout, chosen)
	for _, e := range chosen {
		if e.rival == nil && len(all.counted(e.name)) < len(all[e.name]) {
			err = errors.Join(err, fmt.Errorf("%s lost a request or broke its budget", e.name))
		}
	}
	return err
}

// runHeat goes on after an entrant fails, so that one fault does not cost every figure.
func runHeat(ctx context.Context, cluster *lab.Lab, heat []entrant, all results) error {
	var (
		errs  error
		mutex sync.Mutex
		group errgroup.Group
	)
	group.SetLimit(*parallel)
	for _, e := range heat {
		length := *runs
		switch {
		case e.once:
			length = 1
		case !e.compared():
			length = *shapeRuns
		}
		group.Go(func() error {
			outcomes, err := e.series(ctx, cluster, length)
			mutex.Lock()
			defer mutex.Unlock()
			if all[e.name] = outcomes; err != nil {
				errs = errors.Join(errs, fmt.Errorf("%s: %w", e.name, err))
			}
			return nil
		})
	}
	err := group.Wait()
	return errors.Join(err, errs)
}
