package healthchecker

import (
	"context"
	"io"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// These tests hold whether or not the checker may read conntrack, so a failed probe is a 503 or a refusal.

const loopback = "127.0.0.1"

func listen(t *testing.T) (net.Listener, int32) {
	listener, err := net.Listen("tcp", loopback+":0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener, int32(listener.Addr().(*net.TCPAddr).Port)
}

func freePort(t *testing.T) int32 {
	listener, port := listen(t)
	require.NoError(t, listener.Close())
	return port
}

func ask(port int32, text string) string {
	conn, err := net.Dial("tcp", net.JoinHostPort(loopback, strconv.Itoa(int(port))))
	if err != nil {
		return err.Error()
	}
	defer func() { _ = conn.Close() }()
	_, _ = io.WriteString(conn, text)
	reply, _ := io.ReadAll(conn)
	return string(reply)
}

func passes(port int32) bool {
	return strings.HasPrefix(ask(port, "GET /ok HTTP/1.0\r\n\r\n"), "HTTP/1.1 200")
}

func eventually(t testing.TB, what string, test func() bool) {
	t.Helper()
	require.Eventually(t, test, patience, 10*time.Millisecond, what)
}

// fixture is one node with a ready pod.
type fixture struct {
	*apiServer
	t           *testing.T
	port        int32
	metricsPort int32
	// namespace keeps this test's lock apart from those of others on the machine.
	namespace string
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{apiServer: newAPIServer(t), t: t, port: freePort(t), namespace: t.Name() + strconv.Itoa(os.Getpid())}
	f.setPod(corev1.ConditionTrue, loopback)
	f.edit(func(spec *v1alpha1.IngressNodeSpec) { spec.HealthPorts = []int32{f.port} })
	return f
}

func (f *fixture) newStateDir() stateDir {
	// The path of t.TempDir can be too long for a socket.
	dir, err := os.MkdirTemp("", "state")
	require.NoError(f.t, err)
	f.t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return stateDir(dir)
}

func (f *fixture) start(pod string, dir stateDir) (stop func()) {
	ctx, cancel := context.WithCancel(f.t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		assert.NoError(f.t, run(ctx, &rest.Config{Host: f.URL, Transport: f.Client().Transport}, options{
			set: testSet, namespace: f.namespace, node: testNode, pod: pod, stateDir: dir,
			nodeIPs: []netip.Addr{netip.MustParseAddr(loopback)}, listenHost: loopback, metricsPort: uint16(f.metricsPort),
		}))
	})
	stop = func() { cancel(); running.Wait() }
	f.t.Cleanup(stop)
	return stop
}

func (f *fixture) awaitReady(dir stateDir) {
	f.t.Helper()
	eventually(f.t, "readiness", func() bool { return dir.checkReady(f.t.Context()) == nil })
}

func (f *fixture) awaitChecker(pod string) {
	f.t.Helper()
	f.await(pod, func(s v1alpha1.IngressNodeStatus) bool { return s.Checker == pod })
}

func TestTheVerdictIsInForceBeforeItIsReported(t *testing.T) {
	f := newFixture(t)
	agent := freePort(t)
	f.start("a", f.newStateDir())
	for range 10 {
		f.edit(func(spec *v1alpha1.IngressNodeSpec) { spec.Attached, spec.AgentPort = true, agent })
		f.awaitVerdict(v1alpha1.VerdictServing)
		require.True(t, passes(f.port))
		require.Equal(t, "up\n", ask(agent, ""))
		f.edit(func(spec *v1alpha1.IngressNodeSpec) { spec.Attached = false })
		f.awaitVerdict(v1alpha1.VerdictDetached)
		require.Equal(t, "down\n", ask(agent, ""))
	}
	f.setPod(corev1.ConditionFalse, loopback)
	f.edit(func(spec *v1alpha1.IngressNodeSpec) { spec.Attached = true })
	f.awaitVerdict(v1alpha1.VerdictNoReadyPod)
	assert.False(t, passes(f.port))
}

func TestAPortInUseIsReportedAndRetried(t *testing.T) {
	f := newFixture(t)
	squatter, port := listen(t)
	f.edit(func(spec *v1alpha1.IngressNodeSpec) { spec.HealthPorts = []int32{port} })
	dir := f.newStateDir()
	f.start("a", dir)
	status := f.awaitVerdict(v1alpha1.VerdictServing)
	require.Len(t, status.PortErrors, 1)
	assert.Contains(t, status.PortErrors[0].Message, "in use")
	require.Error(t, dir.checkReady(t.Context()))

	require.NoError(t, squatter.Close())
	f.await("the port", func(s v1alpha1.IngressNodeStatus) bool { return len(s.PortErrors) == 0 })
	f.awaitReady(dir)
	assert.True(t, passes(port))
}

func TestTwoSetsNeverShareAPort(t *testing.T) {
	first, second := newFixture(t), newFixture(t)
	second.namespace += "-other"
	second.edit(func(spec *v1alpha1.IngressNodeSpec) { spec.HealthPorts = []int32{first.port} })
	first.start("a", first.newStateDir())
	first.awaitVerdict(v1alpha1.VerdictServing)
	second.start("b", second.newStateDir())
	assert.Len(t, second.awaitVerdict(v1alpha1.VerdictServing).PortErrors, 1)
}

func TestASuccessorTakesOverWithoutAGapAndGivesBackWhenItDies(t *testing.T) {
	f := newFixture(t)
	stop := f.start("0", f.newStateDir())
	f.awaitChecker("0")
	var failed atomic.Int32
	var done atomic.Bool
	var probing sync.WaitGroup
	probing.Go(func() {
		for ; !done.Load(); time.Sleep(time.Millisecond) {
			if !passes(f.port) {
				failed.Add(1)
			}
		}
	})
	for i := 1; i <= 10; i++ {
		dir := f.newStateDir()
		next := f.start(strconv.Itoa(i), dir)
		f.awaitReady(dir)
		f.awaitChecker(strconv.Itoa(i))
		stop()
		stop = next
	}
	done.Store(true)
	probing.Wait()
	assert.Zero(t, failed.Load())

	stop = f.start("11", f.newStateDir())
	f.awaitChecker("11")
	last := 0
	for _, status := range f.written() {
		writer, _ := strconv.Atoi(status.Checker)
		require.GreaterOrEqual(t, writer, last, "a checker wrote after its successor")
		last = writer
	}
	stop()
	f.awaitChecker("10")
	assert.True(t, passes(f.port))
}

func TestTheVerdictOutlastsAnOutageAndARestartUntilTheProxyStops(t *testing.T) {
	f := newFixture(t)
	proxy, trafficPort := listen(t)
	f.edit(func(spec *v1alpha1.IngressNodeSpec) {
		spec.TrafficPorts = []v1alpha1.TrafficPort{{Port: trafficPort, Protocol: corev1.ProtocolTCP}}
	})
	dir := f.newStateDir()
	stop := f.start("a", dir)
	eventually(t, "a memory of the traffic port", func() bool {
		memory, _ := dir.recall()
		return memory != nil && len(memory.ProvenPorts) == 1
	})
	f.setAway(true)
	stop()
	eventually(t, "readiness to end with the process", func() bool { return dir.checkReady(t.Context()) != nil })

	f.start("a", dir)
	f.awaitReady(dir)
	require.True(t, passes(f.port))
	require.NoError(t, proxy.Close())
	eventually(t, "a failed probe", func() bool { return !passes(f.port) })

	f.setAway(false)
	f.edit(func(spec *v1alpha1.IngressNodeSpec) { spec.Attached = false })
	f.awaitVerdict(v1alpha1.VerdictDetached)
}

func TestTheIngressNodeMayComeLateAndBeReplaced(t *testing.T) {
	f := newFixture(t)
	f.deleteNode()
	dir := f.newStateDir()
	f.start("a", dir)
	require.Error(t, dir.checkReady(t.Context()))
	for range 3 {
		f.edit(func(spec *v1alpha1.IngressNodeSpec) { spec.HealthPorts = []int32{f.port} })
		f.edit(func(spec *v1alpha1.IngressNodeSpec) { spec.HealthyThreshold++ })
		f.awaitVerdict(v1alpha1.VerdictServing)
		f.deleteNode()
		require.True(t, passes(f.port))
	}
}

func TestIdleCallersCannotCrowdOutAProbe(t *testing.T) {
	f := newFixture(t)
	f.start("a", f.newStateDir())
	f.awaitVerdict(v1alpha1.VerdictServing)
	for range maxCallers + 50 {
		conn, err := net.Dial("tcp", net.JoinHostPort(loopback, strconv.Itoa(int(f.port))))
		require.NoError(t, err)
		t.Cleanup(func() { _ = conn.Close() })
	}
	assert.True(t, passes(f.port))
	assert.Contains(t, ask(f.port, "GET / HTTP/1.1\r\nCookie: "+strings.Repeat("x", maxRequestSize)+"\r\n\r\n"), " 431 ")
}

func TestOnlyOneWhoCanReadTheIngressNodeGetsTheSockets(t *testing.T) {
	f := newFixture(t)
	f.start("a", f.newStateDir())
	f.awaitVerdict(v1alpha1.VerdictServing)

	for _, guess := range []types.UID{"", "a guess"} {
		conn, err := net.DialUnix("unix", nil, lockAddress(options{set: testSet, namespace: f.namespace, node: testNode}))
		require.NoError(t, err)
		_, err = succeed(conn, guess)
		assert.Error(t, err)
		require.NoError(t, conn.Close())
	}
	assert.True(t, passes(f.port))
}
