//go:build e2e && neighbours

package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/test/lab"
)

// karpenterManifests ask for five nodes by a workload, since Karpenter adds none for a daemon. A node takes a while to come,
// and any number may go at once.
const karpenterManifests = `
{apiVersion: karpenter.kwok.sh/v1alpha1, kind: KWOKNodeClass, metadata: {name: edge}, spec: {nodeRegistrationDelay: 10s}}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: edge}
spec:
  disruption: {consolidationPolicy: WhenEmpty, consolidateAfter: 0s, budgets: [{nodes: 100%}]}
  template:
    spec:
      nodeClassRef: {group: karpenter.kwok.sh, kind: KWOKNodeClass, name: edge}
      requirements: [{key: kubernetes.io/os, operator: In, values: [linux]}, {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: tenant}
spec:
  replicas: 5
  selector: {matchLabels: {app: tenant}}
  template:
    metadata: {labels: {app: tenant}}
    spec:
      nodeSelector: {karpenter.sh/nodepool: edge}
      containers: [{name: tenant, image: none, ports: [{containerPort: 1, hostPort: 1}], resources: {requests: {cpu: 100m}}}]
`

const karpenterDetach = 3 * time.Second

// pool follows Karpenter's nodes, on which kwok runs nothing. It answers for their checkers, which see no traffic.
type pool struct {
	*scenario
	// proxies holds the nodes that had a ready proxy when last seen, and excluded since when each has had the label.
	proxies  map[string]bool
	excluded map[string]time.Time
	// sparedWhileTainted means that a node has been seen to serve on under Karpenter's taint.
	sparedWhileTainted bool
	fewest             int
}

func (p *pool) look(ctx context.Context) (nodes []string, err error) {
	var list corev1.NodeList
	var ingressNodes v1alpha1.IngressNodeList
	pods := p.pods()
	if err := errors.Join(p.List(ctx, &list, client.HasLabels{"karpenter.sh/nodepool"}), p.List(ctx, &ingressNodes, client.InNamespace(p.Namespace))); err != nil {
		return nil, err
	}
	ready := map[string]string{}
	for _, pod := range slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return !lab.IsReady(pod) }) {
		ready[pod.Spec.NodeName] = pod.Name
	}
	for _, node := range list.Items {
		nodes = append(nodes, node.Name)
		if _, labelled := node.Labels[corev1.LabelNodeExcludeBalancers]; labelled && p.excluded[node.Name].IsZero() {
			p.excluded[node.Name] = time.Now()
		} else if !labelled && ready[node.Name] != "" && slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == "karpenter.sh/disrupted" }) {
			p.sparedWhileTainted = true
		}
	}
	for node := range p.proxies {
		if ready[node] == "" {
			delete(p.proxies, node)
			assert.WithinRange(p.t, p.excluded[node], time.Now().Add(-patience), time.Now().Add(time.Second-karpenterDetach), "%s was excluded before its proxy went", node)
		}
	}
	for node := range ready {
		p.proxies[node] = true
	}
	p.fewest = min(p.fewest, len(ready))
	for _, node := range ingressNodes.Items {
		status := v1alpha1.IngressNodeStatus{ObservedGeneration: node.Generation, Verdict: v1alpha1.VerdictServing, Traffic: &v1alpha1.Traffic{State: v1alpha1.TrafficUnseen}}
		status.Probers = []v1alpha1.Prober{{Name: "lb", Port: p.healthPort, Protocol: v1alpha1.ProbeHTTP, View: v1alpha1.ViewUp, Successes: 2}}
		if status.ReadyPods = strings.Fields(ready[node.Spec.NodeName]); !node.Spec.Attached || len(status.ReadyPods) == 0 {
			status.Verdict, status.Probers[0].View = v1alpha1.VerdictDetached, v1alpha1.ViewDown
		}
		if !equality.Semantic.DeepEqual(node.Status, status) {
			node.Status = status
			_ = p.Status().Update(ctx, &node) // The next look tries again.
		}
	}
	return nodes, nil
}

// settle waits until the pool has so many nodes, none of which is among some earlier ones, and the set serves on them all.
func (p *pool) settle(count int, earlier []string) (nodes []string) {
	p.t.Helper()
	p.fewest = len(p.proxies)
	p.await(func(ctx context.Context) (err error) {
		if nodes, err = p.look(ctx); err != nil {
			return err
		}
		if len(nodes) != count || len(p.proxies) != count || slices.ContainsFunc(nodes, func(name string) bool { return slices.Contains(earlier, name) }) {
			return fmt.Errorf("%d proxies run on %v: %w", len(p.proxies), nodes, p.RolledOut(p.set)(ctx))
		}
		return p.RolledOut(p.set)(ctx)
	})
	p.t.Logf("never fewer than %d proxies", p.fewest)
	return nodes
}

func TestNeighbourKarpenter(t *testing.T) {
	s := exclusive(t)
	s.allowExcludeLabel()
	for _, crds := range []string{"pkg/apis/crds", "kwok/apis/crds"} {
		s.kubectl("apply", "--server-side", "--filename", inCheckout("bin", "karpenter-source", crds))
	}
	s.must(s.AwaitCRDs(s.ctx))
	s.must(s.StartProgram("kwok", "kwok", "--config", s.writeFile("stages.yaml", string(lab.KwokStages)), "--kubeconfig", os.Getenv("KUBECONFIG"),
		"--manage-nodes-with-annotation-selector=kwok.x-k8s.io/node=fake", "--node-lease-duration-seconds=16"))
	s.must(s.StartProgram("karpenter", "karpenter", "--disable-leader-election", fmt.Sprint("--metrics-port=", s.Port()), fmt.Sprint("--health-probe-port=", s.Port())))
	s.must(s.Apply(s.ctx, karpenterManifests))
	s.create(fmt.Sprintf("{nodeSelector: {karpenter.sh/nodepool: edge}, minAvailableNodes: 3, loadBalancer: {excludeNodeLabel: true, minDetachSeconds: %.0f}}", karpenterDetach.Seconds()))
	p := &pool{scenario: s, proxies: map[string]bool{}, excluded: map[string]time.Time{}}
	t.Cleanup(func() {
		s.kubectl("delete", "ingressdaemonset", s.set.Name, "--wait=false")
		s.await(func(ctx context.Context) error {
			clear(p.proxies)
			_, err := p.look(ctx)
			if s.Refresh(ctx, s.set) == nil {
				err = errors.New("the set is not deleted")
			}
			return err
		})
		s.kubectl("delete", "deployment", "tenant")
		s.kubectl("delete", "nodepool,nodeclaims", "--all")
	})
	nodes := p.settle(5, nil)

	s.step("consolidation removes a node that has only the proxy", func() {
		s.kubectl("scale", "deployment", "tenant", "--replicas=4")
		nodes = p.settle(4, nil)
	})
	s.step("drift replaces every node", func() {
		s.kubectl("patch", "nodepool", "edge", "--type=merge", `--patch={"spec": {"template": {"spec": {"expireAfter": "150s"}}}}`)
		nodes = p.settle(4, nodes)
		assert.True(s.t, p.sparedWhileTainted)
		assert.GreaterOrEqual(s.t, p.fewest, 3)
	})
	s.step("expiry takes them with no replacement ready", func() {
		p.settle(4, nodes)
		assert.GreaterOrEqual(s.t, p.fewest, 3)
	})
}
