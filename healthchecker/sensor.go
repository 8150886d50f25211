package healthchecker

import (
	"context"
	"errors"
	"slices"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/conntrack"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/dials"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/evaluator"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/podinfo"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/traffic"
	"github.com/mumoshu/ingress-daemonset-controller/internal/alarm"
)

const (
	dialTimeout = 500 * time.Millisecond
	// dumpRetry is how long a failed dump leaves the checker blind.
	dumpRetry = time.Second
)

var errBypassed = errors.New("connections to the traffic ports are not tracked, as with a NOTRACK rule or an eBPF data path; " +
	"have them tracked, or set minDetachSeconds and drainTimeoutSeconds to what they need")

// sensorHealth is the state of the checker's dials and dumps. The checker's mutex guards it.
type sensorHealth struct {
	dialling, counting bool
	// unlisted means that the checker is answering from memory, and has yet to hear from the API server.
	unlisted bool
	// bypassed means that the sensor's count stood still, at seen, through a dial that was accepted.
	bypassed bool
	seen     uint64

	dumpErr    error
	dumpFailed time.Time
	// blind is the reason that was last logged.
	blind string
}

func (s *sensorHealth) blindness(aiming error, seen uint64, now time.Time) string {
	s.bypassed = s.bypassed && seen == s.seen
	if now.Sub(s.dumpFailed) >= dumpRetry {
		s.dumpErr = nil
	}
	switch {
	case aiming != nil:
		return aiming.Error()
	case s.dumpErr != nil:
		return s.dumpErr.Error()
	case s.bypassed:
		return errBypassed.Error()
	}
	return ""
}

func scopeOf(e *evaluator.Evaluator, proxies []*corev1.Pod) conntrack.Scope {
	scope := conntrack.Scope{PodIPs: podinfo.Addresses(proxies...)}
	for _, port := range e.Probes.HealthPorts() {
		scope.HealthPorts = append(scope.HealthPorts, uint16(port))
	}
	if e.Traffic.Watching() {
		scope.TrafficPorts = sensorPorts(e.Spec().TrafficPorts)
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

// look starts the dial and the dump that are due. The caller holds the mutex.
func (c *checker) look(ctx context.Context, now time.Time, clock *alarm.Clock) {
	if dial, due := c.evaluator.Dials.Due(clock); due && !c.sensorHealth.dialling {
		c.sensorHealth.dialling = true
		sensed := c.sensesAll(dial.Ports, now)
		c.errands.Go(func() { c.dial(ctx, dial, sensed) })
	}
	if dump, due := c.evaluator.Traffic.Dump(now); due && !c.sensorHealth.counting {
		c.sensorHealth.counting = true
		c.errands.Go(func() { c.count(dump) })
	}
}

// sensesAll reports whether the sensor is told of connections to these TCP ports. The caller holds the mutex.
func (c *checker) sensesAll(ports []int32, now time.Time) bool {
	sampled := c.portUse.Sampled(now)
	return c.evaluator.Traffic.Watching() || !slices.ContainsFunc(ports, func(port int32) bool {
		return !slices.Contains(sampled, v1alpha1.TrafficPort{Port: port, Protocol: corev1.ProtocolTCP})
	})
}

func (c *checker) dial(ctx context.Context, dial dials.Dial, sensed bool) {
	before := c.sensor.Seen()
	accepted := portsWhere(dial.Ports, func(port int32) bool { return hangUp(c.connect(ctx, port)) })
	c.sensor.Flush()
	seen := c.sensor.Seen()
	c.tell(func(e *evaluator.Evaluator, now time.Time) {
		if c.sensorHealth.dialling = false; sensed && len(accepted) > 0 && c.sensesAll(accepted, now) {
			c.sensorHealth.bypassed, c.sensorHealth.seen = seen == before, seen
		}
		e.Dialled(dial, accepted, now)
	})
}

func (c *checker) count(dump traffic.Dump) {
	counted, err := c.sensor.Dump(dump.Past)
	past := make([]traffic.PastConnection, len(counted.Closed))
	for i, closed := range counted.Closed {
		past[i] = traffic.PastConnection(closed)
	}
	// A connection that opened while the table was being read must cast its doubt before the count is believed.
	c.sensor.Flush()
	c.tell(func(e *evaluator.Evaluator, now time.Time) {
		if c.sensorHealth.counting = false; err != nil {
			c.sensorHealth.dumpErr, c.sensorHealth.dumpFailed = err, now
			return
		}
		for port, connections := range counted.ByPort {
			if dump.Past {
				c.portUse.Counted(trafficPort(port), connections, now)
			}
		}
		e.Traffic.Counted(dump, counted.Open, counted.OpenPorts, past, now)
	})
}
