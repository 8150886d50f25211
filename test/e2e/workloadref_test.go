//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/mumoshu/ingress-daemonset-controller/test/lab"
)

// deployKept runs the proxy as a DaemonSet, and has a set take that on.
func (s *scenario) deployKept(spec string) *appsv1.DaemonSet {
	s.t.Helper()
	s.must(install())
	s.must(s.AwaitManager(s.ctx))
	daemonSet := s.DaemonSet(s.proxy)
	if daemonSet.Spec.UpdateStrategy.Type = appsv1.OnDeleteDaemonSetStrategyType; len(s.Nodes) == 3 {
		daemonSet.Spec.Template.Spec.NodeSelector = map[string]string{smallLabel: "true"}
	}
	s.must(s.Create(s.ctx, daemonSet))
	var err error
	s.set, err = s.Convert(s.ctx, daemonSet, s.healthPort, "--keep", "--spec="+spec)
	s.must(err)
	s.must(s.Create(s.ctx, s.set))
	s.await(s.RolledOut(s.set))
	// The load balancer outlives the set's deletion, which would wait for it while there are pods.
	s.undoLater("delete", "daemonset", daemonSet.Name, "--namespace", s.Namespace)
	return daemonSet
}

func TestTraefiksOwnDaemonSetIsTakenOnRolledAndReleased(t *testing.T) {
	s := small(t)
	s.must(install())
	s.must(s.AwaitManager(s.ctx))
	ingress, err := s.SetUpIngress(s.ctx, s.proxy.Port, s.Port())
	s.must(err)
	daemonSet := s.DaemonSet(s.proxy)
	daemonSet.Spec.Template = ingress.Template("v1")
	daemonSet.Spec.Template.Spec.NodeSelector = map[string]string{smallLabel: "true"}
	s.must(s.Create(s.ctx, daemonSet))
	s.await(s.RolledOut(daemonSet))
	s.await(s.answering(s.proxy.Port))
	lb := s.haproxy(lab.HAProxyConfig{CheckPort: s.proxy.Port, Nodes: s.Nodes})
	first, traffic, sessions := s.pods(), s.send(lb), lab.StartSessions(t.Context(), 6, 250*time.Millisecond, lb.URL())
	undo := func() {
		command := regexp.MustCompile(`"kubectl (.*?)"`).FindStringSubmatch(s.awaitStall())
		require.NotNil(s.t, command, lab.Summary(s.set))
		s.kubectl(strings.Fields(command[1])...)
		s.await(s.RolledOut(s.set))
	}

	s.step("taken on", func() {
		s.set, err = s.Convert(s.ctx, daemonSet, s.healthPort, "--keep", fmt.Sprintf("--spec={verify: [{port: %d}]}", s.proxy.Port))
		s.must(err)
		s.must(s.Create(s.ctx, s.set))
		assert.Contains(s.t, s.awaitStall(), "set its updateStrategy to {type: OnDelete}")
		s.kubectl("patch", "daemonset", daemonSet.Name, `--patch={"spec": {"updateStrategy": {"type": "OnDelete"}}}`)
		s.await(s.answering(s.healthPort))
		s.moveCheck(lb, s.healthPort)
		s.await(s.RolledOut(s.set))
		s.hold(4*time.Second, s.untouched(first))
		s.ids("doctor")
	})
	s.step("by detach", func() {
		s.kubectl("rollout", "restart", "daemonset", daemonSet.Name)
		s.idsAwaitsReady()
		s.must(s.gone(first)(s.ctx))
		assert.Contains(s.t, s.idsRefuses("restart", s.set.Name), "rollout restart daemonset/"+daemonSet.Name)
	})
	s.step("an image that cannot be pulled", func() {
		serving := s.pods()
		s.kubectl("set", "image", "daemonset/"+daemonSet.Name, "traefik=lab.test/no-such-image:1")
		assert.Contains(s.t, s.awaitStall(), "cannot pull")
		s.kubectl("rollout", "undo", "daemonset", daemonSet.Name)
		s.await(s.RolledOut(s.set))
		s.must(s.untouched(serving)(s.ctx))
	})
	s.step("a revision that crashes", func() {
		s.must(s.Edit(s.ctx, daemonSet, func() { daemonSet.Spec.Template.Spec.Containers[0].Args = []string{"--no-such-flag"} }))
		s.awaitStall()
		assert.Len(s.t, s.nodesRunning("v1"), 2)
		undo()
	})
	traffic.requireNoLoss(2)
	traffic = s.send(lb)
	s.step("by handover", func() {
		s.patch("updateStrategy: {rollingUpdate: {maxDegradedNodes: 100%, handover: HostNetwork}}")
		s.must(s.Edit(s.ctx, daemonSet, func() { daemonSet.Spec.Template.Spec.Containers[0].Env[0].Value = "v2" }))
		s.await(s.RolledOut(s.set))
		assert.Equal(s.t, lab.Names(s.Nodes), s.nodesRunning("v2"))
		s.await(s.noStandIns)
	})
	s.step("released", func() {
		last := s.pods()
		s.must(s.Delete(s.ctx, s.set))
		s.hold(3*time.Second, s.answering(s.healthPort))
		s.must(s.Refresh(s.ctx, s.set))
		assert.Contains(s.t, lab.Summary(s.set), fmt.Sprint("still probes port ", s.healthPort))
		s.moveCheck(lb, s.proxy.Port)
		s.await(func(ctx context.Context) error {
			if err := s.Refresh(ctx, s.set); !apierrors.IsNotFound(err) {
				return fmt.Errorf("the set is still there: %s", lab.Summary(s.set))
			}
			return nil
		})
		s.hold(2*time.Second, s.untouched(last))
	})
	traffic.requireNoLoss(3)
	s.requireNoFailure("keep-alive", sessions)
}

func TestPrintedExitGuardProtectsADaemonSetsPods(t *testing.T) {
	s := small(t)
	s.proxy.Network = lab.HostPort
	daemonSet := s.deployKept("updateStrategy: {rollingUpdate: {maxDegradedNodes: 100%}}")
	_, notes := s.runPlugin(0, "", "convert", "--keep", "daemonset/"+daemonSet.Name)
	_, guard, found := strings.Cut(notes, "gets the exit guard: ")
	require.True(t, found)
	guard, _, _ = strings.Cut(guard, "\n")

	lb := s.haproxy(lab.HAProxyConfig{Check: lab.StateCheck})
	traffic := s.send(lb)
	s.kubectl("patch", "daemonset", daemonSet.Name, `--patch={"spec": {"template": `+guard+"}}")
	s.await(s.RolledOut(s.set))
	s.await(s.noStandIns)
	traffic.requireNoLoss(3)

	traffic = s.send(lb)
	s.kubectl("delete", "pod", s.pods()[0].Name)
	s.await(s.runsOn("v1", s.Nodes))
	s.await(lab.Serves(lb, s.Nodes))
	traffic.requireNoLoss(2)
}

func TestNodeThatJoinsWithAPodThatDoesNotListenGetsNoTraffic(t *testing.T) {
	s := parallel(t)
	pool := s.labelPools()
	s.proxy.Edit = func(pod *corev1.PodSpec) { pod.NodeSelector = map[string]string{pool: "old"} }
	daemonSet := s.deployKept("paused: true")
	lb := s.haproxy(lab.HAProxyConfig{Inter: time.Second})
	traffic := s.sendAt(moderateLoad, lb, s.Nodes[:3])

	s.must(s.Edit(s.ctx, daemonSet, func() {
		pod := &daemonSet.Spec.Template.Spec
		pod.Containers[0].ReadinessProbe = nil
		reconfigure(fmt.Sprint(":", s.proxy.Port), fmt.Sprint(":", s.Port()))(pod)
	}))
	s.kubectl("label", "node", "node-4", pool+"=old", "--overwrite")
	s.await(s.runsOn("v1", s.Nodes[:4]))
	s.hold(15*time.Second, lab.Serves(lb, s.Nodes[:3]))
	s.must(s.Refresh(s.ctx, s.set))
	assert.EqualValues(t, 3, s.set.Status.ServingNodes)
	assert.NotEqual(t, s.set.Status.UpdateRevision, s.set.Status.ProvenRevision)

	s.kubectl("rollout", "undo", "daemonset", daemonSet.Name)
	s.patch("paused: false")
	s.await(lab.Serves(lb, s.Nodes[:4]))
	traffic.requireNoLoss(3)
}
