package gate

import (
	"fmt"
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/evidence"
)

// Some load balancers act long after their probes. A node's silence shows that one has acted only while another node's
// traffic goes on, since the clients may merely have paused. Without that evidence it gets a fixed time.

// lagFallback returns that fixed wait, or nil if there is no doubt about the lag.
func lagFallback(n Node, now time.Time) *Wait {
	quiet := evidence.StateOf(n.report()) == v1alpha1.TrafficQuiet
	if n.Entry.Times.Dropped != nil || n.hasOwnTimer() || n.Deleting || !n.hasReadyPod() || !evidence.SilenceMayMislead(n.report()) || quiet && n.Prompt {
		return nil
	}
	wait := evidence.BlindWait + evidence.SharedLag(n.report(), v1alpha1.ViewDown, n.LoadBalancer.Unhealthy())
	return until(n.Entry.Times.Convinced.Add(wait), now, v1alpha1.GateTraffic, fmt.Sprintf("the traffic cannot show when the load balancer acts on its probes, so it gets %.0f s", wait.Seconds()))
}

func silenceWitnessed(n Node, now time.Time) *Wait {
	switch {
	case evidence.StateOf(n.report()) != v1alpha1.TrafficQuiet:
		return lagFallback(n, now)
	case n.Witness != v1alpha1.TrafficFlowing:
		return lagFallback(n, now).withWitness()
	}
	return nil
}

func witnessGoesOn(n Node, now time.Time) *Wait {
	fallback := lagFallback(n, now)
	if fallback == nil {
		return nil
	}
	end := n.Entry.Times.Silent.Add(evidence.WitnessWait(n.report()))
	if end.After(fallback.deadline) {
		return fallback.withWitness()
	}
	return until(end, now, v1alpha1.GateTraffic, "its traffic has stopped, and another node's must go on").withWitness()
}

// ShowedPromptness reports whether the node's traffic was witnessed to leave right after its probers were convinced.
func ShowedPromptness(n Node) bool {
	times := n.Entry.Times
	if times.Convinced == nil || times.Silent == nil || times.Dropped == nil || evidence.StateOf(n.report()) != v1alpha1.TrafficQuiet {
		return false
	}
	wait := evidence.WitnessWait(n.report())
	return times.Silent.Sub(times.Convinced.Time) < wait && times.Dropped.Sub(times.Silent.Time) >= wait
}
