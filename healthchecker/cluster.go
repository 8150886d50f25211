package healthchecker

import (
	"context"
	"errors"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

const nodeResource = "ingressnodes"

// cluster is all that the checker knows of Kubernetes: its own IngressNode and its node's pods.
type cluster struct {
	client *rest.RESTClient
	node   *mirror[*v1alpha1.IngressNode]
	pods   *mirror[*corev1.Pod]
	// changed wakes the checker, and known closes once there is enough for a verdict.
	changed signal
	known   chan struct{}
}

// signal wakes one sleeper, however often it was raised.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// clusterView is the cluster at one moment. node is nil while the IngressNode does not exist.
type clusterView struct {
	node         *v1alpha1.IngressNode
	pods         []*corev1.Pod
	listed, away bool
}

func watchCluster(ctx context.Context, config *rest.Config, o options) (*cluster, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	// The default of five a second would hold up the writes of one detach.
	config.QPS, config.Burst = 20, 50
	connection, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	clientFor := func(path string, version schema.GroupVersion) (*rest.RESTClient, error) {
		config := rest.CopyConfig(config)
		config.APIPath, config.GroupVersion = path, &version
		return rest.RESTClientForConfigAndClient(config, connection)
	}
	core, err := clientFor("/api", corev1.SchemeGroupVersion)
	if err != nil {
		return nil, err
	}
	c := &cluster{changed: newSignal(), known: make(chan struct{})}
	if c.client, err = clientFor("/apis", v1alpha1.GroupVersion); err != nil {
		return nil, err
	}
	know := sync.OnceFunc(func() { close(c.known) })
	changed := func() {
		if view := c.view(); view.listed && view.node != nil {
			know()
		}
		c.changed.raise()
	}
	c.node = newMirror(c.client, nodeResource, o.namespace, "metadata.name", v1alpha1.IngressNodeName(o.set, o.node), slimNode, changed)
	c.pods = newMirror(core, "pods", o.namespace, "spec.nodeName", o.node, slimPod, changed)
	go c.node.run(ctx, &v1alpha1.IngressNode{})
	go c.pods.run(ctx, &corev1.Pod{})
	return c, nil
}

func (c *cluster) view() clusterView {
	nodes, nodeListed, nodeAway := c.node.read()
	pods, podsListed, podsAway := c.pods.read()
	view := clusterView{pods: pods, listed: nodeListed && podsListed, away: nodeAway || podsAway}
	if len(nodes) > 0 {
		view.node = nodes[0]
	}
	return view
}

func slimNode(node *v1alpha1.IngressNode) *v1alpha1.IngressNode {
	node.ManagedFields = nil
	return node
}

func slimPod(pod *corev1.Pod) *corev1.Pod {
	slim := &corev1.Pod{
		Name: pod.Name, UID: pod.UID, Labels: pod.Labels, DeletionTimestamp: pod.DeletionTimestamp,
		Spec:   corev1.PodSpec{HostNetwork: pod.Spec.HostNetwork},
		Status: corev1.PodStatus{Phase: pod.Status.Phase, Conditions: pod.Status.Conditions, PodIPs: pod.Status.PodIPs},
	}
	// Any DaemonSet's pod may be that of a workloadRef.
	owner, component := metav1.GetControllerOfNoCopy(pod), pod.Labels[v1alpha1.ComponentLabel]
	if component == v1alpha1.ComponentProxy || component == v1alpha1.ComponentStandIn || component == "" && owner != nil && owner.Kind == "DaemonSet" {
		slim.Annotations, slim.Spec, slim.Status = pod.Annotations, pod.Spec, pod.Status
	}
	return slim
}

// uid returns that of the IngressNode, or "" while there is none.
func (c *cluster) uid() types.UID {
	if node := c.view().node; node != nil {
		return node.UID
	}
	return ""
}
