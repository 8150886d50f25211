//go:build e2e

package healthchecker

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

const netAdmin, noCapability = "-all,+net_admin", "-all"

// balancer is an HAProxy in front of the node, with a backup server that stands for all the other nodes.
type balancer struct {
	backend, server string
	source          byte
	ipv6            bool
	every           time.Duration

	socket string
	failed *atomic.Int32
}

func (r *rig) startHAProxy(b *balancer, number int) {
	dir, err := os.MkdirTemp("/run", "haproxy")
	require.NoError(r.t, err)
	b.socket, b.failed = dir+"/admin", new(atomic.Int32)
	target, source := nodeIPv4, lbIPv4(b.source)
	if b.ipv6 {
		target, source = "ipv6@"+nodeIPv6, "ipv6@"+lbIPv6+":0"
	}
	require.NoError(r.t, os.WriteFile(dir+"/config", fmt.Appendf(nil, `
global
  nbthread 1
  maxconn 100
  stats socket %[1]s/admin
defaults
  retries 0
  timeout connect 2s
  timeout client 30s
  timeout server 30s
frontend others
  mode http
  bind 127.0.0.1:%[2]d
  http-request return status 200
listen edge
  bind %[1]s/front
  %[3]s
  server node %[4]s:80 source %[5]s check port %[6]d %[7]s
  server others 127.0.0.1:%[2]d backup
`, dir, 8000+number, b.backend, target, source, healthPort, b.server), 0o600))
	r.spawn(exec.Command("ip", "netns", "exec", "lb", "haproxy", "-f", dir+"/config"))
	eventually(r.t, "HAProxy", func() bool { return b.holdsUp() })

	var load sync.WaitGroup
	r.t.Cleanup(load.Wait)
	load.Go(func() {
		for tick := time.Tick(b.every); r.t.Context().Err() == nil; <-tick {
			load.Go(func() {
				if !strings.Contains(converse(dir+"/front", "GET / HTTP/1.0\r\n\r\n"), " 200 ") {
					b.failed.Add(1)
				}
			})
		}
	})
}

func converse(socket, text string) string {
	conn, err := net.Dial("unix", socket)
	if err != nil {
		return ""
	}
	defer func() { _ = conn.Close() }()
	_, _ = io.WriteString(conn, text)
	reply, _ := io.ReadAll(conn)
	return string(reply)
}

func (b *balancer) status() string {
	const statusColumn = 17
	_, row, found := strings.Cut(converse(b.socket, "show stat\n"), "\nedge,node,")
	if !found {
		return ""
	}
	return strings.Split(row, ",")[statusColumn-2]
}

func (b *balancer) holdsUp() bool { return strings.HasPrefix(b.status(), "UP") }

// startProxy serves port 80, on the node itself or, as for a hostPort, in a pod. Stopping it drops what it holds.
func (r *rig) startProxy(hostPort bool) (stop func()) {
	var listener net.Listener
	open := func() (err error) { listener, err = net.Listen("tcp", ":80"); return err }
	ip := nodeIPv4
	if hostPort {
		ip = "198.51.100.2"
		shell(r.t, "for c in PREROUTING OUTPUT; do iptables -t nat -A $c -d "+nodeIPv4+" -p tcp --dport 80 -j DNAT --to "+ip+"; done")
		require.NoError(r.t, within("pod", open))
	} else {
		require.NoError(r.t, open())
	}
	server := &http.Server{Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(20 * time.Millisecond) })}
	go func() { _ = server.Serve(listener) }()
	r.t.Cleanup(func() { _ = server.Close() })
	r.setPod(corev1.ConditionTrue, ip)
	return func() {
		_ = server.Close()
		r.setPod(corev1.ConditionFalse, ip)
	}
}

func (r *rig) create(agentPort int32) {
	r.edit(func(spec *v1alpha1.IngressNodeSpec) {
		spec.HealthPorts, spec.AgentPort = []int32{healthPort}, agentPort
		spec.TrafficPorts = []v1alpha1.TrafficPort{{Port: 80, Protocol: corev1.ProtocolTCP}, {Port: 443, Protocol: corev1.ProtocolUDP}}
	})
}

func convincedUp(s v1alpha1.IngressNodeStatus) bool {
	return len(s.Probers) > 0 && !slices.ContainsFunc(s.Probers, func(p v1alpha1.Prober) bool {
		return p.View == v1alpha1.ViewDown || p.View == "" && p.Successes < 2
	})
}

func convincedDown(s v1alpha1.IngressNodeStatus) bool {
	return len(s.Probers) > 0 && !slices.ContainsFunc(s.Probers, func(p v1alpha1.Prober) bool {
		return p.View == v1alpha1.ViewUp || p.View == "" && p.Failures < 3
	})
}

// assertCounted checks the metrics of a checker whose node has been out and is back.
func (r *rig) assertCounted(protocol v1alpha1.ProbeProtocol, blind, cameLate bool) {
	series := scrape(fmt.Sprint(nodeIPv4, ":", metricsPort))
	assert.Positive(r.t, series["probes_total pass "+string(protocol)], series)
	assert.Positive(r.t, series["probers"], series)
	assert.Equal(r.t, oneIf(!blind), series["sensor_up"], series)
	assert.Equal(r.t, !blind, series["connections_total"] > 0, series)
	// A blind checker closes the port, and does not see who is refused.
	if !blind && !cameLate {
		assert.Positive(r.t, series["probes_total fail "+string(protocol)], series)
	}
}

func TestUpdatingANodeBehindHAProxy(t *testing.T) {
	const (
		http, stating = "option httpchk", "option httpchk\n  http-check send-state"
		usual, slow   = "inter 200ms fall 3 rise 2", "inter 300ms fall 8 rise 12"
		often, seldom = 30 * time.Millisecond, 200 * time.Millisecond
	)
	for name, c := range map[string]struct {
		balancers                                  []*balancer
		protocol                                   v1alpha1.ProbeProtocol
		agentPort, countdown                       int32
		hostPort, blind, unprepared, succeedMidway bool
	}{
		"state header": {balancers: []*balancer{{backend: stating, server: usual, every: often}}},
		"countdown":    {balancers: []*balancer{{backend: stating, server: usual, every: often}}, countdown: 2},
		"hostPort":     {balancers: []*balancer{{backend: http, server: usual, every: often}}, hostPort: true},
		"IPv6":         {balancers: []*balancer{{backend: http, server: slow, every: often, ipv6: true}}},
		"PROXY":        {balancers: []*balancer{{backend: http + "\n  http-check connect send-proxy", server: usual, every: often}}},
		"slow timers":  {balancers: []*balancer{{backend: http, server: slow, every: often}}, unprepared: true},
		"new checker":  {balancers: []*balancer{{backend: http, server: slow, every: often}}, succeedMidway: true},
		"TCP check":    {balancers: []*balancer{{server: usual, every: often}}, protocol: v1alpha1.ProbeTCP},
		"blind":        {balancers: []*balancer{{backend: stating, server: slow, every: often}}, blind: true},
		"agent": {balancers: []*balancer{{
			backend: stating, server: "inter 1s fall 3 rise 20 agent-check agent-port 10181 agent-inter 100ms", every: often,
		}}, agentPort: 10181, protocol: v1alpha1.ProbeAgent},
		"two addresses": {balancers: []*balancer{
			{backend: http, server: usual, every: often}, {backend: http, server: slow, every: seldom, source: 1},
		}},
		"one address": {balancers: []*balancer{
			{backend: http, server: usual, every: often}, {backend: http, server: slow, every: often},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			stopProxy := r.startProxy(c.hostPort)
			r.create(c.agentPort)
			capabilities, gone, back := netAdmin, v1alpha1.TrafficQuiet, v1alpha1.TrafficFlowing
			if c.blind {
				capabilities, gone, back = noCapability, v1alpha1.TrafficBlind, v1alpha1.TrafficBlind
			}
			r.startChecker("a", capabilities)
			for i, b := range c.balancers {
				r.startHAProxy(b, i)
			}
			status := r.await("probers", convincedUp)
			if c.protocol != "" {
				assert.Equal(t, c.protocol, status.Probers[0].Protocol)
			}
			// Let every load balancer make itself known, by probes and by traffic.
			time.Sleep(3 * time.Second)

			began := time.Now()
			lap := func(what string) {
				t.Logf("%-9s after %v", what, time.Since(began).Round(time.Millisecond))
				began = time.Now()
			}
			if !c.unprepared {
				r.edit(func(spec *v1alpha1.IngressNodeSpec) { spec.WatchTraffic, spec.Countdown = true, c.countdown })
				status = r.await("a measurement", func(s v1alpha1.IngressNodeStatus) bool { return s.Traffic.State != v1alpha1.TrafficMeasuring })
				require.Equal(t, back, status.Traffic.State, status.Traffic.Message)
				require.Equal(t, []int32{80}, status.AcceptingPorts)
				lap("measured")
			}
			for range 4 * c.countdown {
				time.Sleep(200 * time.Millisecond)
				require.True(t, c.balancers[0].holdsUp(), "the countdown took the node out")
			}

			writes := len(r.written())
			began = time.Now()
			r.edit(func(spec *v1alpha1.IngressNodeSpec) {
				spec.WatchTraffic, spec.Countdown, spec.Attached = true, 0, false
			})
			if c.succeedMidway {
				r.await("the probers", convincedDown)
				r.startChecker("b", capabilities)
			}
			r.await("the detach gates", func(s v1alpha1.IngressNodeStatus) bool {
				return convincedDown(s) && s.Traffic.State == gone && s.Traffic.OpenConnections == 0
			})
			lap("detached")
			for _, b := range c.balancers {
				require.False(t, b.holdsUp(), "the gates passed while HAProxy still had the node")
			}
			stopProxy()
			r.await("no pod", func(s v1alpha1.IngressNodeStatus) bool { return len(s.ReadyPods)+len(s.AcceptingPorts) == 0 })
			time.Sleep(time.Second)
			r.startProxy(c.hostPort)
			r.await("the new pod", func(s v1alpha1.IngressNodeStatus) bool { return len(s.AcceptingPorts) == 1 })
			lap("updated")

			r.edit(func(spec *v1alpha1.IngressNodeSpec) { spec.Attached = true })
			r.await("the attach gates", func(s v1alpha1.IngressNodeStatus) bool { return convincedUp(s) && s.Traffic.State == back })
			lap("attached")
			t.Log(len(r.written())-writes, "writes")
			r.assertCounted(cmp.Or(c.protocol, v1alpha1.ProbeHTTP), c.blind, c.succeedMidway)
			for _, b := range c.balancers {
				// With the stated view as the only evidence, the deciding answer may still be on its way, or HAProxy may have
				// counted it, up to rise + fall - 1, and not yet changed the state.
				if status := b.status(); !c.blind || !slices.Contains([]string{"DOWN 11/12", "DOWN 12/12", "DOWN 19/12"}, status) {
					assert.Equal(t, "UP", status, "the gates passed before HAProxy had the node back")
				}
				assert.Zero(t, b.failed.Load(), "failed requests")
			}
		})
	}
}
