// Package prepare finds out what it can about a node's update while the node still serves: whether the new pod would be
// accepted, fit and start, and whether the health checker is ready to watch.
package prepare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/budget"
	"github.com/mumoshu/ingress-daemonset-controller/internal/evidence"
	"github.com/mumoshu/ingress-daemonset-controller/internal/gate"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/release"
	"github.com/mumoshu/ingress-daemonset-controller/internal/render"
)

// A Check returns nil if the node may go on.
type Check func(*Checks, *release.Node) *gate.Wait

// Checks are those of one reconcile.
type Checks struct {
	release *release.Release
	budget  *budget.Budget
	// repull holds the nodes whose pre-pull pod is to be made anew.
	repull map[*release.Node]bool
	// pathTests holds what each node's checker is to send for other nodes.
	pathTests map[*release.Node][]v1alpha1.PathTest
}

// New returns the checks for a release.
func New(r *release.Release, b *budget.Budget) *Checks {
	return &Checks{release: r, budget: b, repull: map[*release.Node]bool{}, pathTests: map[*release.Node][]v1alpha1.PathTest{}}
}

// First returns the wait of the first check that does not pass, or nil.
func (c *Checks) First(n *release.Node, checks ...Check) *gate.Wait {
	for _, check := range checks {
		if w := check(c, n); w != nil {
			return w
		}
	}
	return nil
}

// CanDetach refuses to take a node's last pod with no word to the load balancer, unless the user accepts the gap.
func CanDetach(c *Checks, n *release.Node) *gate.Wait {
	pods := n.Workload.PodsFor(n.Target)
	if unavailable, _ := c.release.Rolling.PodLimits(pods); c.release.Signals.Any() || unavailable >= int(pods) || !n.HasReadyPod() {
		return nil
	}
	var why, remedy string
	if n.MayHandOver {
		why = " (no handover, because " + n.NoHandover() + ")"
		remedy = fmt.Sprintf("mend that and run \"kubectl ids retry %s\", ", c.release.Set.Name)
	} else if n.Target.Template.Spec.HostNetwork && c.release.Rolling.Handover == "" && !c.release.Rolling.AsksForDetach() {
		remedy = "set handover to HostNetwork, "
	}
	return gate.For(v1alpha1.GateSignals, "the node must leave the load balancer to be updated%s, and nothing would tell it: "+
		"%sset healthCheckNodePorts or another signal, or accept failed requests with maxUnavailablePodsPerNodes: %d", why, remedy, pods).Stalls(v1alpha1.ReasonNoDetachSignal)
}

// Unowned waits for the user to free the adopted pods, or their owner would put back each one that we remove.
func Unowned(c *Checks, n *release.Node) *gate.Wait {
	for _, pod := range n.Adopted {
		owner, first := metav1.GetControllerOf(pod), ""
		if owner == nil {
			continue
		}
		if owner.Kind == "ReplicaSet" {
			first = "delete its Deployment with --cascade=orphan, if it is still there, and "
		}
		return gate.For(v1alpha1.GateAdoption, "pod %s belongs to %s %s: once the load balancer probes the health port, %srun \"kubectl -n %s delete %s %s --cascade=orphan\"",
			pod.Name, owner.Kind, owner.Name, first, c.release.Set.Namespace, strings.ToLower(owner.Kind), owner.Name).EndsWith(gate.APerson)
	}
	return nil
}

// Preflight asks whether the API server and the kubelet would take the new pod, once for each variant.
func Preflight(c *Checks, n *release.Node) *gate.Wait {
	good := n.LastGood()
	id := "preflight/" + n.Target.Name() + "/" + n.Target.Overrides + "/" + good.Name()
	if good.Same(n.Target) || !n.Workload.CanMake(good) {
		good = nil
	}
	return c.ask(id, n, model.Preflight{Fallback: good})
}

// RoomFound asks whether a pod that needs more than the one that runs would be scheduled once that has gone.
func RoomFound(c *Checks, n *release.Node) *gate.Wait {
	return c.roomFor(n.Workload.PodsFor(n.Target), n)
}

func (c *Checks) roomFor(pods int32, n *release.Node) *gate.Wait {
	if !n.Target.ChangeFrom(n.Running).Room {
		return nil
	}
	question := model.Preflight{Room: pods}
	for _, pod := range slices.Concat(n.Pods, n.Adopted, n.PrePulls, n.StandIns) {
		question.Leaving = append(question.Leaving, pod.Name)
	}
	return c.ask(fmt.Sprintf("room/%s/%s/%s/%d", n.Name, n.Target.Name(), n.Target.Overrides, pods), n, question)
}

func (c *Checks) ask(id string, n *release.Node, question model.Preflight) *gate.Wait {
	if c.release.Failed() {
		return nil // A rollback has no better choice.
	}
	question.Variant, question.Node, question.CheckerPod = n.Target, n.Name, render.CheckerPod(c.release.Snapshot)
	switch answer, answered := c.release.Ask(model.Question{ID: id, Preflight: &question}); {
	case !answered:
		return gate.For(v1alpha1.GatePreflight, "the API server is being asked whether it accepts the new pod").EndsWith(gate.OurRequest)
	case !answer.OK:
		return gate.For(v1alpha1.GatePreflight, "%s", answer.Message).Stalls(v1alpha1.ReasonPreflightFailed)
	}
	return nil
}

// WrapperImage passes once the node has the image that a new pod would copy its exit guard from. A running checker shows that.
func WrapperImage(c *Checks, n *release.Node) *gate.Wait {
	r := c.release
	if r.Failed() || !render.NeedsWrapper(r.Set, n.Target) || slices.ContainsFunc(n.Checkers, func(pod *corev1.Pod) bool {
		return model.Answering(pod) && pod.Annotations[v1alpha1.SpecHashAnnotation] == render.CheckerHash(r.Snapshot)
	}) {
		return nil
	}
	return gate.For(v1alpha1.GateChecker, "the new pod needs the health checker's image, and the node's checker does not run it yet").
		StallsAfter(gate.CheckerPatience, v1alpha1.ReasonCheckerUnavailable, r.CheckerAdvice())
}

// CheckerWatching passes when the checker is up, holds its ports and knows how much traffic the node takes.
func CheckerWatching(c *Checks, n *release.Node) *gate.Wait {
	r := c.release
	if !r.Signals.Checker {
		return nil
	}
	if w := cmp.Or(gate.Checker{Report: n.Report(), Advice: r.CheckerAdvice()}.Answered(), gate.PortsHeld(n.Name, n.LastReport())); w != nil {
		return w
	}
	if !n.IngressNode.Spec.WatchTraffic || evidence.StateOf(n.Report()) == v1alpha1.TrafficMeasuring {
		return gate.For(v1alpha1.GateChecker, "the health checker is measuring the traffic").StallsAfter(gate.CheckerPatience, v1alpha1.ReasonCheckerUnavailable, "")
	}
	return nil
}

// PortsKept passes unless the revision drops a port that has traffic.
func PortsKept(c *Checks, _ *release.Node) *gate.Wait { return c.release.PortsKept() }
