package release

import (
	"cmp"
	"fmt"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/gate"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
)

// Fallback returns the revision before the last good one, for as long as that is on probation, or "".
func (r *Release) Fallback() string {
	probation := r.Status.Probation
	if probation == nil || probation.Revision != r.Status.CurrentRevision || r.Reached(probation.Since.Add(r.Rolling.Probation())) {
		return ""
	}
	return probation.Fallback
}

func runsLastGood(n *Node) bool {
	return n.judged() && n.Running.Name() == n.release.Status.CurrentRevision
}

// judgeProbation takes the title of last good revision back from one that crashes soon after its rollout. The revision
// before is on no probation, so a crash that both have moves the fleet once and not to and fro.
func (r *Release) judgeProbation() {
	fallback := r.Fallback()
	if r.History.Named(fallback) == nil {
		return
	}
	n := r.Find(func(n *Node) bool {
		return runsLastGood(n) && n.Workload.CrashLoop() != nil && !ofTheExitGuard(n.Workload.CrashLoop())
	})
	if n == nil {
		return
	}
	if crash := n.Workload.CrashLoop(); !r.Changing() {
		r.failOn(n, model.DescribePod(crash.Pod)+", within probationSeconds of its rollout", crash)
	}
	if !r.readingLog {
		n.Suspect, r.Status.CurrentRevision, r.Status.Probation = true, fallback, nil
	}
}

// Restarts holds a rollout while a pod that it has made may be about to crash again, and a rollback while the revision
// that it leads to crashes too. Either would only spread the fault.
func (r *Release) Restarts() *gate.Wait {
	if r.Failed() {
		if n := r.LastGoodCrashesOn(); n != nil {
			return gate.For(v1alpha1.GateRestarts, "the last good revision crashes too, on %s, so no serving node goes back to it", n.Name).EndsWith(gate.APerson)
		}
		if n := r.Find(triesLastGood); n != nil {
			return gate.For(v1alpha1.GateRestarts, "%s has yet to show that the last good revision still works", n.Name).EndsWith(gate.AnotherWait)
		}
		return nil
	}
	for _, n := range r.Nodes {
		if !n.judged() || !n.OnTrial() {
			continue
		}
		for _, pod := range n.Pods {
			if crash, until := model.Restart(pod, r.Now); crash != nil && n.Workload.IsNew(pod) {
				exited := fmt.Sprintf("container %s of the new pod %s on %s has exited", crash.Container.Name, pod.Name, n.Name)
				if r.Clock.Set(until); until.IsZero() {
					return gate.For(v1alpha1.GateRestarts, "%s, and has yet to run again", exited).EndsWith(gate.AnotherWait)
				}
				return gate.For(v1alpha1.GateRestarts, "%s, and must now stay up", exited).Until(until, r.Now)
			}
		}
	}
	return nil
}

// triesLastGood reports whether a node that does not serve is on its way back from a revision whose pods failed. It costs
// nothing to let that one go first.
func triesLastGood(n *Node) bool {
	if failure := n.release.Status.Failure; failure == nil || failure.Reason != v1alpha1.ReasonRevisionFailed || !n.judged() || n.HasReadyPod() {
		return false
	}
	if n.OnTrial() {
		return n.Workload.CrashLoop() != nil
	}
	return n.In(v1alpha1.NodeUpdating) && n.PodsFailed() == ""
}

// LastGoodCrashesOn returns a node that shows the last good revision to crash as well, or nil: one that is being put
// back on it, or one of half the nodes that run it. A single node at rest may have a fault of its own.
func (r *Release) LastGoodCrashesOn() (first *Node) {
	var running, crashing int
	for _, n := range r.Nodes {
		if !runsLastGood(n) {
			continue
		}
		if running++; n.Workload.CrashLoop() == nil {
			continue
		}
		if r.Failed() && n.In(v1alpha1.NodeUpdating) {
			return n
		}
		crashing, first = crashing+1, cmp.Or(first, n)
	}
	if 2*crashing < running {
		return nil
	}
	return first
}
