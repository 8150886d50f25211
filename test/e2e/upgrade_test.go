//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/test/lab"
)

func TestUpgradeInMidRolloutLosesNothingAndRestartsNoSettledProxy(t *testing.T) {
	dist := buildEarlier(t)
	settled, s := exclusive(t), exclusive(t)
	current := s.installEarlier(dist)
	request, done := "lab.test/detach-"+s.Namespace, "lab.test/detached-"+s.Namespace
	s.undoLater("annotate", "nodes", "--all", done+"-")
	settled.create("")
	s.create(fmt.Sprintf("updateStrategy: {rollingUpdate: {annotateNodeToDetach: {key: %s}, waitForDetachmentByAnnotatedTimestamp: {key: %s}}}", request, done))
	// Or deleting the set would wait for timestamps too.
	t.Cleanup(func() { s.patch("updateStrategy: null") })
	s.await(s.RolledOut(s.set))
	settled.await(settled.RolledOut(settled.set))
	settled.await(settled.checkersRun(earlierImage))
	lb := s.haproxy(lab.HAProxyConfig{})
	settledTraffic, traffic := settled.send(settled.haproxy(lab.HAProxyConfig{})), s.send(lb)
	settledPods, templates := settled.pods(), settled.podTemplates()

	// The rollout goes on while the managers change. Its fourth node gets no timestamp until they have, so that the new
	// build always inherits an unfinished rollout.
	s.startRollout()
	s.await(s.confirming(done, 3, func(context.Context) error {
		if len(s.nodesRunning("v2")) == 0 {
			return fmt.Errorf("no node runs v2: %s", lab.Summary(s.set))
		}
		return nil
	}))
	updated := slices.DeleteFunc(s.pods(), func(pod corev1.Pod) bool { return lab.RevisionOf(pod) != "v2" })
	revision := s.set.Status.UpdateRevision
	s.must(s.StartUpgrade(s.ctx))
	s.await(s.confirming(done, 3, s.leaderRuns(current)))
	require.NotEmpty(t, s.nodesRunning("v1"), "nodes left for the new build")
	t.Logf("the new build leads: %s", lab.Summary(s.set))
	s.await(s.confirming(done, len(s.Nodes), s.RolledOut(s.set)))

	s.finishRollout()
	s.await(s.checkersRun(current))
	settled.await(settled.checkersRun(current))
	settled.await(settled.RolledOut(settled.set))
	assert.NoError(t, lab.Serves(lb, s.Nodes)(s.ctx), "Ready means that every node is back")
	assert.Equal(t, revision, s.set.Status.UpdateRevision)
	assert.NoError(t, s.untouched(updated)(s.ctx), "a proxy that the earlier build updated")
	assert.NoError(t, settled.untouched(settledPods)(s.ctx), "a proxy of the settled set")
	assert.Equal(t, templates, settled.podTemplates())
	assert.NotContains(t, s.kubectl("get", "nodes", "--output=jsonpath={.items[*].metadata.annotations}"), request)
	traffic.requireNoLoss(5)
	settledTraffic.requireNoLoss(6)
}

// installEarlier replaces the product with another build, and returns the image that it ran before.
func (s *scenario) installEarlier(dist string) (current string) {
	s.t.Helper()
	s.must(install())
	current = s.kubectl("get", "deployment", lab.ManagerName, "--namespace", lab.ManagerNamespace, "--output=jsonpath={.spec.template.spec.containers[0].image}")
	s.t.Cleanup(func() {
		// The tests that follow need the current build, however this one ends.
		s.must(s.StartUpgrade(s.ctx))
		s.must(s.AwaitManager(s.ctx))
	})
	s.must(s.InstallFrom(s.ctx, dist))
	s.await(s.leaderRuns(earlierImage))
	return current
}

func (s *scenario) leaderRuns(image string) func(context.Context) error {
	return func(ctx context.Context) error {
		leader, err := s.Leader(ctx)
		if err == nil && leader.Spec.Containers[0].Image != image {
			err = fmt.Errorf("the leader runs %s, not %s", leader.Spec.Containers[0].Image, image)
		}
		return err
	}
}

// confirming is a condition that also writes the timestamp for which a node waits, until so many nodes have one.
func (s *scenario) confirming(key string, most int, condition func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		var nodes corev1.NodeList
		s.must(s.List(ctx, &nodes))
		s.must(s.Refresh(ctx, s.set))
		confirmed := 0
		for _, node := range nodes.Items {
			if node.Annotations[key] != "" {
				confirmed++
			}
		}
		for _, node := range nodes.Items {
			waits := slices.ContainsFunc(s.set.Status.Nodes, func(n v1alpha1.NodeStatus) bool { return n.Name == node.Name && n.WaitingFor == v1alpha1.GateTimestamp })
			if waits && (confirmed < most || node.Annotations[key] != "") {
				patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %q}}}`, key, time.Now().Format(time.RFC3339))
				s.must(s.Patch(ctx, &node, client.RawPatch(types.MergePatchType, patch)))
			}
		}
		return condition(ctx)
	}
}

// podTemplates returns the template of each Deployment, by name. A change to one restarts its pods sooner or later.
func (s *scenario) podTemplates() map[string]corev1.PodTemplateSpec {
	s.t.Helper()
	var deployments appsv1.DeploymentList
	s.must(s.List(s.ctx, &deployments, client.InNamespace(s.Namespace)))
	require.Len(s.t, deployments.Items, len(s.Nodes))
	templates := map[string]corev1.PodTemplateSpec{}
	for _, deployment := range deployments.Items {
		templates[deployment.Name] = deployment.Spec.Template
	}
	return templates
}
