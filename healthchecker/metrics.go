package healthchecker

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/net/netutil"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// metrics count from when the lock was taken. No label takes its value from a caller, so the number of series is fixed.
type metrics struct {
	registry *prometheus.Registry

	probes                           map[probeKind]prometheus.Counter
	connections                      prometheus.Counter
	verdict                          *prometheus.GaugeVec
	probers, open, watching, sensing prometheus.Gauge
}

type probeKind struct {
	protocol v1alpha1.ProbeProtocol
	passed   bool
}

func newMetrics(o options) *metrics {
	m := &metrics{registry: prometheus.NewRegistry(), probes: map[probeKind]prometheus.Counter{}}
	with := promauto.With(prometheus.WrapRegistererWithPrefix("ingress_daemonset_checker_",
		prometheus.WrapRegistererWith(prometheus.Labels{"set_namespace": o.namespace, "set": o.set, "node": o.node}, m.registry)))
	gauge := func(name, help string) prometheus.Gauge {
		return with.NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	probes := with.NewCounterVec(prometheus.CounterOpts{Name: "probes_total", Help: "Probes, by protocol and answer."}, []string{"protocol", "answer"})
	for _, protocol := range []v1alpha1.ProbeProtocol{v1alpha1.ProbeHTTP, v1alpha1.ProbeTCP, v1alpha1.ProbeAgent} {
		m.probes[probeKind{protocol, true}] = probes.WithLabelValues(string(protocol), "pass")
		m.probes[probeKind{protocol, false}] = probes.WithLabelValues(string(protocol), "fail")
	}
	m.connections = with.NewCounter(prometheus.CounterOpts{Name: "connections_total", Help: "New connections on the traffic ports while traffic was watched."})
	m.verdict = with.NewGaugeVec(prometheus.GaugeOpts{Name: "verdict", Help: "1 for the verdict in force, and 0 for the others."}, []string{"verdict"})
	m.probers = gauge("probers", "Live probers.")
	m.open = gauge("draining_connections", "Connections still open while the node is detached, roughly.")
	m.watching = gauge("watching_traffic", "1 while a detach is near, under way or being undone.")
	m.sensing = gauge("sensor_up", "1 if the checker can see connections, and 0 if it is blind.")
	return m
}

func (m *metrics) probed(protocol v1alpha1.ProbeProtocol, passed bool) {
	m.probes[probeKind{protocol, passed}].Inc()
}

func (m *metrics) observe(status v1alpha1.IngressNodeStatus, watching, sensing bool) {
	for _, verdict := range []v1alpha1.Verdict{v1alpha1.VerdictServing, v1alpha1.VerdictDetached, v1alpha1.VerdictNoReadyPod} {
		m.verdict.WithLabelValues(string(verdict)).Set(oneIf(verdict == status.Verdict))
	}
	var open int32
	if status.Traffic != nil {
		open = status.Traffic.OpenConnections
	}
	m.probers.Set(float64(status.ProberCount))
	m.open.Set(float64(open))
	m.watching.Set(oneIf(watching))
	m.sensing.Set(oneIf(sensing))
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

// serve answers scrapes until ctx ends. Only the lock's holder calls it, so a successor gets the port once its
// predecessor has let go. A port that is taken costs the metrics and nothing else.
func (m *metrics) serve(ctx context.Context, address netip.AddrPort) {
	const quietTries = 8 // Long enough for a handover.
	for try := 0; ctx.Err() == nil; try++ {
		listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(address))
		if err == nil {
			m.accept(ctx, listener)
			return
		}
		if try == quietTries {
			logr.FromContextOrDiscard(ctx).Error(err, "Cannot serve metrics; trying again. Free the port, or choose another in healthChecker.metricsPort")
		}
		select {
		case <-ctx.Done():
		case <-time.After(listenRetry):
		}
	}
}

func (m *metrics) accept(ctx context.Context, listener *net.TCPListener) {
	server := &http.Server{
		Handler:     promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{DisableCompression: true}),
		ReadTimeout: callTimeout, WriteTimeout: callTimeout, MaxHeaderBytes: maxRequestSize,
	}
	server.SetKeepAlivesEnabled(false)
	context.AfterFunc(ctx, func() { _ = server.Close() })
	// Serve ends only with the error that says it was closed.
	_ = server.Serve(netutil.LimitListener(listener, maxCallers))
}
