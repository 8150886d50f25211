package doctor

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/plugin/preview"
	"github.com/mumoshu/ingress-daemonset-controller/internal/revision"
	"github.com/mumoshu/ingress-daemonset-controller/internal/text"
)

var checks = []func(*exam){
	controllerAnswers, nextRolloutRuns, checkersUp, everyNodeProbed, portsProbed, probersUnderstood, timersSet, trafficVisible, podsTellReadiness, stopsGuarded, connectionsEnd, nodesHeld,
}

func controllerAnswers(e *exam) {
	set := e.snapshot.Set
	if reason, message := set.Status.Stall(); set.Status.ObservedGeneration < set.Generation {
		e.find(Problem, "NotObserved", "the controller has not seen this spec: check that the manager runs, and watches namespace %s", set.Namespace)
	} else if reason != "" {
		e.find(Problem, reason, "%s", message)
	}
}

// nextRolloutRuns forecasts a restart, so that what would stall one shows while the set is at rest.
func nextRolloutRuns(e *exam) {
	planned := preview.Forecast(restarted(e.snapshot, e.now), e.now)
	for _, concern := range planned.Concerns {
		severity := Problem
		if concern.Reason == v1alpha1.ReasonAwaitingAdoption {
			severity = Advice
		}
		e.find(severity, concern.Reason, "%s", concern.Message)
	}
	if !slices.ContainsFunc(planned.Steps, func(step preview.Step) bool { return step.Path == v1alpha1.PathDetach }) {
		return
	}
	if planned.Budget >= planned.Desired && planned.Floor == 0 {
		e.find(Problem, "AllNodesAtOnce", "a rollout may take every node out at once: add nodes, lower the budget, or raise minAvailableNodes")
	}
	if unavailable, _ := e.spec.UpdateStrategy.RollingUpdate.PodLimits(e.spec.Pods()); len(e.Signals) == 0 && unavailable >= int(e.spec.Pods()) {
		e.find(Problem, "GapAccepted", "nothing tells the load balancer before a node's pods stop, so requests fail in each rollout: set healthCheckNodePorts, and probe it")
	}
}

// restarted returns the snapshot as it would be with a change to every pod, and no pause.
func restarted(snapshot *model.Snapshot, now time.Time) *model.Snapshot {
	if snapshot.Problem != "" {
		return snapshot
	}
	next := *snapshot
	next.Set, next.Nodes = snapshot.Set.DeepCopy(), nil
	next.Set.Spec.Paused = false
	metav1.SetMetaDataAnnotation(&next.Set.Spec.Template.ObjectMeta, "restartedAt", now.String())
	next.Update = &revision.Revision{Name: "next", Template: next.Set.Spec.Template, Overrides: snapshot.Update.Overrides}
	for _, n := range snapshot.Nodes {
		node := *n
		next.Classify(&node)
		next.Nodes = append(next.Nodes, &node)
	}
	return &next
}

func checkerUp(n *model.Node) bool {
	return n.CheckerUp() && n.LastReport().Verdict != ""
}

func checkersUp(e *exam) {
	if down := e.nodesWhere(func(n *model.Node) bool { return !checkerUp(n) }); len(down) > 0 && e.spec.HasChecker() {
		e.find(Problem, v1alpha1.ReasonCheckerUnavailable, "no health checker is up on %s: see \"kubectl -n %s describe daemonset %s-healthchecker\"", text.Some(down), e.Namespace, e.Name)
	}
}

func everyNodeProbed(e *exam) {
	unprobed := e.nodesWhere(func(n *model.Node) bool { return checkerUp(n) && len(n.LastReport().Probers) == 0 })
	switch {
	case !e.spec.HasChecker():
	case len(e.Probers) == 0 && len(unprobed) > 0:
		severity := Problem
		if len(e.Signals) > 1 {
			severity = Advice
		}
		e.find(severity, "NoProbers", "no load balancer probes port %d, so none would see a detach: point its health check at that port, path /ok, "+
			"and see that no firewall or proberCIDRs keeps it out", e.spec.HealthCheckNodePorts[0])
	case len(unprobed) > 0:
		e.find(Advice, "NodesUnprobed", "no load balancer probes %s: add them to it, or narrow nodeSelector", text.Some(unprobed))
	}
	probed := len(e.nodesWhere(func(n *model.Node) bool { return len(n.LastReport().Probers) > 0 }))
	if partial := e.probersWhere(func(p *Prober) bool { return len(p.Nodes) < probed }); len(partial) > 0 {
		e.find(Advice, "ProbersDiffer", "only some nodes are probed by %s: compare the load balancers' lists of nodes, or leave monitors out with proberCIDRs", text.Some(partial))
	}
}

func portsProbed(e *exam) {
	unused := func(port int32) bool {
		return len(e.Probers) > 0 && len(e.probersWhere(func(p *Prober) bool { return p.Port == port })) == 0
	}
	if port := e.spec.LoadBalancer.AgentCheckPort; port != 0 && unused(port) {
		e.find(Problem, "AgentUnpolled", "agentCheckPort declares that every HAProxy polls port %d, and none does: add \"agent-check agent-port %d\" to its servers, or remove the field", port, port)
	}
	for _, port := range e.spec.HealthCheckNodePorts {
		if unused(port) && len(e.spec.HealthCheckNodePorts) > 1 {
			e.find(Advice, "PortUnprobed", "nobody probes port %d: remove it from healthCheckNodePorts, unless a load balancer is about to move to it", port)
		}
	}
}

func probersUnderstood(e *exam) {
	lb := &e.spec.LoadBalancer
	slow := e.probersWhere(func(p *Prober) bool {
		return time.Duration(lb.Unhealthy())*interval(p.IntervalMilliseconds) >= lb.DetachTimeout()+lb.MinDetachSeconds.Duration()
	})
	if len(slow) > 0 {
		e.find(Problem, "ProbersTooSlow", "%s cannot see %d failures within %s, so each detach would time out: probe more often, raise detachTimeoutSeconds, "+
			"or leave monitors out with proberCIDRs", text.Some(slow), lb.Unhealthy(), lb.DetachTimeout())
	}
	if tcp := e.probersWhere(func(p *Prober) bool { return p.Protocol == v1alpha1.ProbeTCP }); len(tcp) > 0 {
		e.find(Advice, "TCPProbes", "the probes of %s are plain TCP, so a detach closes the port and has to go by the clock: probe by HTTP, path /ok", text.Some(tcp))
	}
	if silent := e.probersWhere(func(p *Prober) bool { return !p.StatesView }); len(silent) > 0 && lb.UnhealthyThreshold == nil {
		e.find(Advice, "ThresholdAssumed", "%s is assumed to drop a node after %d failures: set loadBalancer.unhealthyThreshold to the true number, "+
			"which also speeds up rollouts, or in HAProxy add \"http-check send-state\"", text.Some(silent), lb.Unhealthy())
	}
}

func timersSet(e *exam) {
	signals := e.spec.Signals()
	timed := e.spec.LoadBalancer.MinDetachSeconds > 0 || signals.Timestamp != nil ||
		signals.Node != nil && signals.Node.GracePeriodSeconds > 0 || signals.Deployment != nil && signals.Deployment.GracePeriodSeconds > 0
	if signals.Any() && !signals.Checker && !signals.Driver && !timed {
		e.find(Advice, "NoEvidence", "nothing shows when the load balancer has dropped a node, so it gets 45 s: set healthCheckNodePorts, or minDetachSeconds to what it needs")
	}
}

func trafficVisible(e *exam) {
	if !e.spec.HasChecker() {
		return
	}
	for _, n := range e.nodes {
		if traffic := n.LastReport().Traffic; traffic != nil && traffic.State == v1alpha1.TrafficBlind {
			e.find(Advice, "TrafficBlind", "the checker on %s cannot see connections (%s), so each node waits for timers: mend that, or fit minDetachSeconds and drainTimeoutSeconds to your traffic", n.Name, traffic.Message)
		}
	}
	if unable := e.nodesWhere(func(n *model.Node) bool { return len(n.Checkers) > 0 && !slices.ContainsFunc(n.Checkers, mayCount) }); len(unable) > 0 {
		e.find(Advice, "TrafficBlind", "the checker on %s lacks NET_ADMIN and cannot see connections: allow it, or set minDetachSeconds", text.Some(unable))
	}
	if len(e.spec.LoadBalancer.TrafficPorts) == 0 && len(e.nodesWhere(func(n *model.Node) bool { return n.Update != nil && len(n.Update.HostPorts) == 0 })) > 0 {
		e.find(Advice, "TrafficPortsAssumed", "the template declares no host port, so traffic is looked for on 80 and 443: if it comes elsewhere, as on a NodePort, set loadBalancer.trafficPorts")
	}
}

func mayCount(checker *corev1.Pod) bool {
	return slices.ContainsFunc(checker.Spec.Containers, func(c corev1.Container) bool {
		security := c.SecurityContext
		return security != nil && security.Capabilities != nil && slices.Contains(security.Capabilities.Add, "NET_ADMIN")
	})
}

func podsTellReadiness(e *exam) {
	if !slices.ContainsFunc(e.spec.Template.Spec.Containers, func(c corev1.Container) bool { return c.ReadinessProbe != nil }) {
		e.find(Advice, "NoReadinessProbe", "no container has a readiness probe, so a proxy that listens before it has its configuration would get traffic: add one")
	}
}

func stopsGuarded(e *exam) {
	for _, n := range e.nodes {
		if why := n.LastReport().ExitGuardError; why != "" {
			e.find(Problem, "ExitGuardPortTaken", "the checker on %s cannot hold back a proxy's stop (%s), so deleting the pod would lose requests: free that port", n.Name, why)
		}
	}
	if nodes := e.nodesWhere(func(n *model.Node) bool { return slices.ContainsFunc(n.Pods, model.Unguarded) }); len(nodes) > 0 && e.spec.HasChecker() {
		remedy := "\"kubectl ids restart " + e.Name + "\" adds it"
		if ref := e.spec.WorkloadRef; ref != nil {
			remedy = "\"kubectl ids convert --keep -n " + e.Namespace + " daemonset/" + ref.Name + "\" prints one for its template"
		}
		e.find(Advice, "ExitGuardMissing", "the pods on %s have no exit guard, so deleting one would lose requests: %s", text.Some(nodes), remedy)
	}
}

func connectionsEnd(e *exam) {
	if e.spec.Drain == nil && e.spec.HasChecker() {
		e.find(Advice, "NoDrain", "nothing tells the proxy to end its connections, so any that outlast %s are cut: set spec.drain if clients keep theirs open", e.spec.LoadBalancer.DrainTimeout())
	}
	if grace := e.spec.Template.Spec.TerminationGracePeriodSeconds; e.spec.Drain != nil && e.spec.Drain.OnStop && grace != nil && *grace <= 1 {
		e.find(Problem, "NoTimeToDrain", "drain.onStop leaves open requests to the proxy, and terminationGracePeriodSeconds gives it no time: raise that")
	}
}

func checked(e *exam) []string {
	if !e.spec.HasChecker() {
		return []string{"the spec", "the budget"}
	}
	return []string{"the spec", "the budget", "the checkers and their probers", "the exit guard"}
}

// unchecked lists what only a rollout, or nothing at all, would show.
func unchecked(e *exam) []string {
	left := []string{"the next revision, which \"kubectl ids plan\" tries"}
	if !e.spec.HasChecker() || len(e.Signals) > 1 {
		left = append(left, "whether anything follows the signals other than the checker's")
	}
	if silent := e.probersWhere(func(p *Prober) bool { return !p.StatesView }); len(silent) > 0 {
		left = append(left, "whether and how soon "+text.Some(silent)+" acts on a failed probe")
	}
	if len(e.spec.Verify) == 0 {
		left = append(left, "whether a Ready pod gives right answers, since spec.verify is empty")
	}
	if e.spec.Drain != nil {
		left = append(left, "whether the proxy ends its connections as spec.drain says")
	}
	if skipped := len(e.snapshot.Set.Status.SkippedNodes); skipped > 0 {
		left = append(left, "the nodes in status.skippedNodes")
	}
	return left
}

func nodesHeld(e *exam) {
	if held := e.nodesWhere((*model.Node).Held); len(held) > 0 {
		e.find(Advice, "NodesHeld", "held out of the load balancer: %s; \"kubectl ids attach\" puts a node back", text.Some(held))
	}
}
