package revision

import (
	"cmp"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// sideChannel matches the names of ports that are called whether or not the node is in the load balancer.
var sideChannel = regexp.MustCompile("metric|prom|stat|health|readi|admin|webhook|^traefik$|^ping$")

// HostPortsOf returns the ports that a pod holds on its node.
func HostPortsOf(pod *corev1.PodSpec) []corev1.ContainerPort {
	var ports []corev1.ContainerPort
	for _, container := range slices.Concat(pod.Containers, pod.InitContainers) {
		for _, port := range container.Ports {
			if pod.HostNetwork {
				port.HostPort = port.ContainerPort
			}
			if port.HostPort > 0 {
				port.Protocol = cmp.Or(port.Protocol, corev1.ProtocolTCP)
				ports = append(ports, port)
			}
		}
	}
	return ports
}

// BindsNode reports whether the pod holds ports of its node, so that a successor cannot start beside it. Under
// hostNetwork that includes ports which it does not declare: sharing those by SO_REUSEPORT resets connections.
func (v *Variant) BindsNode() bool {
	return v != nil && (v.Template.Spec.HostNetwork || len(v.HostPorts) > 0)
}

// TrafficPorts returns the ports whose connections count as traffic.
func (v *Variant) TrafficPorts(lb *v1alpha1.LoadBalancer) []v1alpha1.TrafficPort {
	if v == nil {
		return trafficPorts(nil, lb)
	}
	if v.trafficFor != lb {
		v.traffic, v.trafficFor = trafficPorts(v.HostPorts, lb), lb
	}
	return v.traffic
}

func trafficPorts(declared []corev1.ContainerPort, lb *v1alpha1.LoadBalancer) []v1alpha1.TrafficPort {
	var ports []v1alpha1.TrafficPort
	for _, port := range declared {
		counts := slices.Contains(lb.TrafficPorts, port.HostPort) || len(lb.TrafficPorts) == 0 && !sideChannel.MatchString(port.Name)
		if counts && port.Protocol != corev1.ProtocolSCTP {
			ports = append(ports, v1alpha1.TrafficPort{Port: port.HostPort, Protocol: port.Protocol})
		}
	}
	listed := lb.TrafficPorts
	if len(listed) == 0 && len(ports) == 0 {
		listed = []int32{80, 443}
	}
	for _, number := range listed {
		if !slices.ContainsFunc(ports, func(port v1alpha1.TrafficPort) bool { return port.Port == number }) {
			ports = append(ports, v1alpha1.TrafficPort{Port: number, Protocol: corev1.ProtocolTCP})
		}
	}
	return ports
}

// PodPort returns the port of the pod itself that a number stands for: its own if it declares that, or else the one that
// this host port leads to. It also reports whether the pod declares either.
func (v *Variant) PodPort(number int32) (port int32, declared bool) {
	for _, container := range v.containers() {
		if slices.ContainsFunc(container.Ports, func(p corev1.ContainerPort) bool { return p.ContainerPort == number }) {
			return number, true
		}
	}
	if i := slices.IndexFunc(v.HostPorts, func(p corev1.ContainerPort) bool { return p.HostPort == number }); i >= 0 {
		return v.HostPorts[i].ContainerPort, true
	}
	return number, false
}
