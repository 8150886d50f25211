// Package dials holds what the checker learns by connecting to its own node's traffic ports. It does no I/O.
package dials

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/alarm"
)

const (
	fastestRedial = 20 * time.Millisecond
	// A gate waits for a watched port, while one at rest may just be unused.
	slowestWatchedRedial, slowestRedial = 250 * time.Millisecond, 30 * time.Second
	outageRedial                        = 500 * time.Millisecond
)

// Tracker follows the TCP traffic ports. The zero value is ready for use.
type Tracker struct {
	ports                     []int32
	hasPods, watched, apiAway bool
	// epoch numbers the rounds of dials, so that a late answer is never taken for a later round's.
	epoch       int64
	since, next time.Time
	tried       bool
	// accepting answers the present round. proven outlives it, and lasts as long as the same pods are ready.
	accepting, proven []int32
	// stopped means that a proven port refused the last dial, which stands in for the pods' state in an API outage.
	stopped bool
	// listened means that earlier pods accepted on some port, and awaited that those which followed have yet to. A pod
	// with no readiness probe is ready before it listens.
	listened, awaited bool
}

// Dial asks for one attempt to connect to each of some ports.
type Dial struct {
	Ports []int32
	epoch int64
}

// SetSpec follows a change of the IngressNode's spec.
func (t *Tracker) SetSpec(old, spec *v1alpha1.IngressNodeSpec, now time.Time) {
	moved := !slices.Equal(old.TrafficPorts, spec.TrafficPorts)
	// The controller has checked the ports of a pod that it attaches, and knows which of them it may drop.
	if t.watched = spec.WatchTraffic || spec.Diversion != nil; moved || spec.Attached && !old.Attached {
		t.listened, t.awaited = len(t.proven) > 0, false
	}
	if moved || spec.WatchTraffic && !old.WatchTraffic {
		t.ports = nil
		for _, port := range spec.TrafficPorts {
			if port.Protocol != corev1.ProtocolUDP && port.Protocol != corev1.ProtocolSCTP {
				t.ports = append(t.ports, port.Port)
			}
		}
		t.restart(slices.DeleteFunc(t.proven, func(port int32) bool { return !slices.Contains(t.ports, port) }), now)
	}
	if (spec.AwaitAccept || old.AwaitAccept) && len(t.proven) == 0 && len(t.ports) > 0 {
		t.listened, t.awaited = spec.AwaitAccept, spec.AwaitAccept
	}
}

// PodsChanged starts afresh with other ready pods, or none. proven are the ports on which they are known to accept.
func (t *Tracker) PodsChanged(hasPods bool, proven []int32, now time.Time) {
	t.awaited, t.hasPods = t.listened && (t.awaited || !t.hasPods), hasPods
	t.restart(proven, now)
}

func (t *Tracker) restart(proven []int32, now time.Time) {
	t.epoch, t.since, t.next = t.epoch+1, now, now
	t.accepting, t.proven, t.tried, t.stopped = nil, proven, len(t.ports) == 0, false
}

// SetAPIAway says whether the API server is out of reach, so that the pods may have changed unseen.
func (t *Tracker) SetAPIAway(away bool, now time.Time) {
	if away != t.apiAway {
		t.apiAway, t.next = away, now
	}
}

// Refusing reports whether the pods take no connections, although they are taken to be ready.
func (t *Tracker) Refusing() bool { return t.awaited || t.apiAway && t.stopped }

// Accepting returns the ports that accepted in this round, and whether they have been tried.
func (t *Tracker) Accepting() (ports []int32, tried bool) { return slices.Clone(t.accepting), t.tried }

// Proven returns the ports that have accepted since the ready pods last changed.
func (t *Tracker) Proven() []int32 { return slices.Clone(t.proven) }

// Due returns the dial that is due, if any. It stays due until Done answers it.
func (t *Tracker) Due(clock *alarm.Clock) (Dial, bool) {
	ports := slices.DeleteFunc(slices.Clone(t.ports), func(port int32) bool { return !t.apiAway && slices.Contains(t.accepting, port) })
	return Dial{ports, t.epoch}, len(ports) > 0 && (t.hasPods || !t.tried) && clock.Reached(t.next)
}

// Done takes the ports of a dial that accepted. It ignores a dial that began before the pods last changed.
func (t *Tracker) Done(dial Dial, accepted []int32, now time.Time) {
	if dial.epoch != t.epoch {
		return
	}
	union := func(ports []int32) []int32 {
		return slices.Compact(slices.Sorted(slices.Values(slices.Concat(ports, accepted))))
	}
	t.stopped = slices.ContainsFunc(dial.Ports, func(port int32) bool { return slices.Contains(t.proven, port) && !slices.Contains(accepted, port) })
	if t.tried, t.accepting, t.proven = true, union(t.accepting), union(t.proven); len(accepted) > 0 {
		t.listened, t.awaited = true, false
	}
	switch pause := max(now.Sub(t.since)/20, fastestRedial); {
	case t.apiAway:
		t.next = now.Add(outageRedial)
	case t.watched, t.awaited:
		t.next = now.Add(min(pause, slowestWatchedRedial))
	default:
		t.next = now.Add(min(10*pause, slowestRedial))
	}
}
