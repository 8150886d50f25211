package revision

import (
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// DivertedPorts returns the host ports that a stand-in of this variant takes over.
func (v *Variant) DivertedPorts() (ports []v1alpha1.DivertedPort) {
	for _, port := range v.HostPorts {
		diverted := v1alpha1.DivertedPort{Port: port.HostPort, Protocol: port.Protocol, PodPort: port.ContainerPort}
		if address, err := netip.ParseAddr(port.HostIP); err == nil && !address.IsUnspecified() && !v.Template.Spec.HostNetwork {
			diverted.HostIP = port.HostIP
		}
		ports = append(ports, diverted)
	}
	return ports
}

// Undivertible says what in the template would keep a stand-in from taking all of the pod's traffic, or returns "".
func (v *Variant) Undivertible(lb *v1alpha1.LoadBalancer) string {
	for _, traffic := range v.TrafficPorts(lb) {
		if !slices.ContainsFunc(v.HostPorts, func(port corev1.ContainerPort) bool { return port.HostPort == traffic.Port }) {
			return fmt.Sprintf("traffic port %d is not among the pod's host ports", traffic.Port)
		}
	}
	if slices.ContainsFunc(v.HostPorts, func(port corev1.ContainerPort) bool { return port.Protocol == corev1.ProtocolSCTP }) {
		return "SCTP cannot be diverted"
	}
	for _, container := range v.containers() {
		if slices.ContainsFunc([]*corev1.Probe{container.StartupProbe, container.ReadinessProbe, container.LivenessProbe}, namesHost) {
			return "a probe of container " + container.Name + " names a host, so it would not reach a stand-in"
		}
	}
	return ""
}

func namesHost(probe *corev1.Probe) bool {
	return probe != nil && (probe.HTTPGet != nil && probe.HTTPGet.Host != "" || probe.TCPSocket != nil && probe.TCPSocket.Host != "")
}
