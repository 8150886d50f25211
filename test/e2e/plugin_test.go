//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/plugin/preview"
	"github.com/mumoshu/ingress-daemonset-controller/test/lab"
)

// runPlugin runs the built plugin in the test's namespace, and requires an exit code.
func (s *space) runPlugin(code int, input string, args ...string) (stdout, stderr string) {
	s.t.Helper()
	command := exec.CommandContext(s.ctx, filepath.Join(os.Getenv("IDS_CHECKOUT"), "dist", "kubectl-ids"), append(args, "--namespace", s.Namespace)...)
	command.Env = append(os.Environ(), "KUBECONFIG="+filepath.Join(os.Getenv("IDS_LAB"), "kubeconfig"))
	var out, errOut bytes.Buffer
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(input), &out, &errOut
	if err, exit := command.Run(), new(exec.ExitError); !errors.As(err, &exit) {
		s.must(err)
	}
	require.Equal(s.t, code, command.ProcessState.ExitCode(), "kubectl ids %s\n%s%s", strings.Join(args, " "), &out, &errOut)
	return out.String(), errOut.String()
}

func (s *space) ids(args ...string) string {
	s.t.Helper()
	stdout, _ := s.runPlugin(0, "", args...)
	return stdout
}

func (s *space) idsRefuses(args ...string) string {
	s.t.Helper()
	_, stderr := s.runPlugin(1, "", args...)
	return stderr
}

func (s *workload) idsAwaitsReady() string {
	s.t.Helper()
	return s.ids("status", "edge", "-w", "--timeout", patience.String())
}

// awaitReason waits until the set gives a reason for its present spec.
func (s *workload) awaitReason(reason string) {
	s.t.Helper()
	s.await(func(ctx context.Context) error {
		if err := s.Refresh(ctx, s.set); err != nil {
			return err
		}
		ready := meta.FindStatusCondition(s.set.Status.Conditions, v1alpha1.ConditionReady)
		if ready == nil || ready.ObservedGeneration != s.set.Generation || ready.Reason != reason {
			return fmt.Errorf("the reason is not %s: %s", reason, lab.Summary(s.set))
		}
		return nil
	})
}

const threeAtOnce = "updateStrategy: {rollingUpdate: {maxUnavailableNodes: 3}}"

func TestPluginSteersACanary(t *testing.T) {
	s := parallel(t)
	s.deploy("updateStrategy: {rollingUpdate: {maxUnavailableNodes: 3, canary: {bakeSeconds: 0, manual: true}}}")
	traffic := s.send(s.haproxy(lab.HAProxyConfig{}))
	assert.Contains(t, s.idsRefuses("promote", "edge"), "nothing to promote")
	assert.Contains(t, s.idsRefuses("abort", "edge"), "nothing to abort")
	assert.Contains(t, s.idsRefuses("retry", "edge"), "nothing to retry")

	next := s.set.DeepCopy()
	next.SetGroupVersionKind(v1alpha1.SetKind)
	next.Spec.Template = s.proxy.Template("v2")
	manifest, err := json.Marshal(next)
	s.must(err)
	printed, _ := s.runPlugin(0, string(manifest), "plan", "-f", "-", "-o", "json")
	var plan preview.Rollout
	s.must(json.Unmarshal([]byte(printed), &plan))
	require.Len(t, plan.Steps, len(s.Nodes))
	require.True(t, plan.Steps[0].Canary)

	s.startRollout()
	s.awaitReason(v1alpha1.ReasonAwaitingPromotion)
	assert.Equal(t, plan.To, s.set.Status.UpdateRevision)
	assert.Equal(t, []string{plan.Steps[0].Node}, s.nodesRunning("v2"))
	printed, _ = s.runPlugin(3, "", "status", "edge", "-w", "--timeout", "2s")
	assert.Contains(t, printed, "kubectl ids promote edge")

	s.ids("abort", "edge")
	s.runPlugin(2, "", "status", "edge")
	s.await(s.runsOn("v1", s.Nodes))
	s.ids("retry", "edge")
	s.awaitReason(v1alpha1.ReasonAwaitingPromotion)
	s.ids("skip", "edge", "node-5")
	s.ids("skip", "edge", "node-6")
	s.ids("promote", "edge")

	assert.Contains(t, s.idsAwaitsReady(), "4/6 updated")
	assert.Equal(t, []string{"node-5", "node-6"}, s.nodesRunning("v1"))
	traffic.requireNoLoss(3)
}

func TestPluginRestartsAndUndoes(t *testing.T) {
	s := parallel(t)
	s.deploy(threeAtOnce)
	traffic := s.send(s.haproxy(lab.HAProxyConfig{}))
	first, old := s.set.Status.UpdateRevision, s.pods()
	assert.Regexp(t, fmt.Sprintf(`%s.* %d +HTTP .* 6/6`, lab.HostIP, s.healthPort), s.ids("doctor"))

	s.ids("restart", "edge")
	assert.Contains(t, s.idsAwaitsReady(), "6/6 updated")
	assert.NoError(t, s.gone(old)(s.ctx))
	assert.Regexp(t, `(?m)^1 .* good +0 .*\n2 .* current,update +6 `, s.ids("history"))

	assert.Regexp(t, `(?m)^node-2 .*Answering probes`, s.ids("logs", "--checker", "--node=node-2", "--tail=-1"))
	s.ids("logs")

	s.ids("pause", "edge")
	assert.Contains(t, s.idsRefuses("restart", "edge"), "is paused")
	s.ids("undo", "edge")
	s.awaitReason(v1alpha1.ReasonPaused)
	assert.Equal(t, first, s.set.Status.UpdateRevision)
	assert.Zero(t, s.set.Status.UpdatedNodes)
	s.ids("resume", "edge")

	assert.Contains(t, s.idsAwaitsReady(), "6/6 updated")
	traffic.requireNoLoss(3)
}

func TestPluginConvertsARunningDaemonSet(t *testing.T) {
	s := parallel(t)
	s.must(install())
	s.must(s.AwaitManager(s.ctx))
	s.deployDaemonSet()
	lb := s.haproxy(lab.HAProxyConfig{CheckPort: s.proxy.Port})
	traffic := s.send(lb)
	adopted := s.pods()

	manifest := s.ids("convert", "daemonset/edge", "--health-port", fmt.Sprint(s.healthPort))
	plan, _ := s.runPlugin(0, manifest, "plan", "-f", "-")
	assert.Contains(t, plan, "6 to update by detach")
	assert.Contains(t, plan, "--cascade=orphan")
	file := filepath.Join(t.TempDir(), "edge.yaml")
	s.must(os.WriteFile(file, []byte(manifest), 0o600))
	s.kubectl("apply", "-f", file)
	s.set = s.Set(s.proxy)
	s.patch(threeAtOnce)
	s.await(s.answering(s.healthPort))
	s.moveCheck(lb, s.healthPort)
	s.hold(4*time.Second, s.untouched(adopted))
	s.kubectl("delete", "daemonset", "edge", "--cascade=orphan")

	s.idsAwaitsReady()
	assert.NoError(t, s.gone(adopted)(s.ctx))
	traffic.requireNoLoss(3)
}

// A hold is for every set on the node, so no other test may run meanwhile.
func TestPluginHoldsANode(t *testing.T) {
	const node = "node-2"
	s := exclusive(t).onThreeNodes()
	s.undoLater("annotate", "node", node, v1alpha1.HoldAnnotation+"-")
	s.deploy("")
	lb := s.haproxy(lab.HAProxyConfig{})
	traffic := s.send(lb)
	untouched := s.untouched(s.pods())
	assert.Contains(t, s.idsRefuses("attach", node), "is not held")

	assert.Contains(t, s.ids("detach", node, "--timeout", patience.String()), s.Namespace+"/edge")
	assert.NoError(t, lab.Serves(lb, s.without(node))(s.ctx), "detach returns only once the node is out")
	printed, _ := s.runPlugin(3, "", "status")
	assert.Regexp(t, node+` .* Detached`, printed)

	s.ids("attach", node, "--timeout", patience.String())
	assert.NoError(t, lab.Serves(lb, s.Nodes)(s.ctx), "attach returns only once the node is back")
	assert.NoError(t, untouched(s.ctx))
	traffic.requireNoLoss(2)
}
