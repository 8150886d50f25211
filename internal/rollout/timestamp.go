package rollout

import (
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

const (
	// nodeDetacherAsk is the annotation that asks node-detacher for a detach, and nodeDetacherState its answer, which
	// is "true" for as long as it keeps the node out.
	nodeDetacherAsk   = "node-detacher.variant.run/detached"
	nodeDetacherState = "node-detacher.variant.run/detaching"

	// detacherSkew is how far a detacher's clock may lag ours.
	detacherSkew = 5 * time.Minute
)

// keptOutByNodeDetacher can be true before we ask: node-detacher also detaches a node that is cordoned.
func keptOutByNodeDetacher(n *node) bool {
	ask := n.entry.Signals.Node
	return ask != nil && ask.Key == nodeDetacherAsk && n.Object.Annotations[nodeDetacherState] == "true"
}

// staleTimestamp identifies a timestamp that is on the node before we ask for anything.
func staleTimestamp(n *node) string {
	if wait := n.entry.Signals.Timestamp; wait != nil && !keptOutByNodeDetacher(n) {
		if value, ok := n.Object.Annotations[wait.Key]; ok {
			return v1alpha1.Hash(value)
		}
	}
	return ""
}

func detachTimestamp(p *planner, n *node) *wait {
	config := n.entry.Signals.Timestamp
	if config == nil || p.goingAnyway(n) {
		return nil
	}
	signalled := n.entry.Times.Signalled.Time
	value, present := n.Object.Annotations[config.Key]
	written, err := time.Parse(time.RFC3339, value)
	switch {
	case !present:
		return waiting(v1alpha1.GateTimestamp, "the Node has no annotation %s yet", config.Key).advise("is the detacher running?")
	case err != nil:
		return waiting(v1alpha1.GateTimestamp, "the annotation %s holds %.64q, which is not an RFC 3339 time", config.Key, value)
	case v1alpha1.Hash(value) == n.entry.Before.Timestamp, written.Before(signalled.Add(-detacherSkew)) && !keptOutByNodeDetacher(n):
		return waiting(v1alpha1.GateTimestamp, "the annotation %s holds %s, which is from before this detach; \"kubectl ids retry %s\" asks again", config.Key, value, p.Set.Name)
	case !p.reached(written.Add(-detacherSkew)):
		return waiting(v1alpha1.GateTimestamp, "the annotation %s holds %s, which is in the future", config.Key, value)
	}
	return p.until(latest(written, signalled).Add(config.GracePeriodSeconds.Duration()), v1alpha1.GateTimestamp, "the grace period after "+value+" runs")
}

func nodeDetacherLetGo(_ *planner, n *node) *wait {
	if keptOutByNodeDetacher(n) {
		return waiting(v1alpha1.GateTimestamp, "node-detacher has not put the node back: %s is still true", nodeDetacherState)
	}
	return nil
}
