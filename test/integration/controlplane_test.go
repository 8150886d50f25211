package integration

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

const systemNamespace = "ingress-daemonset-system"

var cluster controlPlane

// controlPlane is the API server as its administrator sees it.
type controlPlane struct {
	client.Client
	// cached spares the API server the polling of tests that wait.
	cached cache.Cache
	config *rest.Config
	// assets holds the binaries, and home kubectl's configuration and cache.
	assets, home string
}

func TestMain(m *testing.M) {
	// The tests mostly wait, so more of them than there are cores can run at once. The command line overrides this.
	err := flag.Set("test.parallel", "8")
	flag.Parse()
	if err = errors.Join(err, run(m)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) (err error) {
	ctrl.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	cluster.assets = cmp.Or(os.Getenv("KUBEBUILDER_ASSETS"), "../../bin")
	if cluster.home, err = os.MkdirTemp("", "integration"); err != nil {
		return err
	}
	defer os.RemoveAll(cluster.home)

	environment := &envtest.Environment{
		BinaryAssetsDirectory: cluster.assets, UseExistingCluster: new(false),
		ControlPlaneStartTimeout: 2 * patience, ControlPlaneStopTimeout: patience,
	}
	environment.ControlPlane.GetAPIServer().Configure().
		Set("disable-admission-plugins", "ServiceAccount,TaintNodesByCondition"). // Each needs a controller that is absent.
		Set("enable-admission-plugins", "OwnerReferencesPermissionEnforcement").  // As strict clusters do.
		Set("service-cluster-ip-range", "127.0.0.0/24")                           // A test can listen on a Service's address.
	if cluster.config, err = environment.Start(); err != nil {
		return fmt.Errorf("starting etcd and kube-apiserver, which \"make test\" fetches: %w", err)
	}
	defer func() { err = errors.Join(err, environment.Stop()) }()

	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	if err := cluster.install(environment.KubeConfig); err != nil {
		return err
	}
	if err := cluster.connect(ctx); err != nil {
		return err
	}
	if err := operator.start(defaultPolicy); err != nil {
		return err
	}
	passed := m.Run() == 0
	if err := operator.stop(); err != nil || !passed || !ranEveryTest() {
		return err
	}
	return checkRights(ctx)
}

// install uses a plain client-side apply, which refuses a CRD over 256 KiB.
func (c *controlPlane) install(kubeconfig []byte) error {
	if err := os.WriteFile(filepath.Join(c.home, "kubeconfig"), kubeconfig, 0o600); err != nil {
		return err
	}
	manifests, err := c.kubectl("", "kustomize", "../../config/default")
	if err != nil {
		return err
	}
	if _, err := c.kubectl(manifests, "apply", "-f", "-"); err != nil {
		return err
	}
	// kubectl has cached a list of kinds that lacks ours.
	return poll(func() error {
		_, err := c.kubectl("", "get", "ids,ingressnodes")
		if err != nil {
			return errors.Join(err, os.RemoveAll(filepath.Join(c.home, "discovery")))
		}
		return nil
	})
}

func (c *controlPlane) connect(ctx context.Context) (err error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return err
	}
	if c.Client, err = client.New(c.config, client.Options{Scheme: scheme}); err != nil {
		return err
	}
	if c.cached, err = cache.New(c.config, cache.Options{Scheme: scheme}); err != nil {
		return err
	}
	go c.cached.Start(ctx) //nolint:errcheck // It fails only if it is started twice.
	c.cached.WaitForCacheSync(ctx)
	return poll(func() error { return c.List(ctx, &v1alpha1.IngressDaemonSetList{}) })
}

func (c *controlPlane) kubectl(stdin string, args ...string) (string, error) {
	own := []string{"--kubeconfig=" + filepath.Join(c.home, "kubeconfig"), "--cache-dir=" + c.home}
	command := exec.Command(filepath.Join(c.assets, "kubectl"), append(own, args...)...)
	var stderr bytes.Buffer
	command.Stdin, command.Stderr = strings.NewReader(stdin), &stderr
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, &stderr)
	}
	return string(output), nil
}

// withToken returns a configuration whose only credential is a token.
func (c *controlPlane) withToken(token string) *rest.Config {
	config := rest.AnonymousClientConfig(c.config)
	config.BearerToken = token
	return config
}

func (c *controlPlane) clientFor(config *rest.Config) (client.Client, error) {
	return client.New(config, client.Options{Scheme: c.Scheme(), Mapper: c.RESTMapper()})
}
