// Package exitguard decides when a proxy pod that is being stopped may get its stop signal, whoever asked for the stop.
// The pod's preStop hook waits for that answer. It does no I/O and reads no clock, so that a simulator can drive it.
package exitguard

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/alarm"
	"github.com/mumoshu/ingress-daemonset-controller/internal/prestop"
)

// briefDrain is how long open connections get where the load balancer's drain timeout would cost too much: the kubelet
// is restarting a container that may hang, or other pods on the node carry on and an update waits for this one.
const briefDrain = 5 * time.Second

// Guard follows the proxy pods of one set on one node. After any input, pass on Leaving and Followed, and call Decide.
// The zero value is ready for use. It is not safe for concurrent use.
type Guard struct {
	// pods is nil until they are known.
	pods      map[string]*pod
	apiAway   bool
	hooks     []*Hook
	departure departure
	nextCount time.Time
	// bypassed holds, by name, the pods that a handover keeps new connections from.
	bypassed map[string]Bypass
}

// Hook is one container's call.
type Hook struct {
	call     prestop.Call
	arrived  time.Time
	released bool
}

// Released reports whether the container may stop.
func (h *Hook) Released() bool { return h.released }

// SetPods takes the node's proxy pods, and whether the API server is out of reach, so that they may have changed unseen.
func (g *Guard) SetPods(proxies []*corev1.Pod, apiAway bool, now time.Time) {
	pods := make(map[string]*pod, len(proxies))
	for _, object := range proxies {
		if p := newPod(object); p != nil {
			p.follow(g.pods[object.Name], now)
			pods[object.Name] = p
		}
	}
	g.pods, g.apiAway = pods, apiAway
	g.attribute(now)
}

// Receive takes a hook's call. It returns nil if the call names none of the pods.
func (g *Guard) Receive(call prestop.Call, now time.Time) *Hook {
	hook := &Hook{call: call, arrived: now}
	if len(g.candidates(hook)) == 0 {
		return nil
	}
	g.hooks = append(g.hooks, hook)
	g.attribute(now)
	return hook
}

// candidates returns the pods that a hook may have come from: those that are being deleted, if there are any.
func (g *Guard) candidates(hook *Hook) []*pod {
	var all, terminating []*pod
	for name, p := range g.pods {
		if p.token == "" || p.token != hook.call.Token || hook.call.Pod != "" && hook.call.Pod != name {
			continue
		}
		if all = append(all, p); p.terminating {
			terminating = append(terminating, p)
		}
	}
	if len(terminating) > 0 {
		return terminating
	}
	return all
}

// attribute notes the stops that only a hook tells of: the kubelet's own, and those that the API server has yet to.
func (g *Guard) attribute(now time.Time) {
	for _, hook := range g.hooks {
		if pods := g.candidates(hook); len(pods) == 1 && pods[0].ready && pods[0].stop == nil {
			pods[0].stop = &stop{since: now}
		}
	}
}

// hasSibling reports whether a ready pod can take a stopping pod's traffic with no word to the load balancer.
func (g *Guard) hasSibling(stopping *pod) bool {
	for _, p := range g.pods {
		if p.ready && !p.terminating && p.stop == nil && !p.bindsNode && !stopping.bindsNode {
			return true
		}
	}
	return false
}

// Leaving reports whether the node must leave the load balancer for a pod to stop.
func (g *Guard) Leaving() bool {
	for _, p := range g.pods {
		if _, bypassed := g.bypassed[p.name]; p.stop != nil && !bypassed && !g.hasSibling(p) {
			return true
		}
	}
	return false
}

// HasPods reports whether any proxy runs on the node.
func (g *Guard) HasPods() bool { return len(g.pods) > 0 }

// Stopping reports whether a hook waits, or is about to.
func (g *Guard) Stopping() bool {
	for _, p := range g.pods {
		if p.stop != nil && p.stop.cleared.IsZero() {
			return true
		}
	}
	return len(g.hooks) > 0
}

// Callers returns the addresses of the pods whose hooks call over the network, and not on loopback.
func (g *Guard) Callers() (addresses []netip.Addr) {
	for _, p := range g.pods {
		if p.callsOverNetwork {
			addresses = append(addresses, p.addresses...)
		}
	}
	return addresses
}

// Decide releases the hooks whose wait is over, given what the checker sees of the load balancers. It returns when to
// decide again if nothing happens, or the zero time.
func (g *Guard) Decide(spec *v1alpha1.IngressNodeSpec, report *v1alpha1.IngressNodeStatus, now time.Time) time.Time {
	clock := &alarm.Clock{Now: now}
	g.departure.follow(spec, report, clock)
	for _, p := range g.pods {
		switch {
		case p.stop == nil:
		case p.stop.cleared.IsZero() && g.mayStop(p, spec, report, clock):
			if p.stop.cleared = now; p.standIn {
				clock.Set(now.Add(time.Millisecond)) // Its State has changed.
			}
			fallthrough
		case !p.stop.cleared.IsZero():
			// A pod that is still ready and unchanged after its whole grace period was not being stopped.
			if !p.terminating && clock.Reached(p.stop.cleared.Add(p.ownGrace)) {
				p.stop = nil
				clock.Set(now.Add(time.Millisecond)) // Leaving has changed.
			}
		}
	}
	g.hooks = slices.DeleteFunc(g.hooks, func(hook *Hook) bool {
		hook.released = g.mayRelease(hook, clock)
		return hook.released
	})
	if g.awaitsCount() {
		clock.Set(g.nextCount)
	}
	return clock.Wake
}

func (g *Guard) mayStop(p *pod, spec *v1alpha1.IngressNodeSpec, report *v1alpha1.IngressNodeStatus, clock *alarm.Clock) bool {
	if clock.Reached(p.stop.since.Add(p.limit)) {
		return true
	}
	drain := settingsOf(spec).DrainTimeoutSeconds.Duration()
	if bypass, bypassed := g.bypassed[p.name]; bypassed {
		return bypass.Done && (bypass.Idle || clock.Reached(cmp.Or(bypass.Since, p.stop.since).Add(drain)))
	}
	if !g.hasSibling(p) {
		p.stop.endpoint = nil
		if !p.terminating && !g.apiAway {
			drain = min(drain, briefDrain)
		}
		return g.departure.drained(spec, report, drain, clock)
	}
	if !p.terminating {
		// No Service drops a pod that is not being deleted, so wait only for word that it is.
		return clock.Reached(p.stop.since.Add(unseenLag))
	}
	if p.stop.endpoint == nil {
		p.stop.endpoint = newEndpoint(clock.Now)
		clock.Set(clock.Now.Add(time.Millisecond)) // Followed has changed.
	}
	// A kube-proxy that lags still spreads its connections over the other pods that are stopping, too.
	return p.stop.endpoint.drained(len(g.pods), min(drain, briefDrain), clock)
}

func (g *Guard) mayRelease(hook *Hook, clock *alarm.Clock) bool {
	pods := g.candidates(hook)
	if slices.ContainsFunc(pods, func(p *pod) bool { return p.stop != nil && p.stop.cleared.IsZero() }) {
		return false
	}
	// Of several like pods, the API server has yet to say which one is going. An unready one would explain the call.
	unexplained := len(pods) > 1 && !slices.ContainsFunc(pods, func(p *pod) bool { return p.terminating || !p.ready })
	return !unexplained || clock.Reached(hook.arrived.Add(unseenLag))
}
