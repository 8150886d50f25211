package gate

import (
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

const (
	// nodeDetacherState is node-detacher's answer, which is "true" for as long as it keeps the node out.
	nodeDetacherState = "node-detacher.variant.run/detaching"

	// detacherSkew is how far a detacher's clock may lag ours.
	detacherSkew = 5 * time.Minute
)

// keptOutByNodeDetacher can be true before we ask: node-detacher also detaches a node that is cordoned.
func keptOutByNodeDetacher(signals v1alpha1.Signals, annotations map[string]string) bool {
	return signals.Node != nil && signals.Node.Key == v1alpha1.NodeDetacherAnnotation && annotations[nodeDetacherState] == "true"
}

// StaleTimestamp identifies a timestamp that is among a Node's annotations before we ask for anything, or returns "".
func StaleTimestamp(signals v1alpha1.Signals, annotations map[string]string) string {
	if wait := signals.Timestamp; wait != nil && !keptOutByNodeDetacher(signals, annotations) {
		if value, ok := annotations[wait.Key]; ok {
			return v1alpha1.Hash(value)
		}
	}
	return ""
}

func timestampWritten(n Node, now time.Time) *Wait {
	config := n.Entry.Signals.Timestamp
	if config == nil {
		return nil
	}
	signalled := n.Entry.Times.Signalled.Time
	value, present := n.Annotations[config.Key]
	written, err := time.Parse(time.RFC3339, value)
	switch {
	case !present:
		return waiting(v1alpha1.GateTimestamp, "the Node has no annotation %s yet", config.Key).advise("is the detacher running?")
	case err != nil:
		return waiting(v1alpha1.GateTimestamp, "the annotation %s holds %.64q, which is not an RFC 3339 time", config.Key, value)
	case v1alpha1.Hash(value) == n.Entry.Before.Timestamp, written.Before(signalled.Add(-detacherSkew)) && !keptOutByNodeDetacher(n.Entry.Signals, n.Annotations):
		return waiting(v1alpha1.GateTimestamp, "the annotation %s holds %s, which is from before this detach; \"kubectl ids retry %s\" asks again", config.Key, value, n.Set)
	case now.Before(written.Add(-detacherSkew)):
		w := waiting(v1alpha1.GateTimestamp, "the annotation %s holds %s, which is in the future", config.Key, value)
		w.recheck = written.Add(-detacherSkew)
		return w
	case written.Before(signalled):
		written = signalled
	}
	return until(written.Add(config.GracePeriodSeconds.Duration()), now, v1alpha1.GateTimestamp, "the grace period after "+value+" runs")
}

func nodeDetacherLetGo(n Node, _ time.Time) *Wait {
	if keptOutByNodeDetacher(n.Entry.Signals, n.Annotations) {
		return waiting(v1alpha1.GateTimestamp, "node-detacher has not put the node back: %s is still true", nodeDetacherState)
	}
	return nil
}
