//go:build e2e || bench

package healthchecker

import (
	"encoding/binary"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	tracking "github.com/ti-mo/conntrack"
	"golang.org/x/sys/unix"
)

const (
	// binaryVariable names the binary to test. Without it, one is built.
	binaryVariable = "CHECKER_BINARY"
	insideVariable = "CHECKER_TEST_INSIDE"

	nodeIPv4, nodeIPv6 = "192.0.2.1", "2001:db8::1"
	lbIPv6             = "2001:db8::10"
	healthPort         = 10180
	metricsPort        = 10190
)

// TestMain runs the tests again in network, mount and process namespaces of their own, which stand for the node.
func TestMain(m *testing.M) {
	if os.Getenv(insideVariable) != "" {
		os.Exit(m.Run())
	}
	if err := runInside(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runInside() error {
	if os.Geteuid() != 0 {
		return errors.New("these tests need root, and the programs ip, iptables, setpriv and haproxy")
	}
	program := os.Getenv(binaryVariable)
	if program == "" {
		dir, err := os.MkdirTemp("", "checker")
		if err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(dir) }()
		program = filepath.Join(dir, "checker")
		build := exec.Command("go", "build", "-ldflags", "-s -w", "-o", program, "../cmd/ingress-daemonset-node")
		build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
		if err := build.Run(); err != nil {
			return err
		}
	}
	const prepare = `mount -t tmpfs tmpfs /run && ip link set lo up && cp "$` + binaryVariable + `" /run/checker && exec "$@"`
	inside := exec.Command("unshare", append([]string{"--net", "--pid", "--mount-proc", "--kill-child", "sh", "-c", prepare, "sh"}, os.Args...)...)
	inside.Env = append(os.Environ(), insideVariable+"=1", binaryVariable+"="+program)
	inside.Stdout, inside.Stderr = os.Stdout, os.Stderr
	return inside.Run()
}

func shell(t testing.TB, script string) {
	t.Helper()
	output, err := exec.Command("sh", "-ec", script).CombinedOutput()
	require.NoError(t, err, "%s", output)
}

// rig is a node that tracks connections, with a link to the namespace "lb" and another to "pod".
type rig struct {
	*apiServer
	t testing.TB
}

func newRig(t testing.TB) *rig {
	table, err := tracking.Dial(nil)
	require.NoError(t, err)
	require.NoError(t, errors.Join(table.Flush(), table.Close()))
	r := &rig{newAPIServer(t), t}
	shell(t, fmt.Sprintf(`
		ip netns add lb; ip link add lb type veth peer name eth0 netns lb
		ip address add %s/24 dev lb; ip address add %s/64 dev lb nodad; ip link set lb up
		for a in %s/24 %s/24 '%s/64 nodad'; do ip -n lb address add $a dev eth0; done
		ip -n lb link set eth0 up; ip -n lb link set lo up
		ip netns add pod; ip link add pod type veth peer name eth0 netns pod
		ip address add 198.51.100.1/24 dev pod; ip link set pod up
		ip -n pod address add 198.51.100.2/24 dev eth0; ip -n pod link set eth0 up; ip -n pod route add default via 198.51.100.1
		echo 1 >/proc/sys/net/ipv4/ip_forward
		for tables in iptables ip6tables; do $tables -A INPUT -m conntrack --ctstate NEW -j ACCEPT; done`,
		nodeIPv4, nodeIPv6, lbIPv4(0), lbIPv4(1), lbIPv6))
	t.Cleanup(func() {
		for _, status := range r.written() {
			if text, err := json.Marshal(status); err == nil && t.Failed() {
				t.Logf("%s", text)
			}
		}
		shell(t, `ip link del lb; ip link del pod; ip netns del lb; ip netns del pod
			iptables -F; ip6tables -F; iptables -t nat -F; iptables -t raw -F`)
	})

	const account = "/run/secrets/kubernetes.io/serviceaccount"
	require.NoError(t, os.MkdirAll(account, 0o755))
	require.NoError(t, os.WriteFile(account+"/token", []byte("test"), 0o644))
	require.NoError(t, os.WriteFile(account+"/ca.crt", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: r.Certificate().Raw}), 0o644))

	const revision2 = 0x02000000
	permitted := binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, revision2), 1<<unix.CAP_NET_ADMIN)
	require.NoError(t, unix.Setxattr("/run/checker", "security.capability", append(permitted, make([]byte, 12)...), 0))
	return r
}

func lbIPv4(i byte) string { return fmt.Sprintf("192.0.2.%d", 10+i) }

// spawn starts a program that is killed when the test ends.
func (r *rig) spawn(command *exec.Cmd) *os.Process {
	var output strings.Builder
	command.Stdout, command.Stderr = &output, &output
	require.NoError(r.t, command.Start())
	r.t.Cleanup(func() {
		_ = command.Process.Signal(syscall.SIGKILL)
		if _ = command.Wait(); r.t.Failed() {
			r.t.Logf("%s:\n%s", command, output.String())
		}
	})
	return command.Process
}

// startChecker runs the binary with the rights of its pod, and returns once it is ready.
func (r *rig) startChecker(pod, capabilities string) *os.Process {
	dir, err := os.MkdirTemp("/run", "state")
	require.NoError(r.t, err)
	require.NoError(r.t, os.Chmod(dir, 0o777))
	host, port, err := net.SplitHostPort(r.Listener.Addr().String())
	require.NoError(r.t, err)
	command := exec.Command("setpriv", "--reuid=65532", "--regid=65532", "--clear-groups", "--no-new-privs", "--bounding-set="+capabilities,
		"/run/checker", "healthchecker", "--set="+testSet, "--namespace="+testNamespace, "--node="+testNode,
		"--node-ips="+nodeIPv4+","+nodeIPv6, "--pod="+pod, "--state-dir="+dir, fmt.Sprint("--metrics-port=", metricsPort))
	command.Env = []string{"KUBERNETES_SERVICE_HOST=" + host, "KUBERNETES_SERVICE_PORT=" + port}
	process := r.spawn(command)
	eventually(r.t, "readiness", func() bool {
		return exec.Command("/run/checker", "healthchecker", "ready", "--state-dir="+dir).Run() == nil
	})
	return process
}

// within runs call on a thread in another network namespace. Sockets that it opens stay there.
func within(namespace string, call func() error) error {
	done := make(chan error)
	go func() {
		// The thread is never unlocked, so it ends with the goroutine.
		runtime.LockOSThread()
		fd, err := unix.Open("/run/netns/"+namespace, unix.O_RDONLY|unix.O_CLOEXEC, 0)
		if err == nil {
			err = unix.Setns(fd, unix.CLONE_NEWNET)
			_ = unix.Close(fd)
		}
		if err == nil {
			err = call()
		}
		done <- err
	}()
	return <-done
}
