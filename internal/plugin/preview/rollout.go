package preview

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/budget"
	"github.com/mumoshu/ingress-daemonset-controller/internal/evidence"
	"github.com/mumoshu/ingress-daemonset-controller/internal/gate"
	"github.com/mumoshu/ingress-daemonset-controller/internal/ledger"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/path"
	"github.com/mumoshu/ingress-daemonset-controller/internal/prepare"
	"github.com/mumoshu/ingress-daemonset-controller/internal/release"
	"github.com/mumoshu/ingress-daemonset-controller/internal/status"
	"github.com/mumoshu/ingress-daemonset-controller/internal/text"
)

// assumedStart is how long a pod is taken to need until a node has been timed.
const assumedStart = 10 * time.Second

// Forecast says what a set will do from here. The order, the paths and the blockers are the planner's own.
func Forecast(snapshot *model.Snapshot, now time.Time) Rollout {
	if snapshot.Set.Spec.Unreadable != "" {
		return Rollout{Concerns: []Concern{{v1alpha1.ReasonInvalidSpec, text.Message(snapshot.Problem)}}}
	}
	r := release.New(ledger.NewDraft(snapshot, now))
	if !r.Failed() && r.Placed > 0 {
		r.LetGoOfRetained()
	}
	b := budget.New(r)
	out := Rollout{From: r.Status.CurrentRevision, To: r.Status.UpdateRevision, Desired: r.Desired, Budget: b.Size(), Floor: b.Floor()}
	for _, state := range status.Blockers(r) {
		out.worry(state.Reason, state.Message)
	}
	checks, moving := prepare.New(r, b), map[*release.Node]bool{}
	for _, n := range r.Nodes {
		if step, ok := startsAtOnce(r, b, n); ok {
			out.Steps, moving[n] = append(out.Steps, step), true
			if step.Action == ActionCreate && n.Target != nil {
				out.worryAbout(prepare.Preflight(checks, n))
			}
		}
	}
	queue := slices.DeleteFunc(b.Order(), func(c budget.Candidate) bool { return moving[c.Node] })
	for _, c := range queue {
		path.Enter(r, c)
		for _, check := range path.Preparations(c.Entry.Path, c.Cause) {
			out.worryAbout(check(checks, c.Node))
		}
		moving[c.Node] = true
	}
	for n := range moving {
		if n.Eligible() && !n.Parked() {
			n.Entry, n.Out, n.InBalancer = nil, "", true // It serves by the time that the queue depends on it.
		}
	}
	out.queue(r, budget.New(r), queue)
	for _, n := range r.Nodes {
		if !moving[n] && (n.Selected || n.Deployed() || len(n.Pods) > 0) {
			step := Step{Node: n.Name, Zone: n.Zone}
			step.Action, step.Why = atRest(r, n)
			out.Steps = append(out.Steps, step)
		}
	}
	out.estimate(r)
	out.Questions = slices.DeleteFunc(r.Questions(), func(question model.Question) bool { return question.Preflight == nil })
	return out
}

// worry keeps the first concern of each reason: a thousand nodes would repeat it.
func (o *Rollout) worry(reason, message string) {
	if !slices.ContainsFunc(o.Concerns, func(c Concern) bool { return c.Reason == reason }) {
		o.Concerns = append(o.Concerns, Concern{reason, text.Message(message)})
	}
}

func (o *Rollout) worryAbout(w *gate.Wait) {
	if w.Blocks() {
		o.worry(w.Stall(), w.Message)
	} else if w != nil && w.Gate == v1alpha1.GateAdoption {
		o.worry(v1alpha1.ReasonAwaitingAdoption, w.Message)
	}
}

// startsAtOnce returns the step of a node that needs no turn.
func startsAtOnce(r *release.Release, b *budget.Budget, n *release.Node) (step Step, ok bool) {
	step = Step{Node: n.Name, Zone: n.Zone}
	switch creates := n.Selected && !n.Deployed() && !r.Frozen(n.Node); {
	case n.Abandoned():
		step.Action, step.Why = ActionRemove, "it has no pod left to protect"
		return step, n.Deployed()
	case n.InFlight():
		cause := cmp.Or(b.ReasonToBeOut(n), v1alpha1.CauseUpdate)
		step.Action, step.Path, step.Revision, step.Why, step.Wave, step.InFlight = actions[cause].action, n.Entry.Path, n.Entry.Revision, "it is "+string(n.Entry.Phase), 1, true
		if cause == v1alpha1.CauseUpdate && n.Target != nil && !n.Target.Same(cmp.Or(n.Assigned(), n.Running)) {
			step.Then = n.Target.Name()
		}
		return step, cause == v1alpha1.CauseUpdate || n.Entry.WaitingFor != v1alpha1.GateRelease
	case creates && len(n.Adopted) > 0:
		// The first reconcile gives the node an idle Deployment, and it is outdated from then on.
		idle := *n.Node.Node
		idle.Deployment, idle.Running = &appsv1.Deployment{}, b.FirstVariant(n)
		n.Node.Node = &idle
	case creates:
		first := b.FirstVariant(n)
		step.Action, step.Why, step.Revision = ActionCreate, n.Skipped, cmp.Or(first, n.Target).Name()
		if first == nil {
			step.Why = "once the revision has proved itself"
		} else if n.Target != nil && !first.Same(n.Target) {
			step.Then, step.Why = n.Target.Name(), "on the last good revision first, and is updated from there"
		}
		return step, step.Revision != ""
	}
	return step, false
}

var actions = map[v1alpha1.Cause]struct {
	action Action
	why    string
}{
	v1alpha1.CauseUpdate:     {ActionUpdate, "a detach annotation is configured"},
	v1alpha1.CauseRemoval:    {ActionRemove, "it is no longer selected"},
	v1alpha1.CauseDeletion:   {ActionRemove, "the set is being deleted"},
	v1alpha1.CauseHold:       {ActionDetach, "it is held"},
	v1alpha1.CauseEviction:   {ActionDetach, "its pod is being evicted"},
	v1alpha1.CauseAutoscaler: {ActionDetach, "it is about to be deleted"},
}

// queue puts the candidates into waves as wide as the budget, the floor and the revision's trial allow.
func (o *Rollout) queue(r *release.Release, b *budget.Budget, queue []budget.Candidate) {
	// Those that a revision displaces go last, since it has to prove itself first.
	displaced := slices.DeleteFunc(slices.Clone(queue), func(c budget.Candidate) bool { return !c.Displaced() })
	queue = append(slices.DeleteFunc(queue, func(c budget.Candidate) bool { return c.Displaced() }), displaced...)
	trial, limited := b.Trial()
	wave, room, zone := 0, 0, ""
	if slices.ContainsFunc(o.Steps, func(step Step) bool { return step.InFlight }) {
		wave++
	}
	for _, c := range queue {
		step := Step{Node: c.Name, Zone: c.Zone, Action: actions[c.Cause].action}
		step.Path, step.Why = path.Choose(r, c)
		width, needsSlot := b.Free(), budget.NeedsSlot(c.Node, c.Cause)
		if needsSlot && step.Path == v1alpha1.PathDetach {
			if width = min(width, b.Spare(c.Zone)); width <= 0 && b.AboveFloor(c.Node) != nil {
				o.worry(v1alpha1.ReasonAtMinAvailable, c.Name+" cannot start: "+b.AboveFloor(c.Node).Message)
			}
		}
		if c.Cause != v1alpha1.CauseUpdate {
			b.TakeOut(c.Node)
		} else if step.Revision = c.Target.Name(); limited && trial > 0 && step.Revision == o.To {
			trial, step.Canary = trial-1, r.NeedsCanary()
		}
		if wave == 0 || needsSlot && (room <= 0 || c.Zone != zone) {
			wave, room, zone = wave+1, width, c.Zone
		}
		if needsSlot {
			room--
		}
		if limited && trial == 0 {
			room, limited = 0, false // The others wait until the revision has proved itself.
		}
		step.Wave, step.Why = wave, why(r, c, step)
		o.Steps = append(o.Steps, step)
	}
}

func why(r *release.Release, c budget.Candidate, step Step) string {
	switch {
	case c.Cause != v1alpha1.CauseUpdate:
	case !c.HasReadyPod():
		return "it has no ready pod, so it takes no slot"
	case step.Path == v1alpha1.PathInPlace:
		return "a ready pod remains throughout"
	case step.Path == v1alpha1.PathHandover:
		return "a stand-in serves meanwhile"
	case r.Rolling.AsksForDetach():
		return "maxUnavailableNodes is above 0"
	}
	return cmp.Or(step.Why, actions[c.Cause].why)
}

func atRest(r *release.Release, n *release.Node) (Action, string) {
	switch due := n.Outdated() || n.Leaving(); {
	case n.InFlight():
		return ActionSkip, "it is " + n.Entry.Message
	case n.Skipped != "":
		return ActionSkip, n.Skipped
	case r.Problem != "":
		return ActionSkip, "the spec cannot be acted on"
	case !n.Selected && r.Desired == 0:
		return ActionSkip, "no node is selected, so none is removed"
	case !n.Reachable():
		return ActionSkip, "it is NotReady"
	case due && r.Status.Halt != nil, r.Failed() && !n.Runs(n.Update):
		return ActionSkip, "the rollout has stopped"
	case due:
		return ActionSkip, "the set is paused"
	case n.Workload.Scaling():
		return ActionScale, fmt.Sprintf("from %d to %d pods", n.Replicas(), n.Workload.PodsFor(n.Running))
	}
	return ActionKeep, ""
}

// estimate takes each wave to last as long as the last rollout's nodes, if they took the same path. Otherwise it guesses.
func (o *Rollout) estimate(r *release.Release) {
	var waves int
	detaches, slot := false, assumedStart+r.Spec.MinReadySeconds.Duration()
	for _, step := range o.Steps {
		waves, detaches = max(waves, step.Wave), detaches || step.Path == v1alpha1.PathDetach
		if step.Action == ActionCreate {
			o.Duration = slot
		}
		if step.Canary || r.Status.Canary != nil {
			o.Canary = r.Rolling.Canary
		}
	}
	if pace := r.Status.Pace; pace != nil && detaches == (pace.OutMilliseconds > 0) {
		slot, o.Measured = pace.Slot(), true
	} else if n := r.Find((*release.Node).Serving); detaches && n != nil && r.Signals.Any() {
		probing := time.Duration(r.LB.Unhealthy()+r.LB.Healthy()) * evidence.SlowestInterval(n.LastReport())
		slot += cmp.Or(max(probing, 2*r.LB.MinDetach(r.Signals).Duration()), 2*evidence.BlindWait)
	}
	if o.Duration += time.Duration(waves) * slot; o.Canary != nil {
		o.Duration += o.Canary.Bake()
	}
}
