//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/test/lab"
)

func TestCheckerUpgradeLeavesNoGap(t *testing.T) {
	const image = "lab.test/ingress-daemonset-controller:next"
	s := small(t)
	s.must(s.LoadProductAs(s.ctx, image))
	s.deploy("")
	// With `fall 1`, a single refused probe takes a node out.
	traffic := s.send(s.haproxy(lab.HAProxyConfig{Fall: 1, Inter: 200 * time.Millisecond}))
	untouched := s.untouched(s.pods())

	s.patch("healthChecker: {image: '" + image + "'}")

	s.await(s.checkersRun(image))
	// The last of the old checkers is still on its way out.
	s.hold(5*time.Second, untouched)
	traffic.requireNoLoss(3)
}

func TestOldHealthPortAnswersUntilItsProbesStop(t *testing.T) {
	s := parallel(t)
	s.deploy("")
	early, late := s.haproxy(lab.HAProxyConfig{}), s.haproxy(lab.HAProxyConfig{Source: "10.77.0.2"})
	earlyTraffic, lateTraffic := s.send(early), s.send(late)
	untouched := s.untouched(s.pods())
	newPort := s.Port()

	s.patch(fmt.Sprintf("healthCheckNodePorts: [%d]", newPort))
	s.await(listeningIs(s, newPort, true))
	s.moveCheck(early, newPort)
	s.hold(10*time.Second, listeningIs(s, s.healthPort, true))
	s.moveCheck(late, newPort)
	s.await(listeningIs(s, s.healthPort, false))

	assert.NoError(t, untouched(s.ctx))
	earlyTraffic.requireNoLoss(6)
	lateTraffic.requireNoLoss(6)
}

func TestHealthPortHeldByAnotherProcessStallsTheSet(t *testing.T) {
	s := parallel(t)
	node := s.Nodes[0].Name
	squatter := &corev1.Pod{
		ObjectMeta: s.Named("squatter"),
		Spec:       lab.Nginx{Network: lab.HostNetwork, Port: s.healthPort}.Template("v1").Spec,
	}
	// Like a daemon on the host, it holds the port without the scheduler knowing.
	squatter.Spec.NodeName, squatter.Spec.Containers[0].Ports = node, nil
	s.must(s.Create(s.ctx, squatter))
	s.kubectl("wait", "--for=condition=Ready", "pod/squatter", "--timeout", patience.String())
	s.create("")
	s.await(s.runsOn("v1", s.Nodes))
	traffic := s.send(s.haproxy(lab.HAProxyConfig{}))
	untouched := s.untouched(s.pods())

	s.startRollout()

	message := s.awaitStall()
	assert.Contains(t, message, node)
	assert.Contains(t, message, strconv.Itoa(int(s.healthPort)))
	s.hold(5*time.Second, untouched)
	traffic.requireNoLoss(6)
	s.must(s.Delete(s.ctx, squatter))
}

func TestAPIServerStopsForAMinuteInMidRollout(t *testing.T) {
	s := exclusive(t).onThreeNodes()
	s.deploy("")
	traffic := s.send(s.haproxy(lab.HAProxyConfig{}))
	s.startRollout()
	s.awaitPhase(v1alpha1.NodeDetaching, 1)

	s.stop(lab.APIServer)
	time.Sleep(time.Minute)
	s.must(s.Start(s.ctx, lab.APIServer))

	// The nodes are now NotReady until each kubelet's back-off ends, and the set is Ready without one that comes late.
	s.await(s.runsOn("v2", s.Nodes))
	s.finishRollout()
	traffic.requireNoLoss(2)
}

func (s *scenario) moveCheck(lb *lab.HAProxy, port int32) {
	s.t.Helper()
	lb.Config.CheckPort = port
	s.must(lb.Reload(s.ctx))
	s.await(lb.Settled)
}

func listeningIs(s *scenario, port int32, want bool) func(context.Context) error {
	return func(ctx context.Context) error {
		for _, node := range s.Nodes {
			listening, err := node.Listening(ctx, port)
			if err != nil {
				return err
			}
			if listening != want {
				return fmt.Errorf("%s listening on port %d: %t", node.Name, port, listening)
			}
		}
		return nil
	}
}

// checkersRun is the condition that the set's checkers have all moved to an image.
func (s *scenario) checkersRun(image string) func(context.Context) error {
	checkers := &appsv1.DaemonSet{ObjectMeta: s.Named(s.set.Name + "-healthchecker")}
	return func(ctx context.Context) error {
		err := s.RolledOut(checkers)(ctx)
		if err == nil && checkers.Spec.Template.Spec.Containers[0].Image != image {
			err = fmt.Errorf("the checkers run %s", checkers.Spec.Template.Spec.Containers[0].Image)
		}
		return err
	}
}
