package prepare

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/gate"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/release"
	"github.com/mumoshu/ingress-daemonset-controller/internal/text"
)

// peerPatience is how long another node's checker gets to send the test connections, before the manager sends them too.
const peerPatience = 20 * time.Second

// CheckerUp passes when the node has a checker to divert its connections.
func CheckerUp(c *Checks, n *release.Node) *gate.Wait {
	if n.CheckerUp() && n.LastReport().Verdict != "" {
		return nil
	}
	return gate.For(v1alpha1.GateChecker, "the health checker, which diverts the connections, is not up yet").
		StallsAfter(gate.CheckerPatience, v1alpha1.ReasonCheckerUnavailable, c.release.CheckerAdvice())
}

// RoomForBoth asks whether the node's new pod would be scheduled beside its stand-in.
func RoomForBoth(c *Checks, n *release.Node) *gate.Wait { return c.roomFor(2, n) }

// CannotRun says why the node's stand-in never will, through no fault of its revision, or returns "".
func CannotRun(n *release.Node) string {
	switch pod := n.StandIn(); {
	case pod == nil || !model.Live(pod):
	case model.Finished(pod):
		return "the kubelet has ended its stand-in" + text.Aside(pod.Status.Message)
	case model.PodCondition(pod, corev1.PodScheduled).Reason == corev1.PodReasonUnschedulable && len(n.StandIns) == 1:
		return "its stand-in cannot be scheduled" + text.Aside(model.PodCondition(pod, corev1.PodScheduled).Message)
	}
	return ""
}

// StandInWorks passes when the stand-in could take clients.
func StandInWorks(c *Checks, n *release.Node) *gate.Wait {
	why, failed := n.JudgeStandIn()
	if why == "" {
		return nil
	}
	if pod := n.StandIn(); pod != nil {
		if w := setupFault(pod, n.Workload.WarningAbout(pod)); w != nil {
			return w
		}
	}
	if failed {
		return gate.For(v1alpha1.GateStandIn, "its stand-in fails: %s; %s", why, release.StandInAdvice).Stalls(v1alpha1.ReasonPodsNotReady)
	}
	return gate.For(v1alpha1.GateStandIn, "its stand-in is not ready for clients: %s", why).StallsAfter(2*c.release.Spec.ProgressDeadline(), v1alpha1.ReasonPodsNotReady, "")
}

// TestPath has test connections sent to the node from elsewhere, since its own would not pass the rules that clients do. It
// returns what the node waits for, or else why connections cannot be diverted, or neither.
func (c *Checks) TestPath(n *release.Node) (w *gate.Wait, failure string) {
	r, pod := c.release, n.StandIn()
	// The node's checker may be taking in a test for another node, and this test must not be called off for that.
	diversion := model.Diversion(n.LastReport(), pod)
	switch {
	case diversion == nil || !n.CheckerUp():
		return gate.Checker{Advice: r.CheckerAdvice()}.Answered(), ""
	case diversion.State == v1alpha1.DiversionBlocked:
		return nil, diversion.Message
	case diversion.State != v1alpha1.DiversionTesting:
		return nil, ""
	}
	test, sender := v1alpha1.PathTest{StandIn: pod.UID, Targets: ownTargets(n, diversion.Targets)}, "the manager"
	peer, sent := c.peerOf(n), false
	if peer != nil {
		c.pathTests[peer] = append(c.pathTests[peer], test)
		sender, sent = peer.Name, slices.Contains(peer.LastReport().PathTestsSent, pod.UID)
	}
	if !sent && (peer == nil || n.Entry.WaitingFor == v1alpha1.GateDataPath && r.Reached(n.Entry.Since.Add(peerPatience))) {
		sender, sent = "the manager", c.sentByManager(test)
	}
	if sent && n.Report() != nil {
		return nil, fmt.Sprintf("a test connection from %s %s: the data path ignores or drops what is diverted, or a firewall lies between them", sender, diversion.Message)
	}
	return gate.For(v1alpha1.GateDataPath, "%s is sending test connections to the stand-in", sender).
		StallsAfter(gate.CheckerPatience, v1alpha1.ReasonCheckerUnavailable, r.CheckerAdvice()), ""
}

// PathTests returns what a node's checker is to send for other nodes.
func (c *Checks) PathTests(n *release.Node) []v1alpha1.PathTest { return c.pathTests[n] }

// ownTargets keeps a checker, whose image the set's author chooses, from having anything else called.
func ownTargets(n *release.Node, targets []v1alpha1.Endpoint) []v1alpha1.Endpoint {
	own := make([]v1alpha1.Endpoint, 0, len(targets))
	for _, target := range targets {
		if slices.ContainsFunc(n.Object.Status.Addresses, func(address corev1.NodeAddress) bool { return address.Address == target.Address }) &&
			slices.Contains(n.IngressNode.Spec.TrafficPorts, target.TrafficPort) {
			own = append(own, target)
		}
	}
	return own
}

// peerOf returns the next node that has a checker, or nil.
func (c *Checks) peerOf(n *release.Node) *release.Node {
	nodes := c.release.Nodes
	at, _ := slices.BinarySearchFunc(nodes, n.Name, func(other *release.Node, name string) int { return cmp.Compare(other.Name, name) })
	for step := 1; step < len(nodes); step++ {
		if peer := nodes[(at+step)%len(nodes)]; peer.Eligible() && peer.CheckerUp() && peer.LastReport().Verdict != "" {
			return peer
		}
	}
	return nil
}

func (c *Checks) sentByManager(test v1alpha1.PathTest) bool {
	for round := range v1alpha1.PathTestRounds {
		if _, sent := c.release.Ask(model.Question{ID: fmt.Sprintf("path-test/%s/%d", test.StandIn, round), PathTest: test.Targets}); !sent {
			return false
		}
	}
	return true
}
