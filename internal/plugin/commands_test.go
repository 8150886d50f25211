package plugin

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/plugin/board"
)

const (
	nextTemplate = "template: {spec: {containers: [{name: proxy, image: 'proxy:2', ports: [{containerPort: 80, hostPort: 80}]}]}}"
	setHead      = "apiVersion: ingressdaemonsets.mumoshu.github.io/v1alpha1\nkind: IngressDaemonSet\nmetadata: {name: edge}\n"
)

func (c *scene) manifest(spec string) string {
	return writeFile(c.t, setHead+"spec: {healthCheckNodePorts: [10180], "+spec+"}\n")
}

func TestCommands(t *testing.T) {
	s := startStage(t)
	s.scene("status", statusServesAPipeline)
	s.scene("outage", watchOutlastsAnOutage)
	s.scene("requests", requestsAreEchoed)
	s.scene("edits", editsReachTheSpec)
	s.scene("images", imagesAndTheirCauseReachTheHistory)
	s.scene("contexts", oneViewOfSeveralClusters)
	s.scene("plan", planForeseesTrouble)
	s.scene("rights", planWorksWithFewRights)
	s.scene("hold", holdWaitsForTheLedger)
	s.scene("convert", convertedWorkloadsAreAccepted)
}

func statusServesAPipeline(t *testing.T, c *scene) {
	assert.Regexp(t, `node-4 +\w{10} +Serving +- +1/1 up`, c.run(0, "status"))
	assert.Contains(t, c.run(1, "status other"), "has no set other")
	diagnosis := c.run(2, "doctor ids/edge") // Neither the policies nor the webhook are installed here.
	assert.Regexp(t, `(?s)10.0.0.5.*ingress-daemonset-deletion is not in force.*does not reach the eviction webhook`, diagnosis)
	assert.NotContains(t, diagnosis, "Nothing unsafe")
	var b board.Board
	require.NoError(t, json.Unmarshal([]byte(c.run(0, "status -w -o json")), &b))
	assert.Len(t, b.Nodes, 4)

	c.patch(nextTemplate)
	assert.Contains(t, c.run(3, "status"), "has yet to see this spec", "the last spec's Ready must not count")
	assert.Contains(t, c.run(3, "status --timeout 1s"), "timed out")
	printed, finish := c.start("status -w")
	c.await(func() bool { return strings.Contains(printed.String(), "node-4") })
	c.pass()
	c.await(func() bool { return strings.Contains(printed.String(), "node-1 is Preparing, waiting for Preflight") })
	c.patch("nodeSelector: {zone: nowhere}")
	c.pass()
	assert.Contains(t, finish(2), "edge is stalled: NoNodesSelected")
	c.run(2, "doctor")
}

func requestsAreEchoed(t *testing.T, c *scene) {
	for _, line := range []string{"promote edge", "abort edge", "retry edge", "skip edge node-1"} {
		assert.Contains(t, c.run(1, line), "nothing to "+strings.Fields(line)[0])
	}
	c.patch(nextTemplate + ", updateStrategy: {rollingUpdate: {canary: {manual: true}}}")
	assert.Contains(t, c.run(3, "abort edge --timeout 1s"), "nothing was asked")
	c.pass()
	update := c.set().Status.UpdateRevision

	c.ask("abort edge", v1alpha1.AbortAnnotation)
	assert.Equal(t, update, c.set().Status.FailedRevision)
	assert.Contains(t, c.run(1, "promote edge"), "retry edge")
	c.ask("retry edge", v1alpha1.RetryAnnotation)
	assert.Empty(t, c.set().Status.FailedRevision)
	c.ask("promote edge", v1alpha1.PromoteAnnotation)
	assert.Equal(t, update, c.set().Status.PromotedRevision)

	c.ask("skip edge node-2", v1alpha1.SkipAnnotation)
	c.ask("skip edge node/node-3 node-2", v1alpha1.SkipAnnotation)
	assert.Equal(t, v1alpha1.NewRequest(update, "node-2,node-3"), c.set().Status.Requests.Skip)
	assert.Contains(t, c.run(1, "skip edge node-3"), "already skipped")
	assert.Contains(t, c.run(1, "skip edge node-9"), "does not run on node-9")
}

func editsReachTheSpec(t *testing.T, c *scene) {
	first := c.set().Status.UpdateRevision
	assert.Contains(t, c.run(1, "undo edge"), "no other revision")
	c.run(0, "pause edge --dry-run")
	assert.Contains(t, c.run(1, "resume edge"), "is not paused")
	assert.Contains(t, c.run(0, "pause edge -o yaml"), "paused: true")
	assert.Contains(t, c.run(1, "restart edge"), "is paused")
	c.run(0, "resume edge")

	c.patch("overrides: [{name: b, nodeSelector: {zone: b}, patch: {metadata: {labels: {pool: b}}}}]")
	c.run(0, "restart edge")
	assert.Contains(t, c.set().Spec.Template.Annotations, restartedAt)
	c.pass()
	second := c.set().Status.UpdateRevision
	assert.Regexp(t, `(?m)^1 +\w+ +current +4 .*proxy:1 +-\n2 +\w+ +update +0 `, c.run(0, "history"))
	assert.Contains(t, c.run(0, "history edge --revision 2"), "pool: b")

	c.run(0, "undo edge")
	c.pass()
	assert.Equal(t, first, c.set().Status.UpdateRevision)
	c.run(0, "undo edge --to-revision 2")
	c.pass()
	assert.Equal(t, second, c.set().Status.UpdateRevision)
	assert.Contains(t, c.run(1, "undo edge --to-revision 2"), "nothing to undo")
	assert.Contains(t, c.run(1, "undo edge --to-revision 7"), "holds [1, 2]")
}

func planForeseesTrouble(t *testing.T, c *scene) {
	printed := c.run(0, "plan -f "+c.manifest(nextTemplate))
	assert.Contains(t, printed, `spec.template.spec.containers[proxy].image: "proxy:1" -> "proxy:2"`)
	assert.Regexp(t, `1 +node-1 +Update +Detach +only one pod can hold host port 80`, printed)
	assert.EqualValues(t, 1, c.set().Generation, "nothing is stored")

	assert.Contains(t, c.run(1, "plan -f "+c.manifest(nextTemplate+", podsPerNode: 2")), "only one pod on a node")
	assert.Contains(t, c.run(1, "plan -f "+c.manifest(nextTemplate+", pasued: true")), `unknown field "spec.pasued"`)
	assert.Contains(t, c.run(0, "plan -f "+writeFile(t, setHead+"spec: {"+nextTemplate+"}")), "4 to update by handover")
	const noHandover = ", updateStrategy: {rollingUpdate: {handover: Never}}"
	assert.Contains(t, c.run(2, "plan -f "+writeFile(t, setHead+"spec: {"+nextTemplate+noHandover+"}")), v1alpha1.ReasonNoDetachSignal)
	assert.Contains(t, c.run(2, "plan -f "+writeFile(t, strings.Replace(setHead, "edge", "rival", 1)+"spec: {"+nextTemplate+"}")), v1alpha1.ReasonPortConflict)

	needy := c.manifest(strings.Replace(nextTemplate, "name: proxy", "name: proxy, envFrom: [{secretRef: {name: keys}}]", 1))
	assert.Contains(t, c.run(2, "plan -f "+needy), "needs Secret keys")
	c.run(0, "plan -f "+needy+" -f "+writeFile(t, "{apiVersion: v1, kind: Secret, metadata: {name: keys}}"))

	c.run(0, "restart edge")
	c.run(0, "pause edge")
	assert.Contains(t, c.run(0, "plan -f "+c.manifest(strings.Replace(nextTemplate, "proxy:2", "proxy:1", 1))+" -o json"), `"why": "the set is paused"`)
	assert.NotContains(t, c.run(0, "plan -f "+c.manifest(nextTemplate)), restartedAt, "an apply keeps the stamp")
}

func planWorksWithFewRights(t *testing.T, c *scene) {
	named, user := metav1.ObjectMeta{Namespace: c.namespace, Name: "planner"}, []rbacv1.Subject{{Kind: "User", Name: "planner"}}
	for _, object := range []client.Object{
		&rbacv1.ClusterRole{Name: "planner", Rules: []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"nodes"}, Verbs: []string{"list"}}}},
		&rbacv1.ClusterRoleBinding{Name: "planner", Subjects: user, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "planner"}},
		&rbacv1.Role{ObjectMeta: named, Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{v1alpha1.Group}, Resources: []string{"*"}, Verbs: []string{"*"}},
			{APIGroups: []string{"", "apps"}, Resources: []string{"pods", "deployments", "controllerrevisions"}, Verbs: []string{"list"}},
		}},
		&rbacv1.RoleBinding{ObjectMeta: named, Subjects: user, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: "planner"}},
	} {
		require.NoError(t, c.Create(t.Context(), object))
	}
	needy := c.manifest(strings.Replace(nextTemplate, "name: proxy", "name: proxy, envFrom: [{secretRef: {name: keys}}]", 1))
	for _, resource := range []string{"nodes", "pods"} {
		// The authorizer reads from a cache.
		c.await(func() bool {
			review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
				User: "planner", ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: c.namespace, Verb: "list", Resource: resource},
			}}
			return c.Create(t.Context(), review) == nil && review.Status.Allowed
		})
	}

	printed := c.run(0, "plan --as planner -f "+needy)

	assert.Contains(t, printed, "you may not create a Pod")
	assert.Contains(t, printed, "you may not read Secret keys")
	assert.Contains(t, printed, "sets elsewhere")
	c.patch(nextTemplate)
	assert.Contains(t, c.run(1, "status -w --as planner"), "cannot watch")
}

func holdWaitsForTheLedger(t *testing.T, c *scene) {
	held := func() bool {
		var node corev1.Node
		require.NoError(t, c.Get(t.Context(), client.ObjectKey{Name: "node-2"}, &node))
		return metav1.HasAnnotation(node.ObjectMeta, v1alpha1.HoldAnnotation)
	}
	enter := func(phase v1alpha1.NodePhase) {
		c.setStatus(func(status *v1alpha1.IngressDaemonSetStatus) {
			status.Nodes = []v1alpha1.NodeStatus{{Name: "node-2", Cause: v1alpha1.CauseHold, Phase: phase, WaitingFor: v1alpha1.GateProbers, Since: metav1.NowMicro()}}
		})
	}
	assert.Contains(t, c.run(1, "attach node-2"), "is not held")

	printed, finish := c.start("detach node-2")
	c.await(held)
	enter(v1alpha1.NodeDetaching)
	c.await(func() bool { return strings.Contains(printed.String(), "node-2 is Detaching, waiting for Probers") })
	enter(v1alpha1.NodeDetached)
	assert.Contains(t, finish(0), "node-2 is detached from hold/edge")

	printed, finish = c.start("attach node-2")
	c.await(func() bool { return !held() })
	enter(v1alpha1.NodeAttaching)
	c.await(func() bool { return strings.Contains(printed.String(), "node-2 is Attaching") })
	c.setStatus(func(status *v1alpha1.IngressDaemonSetStatus) { status.Nodes = nil })
	assert.Contains(t, finish(0), "node-2 is attached to hold/edge")

	c.patch("healthCheckNodePorts: []")
	assert.Contains(t, c.run(1, "detach node-2"), "would have no effect")
	assert.False(t, held())
}

func convertedWorkloadsAreAccepted(t *testing.T, c *scene) {
	documents, err := readManifests([]string{writeFile(t, daemonSet)})
	require.NoError(t, err)
	documents[0].SetNamespace(c.namespace)
	require.NoError(t, c.Create(t.Context(), documents[0]))

	for _, source := range []string{"ds/proxy", "-f " + writeFile(t, daemonSet)} {
		printed := c.run(0, "convert "+source)
		_, manifest, _ := strings.Cut(printed, "apiVersion: ")
		converted, err := readManifests([]string{writeFile(t, "apiVersion: "+manifest)})
		require.NoError(t, err)
		converted[0].SetNamespace(c.namespace)
		assert.NoError(t, c.Create(t.Context(), converted[0], client.DryRunAll, client.FieldValidation("Strict")))
	}
	assert.Contains(t, c.run(0, "convert daemonset proxy"), "- 10181", "the set edge has 10180")
}

func imagesAndTheirCauseReachTheHistory(t *testing.T, c *scene) {
	set := &v1alpha1.IngressDaemonSet{Namespace: c.namespace, Name: "edge"}
	require.NoError(t, c.Patch(t.Context(), set, client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"annotations": {"kubernetes.io/change-cause": "a fix"}}}`))))

	assert.Contains(t, c.run(1, "set image edge other=proxy:9"), "has no container other")
	assert.Contains(t, c.run(1, "set image edge proxy:9"), "give CONTAINER=IMAGE")
	c.run(0, "set image edge *=proxy:9")
	assert.Contains(t, c.run(1, "set image edge *=proxy:9"), "already")

	c.pass()
	assert.Regexp(t, `update .* proxy:9 +a fix`, c.run(0, "history"))
}

func oneViewOfSeveralClusters(t *testing.T, c *scene) {
	config, err := clientcmd.LoadFromFile(c.kubeconfig)
	require.NoError(t, err)
	config.Contexts["east"], config.Contexts["west"] = config.Contexts[config.CurrentContext], config.Contexts[config.CurrentContext]
	require.NoError(t, clientcmd.WriteToFile(*config, c.kubeconfig))

	assert.Regexp(t, `(?s)== east\n.*node-4.*== west\n.*node-4`, c.run(0, "status --contexts east,west"))
	assert.Regexp(t, `(?s)== west\n.*node-4.*error: gone: `, c.run(1, "status --contexts gone,west"), "one cluster hides no other")
	assert.Contains(t, c.run(2, "doctor --contexts east -o json"), `"context": "east"`)
}
