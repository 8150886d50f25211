package budget

import (
	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/gate"
	"github.com/mumoshu/ingress-daemonset-controller/internal/release"
)

// Floor returns how many nodes must serve. It counts those that served before a revision narrowed the placement, or one
// that selects a single node could take all the others out.
func (b *Budget) Floor() int {
	r := b.release
	if r.Failed() || r.PlacedBefore == 0 {
		return r.Spec.Floor(r.Desired)
	}
	return r.Spec.Floor(max(r.Placed, r.PlacedBefore))
}

// zoneFloor returns a zone's share of the floor.
func (b *Budget) zoneFloor(zone string) int {
	if r := b.release; r.Rolling.TopologyKey != "" && r.Desired > 0 {
		return r.Spec.Floor(r.Desired) * b.zones[zone].desired / r.Desired
	}
	return 0
}

// Spare returns how many more of a zone's serving nodes could leave the load balancer.
func (b *Budget) Spare(zone string) int {
	return min(b.all.serving-b.Floor(), b.zones[zone].serving-b.zoneFloor(zone))
}

// AboveFloor passes if enough nodes would serve without this one.
func (b *Budget) AboveFloor(n *release.Node) *gate.Wait {
	r, floor, serving, where := b.release, b.Floor(), b.all.serving, ""
	switch {
	case !n.Serving():
		return nil
	case b.Spare(n.Zone) > 0 && serving-b.unconfirmed > floor:
		return nil
	case b.Spare(n.Zone) > 0:
		return gate.For(v1alpha1.GateFloor, "%d of the %d serving nodes have yet to confirm that", b.unconfirmed, serving).
			StallsAfter(gate.CheckerPatience, v1alpha1.ReasonCheckerUnavailable, "their health checkers do not answer; "+r.CheckerAdvice())
	case serving > floor:
		floor, serving, where = b.zoneFloor(n.Zone), b.zones[n.Zone].serving, " in zone "+n.Zone
	case n.Displaced() && floor > r.Placed:
		return gate.For(v1alpha1.GateFloor, "revision %s selects %d of the %d nodes that served before, and %d must serve: correct its selector, affinity or tolerations, or lower minAvailableNodes",
			r.Status.UpdateRevision, r.Placed, r.PlacedBefore, floor).Stalls(v1alpha1.ReasonAtMinAvailable)
	}
	return gate.For(v1alpha1.GateFloor, "%d nodes serve%s and %d must: bring a node back, or lower minAvailableNodes", serving, where, floor).
		StallsAfter(r.LB.DetachTimeout(), v1alpha1.ReasonAtMinAvailable, "")
}

// TakeOut books a node that is about to be signalled.
func (b *Budget) TakeOut(n *release.Node) {
	if n.Serving() {
		b.all.serving--
		b.zones[n.Zone].serving--
	}
}
