package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

const referring = "workloadRef: {apiVersion: apps/v1, kind: DaemonSet, name: proxy}, template: null, nodeSelector: null"

func TestFieldsThatCannotApplyAreRefusedBesideAWorkloadRef(t *testing.T) {
	s := parallel(t, 0)
	assert.NoError(t, try(s, "{"+referring+"}"))
	s.assertRefused("template: null", "template", "or name its DaemonSet in workloadRef")
	for field, value := range map[string]string{
		"template": "{spec: {containers: [{name: proxy, image: proxy}]}}", "overrides": "[{name: a}]", "podsPerNode": "1", "nodeSelector": "{a: b}",
		"adopt": "{matchLabels: {a: b}}", rolling + "annotateDeploymentToDetach": "{}",
	} {
		err := try(s, "{"+referring+"}", at(field, value))
		assert.ErrorContains(t, err, "spec."+field)
		assert.ErrorContains(t, err, "workloadRef")
	}
	assert.ErrorContains(t, try(s, "{"+referring+"}", "workloadRef: {kind: Deployment}"), `supported values: "DaemonSet"`)
	assert.ErrorContains(t, try(s, "{"+referring+"}", "workloadRef: {name: a/b}"), "use the name of a DaemonSet")

	s.submit("edge")
	err := s.tenant.Patch(s.ctx, &v1alpha1.IngressDaemonSet{ObjectMeta: s.named("edge")}, client.RawPatch(types.MergePatchType, s.specPatch("{"+referring+"}")))
	assert.ErrorContains(t, err, "make another set")
}

func TestDaemonSetThatCannotBeRolledStallsWithTheRemedy(t *testing.T) {
	s := parallel(t, 0)
	awaitStall := func(name, remedy string) {
		t.Helper()
		s.eventually(func() error {
			set := &v1alpha1.IngressDaemonSet{}
			err := cluster.Get(s.ctx, client.ObjectKey{Namespace: s.namespace, Name: name}, set)
			if _, message := set.Status.Stall(); err == nil && !strings.Contains(message, remedy) {
				err = fmt.Errorf("%s is not stalled with %q: %+v", name, remedy, set.Status)
			}
			return err
		})
	}
	s.submit("edge", "{"+referring+"}")
	awaitStall("edge", "has no DaemonSet proxy: create it")
	s.createYAML(`
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: proxy, namespace: %[1]s}
spec:
  selector: {matchLabels: {app: proxy}}
  template:
    metadata: {labels: {app: proxy}}
    spec: {nodeSelector: {%[2]s: %[1]s}, containers: [{name: proxy, image: "proxy:1"}]}`, s.namespace, poolLabel)
	awaitStall("edge", "set its updateStrategy to {type: OnDelete}")
	s.kubectl("patch", "daemonset", "proxy", `--patch={"spec": {"updateStrategy": {"type": "OnDelete"}}}`)
	awaitStall("edge", "no node matches")
	s.submit("other", "{"+referring+"}")
	awaitStall("other", "the older set edge rolls the DaemonSet proxy already")
}
