package sim

import (
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/conntrack"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/diversion"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/podinfo"
	"github.com/mumoshu/ingress-daemonset-controller/internal/alarm"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
)

// kernel is what a checker has put into its machine's nftables.
type kernel struct {
	// busyUntil delays a diversion, as a checker that is slow to write its rules would.
	busyUntil time.Time
	rules     diversion.Rules
	expires   time.Time
	// switched is when clients last went to a stand-in.
	switched time.Time
	// pathTests holds when the checker began each test for another node.
	pathTests map[types.UID]time.Time
}

const pathTestRound = 1500 * time.Millisecond

func (e *edge) isStandIn(pod *corev1.Pod) bool {
	return pod.Labels["app"] == e.name && pod.Labels[v1alpha1.ComponentLabel] == v1alpha1.ComponentStandIn
}

func addressOf(pod *corev1.Pod) netip.Addr {
	if len(pod.Status.PodIPs) == 0 {
		return netip.Addr{}
	}
	return netip.MustParseAddr(pod.Status.PodIPs[0].IP)
}

func (p *post) ruled() bool {
	return len(p.kernel.rules.StandIn) > 0 && p.w.now.Before(p.kernel.expires)
}

func (p *post) diverted() bool { return p.ruled() && p.kernel.rules.Clients }

// reachable returns the pods that a client's new connection could be sent to.
func (p *post) reachable() []*corev1.Pod {
	if !p.diverted() {
		return p.proxies()
	}
	return slices.DeleteFunc(p.machine.pods(), func(pod *corev1.Pod) bool { return !p.isStandIn(pod) || addressOf(pod) != p.kernel.rules.StandIn[0] })
}

// takeInPods is the checker's takeInPods, on the pods that its watch last showed.
func (p *post) takeInPods() {
	if p.seenPods == nil {
		return
	}
	w, node := p.w, p.seenNode
	proxies, standIns := podinfo.Proxies(p.seenPods, p.name, p.evaluator.Spec().Adopt), podinfo.StandIns(p.seenPods, p.name)
	ready := podinfo.Ready(proxies)
	p.guard.SetPods(slices.Concat(proxies, standIns), false, w.now)
	if node != nil {
		p.portUse.Set(node, w.now)
		p.verifier.Set(node, slices.Concat(ready, podinfo.Ready(standIns)))
	}
	unfit := p.verifier.Withholding()
	p.evaluator.SetUnfit(unfit, w.now)
	p.evaluator.SetPods(proxies, standIns, p.diversion.Resume(node, standIns, p.guard), w.now)
	p.diversion.Set(node, standIns, diversion.Proxy{Pods: proxies, Fit: len(ready) > 0 && !unfit, Accepting: p.evaluator.Dials.Proven()}, p.guard)
}

// applyRules writes the rules that are due.
func (p *post) applyRules(clock *alarm.Clock) {
	if p.kernel.rules.Table {
		p.takeInPods()
	}
	rules, due := p.diversion.Due(clock)
	if !due || rules.Clients && !clock.Reached(p.kernel.busyUntil) {
		return
	}
	was := p.diverted()
	p.kernel.rules, p.kernel.expires = rules, p.w.now.Add(diversion.Lease)
	if was != p.diverted() {
		p.kernel.switched = p.w.now
		p.w.say("%s: the clients of %s go to %s", p.name, p.machine.name, map[bool]string{true: "its stand-in", false: "its own pod"}[p.diverted()])
		checkSwitch(p)
	}
	p.diversion.Applied(rules, nil, p.w.now)
	p.takeInPods()
	clock.Set(p.w.now.Add(time.Millisecond))
}

// runErrands does the diversion's surveys and counts at once, and the tests for other nodes in their time.
func (p *post) runErrands(status *v1alpha1.IngressNodeStatus, clock *alarm.Clock) {
	w := p.w
	if survey := p.diversion.SurveyDue(clock); survey != nil {
		survey.Dial(func(to netip.AddrPort) bool {
			return slices.ContainsFunc(p.machine.pods(), func(pod *corev1.Pod) bool {
				there := p.isProxy(pod) && to.Addr().String() == p.machine.address || p.isStandIn(pod) && addressOf(pod) == to.Addr()
				return there && model.Answering(pod) && behaviourOf(&pod.Spec) != closed
			})
		})
		p.diversion.Surveyed(survey, w.now)
		clock.Set(w.now.Add(time.Millisecond))
	}
	if count := p.diversion.CountDue(clock); count != nil {
		if hasConnectionsFromBeforeTheSwitch(p) {
			count.Add(conntrack.Flow{Open: true, ToNode: true})
		}
		p.diversion.Counted(count, nil, w.now)
		clock.Set(w.now.Add(time.Millisecond))
	}
	p.diversion.Report(status)
	for _, test := range p.evaluator.Spec().PathTests {
		began, known := p.kernel.pathTests[test.StandIn]
		if !known {
			began, p.kernel.pathTests[test.StandIn] = w.now, w.now
			for round := range v1alpha1.PathTestRounds {
				w.after(time.Duration(round)*pathTestRound+time.Millisecond, func() { w.sendPathTest(test.Targets) })
			}
		}
		if clock.Reached(began.Add(v1alpha1.PathTestRounds * pathTestRound)) {
			status.PathTestsSent = append(status.PathTestsSent, test.StandIn)
		}
	}
}

func hasConnectionsFromBeforeTheSwitch(p *post) bool {
	return p.diverted() && p.w.now.Before(p.kernel.switched.Add(p.balancers[0].connectionLife))
}

func (w *world) sendPathTest(targets []v1alpha1.Endpoint) {
	for _, e := range w.edges {
		for _, m := range w.machines {
			p := e.posts[m.name]
			for _, target := range targets {
				if target.Address == m.address && p.ruled() && p.evaluator != nil && !m.ignoresNAT && p.kernel.rules.Ports[0].Port == target.Port {
					port := uint16(target.Port)
					p.diversion.Reached(conntrack.Flow{Asked: netip.AddrPortFrom(netip.MustParseAddr(m.address), port), Served: netip.AddrPortFrom(p.kernel.rules.StandIn[0], port)})
					p.think()
				}
			}
		}
	}
}

// retire is the end of a checker that has no successor.
func (p *post) retire() {
	if p.evaluator != nil && !p.kernel.rules.Clients {
		p.kernel.rules = diversion.Rules{}
	}
	p.evaluator, p.lingering = nil, false
}

// checkSwitch holds promises 1 and 3 whenever clients are sent elsewhere: it is to a pod that works, over a path that does.
func checkSwitch(p *post) {
	pods := p.running()
	switch works := slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return !p.foundOut(behaviourOf(&pod.Spec)) }); {
	case p.diverted() && p.machine.ignoresNAT:
		p.w.violate("promise 1: the clients of %s were diverted, and its data path ignores that", p.machine.name)
	case !works && p.in() && !p.excused:
		p.w.violate("promise 1: the clients of %s were switched to where no pod works", p.machine.name)
	}
}

// checkStandInGone holds promise 5: no rule outlives its stand-in, unless the checker is gone too and the lease runs out.
func checkStandInGone(p *post, pod *corev1.Pod) {
	if p.ruled() && p.kernel.rules.StandIn[0] == addressOf(pod) && p.evaluator != nil && p.machine.inTouch() && !p.excused {
		p.w.violate("promise 5: a rule leads to %s, which has gone", pod.Name)
	}
}
