// Package evidence says what a checker's report shows. The planner and the checker's exit guard both go by it, so a stop
// that the planner has permitted is not held up again on the node. It is pure.
package evidence

import (
	"fmt"
	"slices"
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// BlindWait is how long a load balancer gets when nothing shows what it does. It is what vendors ship as a sleep.
const BlindWait = 45 * time.Second

// Convinced reports whether a prober holds the node as wanted: by its load balancer's own word where it gives one, and
// otherwise by having seen as many answers in a row as needed.
func Convinced(prober *v1alpha1.Prober, want v1alpha1.View, needed int32) bool {
	seen, _ := answers(prober, want)
	return prober.View == want || prober.View == "" && seen >= needed
}

// Unconvinced describes the first prober that is not Convinced, or returns "". That is no evidence where there is no
// prober.
func Unconvinced(probers []v1alpha1.Prober, want v1alpha1.View, needed int32) string {
	for i := range probers {
		switch prober := &probers[i]; {
		case Convinced(prober, want, needed):
		case prober.View != "":
			return fmt.Sprintf("%s says that the node is %s", prober.Name, prober.View)
		default:
			seen, kind := answers(prober, want)
			return fmt.Sprintf("%s has seen %d of %d %s", prober.Name, seen, needed, kind)
		}
	}
	return ""
}

func answers(prober *v1alpha1.Prober, want v1alpha1.View) (seen int32, kind string) {
	if want == v1alpha1.ViewUp {
		return prober.Successes, "successes"
	}
	return prober.Failures, "failures"
}

// AllStateTheirView reports whether there are probers, and each says where its load balancer holds the node.
func AllStateTheirView(report *v1alpha1.IngressNodeStatus) bool {
	return len(report.Probers) > 0 && !slices.ContainsFunc(report.Probers, func(prober v1alpha1.Prober) bool { return prober.View == "" })
}

// SlowestInterval returns the longest time between two probes of one prober, or zero if there is none.
func SlowestInterval(report *v1alpha1.IngressNodeStatus) time.Duration {
	var slowest int32
	for _, prober := range report.Probers {
		slowest = max(slowest, prober.IntervalMilliseconds)
	}
	return time.Duration(slowest) * time.Millisecond
}

// TrickleWait is how long what is left of the traffic must outlast the probers' verdict to be taken for scanners and
// monitors, and not for a load balancer with higher thresholds than ours.
func TrickleWait(report *v1alpha1.IngressNodeStatus, threshold int32) time.Duration {
	return BlindWait + 2*time.Duration(threshold)*SlowestInterval(report)
}

// SharedLag is how far the counts may run ahead where many senders probe from one address, as those of a cloud's load
// balancer do. Their own interval and thresholds are hidden, so this goes by the slowest defaults, which are AWS's.
func SharedLag(report *v1alpha1.IngressNodeStatus, want v1alpha1.View, threshold int32) time.Duration {
	const interval, leastSuccesses = 30 * time.Second, 5
	if !slices.ContainsFunc(report.Probers, func(prober v1alpha1.Prober) bool { return prober.Shared && prober.View == "" }) {
		return 0
	}
	if want == v1alpha1.ViewUp {
		threshold = max(threshold, leastSuccesses)
	}
	return time.Duration(threshold) * interval
}
