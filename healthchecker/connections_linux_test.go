//go:build e2e

package healthchecker

import (
	"fmt"
	"net"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

func (r *rig) dialFromLB(network, address string) (conn net.Conn) {
	require.NoError(r.t, within("lb", func() (err error) { conn, err = net.Dial(network, address); return err }))
	r.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func (r *rig) detach() {
	r.edit(func(spec *v1alpha1.IngressNodeSpec) { spec.Attached, spec.WatchTraffic = false, true })
}

func (r *rig) awaitOpen(count int32) {
	r.t.Helper()
	r.await("the open connections", func(s v1alpha1.IngressNodeStatus) bool {
		return s.Traffic.State == v1alpha1.TrafficUnseen && s.Traffic.OpenConnections == count
	})
}

func TestConnectionsFromBeforeTheCheckerHoldTheGateUntilTheyEnd(t *testing.T) {
	r := newRig(t)
	r.startProxy(false)
	var open []net.Conn
	for range 4 {
		open = append(open, r.dialFromLB("tcp", nodeIPv4+":80"), r.dialFromLB("tcp", "["+nodeIPv6+"]:80"))
	}
	r.create(0)
	r.startChecker("a", netAdmin)
	r.detach()
	r.awaitOpen(8)
	assert.EqualValues(t, 8, scrape(fmt.Sprint(nodeIPv4, ":", metricsPort))["draining_connections"])
	for _, conn := range open {
		require.NoError(t, conn.Close())
	}
	r.awaitOpen(0)
}

func TestTheEntriesOfAVanishedPodAreNotOpenConnections(t *testing.T) {
	r := newRig(t)
	r.startProxy(true)
	for range 8 {
		r.dialFromLB("tcp", nodeIPv4+":80")
	}
	r.create(0)
	r.startChecker("a", netAdmin)
	r.detach()
	r.awaitOpen(8)
	r.setPod(corev1.ConditionTrue, "198.51.100.3")
	r.awaitOpen(0)
}

func TestAUDPFlowIsOpenUntilItFallsIdle(t *testing.T) {
	r := newRig(t)
	r.startProxy(false)
	server, err := net.ListenPacket("udp", nodeIPv4+":443")
	require.NoError(t, err)
	defer func() { _ = server.Close() }()
	r.create(0)
	r.startChecker("a", netAdmin)
	for range 8 {
		_, err = r.dialFromLB("udp", nodeIPv4+":443").Write([]byte("?"))
		require.NoError(t, err)
		_, client, err := server.ReadFrom(make([]byte, 1))
		require.NoError(t, err)
		_, err = server.WriteTo([]byte("!"), client)
		require.NoError(t, err)
	}
	r.detach()
	// The flows fall idle before a new checker has met its probers, so the count shows while it still measures.
	r.await("the flows", func(s v1alpha1.IngressNodeStatus) bool { return s.Traffic.OpenConnections == 8 })
	r.awaitOpen(0)
}

func TestAnUntrackedPortIsBlindAndNotQuiet(t *testing.T) {
	r := newRig(t)
	shell(t, "for c in PREROUTING OUTPUT; do for p in dport sport; do iptables -t raw -A $c -p tcp --$p 80 -j NOTRACK; done; done")
	r.startProxy(false)
	r.create(0)
	r.startChecker("a", netAdmin)
	r.await("word of it at rest", func(s v1alpha1.IngressNodeStatus) bool {
		return s.Traffic != nil && s.Traffic.State == v1alpha1.TrafficBlind
	})
	// The node's own connections to another machine's port 443 are tracked, and show nothing.
	outbound, err := net.Dial("udp", lbIPv4(0)+":443")
	require.NoError(t, err)
	defer func() { _ = outbound.Close() }()
	r.detach()
	r.await("the detach", func(s v1alpha1.IngressNodeStatus) bool { return s.Verdict == v1alpha1.VerdictDetached })
	_, err = outbound.Write([]byte("hello"))
	require.NoError(t, err)
	r.edit(func(spec *v1alpha1.IngressNodeSpec) { spec.HealthyThreshold = 1 })
	status := r.await("a state", func(s v1alpha1.IngressNodeStatus) bool {
		return s.ObservedGeneration == 3 && s.Traffic.State != v1alpha1.TrafficMeasuring
	})
	assert.Equal(t, v1alpha1.TrafficBlind, status.Traffic.State)
	assert.Contains(t, status.Traffic.Message, "not tracked")
}

func TestTheOlderCheckerResumesWhenTheNewerIsKilled(t *testing.T) {
	r := newRig(t)
	r.startProxy(false)
	r.create(0)
	r.startChecker("a", netAdmin)
	newer := r.startChecker("b", netAdmin)
	r.await("b", func(s v1alpha1.IngressNodeStatus) bool { return s.Checker == "b" })
	require.NoError(t, newer.Signal(syscall.SIGKILL))
	r.await("a", func(s v1alpha1.IngressNodeStatus) bool { return s.Checker == "a" && len(s.PortErrors) == 0 })
	assert.True(t, passes(healthPort))
}
