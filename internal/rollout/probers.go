package rollout

import (
	"fmt"
	"slices"
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// unconvinced returns the first prober's doubt, or "". That is no evidence where there is no prober.
func unconvinced(report *v1alpha1.IngressNodeStatus, doubt func(*v1alpha1.Prober) string) string {
	for i := range report.Probers {
		if why := doubt(&report.Probers[i]); why != "" {
			return why
		}
	}
	return ""
}

func (p *planner) seesDown(prober *v1alpha1.Prober) string {
	return doubtOf(prober, v1alpha1.ViewDown, prober.Failures, p.lb.Unhealthy(), "failures")
}

func (p *planner) seesUp(prober *v1alpha1.Prober) string {
	return doubtOf(prober, v1alpha1.ViewUp, prober.Successes, p.lb.Healthy(), "successes")
}

// doubtOf goes by the load balancer's own word where it gives one, and by counting otherwise.
func doubtOf(prober *v1alpha1.Prober, want v1alpha1.View, seen, needed int32, what string) string {
	switch {
	case prober.View == want, prober.View == "" && seen >= needed:
		return ""
	case prober.View != "":
		return fmt.Sprintf("%s says that the node is %s", prober.Name, prober.View)
	}
	return fmt.Sprintf("%s has seen %d of %d %s", prober.Name, seen, needed, what)
}

func allStateTheirView(report *v1alpha1.IngressNodeStatus) bool {
	return len(report.Probers) > 0 && !slices.ContainsFunc(report.Probers, func(prober v1alpha1.Prober) bool { return prober.View == "" })
}

func slowestInterval(report *v1alpha1.IngressNodeStatus) time.Duration {
	var slowest int32
	for _, prober := range report.Probers {
		slowest = max(slowest, prober.IntervalMilliseconds)
	}
	return time.Duration(slowest) * time.Millisecond
}
