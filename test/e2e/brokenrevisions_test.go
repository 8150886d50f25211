//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/test/lab"
)

// reconfigure is an edit that replaces text in the proxy's nginx.conf.
func reconfigure(old, replacement string) func(*corev1.PodSpec) {
	return func(pod *corev1.PodSpec) {
		config := &pod.Containers[0].Env[len(pod.Containers[0].Env)-1]
		config.Value = strings.ReplaceAll(config.Value, old, replacement)
	}
}

// planRefuses runs "kubectl ids plan" on the set with another template, and returns all that it printed.
func (s *scenario) planRefuses(template corev1.PodTemplateSpec) string {
	s.t.Helper()
	s.must(s.Refresh(s.ctx, s.set))
	next := s.set.DeepCopy()
	next.SetGroupVersionKind(v1alpha1.SetKind)
	next.Spec.Template = template
	manifest, err := json.Marshal(next)
	s.must(err)
	stdout, stderr := s.runPlugin(2, string(manifest), "plan", "-f", "-")
	return stdout + stderr
}

func TestRevisionThatIsReadyAndBrokenCostsNoRequest(t *testing.T) {
	t.Parallel()
	for _, network := range []lab.Network{lab.HostNetwork, lab.HostPort} {
		t.Run(string(network), func(t *testing.T) {
			s := small(t)
			s.proxy.Network, s.proxy.MetricsPort = network, s.Port()
			s.proxy.Edit = func(pod *corev1.PodSpec) { pod.Containers[0].Ports[1].Name = "https" }
			s.deploy("progressDeadlineSeconds: 20")
			lb, second := s.haproxy(lab.HAProxyConfig{}), s.haproxy(lab.HAProxyConfig{TrafficPort: s.proxy.MetricsPort})
			sparse := s.sendAt(5, lb, s.Nodes)

			s.step("one that moves a port with traffic touches no node", func() {
				traffic, untouched := s.sendAt(5, second, s.Nodes), s.untouched(s.pods())
				for port, move := range map[int32]func(*lab.Nginx){
					s.proxy.MetricsPort: func(moved *lab.Nginx) { moved.MetricsPort = s.Port() },
					s.proxy.Port:        func(moved *lab.Nginx) { moved.Port = s.Port() },
				} {
					moved := s.proxy
					move(&moved)
					assert.Contains(s.t, s.planRefuses(moved.Template("v2")), fmt.Sprintf("drops port %d/TCP, which has", port))

					s.release("v2", func(pod *corev1.PodSpec) { *pod = moved.Template("v2").Spec })

					s.awaitReason(v1alpha1.ReasonPortDropped)
					assert.Contains(s.t, s.awaitStall(), fmt.Sprintf("drops port %d/TCP, which has", port))
					s.hold(3*time.Second, untouched)
				}
				traffic.requireNoLoss(3)
			})

			s.step("one that declares the port and listens on another is never attached", func() {
				before := s.pods()
				s.release("v2", func(pod *corev1.PodSpec) {
					pod.Containers[0].ReadinessProbe = nil
					reconfigure(fmt.Sprint(":", s.proxy.Port), fmt.Sprint(":", s.Port()))(pod)
				})

				s.awaitReason(v1alpha1.ReasonRevisionFailed)
				assert.Contains(s.t, s.awaitStall(), fmt.Sprintf("port %d accepted connections before", s.proxy.Port))
				s.awaitRollback(lb, before)
			})

			s.step("one that answers 502 fails spec.verify, and a sound one passes it", func() {
				traffic, before := s.send(lb), s.pods()
				s.patch(fmt.Sprintf("verify: [{port: %d, path: /}], updateStrategy: {rollingUpdate: {maxUnavailableNodes: 1}}", s.proxy.Port))

				s.release("v2", reconfigure(`return 200 "`, `return 502 "`))

				s.awaitReason(v1alpha1.ReasonRevisionFailed)
				assert.Contains(s.t, s.awaitStall(), "answered 502, not 200")
				s.awaitRollback(lb, before)
				s.roll()
				traffic.requireNoLoss(2)
			})
			sparse.requireNoLoss(2)
		})
	}
}

func TestRevisionThatCrashesLateIsRolledBack(t *testing.T) {
	s := small(t)
	s.deploy("")
	lb := s.haproxy(lab.HAProxyConfig{})
	s.await(lab.Serves(lb, s.Nodes))
	good := s.set.Status.CurrentRevision

	s.release("v2", func(pod *corev1.PodSpec) {
		script := &pod.Containers[0].Command[2]
		*script = strings.Replace(*script, "exec ", "trap exit TERM; ", 1) + " & sleep 40 & wait $!; echo out of luck; exit 1"
	})

	s.awaitReason(v1alpha1.ReasonRevisionFailed)
	assert.Contains(t, s.set.Status.Failure.Log, "out of luck")
	assert.Equal(t, good, s.set.Status.CurrentRevision)
	s.await(s.runsOn("v1", s.Nodes))
	s.await(lab.Serves(lb, s.Nodes))
}

func TestNarrowerSelectorRemovesNoNodeBeforePromotion(t *testing.T) {
	s := parallel(t)
	s.deploy("updateStrategy: {rollingUpdate: {canary: {bakeSeconds: 0, manual: true}}}")
	lb := s.haproxy(lab.HAProxyConfig{})
	traffic, before := s.send(lb), s.pods()

	s.release("v2", func(pod *corev1.PodSpec) { pod.NodeSelector = map[string]string{corev1.LabelHostname: "node-3"} })

	s.awaitReason(v1alpha1.ReasonAwaitingPromotion)
	s.hold(5*time.Second, s.runsOn("v1", s.without("node-3")))
	s.ids("abort", "edge")
	assert.Equal(t, "node-3", s.awaitRollback(lb, before))
	traffic.requireNoLoss(5)
}

func TestRollbackRunsAlthoughADetachHasTimedOut(t *testing.T) {
	s := small(t)
	s.deploy("loadBalancer: {detachTimeoutSeconds: 30}")
	lb := s.haproxy(lab.HAProxyConfig{})
	traffic := s.send(lb)
	// This client knows no load balancer, so node-3's traffic never stops.
	direct := lab.StartLoad(t.Context(), s.Nodes[2].URL(s.proxy.Port), 20)
	defer direct.Stop()
	s.startRollout()
	s.awaitReason(v1alpha1.ReasonDetachTimedOut)
	require.NotEmpty(t, s.nodesRunning("v2"))

	s.ids("abort", "edge")

	s.await(s.runsOn("v1", s.Nodes))
	s.await(lab.Serves(lb, s.Nodes))
	traffic.requireNoLoss(2)
}

func TestBadConfigThatBothRevisionsShareIsNamedWithTheLog(t *testing.T) {
	s := small(t)
	config := &corev1.ConfigMap{ObjectMeta: s.Named("routes"), Data: map[string]string{"CHECK": "true"}}
	s.must(s.Create(s.ctx, config))
	s.proxy.Edit = func(pod *corev1.PodSpec) {
		proxy := &pod.Containers[0]
		proxy.EnvFrom = []corev1.EnvFromSource{{ConfigMapRef: &corev1.ConfigMapEnvSource{Name: config.Name}}}
		proxy.Command[2] = `eval "$CHECK"; ` + proxy.Command[2]
	}
	s.deploy("")
	lb := s.haproxy(lab.HAProxyConfig{})
	traffic := s.send(lb)
	s.must(s.Edit(s.ctx, config, func() { config.Data["CHECK"] = `printf '\033[31mno such route\n'; exit 1` }))

	s.startRollout()

	s.await(s.statusHolds("says that both revisions fail", func(status *v1alpha1.IngressDaemonSetStatus) bool {
		_, message := status.Stall()
		return strings.Contains(message, "both revisions fail") && strings.Contains(message, "ConfigMap routes")
	}))
	log := strings.Join(s.set.Status.Failure.Log, "\n")
	assert.Contains(t, log, "no such route")
	assert.NotContains(t, log, "\033")
	assert.NotContains(t, s.kubectl("get", "events"), "no such route", "more people may read events than sets")

	s.must(s.Edit(s.ctx, config, func() { config.Data["CHECK"] = "true" }))
	s.await(s.runsOn("v1", s.Nodes))
	s.ids("retry", "edge")
	s.finishRollout()
	traffic.requireNoLoss(2)
}
