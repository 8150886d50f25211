// Package lab drives the cluster that lab.sh starts, and puts real proxies, load balancers and traffic around it. The
// end-to-end tests and the demo share it. A program that uses it must run inside the lab, by `lab.sh run` or `with`.
package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// HostIP is the address at which nodes and pods reach the control plane and the load balancers.
const HostIP = "10.77.0.1"

// Lab is a running cluster. Its client is an administrator's, and reads through no cache.
type Lab struct {
	client.Client
	// Nodes are in the order of their names.
	Nodes []Node

	stateDir, checkout string
}

// Node is one of the lab's nodes.
type Node struct {
	Name, IPv4, IPv6 string
}

// Connect joins the lab that this process runs in.
func Connect(ctx context.Context) (*Lab, error) {
	l := &Lab{stateDir: os.Getenv("IDS_LAB"), checkout: os.Getenv("IDS_CHECKOUT")}
	// Anywhere else, the lab's addresses could be someone's real machines.
	if _, err := os.Stat("/run/inside-ids-lab"); err != nil {
		return nil, errors.New("this must run inside the lab: use make e2e, make demo or test/lab/lab.sh run")
	}
	config, err := clientcmd.BuildConfigFromFlags("", filepath.Join(l.stateDir, "kubeconfig"))
	if err != nil {
		return nil, err
	}
	config.QPS = -1
	log.SetLogger(logr.Discard())

	types := runtime.NewScheme()
	if err := errors.Join(scheme.AddToScheme(types), v1alpha1.AddToScheme(types)); err != nil {
		return nil, err
	}
	if l.Client, err = client.New(config, client.Options{Scheme: types}); err != nil {
		return nil, err
	}
	var nodes corev1.NodeList
	if err := l.List(ctx, &nodes); err != nil {
		return nil, err
	}
	for _, node := range nodes.Items {
		l.Nodes = append(l.Nodes, addressesOf(node))
	}
	slices.SortFunc(l.Nodes, func(a, b Node) int { return strings.Compare(a.Name, b.Name) })
	return l, nil
}

func addressesOf(node corev1.Node) Node {
	result := Node{Name: node.Name}
	for _, address := range node.Status.Addresses {
		switch {
		case address.Type != corev1.NodeInternalIP:
		case strings.Contains(address.Address, ":"):
			result.IPv6 = address.Address
		default:
			result.IPv4 = address.Address
		}
	}
	return result
}

// Names lists the nodes' names.
func Names(nodes []Node) []string {
	names := make([]string, len(nodes))
	for i, node := range nodes {
		names[i] = node.Name
	}
	return names
}

// Kubectl runs kubectl and returns what it printed.
func (l *Lab) Kubectl(ctx context.Context, args ...string) (string, error) {
	return output(ctx, "kubectl", args...)
}

func (l *Lab) script(ctx context.Context, args ...string) error {
	_, err := output(ctx, filepath.Join(l.checkout, "test/lab/lab.sh"), args...)
	return err
}

func output(ctx context.Context, program string, args ...string) (string, error) {
	command := exec.CommandContext(ctx, program, args...)
	printed, err := command.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", command, err, printed)
	}
	return string(printed), err
}

// Listening tells whether anything on the node listens on a TCP port. It does not connect, so no checker takes it for
// a prober.
func (n Node) Listening(ctx context.Context, port int32) (bool, error) {
	sockets, err := output(ctx, "ss", "--net", n.Name, "--no-header", "--listening", "--tcp", fmt.Sprintf("sport = :%d", port))
	return sockets != "", err
}

// Accepts tells whether a TCP port of the node takes a connection. That comes from the node itself, so it is not traffic.
func (n Node) Accepts(ctx context.Context, port int32) bool {
	_, err := n.Run(ctx, "curl", "--silent", "--noproxy", "*", "--max-time", "2", n.URL(port)+"/ok")
	return err == nil
}

// Run runs a program in the node's network namespace.
func (n Node) Run(ctx context.Context, command ...string) (string, error) {
	return output(ctx, "ip", append([]string{"netns", "exec", n.Name}, command...)...)
}
