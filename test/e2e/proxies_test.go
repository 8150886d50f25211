//go:build e2e

package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mumoshu/ingress-daemonset-controller/test/lab"
)

func TestSlowRequestsFinishBeforeTheProxyStops(t *testing.T) {
	s := small(t)
	s.proxy.ResponseTime = 4 * time.Second
	s.deploy("")
	s.rollUnderTraffic(s.haproxy(lab.HAProxyConfig{}))
}

func TestNodeReturnsOnlyOnceTheProxyListens(t *testing.T) {
	s := small(t)
	s.proxy.ListenDelay, s.proxy.NoReadinessProbe = 5*time.Second, true
	s.deploy("")
	s.await(s.answering(s.proxy.Port))
	s.rollUnderTraffic(s.haproxy(lab.HAProxyConfig{}))
}

func TestScrapesOfAMetricsPortAreNotTraffic(t *testing.T) {
	s := small(t)
	s.proxy.MetricsPort = s.Port()
	s.deploy("")
	var scrapers []*lab.Load
	for _, node := range s.Nodes {
		scrapers = append(scrapers, lab.StartLoad(t.Context(), node.URL(s.proxy.MetricsPort), 20))
	}

	s.rollUnderTraffic(s.haproxy(lab.HAProxyConfig{}))

	for _, scraper := range scrapers {
		assert.NotEmpty(t, scraper.Stop().Answers, "scrapes answered")
	}
}
