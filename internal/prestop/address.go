// Package prestop is the pod's side of the exit guard: where a proxy's preStop hook finds its checker, what it sends,
// and the program that wraps a hook of the proxy's own. Running pods keep the hook that they were made with, so none of
// this may change between releases.
package prestop

import (
	"crypto/sha256"
	"encoding/binary"
	"net/netip"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// Port is where every checker listens for hooks, each on a loopback address of its own. The schema keeps health ports
// off it, and no component of Kubernetes has used it since 1.22. haproxy-ingress and ingress-nginx use the next two.
const Port = 10252

// WrapperContainer names the init container that copies the wrapper into a pod.
const WrapperContainer = "exit-guard"

const (
	// firstNodePort lies above the kernel's default range of ephemeral ports.
	firstNodePort, nodePortRange = 61000, 4000
	// nodePortChoices lets sets whose names lead to the same port share a node.
	nodePortChoices = 4
)

func digest(namespace, set string) [sha256.Size]byte {
	return sha256.Sum256([]byte(namespace + "/" + set))
}

// LoopbackAddress is where the kubelet, and a pod on the host network, reach a set's checker. It depends on no setting.
func LoopbackAddress(namespace, set string) netip.AddrPort {
	sum := digest(namespace, set)
	// 127.0.0.0/16 is where other programs choose their addresses, and 127.255.255.255 is no host's.
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 1 + sum[0]%254, sum[1], sum[2]}), Port)
}

// NodeAddresses are where a pod with a network of its own looks for a set's checker, which has the first that was free.
func NodeAddresses(namespace, set string, node netip.Addr) []netip.AddrPort {
	sum := digest(namespace, set)
	first := firstNodePort + binary.BigEndian.Uint16(sum[3:])%nodePortRange
	addresses := make([]netip.AddrPort, nodePortChoices)
	for i := range addresses {
		addresses[i] = netip.AddrPortFrom(node, first+uint16(i))
	}
	return addresses
}

// AddedSeconds returns how much of a pod's grace period is the exit guard's. It is 0 for a pod with no guard.
func AddedSeconds(pod *metav1.ObjectMeta) int64 {
	seconds, _ := strconv.ParseUint(pod.Annotations[v1alpha1.ExitGuardSecondsAnnotation], 10, 32) // What does not parse adds nothing.
	return int64(seconds)
}
