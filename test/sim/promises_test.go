package sim

import (
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
)

// aftermath is how long a disturbance may take to show at a load balancer and in a lagging cache.
const aftermath = 30 * time.Second

func (p *post) excuse() { p.excused, p.disturbedAt = true, p.w.now }

// reviewExcuse holds the rollout responsible for a node again once it has been well for a while.
func reviewExcuse(p *post) {
	if !p.excused || p.w.now.Sub(p.disturbedAt) < aftermath/2 {
		return
	}
	node := p.machine.node()
	if !p.machine.inTouch() || node.Spec.Unschedulable || len(node.Spec.Taints) > 0 || !p.selected() || node.Annotations[v1alpha1.HoldAnnotation] != "" ||
		!p.in() || !p.answers() || p.set() == nil || p.set().DeletionTimestamp != nil || slices.ContainsFunc(p.set().Status.Nodes, func(n v1alpha1.NodeStatus) bool { return n.Name == node.Name && n.Phase != v1alpha1.NodePreparing }) {
		p.disturbedAt = latest(p.disturbedAt, p.w.now.Add(-aftermath/2+5*time.Second))
		return
	}
	p.excused = false
}

func checkWrite(w *world, before, after client.Object) {
	for _, e := range w.edges {
		switch object := after.(type) {
		case *corev1.Pod:
			if old, _ := before.(*corev1.Pod); old != nil && e.isProxy(old) && model.Answering(old) && !model.Live(object) {
				checkNoLoss(e.posts[old.Spec.NodeName], old)
				if e.keeps && !w.stoppedByOthers(old) {
					checkDaemonPodDeleted(e, old)
				}
			}
		case *appsv1.Deployment:
			if old, _ := before.(*appsv1.Deployment); e.owns(object) && (old == nil || old.Annotations[v1alpha1.RevisionAnnotation] != object.Annotations[v1alpha1.RevisionAnnotation]) {
				checkBadRevisionStops(e, object)
			}
		case nil:
			if pod, _ := before.(*corev1.Pod); pod != nil && e.isStandIn(pod) {
				checkStandInGone(e.posts[nodeOf(pod)], pod)
			}
			if deployment, _ := before.(*appsv1.Deployment); deployment != nil && e.owns(deployment) {
				checkPlacementKept(e, deployment)
			}
		case *v1alpha1.IngressDaemonSet:
			if old, _ := before.(*v1alpha1.IngressDaemonSet); old != nil && e.name == object.Name {
				narrate(e, &old.Status, &object.Status)
				checkProof(e, &old.Status, &object.Status)
			}
		}
	}
}

// checkGuardedStop holds promise 1 whoever asked for the stop: when a hook returns, nothing sends to its pod.
func checkGuardedStop(p *post, s *stopping) {
	w, pod := p.w, get[*corev1.Pod](p.w, s.pod.Name)
	w.guardedStops, w.longestHold = w.guardedStops+1, max(w.longestHold, w.now.Sub(s.since))
	if pod == nil || !model.HeldByExitGuard(pod) || p.machine.off || p.isStandIn(pod) && !p.diverted() {
		return
	}
	if p.isEndpoint(s) && w.now.Sub(s.lastConnection) < 3*trafficGap && p.answers() {
		w.violate("promise 1: %s was stopped while kube-proxy sent to it", pod.Name)
	}
	if deleting := p.set() == nil || p.set().DeletionTimestamp != nil; deleting || len(p.running()) > 0 {
		return
	}
	for _, server := range p.servers {
		if server.in() && !server.deaf && !p.clientsGone {
			w.violate("promise 1: the exit guard let %s stop while the load balancer (%s) sent to %s", pod.Name, server.style, p.machine.name)
		}
	}
}

func requireNoDrift(e *edge) {
	e.w.t.Helper()
	for _, pod := range all(e.w, e.isProxy) {
		e.w.require(pod.Annotations[driftAnnotation] == "" || !model.Live(pod), "%s runs a template that someone else edited", pod.Name)
	}
}

// checkNoLoss holds promise 1 for the manager: when it takes a node's last ready pod, no load balancer sends to it. The
// exit guard is not to make up for that.
func checkNoLoss(p *post, pod *corev1.Pod) {
	set := p.set()
	if hasConnectionsFromBeforeTheSwitch(p) && !p.excused {
		p.w.violate("promise 1: %s was removed with connections open", pod.Name)
	}
	// Deleting a set does not wait for traffic, and a Node that is deleted has nobody left to tell.
	if p.answers() || p.machine.off || p.machine.node() == nil || p.w.stoppedByOthers(pod) || set == nil || set.DeletionTimestamp != nil {
		return
	}
	// A pod that starts just after the manager has found none is the exit guard's to protect, and checkGuardedStop's.
	if started := p.w.started[pod.UID]; pod.Annotations[v1alpha1.ExitGuardAnnotation] != "" && !started.Before(p.permittedAt) && p.w.now.Sub(p.permittedAt) < time.Second {
		return
	}
	for _, s := range p.servers {
		if s.in() && (s.style != nodePort || p.selected() && !p.excused) {
			p.w.violate("promise 1: %s, the last ready pod on %s, was removed while the load balancer (%s) sent to it", pod.Name, p.machine.name, s.style)
		}
		if p.w.now.Before(s.busyUntil) && !s.in() && !p.excused {
			p.w.violate("promise 1: %s was removed with connections open", pod.Name)
		}
	}
}

// checkBalancer holds promise 2, by the count of the load balancer that has just changed its mind.
func checkBalancer(p *post, changed *server) {
	if p.set() == nil || p.set().DeletionTimestamp != nil {
		return
	}
	if changed.in() {
		checkServes(p)
		return
	}
	var out []string
	serving, selected := 0, 0
	for _, m := range p.w.machines {
		other := p.posts[m.name]
		s := other.servers[slices.Index(p.servers, changed)]
		in := s.in()
		if !in && !other.excused {
			out = append(out, m.name)
		}
		if in || other.excused && s.risesUnseen() {
			serving++
		}
		if other.selected() && len(other.proxies()) > 0 {
			selected++
		}
	}
	if len(out) > p.widestBudget {
		p.w.violate("promise 2: %v are out of %s's load balancer, on a budget of %d", out, p.name, p.widestBudget)
	}
	calm := p.w.now.Sub(latest(p.w.lastDisturbed, p.lastEdited)) > aftermath && !slices.ContainsFunc(p.w.machines, func(m *machine) bool { return !m.inTouch() })
	if floor := p.spec.Floor(selected); calm && serving < floor && p.answers() {
		p.w.violate("promise 2: taking %s out leaves %d nodes in %s's load balancer, and %d must serve", p.machine.name, serving, p.name, floor)
	}
}

// risesUnseen is what promise 2 assumes away, for a node that had no traffic to wait for: the load balancer has seen
// healthyThreshold successes, wants more, and does not say so.
func (s *server) risesUnseen() bool {
	return s.style != stateCheck && !s.checks.Up() && s.checks.Health >= int(s.post.spec.LoadBalancer.Healthy())
}

// checkBadRevisionStops holds promise 3 for the images that can be found out before their node returns.
func checkBadRevisionStops(e *edge, written *appsv1.Deployment) {
	pod := &written.Spec.Template.Spec
	checkPortKept(e, written)
	if !e.foundOut(behaviourOf(pod)) {
		return
	}
	revision := written.Annotations[v1alpha1.RevisionAnnotation]
	reached := all(e.w, func(d *appsv1.Deployment) bool {
		return e.owns(d) && d.Annotations[v1alpha1.RevisionAnnotation] == revision && !exempt(e.posts[d.Annotations[v1alpha1.NodeAnnotation]], d)
	})
	if limit := max(e.widestBudget, e.widestCanary); len(reached) > limit && e.set().Status.CurrentRevision != "" {
		e.w.violate("promise 3: %s has reached %d nodes, and may reach %d", pod.Containers[0].Image, len(reached), limit)
	}
}

// exempt reports whether something has happened to the node since the Deployment got its template. A node that has died
// or been drained with a revision cannot show whether it works, and another takes its place.
func exempt(p *post, deployment *appsv1.Deployment) bool {
	key := string(deployment.UID) + deployment.Annotations[v1alpha1.RevisionAnnotation]
	if _, seen := p.w.templateWritten[key]; !seen {
		p.w.templateWritten[key] = p.w.now
	}
	return p.machine.lastMishap.After(p.w.templateWritten[key].Add(-aftermath)) || !p.machine.inTouch()
}

// narrate writes the transcript, and holds promise 7.
func narrate(e *edge, before, after *v1alpha1.IngressDaemonSetStatus) {
	for _, entry := range after.Nodes {
		if old := before.Node(entry.Name); entry.PermittedGeneration != 0 && (old == nil || old.PermittedGeneration != entry.PermittedGeneration) {
			e.posts[entry.Name].permittedAt = e.w.now
		}
		if entry.WaitingFor == "" || entry.Message == "" || entry.Since.IsZero() {
			e.w.violate("promise 7: %s waits with no reason: %+v", entry.Name, entry)
		}
		if !slices.ContainsFunc(before.Nodes, func(old v1alpha1.NodeStatus) bool {
			return old.Name == entry.Name && old.Phase == entry.Phase && old.WaitingFor == entry.WaitingFor && old.Cause == entry.Cause && old.Revision == entry.Revision
		}) {
			slot := map[bool]string{true: " [slot]"}[entry.Slot]
			e.w.say("%s: %s %s/%s%s %s  %s: %s", e.name, entry.Name, entry.Cause, entry.Phase, slot, entry.Revision, entry.WaitingFor, entry.Message)
		}
	}
	for _, old := range before.Nodes {
		if old.Phase != v1alpha1.NodePreparing && !slices.ContainsFunc(after.Nodes, func(entry v1alpha1.NodeStatus) bool { return entry.Name == old.Name }) {
			e.w.say("%s: %s leaves the ledger", e.name, old.Name)
		}
	}
	was, is := meta.FindStatusCondition(before.Conditions, v1alpha1.ConditionReady), meta.FindStatusCondition(after.Conditions, v1alpha1.ConditionReady)
	if is != nil && (was == nil || was.Reason != is.Reason || is.Reason == v1alpha1.ReasonNodesStarting && was.Message != is.Message) {
		e.w.say("%s: %s (%s): %s", e.name, after.Phase, is.Reason, is.Message)
	}
}

// requireQuiet holds promise 6: a settled set causes no write, whether nodes send heartbeats or the manager restarts.
func (w *world) requireQuiet() {
	w.t.Helper()
	w.run(aftermath)
	writes := w.managerWrites + w.checkerWrites
	for _, m := range w.machines {
		m.heartbeat()
	}
	w.run(aftermath / 2)
	for _, m := range w.managers {
		m.stop()
	}
	w.startManager()
	w.run(aftermath / 2)
	w.require(w.managerWrites+w.checkerWrites == writes || asksAgain(w), "promise 6: %d writes at rest", w.managerWrites+w.checkerWrites-writes)
}

// asksAgain reports whether a set waits on an answer that a new manager has to ask for anew.
func asksAgain(w *world) bool {
	return slices.ContainsFunc(w.edges, func(e *edge) bool {
		return e.set() != nil && (e.set().Status.Canary != nil || e.nodeIn(v1alpha1.NodePreparing) != nil)
	})
}

// requireNoMarks holds promise 5. Where sets remain, the labels that place their checkers may too.
func (w *world) requireNoMarks() {
	w.t.Helper()
	setsRemain := len(all[*v1alpha1.IngressDaemonSet](w, nil)) > 0
	for _, node := range all[*corev1.Node](w, nil) {
		for key := range node.Labels {
			w.require(setsRemain || !strings.Contains(key, v1alpha1.Group), "promise 5: the label %s is left on %s", key, node.Name)
		}
		for key, value := range node.Annotations {
			ours := key != timestampKey && value != operatorsValue && (!setsRemain || key != v1alpha1.MarksAnnotation)
			w.require(!ours, "promise 5: the annotation %s=%s is left on %s", key, value, node.Name)
		}
		for _, e := range w.edges {
			w.require(!e.posts[node.Name].kernel.rules.Table, "promise 5: the table of %s is left on %s", e.name, node.Name)
		}
		w.require(node.Name != "node-2" || node.Annotations[detachKey] == operatorsValue, "promise 5: the operator's own annotation is gone from node-2")
	}
}

// requireCleanExit deletes every set, and holds promise 5 for all that they had.
func (w *world) requireCleanExit() {
	w.t.Helper()
	for _, e := range w.edges {
		e.delete()
	}
	for _, e := range w.edges {
		if e.keeps {
			letGo(e)
		}
	}
	w.await("the sets are gone", func() bool { return len(all[*v1alpha1.IngressDaemonSet](w, nil)) == 0 })
	w.run(10 * time.Second)
	w.faults = faults{} // Promise 5 assumes that a manager gets to run.
	w.run(10 * time.Second)
	w.requireNoMarks()
	w.require(len(all[*corev1.Pod](w, nil)) == 0, "promise 5: pods are left")
	for _, e := range w.edges {
		for _, p := range e.posts {
			w.require(e.keeps || p.servers[0].style != driver || !p.in(), "promise 5: the driver still holds %s", p.machine.name)
		}
	}
}
