package healthchecker

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/conntrack"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/exitguard"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/judge"
)

const (
	dialTimeout = 500 * time.Millisecond
	// sightRetry is how long a failed census leaves the checker blind.
	sightRetry = time.Second
)

var errBypassed = errors.New("connections to the traffic ports are not tracked, as with a NOTRACK rule or an eBPF data path; " +
	"have them tracked, or set minDetachSeconds and drainTimeoutSeconds to what they need")

// sight is the state of the checker's dials and censuses. The checker's mutex guards it.
type sight struct {
	dialling, counting bool
	// unlisted means that the checker is answering from memory, and has yet to hear from the API server.
	unlisted bool
	// bypassed means that the sensor's count stood still, at seen, through a dial that was accepted.
	bypassed bool
	seen     uint64

	censusErr    error
	censusFailed time.Time
	// blind is the reason that was last logged.
	blind string
}

func (s *sight) blindness(aiming error, seen uint64, now time.Time) string {
	s.bypassed = s.bypassed && seen == s.seen
	if now.Sub(s.censusFailed) >= sightRetry {
		s.censusErr = nil
	}
	switch {
	case aiming != nil:
		return aiming.Error()
	case s.censusErr != nil:
		return s.censusErr.Error()
	case s.bypassed:
		return errBypassed.Error()
	}
	return ""
}

func scopeOf(j *judge.Judge, proxies []*corev1.Pod) conntrack.Scope {
	var scope conntrack.Scope
	for _, port := range j.HealthPorts() {
		scope.HealthPorts = append(scope.HealthPorts, uint16(port))
	}
	if j.Watching() {
		scope.TrafficPorts = sensorPorts(j.Spec().TrafficPorts)
	}
	for _, pod := range proxies {
		if pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
			continue
		}
		for _, ip := range pod.Status.PodIPs {
			if address, err := netip.ParseAddr(ip.IP); err == nil {
				scope.PodIPs = append(scope.PodIPs, address)
			}
		}
	}
	return scope
}

func sensorPorts(ports []v1alpha1.TrafficPort) (converted []conntrack.Port) {
	for _, port := range ports {
		protocol := uint8(syscall.IPPROTO_TCP)
		if port.Protocol == corev1.ProtocolUDP {
			protocol = syscall.IPPROTO_UDP
		}
		converted = append(converted, conntrack.Port{Number: uint16(port.Port), Protocol: protocol})
	}
	return converted
}

func trafficPort(port conntrack.Port) v1alpha1.TrafficPort {
	if port.Protocol == syscall.IPPROTO_UDP {
		return v1alpha1.TrafficPort{Port: int32(port.Number), Protocol: corev1.ProtocolUDP}
	}
	return v1alpha1.TrafficPort{Port: int32(port.Number), Protocol: corev1.ProtocolTCP}
}

// PortUsed leaves out the attempts that scanners make on a port where nothing listens.
func (c *checker) PortUsed(port conntrack.Port) {
	c.tell(func(j *judge.Judge, now time.Time) {
		if used := trafficPort(port); used.Protocol == corev1.ProtocolUDP || j.Accepts(used.Port) {
			c.portUse.Saw(used, now)
		}
	})
}

func (c *checker) Knock(from netip.AddrPort, port uint16) {
	c.tell(func(j *judge.Judge, now time.Time) {
		if j.Refuses(int32(port)) {
			c.metrics.probed(v1alpha1.ProbeTCP, false, 1)
		}
		j.Knock(from, int32(port), now)
	})
}

func (c *checker) Connection(from netip.Addr) {
	c.metrics.connections.Inc()
	c.tell(func(j *judge.Judge, now time.Time) { j.Connection(from, now) })
}

func (c *checker) PodConnection(to netip.Addr) {
	c.hooks.tell(func(g *exitguard.Guard) { g.Connection(to, time.Now()) })
}

func (c *checker) Missed() {
	c.hooks.with(func(g *exitguard.Guard) { g.Missed(time.Now()) })
	c.tell((*judge.Judge).Missed)
}

// look starts the dial and the census that are due. The caller holds the mutex.
func (c *checker) look(ctx context.Context, now time.Time) {
	if dial, due := c.judge.Dial(now); due && !c.sight.dialling {
		c.sight.dialling = true
		sensed := c.sensesAll(dial.Ports, now)
		c.errands.Go(func() { c.dial(ctx, dial, sensed) })
	}
	if census, due := c.judge.Census(now); due && !c.sight.counting {
		c.sight.counting = true
		c.errands.Go(func() { c.count(census) })
	}
}

// sensesAll reports whether the sensor is told of connections to these TCP ports. The caller holds the mutex.
func (c *checker) sensesAll(ports []int32, now time.Time) bool {
	sampled := c.portUse.Sampled(now)
	return c.judge.Watching() || !slices.ContainsFunc(ports, func(port int32) bool {
		return !slices.Contains(sampled, v1alpha1.TrafficPort{Port: port, Protocol: corev1.ProtocolTCP})
	})
}

func (c *checker) dial(ctx context.Context, dial judge.Dial, sensed bool) {
	before := c.sensor.Seen()
	accepted := portsWhere(dial.Ports, func(port int32) bool { return c.accepts(ctx, port) })
	c.sensor.Flush()
	seen := c.sensor.Seen()
	c.tell(func(j *judge.Judge, now time.Time) {
		if c.sight.dialling = false; sensed && len(accepted) > 0 && c.sensesAll(accepted, now) {
			c.sight.bypassed, c.sight.seen = seen == before, seen
		}
		j.Dialled(dial, accepted, now)
	})
}

func (c *checker) count(census judge.Census) {
	counted, err := c.sensor.Census(census.Past)
	past := make([]judge.PastConnection, len(counted.Closed))
	for i, closed := range counted.Closed {
		past[i] = judge.PastConnection(closed)
	}
	// A connection that opened while the table was being read must cast its doubt before the count is believed.
	c.sensor.Flush()
	c.tell(func(j *judge.Judge, now time.Time) {
		if c.sight.counting = false; err != nil {
			c.sight.censusErr, c.sight.censusFailed = err, now
			return
		}
		for port, connections := range counted.ByPort {
			if census.Past {
				c.portUse.Counted(trafficPort(port), connections, now)
			}
		}
		j.Counted(census, counted.Open, past, now)
	})
}
