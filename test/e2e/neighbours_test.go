//go:build e2e && neighbours

package e2e

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mumoshu/ingress-daemonset-controller/test/lab"
)

// inCheckout returns the path of something that the build has left there.
func inCheckout(parts ...string) string {
	return filepath.Join(append([]string{os.Getenv("IDS_CHECKOUT")}, parts...)...)
}

func (s *space) writeFile(name, content string) string {
	file := filepath.Join(s.t.TempDir(), name)
	s.must(os.WriteFile(file, []byte(content), 0o600))
	return file
}

var excludeLabelAllowed = sync.OnceValue(func() error {
	_, err := cluster.Kubectl(context.Background(), "patch", "deployment", lab.ManagerName, "--namespace", lab.ManagerNamespace, "--type=json",
		`--patch=[{"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": "--allow-exclude-node-label"}]`)
	return err
})

func (s *space) allowExcludeLabel() {
	s.must(install())
	s.must(excludeLabelAllowed())
	s.must(s.AwaitManager(s.ctx))
}

// sendTo starts a moderate load, once an address answers.
func sendTo(s *scenario, address string) *lab.Load {
	url := lab.Node{IPv4: address}.URL(s.proxy.Port)
	s.await(func(ctx context.Context) error {
		_, err := lab.Get(ctx, url)
		return err
	})
	load := lab.StartLoad(s.t.Context(), url, moderateLoad)
	time.Sleep(4 * time.Second) // In production, traffic is there long before a rollout.
	return load
}

// requireOnlyTheMovesLose ends a load on an address that has moved between nodes, which breaks what is open just then.
func requireOnlyTheMovesLose(s *scenario, load *lab.Load, moves int) {
	report := load.Stop()
	s.t.Logf("%s, with answers %v", report, report.Answers)
	assert.LessOrEqual(s.t, len(report.Failures), 2*moves)
	assert.Greater(s.t, len(report.Answers), 1, "the address has moved")
}

func TestNeighbourKrewInstallsThePlugin(t *testing.T) {
	root := t.TempDir()
	t.Setenv("KREW_ROOT", root)
	t.Setenv("KREW_NO_UPGRADE_CHECK", "1")
	t.Setenv("PATH", filepath.Join(root, "bin")+":"+os.Getenv("PATH"))
	archive := inCheckout("dist", "kubectl-ids-linux-"+runtime.GOARCH+".tar.gz")

	printed, err := exec.Command("krew", "install", "--manifest", inCheckout("dist", "ids.yaml"), "--archive", archive).CombinedOutput()
	require.NoError(t, err, "%s", printed)

	help, err := cluster.Kubectl(t.Context(), "ids", "--help")
	require.NoError(t, err)
	assert.Contains(t, help, "doctor")
}

func TestNeighbourKeepalivedFloatingAddress(t *testing.T) {
	const floating = "10.77.0.100"
	s := small(t)
	s.deploy("{" + handOverOne + ", loadBalancer: {minDetachSeconds: 5, minAttachSeconds: 8}}")
	for i, node := range s.Nodes {
		config := s.writeFile(node.Name, fmt.Sprintf(`
global_defs {
  script_user root
}
vrrp_script proxy {
  script "/usr/bin/curl --fail --silent --noproxy * http://127.0.0.1:%d/ok"
  interval 1
  fall 3
  rise 2
}
vrrp_instance edge {
  interface eth0
  virtual_router_id 51
  priority %d
  virtual_ipaddress {
    %s/24
  }
  track_script {
    proxy
  }
}
`, s.healthPort, 250-i, floating))
		s.must(s.StartProgram("keepalived-"+node.Name, "ip", "netns", "exec", node.Name,
			"keepalived", "--dont-fork", "--log-console", "--vrrp", "--use-file", config, "--pid", config+".pid", "--vrrp_pid", config+".vrrp"))
	}
	s.await(func(ctx context.Context) error {
		if answer, err := lab.Get(ctx, lab.Node{IPv4: floating}.URL(s.proxy.Port)); answer != "node-1 v1" {
			return errors.Join(err, fmt.Errorf("the floating address answers %q", answer))
		}
		return nil
	})

	s.step("a handover leaves it where it is", func() {
		load := sendTo(s, floating)
		s.roll()
		assert.ElementsMatch(s.t, []string{"node-1 v1", "node-1 v2"}, slices.Collect(maps.Keys(s.requireNoFailure("handover", load).Answers)))
	})
	s.step("a detach moves it, and back", func() {
		load := sendTo(s, floating)
		s.patch("updateStrategy: {rollingUpdate: {handover: Never}}")
		s.must(s.Edit(s.ctx, s.set, func() { s.set.Spec.Template = s.proxy.Template("v3") }))
		s.await(s.RolledOut(s.set))
		requireOnlyTheMovesLose(s, load, 2)
	})
}

func TestNeighbourMetalLBInLayer2Mode(t *testing.T) {
	const announced = "10.77.0.200"
	s := exclusive(t).onThreeNodes()
	s.allowExcludeLabel()
	s.kubectl("apply", "--server-side", "--filename", inCheckout("bin", "metallb-source", "config", "crd", "bases"))
	s.must(s.AwaitCRDs(s.ctx))
	s.proxy.Network, s.healthPort = lab.PodNetwork, 0
	s.deploy("{updateStrategy: {rollingUpdate: {maxDegradedNodes: 1}}, loadBalancer: {excludeNodeLabel: true, minDetachSeconds: 5, minAttachSeconds: 5}}")
	// MetalLB's programs look for a pod of their own.
	self := s.pods()[0].Name
	s.must(s.Apply(s.ctx, fmt.Sprintf(`
{apiVersion: metallb.io/v1beta1, kind: IPAddressPool, metadata: {name: lab}, spec: {addresses: [%s/32]}}
---
{apiVersion: metallb.io/v1beta1, kind: L2Advertisement, metadata: {name: lab}, spec: {interfaces: [eth0]}}
---
apiVersion: v1
kind: Service
metadata: {name: edge}
spec: {type: LoadBalancer, externalTrafficPolicy: Local, selector: {app: edge}, ports: [{port: %d}]}`, announced, s.proxy.Port)))
	common := []string{"--namespace", s.Namespace, "--pod-name", self, "--port=0", fmt.Sprint("--health-probe-port=", s.Port())}
	s.must(s.StartProgram("metallb", append([]string{"metallb-controller", "--webhook-mode=disabled"}, common...)...))
	for _, node := range s.Nodes {
		s.must(s.StartProgram("speaker-"+node.Name, append([]string{"ip", "netns", "exec", node.Name, "metallb-speaker", "--node-name", node.Name}, common...)...))
	}

	s.step("an update in place leaves the address where it is", func() {
		load := sendTo(s, announced)
		s.roll()
		assert.Len(s.t, s.requireNoFailure("in place", load).Answers, 2)
	})
	s.step("a drain moves it before the pod stops", func() {
		load := sendTo(s, announced)
		node := strings.Fields(slices.Collect(maps.Keys(load.Report().Answers))[0])[0]
		s.undoLater("uncordon", node)
		s.must(s.drain(node))
		requireOnlyTheMovesLose(s, load, 1)
	})
}

// A server that closes an idle connection cannot know that a request is on its way. This shows that with Traefik alone: no
// cluster, no load balancer, and a backend that stays.
func TestNeighbourTraefikAloneMeetsRequestsWithItsClose(t *testing.T) {
	s := exclusive(t)
	port, requests, resent := s.Port(), 0, 0
	url := lab.Node{IPv4: "127.0.0.1"}.URL(port) + "/ping"
	for range 10 {
		traefik := exec.CommandContext(t.Context(), "traefik", "--global.checkNewVersion=false", "--ping.terminatingStatusCode=200", fmt.Sprint("--entryPoints.traefik.address=127.0.0.1:", port))
		s.must(traefik.Start())
		s.await(func(ctx context.Context) error {
			_, err := lab.Get(ctx, url)
			return err
		})
		sessions := lab.StartSessions(t.Context(), 30, 10*time.Millisecond, url)
		time.Sleep(time.Second)
		s.must(errors.Join(traefik.Process.Signal(syscall.SIGTERM), traefik.Wait()))
		report := sessions.Stop()
		requests, resent = requests+report.Requests-len(report.Failures), resent+report.Resent
	}
	t.Logf("in 10 stops and %d requests, %d were written to a connection that Traefik closed with no answer", requests, resent)
	assert.Positive(t, resent)
}
