package judge

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/text"
)

const (
	maxPortErrors  = 16
	maxPortMessage = 256
	// slowestInterval is how long a caller that has shown no rhythm yet may still turn out to be a prober.
	slowestInterval = 70 * time.Second
)

// Port is a port on which the checker answers.
type Port struct {
	Number int32 `json:"number"`
	// Agent means HAProxy's agent protocol, and not HTTP.
	Agent bool `json:"agent,omitempty"`
	// Closed means that the port must refuse connections, which is the only failure that a TCP check can see.
	Closed bool `json:"closed,omitempty"`
}

type port struct {
	Port
	// retired means gone from the spec. The port lasts until its probes stop.
	retired  bool
	closedAt time.Time
	err      string
}

// Ports returns the ports to hold, in order. There are none until the verdict is known.
func (j *Judge) Ports(now time.Time) []Port {
	if j.verdict == "" {
		return nil
	}
	j.settle(now)
	var ports []Port
	for _, number := range slices.Sorted(maps.Keys(j.ports)) {
		ports = append(ports, j.ports[number].Port)
	}
	return ports
}

// HealthPorts returns the ports whose Knocks matter, removed ones included.
func (j *Judge) HealthPorts() []int32 {
	var numbers []int32
	for number, port := range j.ports {
		if !port.Agent {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers
}

// SetPortError says why the checker cannot listen on a port. The empty string, which is the default, says that it can.
func (j *Judge) SetPortError(number int32, message string) {
	if port := j.ports[number]; port != nil {
		port.err = text.Clip(message, maxPortMessage)
	}
}

func (j *Judge) portErrors() []v1alpha1.PortError {
	var failed []v1alpha1.PortError
	for _, port := range j.ports {
		if port.err != "" && !port.retired {
			failed = append(failed, v1alpha1.PortError{Port: port.Number, Message: port.err})
		}
	}
	slices.SortFunc(failed, func(a, b v1alpha1.PortError) int { return cmp.Compare(a.Port, b.Port) })
	return failed[:min(len(failed), maxPortErrors)]
}

func (j *Judge) assignPorts() {
	for _, port := range j.ports {
		port.retired = true
	}
	assign := func(number int32, agent bool) {
		if held := j.ports[number]; held == nil || held.Agent != agent {
			j.ports[number] = &port{Port: Port{Number: number, Agent: agent}}
			maps.DeleteFunc(j.probers, func(key proberKey, _ *prober) bool { return key.port == number })
		}
		j.ports[number].retired = false
	}
	for _, number := range j.spec.HealthPorts {
		assign(number, false)
	}
	if j.spec.AgentPort != 0 {
		assign(j.spec.AgentPort, true)
	}
}

func (j *Judge) settlePorts(now time.Time) {
	for number, port := range j.ports {
		switch {
		case port.retired && !j.probed(number, now):
			delete(j.ports, number)
		// A port that another process holds would not refuse anyone.
		case !port.Agent && !port.Closed && port.err == "" && !j.serving() && j.mustClose(number, now):
			j.close(port, now)
		}
	}
}

func (j *Judge) probed(number int32, now time.Time) bool {
	for _, p := range j.probers {
		if p.port == number && (p.live(now) || p.promising(now)) {
			return true
		}
	}
	return false
}

// mustClose reports whether someone who cannot see a 503 may be probing the port.
func (j *Judge) mustClose(number int32, now time.Time) bool {
	var http, maybeTCP, thresholdUntold bool
	for _, p := range j.probers {
		switch {
		case p.port != number:
		case p.protocol == v1alpha1.ProbeHTTP:
			http = http || p.live(now)
			thresholdUntold = thresholdUntold || p.live(now) && p.view == v1alpha1.ViewUp && p.statedThreshold == 0
		case j.leftToAgent(p, now):
		case p.live(now):
			return true
		default:
			maybeTCP = maybeTCP || p.promising(now)
		}
	}
	if j.blind != "" && j.spec.AgentPort == 0 {
		// A blind checker has no traffic to fall back on, so it first lets HAProxy say how many failures it needs.
		return !thresholdUntold
	}
	return maybeTCP && !http
}

func (j *Judge) close(port *port, now time.Time) {
	port.Closed, port.closedAt = true, now
	for _, p := range j.probers {
		if p.port != port.Number {
			continue
		}
		p.shutOut, p.successes, p.streak, p.passed = p.live(now), 0, 0, false
		if j.blind != "" {
			// The unseen TCP checks only begin to fail now.
			p.failures = 0
		}
	}
}

func (j *Judge) reopenPorts(now time.Time) {
	for _, p := range j.probers {
		if p.shutOut {
			p.shutOut = false
			p.resume(now)
		}
	}
	for _, port := range j.ports {
		port.Closed = false
	}
}

// refusalPeriod is a prober's interval with room for its lateness.
func refusalPeriod(p *prober) time.Duration {
	return p.interval() + p.interval()/20 + 5*time.Millisecond
}

// refusals counts the probes that a closed port must have failed by now.
func (j *Judge) refusals(p *prober, now time.Time) (count int32, closed bool) {
	port := j.ports[p.port]
	if port == nil || !port.Closed {
		return 0, false
	}
	return int32(min(now.Sub(port.closedAt)/refusalPeriod(p), maxCount)), true
}

func (j *Judge) nextRefusal(p *prober, now time.Time) time.Time {
	count, closed := j.refusals(p, now)
	if !closed || !p.live(now) || p.failures+count >= max(j.unhealthyThreshold(), p.statedThreshold) {
		return time.Time{}
	}
	return j.ports[p.port].closedAt.Add(time.Duration(count+1) * refusalPeriod(p))
}
