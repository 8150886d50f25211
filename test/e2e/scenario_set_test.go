//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"slices"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/test/lab"
)

// create makes the set: the proxy at revision v1, the health port if there is one, and a fragment of spec in YAML.
func (s *workload) create(spec string) {
	s.t.Helper()
	s.must(install())
	s.must(s.AwaitManager(s.ctx))
	s.set = s.Set(s.proxy)
	if len(s.Nodes) == 3 {
		s.set.Spec.NodeSelector = map[string]string{smallLabel: "true"}
	}
	if s.healthPort != 0 {
		s.set.Spec.HealthCheckNodePorts = []int32{s.healthPort}
	}
	s.must(yaml.UnmarshalStrict([]byte(spec), &s.set.Spec))
	s.must(s.Create(s.ctx, s.set))
}

// deploy creates the set and waits until it is Ready.
func (s *workload) deploy(spec string) {
	s.t.Helper()
	s.create(spec)
	s.await(s.RolledOut(s.set))
}

// startDeletion lets the sets of one test go side by side, where their cleanups would take turns.
func (s *workload) startDeletion() {
	if !s.t.Failed() {
		s.must(s.Delete(s.ctx, s.set))
	}
}

// patch merges a fragment of YAML into the set's spec.
func (s *workload) patch(spec string) {
	s.t.Helper()
	patch, err := yaml.YAMLToJSON([]byte("spec: {" + spec + "}"))
	s.must(err)
	s.must(s.Patch(s.ctx, s.set, client.RawPatch(types.MergePatchType, patch), client.FieldValidation("Strict")))
}

func (s *workload) startRollout() {
	s.t.Helper()
	s.must(s.Edit(s.ctx, s.set, func() { s.set.Spec.Template = s.proxy.Template("v2") }))
}

// finishRollout waits until the set is Ready, and checks that it told the truth.
func (s *workload) finishRollout() {
	s.t.Helper()
	s.await(s.RolledOut(s.set))
	require.Equal(s.t, lab.Names(s.Nodes), s.nodesRunning("v2"))
	require.Empty(s.t, s.nodesRunning("v1"))
}

func (s *workload) roll() {
	s.t.Helper()
	s.startRollout()
	s.finishRollout()
}

// awaitPhase waits until at least so many nodes are in a phase, and names them.
func (s *workload) awaitPhase(phase v1alpha1.NodePhase, count int) (nodes []string) {
	s.t.Helper()
	s.await(func(ctx context.Context) error {
		if err := s.Refresh(ctx, s.set); err != nil {
			return err
		}
		nodes = nil
		for _, node := range s.set.Status.Nodes {
			if node.Phase == phase {
				nodes = append(nodes, node.Name)
			}
		}
		if len(nodes) < count {
			return fmt.Errorf("fewer than %d nodes are %s: %s", count, phase, lab.Summary(s.set))
		}
		return nil
	})
	return nodes
}

// awaitStall waits until the set is Stalled, and returns the message.
func (s *workload) awaitStall() string {
	s.t.Helper()
	s.await(func(ctx context.Context) error {
		err := s.Refresh(ctx, s.set)
		if err == nil && !lab.Is(s.set, v1alpha1.ConditionStalled) {
			err = fmt.Errorf("the set is not Stalled: %s", lab.Summary(s.set))
		}
		return err
	})
	_, message := s.set.Status.Stall()
	return message
}

// statusHolds is a condition on the set's status.
func (s *workload) statusHolds(what string, holds func(*v1alpha1.IngressDaemonSetStatus) bool) func(context.Context) error {
	return func(ctx context.Context) error {
		err := s.Refresh(ctx, s.set)
		if err == nil && !holds(&s.set.Status) {
			err = fmt.Errorf("the status never %s: %s", what, lab.Summary(s.set))
		}
		return err
	}
}

func (s *space) checkers() []corev1.Pod {
	s.t.Helper()
	var pods corev1.PodList
	s.must(s.List(s.ctx, &pods, client.InNamespace(s.Namespace), client.MatchingLabels{v1alpha1.ComponentLabel: v1alpha1.ComponentChecker}))
	return pods.Items
}

// terminating is the condition that a pod's deletion has begun. It keeps the pod up to date.
func (s *space) terminating(pod *corev1.Pod) func(context.Context) error {
	return func(ctx context.Context) error {
		err := s.Refresh(ctx, pod)
		if err == nil && pod.DeletionTimestamp == nil {
			err = fmt.Errorf("%s is not terminating", pod.Name)
		}
		return err
	}
}

func (s *workload) pods() []corev1.Pod {
	s.t.Helper()
	pods, err := s.Pods(s.ctx, s.proxy)
	s.must(err)
	return pods
}

// nodesRunning lists, in order, the nodes with a ready pod of a revision.
func (s *workload) nodesRunning(revision string) []string {
	s.t.Helper()
	var nodes []string
	for _, pod := range s.pods() {
		if lab.IsReady(pod) && lab.RevisionOf(pod) == revision {
			nodes = append(nodes, pod.Spec.NodeName)
		}
	}
	slices.Sort(nodes)
	return slices.Compact(nodes)
}

func (s *workload) runsOn(revision string, nodes []lab.Node) func(context.Context) error {
	return func(context.Context) error {
		if running := s.nodesRunning(revision); !slices.Equal(running, lab.Names(nodes)) {
			return fmt.Errorf("%s runs on %v, not on %v", revision, running, lab.Names(nodes))
		}
		return nil
	}
}

// untouched is the condition that none of these pods has been deleted or restarted.
func (s *space) untouched(pods []corev1.Pod) func(context.Context) error {
	s.t.Helper()
	require.NotEmpty(s.t, pods)
	return func(ctx context.Context) error {
		for _, pod := range pods {
			if err := s.Refresh(ctx, &pod); err != nil {
				return err
			}
			restarted := slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.RestartCount > 0 })
			if restarted || pod.DeletionTimestamp != nil {
				return fmt.Errorf("pod %s was restarted or deleted", pod.Name)
			}
		}
		return nil
	}
}

// gone is the condition that none of these pods exists any more.
func (s *workload) gone(pods []corev1.Pod) func(context.Context) error {
	return func(context.Context) error {
		for _, pod := range s.pods() {
			if slices.ContainsFunc(pods, func(old corev1.Pod) bool { return old.UID == pod.UID }) {
				return fmt.Errorf("pod %s is still there", pod.Name)
			}
		}
		return nil
	}
}

// without is all nodes but one.
func (s *space) without(name string) []lab.Node {
	return slices.DeleteFunc(slices.Clone(s.Nodes), func(node lab.Node) bool { return node.Name == name })
}
