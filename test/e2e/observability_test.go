//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mumoshu/ingress-daemonset-controller/test/lab"
)

func monitoringFile(name string) string {
	return filepath.Join(os.Getenv("IDS_CHECKOUT"), "config", "monitoring", name)
}

// scrapeManagersAndCheckers starts a Prometheus on this space, with the shipped alert rules. It scrapes the managers
// twice: with a token that is bound to the reader's role, and with one that is not.
func (s *scenario) scrapeManagersAndCheckers() *lab.Prometheus {
	s.t.Helper()
	s.kubectl("create", "serviceaccount", "prometheus")
	s.kubectl("create", "clusterrolebinding", s.Namespace, "--clusterrole=ingress-daemonset-metrics-reader", "--serviceaccount="+s.Namespace+":prometheus")
	s.undoLater("delete", "clusterrolebinding", s.Namespace)

	var targets []string
	for ip := range strings.FieldsSeq(s.kubectl("get", "pods", "--selector=app.kubernetes.io/name="+lab.ManagerName, "--output=jsonpath={.items[*].status.podIP}")) {
		targets = append(targets, net.JoinHostPort(ip, "8443"))
	}
	config := fmt.Sprintf("rule_files: [%q]\nscrape_configs:\n", monitoringFile("alerts.yaml"))
	for _, account := range []string{"prometheus", "default"} {
		config += fmt.Sprintf("- {job_name: %s, scheme: https, tls_config: {insecure_skip_verify: true}, authorization: {credentials: %q}, static_configs: [{targets: [%s]}]}\n",
			account, strings.TrimSpace(s.kubectl("create", "token", account)), strings.Join(targets, ", "))
	}
	targets = nil
	for _, node := range s.Nodes {
		targets = append(targets, fmt.Sprint(node.IPv4, ":", s.checkerMetricsPort))
	}
	config += fmt.Sprintf("- {job_name: checkers, static_configs: [{targets: [%s]}]}\n", strings.Join(targets, ", "))
	prometheus, err := s.StartPrometheus(s.ctx, config)
	s.must(err)
	return prometheus
}

// requireDashboardData follows a rollout of the set on every node.
func (s *scenario) requireDashboardData(prometheus *lab.Prometheus) {
	s.t.Helper()
	file, err := os.ReadFile(monitoringFile("dashboard.json"))
	s.must(err)
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	s.must(json.Unmarshal(file, &dashboard))
	require.NotEmpty(s.t, dashboard.Panels)

	queries := []string{
		`min(up{job="prometheus"}) == 1`,
		`max(max_over_time(up{job="default"}[5m])) == 0`,
		`ingress_daemonset_probers == 6`,
		`ingress_daemonset_unprobed_nodes == 0`,
		`max_over_time(ingress_daemonset_nodes_in_flight{phase="Detaching"}[5m]) > 0`,
		`ingress_daemonset_rollouts_total{outcome="completed"} == 2`,
		`absent(ALERTS)`,
		`sum(ingress_daemonset_checker_probers) == 6`,
		`sum(ingress_daemonset_checker_sensor_up) == 6`,
		`sum(ingress_daemonset_checker_verdict{verdict="Serving"}) == 6`,
		`count(ingress_daemonset_checker_probes_total{protocol="HTTP", answer="fail"} > 0) == 6`,
		`count(ingress_daemonset_checker_connections_total > 0) == 6`,
	}
	variables := strings.NewReplacer("$set_namespace", s.Namespace, "$set", s.set.Name, "$__rate_interval", "1m")
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, variables.Replace(target.Expr))
		}
	}
	for _, query := range queries {
		assert.NoError(s.t, lab.Await(s.ctx, 10*time.Second, hasData(prometheus, query)))
	}
}

func hasData(prometheus *lab.Prometheus, query string) func(context.Context) error {
	return func(ctx context.Context) error {
		values, err := prometheus.Query(ctx, query)
		if err == nil && !slices.ContainsFunc(values, func(value float64) bool { return !math.IsNaN(value) }) {
			err = fmt.Errorf("no data for %s", query)
		}
		return err
	}
}
