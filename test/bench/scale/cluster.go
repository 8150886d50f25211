//go:build bench

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"

	"github.com/mumoshu/ingress-daemonset-controller/test/lab"
)

// writers is how many requests the benchmark has under way at once, which is as many as the manager.
const writers = 16

// cluster is the lab's control plane, with kwok for its kubelets.
type cluster struct {
	*lab.Space
	config *rest.Config
	// cache follows the space's namespace.
	cache   cache.Cache
	proxies *proxies
	// running holds the programs and loops that end with the context.
	running sync.WaitGroup
	// revisions counts the templates that were handed out.
	revisions int
}

func (c *cluster) start(ctx context.Context) error {
	joined, err := lab.Connect(ctx)
	if err != nil {
		return err
	}
	if len(joined.Nodes) > 0 {
		return errors.New("the lab has nodes already: start a fresh one with test/lab/lab.sh up 0")
	}
	if c.Space, err = joined.NewSpace(ctx); err != nil {
		return err
	}
	if c.config, err = config.GetConfig(); err != nil {
		return err
	}
	file := labFile("stages.yaml")
	if err := os.WriteFile(file, lab.KwokStages, 0o600); err != nil {
		return err
	}
	// Like a kubelet, kwok renews a lease after a quarter of its life.
	lease := fmt.Sprintf("--node-lease-duration-seconds=%.0f", 4*heartbeat.Seconds())
	if _, err := c.launch(ctx, "kwok", "--config="+file, "--kubeconfig="+labFile("kubeconfig"), "--manage-all-nodes", lease); err != nil {
		return err
	}
	if err := each(ctx, *nodeCount, func(ctx context.Context, i int) error { return c.Create(ctx, node(i)) }); err != nil {
		return err
	}
	// Kubernetes annotates a node for the cluster's size at its next change. That must not fall into a measurement.
	if err := inTurn(c.awaitNodes, c.heartbeats)(ctx); err != nil {
		return err
	}

	c.cache, err = cache.New(c.config, cache.Options{Scheme: c.Scheme(), DefaultNamespaces: map[string]cache.Config{c.Namespace: {}}})
	if err != nil {
		return err
	}
	// Start fails only if it has been called before.
	c.running.Go(func() { _ = c.cache.Start(ctx) })
	c.proxies, err = followProxies(ctx, c.cache)
	return err
}

func nodeName(i int) string { return fmt.Sprintf("kwok-%04d", i) }

// node is about as large as a real one, most of which is its list of images.
func node(i int) *corev1.Node {
	room := corev1.ResourceList{"cpu": resource.MustParse("32"), "memory": resource.MustParse("256Gi"), "pods": resource.MustParse("110")}
	n := &corev1.Node{
		Name: nodeName(i), Labels: map[string]string{corev1.LabelHostname: nodeName(i), corev1.LabelOSStable: "linux"},
		Status: corev1.NodeStatus{
			Capacity: room, Allocatable: room,
			Addresses:  []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: fmt.Sprintf("10.99.%d.%d", i/250, i%250+1)}},
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastHeartbeatTime: metav1.Now()}},
		},
	}
	for image := range 20 {
		n.Status.Images = append(n.Status.Images, corev1.ContainerImage{Names: []string{fmt.Sprintf("lab.test/image-%d@sha256:%064d", image, image)}})
	}
	return n
}

// awaitNodes waits until the control plane has taken off the taint that it gives to every new node.
func (c *cluster) awaitNodes(ctx context.Context) error {
	return lab.Await(ctx, *patience, func(ctx context.Context) error {
		var nodes corev1.NodeList
		if err := c.List(ctx, &nodes); err != nil {
			return err
		}
		if i := slices.IndexFunc(nodes.Items, func(n corev1.Node) bool { return len(n.Spec.Taints) > 0 }); i >= 0 {
			return fmt.Errorf("%s is tainted %s; see %s", nodes.Items[i].Name, nodes.Items[i].Spec.Taints[0].Key, labFile("log/kwok"))
		}
		return nil
	})
}

// heartbeats posts every node's status once, as a kubelet does every five minutes.
func (c *cluster) heartbeats(ctx context.Context) error {
	return each(ctx, *nodeCount, func(ctx context.Context, i int) error {
		beat := fmt.Appendf(nil, `{"status":{"conditions":[{"type":"Ready","lastHeartbeatTime":%q}]}}`, time.Now().UTC().Format(time.RFC3339))
		return c.Status().Patch(ctx, &corev1.Node{Name: nodeName(i)}, client.RawPatch(types.StrategicMergePatchType, beat))
	})
}

// launch runs a program until the context ends, with its output among the lab's logs.
func (c *cluster) launch(ctx context.Context, program string, args ...string) (*os.Process, error) {
	output, err := os.OpenFile(labFile("log/"+filepath.Base(program)), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	defer output.Close()
	command := exec.CommandContext(ctx, program, args...)
	command.Stdout, command.Stderr = output, output
	if err := command.Start(); err != nil {
		return nil, err
	}
	// A program that ends early shows as a step that runs out of patience.
	c.running.Go(func() { _ = command.Wait() })
	return command.Process, nil
}

func run(ctx context.Context, input []byte, program string, args ...string) error {
	command := exec.CommandContext(ctx, program, args...)
	command.Stdin = bytes.NewReader(input)
	if printed, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", command, err, printed)
	}
	return nil
}

func labFile(name string) string { return filepath.Join(os.Getenv("IDS_LAB"), name) }

func checkoutFile(name string) string { return filepath.Join(os.Getenv("IDS_CHECKOUT"), name) }

func built(program string) string {
	return checkoutFile(filepath.Join("bin/platforms/linux", runtime.GOARCH, program))
}

func each(ctx context.Context, count int, do func(context.Context, int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(writers)
	for i := range count {
		group.Go(func() error { return do(ctx, i) })
	}
	return group.Wait()
}
