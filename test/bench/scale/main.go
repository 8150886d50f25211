//go:build bench

// Command scale measures one scenario on a real control plane whose nodes kwok plays. It wants a fresh lab with no
// nodes, and leaves its objects there. Run it with `make bench-scale`; docs/performance.md has the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

var (
	nodeCount = flag.Int("nodes", 1000, "how many nodes")
	otherPods = flag.Int("other-pods", 30000, "how many pods of other workloads the step `crowd` adds")
	heartbeat = flag.Duration("heartbeat", 10*time.Second, "how often each node renews its lease; a kubelet takes the default")
	patience  = flag.Duration("patience", 10*time.Minute, "how long one step may take")
)

// budget is how much of the fleet rolls at once.
const budget = "10%"

type step func(context.Context) error

// scenarios each begin by creating their workload, and offer steps to take after that.
var scenarios = map[string]func(*cluster) (create step, steps map[string]step){
	"daemonset":   daemonSetScenario,
	"replacing":   replacingScenario,
	"kept":        keptScenario,
	"kept-detach": keptDetachScenario,
	"floor":       floorScenario,
	"alike":       alikeScenario,
	"in-place":    inPlaceScenario,
	"detach":      detachScenario,
}

func main() {
	log.SetFlags(0)
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := benchmark(ctx, flag.Arg(0))
	stop()
	if err != nil {
		log.Fatalf("bench-scale: %v", err)
	}
}

// benchmark takes a plan such as "in-place,roll,rest".
func benchmark(ctx context.Context, plan string) error {
	words := strings.Split(plan, ",")
	scenario, known := scenarios[words[0]]
	if !known {
		return fmt.Errorf("give SCENARIO[,STEP...], where the scenario is one of %v", slices.Sorted(maps.Keys(scenarios)))
	}
	if *nodeCount < 1 {
		return errors.New("-nodes must be above 0")
	}
	c := &cluster{}
	create, offered := scenario(c)
	steps := []step{c.start, create}
	for _, name := range words[1:] {
		if offered[name] == nil {
			return fmt.Errorf("%s has no step %q; it has %v", words[0], name, slices.Sorted(maps.Keys(offered)))
		}
		steps = append(steps, offered[name])
	}

	fmt.Printf("\n%s, %d nodes\n", words[0], *nodeCount)
	ctx, cancel := context.WithCancel(ctx)
	defer c.running.Wait()
	defer cancel()
	for _, take := range steps {
		if err := take(ctx); err != nil {
			return err
		}
	}
	return nil
}
