//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/test/lab"
)

// One story, because each change of install holds up every other test. The release lives in the set's own namespace
// and serves only that, which is as far from install.yaml as the values go.
func TestHelmInstallsUpgradesAndUninstallsUnderTraffic(t *testing.T) {
	s := exclusive(t)
	removeInstallFile(s)
	chart, only := s.released("*.tgz"), "--set=manager.watchNamespaces={"+s.Namespace+"}"
	s.run("helm", "install", "controller", chart, only, "--wait")
	s.checkerMetricsPort = s.Port()
	prometheus := s.scrapeManagersAndCheckers()

	releaseSet(s, "v1")
	s.await(hasData(prometheus, `ingress_daemonset_unprobed_nodes == 6`))
	lb := s.haproxy(lab.HAProxyConfig{Check: lab.StateCheck})
	traffic := s.send(lb)
	releaseSet(s, "v2")
	s.await(lab.Serves(lb, s.Nodes))
	traffic.requireNoLoss(3)
	s.requireDashboardData(prometheus)

	traffic, proxies := s.send(lb), s.pods()
	const upgraded = "ingress-daemonset-controller:helm-upgrade"
	s.must(s.LoadProductAs(s.ctx, upgraded))
	s.run("helm", "upgrade", "controller", chart, only, "--set=image="+upgraded, "--wait")
	s.await(s.checkersRun(upgraded))
	s.await(hasData(prometheus, `sum(ingress_daemonset_checker_probers) == 6`))
	assert.NotEmpty(t, s.kubectl("get", "validatingwebhookconfiguration/ingress-daemonset-webhook", "--output=jsonpath={..caBundle}"))
	requirePluginRunsFromItsArchive(s)

	// Helm's own --wait sometimes gives up at once on an object that is still terminating.
	s.run("helm", "uninstall", "controller", "--cascade=foreground")
	s.kubectl("wait", "--for=delete", "deployment/"+lab.ManagerName, "--timeout", patience.String())
	s.hold(3*time.Second, s.untouched(proxies))
	s.must(s.Refresh(s.ctx, s.set))
	assert.Nil(t, s.set.DeletionTimestamp)
	traffic.requireNoLoss(6)
}

// removeInstallFile takes the product off the cluster, CRDs included, until the test ends.
func removeInstallFile(s *scenario) {
	s.t.Helper()
	s.must(install())
	s.t.Cleanup(func() {
		s.run("helm", "uninstall", "controller", "--ignore-not-found")
		s.await(func(ctx context.Context) error {
			err := s.Get(ctx, client.ObjectKey{Name: lab.ManagerNamespace}, &corev1.Namespace{})
			if err == nil {
				return fmt.Errorf("namespace %s is still there", lab.ManagerNamespace)
			}
			return client.IgnoreNotFound(err)
		})
		s.must(s.Install(s.ctx))
	})
	_, err := s.Kubectl(s.ctx, "delete", "--filename", s.released("install.yaml"), "--wait=false")
	s.must(err)
	group := "." + v1alpha1.GroupVersion.Group
	s.kubectl("wait", "--for=delete", "crd/ingressdaemonsets"+group, "crd/ingressnodes"+group)
}

// releaseSet deploys the set from a chart of its own. By the time that Helm returns, the rollout must be over.
func releaseSet(s *scenario, revision string) {
	s.t.Helper()
	s.set = s.Set(s.proxy, s.healthPort)
	s.set.Spec.Template = s.proxy.Template(revision)
	s.set.Spec.HealthChecker.MetricsPort = s.checkerMetricsPort
	s.must(yaml.UnmarshalStrict([]byte(threeAtOnce), &s.set.Spec))
	manifest, err := yaml.Marshal(map[string]any{
		"apiVersion": v1alpha1.GroupVersion.String(), "kind": "IngressDaemonSet", "metadata": s.set.ObjectMeta, "spec": s.set.Spec,
	})
	s.must(err)
	chart := s.t.TempDir()
	s.must(os.Mkdir(filepath.Join(chart, "templates"), 0o700))
	s.must(os.WriteFile(filepath.Join(chart, "templates", "set.yaml"), manifest, 0o600))
	s.must(os.WriteFile(filepath.Join(chart, "Chart.yaml"), []byte("{apiVersion: v2, name: edge, version: 1.0.0}"), 0o600))

	s.run("helm", "upgrade", "--install", "edge", chart, "--wait")
	s.must(s.RolledOut(s.set)(s.ctx))
	require.Equal(s.t, lab.Names(s.Nodes), s.nodesRunning(revision))
}

func requirePluginRunsFromItsArchive(s *scenario) {
	s.t.Helper()
	dir := s.t.TempDir()
	s.must(exec.CommandContext(s.ctx, "tar", "-xzf", s.released("kubectl-ids-linux-"+runtime.GOARCH+".tar.gz"), "-C", dir).Run())
	s.t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	assert.Contains(s.t, s.run("kubectl", "ids", "status", s.set.Name), strings.TrimPrefix(s.set.Status.UpdateRevision, s.set.Name+"-"))

	printed, err := s.Kubectl(s.ctx, "ids", "--version")
	s.must(err)
	version := strings.Fields(printed)
	assert.Contains(s.t, s.run("helm", "show", "chart", s.released("*.tgz")), version[len(version)-1], "the chart's appVersion")
}

// released finds the one file in dist/ that matches a pattern.
func (s *scenario) released(pattern string) string {
	s.t.Helper()
	found, err := filepath.Glob(filepath.Join(os.Getenv("IDS_CHECKOUT"), "dist", pattern))
	s.must(err)
	require.Len(s.t, found, 1, pattern)
	return found[0]
}

// run puts --namespace last, since kubectl takes no flag before the name of a plugin.
func (s *space) run(program string, args ...string) string {
	s.t.Helper()
	started := time.Now()
	printed, err := exec.CommandContext(s.ctx, program, append(args, "--namespace", s.Namespace)...).CombinedOutput()
	require.NoError(s.t, err, "%s %v: %s", program, args, printed)
	s.t.Logf("%s %v took %s", program, args[:2], time.Since(started).Round(time.Second))
	return string(printed)
}
