package rollout

import (
	"cmp"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/evidence"
)

// witnessState asks a serving node about its traffic, to tell what the load balancer does from what the clients do.
func (p *planner) witnessState() v1alpha1.TrafficState {
	if p.witness == nil {
		flowing := p.find(func(n *node) bool { return n.serving && evidence.StateOf(n.LastReport()) == v1alpha1.TrafficFlowing })
		if p.witness = cmp.Or(flowing, p.find(func(n *node) bool { return n.serving })); p.witness == nil {
			return v1alpha1.TrafficUnseen
		}
	}
	return evidence.StateOf(p.witness.LastReport())
}

// quietEverywhere reports whether the clients have gone, in which case no traffic is going to come back.
func (p *planner) quietEverywhere() bool {
	state := p.witnessState()
	return state == v1alpha1.TrafficQuiet || state == v1alpha1.TrafficUnseen
}

// lagOutlasted is for a load balancer that acts some time after its probes. A node's silence shows that it has acted only
// while another node's traffic goes on. Without that evidence it gets a fixed time.
func lagOutlasted(p *planner, n *node) *wait {
	times, signals, report := &n.entry.Times, n.entry.Signals, p.evidenceOf(n)
	configured := p.grace(n) > 0 || signals.Timestamp != nil || signals.Driver
	if times.Dropped != nil || configured || p.Deleting() || !n.HasReadyPod() || !evidence.SilenceMayMislead(report) {
		return nil
	}
	fallback := p.until(times.Convinced.Add(evidence.BlindWait), v1alpha1.GateTraffic, "the traffic cannot show when the load balancer acts on its probes, so it gets 45 s")
	quiet, rolling := evidence.StateOf(report) == v1alpha1.TrafficQuiet, p.status.UpdateRevision != p.status.CurrentRevision
	if fallback == nil || quiet && rolling && p.status.PromptRevision == p.status.UpdateRevision {
		return nil
	}
	if !quiet || p.witnessState() != v1alpha1.TrafficFlowing {
		times.Silent = nil
		return fallback
	}
	silent, confirmation := p.stampOnce(&times.Silent), evidence.WitnessWait(report)
	if w := p.until(silent.Add(confirmation), v1alpha1.GateTraffic, "its traffic has stopped, and another node's must go on"); w != nil {
		return w
	}
	if silent.Sub(times.Convinced.Time) < confirmation {
		p.status.PromptRevision = p.status.UpdateRevision
	}
	return nil
}

// clientsReturned waits for any connection to a node whose traffic was too sparse for a rate. A backup server rightly
// gets none, so the wait ends by itself.
func clientsReturned(p *planner, n *node) *wait {
	report, patience := p.evidenceOf(n), evidence.ReturnWait
	if n.entry.Signals.Driver || p.lb.MinAttachSeconds > 0 || len(report.PortsInUse) == 0 || evidence.StateOf(report) == v1alpha1.TrafficBlind || evidence.Resumed(report) {
		return nil
	}
	if evidence.AllStateTheirView(report) {
		patience = witnessDelay
	}
	return p.until(n.entry.Times.Released.Add(patience), v1alpha1.GateTraffic, "it has had clients lately, and waits for the next")
}
