//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/test/lab"
)

// stored is a set that the earlier build takes into a phase, and that stays there until its spec is patched.
type stored struct {
	*scenario
	phase      v1alpha1.NodePhase
	spec, goOn string
	traffic    *traffic
	// kept are the pods that already run the revision that they should.
	kept []corev1.Pod
}

func TestSetsThatTheReleaseStoredInEachPhaseFinishWithNoExtraRestart(t *testing.T) {
	dist := buildEarlier(t)
	settled, held := exclusive(t).onThreeNodes(), exclusive(t)
	request, done := "lab.test/detach-"+settled.Namespace, "lab.test/detached-"+settled.Namespace
	// In each of these the other two nodes are Preparing.
	sets := []*stored{
		{
			phase: v1alpha1.NodeDetaching, goOn: "updateStrategy: null",
			spec: fmt.Sprintf("updateStrategy: {rollingUpdate: {annotateNodeToDetach: {key: %s}, waitForDetachmentByAnnotatedTimestamp: {key: %s}}}", request, done),
		},
		{phase: v1alpha1.NodeUpdating, spec: "minReadySeconds: 500", goOn: "minReadySeconds: 0"},
		{phase: v1alpha1.NodeAttaching, spec: "loadBalancer: {minAttachSeconds: 500}", goOn: "loadBalancer: null"},
	}
	current := installEarlier(settled, dist)
	settled.undoLater("annotate", "nodes", "--all", done+"-", v1alpha1.HoldAnnotation+"-")
	settled.create("")
	// A hold is for every set on the node, so this one has a node to itself.
	held.Nodes = held.Nodes[5:]
	held.create("nodeSelector: {kubernetes.io/hostname: node-6}\nminAvailableNodes: 0")
	for _, s := range sets {
		s.scenario = exclusive(t).onThreeNodes()
		s.create("")
	}
	settled.await(settled.RolledOut(settled.set))
	settled.await(settled.checkersRun(earlierImage))
	settledTraffic, settledPods, templates := settled.send(settled.haproxy(lab.HAProxyConfig{})), settled.pods(), podTemplates(settled)
	held.await(held.RolledOut(held.set))
	heldPods := held.pods()
	held.kubectl("annotate", "node", "node-6", v1alpha1.HoldAnnotation+"=upgrade")
	for _, s := range sets {
		s.await(s.RolledOut(s.set))
		s.traffic = s.send(s.haproxy(lab.HAProxyConfig{}))
		s.patch(s.spec)
		s.startRollout()
	}
	for _, s := range sets {
		s.awaitPhase(s.phase, 1)
		s.awaitPhase(v1alpha1.NodePreparing, 1)
		if s.phase != v1alpha1.NodeDetaching {
			s.await(s.runsOn("v2", s.Nodes[:1]))
			s.kept = []corev1.Pod{s.podOn("node-1")}
		}
	}
	held.awaitPhase(v1alpha1.NodeDetached, 1)

	settled.must(settled.StartUpgrade(settled.ctx))
	settled.await(leaderRuns(settled, current))
	held.kubectl("annotate", "node", "node-6", v1alpha1.HoldAnnotation+"-")
	for _, s := range sets {
		assert.Equal(t, []string{"node-1"}, s.awaitPhase(s.phase, 1))
		s.patch(s.goOn)
	}
	settled.kubectl("annotate", "node", "node-1", done+"="+time.Now().Format(time.RFC3339))

	for _, s := range sets {
		s.finishRollout()
		s.await(s.checkersRun(current))
		assert.NoError(t, lab.Serves(s.traffic.lb, s.Nodes)(s.ctx), "Ready means that every node is back")
		assert.Equal(t, "2 2 2", s.kubectl("get", "deployments", `--output=jsonpath={.items[*].metadata.annotations.deployment\.kubernetes\.io/revision}`), "templates of each node, from %s", s.phase)
		if s.kept != nil {
			assert.NoError(t, s.untouched(s.kept)(s.ctx), "the proxy that the earlier build updated, from %s", s.phase)
		}
		s.traffic.requireNoLoss(2)
	}
	held.await(held.RolledOut(held.set))
	assert.NoError(t, held.untouched(heldPods)(held.ctx), "the proxy of the held node")
	settled.await(settled.checkersRun(current))
	settled.await(settled.RolledOut(settled.set))
	assert.NoError(t, settled.untouched(settledPods)(settled.ctx), "a proxy of the settled set")
	assert.Equal(t, templates, podTemplates(settled))
	assert.NotContains(t, settled.kubectl("get", "nodes", "--output=jsonpath={.items[*].metadata.annotations}"), request)
	settledTraffic.requireNoLoss(3)
	settled.startDeletion()
	held.startDeletion()
	for _, s := range sets {
		s.startDeletion()
	}
}

// installEarlier replaces the product with another build, and returns the image that it ran before.
func installEarlier(s *scenario, dist string) (current string) {
	s.t.Helper()
	s.must(install())
	current = s.kubectl("get", "deployment", lab.ManagerName, "--namespace", lab.ManagerNamespace, "--output=jsonpath={.spec.template.spec.containers[0].image}")
	s.t.Cleanup(func() {
		// The tests that follow need the current build, however this one ends.
		s.must(s.StartUpgrade(s.ctx))
		s.must(s.AwaitManager(s.ctx))
	})
	s.must(s.InstallFrom(s.ctx, dist))
	s.await(leaderRuns(s, earlierImage))
	return current
}

func leaderRuns(s *scenario, image string) func(context.Context) error {
	return func(ctx context.Context) error {
		leader, err := s.Leader(ctx)
		if err == nil && leader.Spec.Containers[0].Image != image {
			err = fmt.Errorf("the leader runs %s, not %s", leader.Spec.Containers[0].Image, image)
		}
		return err
	}
}

// podTemplates returns the template of each Deployment, by name. A change to one restarts its pods sooner or later.
func podTemplates(s *scenario) map[string]corev1.PodTemplateSpec {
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
