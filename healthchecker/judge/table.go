package judge

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/evidence"
)

const (
	maxProbers       = 512
	maxListedProbers = 64
	// forgetAfter is twice the longest interval that any common load balancer allows.
	forgetAfter = 10 * time.Minute
	// introduction is how long it takes to recognize a TCP check at HAProxy's default interval.
	introduction = 3*2*time.Second + acceptPatience

	defaultUnhealthyThreshold = 3
	defaultHealthyThreshold   = 2
)

func (j *Judge) unhealthyThreshold() int32 {
	return cmp.Or(j.spec.UnhealthyThreshold, defaultUnhealthyThreshold)
}

func (j *Judge) healthyThreshold() int32 {
	return cmp.Or(j.spec.HealthyThreshold, defaultHealthyThreshold)
}

func (j *Judge) mayProbe(from netip.Addr) bool {
	return len(j.spec.ProberCIDRs) == 0 || slices.ContainsFunc(j.cidrs, func(cidr netip.Prefix) bool { return cidr.Contains(from) })
}

// called notes a call, and returns nil if the caller is not kept. A caller that is plainly a load balancer is a prober
// from its second call; any other must first keep a rhythm.
func (j *Judge) called(key proberKey, plainlyBalancer bool, now time.Time) *prober {
	p := j.probers[key]
	if p == nil {
		if !j.mayProbe(key.address) || !j.makeRoom(now) {
			return nil
		}
		p = &prober{proberKey: key}
		j.probers[key] = p
	}
	p.call(now)
	p.established = p.established || p.steady() || len(p.gaps) > 0 && (plainlyBalancer || len(j.cidrs) > 0)
	return p
}

// strangersKnownBy returns when a new checker will have met its callers, and they will have shown whether they are
// probers. Until then the probers that it knows may not be all.
func (j *Judge) strangersKnownBy() time.Time {
	var slowest time.Duration
	for _, p := range j.probers {
		slowest = max(slowest, p.interval())
	}
	known := j.listening
	if !j.recalled {
		known = known.Add(introduction)
	}
	for _, p := range j.probers {
		if !p.established && p.last.Before(j.listening.Add(slowestInterval)) {
			known = later(known, p.last.Add(3*slowest))
		}
	}
	return known
}

// makeRoom never drops a live prober, so that a scan cannot make the gates forget one.
func (j *Judge) makeRoom(now time.Time) bool {
	if len(j.probers) < maxProbers {
		return true
	}
	var stalest *prober
	for _, p := range j.probers {
		if !p.live(now) && (stalest == nil || p.last.Before(stalest.last)) {
			stalest = p
		}
	}
	if stalest != nil {
		delete(j.probers, stalest.proberKey)
	}
	return stalest != nil
}

func (j *Judge) forgetProbers(now time.Time) {
	maps.DeleteFunc(j.probers, func(_ proberKey, p *prober) bool {
		return j.ports[p.port] == nil || !p.live(now) && now.Sub(p.last) > forgetAfter
	})
}

func (j *Judge) describe(p *prober, now time.Time) v1alpha1.Prober {
	refusals, closed := j.refusals(p, now)
	failures, view := p.failures+refusals, p.view
	if closed && view == v1alpha1.ViewUp {
		// It cannot tell us any more, so its last word would stand for ever.
		if p.statedThreshold == 0 {
			view = ""
		} else if failures >= p.statedThreshold {
			view = v1alpha1.ViewDown
		}
	}
	return v1alpha1.Prober{
		Name:                     p.name(),
		Port:                     p.port,
		Protocol:                 p.protocol,
		IntervalMilliseconds:     int32(p.reported.Milliseconds()),
		View:                     view,
		Failures:                 min(failures, j.unhealthyThreshold()),
		Successes:                min(p.successes, j.healthyThreshold()),
		StatedUnhealthyThreshold: p.statedThreshold,
	}
}

func (j *Judge) convinced(p v1alpha1.Prober) bool {
	if j.serving() {
		return evidence.Convinced(&p, v1alpha1.ViewUp, j.healthyThreshold())
	}
	return evidence.Convinced(&p, v1alpha1.ViewDown, j.unhealthyThreshold())
}

func byName(a, b v1alpha1.Prober) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Port, b.Port), cmp.Compare(a.Protocol, b.Protocol))
}

func (j *Judge) reportProbers(now time.Time) (listed []v1alpha1.Prober, count int32) {
	var convinced []v1alpha1.Prober
	for _, p := range j.probers {
		if !p.live(now) || j.leftToAgent(p, now) {
			continue
		}
		if described := j.describe(p, now); j.convinced(described) {
			convinced = append(convinced, described)
		} else {
			listed = append(listed, described)
		}
	}
	slices.SortFunc(listed, byName)
	slices.SortFunc(convinced, byName)
	listed = append(listed, convinced...)
	count = int32(len(listed))
	listed = listed[:min(len(listed), maxListedProbers)]
	slices.SortFunc(listed, byName)
	return listed, count
}

// balancers holds the addresses of the live probers, and for each whether several seem to share it.
type balancers map[netip.Addr]bool

func (j *Judge) balancers(now time.Time) balancers {
	found := balancers{}
	// One HAProxy may both probe and poll the agent port, which makes no crowd.
	probing := map[netip.Addr]int{}
	for _, p := range j.probers {
		if !p.live(now) {
			continue
		}
		if p.protocol != v1alpha1.ProbeAgent {
			probing[p.address]++
		}
		found[p.address] = found[p.address] || probing[p.address] > 1 || p.crowded()
	}
	return found
}
