package path

import (
	"cmp"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/budget"
	"github.com/mumoshu/ingress-daemonset-controller/internal/gate"
	"github.com/mumoshu/ingress-daemonset-controller/internal/prepare"
	"github.com/mumoshu/ingress-daemonset-controller/internal/release"
)

// Mover moves the nodes of one reconcile.
type Mover struct {
	release *release.Release
	budget  *budget.Budget
	checks  *prepare.Checks
	permits map[*release.Node]Permit
	// witness is a serving node whose traffic is watched for the sake of those in flight, if one of them needs that.
	witness       *release.Node
	witnessNeeded bool
}

// Permit is what may be done to a node once the ledger is stored. It lasts for one reconcile.
type Permit struct {
	// Replace and Vacate permit touching the pods. They are given only while the gates hold (promise 1).
	Replace, Vacate bool
	// Fence means that the Deployment, or the DaemonSet's pod, must change, to void an earlier reconcile's permit.
	Fence bool
	// Watch asks for the node's traffic to be counted.
	Watch bool
}

// flight is one node while it is being moved.
type flight struct {
	*Mover
	*release.Node
	permit Permit
	// turn and preparations are for a node in Preparing.
	turn         *budget.Turn
	preparations []prepare.Check
}

// NewMover returns a Mover that has moved no node.
func NewMover(r *release.Release, b *budget.Budget, checks *prepare.Checks) *Mover {
	return &Mover{release: r, budget: b, checks: checks, permits: map[*release.Node]Permit{}}
}

// Permit returns what may be done to a node.
func (m *Mover) Permit(n *release.Node) Permit {
	permit := m.permits[n]
	permit.Watch = permit.Watch || n.Detaches() || n == m.witness && m.witnessNeeded
	return permit
}

// Continue moves each node in flight as far as its gates allow.
func (m *Mover) Continue() {
	for _, n := range m.release.Nodes {
		if n.InFlight() && n.Abandoned() {
			n.Entry = nil
		} else if n.InFlight() {
			m.advance(&flight{Mover: m, Node: n})
		}
	}
}

// Start puts the nodes that are next into the ledger, in order, and moves those on that the turn admits.
func (m *Mover) Start(turn *budget.Turn) (queue []*release.Node) {
	candidates, lookAhead := m.budget.Order(), false
	if len(candidates) > 0 {
		last, _ := Choose(m.release, candidates[len(candidates)-1])
		lookAhead = last != v1alpha1.PathInPlace
	}
	next := map[*release.Node]bool{}
	for _, c := range m.budget.Next(candidates, lookAhead) {
		Enter(m.release, c)
		queue, next[c.Node] = append(queue, c.Node), true
	}
	for _, n := range m.release.Nodes {
		if n.In(v1alpha1.NodePreparing) && !next[n] {
			n.Entry = nil
		}
	}
	for _, n := range queue {
		m.advance(&flight{Mover: m, Node: n, turn: turn, preparations: Preparations(n.Entry.Path, n.Entry.Cause)})
	}
	return queue
}

// Enter gives a candidate its entry in Preparing, or brings that up to date.
func Enter(r *release.Release, c budget.Candidate) {
	if c.Entry == nil {
		c.Entry = &v1alpha1.NodeStatus{Name: c.Name, UID: c.Object.UID, Phase: v1alpha1.NodePreparing}
	}
	entry, revision := c.Entry, ""
	if c.Cause == v1alpha1.CauseUpdate {
		revision = c.Target.Name()
	}
	if revision != entry.Revision {
		entry.StandIn, entry.NoStandIn = "", ""
	}
	entry.Cause, entry.Revision, entry.Countdown = c.Cause, revision, 0
	if entry.Path, _ = Choose(r, c); !c.HandsOver() {
		entry.StandIn = ""
	}
}

func (m *Mover) advance(f *flight) {
	if f.permit = m.permits[f.Node]; f.InFlight() {
		f.followCause()
	}
	for f.InFlight() || f.Entry != nil && f.turn != nil {
		gates := tables[f.Entry.Path][f.Entry.Phase].gates
		if f.InFlight() && !f.Reachable() {
			gates = func(f *flight) (outcome, *gate.Wait) { return f.awaitNode("it is NotReady") }
		}
		result, w := gates(f)
		if w != nil {
			m.release.Record(f.Node.Node, w)
			f.notePermit()
			break
		}
		f.move(result)
	}
	m.permits[f.Node] = f.permit
}

// move is the one place where a node changes its phase.
func (f *flight) move(result outcome) {
	entry := f.Entry
	next, listed := tables[entry.Path][entry.Phase].next[result]
	switch {
	case !listed:
		panic(fmt.Sprintf("the path %s has no outcome %s in the phase %s", entry.Path, result, entry.Phase))
	case next == done:
		f.notePace()
		fallthrough
	case next == requeued:
		f.Entry = nil
		return
	case result == standInFailed:
		*entry = v1alpha1.NodeStatus{Name: entry.Name, UID: entry.UID, Cause: entry.Cause, Revision: entry.Revision, NoStandIn: "its stand-in stopped serving once it had clients"}
	case next == v1alpha1.NodeDetaching:
		f.signal()
	case entry.Phase == v1alpha1.NodePreparing:
		entry.Times.Started = f.release.Stamp()
	case result != released && f.Detaches():
		entry.Times.Detached = cmp.Or(entry.Times.Detached, f.release.Stamp())
	}
	if result == released || result == calledOff {
		entry.Cause, entry.Revision = v1alpha1.CauseUpdate, ""
	}
	entry.Phase, entry.WaitingFor = next, ""
	entry.Times.Replacing, entry.Times.Released, entry.Times.Rising = nil, nil, nil
}

// notePermit records that this reconcile may take the node's pods, or has a permit that lapsed unused made void.
func (f *flight) notePermit() {
	if permit := f.Workload.Permit(); permit != 0 && (f.permit.Replace && f.Recreates() || f.permit.Vacate && f.Replicas() > 0) {
		f.Entry.PermittedGeneration = permit
	} else {
		f.permit.Fence = f.Workload.PermitOutstanding()
	}
}

func (f *flight) notePace() {
	times := f.Entry.Times
	if !f.Entry.Slot || f.Entry.Revision == "" || times.Started == nil {
		return
	}
	since := func(moment *metav1.MicroTime) int64 { return f.release.Now.Sub(moment.Time).Milliseconds() }
	last := ptr.Deref(f.release.Status.Pace, v1alpha1.Pace{})
	if last.Revision != f.Entry.Revision {
		last.Nodes = 0
	}
	mean := func(before, now int64) int64 { return (last.Nodes*cmp.Or(before, now) + now) / (last.Nodes + 1) }
	pace := &v1alpha1.Pace{Revision: f.Entry.Revision, Nodes: last.Nodes + 1, SlotMilliseconds: mean(last.SlotMilliseconds, since(times.Started))}
	if times.Convinced != nil && times.Dropped != nil && times.Released != nil {
		pace.OutMilliseconds = mean(last.OutMilliseconds, since(times.Convinced))
		pace.DetachedMilliseconds = mean(last.DetachedMilliseconds, since(times.Convinced)-since(times.Released))
	}
	if times.Rising != nil {
		pace.RiseMilliseconds = max(1, since(times.Rising))
	}
	f.release.Status.Pace = pace
}
