//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/test/lab"
)

const handOverOne = "updateStrategy: {rollingUpdate: {maxDegradedNodes: 1, handover: HostNetwork}}"

func (s *workload) standIns() []corev1.Pod {
	s.t.Helper()
	return slices.DeleteFunc(s.pods(), func(pod corev1.Pod) bool { return pod.Labels[v1alpha1.ComponentLabel] != v1alpha1.ComponentStandIn })
}

// noStandIns is the condition that handovers have left no pod, and nothing in any node's kernel.
func (s *workload) noStandIns(context.Context) error {
	if pods := s.standIns(); len(pods) > 0 {
		return fmt.Errorf("the stand-in %s is left", pods[0].Name)
	}
	for _, node := range s.Nodes {
		if left, err := node.HasTable(s.set); left || err != nil {
			return errors.Join(err, fmt.Errorf("the table is left on %s", node.Name))
		}
	}
	return nil
}

// deployAlone deploys the proxy on the first node, with no health port and no budget.
func deployAlone(s *scenario, spec string) {
	s.t.Helper()
	s.Nodes, s.healthPort, s.proxy.Network = s.Nodes[:1], 0, lab.HostPort
	s.deploy(fmt.Sprintf("{nodeSelector: {%s: %s}, %s}", corev1.LabelHostname, s.Nodes[0].Name, spec))
}

func TestHandoverKeepsEveryPortProtocolAndClientAddress(t *testing.T) {
	t.Parallel()
	for _, network := range []lab.Network{lab.HostPort, lab.HostNetwork} {
		t.Run(string(network), func(t *testing.T) {
			s := small(t)
			second := s.Port()
			s.proxy.Network = network
			s.proxy = s.proxy.Echo(second)
			s.deploy(handOverOne)
			v4, v6 := s.send(s.haproxy(lab.HAProxyConfig{})), s.send(s.haproxy(lab.HAProxyConfig{IPv6: true, TrafficPort: second}))
			clients := map[*lab.Load]string{v4.load: lab.HostIP, v6.load: "fd77::1"}
			flows := map[*lab.Load]string{}
			for address, client := range map[string]string{s.Nodes[0].IPv4: lab.HostIP, s.Nodes[1].IPv6: "fd77::1"} {
				flow, err := lab.StartDatagrams(t.Context(), net.JoinHostPort(address, fmt.Sprint(second)), 50*time.Millisecond)
				s.must(err)
				clients[flow], flows[flow] = client, address
			}

			s.roll()
			s.await(s.noStandIns)
			s.hold(time.Second, s.noStandIns)

			v4.requireNoLoss(3)
			v6.requireNoLoss(3)
			for flow, address := range flows {
				report := flow.Stop()
				t.Logf("UDP to %s: %s", address, report)
				// An answer that is on its way at one of the two switches is lost with its flow.
				assert.LessOrEqual(t, len(report.Failures), 2)
				assert.Len(t, report.Answers, 2, "one flow reaches both revisions")
			}
			for load, client := range clients {
				for answer := range load.Report().Answers {
					assert.Regexp(t, `^node-\d v[12] `+client+`$`, answer)
				}
			}
		})
	}
}

func TestOneNodeWithNoLoadBalancerLosesNothing(t *testing.T) {
	s := parallel(t)
	s.proxy.MetricsPort, s.proxy.ResponseTime = s.Port(), time.Second
	deployAlone(s, fmt.Sprintf("verify: [{port: %d, path: %s}], progressDeadlineSeconds: 30", s.proxy.MetricsPort, lab.SelfTestPath))
	load := lab.StartLoad(t.Context(), s.Nodes[0].URL(s.proxy.Port), 30)
	stopped := func(template corev1.PodTemplateSpec, why string) {
		untouched := s.untouched(s.pods())
		s.must(s.Edit(s.ctx, s.set, func() { s.set.Spec.Template = template }))
		assert.Contains(s.t, s.awaitStall(), why)
		s.await(s.noStandIns)
		assert.NoError(s.t, untouched(s.ctx))
	}

	s.step("a revision that crashes", func() {
		template := s.proxy.Template("crashes")
		template.Spec.Containers[0].Command = []string{"false"}
		stopped(template, "as a stand-in, container nginx")
	})
	s.step("one that fails verify", func() {
		wrong := s.proxy
		wrong.FailsSelfTest = true
		stopped(wrong.Template("wrong"), "fails spec.verify")
	})
	s.roll()
	s.await(s.noStandIns)

	assert.ElementsMatch(t, []string{"node-1 v1", "node-1 v2"}, slices.Collect(maps.Keys(s.requireNoFailure("slow requests", load).Answers)))
}

func TestDataPathThatDefeatsADiversionIsFoundOnceAndDetached(t *testing.T) {
	t.Parallel()
	for name, rule := range map[string]string{
		"drops":   "-t filter %s FORWARD -i eth0 -p tcp --dport %d -j DROP",
		"ignores": "-t raw %s PREROUTING -p tcp --dport %d -j CT --notrack",
	} {
		t.Run(name, func(t *testing.T) {
			s := small(t)
			for _, node := range s.Nodes {
				change := func(verb string) {
					_, err := node.Run(s.ctx, strings.Fields("iptables --wait "+fmt.Sprintf(rule, verb, s.proxy.Port))...)
					assert.NoError(t, err)
				}
				change("-I")
				t.Cleanup(func() { change("-D") })
			}
			s.deploy("{" + handOverOne + ", loadBalancer: {minDetachSeconds: 3, minAttachSeconds: 1, drainTimeoutSeconds: 1}}")
			traffic := s.send(s.haproxy(lab.HAProxyConfig{Check: lab.StateCheck}))

			s.roll()

			traffic.requireNoLoss(2)
			assert.Contains(t, s.set.Status.Handover.Failure, "on node-1, a test connection from node-2 to 10.77.0.11")
			assert.Equal(t, 1, strings.Count(s.kubectl("get", "events", "--field-selector=reason=Scheduled", "--output=name"), "standin"), "stand-ins started")
			s.await(s.noStandIns)
		})
	}
}

func TestRuleExpiresWhenItsStandInAndItsCheckerBothDie(t *testing.T) {
	s := parallel(t)
	deployAlone(s, "minReadySeconds: 5")
	s.startRollout()
	s.awaitPhase(v1alpha1.NodeUpdating, 1)
	checker, standIn := s.checkers()[0], s.standIns()[0]

	s.must(s.Signal(s.ctx, &checker, "SIGSTOP"))
	s.must(s.Kill(s.ctx, &standIn))
	s.must(s.Delete(s.ctx, &standIn, client.GracePeriodSeconds(0)))
	s.await(s.runsOn("v2", s.Nodes))

	s.await(func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		return s.answering(s.proxy.Port)(ctx)
	})
	left, err := s.Nodes[0].HasTable(s.set)
	s.must(err)
	assert.True(t, left, "it was the lease that ran out, and no checker that took the rule off")
	s.must(s.Signal(s.ctx, &checker, "SIGCONT"))
	s.await(s.noStandIns)
	s.finishRollout()
}
