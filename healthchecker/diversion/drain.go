package diversion

import (
	"math/bits"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/conntrack"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/exitguard"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/podinfo"
	"github.com/mumoshu/ingress-daemonset-controller/internal/alarm"
)

const fastestRecount = 50 * time.Millisecond

// sweeps are the times after a switch at which UDP flows are moved. The pod that had a flow can pin it again, by answering
// just after its entry has gone.
var sweeps = []time.Duration{0, 100 * time.Millisecond, time.Second}

// drain follows the connections that stay with a pod after a switch.
type drain struct {
	// since is the last switch, or zero if this checker has made none.
	since time.Time
	// ownOpen counts the connections of the node's own pod while clients are diverted. It is nil until that is known.
	ownOpen *int32
	// idle holds the stand-ins that have been seen with no connection.
	idle      map[string]bool
	counting  bool
	nextCount time.Time

	// stale matches the UDP flows that lead to the wrong pod, and swept counts how often they have been moved.
	stale func(conntrack.Flow) bool
	swept int
}

func (d *drain) switched(before, after Rules, now time.Time) {
	*d = drain{since: now, counting: d.counting}
	ports := slices.DeleteFunc(slices.Concat(before.Ports, after.Ports), func(port v1alpha1.DivertedPort) bool { return port.Protocol != corev1.ProtocolUDP })
	if len(ports) == 0 {
		return
	}
	d.stale = func(flow conntrack.Flow) bool {
		switch {
		case !flow.UDP:
			return false
		case flow.RepliesToNode && among(ports, portOf(flow.ReplyTo, flow)):
			return true // The kernel has taken a pod's answer for the start of a flow.
		case flow.FromNode || !flow.ToNode || !among(ports, portOf(flow.Asked, flow)):
			return false
		case after.Clients:
			return !slices.Contains(after.StandIn, flow.Served.Addr())
		}
		return slices.Contains(before.StandIn, flow.Served.Addr())
	}
}

// SweepDue returns what matches the flows to forget now, or nil. UDP has no close, so a flow would stay with a pod for good.
func (s *Switch) SweepDue(clock *alarm.Clock) func(conntrack.Flow) bool {
	d := &s.drain
	if d.stale == nil || d.swept == len(sweeps) || !clock.Reached(d.since.Add(sweeps[d.swept])) {
		return nil
	}
	if d.swept++; d.swept < len(sweeps) {
		clock.Set(d.since.Add(sweeps[d.swept]))
	}
	return d.stale
}

// bypassed returns the pods to which no new connection goes, or is about to go.
func (s *Switch) bypassed() map[string]exitguard.Bypass {
	pods := map[string]exitguard.Bypass{}
	for _, pod := range s.standIns {
		switch current := pod.uid == s.order.StandIn; {
		case current && s.clients:
		case current && s.applied.Clients, s.appliedAt.IsZero():
			pods[pod.name] = exitguard.Bypass{}
		default:
			pods[pod.name] = exitguard.Bypass{Done: true, Since: s.drain.since, Idle: s.drain.idle[pod.name]}
		}
	}
	if s.clients && s.diverted() && s.current().healthy() {
		for _, pod := range s.own {
			pods[pod.Name] = exitguard.Bypass{Done: true, Since: s.drain.since, Idle: ptr.Deref(s.drain.ownOpen, 1) == 0}
		}
	}
	return pods
}

// Count is one reading of the open connections. It shares nothing with the Switch, so it needs no lock.
type Count struct {
	// Ports are those to read.
	Ports []v1alpha1.TrafficPort

	began    time.Time
	byServer map[netip.Addr]int
	onHost   int
}

// CountDue returns the count to make now, or nil. Counted must answer it.
func (s *Switch) CountDue(clock *alarm.Clock) *Count {
	d := &s.drain
	awaited := s.diverted() && ptr.Deref(d.ownOpen, 1) > 0 || slices.ContainsFunc(s.standIns, func(pod standIn) bool {
		return pod.stopping && !pod.stopped && !d.idle[pod.name] && pod.name != s.Diverted()
	})
	if !awaited || d.counting || len(s.traffic) == 0 || !clock.Reached(d.nextCount) {
		return nil
	}
	d.counting = true
	return &Count{Ports: s.traffic, began: clock.Now, byServer: map[netip.Addr]int{}}
}

// Add takes a connection on one of the ports.
func (c *Count) Add(flow conntrack.Flow) {
	switch {
	case !flow.Open || flow.FromNode || !flow.ToNode:
	case flow.Asked == flow.Served:
		c.onHost++
	default:
		c.byServer[flow.Served.Addr()]++
	}
}

func (c *Count) at(addresses []netip.Addr) (open int) {
	for _, address := range addresses {
		open += c.byServer[address]
	}
	return open
}

// Counted takes a count. One that failed, or began before the last switch, shows no pod to be idle.
func (s *Switch) Counted(c *Count, err error, now time.Time) {
	d := &s.drain
	if d.counting = false; c.began.Before(d.since) {
		return
	}
	d.nextCount = now.Add(max(4*now.Sub(c.began), fastestRecount)) // A large table gets at most a fifth of a core.
	if err != nil {
		return
	}
	d.idle = map[string]bool{}
	for _, pod := range s.standIns {
		d.idle[pod.name] = pod.name != s.Diverted() && c.at(pod.addresses) == 0
	}
	if s.diverted() {
		// Rounding down to a power of two spares most of the writes.
		d.ownOpen = new(int32(1 << bits.Len(uint(c.onHost+c.at(podinfo.Addresses(s.own...)))) >> 1))
	}
}
