package lab

import (
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Check is how HAProxy probes a node.
type Check int

// The kinds of check.
const (
	// HTTPCheck is `option httpchk` alone, which sends OPTIONS / with no Host.
	HTTPCheck Check = iota
	// StateCheck is an HTTP check that also tells the node HAProxy's verdict.
	StateCheck
	// TCPCheck is HAProxy's default: a connection, reset at once.
	TCPCheck
	// NoCheck leaves it to the runtime API to take nodes out.
	NoCheck
)

// HAProxyBackend is the name of every HAProxy's one backend. Its servers are named after the nodes.
const HAProxyBackend = "nodes"

// HAProxyConfig describes an HAProxy that never retries, so that every lost connection shows.
type HAProxyConfig struct {
	// Nodes, unless empty, are the only servers. After a reload HAProxy sends to every server until it has checked it.
	Nodes       []Node
	TrafficPort int32
	Check       Check
	// CheckPort defaults to the traffic port.
	CheckPort int32
	// CheckPath, if set, is what an HTTP check gets.
	CheckPath string
	// HTTPMode balances each request, and not each connection. It then also ends TLS, on a port of its own.
	HTTPMode bool
	// Inter, Fall and Rise default to 500 ms, 3 and 2.
	Inter      time.Duration
	Fall, Rise int
	// AgentPort, if set, is polled with the agent protocol every 250 ms.
	AgentPort int32
	// DisableOn404 makes one 404 from an HTTP check stop new connections, and one 200 bring them back.
	DisableOn404 bool
	// Backups makes every node but the first a backup server.
	Backups bool
	// KeepState carries the servers' state across a reload in a server-state-file.
	KeepState bool
	// Source is the address to connect from: 10.77.0.2 to 10.77.0.4, or by default HostIP.
	Source string
	IPv6   bool
}

// HAProxy is a running HAProxy.
type HAProxy struct {
	// Config may be changed before a Reload.
	Config HAProxyConfig
	// RuntimeAddress serves the runtime API over TCP, to pods too.
	RuntimeAddress string

	address, tlsAddress, certificate, configFile, stateFile string
	nodes                                                   []Node
	master                                                  *daemon
}

// StartHAProxy starts an HAProxy in front of every node. A space may have several.
func (s *Space) StartHAProxy(ctx context.Context, config HAProxyConfig) (*HAProxy, error) {
	port := s.Port()
	name := fmt.Sprintf("haproxy-%d", port)
	h := &HAProxy{
		Config: config, RuntimeAddress: hostPort(HostIP, s.Port()), address: hostPort(HostIP, port),
		configFile: s.path(name + ".cfg"), stateFile: s.path(name + ".state"), nodes: s.Nodes,
	}
	if len(config.Nodes) > 0 {
		h.nodes = config.Nodes
	}
	if h.tlsAddress = h.address; config.HTTPMode {
		// HAProxy looks for the key beside the certificate.
		h.tlsAddress, h.certificate = hostPort(HostIP, s.Port()), s.path(name+".crt")
		if err := errors.Join(os.Symlink("../tls.crt", h.certificate), os.Symlink("../tls.key", h.certificate+".key")); err != nil {
			return nil, err
		}
	}
	err := errors.Join(h.writeConfig(ctx), os.WriteFile(h.stateFile, []byte("1\n"), 0o600))
	if err != nil {
		return nil, err
	}
	if h.master, err = s.startDaemon(name, "haproxy", "-W", "-db", "-f", h.configFile); err != nil {
		return nil, err
	}
	return h, Await(ctx, 30*time.Second, func(ctx context.Context) error {
		_, err := h.Serving(ctx)
		return err
	})
}

// URL is the frontend's.
func (h *HAProxy) URL() string { return "http://" + h.address }

// TLSURL is the frontend's for TLS, which in TCP mode is left to the nodes.
func (h *HAProxy) TLSURL() string { return "https://" + h.tlsAddress }

// Serving lists the servers that `show stat` has up.
func (h *HAProxy) Serving(ctx context.Context) ([]string, error) {
	servers, err := h.servers(ctx)
	var up []string
	for _, server := range servers {
		if strings.HasPrefix(server["status"], "UP") || server["status"] == "no check" {
			up = append(up, server["svname"])
		}
	}
	return up, err
}

// Settled is the condition that HAProxy has seen each node that it sends to pass a check. It starts out believing in
// all of them.
func (h *HAProxy) Settled(ctx context.Context) error {
	servers, err := h.servers(ctx)
	for _, server := range servers {
		if status := server["status"]; strings.Contains(status, "/") || strings.HasSuffix(server["check_status"], "INI") {
			return fmt.Errorf("%s has %s as %s, after check %s", h.URL(), server["svname"], status, server["check_status"])
		}
	}
	return err
}

// Reload replaces the worker without refusing a connection, as `systemctl reload` does.
func (h *HAProxy) Reload(ctx context.Context) error {
	old, err := h.worker(ctx)
	if err != nil {
		return err
	}
	if err := h.writeConfig(ctx); err != nil {
		return err
	}
	if h.Config.KeepState {
		state, err := h.Command(ctx, "show servers state")
		if err != nil {
			return err
		}
		if err := os.WriteFile(h.stateFile, []byte(state), 0o600); err != nil {
			return err
		}
	}
	if err := h.master.command.Process.Signal(syscall.SIGUSR2); err != nil {
		return err
	}
	return Await(ctx, 30*time.Second, func(ctx context.Context) error {
		current, err := h.worker(ctx)
		if err == nil && current == old {
			err = fmt.Errorf("worker %s still answers", old)
		}
		return err
	})
}

// Command sends one line to the runtime API and returns the answer.
func (h *HAProxy) Command(ctx context.Context, line string) (string, error) {
	const timeout = 5 * time.Second
	connection, err := (&net.Dialer{Timeout: timeout}).DialContext(ctx, "tcp", h.RuntimeAddress)
	if err != nil {
		return "", err
	}
	defer connection.Close()
	if err := connection.SetDeadline(time.Now().Add(timeout)); err != nil {
		return "", err
	}
	if _, err := fmt.Fprintln(connection, line); err != nil {
		return "", err
	}
	answer, err := io.ReadAll(connection)
	return string(answer), err
}

func (h *HAProxy) worker(ctx context.Context) (pid string, err error) {
	info, err := h.Command(ctx, "show info")
	for line := range strings.Lines(info) {
		if pid, found := strings.CutPrefix(line, "Pid: "); found {
			return strings.TrimSpace(pid), nil
		}
	}
	return "", errors.Join(err, errors.New("show info names no process"))
}

// servers returns each server's statistics by column name.
func (h *HAProxy) servers(ctx context.Context) ([]map[string]string, error) {
	stat, err := h.Command(ctx, "show stat "+HAProxyBackend+" 4 -1")
	if err != nil {
		return nil, err
	}
	rows, err := csv.NewReader(strings.NewReader(stat)).ReadAll()
	if err != nil || len(rows) != 1+len(h.nodes) {
		return nil, errors.Join(err, fmt.Errorf("show stat does not list %d servers: %q", len(h.nodes), stat))
	}
	var servers []map[string]string
	for _, row := range rows[1:] {
		server := map[string]string{}
		for _, column := range []string{"svname", "status", "check_status"} {
			server[column] = row[slices.Index(rows[0], column)]
		}
		servers = append(servers, server)
	}
	return servers, nil
}

func (h *HAProxy) writeConfig(ctx context.Context) error {
	c := h.Config
	mode, tls := "tcp", ""
	if c.HTTPMode {
		mode, tls = "http", fmt.Sprintf("  bind %s ssl crt %s alpn h2", h.tlsAddress, h.certificate)
	}
	lines := []string{
		"global",
		"  nbthread 1",
		"  maxconn 4000",
		"  stats socket ipv4@" + h.RuntimeAddress + " level admin",
		"  server-state-file " + h.stateFile,
		"  log stdout format iso daemon notice",
		"defaults",
		"  mode " + mode,
		"  retries 0",
		"  timeout connect 2s",
		"  timeout client 30s",
		"  timeout server 30s",
		// Without this a check has only `inter` to finish in, which a busy machine misses.
		"  timeout check 2s",
		"frontend clients",
		"  bind " + h.address,
		tls,
		"  default_backend " + HAProxyBackend,
		"backend " + HAProxyBackend,
		"  balance roundrobin",
		"  log global",
	}
	add := func(wanted bool, format string, args ...any) {
		if wanted {
			lines = append(lines, fmt.Sprintf("  "+format, args...))
		}
	}
	add(c.Check == HTTPCheck || c.Check == StateCheck, "option httpchk")
	add(c.CheckPath != "", "http-check send meth GET uri %s", c.CheckPath)
	add(c.Check == StateCheck, "http-check send-state")
	add(c.DisableOn404, "http-check disable-on-404")
	add(c.KeepState, "load-server-state-from-file global")
	add(c.Source != "", "source %s", c.Source)
	add(c.Check != NoCheck, "default-server check port %d inter %dms fall %d rise %d",
		cmp.Or(c.CheckPort, c.TrafficPort), cmp.Or(c.Inter.Milliseconds(), 500), cmp.Or(c.Fall, 3), cmp.Or(c.Rise, 2))
	add(c.AgentPort != 0, "default-server agent-check agent-port %d agent-inter 250ms", c.AgentPort)
	for _, node := range h.nodes {
		add(!c.IPv6, "server %s %s:%d", node.Name, node.IPv4, c.TrafficPort)
		add(c.IPv6, "server %s ipv6@%s:%d", node.Name, node.IPv6, c.TrafficPort)
		add(c.Backups, "default-server backup")
	}
	if err := os.WriteFile(h.configFile, []byte(strings.Join(lines, "\n")+"\n"), 0o600); err != nil {
		return err
	}
	_, err := output(ctx, "haproxy", "-c", "-f", h.configFile)
	return err
}

func hostPort(host string, port int32) string { return net.JoinHostPort(host, strconv.Itoa(int(port))) }
