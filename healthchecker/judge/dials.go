package judge

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const (
	fastestRedial = 20 * time.Millisecond
	// A gate waits for a watched port, while one at rest may just be unused.
	slowestWatchedRedial = 250 * time.Millisecond
	slowestRedial        = 30 * time.Second
	outageRedial         = 500 * time.Millisecond
)

// dials is what the checker learned by connecting to its own node's traffic ports.
type dials struct {
	epoch       int64
	since, next time.Time
	tried       bool
	// accepting answers the current epoch. proven outlives it, and lasts as long as the same pods are ready.
	accepting, proven []int32
	// stopped means that a proven port refused the last dial, which stands in for the pods' state in an API outage.
	stopped bool
	// listened means that earlier pods accepted on some port, and awaited that those which followed have yet to. A pod
	// with no readiness probe is ready before it listens.
	listened, awaited bool
}

// Dial asks for one attempt to connect to each of some traffic ports.
type Dial struct {
	Ports []int32
	epoch int64
}

func (j *Judge) restartDials(now time.Time) {
	ports := j.tcpTrafficPorts()
	proven := slices.DeleteFunc(j.dials.proven, func(port int32) bool { return !slices.Contains(ports, port) })
	j.dials = dials{epoch: j.nextEpoch(), since: now, next: now, proven: proven, tried: len(ports) == 0, listened: j.dials.listened, awaited: j.dials.awaited}
}

// Accepts reports whether a TCP traffic port has accepted a connection since the ready pods last changed.
func (j *Judge) Accepts(port int32) bool { return slices.Contains(j.dials.proven, port) }

func (j *Judge) tcpTrafficPorts() []int32 {
	var ports []int32
	for _, port := range j.spec.TrafficPorts {
		if port.Protocol == corev1.ProtocolTCP || port.Protocol == "" {
			ports = append(ports, port.Port)
		}
	}
	return ports
}

func (j *Judge) dialTargets() []int32 {
	if j.verdict == "" || len(j.readyPods) == 0 && j.dials.tried {
		return nil
	}
	return slices.DeleteFunc(j.tcpTrafficPorts(), func(port int32) bool {
		return !j.apiAway && slices.Contains(j.dials.accepting, port)
	})
}

// Dial returns the dial that is due, if any. It stays due until Dialled answers it.
func (j *Judge) Dial(now time.Time) (Dial, bool) {
	ports := j.dialTargets()
	return Dial{Ports: ports, epoch: j.dials.epoch}, len(ports) > 0 && !now.Before(j.dials.next)
}

// Dialled takes the ports of a dial that accepted. It ignores a dial that began before the pods last changed.
func (j *Judge) Dialled(dial Dial, accepted []int32, now time.Time) {
	d := &j.dials
	if dial.epoch != d.epoch {
		return
	}
	d.tried = true
	d.stopped = slices.ContainsFunc(dial.Ports, func(port int32) bool {
		return slices.Contains(d.proven, port) && !slices.Contains(accepted, port)
	})
	d.accepting, d.proven = union(d.accepting, accepted), union(d.proven, accepted)
	if len(accepted) > 0 {
		d.listened, d.awaited = true, false
	}

	pause := max(now.Sub(d.since)/20, fastestRedial)
	switch {
	case j.apiAway:
		pause = outageRedial
	case j.spec.WatchTraffic, d.awaited:
		pause = min(pause, slowestWatchedRedial)
	default:
		pause = min(10*pause, slowestRedial)
	}
	d.next = now.Add(pause)
	j.decide(now)
}

func union(a, b []int32) []int32 {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
