// Package evaluator decides whether a node should get traffic, and assembles the checker's report from what its parts
// see. It does no I/O and reads no clock, so that a simulator can drive the real logic.
package evaluator

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/dials"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/podinfo"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/probes"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/traffic"
	"github.com/mumoshu/ingress-daemonset-controller/internal/alarm"
	"github.com/mumoshu/ingress-daemonset-controller/internal/evidence"
)

// Evaluator is one checker's state. Give it the cluster's state, and its parts what they observe. After any input, apply
// Probes.Ports and publish Status. It is not safe for concurrent use.
type Evaluator struct {
	Probes  *probes.Server
	Traffic traffic.Monitor
	Dials   dials.Tracker

	checker string
	// uid and generation identify the spec in force.
	uid                      types.UID
	generation               int64
	spec                     v1alpha1.IngressNodeSpec
	hasSpec, hasPods, seeded bool
	readyPods                []string
	// leaving means that a pod is being stopped that no other can stand in for.
	leaving bool
	// unfit means that the ready pods have yet to pass spec.verify, or hang.
	unfit bool
	// stoodIn means that a ready stand-in takes the clients, whatever the node's own pods do.
	stoodIn bool
	verdict v1alpha1.Verdict
}

// New returns an Evaluator that knows nothing yet. checker is the name of its pod.
func New(checker string) *Evaluator { return &Evaluator{checker: checker, Probes: probes.NewServer()} }

// SetNode puts the object's spec in force. The first object also passes on what an earlier checker left in its status.
// A copy older than the spec in force is ignored.
func (e *Evaluator) SetNode(node *v1alpha1.IngressNode, now time.Time) {
	if e.hasSpec && node.UID == e.uid && node.Generation < e.generation {
		return
	}
	statusIsNewer := node.UID != e.uid || node.Status.ObservedGeneration > e.generation
	if e.setSpec(node.UID, node.Generation, &node.Spec, now); !e.seeded {
		e.seed(node.Status, statusIsNewer, now)
	}
	e.decide(now)
}

func (e *Evaluator) setSpec(uid types.UID, generation int64, spec *v1alpha1.IngressNodeSpec, now time.Time) {
	if e.hasSpec && uid == e.uid && generation == e.generation {
		return
	}
	if e.Dials.SetSpec(&e.spec, spec, now); !slices.Equal(e.spec.TrafficPorts, spec.TrafficPorts) {
		e.Traffic.Missed(now)
	}
	e.uid, e.generation, e.spec, e.hasSpec = uid, generation, *spec.DeepCopy(), true
	e.Probes.SetSpec(e.spec)
	e.SetLeaving(e.leaving, now)
}

// SetLeaving says whether the exit guard needs the node out of its load balancers, although it is attached.
func (e *Evaluator) SetLeaving(leaving bool, now time.Time) {
	e.leaving = leaving && e.hasSpec
	e.Traffic.Set(e.spec.WatchTraffic || e.leaving, e.spec.Attached && !e.leaving, e.Probes.Balancers(now), now)
	e.decide(now)
}

// SetUnfit says whether the pods must get no traffic, although they are ready.
func (e *Evaluator) SetUnfit(unfit bool, now time.Time) {
	e.unfit = unfit
	e.decide(now)
}

// SetReadyPods takes the names of the node's ready proxy pods.
func (e *Evaluator) SetReadyPods(names []string, now time.Time) {
	if names = slices.Sorted(slices.Values(names)); e.hasPods && slices.Equal(names, e.readyPods) {
		return
	}
	if e.hasPods && len(e.readyPods) == 0 {
		e.Traffic.Revived(now)
	}
	e.readyPods, e.hasPods = names, true
	e.Dials.PodsChanged(len(names) > 0, nil, now)
	e.decide(now)
}

// SetPods is SetReadyPods for the pods that clients go to: the node's own, and the named stand-in if there is one. It returns
// them.
func (e *Evaluator) SetPods(proxies, standIns []*corev1.Pod, divertedTo string, now time.Time) []*corev1.Pod {
	diverted := slices.DeleteFunc(slices.Clone(standIns), func(pod *corev1.Pod) bool { return pod.Name != divertedTo })
	serving := slices.Concat(proxies, diverted)
	e.stoodIn = len(podinfo.Ready(diverted)) > 0
	e.SetReadyPods(podinfo.Names(podinfo.Ready(serving)), now)
	e.decide(now)
	return serving
}

// SetAPIAway says whether the API server is out of reach.
func (e *Evaluator) SetAPIAway(away bool, now time.Time) {
	e.Dials.SetAPIAway(away, now)
	e.decide(now)
}

// Dialled takes the ports of a dial that accepted.
func (e *Evaluator) Dialled(dial dials.Dial, accepted []int32, now time.Time) {
	e.Dials.Done(dial, accepted, now)
	e.decide(now)
}

// SetBlind says why connections cannot be seen. The empty string, which is the default, says that they can.
func (e *Evaluator) SetBlind(reason string, now time.Time) {
	e.Traffic.SetBlind(reason, now)
	e.Probes.SetBlind(reason != "")
}

// Missed says that connections may have gone unreported until now.
func (e *Evaluator) Missed(now time.Time) {
	e.Probes.Missed()
	e.Traffic.Missed(now)
}

// Verdict is empty until both the spec and the pods are known.
func (e *Evaluator) Verdict() v1alpha1.Verdict { return e.verdict }

// Spec returns the spec in force. The caller must not change it.
func (e *Evaluator) Spec() v1alpha1.IngressNodeSpec { return e.spec }

// UID identifies the IngressNode that Status answers.
func (e *Evaluator) UID() types.UID { return e.uid }

func (e *Evaluator) decide(now time.Time) {
	verdict := v1alpha1.VerdictServing
	switch {
	case !e.hasSpec || !e.hasPods:
		return
	case !e.spec.Attached:
		verdict = v1alpha1.VerdictDetached
	case len(e.readyPods) == 0, e.leaving, !e.stoodIn && (e.unfit || e.Dials.Refusing()):
		verdict = v1alpha1.VerdictNoReadyPod
	case e.verdict != "" && e.verdict != verdict:
		e.Traffic.Returned(now)
	}
	if verdict != e.verdict {
		e.verdict = verdict
		e.Probes.SetVerdict(verdict, now)
	}
}

// Status returns what the checker saw under the spec in force, which is nothing until the verdict is known. It tells
// the clock when that or the ports may next change with no input.
func (e *Evaluator) Status(clock *alarm.Clock) v1alpha1.IngressNodeStatus {
	if e.verdict == "" {
		return v1alpha1.IngressNodeStatus{}
	}
	status := v1alpha1.IngressNodeStatus{ObservedGeneration: e.generation, Checker: e.checker, Verdict: e.verdict, ReadyPods: slices.Clone(e.readyPods)}
	e.Probes.Report(&status, clock)
	accepting, acquainted := e.Dials.Accepting()
	if e.Traffic.Watching() || e.spec.Diversion != nil {
		status.AcceptingPorts = accepting
	}
	if e.Traffic.Watching() {
		acquainted = clock.Reached(e.Probes.AllKnownBy()) && acquainted
	}
	status.Traffic = e.Traffic.Report(acquainted, evidence.AllStateTheirView(&status), e.Probes.Balancers(clock.Now), clock)
	if evidence.StateOf(&status) == v1alpha1.TrafficFlowing {
		e.Probes.StillSent(clock)
	}
	return status
}
