package healthchecker

import (
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// scrape returns the values by their short name and the values of their own labels, or nil if it gets no metrics.
func scrape(address string) map[string]float64 {
	scraper := http.Client{Transport: &http.Transport{}, Timeout: patience}
	reply, err := scraper.Get("http://" + address + "/metrics")
	if err != nil {
		return nil
	}
	defer func() { _ = reply.Body.Close() }()
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(reply.Body)
	if err != nil {
		return nil
	}
	series := map[string]float64{}
	for name, family := range families {
		for _, metric := range family.GetMetric() {
			key := strings.TrimPrefix(name, "ingress_daemonset_checker_")
			for _, label := range metric.GetLabel() {
				if !slices.Contains([]string{"set_namespace", "set", "node"}, label.GetName()) {
					key += " " + label.GetValue()
				}
			}
			series[key] = metric.GetCounter().GetValue() + metric.GetGauge().GetValue()
		}
	}
	return series
}

func (f *fixture) scrape() map[string]float64 {
	return scrape(fmt.Sprint(loopback, ":", f.metricsPort))
}

func (f *fixture) awaitMetric(key string, value float64) {
	f.t.Helper()
	eventually(f.t, fmt.Sprint(key, " = ", value), func() bool {
		got, found := f.scrape()[key]
		return found && got == value
	})
}

func TestMetricsCountProbesInSeriesThatNoCallerCanAddTo(t *testing.T) {
	f := newFixture(t)
	f.metricsPort = freePort(t)
	agent := freePort(t)
	f.edit(func(spec *v1alpha1.IngressNodeSpec) { spec.AgentPort = agent })
	f.start("a", f.newStateDir())
	f.awaitVerdict(v1alpha1.VerdictServing)
	f.awaitMetric("verdict Serving", 1)
	before := f.scrape()

	for i := range 20 {
		require.Contains(t, ask(f.port, fmt.Sprintf("GET /%[1]d HTTP/1.0\r\n%[2]s: UP; name=b%[1]d/s; node=lb%[1]d\r\n\r\n", i, stateHeader)), " 200 ")
	}
	require.Equal(t, "up\n", ask(agent, ""))
	f.edit(func(spec *v1alpha1.IngressNodeSpec) { spec.Attached = false })
	f.awaitVerdict(v1alpha1.VerdictDetached)
	require.Equal(t, "down\n", ask(agent, ""))

	after := f.scrape()
	assert.Len(t, after, len(before))
	for key, want := range map[string]float64{
		"probes_total pass HTTP": 20, "probes_total fail HTTP": 0, "probes_total pass Agent": 1, "probes_total fail Agent": 1,
		"verdict Serving": 0, "verdict Detached": 1,
	} {
		assert.Contains(t, after, key)
		assert.Equal(t, want, after[key], key)
	}
}

func TestMetricsFollowTheSeat(t *testing.T) {
	f := newFixture(t)
	f.metricsPort = freePort(t)
	f.start("old", f.newStateDir())
	f.awaitVerdict(v1alpha1.VerdictServing)
	require.True(t, passes(f.port))
	f.awaitMetric("probes_total pass HTTP", 1)

	stop := f.start("new", f.newStateDir())
	f.awaitChecker("new")
	f.awaitMetric("probes_total pass HTTP", 0)
	stop()
	f.awaitChecker("old")
	require.True(t, passes(f.port))
	f.awaitMetric("probes_total pass HTTP", 1)
}

func TestATakenMetricsPortCostsOnlyTheMetrics(t *testing.T) {
	f := newFixture(t)
	var squatter net.Listener
	squatter, f.metricsPort = listen(t)
	dir := f.newStateDir()
	f.start("a", dir)
	f.awaitReady(dir)
	assert.True(t, passes(f.port))
	assert.Empty(t, f.awaitVerdict(v1alpha1.VerdictServing).PortErrors)

	require.NoError(t, squatter.Close())
	f.awaitMetric("verdict Serving", 1)
}
