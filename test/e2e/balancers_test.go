//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/test/lab"
)

func TestHAProxyChecksNeedNoTuning(t *testing.T) {
	t.Parallel()
	for name, config := range map[string]lab.HAProxyConfig{
		"default TCP check":           {Check: lab.TCPCheck},
		"state header over IPv6":      {Check: lab.StateCheck, IPv6: true},
		"slower to rise than to fall": {Fall: 8, Rise: 12, Inter: 300 * time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			s := small(t)
			s.deploy("")
			s.rollUnderTraffic(s.haproxy(config))
		})
	}
}

func TestHAProxyAgentCheck(t *testing.T) {
	s := small(t)
	agentPort := s.Port()
	s.deploy(fmt.Sprintf("loadBalancer: {agentCheckPort: %d}", agentPort))
	s.rollUnderTraffic(s.haproxy(lab.HAProxyConfig{AgentPort: agentPort}))
}

func TestTwoHAProxiesOnOneAddressWithDifferentTimers(t *testing.T) {
	s := small(t)
	s.deploy("")
	s.rollUnderTraffic(
		s.haproxy(lab.HAProxyConfig{Inter: 300 * time.Millisecond, Fall: 2, Rise: 2}),
		s.haproxy(lab.HAProxyConfig{Inter: time.Second, Fall: 4, Rise: 3}),
	)
}

func TestTraefik(t *testing.T) {
	s := parallel(t)
	s.deploy("")
	lb, err := s.StartTraefik(s.ctx, s.proxy.Port, s.healthPort)
	s.must(err)
	s.rollUnderTraffic(lb)
}

func TestDriverAlone(t *testing.T) {
	s := parallel(t)
	s.healthPort = 0
	lb := s.haproxy(lab.HAProxyConfig{Check: lab.NoCheck})
	driver, err := s.StartDriver(s.ctx, lb)
	s.must(err)
	s.deploy(fmt.Sprintf("loadBalancer: {driver: {service: {name: %s, port: %d}, lbInfo: {backend: %s}, backendPort: %d}}",
		driver.Name, driver.Spec.Ports[0].Port, lab.HAProxyBackend, s.proxy.Port))
	s.rollUnderTraffic(lb)
}

func TestReloadThatForgetsADetachedNode(t *testing.T) {
	s := parallel(t)
	// Open connections keep the node in Detaching for a while after HAProxy has dropped it.
	s.proxy.ResponseTime = 2 * time.Second
	s.deploy("")
	lb := s.haproxy(lab.HAProxyConfig{})
	traffic := s.send(lb)

	s.startRollout()
	s.await(lab.Serves(lb, s.without(s.awaitPhase(v1alpha1.NodeDetaching, 1)[0])))
	s.must(lb.Reload(s.ctx))
	s.finishRollout()

	traffic.requireNoLoss(5)
}

func TestReloadWithStateFileInEveryPhase(t *testing.T) {
	s := parallel(t)
	s.deploy("")
	lb := s.haproxy(lab.HAProxyConfig{KeepState: true})
	traffic := s.send(lb)

	s.startRollout()
	for _, phase := range []v1alpha1.NodePhase{v1alpha1.NodeDetaching, v1alpha1.NodeUpdating, v1alpha1.NodeAttaching} {
		s.awaitPhase(phase, 1)
		s.must(lb.Reload(s.ctx))
	}
	s.finishRollout()

	traffic.requireNoLoss(5)
}

func TestBalancerThatIgnoresTheCheckerStallsTheSet(t *testing.T) {
	s := parallel(t)
	s.deploy("loadBalancer: {detachTimeoutSeconds: 10}")
	traffic := s.send(s.haproxy(lab.HAProxyConfig{CheckPort: s.proxy.Port}))
	untouched := s.untouched(s.pods())

	s.startRollout()

	assert.Contains(t, strings.ToLower(s.awaitStall()), "traffic")
	s.hold(3*time.Second, untouched)
	s.await(s.answering(s.healthPort))
	traffic.requireNoLoss(6)
}
