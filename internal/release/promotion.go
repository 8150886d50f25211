package release

import "github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"

// NeedsCanary is false for a first revision, which has nothing to fall back on, and for one known to be good or promoted.
func (r *Release) NeedsCanary() bool {
	return r.Rolling.Canary != nil && r.Status.CurrentRevision != "" && !r.Trusted() && !r.Status.PastCanary() && r.Update != nil && !r.Update.Good()
}

// Promote lets the update revision go beyond its first nodes once it has served there, and passed its canary.
func (r *Release) Promote() {
	if r.Trusted() || r.Failed() || r.Problem != "" || r.Deleting() {
		return
	}
	var working, unchanged []*Node
	candidates := 0
	for _, n := range r.Nodes {
		switch {
		case !n.judged():
		case n.OnTrial() && !n.InFlight() && n.Out == "" && n.NotWorking() == "" && n.seenToServe():
			working = append(working, n)
		case n.Exposed() || n.Outdated():
			candidates++
		case n.Runs(n.Update) && n.Out == "":
			unchanged = append(unchanged, n)
		}
	}
	// A revision that only takes a pool away replaces no pod, and the nodes that stay are all that there is to judge.
	if len(working)+candidates == 0 && r.Find((*Node).Displaced) != nil {
		working = unchanged
	}
	if len(working) == 0 || r.Restarts() != nil || r.NeedsCanary() && len(working) < r.Rolling.Canary.Size() && candidates > 0 {
		r.Status.Canary = nil
		return
	}
	if r.NeedsCanary() {
		r.Canary = bake(r, working[:min(len(working), v1alpha1.MaxNodesInFlight)])
	}
	if r.Failed() {
		r.setTargets()
	} else if r.Canary == nil {
		r.Status.ProvenRevision, r.Status.Canary = r.Status.UpdateRevision, nil
	}
}

// seenToServe reports whether the node's checker, if it has one, has found the node's own pods fit for traffic. They may
// have come outside any update, as a DaemonSet's do.
func (n *Node) seenToServe() bool {
	report := n.LastReport()
	return !n.hasChecker() || n.CheckerUp() && report.Verdict == v1alpha1.VerdictServing && len(n.DivertedTo()) == 0 && checkerSeesPods(n, report)
}

// Complete makes the update revision the last good one once every node that can show it does.
func (r *Release) Complete() {
	if r.Failed() || r.Problem != "" || r.Deleting() || !r.Changing() {
		return
	}
	first, working, lagging := r.Status.CurrentRevision == "", false, false
	for _, n := range r.Nodes {
		works := n.judged() && !n.Displaced() && n.Runs(n.Update) && !n.InFlight() && n.NotWorking() == "" && (first || r.Trusted() || !n.OnTrial())
		working, lagging = working || works, lagging || !works && (n.judged() || n.Displaced())
	}
	if working && (first || !lagging) {
		if !first {
			r.Status.Probation = &v1alpha1.Probation{Revision: r.Status.UpdateRevision, Fallback: r.Status.CurrentRevision, Since: *r.Stamp()}
		}
		r.Status.CurrentRevision, r.Status.Canary = r.Status.UpdateRevision, nil
	}
}
