package plugin

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/yaml"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model/modeltest"
	"github.com/mumoshu/ingress-daemonset-controller/internal/render"
	"github.com/mumoshu/ingress-daemonset-controller/internal/rollout"
	"github.com/mumoshu/ingress-daemonset-controller/internal/snapshot"
)

// stage is a real API server with no controller. A test stands in for that, one pass at a time.
type stage struct {
	client.Client
	t          *testing.T
	kubeconfig string
}

func startStage(t *testing.T) *stage {
	log.SetLogger(logr.Discard())
	environment := &envtest.Environment{
		CRDDirectoryPaths: []string{"../../config/crd"}, BinaryAssetsDirectory: cmp.Or(os.Getenv("KUBEBUILDER_ASSETS"), "../../bin"),
		UseExistingCluster: new(false), ControlPlaneStartTimeout: 3 * time.Minute, ControlPlaneStopTimeout: time.Minute,
	}
	// With no controller manager, the first would leave its taint on every Node.
	environment.ControlPlane.GetAPIServer().Configure().Append("disable-admission-plugins", "TaintNodesByCondition", "ServiceAccount")
	config, err := environment.Start()
	require.NoError(t, err, "`make test` fetches the control plane")
	t.Cleanup(func() { require.NoError(t, environment.Stop()) })
	s, kinds := &stage{t: t, kubeconfig: filepath.Join(t.TempDir(), "kubeconfig")}, runtime.NewScheme()
	require.NoError(t, errors.Join(scheme.AddToScheme(kinds), v1alpha1.AddToScheme(kinds), os.WriteFile(s.kubeconfig, environment.KubeConfig, 0o600)))
	s.Client, err = client.New(config, client.Options{Scheme: kinds})
	require.NoError(t, err)
	return s
}

// scene runs a subtest on a settled set of four nodes, in a namespace of its own.
func (s *stage) scene(name string, play func(*testing.T, *scene)) {
	s.t.Run(name, func(t *testing.T) {
		c := &scene{stage: s, t: t, namespace: name}
		require.NoError(t, s.Create(t.Context(), &corev1.Namespace{Name: name}))
		require.NoError(t, storeAll(t.Context(), s, name, modeltest.Settled(4)))
		// It would keep its ports from the next scene's set.
		t.Cleanup(func() {
			require.NoError(t, s.DeleteAllOf(context.Background(), &v1alpha1.IngressDaemonSet{}, client.InNamespace(name)))
		})
		play(t, c)
	})
}

type scene struct {
	*stage
	t         *testing.T
	namespace string
}

// transcript is what a command has printed so far, on both streams.
type transcript struct {
	mutex sync.Mutex
	text  bytes.Buffer
}

func (r *transcript) Write(data []byte) (int, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.text.Write(data)
}

func (r *transcript) String() string {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.text.String()
}

// start runs a command line in the background. Its finish function requires an exit code and returns the output.
func (c *scene) start(line string) (printed *transcript, finish func(code int) string) {
	printed, exited := &transcript{}, make(chan int, 1)
	args := append([]string{"--kubeconfig", c.kubeconfig, "-n", c.namespace}, strings.Split(line, " ")...)
	go func() {
		exited <- Run(c.t.Context(), "test", args, genericiooptions.IOStreams{Out: printed, ErrOut: printed})
	}()
	return printed, func(code int) string {
		c.t.Helper()
		got := <-exited
		require.Equal(c.t, code, got, "%s\n%s", line, printed)
		return printed.String()
	}
}

func (c *scene) run(code int, line string) string {
	c.t.Helper()
	_, finish := c.start(line)
	return finish(code)
}

func (c *scene) await(condition func() bool) {
	c.t.Helper()
	require.Eventually(c.t, condition, time.Minute, 20*time.Millisecond)
}

// ask runs a steering command, and one pass of the controller once its annotation has changed.
func (c *scene) ask(line, annotation string) string {
	c.t.Helper()
	before := c.set().Annotations[annotation]
	_, finish := c.start(line)
	c.await(func() bool { return c.set().Annotations[annotation] != before })
	c.pass()
	return finish(0)
}

func (c *scene) set() *v1alpha1.IngressDaemonSet {
	set := &v1alpha1.IngressDaemonSet{}
	require.NoError(c.t, c.Get(c.t.Context(), client.ObjectKey{Namespace: c.namespace, Name: "edge"}, set))
	return set
}

func (c *scene) patch(spec string) {
	patch, err := yaml.YAMLToJSON([]byte("spec: {" + spec + "}"))
	require.NoError(c.t, err)
	require.NoError(c.t, c.Patch(c.t.Context(), c.set(), client.RawPatch(types.MergePatchType, patch)))
}

func (c *scene) setStatus(change func(*v1alpha1.IngressDaemonSetStatus)) {
	set := c.set()
	change(&set.Status)
	require.NoError(c.t, c.Status().Update(c.t.Context(), set))
}

// pass stores the revisions and the status that the planner decides on, and moves no pod.
func (c *scene) pass() {
	taken, err := snapshot.Reader{Cached: c, Live: c}.Take(c.t.Context(), c.set())
	require.NoError(c.t, err)
	for _, write := range render.NewRevisions(taken) {
		require.NoError(c.t, c.Create(c.t.Context(), write.After))
	}
	c.setStatus(func(status *v1alpha1.IngressDaemonSetStatus) { *status = rollout.Plan(taken, time.Now()).Status })
}

func writeFile(t *testing.T, text string) string {
	file := filepath.Join(t.TempDir(), "manifest.yaml")
	require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
	return file
}
