package diversion

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/conntrack"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/exitguard"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/podinfo"
)

type standIn struct {
	uid       types.UID
	name      string
	addresses []netip.Addr
	// stopping means that its stop has begun, and stopped that nothing holds it back any more.
	ready, stopping, stopped bool
}

// alive reports whether the pod's addresses are still its own.
func (p standIn) alive() bool { return len(p.addresses) > 0 && !p.stopped }

func (p standIn) healthy() bool { return p.alive() && p.ready && !p.stopping }

func describe(pods []*corev1.Pod, guard *exitguard.Guard) (standIns []standIn) {
	for _, pod := range pods {
		if state, runs := guard.State(pod.Name); runs {
			standIns = append(standIns, standIn{pod.UID, pod.Name, podinfo.Addresses(pod), state.Ready, state.Stopping, state.Stopped})
		}
	}
	return standIns
}

// ofFamily returns the address that is of another's family, or the zero address.
func ofFamily(addresses []netip.Addr, like netip.Addr) netip.Addr {
	if i := slices.IndexFunc(addresses, func(address netip.Addr) bool { return address.Is4() == like.Is4() }); i >= 0 {
		return addresses[i]
	}
	return netip.Addr{}
}

func portOf(address netip.AddrPort, flow conntrack.Flow) v1alpha1.TrafficPort {
	if flow.UDP {
		return v1alpha1.TrafficPort{Port: int32(address.Port()), Protocol: corev1.ProtocolUDP}
	}
	return v1alpha1.TrafficPort{Port: int32(address.Port()), Protocol: corev1.ProtocolTCP}
}

func among(ports []v1alpha1.DivertedPort, port v1alpha1.TrafficPort) bool {
	return slices.ContainsFunc(ports, func(diverted v1alpha1.DivertedPort) bool { return diverted.TrafficPort == port })
}
