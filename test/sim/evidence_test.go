package sim

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

func TestBlindCheckerIsNoEvidenceThatConnectionsHaveEnded(t *testing.T) {
	for _, style := range []style{httpCheck, stateCheck} {
		b := behind(style)
		b.connectionLife = 50 * time.Second
		w, e := story(t, 1, b)
		e.posts["node-1"].blind = true
		e.release(works)
		w.await("node-1 waits", func() bool { return strings.Contains(e.message(), "cannot count open connections") })

		w.await("node-2 drains", func() bool { return strings.Contains(e.message(), "node-2 is Detaching, waiting for Connections") })
		second := e.posts["node-2"]
		second.blind = true
		second.think()
		w.run(time.Second)
		second.blind = false
		e.awaitServing(6)
	}
}

func TestBalancerThatActsLongAfterItsProbesLosesNothing(t *testing.T) {
	for name, clients := range map[string]func(time.Duration, int) bool{
		"steady":               nil,
		"a burst every 20 s":   func(now time.Duration, _ int) bool { return now%(20*time.Second) < 10*trafficGap },
		"8 s of traffic in 20": func(now time.Duration, _ int) bool { return now%(20*time.Second) < 8*time.Second },
		"one connection every 2 s": func(now time.Duration, node int) bool {
			return (now+time.Duration(node)*2*time.Second)%(12*time.Second) < trafficGap
		},
	} {
		for seed := range uint64(5) {
			t.Run(fmt.Sprint(name, "/", seed), func(t *testing.T) {
				b := behind(httpCheck)
				b.lagOut, b.lagIn, b.clients = 25*time.Second, time.Minute, clients
				w, e := story(t, seed, b)
				w.run(w.between(aftermath, 2*aftermath))
				e.timeRollout()
			})
		}
	}
}

func TestPromptBalancerIsWitnessedOnceARollout(t *testing.T) {
	w, e := story(t, 1, behind(httpCheck))
	witnessed := map[string]bool{}
	e.release(works)
	w.await("it ends", func() bool {
		for _, entry := range e.set().Status.Nodes {
			if strings.Contains(entry.Message, "another node's must go on") {
				witnessed[entry.Name] = true
			}
		}
		return e.ready()
	})
	assert.Equal(t, map[string]bool{"node-1": true}, witnessed)
}

func TestRolloutBehindBackupServersEnds(t *testing.T) {
	for _, style := range []style{httpCheck, stateCheck, agentCheck} {
		for seed := range uint64(3) {
			b := behind(style)
			b.backups = true
			w, e := story(t, seed, b)
			e.release(works)
			w.await("it ends", func() bool {
				require.Empty(t, e.condition(v1alpha1.ConditionStalled))
				return e.ready()
			})
		}
	}
}

func TestRolloutBehindAStickyBalancerEnds(t *testing.T) {
	for _, style := range []style{httpCheck, stateCheck, agentCheck} {
		b := behind(style)
		b.sticky = 2 * time.Minute
		w, e := story(t, 1, b)
		w.run(b.sticky)
		e.release(works)
		w.await("it ends", func() bool {
			require.Empty(t, e.condition(v1alpha1.ConditionStalled))
			return e.ready()
		})
	}
}

func TestFloorHoldsForTheBalancerThatWorks(t *testing.T) {
	w := newWorld(t, 1)
	for range 4 {
		w.addMachine()
	}
	w.startManager()
	e := w.addEdge(behind(stateCheck), &balancer{style: stateCheck, interval: 2 * time.Second, fall: 3, rise: 2, misconfigured: true})
	e.setBudget(4)
	e.apply("created")
	w.run(aftermath)
	assert.EqualValues(t, 4, e.set().Status.ServingNodes)
	assert.Contains(t, e.message(), "10.0.0.2", "the set is not Ready, and names the other")

	for _, m := range w.machines {
		m.suffer("is held")
	}
	w.run(10 * aftermath)
	assert.Len(t, slices.DeleteFunc(slices.Clone(w.machines), func(m *machine) bool { return !e.posts[m.name].servers[0].in() }), 2)
}

func TestNodesWhoseCheckersFrozeDoNotCountForTheFloor(t *testing.T) {
	w, e := story(t, 1, behind(httpCheck), func(e *edge) { e.spec.MinAvailableNodes = new(intstr.FromInt32(4)) })
	e.posts["node-5"].mute, e.posts["node-6"].mute = true, true
	e.release(works)
	w.await("it stalls", e.stalled(v1alpha1.ReasonCheckerUnavailable))
	assert.Len(t, e.serving("works:0"), 6)

	for _, node := range []string{"node-5", "node-6"} {
		e.posts[node].mute = false
		e.posts[node].restartChecker()
	}
	e.awaitServing(6)
}

func TestCheckerThatDoesNotStartStallsTheSetWithItsNode(t *testing.T) {
	for does, cause := range map[behaviour]string{missing: "ErrImagePull", crashes: "crashing"} {
		w, e := story(t, 1, behind(httpCheck))
		w.disturbAll()
		e.spec.HealthChecker.Image = string(does) + ":1"
		e.apply("a bad checker")
		w.run(10 * time.Second)
		assert.Equal(t, v1alpha1.ReasonCheckerUnavailable, e.condition(v1alpha1.ConditionStalled))
		assert.Regexp(t, "node-1: its health checker does not start: .*"+cause, e.message())
	}
}

func TestCorrectedGracePeriodAppliesInMidDetach(t *testing.T) {
	w, e := story(t, 1, behind(detacher), func(e *edge) { e.rolling().AnnotateNodeToDetach.GracePeriodSeconds = 30000 })
	e.release(works)
	w.run(time.Minute)
	e.rolling().AnnotateNodeToDetach.GracePeriodSeconds = 6
	e.apply("the grace period is corrected")
	e.awaitServing(6)
}

func TestDrainedNodeThatRebootsKeepsTheSetFromReady(t *testing.T) {
	w, e := story(t, 1, behind(httpCheck))
	mend := w.machines[2].suffer("is drained and rebooted")
	w.await("it is down", func() bool {
		require.NotEqual(t, v1alpha1.SetPaused, e.set().Status.Phase)
		return w.machines[2].off
	})
	w.run(time.Hour)
	assert.False(t, e.ready())
	assert.Equal(t, "node-3 was taken out, and is NotReady", e.message())
	mend()
	e.awaitServing(6)
}

func TestSoundRolloutGivesNoAdvice(t *testing.T) {
	for _, style := range []style{httpCheck, stateCheck, agentCheck, tcpCheck, driver} {
		w, e := story(t, 1, behind(style))
		e.release(works)
		w.await("it ends", func() bool {
			require.NotRegexp(t, `kubectl|did not|not answered|none has`, e.message())
			return e.ready()
		})
	}
}

func TestEditedBackendPortIsDeregisteredWithinTheBudget(t *testing.T) {
	w, e := story(t, 1, behind(driver))
	pods := all(w, e.isProxy)
	e.spec.LoadBalancer.Driver.BackendPort = 8080
	e.apply("another backend port")
	e.awaitServing(6)

	assert.Len(t, e.registered, 6)
	for address := range e.registered {
		assert.True(t, strings.HasSuffix(address, ":8080"), address)
	}
	assert.Equal(t, pods, all(w, e.isProxy))
}

// curl calls a node's health port every 10 s, and always says the same.
func curl(p *post, stateHeader string) {
	p.w.repeat(0, 10*time.Second, func() bool {
		if call, _ := p.probe(netip.MustParseAddr("192.0.2.1"), false, stateHeader); call != nil {
			p.evaluator.Probes.Reply(call, p.w.now)
			p.think()
		}
		return true
	})
}

func TestStrangerDelaysARolloutAndDoesNotHaltIt(t *testing.T) {
	for _, header := range []string{"", "UP; name=b/s; node=curl", "DOWN; name=b/s; node=curl"} {
		w, e := story(t, 1, behind(stateCheck))
		curl(e.posts["node-1"], header)
		w.run(2 * time.Minute)
		assert.Less(t, e.timeRollout(), 5*time.Minute, "half the timeout, the exit guard's limit and the rollout, with %q", header)
	}
}

func TestStrangerLetsNoNodePass(t *testing.T) {
	w, e := story(t, 1, behind(detacher), func(e *edge) {
		e.spec.HealthCheckNodePorts, e.rolling().AnnotateNodeToDetach.GracePeriodSeconds, e.clientsGone = []int32{e.healthPort}, 0, true
	})
	curl(e.posts["node-1"], "DOWN; name=b/s; node=curl")
	w.run(2 * time.Minute)
	assert.EqualValues(t, 5, e.set().Status.ServingNodes, "the nodes that it does not call")
	began := w.now
	e.release(works)
	e.awaitPhase(v1alpha1.NodeUpdating)
	assert.GreaterOrEqual(t, w.now.Sub(began), 45*time.Second)
}
