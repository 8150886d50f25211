package integration

import (
	"crypto/rand"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

func TestOnlyTheManagerChangesWhatANodesDeploymentRuns(t *testing.T) {
	s := parallel(t, 1)
	s.deploy("edge")
	deployment := &s.deployments("edge")[0]
	name := "deployment/" + deployment.Name
	try := func(args ...string) error {
		_, err := cluster.kubectl("", append(args, "--namespace="+s.namespace)...)
		return err
	}
	commands := map[string][]string{
		`"kubectl ids restart edge -n ` + s.namespace + `"`: {"rollout", "restart", "deployment"},
		`change its template with "kubectl edit ids edge`:   {"set", "image", name, "proxy=other"},
		`"kubectl ids pause edge`:                           {"rollout", "pause", name},
		`change podsPerNode or updateStrategy`:              {"patch", name, "--type=merge", "--patch", `{"spec": {"strategy": {"type": "Recreate", "rollingUpdate": null}}}`},
		`"kubectl ids detach NODE"`:                         {"scale", name, "--replicas=0"},
	}
	s.awaitRefusal("belongs to the IngressDaemonSet edge", func() error { return try("scale", name, "--replicas=0", "--dry-run=server") })
	for remedy, command := range commands {
		assert.ErrorContains(t, try(command...), remedy)
	}
	assert.NoError(t, try("annotate", name, "example.com/note=x"))
	s.awaitQuiet("edge")
	assert.Empty(t, s.awaitReady("edge").Status.DriftedNodes)

	// What the garbage collector does for --cascade=orphan.
	require.NoError(t, s.tenant.Delete(s.ctx, &v1alpha1.IngressDaemonSet{ObjectMeta: s.named("edge")}, client.PropagationPolicy(metav1.DeletePropagationOrphan)))
	s.patch(deployment, `metadata: {ownerReferences: null}`)
	s.eventually(func() error {
		set := &v1alpha1.IngressDaemonSet{ObjectMeta: s.named("edge")}
		if err := cluster.Get(s.ctx, client.ObjectKeyFromObject(set), set); err != nil {
			return client.IgnoreNotFound(err)
		}
		controllerutil.RemoveFinalizer(set, metav1.FinalizerOrphanDependents)
		return errors.Join(errors.New("the set is still there"), cluster.Update(s.ctx, set))
	})
	for _, command := range commands {
		s.eventually(func() error { return try(command...) })
		_ = try("rollout", "resume", name) // It fails unless the Deployment is paused.
	}
}

func TestDriftOutlastsARestartOfTheManagerAndIsUndone(t *testing.T) {
	s := alone(t, 2)
	s.deploy("edge")
	s.edit("edge", `paused: true`)
	s.awaitQuiet("edge")
	s.restartManager(defaultPolicy, func() { s.patchAsManager(&s.deployments("edge")[0], `spec: {`+nextImage+`}`) })

	s.awaitMessage("edge", "someone else has changed the Deployment of "+s.nodes[0])
	s.awaitQuiet("edge")
	status := s.await("edge", "drifted", func(status *v1alpha1.IngressDaemonSetStatus) bool { return len(status.DriftedNodes) > 0 }).Status
	assert.Equal(t, s.nodes[:1], status.DriftedNodes)
	assert.EqualValues(t, 1, status.UpdatedNodes)

	s.edit("edge", `paused: false`)
	assert.Empty(t, s.awaitReady("edge").Status.DriftedNodes)
	assert.Equal(t, []string{"proxy:1", "proxy:1"}, s.images("edge"))
	s.awaitQuiet("edge")
}

func TestAWebhookThatChangesEveryWriteIsNoDrift(t *testing.T) {
	s := parallel(t, 1)
	mutateDeployments(s, func(pod *corev1.PodSpec) {
		pod.Containers = append(pod.Containers[:1], corev1.Container{Name: "sidecar", Image: "sidecar:" + strings.ToLower(rand.Text())})
	})
	s.deploy("edge")
	s.awaitQuiet("edge")
	assert.Empty(t, s.awaitReady("edge").Status.DriftedNodes)
}

func TestCheckersAreReplacedWhenTheirAccountIs(t *testing.T) {
	s := parallel(t, 1)
	s.deploy("edge", checking)
	generation := func() string {
		return s.kubectl("get", "daemonset/edge-healthchecker", "--output=jsonpath={.metadata.generation}")
	}
	before := generation()

	s.kubectl("delete", "serviceaccount", "edge-healthchecker")

	s.eventually(func() error {
		if generation() == before {
			return errors.New("the checkers keep the tokens of an account that is gone")
		}
		return nil
	})
}
