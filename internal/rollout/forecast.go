package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/fleet"
)

// assumedStart is how long a pod is taken to need until a node has been timed.
const assumedStart = 10 * time.Second

// forecaster walks a planner through a whole rollout, taking every gate to open in its time.
type forecaster struct {
	*planner
	Outlook
	// wave holds the nodes that are taken to be in flight, and waves counts those before it.
	wave  []*node
	waves int
	// stuck counts the slots that no wave gives back.
	stuck int
}

// Forecast says what Plan will do with a snapshot over all its passes. It decides nothing by rules of its own.
func Forecast(snapshot *fleet.Snapshot, now time.Time) Outlook {
	spec := &snapshot.Set.Spec
	if spec.Unreadable != "" {
		return Outlook{Concerns: []Concern{{v1alpha1.ReasonInvalidSpec, plain(snapshot.Problem)}}}
	}
	p := newPlanner(snapshot, now)
	if !p.failed() && p.placed > 0 {
		p.letGoOfRetained()
	}
	f := &forecaster{planner: p, stuck: p.slots, Outlook: Outlook{
		From: p.status.CurrentRevision, To: p.status.UpdateRevision,
		Desired: p.desired, Budget: p.budget(), Floor: p.floor(), Measured: p.status.Pace != nil,
	}}
	if p.needsCanary() && !p.failed() {
		f.Canary = p.rolling.Canary
	}
	for _, describe := range []func(*planner) *state{unusableSpec, portTrouble, stoppedRollout} {
		if s := describe(p); s != nil {
			f.worry(s.reason, s.message)
		}
	}
	queued, rest := f.startAtOnce(f.finishFlights())
	for _, n := range f.inOrder(queued) {
		f.takeTurn(n)
	}
	f.endWave()
	f.Steps = append(f.Steps, rest...)
	if !slices.ContainsFunc(f.Steps, func(step Step) bool { return step.Canary }) && p.status.Canary == nil {
		f.Canary = nil
	}
	if f.Canary != nil {
		bake := f.Canary.Bake()
		if baking := p.status.Canary; baking != nil {
			bake = max(0, bake-now.Sub(baking.Since.Time))
		}
		f.Duration += bake
	}
	f.Questions = p.questions
	return f.Outlook
}

// letGoOfRetained looks ahead to when the revision has proved itself, and the nodes that it does not select are removed.
func (p *planner) letGoOfRetained() {
	for _, n := range p.nodes {
		if n.retained {
			n.Selected, n.retained, n.target = false, false, nil
			p.desired--
		}
	}
	p.count()
}

// worry keeps the first concern of each reason: a thousand nodes would repeat it.
func (f *forecaster) worry(reason, message string) {
	if !slices.ContainsFunc(f.Concerns, func(c Concern) bool { return c.Reason == reason }) {
		f.Concerns = append(f.Concerns, Concern{reason, plain(message)})
	}
}

// finishFlights puts the ledger's moving nodes into the first wave, and returns all the others.
func (f *forecaster) finishFlights() (others []*node) {
	for _, n := range f.nodes {
		if n.inFlight() && n.entry.Slot {
			f.stuck--
		}
		if f.reassess(n); !n.inFlight() || n.entry.WaitingFor == v1alpha1.GateRelease && n.parked() {
			others = append(others, n)
			continue
		}
		step := f.stepOf(n)
		step.InFlight, step.Why = true, "it is "+string(n.entry.Phase)
		if n.entry.Cause == v1alpha1.CauseUpdate && n.target != nil && !n.target.Same(cmp.Or(f.frozen(n), n.Running)) {
			step.Then = n.target.Name()
		}
		f.join(n, step)
	}
	return others
}

// startAtOnce records what needs no turn. It returns the nodes that queue, and the steps of those that are left alone.
func (f *forecaster) startAtOnce(nodes []*node) (queued []*node, rest []Step) {
	var starting time.Duration
	for _, n := range nodes {
		step := Step{Node: n.Name, Zone: n.zone}
		creates := n.Selected && n.Deployment == nil && f.Problem == "" && !f.Deleting() && n.Conflict == ""
		if creates && len(n.Adopted) > 0 {
			// The first pass gives the node an idle Deployment, and it is outdated from then on.
			idle := *n.Node
			idle.Deployment, idle.Running = &appsv1.Deployment{}, f.firstVariant(n)
			n.Node, creates = &idle, false
		}
		switch {
		case !n.Selected && n.Deployment == nil && len(n.Pods) == 0:
			continue
		case f.abandoned(n):
			step.Action, step.Why = ActionRemove, "it has no pod left to protect"
		case creates:
			step, starting = f.create(n), assumedStart+f.spec.MinReadySeconds.Duration()
		case !n.inFlight() && f.causeToStart(n) != "":
			queued = append(queued, n)
			continue
		default:
			step.Action, step.Why = f.atRest(n)
		}
		if step.Action == ActionSkip || step.Action == ActionKeep {
			rest = append(rest, step)
		} else {
			f.Steps = append(f.Steps, step)
		}
	}
	f.Duration += starting
	return queued, rest
}

func (f *forecaster) create(n *node) Step {
	step := Step{Node: n.Name, Zone: n.zone, Action: ActionCreate, Why: n.skipped}
	first := f.firstVariant(n)
	switch {
	case first == nil && n.target == nil:
		step.Action, step.Why = ActionSkip, "no revision is known to work on it"
		return step
	case first == nil:
		first, step.Why = n.target, "once the revision has proved itself"
	case n.target != nil && !first.Same(n.target):
		step.Then, step.Why = n.target.Name(), "on the last good revision first, and is updated from there"
	}
	step.Revision = first.Name()
	if n.eligible() {
		f.putIn(n)
	}
	if n.target != nil {
		f.pass(n, preflight)
	}
	return step
}

func (f *forecaster) atRest(n *node) (Action, string) {
	due := n.outdated() || f.leaving(n)
	switch {
	case n.inFlight():
		return ActionSkip, "it is " + n.entry.Message
	case n.skipped != "":
		return ActionSkip, n.skipped
	case f.Problem != "":
		return ActionSkip, "the spec cannot be acted on"
	case !n.Selected && f.desired == 0:
		return ActionSkip, "no node is selected, so none is removed"
	case !n.Reachable():
		return ActionSkip, "it is NotReady"
	case due && f.status.Halt != nil, f.failed() && !n.runs(n.Update):
		return ActionSkip, "the rollout has stopped"
	case due:
		return ActionSkip, "the set is paused"
	case n.Replicas() != f.podsFor(n, n.Running):
		return ActionScale, fmt.Sprintf("from %d to %d pods", n.Replicas(), f.podsFor(n, n.Running))
	}
	return ActionKeep, ""
}

// inOrder has enqueue itself sort the nodes, a ledger's worth at a time.
func (f *forecaster) inOrder(nodes []*node) []*node {
	p := *f.planner
	p.nodes, p.slots = nodes, -len(nodes) // With a slot for each, only the ledger's size holds any back.
	for len(p.nodes) > 0 {
		p.enqueue()
		p.nodes = slices.DeleteFunc(p.nodes, func(n *node) bool { return n.entry != nil })
	}
	// Those that a revision displaces go last, since it has to prove itself first.
	slices.SortStableFunc(p.queue, func(a, b *node) int { return cmp.Compare(count(a.displaced()), count(b.displaced())) })
	return p.queue
}

func (f *forecaster) stepOf(n *node) Step {
	step := Step{Node: n.Name, Zone: n.zone, Action: ActionDetach, Revision: n.entry.Revision, Path: n.entry.Path}
	switch n.entry.Cause {
	case v1alpha1.CauseUpdate:
		step.Action, step.Why = ActionUpdate, f.whyThisPath(n)
	case v1alpha1.CauseRemoval:
		step.Action, step.Why = ActionRemove, "it is no longer selected"
	case v1alpha1.CauseDeletion:
		step.Action, step.Why = ActionRemove, "the set is being deleted"
	case v1alpha1.CauseHold:
		step.Why = "it is held"
	case v1alpha1.CauseEviction:
		step.Why = "its pod is being evicted"
	case v1alpha1.CauseAutoscaler:
		step.Why = "an autoscaler is deleting it"
	}
	return step
}

func (f *forecaster) whyThisPath(n *node) string {
	switch path, why := f.choosePath(n); {
	case !n.HasReadyPod():
		return "it has no ready pod, so it takes no slot"
	case why != "":
		return why
	case path == v1alpha1.PathInPlace:
		return "a ready pod remains throughout"
	case f.rolling.AsksForDetach():
		return "maxUnavailableNodes is above 0"
	}
	return "a detach annotation is configured"
}
