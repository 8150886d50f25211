package evidence

import (
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// ReturnWait is how long a load balancer gets to take a node back when its traffic is too sparse to be waited for. A
// return takes many load balancers longer than a removal.
const ReturnWait = 2 * BlindWait

// StateOf returns the state of a report's traffic. No word on the traffic is Measuring, which passes no gate.
func StateOf(report *v1alpha1.IngressNodeStatus) v1alpha1.TrafficState {
	if report.Traffic == nil {
		return v1alpha1.TrafficMeasuring
	}
	return report.Traffic.State
}

// SeesTraffic reports whether the checker has seen enough connections for their absence to mean something.
func SeesTraffic(report *v1alpha1.IngressNodeStatus) bool {
	state := StateOf(report)
	return state == v1alpha1.TrafficFlowing || state == v1alpha1.TrafficTrickle || state == v1alpha1.TrafficQuiet
}

// OpenConnections returns how many connections a detached node has, and whether that is known.
func OpenConnections(report *v1alpha1.IngressNodeStatus) (count int32, known bool) {
	if report.Traffic == nil || report.Traffic.State == v1alpha1.TrafficBlind {
		return 0, false
	}
	return report.Traffic.OpenConnections, true
}

// SilenceMayMislead reports whether a node that gets no connection now may be sent one later, although its probers are
// convinced: it has clients or may have, and a load balancer may act long after its probes unless it says otherwise.
func SilenceMayMislead(report *v1alpha1.IngressNodeStatus) bool {
	state := StateOf(report)
	return !AllStateTheirView(report) && (state == v1alpha1.TrafficQuiet || state == v1alpha1.TrafficBlind || state == v1alpha1.TrafficUnseen && len(report.PortsInUse) > 0)
}

// WitnessWait is how long another node's traffic must go on after this node's has stopped, to show that the clients have
// not merely paused. A checker reports traffic as flowing for a second longer than it takes to report silence.
func WitnessWait(report *v1alpha1.IngressNodeStatus) time.Duration {
	const staleFlow, meanGaps = 1250 * time.Millisecond, 3
	return staleFlow + meanGaps*time.Minute/time.Duration(max(1, report.Traffic.PerMinuteBefore))
}

// Resumed reports whether a node that is attached again has had connections since.
func Resumed(report *v1alpha1.IngressNodeStatus) bool {
	state := StateOf(report)
	return state == v1alpha1.TrafficFlowing || state == v1alpha1.TrafficTrickle || report.Traffic != nil && report.Traffic.Resumed
}
