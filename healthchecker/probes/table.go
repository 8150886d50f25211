package probes

import (
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

const (
	maxProbers = 512
	// forgetAfter is twice the longest interval that any common load balancer allows.
	forgetAfter = 10 * time.Minute
)

// table holds the callers of the ports.
type table struct {
	probers map[proberKey]*prober
	// restricted means that only those in cidrs count.
	restricted bool
	cidrs      []netip.Prefix
}

// restrict forgets the callers outside some networks, and those of ports that have changed their protocol.
func (t *table) restrict(cidrs []string, changedPorts []int32) {
	t.restricted, t.cidrs = len(cidrs) > 0, nil
	for _, cidr := range cidrs {
		if prefix, err := netip.ParsePrefix(cidr); err == nil {
			t.cidrs = append(t.cidrs, prefix)
		}
	}
	maps.DeleteFunc(t.probers, func(key proberKey, _ *prober) bool {
		return !t.admits(key.address) || slices.Contains(changedPorts, key.port)
	})
}

func (t *table) admits(from netip.Addr) bool {
	return !t.restricted || slices.ContainsFunc(t.cidrs, func(cidr netip.Prefix) bool { return cidr.Contains(from) })
}

// called notes a call, and returns nil if the caller is not kept. A caller that is plainly a load balancer is a prober
// from its second call; any other must first keep a steady interval.
func (t *table) called(key proberKey, plainlyBalancer bool, now time.Time) *prober {
	p := t.probers[key]
	if p == nil {
		if !t.admits(key.address) || !t.makeRoom(now) {
			return nil
		}
		p = &prober{proberKey: key}
		t.probers[key] = p
	}
	p.call(now)
	p.established = p.established || p.steady() || len(p.gaps) > 0 && (plainlyBalancer || t.restricted)
	return p
}

// makeRoom never drops a live prober, so that a scan cannot make the gates forget one.
func (t *table) makeRoom(now time.Time) bool {
	if len(t.probers) < maxProbers {
		return true
	}
	var stalest *prober
	for _, p := range t.probers {
		if !p.live(now) && (stalest == nil || p.last.Before(stalest.last)) {
			stalest = p
		}
	}
	if stalest != nil {
		delete(t.probers, stalest.proberKey)
	}
	return stalest != nil
}

func (t *table) any(matches func(*prober) bool) bool {
	for _, p := range t.probers {
		if matches(p) {
			return true
		}
	}
	return false
}

func (t *table) calls(from netip.Addr, protocol v1alpha1.ProbeProtocol, now time.Time) bool {
	return t.any(func(p *prober) bool { return p.address == from && p.protocol == protocol && p.live(now) })
}
