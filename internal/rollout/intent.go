package rollout

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/fleet"
	"github.com/mumoshu/ingress-daemonset-controller/internal/render"
)

// intents spells out what follows from the ledger, for every node on which the set has or wants anything.
func (p *planner) intents() []fleet.Intent {
	intents := make([]fleet.Intent, 0, p.desired)
	for _, n := range p.nodes {
		present := !p.abandoned(n) && (n.Selected || n.Deployment != nil || len(n.Pods) > 0)
		if !present && !n.hasRemains(p.Owner) {
			continue
		}
		intents = append(intents, fleet.Intent{Node: n.Node, Present: present})
		intent := &intents[len(intents)-1]
		if present {
			p.fill(intent, n)
		}
		intent.Backend = p.nextBackend(n, intent)
		if !intent.Present && intent.Backend != nil && (intent.Backend.State == v1alpha1.BackendDeregistered || p.givenUpOnDriver()) {
			intent.Backend = nil
		}
	}
	return intents
}

func (n *node) hasRemains(owner string) bool {
	return n.Deployment != nil || n.Mailbox != nil || len(n.PrePulls) > 0 || n.Object != nil && fleet.MarkedBy(n.Object, owner)
}

// givenUpOnDriver lets a set go whose driver went first, as it does when their namespace is deleted.
func (p *planner) givenUpOnDriver() bool {
	return p.Deleting() && p.reached(p.Set.DeletionTimestamp.Add(p.lb.MinDetachSeconds.Duration()+p.lb.DetachTimeout()))
}

func (p *planner) fill(intent *fleet.Intent, n *node) {
	intent.Frozen = p.Problem != "" || p.Deleting() || n.Conflict != ""
	intent.Checker = p.needsChecker(n)
	intent.WatchTraffic = intent.Checker && (p.watches(n) || n == p.witness && p.witnessNeeded)
	if !n.repull {
		intent.PrePull = p.toPull(n)
	}
	intent.Path, intent.Fence = v1alpha1.PathDetach, n.fence
	if n.entry != nil {
		intent.Path, intent.Countdown, intent.SlotExpected = n.entry.Path, n.entry.Countdown, n.slotExpected
	}
	if n.signalled() {
		intent.Signals = n.entry.Signals
	}
	switch {
	case n.replace:
		intent.Template = cmp.Or(p.frozen(n), n.Running)
		intent.RemoveAdopted = n.entry.Path == v1alpha1.PathDetach || n.Running.Same(intent.Template) && p.podsAvailable(n) == nil
	case n.Deployment == nil && !intent.Frozen && (n.Selected || n.Running != nil):
		if intent.Template = p.firstVariant(n); n.entry == nil && !intent.Template.BindsNode() {
			intent.Path = v1alpha1.PathInPlace
		}
	}
	intent.Replicas, intent.Resync = p.replicas(n, intent), p.resync(n)
	intent.Verify = p.verification(n, intent)
	intent.Reserved = n.signalled() && n.entry.Reserved && n.entry.Cause == v1alpha1.CauseUpdate
	if intent.Template != nil {
		intent.CheckerPod = render.CheckerPod(p.Snapshot)
	}
	if intent.Template == nil || n.Running.Same(intent.Template) {
		if intent.Rejected = p.rejectionPaused(n); intent.Rejected != "" {
			intent.Replicas = 0
		}
	}
}

// resyncPeriod is how often the Deployment controller is asked again, in case its cache was behind ours.
const resyncPeriod = 5 * time.Second

// resync gets a Deployment past a finished pod that a finalizer keeps. Kubernetes starts the new pods when the last old
// one is deleted, and that may never happen.
func (p *planner) resync(n *node) string {
	kept := slices.ContainsFunc(n.Finished, func(pod *corev1.Pod) bool { return len(pod.Finalizers) > 0 })
	if !kept || len(n.Pods) > 0 || n.Replicas() == 0 || n.replicaFailure() != nil {
		return ""
	}
	period := p.now.Truncate(resyncPeriod)
	p.reached(period.Add(resyncPeriod))
	return clock(period)
}

// replicas never takes a Deployment to zero unless the gates hold, but leaves one there that has reason to be.
func (p *planner) replicas(n *node, intent *fleet.Intent) int32 {
	idle := n.Replicas() == 0 && (n.Deployment != nil || !slices.ContainsFunc(n.Pods, fleet.Live))
	vacated := n.parked() && n.entry.Cause != v1alpha1.CauseHold
	occupied := len(n.Adopted) > 0 && (!n.replace || n.entry.Path == v1alpha1.PathDetach)
	switch {
	case n.vacate, idle && (vacated || occupied):
		return 0
	case intent.Frozen && !idle && intent.Template == nil:
		return n.Replicas()
	}
	return p.podsFor(n, cmp.Or(intent.Template, n.Running))
}

// needsChecker keeps a checker that the spec has given up for as long as a load balancer still depends on it.
func (p *planner) needsChecker(n *node) bool {
	if p.Problem != "" || p.Deleting() || n.Conflict != "" {
		return p.CheckerMark.On(n.Object)
	}
	return p.Signals.Checker || n.entry != nil && n.entry.Signals.Checker || len(n.LastReport().Probers) > 0 && len(n.Checkers) > 0
}

// toVerify names the nodes that this pass moves on, touches or clears away.
func (p *planner) toVerify() []Doubt {
	var doubts []Doubt
	inPlace := func(entry *v1alpha1.NodeStatus) bool { return entry == nil || entry.Path == v1alpha1.PathInPlace }
	for _, n := range p.nodes {
		clearing := n.Deployment != nil && p.abandoned(n)
		if n.suspect || n.replace || n.vacate && n.Replicas() > 0 || clearing || milestonesOf(n.entry) != milestonesOf(n.stored) {
			doubts = append(doubts, Doubt{n.Name, !n.suspect && !clearing && n.Object != nil && inPlace(n.entry) && inPlace(n.stored)})
		}
	}
	return doubts
}

// milestones are the parts of an entry that later steps rely on.
type milestones struct {
	phase                              v1alpha1.NodePhase
	cause                              v1alpha1.Cause
	revision                           string
	slot, signalled, dropped, released bool
}

func milestonesOf(entry *v1alpha1.NodeStatus) milestones {
	if entry == nil || entry.Phase == v1alpha1.NodePreparing {
		return milestones{}
	}
	times := entry.Times
	return milestones{entry.Phase, entry.Cause, entry.Revision, entry.Slot, times.Signalled != nil, times.Dropped != nil, times.Released != nil}
}

// undone reports whether a set that is being deleted may go, once these intents have been carried out.
func (p *planner) undone(intents []fleet.Intent) bool {
	return !slices.ContainsFunc(intents, func(intent fleet.Intent) bool {
		if intent.Node.Orphaned && intent.Present {
			return intent.Backend != nil && intent.Backend.State == v1alpha1.BackendRegistering && !p.givenUpOnDriver()
		}
		return intent.Present || intent.Backend != nil
	})
}
