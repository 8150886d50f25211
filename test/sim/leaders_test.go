package sim

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

func (w *world) beforeDeploymentWrite(do func(*appsv1.Deployment)) {
	w.beforeWrite = func(object client.Object) {
		if deployment, ok := object.(*appsv1.Deployment); ok {
			do(deployment)
		}
	}
}

// releaseWithFrozenLeader starts a rollout whose first write to a Deployment lands only when meanwhile has returned.
func releaseWithFrozenLeader(e *edge, meanwhile func(successor *manager)) {
	w, landed := e.w, false
	w.beforeDeploymentWrite(func(*appsv1.Deployment) {
		w.beforeWrite = nil
		meanwhile(w.startManager())
		w.beforeWrite, landed = nil, true
	})
	e.release(works)
	w.await("the late write lands", func() bool { return landed })
	w.run(aftermath)
}

func TestWriteOfAFrozenLeaderCannotTakeThePodsOfANodeThatIsBack(t *testing.T) {
	_, e := story(t, 1, behind(agentCheck))
	releaseWithFrozenLeader(e, func(*manager) {
		e.releaseImage("works:0")
		e.awaitServing(6)
	})
	assert.Len(t, e.serving("works:0"), 6)
}

func TestNodeStaysOutWhileAFrozenLeadersPermitCannotBeMadeVoid(t *testing.T) {
	w, e := story(t, 1, behind(agentCheck))
	releaseWithFrozenLeader(e, func(*manager) {
		w.beforeDeploymentWrite(func(fenced *appsv1.Deployment) { fenced.ResourceVersion = "stale" })
		e.releaseImage("works:0")
		w.run(aftermath)
	})
	e.awaitServing(6)
}

func TestNodeStaysOutOnceAFrozenLeadersWriteHasLanded(t *testing.T) {
	const deploymentController = "deployment/a-node-1"
	lb := behind(httpCheck)
	w, e := story(t, 1, lb)
	w.pending[deploymentController] = true // It lags until the end.
	releaseWithFrozenLeader(e, func(successor *manager) {
		w.beforeDeploymentWrite(func(fenced *appsv1.Deployment) { fenced.ResourceVersion = "stale" })
		lb.deaf = true
		e.awaitPhase(v1alpha1.NodeDetaching)
		successor.stop()
		lb.deaf = false
	})

	delete(w.pending, deploymentController)
	w.syncDeployment("a-node-1")
	e.awaitServing(6)
}

func TestCountdownEndsWhileNoManagerRuns(t *testing.T) {
	w, e := story(t, 1, behind(stateCheck))
	e.release(works)
	next := e.posts["node-2"]
	w.await("node-2 counts down", func() bool { return next.ingressNode().Spec.Countdown > 0 })
	w.managers[0].stop()
	w.run(aftermath)

	checks := &next.servers[0].checks
	for range 100 {
		require.Equal(t, checks.Full(), checks.Health, "the load balancer has node-2 at full health")
		w.run(100 * time.Millisecond)
	}
	w.startManager()
	e.awaitServing(6)
}
