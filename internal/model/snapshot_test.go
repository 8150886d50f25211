package model

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

func setOf(t *testing.T, name string, created int64, spec string) *v1alpha1.IngressDaemonSet {
	set := &v1alpha1.IngressDaemonSet{Namespace: "ns", Name: name, CreationTimestamp: metav1.NewTime(time.Unix(created, 0))}
	require.NoError(t, yaml.Unmarshal([]byte(spec), &set.Spec))
	require.Empty(t, set.Spec.Unreadable)
	return set
}

func edgeNode(taints ...corev1.Taint) []corev1.Node {
	return []corev1.Node{{Name: "n", Labels: map[string]string{"pool": "edge"}, Spec: corev1.NodeSpec{Taints: taints}}}
}

func TestATaintThatStopsNewPodsKeepsANodeThatHasSome(t *testing.T) {
	deployed := []appsv1.Deployment{{Annotations: map[string]string{v1alpha1.NodeAnnotation: "n"}}}
	for _, c := range []struct {
		taint        corev1.Taint
		joins, stays bool
	}{
		{corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}, true, true},
		{corev1.Taint{Key: "dedicated", Effect: corev1.TaintEffectNoSchedule}, false, true},
		{corev1.Taint{Key: "dedicated", Effect: corev1.TaintEffectNoExecute}, false, false},
		{corev1.Taint{Key: "ToBeDeletedByClusterAutoscaler", Effect: corev1.TaintEffectPreferNoSchedule}, false, true},
	} {
		objects := &Objects{Set: setOf(t, "edge", 1, `nodeSelector: {pool: edge}`), Nodes: edgeNode(c.taint)}
		assert.Equal(t, c.joins, New(objects, Policy{}).Node("n").Matches, c.taint)
		objects.Deployments = deployed
		assert.Equal(t, c.stays, New(objects, Policy{}).Node("n").Matches, c.taint)
	}
}

func TestOnlyTheNewerOfTwoSetsOnOnePortIsInConflict(t *testing.T) {
	port := func(fields string) string {
		return `template: {spec: {containers: [{name: proxy, ports: [{containerPort: 1, ` + fields + `}]}]}}`
	}
	for _, c := range []struct {
		older, newer string
		conflict     bool
	}{
		{port("hostPort: 80"), port("hostPort: 80, protocol: TCP"), true},
		{port("hostPort: 80"), port("hostPort: 80, protocol: UDP"), false},
		{port("hostPort: 80"), port("hostPort: 80, hostIP: 192.0.2.1"), true},
		{port("hostPort: 80, hostIP: 192.0.2.2"), port("hostPort: 80, hostIP: 192.0.2.1"), false},
		{port("hostPort: 80") + "\nnodeSelector: {pool: other}", port("hostPort: 80"), false},
		{port("hostPort: 10180"), "healthCheckNodePorts: [10180]", true},
		{"healthCheckNodePorts: [10180]", "{healthCheckNodePorts: [10181], loadBalancer: {agentCheckPort: 10180}}", true},
	} {
		sets := []v1alpha1.IngressDaemonSet{*setOf(t, "z", 1, c.older), *setOf(t, "a", 2, c.newer)}
		conflict := func(i int) string {
			return New(&Objects{Set: &sets[i], Sets: sets, Nodes: edgeNode()}, Policy{}).Node("n").Conflict
		}
		assert.Empty(t, conflict(0), c)
		assert.Equal(t, c.conflict, conflict(1) != "", c)
	}
}

func TestAForbiddenSignalIsAProblemAndIsNeverSent(t *testing.T) {
	set := setOf(t, "edge", 1, `{loadBalancer: {excludeNodeLabel: true}, updateStrategy: {rollingUpdate: {annotateNodeToDetach: {key: example.org/x}}}}`)
	strict := New(&Objects{Set: set}, Policy{NodeAnnotationPrefixes: []string{"example.com/"}})
	assert.Contains(t, strict.Problem, "--allow-exclude-node-label")
	assert.Contains(t, strict.Problem, "--node-annotation-prefixes")
	assert.Empty(t, SignalMarks(strict.Signals))

	lenient := New(&Objects{Set: set}, Policy{AllowExcludeLabel: true})
	assert.Empty(t, lenient.Problem)
	assert.Len(t, SignalMarks(lenient.Signals), 2)
}

func TestAPodThatCouldNotWorkOnItsNodeIsAProblem(t *testing.T) {
	for spec, want := range map[string]string{
		`{healthCheckNodePorts: [80], template: {spec: {hostNetwork: true, containers: [{name: p, ports: [{containerPort: 80}]}]}}}`: "the health checker needs its own",
		`overrides: [{name: big, patch: {spec: {nodeName: elsewhere}}}]`:                                                             "choose nodes with nodeSelector",
	} {
		assert.Contains(t, New(&Objects{Set: setOf(t, "edge", 1, spec), Nodes: edgeNode()}, Policy{}).Problem, want)
	}
}

func TestTheLastMatchingOverrideSetsThePodCount(t *testing.T) {
	set := setOf(t, "edge", 1, `{podsPerNode: 2, overrides: [{name: a, nodeSelector: {big: ""}, podsPerNode: 4}, {name: b, nodeSelector: {huge: ""}, podsPerNode: 8}, {name: c}]}`)
	assert.EqualValues(t, 2, PodsPerNode(&set.Spec, nil))
	assert.EqualValues(t, 4, PodsPerNode(&set.Spec, map[string]string{"big": ""}))
	assert.EqualValues(t, 8, PodsPerNode(&set.Spec, map[string]string{"big": "", "huge": ""}))
}

func TestAReportOfAnEarlierGenerationIsNoEvidence(t *testing.T) {
	node := &Node{IngressNode: &v1alpha1.IngressNode{Generation: 2, Status: v1alpha1.IngressNodeStatus{ObservedGeneration: 1}}}
	assert.Nil(t, node.Report())
	node.IngressNode.Status.ObservedGeneration = 2
	assert.NotNil(t, node.Report())
}

func TestADigestServesUntilOneOfItsSourcesChanges(t *testing.T) {
	for name, change := range map[string]func(*Objects){
		"the spec":    func(o *Objects) { o.Set.Generation++ },
		"the set":     func(o *Objects) { o.Set.UID = "another" },
		"a revision":  func(o *Objects) { o.Revisions[0].ResourceVersion = "2" },
		"the history": func(o *Objects) { o.Revisions = nil },
		"another set": func(o *Objects) { o.Sets[0].Generation++ },
	} {
		objects := &Objects{Set: &v1alpha1.IngressDaemonSet{}, Sets: make([]v1alpha1.IngressDaemonSet, 1), Revisions: make([]appsv1.ControllerRevision, 1)}
		objects.Set.UID, objects.Sets[0].UID, objects.Revisions[0].UID = "set", "other", "revision"
		objects.Earlier = New(objects, Policy{}).Digest
		assert.Same(t, objects.Earlier, New(objects, Policy{}).Digest)
		change(objects)
		assert.NotSame(t, objects.Earlier, New(objects, Policy{}).Digest, name)
	}
}
