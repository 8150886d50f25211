//go:build e2e

package e2e

import (
	"cmp"
	"context"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mumoshu/ingress-daemonset-controller/test/lab"
)

// haproxy starts an HAProxy, by default for the proxy's port and the health port, and waits until it has checked
// every node.
func (s *scenario) haproxy(config lab.HAProxyConfig) *lab.HAProxy {
	s.t.Helper()
	config.TrafficPort = cmp.Or(config.TrafficPort, s.proxy.Port)
	config.CheckPort = cmp.Or(config.CheckPort, s.healthPort)
	lb, err := s.StartHAProxy(s.ctx, config)
	s.must(err)
	s.await(lb.Settled)
	return lb
}

// answering is the condition that every node answers on a port.
func (s *scenario) answering(port int32) func(context.Context) error {
	return func(ctx context.Context) error {
		for _, node := range s.Nodes {
			if _, err := lab.Get(ctx, node.URL(port)+"/ok"); err != nil {
				return err
			}
		}
		return nil
	}
}

// traffic is a load on one load balancer, and a watch on its count of nodes.
type traffic struct {
	*scenario
	lb           lab.Balancer
	load         *lab.Load
	stopWatching func() (lab.Low, error)
}

// moderateLoad, in connections a second, leaves no gap of over a tenth of a second unseen on any node.
const moderateLoad = 60

// send starts a moderate load, once the load balancer has every node.
func (s *scenario) send(lb lab.Balancer) *traffic {
	s.t.Helper()
	return s.sendAt(moderateLoad, lb, s.Nodes)
}

func (s *scenario) sendAt(perSecond int, lb lab.Balancer, serving []lab.Node) *traffic {
	s.t.Helper()
	s.await(lab.Serves(lb, serving))
	t := s.startTraffic(perSecond, lb)
	// In production, probes and traffic are there long before a rollout.
	s.hold(4*time.Second, lab.Serves(lb, serving))
	return t
}

func (s *scenario) startTraffic(perSecond int, lb lab.Balancer) *traffic {
	return &traffic{scenario: s, lb: lb, load: lab.StartLoad(s.t.Context(), lb.URL(), perSecond), stopWatching: lab.Watch(s.t.Context(), lb)}
}

// requireNoLoss ends the traffic. No request may have failed, and the load balancer must always have had so many nodes.
func (t *traffic) requireNoLoss(fewestNodes int) {
	t.t.Helper()
	report := t.load.Stop()
	low, err := t.stopWatching()
	t.t.Logf("%s: %s; fewest nodes: %s", t.lb.URL(), report, low)
	assert.NoError(t.t, err)
	assert.Positive(t.t, report.Requests, "requests sent")
	assert.Zero(t.t, len(report.Failures), "requests lost")
	assert.GreaterOrEqual(t.t, len(low.Serving), fewestNodes, "fewest nodes in the load balancer")
}

// rollUnderTraffic rolls the set behind load balancers, none of which may lose a request or miss more than one node.
func (s *scenario) rollUnderTraffic(lbs ...lab.Balancer) {
	s.t.Helper()
	var loads []*traffic
	for _, lb := range lbs {
		loads = append(loads, s.send(lb))
	}
	s.roll()
	for _, traffic := range loads {
		s.await(lab.Serves(traffic.lb, s.Nodes))
		traffic.requireNoLoss(len(s.Nodes) - 1)
	}
}
