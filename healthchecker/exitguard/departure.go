package exitguard

import (
	"time"

	"k8s.io/utils/ptr"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/alarm"
	"github.com/mumoshu/ingress-daemonset-controller/internal/evidence"
)

// departure is the node's way out of its load balancers. It is followed from the first failed probe, whether or not a
// pod is stopping, and by the rules of the planner's detach gates. So a hook finds no wait left after a planned detach.
type departure struct {
	// failing is when probes began to fail, and dropped when new connections had stopped. Each is zero until then.
	failing, dropped time.Time
}

func settingsOf(spec *v1alpha1.IngressNodeSpec) v1alpha1.ExitGuard {
	return ptr.Deref(spec.ExitGuard, v1alpha1.ExitGuard{DrainTimeoutSeconds: v1alpha1.Seconds(new(v1alpha1.LoadBalancer).DrainTimeout().Seconds())})
}

func (d *departure) follow(spec *v1alpha1.IngressNodeSpec, report *v1alpha1.IngressNodeStatus, clock *alarm.Clock) {
	if report.Verdict == "" || report.Verdict == v1alpha1.VerdictServing {
		*d = departure{}
		return
	}
	if d.failing.IsZero() {
		d.failing = clock.Now
	}
	if !d.newConnectionsStopped(spec, report, clock) {
		d.dropped = time.Time{}
	} else if d.dropped.IsZero() {
		d.dropped = clock.Now
	}
}

func (d *departure) newConnectionsStopped(spec *v1alpha1.IngressNodeSpec, report *v1alpha1.IngressNodeStatus, clock *alarm.Clock) bool {
	settings, traffic := settingsOf(spec), report.Traffic
	switch {
	case !clock.Reached(d.failing.Add(settings.MinDetachSeconds.Duration())), evidence.Unconvinced(report.Probers, v1alpha1.ViewDown, spec.UnhealthyThreshold) != "":
		return false
	case settings.IgnoreTraffic:
		return true
	case traffic == nil, traffic.State == v1alpha1.TrafficMeasuring, traffic.State == v1alpha1.TrafficFlowing:
		return false
	case traffic.State == v1alpha1.TrafficTrickle:
		return clock.Reached(d.failing.Add(evidence.TrickleWait(report, spec.UnhealthyThreshold)))
	case traffic.State == v1alpha1.TrafficUnseen && spec.Attached && settings.MinDetachSeconds == 0 && evidence.SilenceMayMislead(report):
		return clock.Reached(d.failing.Add(evidence.BlindWait))
	}
	return true
}

// drained reports whether new connections have stopped, and the open ones have ended or had their time.
func (d *departure) drained(spec *v1alpha1.IngressNodeSpec, report *v1alpha1.IngressNodeStatus, timeout time.Duration, clock *alarm.Clock) bool {
	open, known := evidence.OpenConnections(report)
	return !d.dropped.IsZero() && (settingsOf(spec).IgnoreTraffic || known && open == 0 || clock.Reached(d.dropped.Add(timeout)))
}
