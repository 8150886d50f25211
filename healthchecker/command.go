// Package healthchecker is the node agent. It answers the load balancers' probes for one set on one node, and reports
// in the node's IngressNode what the probers and the traffic show. Its decisions are in the packages below it.
package healthchecker

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/evaluator"
)

// listPatience is how long a restarted checker waits for the API server before it answers from memory.
const listPatience = 200 * time.Millisecond

type options struct {
	set, namespace, node, pod string
	nodeIPs                   []netip.Addr
	stateDir                  stateDir
	listenHost                string
	metricsPort               uint16
}

// NewCommand returns the healthchecker subcommand. It runs until its context ends, and logs to that context's logger.
func NewCommand() *cobra.Command {
	var o options
	var nodeIPs []string
	command := &cobra.Command{
		Use:          "healthchecker",
		Short:        "Answer load balancers' probes for one set on this node",
		Args:         cobra.NoArgs,
		SilenceUsage: true,
		RunE: func(command *cobra.Command, _ []string) error {
			for _, ip := range nodeIPs {
				address, err := netip.ParseAddr(ip)
				if err != nil {
					return fmt.Errorf("--node-ips: %w", err)
				}
				o.nodeIPs = append(o.nodeIPs, address)
			}
			if o.set == "" || o.namespace == "" || o.node == "" || o.pod == "" || len(o.nodeIPs) == 0 {
				return errors.New("--set, --namespace, --node, --node-ips and --pod all need a value")
			}
			config, err := rest.InClusterConfig()
			if err != nil {
				return err
			}
			// Every processor costs memory, and an edge node may have hundreds.
			runtime.GOMAXPROCS(min(runtime.GOMAXPROCS(0), 2))
			debug.SetGCPercent(50)
			return run(command.Context(), config, o)
		},
	}
	flags := command.Flags()
	flags.StringVar(&o.set, "set", "", "name of the IngressDaemonSet")
	flags.StringVar(&o.namespace, "namespace", "", "namespace of the IngressDaemonSet")
	flags.StringVar(&o.node, "node", "", "name of this node")
	flags.StringSliceVar(&nodeIPs, "node-ips", nil, "addresses of this node, with commas")
	flags.StringVar(&o.pod, "pod", "", "name of this pod")
	flags.Uint16Var(&o.metricsPort, "metrics-port", 0, "port on the node's first address that serves metrics to anyone; 0 for none")
	command.PersistentFlags().StringVar((*string)(&o.stateDir), "state-dir", "/state", "directory that outlives a restart of this container")
	command.AddCommand(&cobra.Command{
		Use:          "ready",
		Short:        "Exit 0 if the checker in this container knows its verdict and holds its ports",
		Args:         cobra.NoArgs,
		SilenceUsage: true,
		RunE:         func(command *cobra.Command, _ []string) error { return o.stateDir.checkReady(command.Context()) },
	})
	return command
}

func run(ctx context.Context, config *rest.Config, o options) error {
	log := logr.FromContextOrDiscard(ctx).WithValues("set", o.set, "node", o.node)
	ctx = logr.NewContext(ctx, log)
	// The watches go on while a checker that was told to stop lingers.
	lifetime, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	cluster, err := watchCluster(lifetime, config, o)
	if err != nil {
		return err
	}
	memory, err := o.stateDir.recall()
	if err != nil {
		log.Error(err, "Cannot recall the last verdict; waiting for the API server")
	}
	var patience <-chan time.Time
	if memory != nil {
		patience = time.After(listPatience)
	}
	select {
	case <-cluster.known:
	case <-patience:
	case <-ctx.Done():
	}
	var current atomic.Pointer[checker]
	ready := sync.OnceFunc(func() {
		// The probe is answered only once the checker's mutex could be had, so that a deadlock fails it too.
		if err := o.stateDir.announceReady(ctx, func() { current.Load().secret() }); err != nil {
			log.Error(err, "Cannot tell the startup probe that the checker is ready")
		}
	})

	// A process asks for the lock only once. After giving it up it waits for it to fall free, so no two fight over it.
	for ask := (<-chan struct{})(cluster.known); ctx.Err() == nil; ask = nil {
		lock, err := takeLock(ctx, lockAddress(o), ask, cluster.uid)
		if err != nil {
			break
		}
		c := &checker{options: o, cluster: cluster, ready: ready, evaluator: evaluator.New(o.pod)}
		current.Store(c)
		last := c.serve(ctx, lock, memory)
		memory = &last
		defer c.callers.busy.Wait()
		defer c.hooks.callers.busy.Wait()
	}
	return nil
}
