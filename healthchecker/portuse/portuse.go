// Package portuse knows which traffic ports clients use, so that no revision drops one unnoticed. At rest it needs to
// hear of one connection a minute on each. It does no I/O and reads no clock.
package portuse

import (
	"math"
	"slices"
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/alarm"
)

const (
	// memory is how long a port counts as used after its last connection. Each change is a write.
	memory = 10 * time.Minute
	// resample is how long a port's connections are ignored once one has been seen.
	resample = time.Minute
)

// Tracker follows one node's traffic ports. The zero value is ready for use. It is not safe for concurrent use.
type Tracker struct {
	// uses is nil until the ports are known.
	uses  map[v1alpha1.TrafficPort]use
	ports []v1alpha1.TrafficPort
}

type use struct {
	last        time.Time
	connections int32
}

// Set takes the node's IngressNode. The first call also takes over what an earlier checker reported.
func (t *Tracker) Set(node *v1alpha1.IngressNode, now time.Time) {
	if t.ports = node.Spec.TrafficPorts; t.uses == nil {
		t.uses = map[v1alpha1.TrafficPort]use{}
		for _, used := range node.Status.PortsInUse {
			t.uses[v1alpha1.TrafficPort{Port: used.Port, Protocol: used.Protocol}] = use{now, used.Connections}
		}
	}
}

// Sampled returns the ports whose next connection Saw should hear of.
func (t *Tracker) Sampled(now time.Time) []v1alpha1.TrafficPort {
	return slices.DeleteFunc(slices.Clone(t.ports), func(port v1alpha1.TrafficPort) bool { return now.Before(t.uses[port].last.Add(resample)) })
}

// Saw records a connection.
func (t *Tracker) Saw(port v1alpha1.TrafficPort, now time.Time) {
	if slices.Contains(t.ports, port) {
		t.uses[port] = use{now, t.uses[port].connections}
	}
}

// Counted records how many connections the kernel's table holds for a port. That shows those which never end, too.
func (t *Tracker) Counted(port v1alpha1.TrafficPort, connections int, now time.Time) {
	if slices.Contains(t.ports, port) && connections > 0 {
		t.uses[port] = use{now, int32(min(connections, math.MaxInt32))}
	}
}

// Report fills in the tracker's part of a status, and asks to be woken when that or Sampled may change.
func (t *Tracker) Report(status *v1alpha1.IngressNodeStatus, watching bool, clock *alarm.Clock) {
	for _, port := range t.ports {
		used := t.uses[port]
		if clock.Set(used.last.Add(resample)); clock.Reached(used.last.Add(memory)) {
			continue
		}
		if !watching {
			used.connections = 0
			t.uses[port] = used
		}
		status.PortsInUse = append(status.PortsInUse, v1alpha1.PortUse{Port: port.Port, Protocol: port.Protocol, Connections: used.connections})
	}
}
