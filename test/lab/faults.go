package lab

import (
	"context"
	"time"
)

// Component is a process that a test may kill and start.
type Component string

// The control plane's components.
const (
	APIServer Component = "apiserver"
	Etcd      Component = "etcd"
)

// Kubelet is a node's kubelet. The node's containers keep running without it.
func Kubelet(node string) Component { return Component("kubelet-" + node) }

// KubeProxy is a node's kube-proxy. Without it the node's Services keep the endpoints that they had.
func KubeProxy(node string) Component { return Component("kube-proxy-" + node) }

// Stop kills a component with SIGKILL, and returns once it is gone.
func (l *Lab) Stop(ctx context.Context, component Component) error {
	return l.script(ctx, "stop", string(component))
}

// Start starts a component unless it runs, and returns once the API server is ready. So start etcd first.
func (l *Lab) Start(ctx context.Context, component Component) error {
	if err := l.script(ctx, "start", string(component)); err != nil {
		return err
	}
	return Await(ctx, 2*time.Minute, func(ctx context.Context) error {
		_, err := l.Kubectl(ctx, "get", "--raw", "/readyz")
		return err
	})
}

// Restart kills a component and starts it again.
func (l *Lab) Restart(ctx context.Context, component Component) error {
	if err := l.Stop(ctx, component); err != nil {
		return err
	}
	return l.Start(ctx, component)
}

// Isolate drops the packets between the control plane and a node or its pods. Load balancers still reach the node.
func (l *Lab) Isolate(ctx context.Context, node string) error { return l.script(ctx, "isolate", node) }

// Rejoin undoes Isolate.
func (l *Lab) Rejoin(ctx context.Context, node string) error { return l.script(ctx, "rejoin", node) }
