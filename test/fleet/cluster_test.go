//go:build neighbours

package fleet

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

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/mumoshu/ingress-daemonset-controller/test/lab"
)

const (
	checkout = "../.."
	nodes    = 4
	patience = 3 * time.Minute
)

const nodeManifest = `---
apiVersion: v1
kind: Node
metadata: {name: node-%d}
status: {allocatable: {pods: "10"}}
`

// cluster is a control plane with the manager beside it.
type cluster struct {
	t          *testing.T
	name, home string
}

func built(name ...string) string {
	path, _ := filepath.Abs(filepath.Join(append([]string{checkout, "bin"}, name...)...))
	return path
}

func startCluster(t *testing.T, name string) *cluster {
	c := &cluster{t: t, name: name, home: t.TempDir()}
	environment := &envtest.Environment{
		BinaryAssetsDirectory: built(), CRDDirectoryPaths: []string{filepath.Join(checkout, "config/crd")},
		ControlPlaneStartTimeout: patience, ControlPlaneStopTimeout: patience,
	}
	environment.ControlPlane.GetAPIServer().Configure().Set("allow-privileged", "true")
	_, err := environment.Start()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, environment.Stop()) })
	kubeconfig := "--kubeconfig=" + c.write("kubeconfig", string(environment.KubeConfig))

	c.launch(built("kube-controller-manager"), kubeconfig, "--leader-elect=false", "--secure-port=0", "--node-monitor-grace-period=1h")
	c.launch(built("kube-scheduler"), kubeconfig, "--leader-elect=false", "--secure-port=0")
	c.launch(built("kwok"), kubeconfig, "--manage-all-nodes", "--config="+c.write("stages.yaml", string(lab.KwokStages)))
	c.launch(built("platforms/linux", runtime.GOARCH, "ingress-daemonset-controller"), "manager",
		"--checker-image=unused", "--leader-elect=false", "--webhook-port=0", "--health-address=0", "--metrics-address=0")
	var manifests strings.Builder
	for i := range nodes {
		fmt.Fprintf(&manifests, nodeManifest, i)
	}
	c.kubectl("create", "--filename", c.write("nodes.yaml", manifests.String()))
	return c
}

func (c *cluster) kubeconfig() string { return filepath.Join(c.home, "kubeconfig") }

func (c *cluster) write(name, content string) string {
	file := filepath.Join(c.home, name)
	require.NoError(c.t, os.WriteFile(file, []byte(content), 0o600))
	return file
}

// launch runs a program against the cluster until the test ends.
func (c *cluster) launch(program string, args ...string) {
	var output strings.Builder
	command := exec.CommandContext(c.t.Context(), program, args...)
	command.Env, command.Stdout, command.Stderr = append(os.Environ(), "KUBECONFIG="+c.kubeconfig()), &output, &output
	require.NoError(c.t, command.Start())
	c.t.Cleanup(func() {
		if _ = command.Wait(); c.t.Failed() {
			c.t.Logf("%s of %s:\n%s", filepath.Base(program), c.name, output.String()[max(0, output.Len()-1500):])
		}
	})
}

func (c *cluster) kubectl(args ...string) string {
	c.t.Helper()
	output, err := exec.CommandContext(c.t.Context(), built("kubectl"), append([]string{"--kubeconfig=" + c.kubeconfig(), "--cache-dir=" + c.home}, args...)...).CombinedOutput()
	require.NoError(c.t, err, "%s", output)
	return string(output)
}

// await waits until what kubectl prints holds a text.
func (c *cluster) await(text string, args ...string) {
	c.t.Helper()
	require.NoError(c.t, lab.Await(c.t.Context(), patience, func(context.Context) error {
		if printed := c.kubectl(args...); !strings.Contains(printed, text) {
			return fmt.Errorf("%s never showed %q: %s", c.name, text, printed)
		}
		return nil
	}))
}
