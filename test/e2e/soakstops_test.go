//go:build e2e && soak

package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// stopping makes a fault of a way to stop a proxy. It hits the node that was caught, or as often any node, and returns
// once the load balancer has that node back.
func stopping(stop func(s *soak, pod corev1.Pod) (undo func())) func(*soak, v1alpha1.NodeStatus) bool {
	return func(s *soak, caught v1alpha1.NodeStatus) bool {
		node := caught.Name
		if s.random.IntN(2) == 0 {
			node = s.Nodes[s.random.IntN(len(s.Nodes))].Name
		}
		pods := slices.DeleteFunc(s.pods(), func(pod corev1.Pod) bool { return pod.Spec.NodeName != node || pod.DeletionTimestamp != nil })
		if len(pods) == 0 {
			return false
		}
		undo := stop(s, pods[0])
		s.await(s.gone(pods[:1]))
		undo()
		s.await(func(ctx context.Context) error {
			serving, err := s.lb.Serving(ctx)
			if err == nil && !slices.Contains(serving, node) {
				err = fmt.Errorf("%s is not back", node)
			}
			return err
		})
		s.must(s.AwaitManager(s.ctx))
		return true
	}
}

func (s *soak) deletePod(pod corev1.Pod) func() {
	s.must(client.IgnoreNotFound(s.Delete(s.ctx, &pod)))
	return func() {}
}

func (s *soak) taintNoExecute(pod corev1.Pod) func() {
	s.kubectl("taint", "node", pod.Spec.NodeName, "lab.test/broken:NoExecute")
	return func() { s.kubectl("taint", "node", pod.Spec.NodeName, "lab.test/broken-") }
}

// drainPastWebhook does what a drain does while no manager answers.
func (s *soak) drainPastWebhook(pod corev1.Pod) func() {
	s.kubectl("drain", pod.Spec.NodeName, "--ignore-daemonsets", "--disable-eviction", "--pod-selector=app="+s.proxy.Name)
	return func() { s.kubectl("uncordon", pod.Spec.NodeName) }
}

func (s *soak) editDeployment(pod corev1.Pod) func() {
	s.kubectl("set", "env", "deployment/edge-"+pod.Spec.NodeName, fmt.Sprint("EDITED=", s.random.Int()), asManager)
	return func() {}
}

func (s *soak) deleteCheckers(v1alpha1.NodeStatus) bool {
	s.kubectl("delete", "pods", "--selector", v1alpha1.ComponentLabel+"="+v1alpha1.ComponentChecker)
	return true
}

func (s *soak) restartDeployments(v1alpha1.NodeStatus) bool {
	return strings.Contains(s.kubectlRefuses("rollout", "restart", "deployment"), "kubectl ids restart")
}
