package budget

import (
	"github.com/mumoshu/ingress-daemonset-controller/internal/gate"
	"github.com/mumoshu/ingress-daemonset-controller/internal/release"
)

// standInsAhead is how many nodes start a stand-in before a slot is free for them. Starting one takes about as long as
// replacing a pod, and each takes a proxy's room.
const standInsAhead = 2

// standIns counts the stand-ins during one turn.
type standIns struct {
	// places is how many more nodes of the queue may have one.
	places int
	// wanted counts those in the ledger, and all those too that are on their way out.
	wanted, all int
}

func (b *Budget) countStandIns() standIns {
	count := standIns{places: b.Free() + standInsAhead}
	for _, n := range b.release.Nodes {
		if n.Entry != nil && n.Entry.StandIn != "" {
			count.wanted++
		}
		if n.Entry != nil && n.Entry.StandIn != "" || len(n.StandIns) > 0 {
			count.all++
		}
	}
	return count
}

// StandInTurn passes if a node has a stand-in or may start one. Call it once for each node of the queue, in order.
func (t *Turn) StandInTurn(n *release.Node) *gate.Wait {
	r, count := t.budget.release, &t.standIns
	switch count.places--; {
	case n.Entry.StandIn != "":
		return nil
	case t.restarts != nil:
		return t.restarts
	case r.NeedsCanary() && !t.budget.MayExpose(n):
		return behind("the canary goes first")
	case count.wanted > 0 && !r.Status.Handover.Tested:
		return behind("the first stand-in has yet to pass its checks")
	case count.all > 0 && r.Limits.QuotaIsTight():
		return behind("the namespace's quota may have room for only one stand-in at a time")
	case count.places < 0:
		return behind("other nodes go first")
	}
	count.wanted, count.all = count.wanted+1, count.all+1
	return nil
}
