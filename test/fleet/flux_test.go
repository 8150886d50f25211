//go:build neighbours

package fleet

import (
	"context"
	"fmt"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mumoshu/ingress-daemonset-controller/test/lab"
)

const bake = 10 * time.Second

// repository is a copy of the example, served by Git over HTTP.
type repository struct {
	t   *testing.T
	dir string
}

func serveExample(t *testing.T) *repository {
	git, err := exec.LookPath("git")
	require.NoError(t, err)
	r := &repository{t: t, dir: t.TempDir()}
	require.NoError(t, os.CopyFS(r.dir, os.DirFS(filepath.Join(checkout, "examples/flux"))))
	server := httptest.NewServer(&cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_HTTP_EXPORT_ALL=1", "GIT_PROJECT_ROOT=" + r.dir}})
	t.Cleanup(server.Close)
	r.git("init", "--initial-branch=main")
	r.replace("flux.yaml", "https://git.example.com/fleet.git", server.URL+"/.git", "interval: 1m", "interval: 1s", "retryInterval: 1m", "retryInterval: 3s")
	// kwok runs no checker, so nodes are detached by an annotation.
	r.replace("base/edge.yaml", "healthCheckNodePorts: [10180]", "progressDeadlineSeconds: 10")
	const signal = "{rollingUpdate: {annotateNodeToDetach: {key: example.com/detach, gracePeriodSeconds: 1}, prePull: false, "
	r.replace("first/kustomization.yaml", "{rollingUpdate: {", signal, "bakeSeconds: 600", fmt.Sprint("bakeSeconds: ", bake.Seconds()))
	r.replace("second/kustomization.yaml", "{rollingUpdate: {", signal)
	return r
}

func (r *repository) git(args ...string) string {
	r.t.Helper()
	output, err := exec.CommandContext(r.t.Context(), "git", append([]string{"-C", r.dir, "-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...).CombinedOutput()
	require.NoError(r.t, err, "%s", output)
	return strings.TrimSpace(string(output))
}

// replace commits a change to one file, and returns the commit.
func (r *repository) replace(name string, oldAndNew ...string) string {
	r.t.Helper()
	file := filepath.Join(r.dir, name)
	content, err := os.ReadFile(file)
	require.NoError(r.t, err)
	require.Contains(r.t, string(content), oldAndNew[0])
	require.NoError(r.t, os.WriteFile(file, []byte(strings.NewReplacer(oldAndNew...).Replace(string(content))), 0o600))
	r.git("add", ".")
	r.git("commit", "--message=Change "+name)
	return r.git("rev-parse", "HEAD")
}

func (c *cluster) startFlux(targets ...*cluster) {
	for _, name := range []string{"source-controller", "kustomize-controller"} {
		c.kubectl("create", "--filename", built(name+"-source/config/crd/bases"))
	}
	c.kubectl("wait", "crd", "--all", "--for=condition=Established")
	c.kubectl("create", "namespace", "flux-system")
	for _, target := range targets {
		c.kubectl("create", "secret", "generic", target.name, "--namespace=flux-system", "--from-file=value="+target.kubeconfig())
	}
	spare := httptest.NewServer(nil)
	storage := spare.Listener.Addr().String()
	spare.Close()
	c.launch(built("source-controller"), "--metrics-addr=0", "--health-addr=0", "--storage-path="+c.t.TempDir(), "--storage-addr="+storage, "--storage-adv-addr="+storage)
	c.launch(built("kustomize-controller"), "--metrics-addr=0", "--health-addr=0", "--requeue-dependency=1s")
}

func (c *cluster) images(kind, path string) string {
	return c.kubectl("get", kind, "--namespace=edge", "--output=jsonpath={.items[*]"+path+".containers[0].image}")
}

func TestReleaseReachesOneClusterAfterTheOtherAndStopsAtAFailure(t *testing.T) {
	first, second := startCluster(t, "first"), startCluster(t, "second")
	repository := serveExample(t)
	first.startFlux(first, second)
	first.kubectl("apply", "--filename", filepath.Join(repository.dir, "flux.yaml"))
	awaitRelease := func(commit string) {
		t.Helper()
		first.await("applied main@sha1:"+commit, "get", "kustomization", "edge-second", "--namespace=flux-system", "--output=jsonpath=applied {.status.lastAppliedRevision} {.status.conditions}")
	}
	awaitRelease(repository.git("rev-parse", "HEAD"))

	t.Log("a good revision")
	began, commit := time.Now(), repository.replace("base/edge.yaml", "nginx:1.27", "nginx:1.28")
	second.await("nginx:1.28", "get", "daemonset", "edge", "--namespace=edge", "--output=wide")
	assert.Equal(t, nodes, strings.Count(first.images("pods", ".spec"), "nginx:1.28"), "the first cluster had finished")
	assert.Contains(t, first.kubectl("get", "ids", "--namespace=edge"), "Healthy")
	assert.Greater(t, time.Since(began), bake)
	t.Logf("it reached the second cluster after %s", time.Since(began).Round(time.Second))
	awaitRelease(commit)
	assert.Equal(t, nodes, strings.Count(second.images("pods", ".spec"), "nginx:1.28"))

	t.Log("a bad revision")
	repository.replace("base/edge.yaml", "nginx:1.28", "nginx:bad", "labels: {app: edge}", "labels: {app: edge, stage: failing}")
	first.await("rollout undo", "get", "ids", "--namespace=edge")
	first.await("HealthCheckFailed", "get", "kustomization", "edge-first", "--namespace=flux-system", "--output=jsonpath={.status.conditions[*].reason}")
	require.NoError(t, lab.Hold(t.Context(), 2*bake, func(context.Context) error {
		if images := second.images("daemonsets", ".spec.template.spec"); images != "nginx:1.28" {
			return fmt.Errorf("the second cluster has %s", images)
		}
		return nil
	}))
	assert.Equal(t, 1, strings.Count(first.images("pods", ".spec"), "nginx:bad"))

	t.Log("the commit is reverted")
	repository.git("revert", "--no-edit", "HEAD")
	awaitRelease(repository.git("rev-parse", "HEAD"))
	assert.Equal(t, nodes, strings.Count(first.images("pods", ".spec"), "nginx:1.28"))
}
