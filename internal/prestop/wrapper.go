package prestop

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/internal/evidence"
)

// Dir is where the wrapper's volume is mounted, and Program is the wrapper in it.
const (
	Dir     = "/.exit-guard"
	Program = Dir + "/run"

	settingsFile = "settings.json"
)

// settings are what the init container knows and a hook's command line cannot, since the kubelet expands no variable there.
type settings struct {
	Call     Call
	Checkers []netip.AddrPort
	PodIP    string
	Limit    time.Duration
}

// NewCommand returns the exit-guard subcommand, which only pods that the manager has made run.
func NewCommand() *cobra.Command {
	command := &cobra.Command{Use: "exit-guard", Short: "Wrap a proxy's own preStop hook, so that it runs once traffic has left", Hidden: true}
	command.AddCommand(installCommand(), &cobra.Command{
		Use:   "wait HOOK",
		Short: "Wait until the checker lets the pod stop, then run the hook, which is a LifecycleHandler in JSON",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			var hook corev1.LifecycleHandler
			if err := json.Unmarshal([]byte(args[0]), &hook); err != nil {
				return err
			}
			// Whatever keeps the guard from working, the proxy's own hook still runs.
			s, err := readSettings()
			if err == nil {
				s.wait(command.Context())
			}
			return errors.Join(err, runHook(command.Context(), &hook, s.PodIP))
		},
	})
	return command
}

func installCommand() *cobra.Command {
	var s settings
	var namespace, set, nodeIP string
	command := &cobra.Command{
		Use:   "install",
		Short: "Copy this program and its settings into the pod's volume",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			node, err := netip.ParseAddr(nodeIP)
			if err != nil {
				return fmt.Errorf("--node-ip: %w", err)
			}
			s.Checkers = NodeAddresses(namespace, set, node)
			if onHostNetwork := s.PodIP == nodeIP; onHostNetwork {
				s.Checkers = []netip.AddrPort{LoopbackAddress(namespace, set)}
			}
			encoded, err := json.Marshal(s)
			return errors.Join(err, os.WriteFile(filepath.Join(Dir, settingsFile), encoded, 0o644), copySelf())
		},
	}
	flags := command.Flags()
	flags.StringVar(&namespace, "namespace", "", "namespace of the IngressDaemonSet")
	flags.StringVar(&set, "set", "", "name of the IngressDaemonSet")
	flags.StringVar(&nodeIP, "node-ip", "", "first address of this node")
	flags.StringVar(&s.PodIP, "pod-ip", "", "first address of this pod")
	flags.StringVar(&s.Call.Pod, "pod", "", "name of this pod")
	flags.StringVar(&s.Call.Token, "token", "", "token by which the checker knows this pod")
	flags.DurationVar(&s.Limit, "limit", 0, "longest time to wait for the checker")
	return command
}

func copySelf() error {
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		return err
	}
	defer self.Close()
	copied, err := os.OpenFile(Program, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, self)
	return errors.Join(err, copied.Close())
}

func readSettings() (s settings, err error) {
	encoded, err := os.ReadFile(filepath.Join(Dir, settingsFile))
	if err == nil {
		err = json.Unmarshal(encoded, &s)
	}
	return s, err
}

// wait returns at once if no checker runs, since the load balancer's probes then fail already.
func (s settings) wait(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, s.Limit)
	defer cancel()
	for _, checker := range s.Checkers {
		err := s.Call.Send(ctx, checker)
		if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
			// A firewall or a NetworkPolicy is in the way. The checker still sees the pod terminate, and fails its probes.
			select {
			case <-ctx.Done():
			case <-time.After(evidence.BlindWait):
			}
			return
		}
		if err == nil {
			return
		}
	}
}

// runHook does what the kubelet would have done with the hook. A named port has been resolved already.
func runHook(ctx context.Context, hook *corev1.LifecycleHandler, podIP string) error {
	if hook.Exec != nil && len(hook.Exec.Command) > 0 {
		program, err := exec.LookPath(hook.Exec.Command[0])
		if err != nil {
			return err
		}
		return syscall.Exec(program, hook.Exec.Command, os.Environ())
	}
	get := hook.HTTPGet
	if get == nil {
		return errors.New("the hook has no command and no request")
	}
	target := cmp.Or(string(get.Scheme), "http") + "://" + net.JoinHostPort(cmp.Or(get.Host, podIP), get.Port.String()) + "/" + strings.TrimPrefix(get.Path, "/")
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target, nil)
	if err != nil {
		return err
	}
	for _, header := range get.HTTPHeaders {
		request.Header.Add(header.Name, header.Value)
	}
	request.Host = request.Header.Get("Host")
	transport := directTransport()
	transport.TLSClientConfig = &tls.Config{InsecureSkipVerify: true} // The kubelet verifies no certificate either.
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return err
}
