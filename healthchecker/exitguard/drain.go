package exitguard

import (
	"net/netip"
	"slices"
)

// DrainsDue returns, once for each pod, the addresses at which to try the drain request. That is when new connections
// have left a pod that is being deleted: a proxy that has been told may never take connections again. Call it after Decide.
func (g *Guard) DrainsDue() (pods [][]netip.Addr) {
	for _, p := range g.pods {
		if !p.terminating || p.stop == nil || p.stop.told || !p.stop.cleared.IsZero() {
			continue
		}
		dropped := !g.departure.dropped.IsZero()
		if bypass, bypassed := g.bypassed[p.name]; bypassed {
			dropped = bypass.Done
		} else if p.stop.endpoint != nil {
			dropped = !p.stop.endpoint.dropped.IsZero()
		}
		if p.stop.told = dropped; p.stop.told && p.hostNetwork {
			// An admin port is often on loopback, which such a pod shares with the checker.
			pods = append(pods, append(slices.Clone(p.addresses), netip.AddrFrom4([4]byte{127, 0, 0, 1})))
		} else if p.stop.told {
			pods = append(pods, p.addresses)
		}
	}
	return pods
}
