// Package liveness notices a proxy that hangs and has no readiness probe to say so. The load balancer would have, before
// its check went to the health checker. The package does no I/O and reads no clock.
package liveness

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/alarm"
)

const (
	period = time.Second
	// failureThreshold is the kubelet's default.
	failureThreshold = 3
)

// Monitor follows the TCP traffic ports of one node. The zero value is ready for use. It is not safe for concurrent use.
type Monitor struct {
	pods  []string
	ports []int32
	// failures holds the ports that these pods have answered on. One that never did may be unused, or wait for its client.
	failures map[int32]int
	probing  bool
	next     time.Time
}

// Set takes the traffic ports and the ready pods. A pod whose author wrote a readiness probe is left to that.
func (m *Monitor) Set(ports []v1alpha1.TrafficPort, ready []*corev1.Pod) {
	var pods []string
	for _, pod := range ready {
		// The checker keeps no containers of a pod that it has adopted.
		if containers := pod.Spec.Containers; len(containers) > 0 && !slices.ContainsFunc(containers, func(c corev1.Container) bool { return c.ReadinessProbe != nil }) {
			pods = append(pods, pod.Name)
		}
	}
	var tcp []int32
	for _, port := range ports {
		if len(pods) > 0 && port.Protocol != corev1.ProtocolUDP {
			tcp = append(tcp, port.Port)
		}
	}
	if slices.Sort(pods); !slices.Equal(pods, m.pods) || !slices.Equal(tcp, m.ports) {
		m.pods, m.ports, m.failures = pods, tcp, map[int32]int{}
	}
}

// Due returns the ports to probe now, if any. Done must answer.
func (m *Monitor) Due(clock *alarm.Clock) []int32 {
	if len(m.ports) == 0 || m.probing || !clock.Reached(m.next) {
		return nil
	}
	m.probing, m.next = true, clock.Now.Add(period)
	return m.ports
}

// Done takes the ports on which the proxy answered.
func (m *Monitor) Done(answered []int32) {
	m.probing = false
	for _, port := range m.ports {
		if _, known := m.failures[port]; slices.Contains(answered, port) {
			m.failures[port] = 0
		} else if known {
			m.failures[port]++
		}
	}
}

// Hung reports whether a port that used to answer has stopped.
func (m *Monitor) Hung() bool {
	return slices.ContainsFunc(m.ports, func(port int32) bool { return m.failures[port] >= failureThreshold })
}
