package sim

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

func TestBalancerThatIsSlowerThanWeAssume(t *testing.T) {
	for _, s := range []style{httpCheck, tcpCheck, stateCheck} {
		_, e := story(t, 1, &balancer{style: s, interval: 2 * time.Second, fall: 8, rise: 12})
		e.release(works)
		e.awaitServing(6)
	}
}

func TestBalancerThatDoesNotListenStallsTheSetWithItsPodsUntouched(t *testing.T) {
	deaf := behind(httpCheck)
	deaf.deaf = true
	w, e := story(t, 1, deaf)
	e.release(works)
	w.await("it stalls", e.stalled(v1alpha1.ReasonDetachTimedOut))
	assert.Contains(t, e.message(), "traffic did not stop")
	w.requireQuiet()
	assert.Len(t, e.serving("works:0"), 6)
	assert.Empty(t, e.set().Status.Nodes)

	deaf.deaf = false
	e.request(v1alpha1.RetryAnnotation)
	e.awaitServing(6)
}

func TestWithNoEvidenceANodeGets45SecondsEachWay(t *testing.T) {
	_, e := story(t, 1, behind(detacher), func(e *edge) { e.rolling().AnnotateNodeToDetach.GracePeriodSeconds = 0 })
	assert.InDelta(t, 6*(45+2+45), e.timeRollout().Seconds(), 12)
}

func TestEvidenceNeverShortensTheMinimumWaits(t *testing.T) {
	_, e := story(t, 1, behind(agentCheck), func(e *edge) { e.spec.LoadBalancer.MinDetachSeconds, e.spec.LoadBalancer.MinAttachSeconds = 30, 20 })
	assert.Greater(t, e.timeRollout(), 6*50*time.Second)
}

func TestRolloutEndsWhenTheClientsLeaveInItsMidst(t *testing.T) {
	_, e := story(t, 1, behind(httpCheck))
	e.release(works)
	e.awaitPhase(v1alpha1.NodeUpdating)
	e.clientsGone = true
	e.awaitServing(6)
}

func TestNodeThatDoesNotReturnStallsTheSetUntilSkipped(t *testing.T) {
	w, e := story(t, 1, behind(httpCheck))
	e.release(works)
	stuck := e.awaitPhase(v1alpha1.NodeUpdating)
	e.posts[stuck.name].servers[0].agentDown = true
	w.await("it stalls", e.stalled(v1alpha1.ReasonAttachTimedOut))
	assert.Len(t, e.serving(""), 5)

	stuck.disturb()
	edit(w, e.name, func(set *v1alpha1.IngressDaemonSet) {
		set.Annotations = map[string]string{v1alpha1.SkipAnnotation: string(v1alpha1.NewRequest(set.Status.UpdateRevision, stuck.name))}
	})
	e.awaitServing(5)
}

func TestCountdownHidesTheBalancersDelayOnlyWhereItsThresholdIsKnown(t *testing.T) {
	total := func(s style, tune ...func(*edge)) (sum time.Duration) {
		for seed := range uint64(5) {
			_, e := story(t, seed, behind(s), tune...)
			sum += e.timeRollout()
		}
		return sum
	}
	inTurn := total(httpCheck)
	assert.Less(t, total(stateCheck), inTurn*2/3)
	assert.Less(t, total(httpCheck, func(e *edge) { e.spec.LoadBalancer.UnhealthyThreshold = ptr.To[int32](3) }), inTurn*19/20)

	// One failure takes a node out here, so a countdown on the default threshold would break the budget.
	_, e := story(t, 1, &balancer{style: httpCheck, interval: 2 * time.Second, fall: 1, rise: 2})
	e.timeRollout()
}

func TestNodeDetacherIsAwaitedBothWays(t *testing.T) {
	const prefix = "node-detacher.variant.run/"
	w, e := story(t, 1, behind(nodePort), func(e *edge) {
		e.rolling().AnnotateNodeToDetach = &v1alpha1.DetachAnnotation{Key: prefix + "detached"}
		e.rolling().WaitForDetachmentByAnnotatedTimestamp = &v1alpha1.TimestampWait{Key: prefix + "detachment-timestamp"}
	})
	w.disturbAll() // The test plays the detacher, and moves no load balancer.
	e.release(works)
	m := e.awaitPhase(v1alpha1.NodeDetaching)
	w.run(time.Minute)
	assert.Equal(t, v1alpha1.GateTimestamp, e.set().Status.Nodes[0].WaitingFor)

	edit(w, m.name, func(node *corev1.Node) {
		node.Annotations[prefix+"detaching"], node.Annotations[prefix+"detachment-timestamp"] = "true", w.now.Format(time.RFC3339)
		node.Spec.Taints = []corev1.Taint{{Key: prefix + "detaching", Effect: corev1.TaintEffectNoSchedule}}
	})
	w.run(3 * time.Minute)
	assert.Equal(t, []string{m.name}, e.serving(e.image()), "the new pod starts under the taint")
	assert.Equal(t, m, e.nodeIn(v1alpha1.NodeAttaching))
	assert.NotContains(t, m.node().Annotations, prefix+"detached")

	edit(w, m.name, func(node *corev1.Node) { node.Annotations[prefix+"detaching"], node.Spec.Taints = "false", nil })
	assert.Equal(t, "node-2", e.awaitPhase(v1alpha1.NodeDetaching).name)
}

func TestExcludeLabelIsOnOnlyWhileTheNodeIsOut(t *testing.T) {
	w, e := story(t, 1, behind(httpCheck), func(e *edge) { e.spec.LoadBalancer.ExcludeNodeLabel = true })
	e.release(works)
	m := e.awaitPhase(v1alpha1.NodeUpdating)
	assert.Contains(t, m.node().Labels, corev1.LabelNodeExcludeBalancers)
	e.awaitServing(6)
	assert.Empty(t, all(w, func(node *corev1.Node) bool { return node.Labels[corev1.LabelNodeExcludeBalancers] != "" }))
}

func TestReportFromAnEarlierDetachOpensNoGate(t *testing.T) {
	w, e := story(t, 1, behind(agentCheck))
	m := w.machines[0]
	p := e.posts[m.name]
	release := m.suffer("is held")
	e.awaitPhase(v1alpha1.NodeDetached)

	// Its last report says that the node is out and quiet. It puts the node back, and then hears no more.
	p.mute = true
	release()
	w.run(20 * time.Second)
	require.True(t, p.in())
	p.unaware = true
	m.suffer("is marked by an autoscaler")
	w.run(time.Minute)
	assert.True(t, p.answers())
}

func TestDetachThatNoPassSawInPlaceStillGetsTimeToBeUndone(t *testing.T) {
	w, e := story(t, 1, behind(detacher))
	w.beforeWrite = func(object client.Object) {
		if _, isNode := object.(*corev1.Node); isNode {
			w.beforeWrite, w.faults.crashAt = nil, 2
			e.releaseImage("works:0")
		}
	}
	e.release(works)
	m := e.awaitPhase(v1alpha1.NodeAttaching)
	w.run(5 * time.Second)
	assert.Equal(t, m, e.nodeIn(v1alpha1.NodeAttaching))
}

func TestDriverCallOfADeposedLeaderIsDroppedOnceTheRecordHasMovedOn(t *testing.T) {
	w, e := story(t, 1, behind(driver))
	e.release(works)
	e.awaitPhase(v1alpha1.NodeUpdating)
	var late []func()
	deposed := w.managers[0]
	deposed.withhold = func(call func()) { late = append(late, call) }
	m := e.awaitPhase(v1alpha1.NodeAttaching)
	w.run(time.Second)
	deposed.stop()
	w.startManager()
	m.suffer("is held")
	e.awaitPhase(v1alpha1.NodeDetached)

	require.NotEmpty(t, late)
	for _, call := range late {
		call()
	}
	assert.False(t, e.posts[m.name].in())
}

func TestManySendersBehindOneAddressKeepTheBudget(t *testing.T) {
	for name, clients := range map[string]func(time.Duration, int) bool{
		"steady": nil,
		"sparse": func(at time.Duration, _ int) bool { return at%(20*time.Second) < trafficGap },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 1)
			for range 3 {
				w.addMachine()
			}
			w.startManager()
			// Each has an NLB's defaults.
			senders := make([]*balancer, 5)
			for i := range senders {
				senders[i] = &balancer{style: httpCheck, interval: 30 * time.Second, fall: 2, rise: 5, follows: i > 0, clients: func(time.Duration, int) bool { return false }}
			}
			senders[0].clients = clients
			e := w.addEdge(senders...)
			for _, sender := range senders {
				sender.address = senders[0].address
			}
			e.apply("created")
			e.awaitServing(3)
			w.run(5 * time.Minute)
			e.release(works)
			w.await("a node is updated", func() bool { return len(e.serving(e.image())) > 0 })
			e.awaitServing(3)
		})
	}
}
