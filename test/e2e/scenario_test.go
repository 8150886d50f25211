//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"log"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/enforcement"
	"github.com/mumoshu/ingress-daemonset-controller/test/lab"
)

// patience bounds every wait. It allows for the slowest rollout on a busy machine.
const patience = 4 * time.Minute

var cluster *lab.Lab

var install = sync.OnceValue(func() error { return cluster.Install(context.Background()) })

func TestMain(m *testing.M) {
	var err error
	if cluster, err = lab.Connect(context.Background()); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

// space is one test's namespace in the lab. Its methods fail the test rather than return errors.
type space struct {
	*lab.Space
	t   *testing.T
	ctx context.Context

	// Nodes are those that the set runs on.
	Nodes []lab.Node
}

// workload is the set in a space.
type workload struct {
	space
	// A test may change these before it deploys.
	proxy      lab.Nginx
	healthPort int32

	set *v1alpha1.IngressDaemonSet
}

// scenario puts load balancers, traffic and monitoring in front of a workload.
type scenario struct {
	workload
	checkerMetricsPort int32
}

func parallel(t *testing.T) *scenario {
	t.Parallel()
	return exclusive(t)
}

// smallLabel is on the nodes of small scenarios.
const smallLabel = "lab.test/small"

// small is parallel on three nodes, for a test that does not need six. That halves its load on the machine.
func small(t *testing.T) *scenario { return parallel(t).onThreeNodes() }

func (s *scenario) onThreeNodes() *scenario {
	s.Nodes = s.Nodes[:3]
	s.kubectl(slices.Concat([]string{"label", "nodes"}, lab.Names(s.Nodes), []string{smallLabel + "=true", "--overwrite"})...)
	return s
}

// exclusive relies on `go test` holding back every parallel test until the others have finished.
func exclusive(t *testing.T) *scenario {
	own, err := cluster.NewSpace(t.Context())
	require.NoError(t, err)
	t.Logf("in namespace %s", own.Namespace)
	s := &scenario{
		Space: own, t: t, Nodes: own.Nodes,
		// Cleanups need a context too, and the test's own has ended by then.
		ctx:        context.WithoutCancel(t.Context()),
		proxy:      lab.Nginx{Name: "edge", Network: lab.HostNetwork, Port: own.Port()},
		healthPort: own.Port(),
	}
	t.Cleanup(func() {
		if t.Failed() || !assert.NoError(t, own.DeleteSets(s.ctx)) {
			t.Log(own.Dump(s.ctx))
		}
		assert.NoError(t, own.Close(s.ctx))
	})
	return s
}

// step runs a part of a scenario as a subtest. Each builds on the one before, so a failure ends the scenario.
func (s *space) step(name string, part func()) {
	whole := s.t
	whole.Helper()
	passed := whole.Run(name, func(t *testing.T) {
		s.t = t
		defer func() { s.t = whole }()
		part()
	})
	if !passed {
		whole.FailNow()
	}
}

func (s *space) must(err error) {
	s.t.Helper()
	require.NoError(s.t, err)
}

func (s *space) await(condition func(context.Context) error) {
	s.t.Helper()
	s.must(lab.Await(s.ctx, patience, condition))
}

func (s *space) hold(period time.Duration, condition func(context.Context) error) {
	s.t.Helper()
	s.must(lab.Hold(s.ctx, period, condition))
}

func (s *space) kubectl(args ...string) string {
	s.t.Helper()
	printed, err := s.Kubectl(s.ctx, append([]string{"--namespace", s.Namespace}, args...)...)
	s.must(err)
	return printed
}

// kubectlRefuses returns what kubectl says when it fails, as it must.
func (s *space) kubectlRefuses(args ...string) string {
	s.t.Helper()
	printed, err := s.Kubectl(s.ctx, append([]string{"--namespace", s.Namespace}, args...)...)
	require.Error(s.t, err, printed)
	return printed
}

// undoLater undoes, at the end of the test, a change to something that outlives the namespace.
func (s *space) undoLater(kubectlArgs ...string) {
	s.t.Cleanup(func() {
		_, err := s.Kubectl(s.ctx, kubectlArgs...)
		assert.NoError(s.t, err)
	})
}

// stop kills a component until the test ends or starts it.
func (s *space) stop(component lab.Component) {
	s.t.Helper()
	s.t.Cleanup(func() {
		if assert.NoError(s.t, s.Start(s.ctx, component)) && component == lab.APIServer {
			assert.NoError(s.t, lab.Await(s.ctx, patience, s.webhookAnswers))
		}
	})
	s.must(s.Stop(s.ctx, component))
}

// webhookAnswers is a condition that the next test may rely on. The webhook fails open, and an API server that has just
// started may not reach it yet.
func (s *space) webhookAnswers(ctx context.Context) error {
	if err := enforcement.Evict(ctx, s.Client, lab.ManagerNamespace, enforcement.ProbePod); !strings.Contains(fmt.Sprint(err), enforcement.ProbeRefusal) {
		return fmt.Errorf("the eviction webhook does not answer: %w", err)
	}
	return nil
}

func (s *space) nodeReadyIs(name string, want corev1.ConditionStatus) func(context.Context) error {
	return func(ctx context.Context) error {
		var node corev1.Node
		if err := s.Get(ctx, client.ObjectKey{Name: name}, &node); err != nil {
			return err
		}
		for _, condition := range node.Status.Conditions {
			if condition.Type == corev1.NodeReady && condition.Status == want {
				return nil
			}
		}
		return fmt.Errorf("the Ready condition of %s is not %s", name, want)
	}
}
