package rollout

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/fleet"
	"github.com/mumoshu/ingress-daemonset-controller/internal/render"
	"github.com/mumoshu/ingress-daemonset-controller/internal/revision"
)

// roomFound asks whether a pod that needs more than the one that runs would be scheduled once that has gone.
func roomFound(p *planner, n *node) *wait {
	if p.failed() || !n.target.ChangeFrom(n.Running).Room {
		return nil
	}
	question := &fleet.Preflight{Variant: n.target, Node: n.Name, CheckerPod: render.CheckerPod(p.Snapshot), Room: p.podsFor(n, n.target)}
	for _, pod := range slices.Concat(n.Pods, n.Adopted, n.PrePulls) {
		question.Leaving = append(question.Leaving, pod.Name)
	}
	return p.askPreflight("room/"+n.Name+"/"+n.target.Name()+"/"+n.target.Overrides, question)
}

// reserveRoom taints a node whose old pod is about to free room that another pod waits for. The scheduler would give
// it to that one, which has waited longer, and the node would be left with no proxy. It says what is still to be done,
// or returns "".
func (p *planner) reserveRoom(n *node) string {
	entry := n.entry
	if variant := cmp.Or(p.frozen(n), n.Running); entry.Cause != v1alpha1.CauseUpdate || variant == nil || len(variant.Requests()) == 0 {
		return ""
	}
	if !entry.Reserved {
		answer, answered := p.ask(fleet.Question{ID: "pending-pods", Lane: "pending-pods", PendingPods: true})
		if !answered {
			return "the API server is being asked whether other pods wait for room"
		}
		entry.Reserved = !answer.OK || slices.ContainsFunc(answer.Pods, func(pod corev1.Pod) bool { return revision.CouldStartOn(&pod, n.Object) })
	}
	if entry.Reserved && !fleet.ReservedMark.On(n.Object) {
		return "the Node is being tainted " + v1alpha1.ReservedTaint + ", so that no waiting pod takes the proxy's room"
	}
	return ""
}
