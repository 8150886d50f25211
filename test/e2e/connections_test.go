//go:build e2e

package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/test/lab"
)

// requireNoFailure ends a load, which must have lost nothing.
func (s *scenario) requireNoFailure(what string, load *lab.Load) lab.Report {
	s.t.Helper()
	report := load.Stop()
	s.t.Logf("%s: %s", what, report)
	assert.Positive(s.t, report.Requests, "%s: requests sent", what)
	assert.Zero(s.t, len(report.Failures), "%s: requests lost", what)
	return report
}

func TestTraefikMovesInAndRollsUnderConnectionsThatDoNotEnd(t *testing.T) {
	s := small(t)
	s.must(install())
	s.must(s.AwaitManager(s.ctx))
	ingress, err := s.SetUpIngress(s.ctx, s.proxy.Port, s.Port())
	s.must(err)
	// Traefik waits this long for WebSockets, and by default 10 s.
	ingress.Args = []string{"--entryPoints.web.transport.lifeCycle.graceTimeOut=3s"}
	daemonSet := s.DaemonSet(s.proxy)
	daemonSet.Spec.Template = ingress.Template("v1")
	daemonSet.Spec.Template.Spec.NodeSelector = map[string]string{smallLabel: "true"}
	s.must(s.Create(s.ctx, daemonSet))
	s.await(s.RolledOut(daemonSet))
	adopted := s.pods()
	s.set, err = s.Convert(s.ctx, daemonSet, s.healthPort, "--adopt")
	s.must(err)
	// Traefik is Ready before it has loaded its routes, and on a busy machine answers 404 for seconds.
	s.set.Spec.Verify = []v1alpha1.VerifyRequest{{Port: s.proxy.Port}}
	s.must(s.Create(s.ctx, s.set))
	s.await(s.answering(s.healthPort))
	s.await(s.answering(s.proxy.Port))

	tcp := s.haproxy(lab.HAProxyConfig{Check: lab.StateCheck})
	http := s.haproxy(lab.HAProxyConfig{Check: lab.StateCheck, HTTPMode: true, Source: "10.77.0.2"})
	// under makes a change with every kind of client connected, each of which the proxy may close so many times on a node.
	under := func(fewestNodes, closesPerProxy int, change func()) {
		const pause = 250 * time.Millisecond
		ctx, loads, sockets := s.t.Context(), map[string]*lab.Load{}, map[string]*lab.Load{}
		var watches []func() (lab.Low, error)
		for mode, lb := range map[string]*lab.HAProxy{"TCP mode": tcp, "HTTP mode": http} {
			s.await(lab.Serves(lb, s.Nodes))
			loads["keep-alive, "+mode], loads["HTTP/2, "+mode] = lab.StartSessions(ctx, 6, pause, lb.URL()), lab.StartSessions(ctx, 3, pause, lb.TLSURL())
			sockets["WebSockets, "+mode] = lab.StartWebSockets(ctx, 3, lb.URL())
			watches = append(watches, lab.Watch(ctx, lb))
		}
		s.hold(3*time.Second, lab.Serves(tcp, s.Nodes))
		change()
		s.await(s.RolledOut(s.set))
		s.await(s.noStandIns)
		for what, load := range loads {
			s.requireNoFailure(what, load)
		}
		for what, load := range sockets {
			for clientAndProxy, closes := range s.requireNoFailure(what, load).Answers {
				assert.LessOrEqual(s.t, closes, closesPerProxy, "%s: client %s", what, clientAndProxy)
			}
		}
		for _, stop := range watches {
			low, err := stop()
			s.must(err)
			assert.GreaterOrEqual(s.t, len(low.Serving), fewestNodes)
		}
	}
	release := func(revision string) {
		s.must(s.Edit(s.ctx, s.set, func() { s.set.Spec.Template.Spec.Containers[0].Env[0].Value = revision }))
		s.await(s.runsOn(revision, s.Nodes))
	}

	s.step("moving in", func() {
		under(2, 1, func() {
			s.kubectl("delete", "daemonset", daemonSet.Name, "--cascade=orphan")
			s.await(s.gone(adopted))
		})
	})
	s.step("by detach", func() { under(2, 1, func() { release("v2") }) })
	s.step("by handover", func() {
		s.patch("updateStrategy: {rollingUpdate: {maxDegradedNodes: 100%, handover: HostNetwork}}")
		under(3, 1, func() { release("v3") })
	})
}

func TestDrainRequestEndsConnectionsBeforeTheProxyStops(t *testing.T) {
	s := small(t)
	s.proxy.Network = lab.HostPort
	s.proxy = s.proxy.Echo()
	s.deploy(fmt.Sprintf("drain: {request: {port: %d, path: /drain}}", s.proxy.Port))
	lb := s.haproxy(lab.HAProxyConfig{Check: lab.StateCheck})
	s.await(lab.Serves(lb, s.Nodes))
	sessions := lab.StartSessions(t.Context(), 9, 20*time.Millisecond, lb.URL())
	s.hold(2*time.Second, lab.Serves(lb, s.Nodes))

	s.roll()
	s.patch("updateStrategy: {rollingUpdate: {maxDegradedNodes: 100%}}")
	s.must(s.Edit(s.ctx, s.set, func() { s.set.Spec.Template = s.proxy.Template("v3") }))
	s.await(s.RolledOut(s.set))
	s.await(s.noStandIns)

	// The proxy drops what is open at SIGTERM, and a client would then have sent its request again.
	assert.Zero(t, s.requireNoFailure("keep-alive", sessions).Resent)
	assert.NotContains(t, s.kubectl("get", "events"), "HandoverFailed")
}
