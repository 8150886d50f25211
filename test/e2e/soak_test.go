//go:build e2e && soak

package e2e

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/test/lab"
)

var (
	soakDuration = flag.Duration("soak.duration", 30*time.Minute, "how long the soak injects faults on each path; each happens at least once")
	soakSeed     = flag.Uint64("soak.seed", 0, "fixes the order of the soak's faults; 0 draws a seed")
)

// soak is a set that rolls from one revision to the next for as long as faults are injected.
type soak struct {
	*scenario
	random   *rand.Rand
	releases int
	lb       *lab.HAProxy
}

// fault strikes while a node is in a phase, and returns once what it broke works again. It reports whether it was the
// fault that its name says: the node may have moved on before the blow fell.
type fault struct {
	name   string
	phase  v1alpha1.NodePhase
	strike func(s *soak, node v1alpha1.NodeStatus) (landed bool)
	// alsoOut is how many nodes it takes out of the load balancer itself, beside the rollout's.
	alsoOut int
}

// strikesPerFault bounds how often a fault that misses is repeated.
const strikesPerFault = 8

func drawDetachFaults(random *rand.Rand) []fault {
	phases := []v1alpha1.NodePhase{v1alpha1.NodePreparing, v1alpha1.NodeDetaching, v1alpha1.NodeUpdating, v1alpha1.NodeAttaching}
	anyPhase := func() v1alpha1.NodePhase { return phases[random.IntN(len(phases))] }
	faults := []fault{
		{"restart the API server", anyPhase(), (*soak).restartAPIServer, 0},
		{"restart etcd", anyPhase(), (*soak).restartEtcd, 0},
		{"cut the node off", anyPhase(), (*soak).cutOff, 0},
		{"kill the checker in mid-detach", v1alpha1.NodeDetaching, (*soak).killChecker, 0},
		{"fail over to the standby", anyPhase(), (*soak).failOver, 0},
		{"delete every checker", anyPhase(), (*soak).deleteCheckers, 0},
		{"restart every Deployment", anyPhase(), (*soak).restartDeployments, 0},
		{"taint a node NoExecute", anyPhase(), stopping((*soak).taintNoExecute), 1},
		{"drain a node past the webhook", anyPhase(), stopping((*soak).drainPastWebhook), 1},
		{"edit a Deployment past the policy", anyPhase(), stopping((*soak).editDeployment), 1},
	}
	for _, phase := range phases {
		faults = append(faults, fault{"kill the leader in " + string(phase), phase, (*soak).killLeader, 0},
			fault{"delete a pod in " + string(phase), phase, stopping((*soak).deletePod), 1})
	}
	return faults
}

// drawDaemonSetFaults leaves out those that need Deployments, or the exit guard.
func drawDaemonSetFaults(random *rand.Rand) []fault {
	return slices.DeleteFunc(drawDetachFaults(random), func(f fault) bool { return f.alsoOut > 0 || strings.Contains(f.name, "Deployment") })
}

func drawHandoverFaults(random *rand.Rand) []fault {
	phases := []v1alpha1.NodePhase{v1alpha1.NodePreparing, v1alpha1.NodeDiverting, v1alpha1.NodeUpdating}
	anyPhase := func() v1alpha1.NodePhase { return phases[random.IntN(len(phases))] }
	faults := []fault{
		{"restart the API server", v1alpha1.NodeUpdating, (*soak).restartAPIServer, 0},
		{"cut the node off", v1alpha1.NodeUpdating, (*soak).cutOff, 1},
		{"delete every checker", anyPhase(), (*soak).deleteCheckers, 0},
	}
	for _, phase := range phases {
		faults = append(faults, fault{"kill the leader in " + string(phase), phase, (*soak).killLeader, 0},
			fault{"kill the checker in " + string(phase), phase, (*soak).killChecker, 1},
			fault{"delete the stand-in in " + string(phase), phase, (*soak).deleteStandIn, 1})
	}
	return faults
}

func (s *soak) deleteStandIn(node v1alpha1.NodeStatus) (landed bool) {
	for _, pod := range s.standIns() {
		if pod.Name == node.StandIn {
			s.must(client.IgnoreNotFound(s.Delete(s.ctx, &pod)))
			s.await(s.gone([]corev1.Pod{pod}))
			landed = true
		}
	}
	return landed
}

func TestSoak(t *testing.T) {
	t.Run("detach", func(t *testing.T) {
		s := exclusive(t)
		s.deploy("")
		runSoak(s, 1, drawDetachFaults)
	})
	t.Run("daemonset", func(t *testing.T) {
		s := exclusive(t)
		s.deployKept("")
		runSoak(s, 1, drawDaemonSetFaults)
	})
	t.Run("handover", func(t *testing.T) {
		s := exclusive(t)
		s.proxy.ResponseTime = time.Second // That makes every phase long enough to be struck in.
		s.deploy(handOverOne)
		runSoak(s, 0, drawHandoverFaults)
	})
}

// runSoak rolls a set that takes so many nodes out of the load balancer by itself.
func runSoak(scenario *scenario, out int, drawFaults func(*rand.Rand) []fault) {
	t := scenario.t
	seed := *soakSeed
	if seed == 0 {
		seed = rand.Uint64()
	}
	t.Logf("repeat these faults with: make soak SEED=%d", seed)
	s := &soak{scenario: scenario, random: rand.New(rand.NewPCG(seed, 0))}
	// While a killed checker restarts its probes fail, and these timers are what lets the load balancer bear that.
	lb := s.haproxy(lab.HAProxyConfig{Inter: time.Second, Fall: 3})
	s.lb = lb
	s.await(lab.Serves(lb, s.Nodes))
	traffic := &traffic{
		scenario: s.scenario, lb: lb, stopWatching: lab.Watch(t.Context(), lb),
		load: lab.StartLoadFor(t.Context(), lb.URL(), 100, *soakDuration+soakOvertime),
	}
	s.hold(4*time.Second, lab.Serves(lb, s.Nodes))

	// The first round is completed whatever the duration, so every kind of fault lands.
	started, struck, landed := time.Now(), 0, map[string]int{}
	for round := 0; round == 0 || time.Since(started) < *soakDuration; round++ {
		faults := drawFaults(s.random)
		s.random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
		for _, fault := range faults {
			if round > 0 && time.Since(started) >= *soakDuration {
				break
			}
			for try, hit := 0, false; !hit && try < strikesPerFault; try++ {
				stopWatching := lab.Watch(t.Context(), lb)
				node := s.catch(fault.phase)
				t.Logf("%s: %s while %s is %s", time.Now().Format(time.TimeOnly), fault.name, node.Name, node.Phase)
				hit = fault.strike(s, node)
				struck++
				report := traffic.load.Report()
				require.Zero(t, len(report.Failures), report.String())
				low, err := stopWatching()
				require.NoError(t, err)
				require.GreaterOrEqual(t, len(low.Serving), len(s.Nodes)-out-fault.alsoOut, "fewest nodes: %s", low)
				if hit {
					landed[fault.name]++
				}
				if out == 0 {
					s.await(lab.Serves(lb, s.Nodes)) // The next fault must not be charged with this one's node.
				}
			}
			require.Positive(t, landed[fault.name], "%q misses every time", fault.name)
		}
	}

	s.await(s.runsOn(s.revision(), s.Nodes))
	s.await(s.RolledOut(s.set))
	assert.NoError(t, lab.Serves(lb, s.Nodes)(s.ctx), "Ready means that every node is back")
	t.Logf("%d faults in %d rollouts and %s", struck, s.releases, time.Since(started).Round(time.Second))
	for _, name := range slices.Sorted(maps.Keys(landed)) {
		t.Logf("%4d landed: %s", landed[name], name)
	}
	require.Less(t, time.Since(started), *soakDuration+soakOvertime, "the load lasted to the end")
	s.await(s.noStandIns)
	traffic.requireNoLoss(len(s.Nodes) - out - 1)
}

// soakOvertime allows for a whole round of faults, and the last rollout.
const soakOvertime = 20 * time.Minute

func (s *soak) revision() string { return fmt.Sprintf("v%d", s.releases+1) }

// catch returns a node that is in a phase, and starts the next rollout whenever one has ended.
func (s *soak) catch(phase v1alpha1.NodePhase) (node v1alpha1.NodeStatus) {
	s.t.Helper()
	s.await(func(ctx context.Context) error {
		if s.RolledOut(s.set)(ctx) == nil {
			if s.releases++; s.set.Spec.WorkloadRef == nil {
				s.release(s.revision(), func(*corev1.PodSpec) {})
			} else {
				daemonSet := s.DaemonSet(s.proxy)
				s.must(s.Edit(ctx, daemonSet, func() { daemonSet.Spec.Template = s.proxy.Template(s.revision()) }))
			}
		}
		i := slices.IndexFunc(s.set.Status.Nodes, func(n v1alpha1.NodeStatus) bool { return n.Phase == phase })
		if i < 0 {
			return fmt.Errorf("no node is %s: %s", phase, lab.Summary(s.set))
		}
		node = s.set.Status.Nodes[i]
		return nil
	})
	return node
}

// remains reports whether the ledger still has a node in the phase in which it was caught.
func (s *soak) remains(node v1alpha1.NodeStatus) bool {
	s.must(s.Refresh(s.ctx, s.set))
	return slices.ContainsFunc(s.set.Status.Nodes, func(n v1alpha1.NodeStatus) bool { return n.Name == node.Name && n.Phase == node.Phase })
}

func (s *soak) killLeader(node v1alpha1.NodeStatus) bool {
	landed := s.removeLeader(node)
	s.awaitSuccessor()
	s.must(s.AwaitManager(s.ctx))
	return landed
}

// failOver keeps the dead leader's replacement away until the replica that stood by has the lease.
func (s *soak) failOver(node v1alpha1.NodeStatus) bool {
	scale := func(replicas string) {
		s.kubectl("scale", "deployment", lab.ManagerName, "--namespace", lab.ManagerNamespace, "--replicas", replicas)
	}
	var replicas corev1.PodList
	s.must(s.List(s.ctx, &replicas, client.InNamespace(lab.ManagerNamespace)))
	s.removeLeader(node)
	scale("1")
	leader := s.awaitSuccessor()
	scale("2")
	s.must(s.AwaitManager(s.ctx))
	return slices.ContainsFunc(replicas.Items, func(pod corev1.Pod) bool { return pod.UID == leader.UID })
}

// removeLeader also deletes the dead pod, so that the lease must pass to another, and so that the kubelet's back-off
// does not grow with every round.
func (s *soak) removeLeader(node v1alpha1.NodeStatus) (landed bool) {
	leader, err := s.Leader(s.ctx)
	s.must(err)
	s.must(s.Kill(s.ctx, leader))
	// Until the lease runs out, the ledger stays as the leader left it.
	landed = s.remains(node)
	s.must(s.Delete(s.ctx, leader, client.GracePeriodSeconds(0)))
	return landed
}

// awaitSuccessor relies on the lease naming a pod that is gone, until another has taken it.
func (s *soak) awaitSuccessor() (leader *corev1.Pod) {
	s.await(func(ctx context.Context) (err error) {
		leader, err = s.Leader(ctx)
		return err
	})
	return leader
}

func (s *soak) restartAPIServer(v1alpha1.NodeStatus) bool {
	s.stop(lab.APIServer)
	s.must(s.Start(s.ctx, lab.APIServer))
	s.awaitLeader()
	return true
}

func (s *soak) restartEtcd(v1alpha1.NodeStatus) bool {
	s.stop(lab.Etcd)
	s.must(s.Start(s.ctx, lab.Etcd))
	s.awaitLeader()
	return true
}

// cutOff lasts until the control plane has given the node up.
func (s *soak) cutOff(caught v1alpha1.NodeStatus) bool {
	node := caught.Name
	s.must(s.Isolate(s.ctx, node))
	rejoin := sync.OnceValue(func() error { return s.Rejoin(s.ctx, node) })
	s.t.Cleanup(func() { assert.NoError(s.t, rejoin()) })
	s.await(s.nodeReadyIs(node, corev1.ConditionUnknown))
	s.must(rejoin())
	s.await(s.nodeReadyIs(node, corev1.ConditionTrue))
	s.awaitLeader()
	return true
}

func (s *soak) killChecker(node v1alpha1.NodeStatus) bool {
	checkers := slices.DeleteFunc(s.checkers(), func(pod corev1.Pod) bool { return pod.Spec.NodeName != node.Name })
	require.Len(s.t, checkers, 1)
	checker := &checkers[0]
	s.must(s.Kill(s.ctx, checker))
	landed := s.remains(node)
	killed := checker.Status.ContainerStatuses[0].ContainerID
	s.await(func(ctx context.Context) error {
		if err := s.Refresh(ctx, checker); err != nil {
			return err
		}
		if status := checker.Status.ContainerStatuses[0]; status.ContainerID == killed || !status.Ready {
			return fmt.Errorf("the checker of %s has not restarted", node.Name)
		}
		return nil
	})
	return landed
}

// awaitLeader waits until a manager renews the lease, since one that loses the API server gives up and exits.
func (s *soak) awaitLeader() {
	renewed := func() string {
		return s.kubectl("get", "lease", lab.ManagerName, "--namespace", lab.ManagerNamespace, "--output=jsonpath={.spec.renewTime}")
	}
	before := renewed()
	s.await(func(ctx context.Context) error {
		if renewed() == before {
			return fmt.Errorf("no manager has renewed the lease since %s", before)
		}
		_, err := s.Leader(ctx)
		return err
	})
	s.must(s.AwaitManager(s.ctx))
}
