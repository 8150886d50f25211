package controllers

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
)

// No label holds a node's name or free text, so the number of series depends only on the number of sets.
var (
	nodesGauge     = gauge("nodes", "Nodes that are selected (desired), updated or serving, and the fewest that must serve (floor).", "state")
	phaseGauge     = gauge("nodes_in_flight", "Nodes in the ledger, by phase.", "phase")
	stalledGauge   = gauge("stalled", "1 while the set is stalled, with the reason.", "reason")
	oldestOutGauge = gauge("oldest_detach_timestamp_seconds", "When the node that has been out for longest was signalled, or 0.")
	unprobedGauge  = gauge("unprobed_nodes", "Attached nodes whose checker reports no live prober.")
	probersGauge   = gauge("probers", "Live probers, summed over the nodes.")
	openGauge      = gauge("draining_connections", "Connections still open on detached nodes, roughly.")
	gateSeconds    = promauto.With(metrics.Registry).NewHistogramVec(prometheus.HistogramOpts{
		Name: "ingress_daemonset_gate_seconds", Help: "How long nodes waited at each gate.", Buckets: prometheus.ExponentialBuckets(0.25, 2, 12),
	}, setLabels("phase", "gate"))
	rolloutsTotal = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "ingress_daemonset_rollouts_total", Help: "Rollouts that have ended, by outcome.",
	}, setLabels("outcome"))
)

var nodePhases = []v1alpha1.NodePhase{v1alpha1.NodePreparing, v1alpha1.NodeDetaching, v1alpha1.NodeDetached, v1alpha1.NodeDiverting, v1alpha1.NodeUpdating, v1alpha1.NodeAttaching}

// setLabels avoids "namespace", which scrapers overwrite with the manager's own.
func setLabels(more ...string) []string { return append([]string{"set_namespace", "set"}, more...) }

func gauge(name, help string, labels ...string) *prometheus.GaugeVec {
	return promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{Name: "ingress_daemonset_" + name, Help: help}, setLabels(labels...))
}

func ofSet(key client.ObjectKey) prometheus.Labels {
	return prometheus.Labels{"set_namespace": key.Namespace, "set": key.Name}
}

func recordState(set *v1alpha1.IngressDaemonSet, status *v1alpha1.IngressDaemonSetStatus) {
	for state, count := range map[string]int32{
		"desired": status.DesiredNodes, "updated": status.UpdatedNodes, "serving": status.ServingNodes,
		"floor": int32(set.Spec.Floor(int(status.DesiredNodes))),
	} {
		nodesGauge.WithLabelValues(set.Namespace, set.Name, state).Set(float64(count))
	}
	counts := map[v1alpha1.NodePhase]int{}
	var oldest int64
	for _, entry := range status.Nodes {
		counts[entry.Phase]++
		if at := entry.Times.Signalled; at != nil && (oldest == 0 || at.Unix() < oldest) {
			oldest = at.Unix()
		}
	}
	for _, phase := range nodePhases {
		phaseGauge.WithLabelValues(set.Namespace, set.Name, string(phase)).Set(float64(counts[phase]))
	}
	oldestOutGauge.WithLabelValues(set.Namespace, set.Name).Set(float64(oldest))

	was, _ := set.Status.Stall()
	reason, _ := status.Stall()
	if reason != was || reason == "" {
		stalledGauge.DeletePartialMatch(ofSet(client.ObjectKeyFromObject(set)))
	}
	if reason != "" {
		stalledGauge.WithLabelValues(set.Namespace, set.Name, reason).Set(1)
	}
}

// recordCheckers relays what the checkers report, so that nobody has to scrape a port on every edge node.
func recordCheckers(snapshot *model.Snapshot) {
	var unprobed, probers, open int32
	for _, node := range snapshot.Nodes {
		ingressNode := node.IngressNode
		if ingressNode == nil || len(ingressNode.Spec.HealthPorts) == 0 {
			continue
		}
		probers += ingressNode.Status.ProberCount
		if ingressNode.Spec.Attached && ingressNode.Status.ProberCount == 0 {
			unprobed++
		}
		if traffic := ingressNode.Status.Traffic; traffic != nil {
			open += traffic.OpenConnections
		}
	}
	set := ofSet(client.ObjectKeyFromObject(snapshot.Set))
	unprobedGauge.With(set).Set(float64(unprobed))
	probersGauge.With(set).Set(float64(probers))
	openGauge.With(set).Set(float64(open))
}

func recordWait(set *v1alpha1.IngressDaemonSet, entry *v1alpha1.NodeStatus, waited time.Duration) {
	gateSeconds.WithLabelValues(set.Namespace, set.Name, string(entry.Phase), string(entry.WaitingFor)).Observe(waited.Seconds())
}

// recordOutcome touches every outcome, so that the first of each shows as an increase.
func recordOutcome(set *v1alpha1.IngressDaemonSet, before, after *v1alpha1.IngressDaemonSetStatus) {
	stopped := after.Failure != nil && before.Failure == nil
	for outcome, happened := range map[string]bool{
		"completed":  before.CurrentRevision != after.CurrentRevision && after.CurrentRevision == after.UpdateRevision,
		"failed":     stopped && after.Failure.Reason != v1alpha1.ReasonAborted,
		"aborted":    stopped && after.Failure.Reason == v1alpha1.ReasonAborted,
		"superseded": before.UpdateRevision != after.UpdateRevision && before.UpdateRevision != before.CurrentRevision && before.Failure == nil,
	} {
		if counter := rolloutsTotal.WithLabelValues(set.Namespace, set.Name, outcome); happened {
			counter.Inc()
		}
	}
}

func forgetMetrics(key client.ObjectKey) {
	for _, vector := range []*prometheus.MetricVec{
		nodesGauge.MetricVec, phaseGauge.MetricVec, stalledGauge.MetricVec, oldestOutGauge.MetricVec, gateSeconds.MetricVec, rolloutsTotal.MetricVec,
		unprobedGauge.MetricVec, probersGauge.MetricVec, openGauge.MetricVec,
	} {
		vector.DeletePartialMatch(ofSet(key))
	}
}
