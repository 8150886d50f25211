package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestTheGarbageCollectorLeavesChildrenAloneUntilTheirSetHasGone(t *testing.T) {
	s := parallel(t, 1)
	s.deploy("other")
	children := eachKindOfChild(s, s.deploy("edge", checking, `loadBalancer: {minDetachSeconds: 1}`))
	var collector client.Client
	for _, name := range []string{"system:kube-controller-manager", "system:serviceaccount:kube-system:generic-garbage-collector"} {
		collector = s.clientAs(name, "system:masters")
		for _, child := range children {
			s.awaitRefusal("has yet to take its nodes out", func() error { return collector.Delete(s.ctx, child, client.DryRunAll) })
		}
	}
	for _, child := range children {
		require.NoError(t, cluster.Get(s.ctx, client.ObjectKeyFromObject(child), child))
		assert.Nil(t, metav1.GetControllerOf(child).BlockOwnerDeletion, "the garbage collector would go on asking for %T", child)
		assert.NoError(t, cluster.Delete(s.ctx, child, client.DryRunAll), "a person may delete %T", child)
	}

	s.remove("edge")

	for _, child := range children {
		s.eventually(func() error { return client.IgnoreNotFound(collector.Delete(s.ctx, child)) })
	}
}
