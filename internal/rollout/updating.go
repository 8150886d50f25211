package rollout

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/fleet"
	"github.com/mumoshu/ingress-daemonset-controller/internal/revision"
)

// updating replaces the pods, if the entry names a revision that they do not run, and waits for them.
func (p *planner) updating(n *node) *wait {
	entry := n.entry
	p.retarget(n)
	variant := p.frozen(n)
	pending := variant != nil && (!n.Running.Same(variant) || slices.ContainsFunc(n.Adopted, fleet.Live))
	if barred := cmp.Or(variant, n.Running); barred != nil && barred.BarredBy(n.Object) != "" && (pending || p.podsAvailable(n) != nil) {
		return p.awaitNode(n, "no new pod can start under its taint "+barred.BarredBy(n.Object))
	}
	if entry.Path == v1alpha1.PathInPlace {
		if w, moved := p.stayInPlace(n, variant, pending); w != nil || moved {
			return w
		}
	} else if pending = pending || n.crowded(); pending && n.HasReadyPod() && p.detachGates(n) != nil {
		p.detach(n) // All the gates hold together when the pods are touched, however long ago they first passed.
		return nil
	}
	n.replace = pending
	if w := p.awaitPods(n, variant); w != nil {
		entry.Slot = entry.Slot && !n.waived
		return w
	}
	if entry.Path == v1alpha1.PathDetach {
		return p.attach(n)
	}
	p.finish(n)
	return nil
}

func (p *planner) awaitPods(n *node, variant *revision.Variant) *wait {
	entry := n.entry
	if variant != nil && !n.Running.Same(variant) {
		entry.Times.Replacing = nil
		return waiting(v1alpha1.GatePods, "its Deployment is being set to revision %s", variant.Name())
	}
	if entry.Revision == "" && slices.ContainsFunc(n.Adopted, fleet.Answering) {
		return nil // It goes back in with the pods that it had.
	}
	old := oldPodsGone(p, n)
	if old != nil && entry.Path == v1alpha1.PathDetach && entry.Revision != "" {
		entry.Times.Replacing = nil
		return old // The deadline starts when the old pods are gone, however long their grace period.
	}
	w := newPods(p, n)
	if w == nil {
		return old
	}
	p.stampOnce(&entry.Times.Replacing)
	if why := p.explainFailure(n); why != "" {
		return waiting(v1alpha1.GatePods, "%s", why).stalls(v1alpha1.ReasonPodsNotReady)
	}
	return w
}

// stayInPlace turns an update in place into a detach where it turns out that no ready pod would remain.
func (p *planner) stayInPlace(n *node, variant *revision.Variant, pending bool) (w *wait, moved bool) {
	clash := pending && bindsNode(variant, n.Running) != ""
	if !clash && !n.crowded() {
		return nil, false
	}
	if !p.Signals.Any() && n.HasReadyPod() {
		if clash {
			n.entry = nil // It queues again, and is told there what it lacks.
		}
		return nil, clash
	}
	if n.HasReadyPod() && !n.entry.Slot {
		return nil, false
	}
	if w := p.firstClosed(n, []precondition{aboveFloor, watchingToEscalate}); w != nil {
		return w, false
	}
	p.freeze(n)
	p.detach(n)
	return nil, true
}

// watchingToEscalate lets the checker measure the traffic first, as Preparing would have.
func watchingToEscalate(p *planner, n *node) *wait {
	n.escalating = true
	return checkerWatching(p, n)
}

// crowded reports whether a surge pod finds no room, and the Deployment may not make any by removing an old one.
func (n *node) crowded() bool {
	if n.Deployment == nil {
		return false
	}
	rolling := n.Deployment.Spec.Strategy.RollingUpdate
	return rolling != nil && rolling.MaxUnavailable.IntValue() == 0 &&
		slices.ContainsFunc(n.Pods, func(pod *corev1.Pod) bool { return fleet.Live(pod) && !n.isNew(pod) }) &&
		slices.ContainsFunc(n.Pods, func(pod *corev1.Pod) bool {
			return n.isNew(pod) && fleet.PodCondition(pod, corev1.PodScheduled).Reason == corev1.PodReasonUnschedulable
		})
}
