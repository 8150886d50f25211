package sim

import (
	"net/netip"
	"reflect"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/diversion"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/evaluator"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/exitguard"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/portuse"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/probes"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/verify"
	"github.com/mumoshu/ingress-daemonset-controller/internal/alarm"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
)

// post is one set on one machine: its checker, and how its load balancers hold it.
type post struct {
	*edge
	machine *machine
	servers []*server

	checkerPod string
	// permittedAt is when the ledger last let the node's pods be taken.
	permittedAt time.Time
	// evaluator is the checker's real logic, or nil while no checker runs. memory is what its last run left on disk.
	evaluator *evaluator.Evaluator
	memory    *evaluator.Memory
	guard     *exitguard.Guard
	verifier  *verify.Verifier
	portUse   *portuse.Tracker
	diversion *diversion.Switch
	kernel    kernel
	// seenNode and seenPods are what the checker's watches last showed. The latter is nil until they have.
	seenNode *v1alpha1.IngressNode
	seenPods []*corev1.Pod
	// lingering means that the checker's pod was deleted, and it runs on until its successor does.
	lingering bool
	// stopping holds the pods whose hook waits, and signalled those whose hook has returned.
	stopping   map[types.UID]*stopping
	signalled  map[types.UID]bool
	routed     int
	downUntil  time.Time
	wake       time.Time
	sourcePort uint16
	// flowing is what the checker last made of the traffic.
	flowing bool
	// A mute checker's reports do not arrive, and an unaware one's watches hang.
	mute, unaware bool
	// A blind checker sees no connection.
	blind bool

	// excused means that if the node is out, that is not the rollout's doing.
	excused     bool
	disturbedAt time.Time
}

func (p *post) proxies() []*corev1.Pod {
	return slices.DeleteFunc(p.machine.pods(), func(pod *corev1.Pod) bool { return !p.isProxy(pod) })
}

func (p *post) answers() bool { return !p.machine.off && countReady(p.reachable()...) > 0 }

func (p *post) ingressNode() *v1alpha1.IngressNode {
	return get[*v1alpha1.IngressNode](p.w, v1alpha1.IngressNodeName(p.name, p.machine.name))
}

// sync does the DaemonSet controller's work, and passes on to the checker what its watches would.
func (p *post) sync() {
	w, node := p.w, p.machine.node()
	daemonSet, pod := get[*appsv1.DaemonSet](w, v1alpha1.CheckerName(p.name)), get[*corev1.Pod](w, p.checkerPod)
	wanted := daemonSet != nil && node != nil && labels.SelectorFromSet(daemonSet.Spec.Template.Spec.NodeSelector).Matches(labels.Set(node.Labels))
	switch {
	case wanted && (pod == nil || !model.Live(pod)):
		p.lingering = p.evaluator != nil && pod != nil
		template := daemonSet.Spec.Template
		template.Spec.NodeName = node.Name
		p.checkerPod, p.memory = w.makePod(daemonSet, "DaemonSet", &template), nil
	case pod != nil && (!wanted || pod.Annotations[v1alpha1.SpecHashAnnotation] != daemonSet.Spec.Template.Annotations[v1alpha1.SpecHashAnnotation]):
		w.api.delete(pod)
	}
	switch {
	case p.machine.off:
		p.evaluator, p.lingering, p.kernel.rules = nil, false, diversion.Rules{}
	case w.now.Before(p.downUntil):
		p.evaluator, p.lingering = nil, false
	case p.machine.cutOff:
	case p.evaluator != nil && (pod == nil || !model.Answering(pod)) && (p.lingering && wanted || p.guard.Stopping()):
	case pod == nil || !model.Answering(pod):
		p.retire()
	case p.lingering && p.evaluator != nil:
		memory := p.evaluator.Memory(w.now)
		p.startChecker(pod.Name)
		p.evaluator.Inherit(memory, w.now)
		for _, s := range p.stopping {
			s.guard = nil
		}
	case p.evaluator == nil:
		p.startChecker(pod.Name)
		if p.memory != nil {
			p.evaluator.Resume(*p.memory, w.now)
		}
	}
	if p.evaluator == nil {
		p.collectHooks()
		return
	}
	p.evaluator.SetAPIAway(p.machine.cutOff, w.now)
	if !p.machine.cutOff && !p.unaware {
		ingressNode := p.ingressNode()
		if ingressNode != nil {
			p.evaluator.SetNode(ingressNode, w.now)
		}
		p.seenNode, p.seenPods = ingressNode, append([]*corev1.Pod{}, p.machine.pods()...)
		p.takeInPods()
	}
	p.think()
}

func (p *post) startChecker(pod string) {
	p.evaluator, p.guard, p.verifier, p.portUse, p.lingering = evaluator.New(pod), &exitguard.Guard{}, &verify.Verifier{}, &portuse.Tracker{}, false
	p.diversion, p.seenPods = diversion.New([]netip.Addr{netip.MustParseAddr(p.machine.address)}), nil
	p.kernel.pathTests = map[types.UID]time.Time{}
}

// verifyPods sends the requests of spec.verify.
func (p *post) verifyPods(clock *alarm.Clock) {
	w, verifier := p.w, p.verifier
	for _, attempt := range verifier.Due(clock) {
		w.after(5*time.Millisecond, func() {
			failure := ""
			if pod := get[*corev1.Pod](w, attempt.Pod); pod == nil || slices.Contains([]behaviour{wrong, closed}, behaviourOf(&pod.Spec)) {
				failure = "GET / answered 502, not 200"
			}
			verifier.Done(attempt, failure, w.now)
			p.sync()
		})
	}
}

func (p *post) listening() bool {
	return slices.ContainsFunc(p.stillRunning(p.proxies()), func(pod *corev1.Pod) bool { return behaviourOf(&pod.Spec) != closed })
}

// counting reports whether the checker hears of connections.
func (p *post) counting() bool {
	return p.evaluator != nil && (p.evaluator.Traffic.Watching() || len(p.guard.Followed()) > 0)
}

func (p *post) restartChecker() {
	if p.evaluator != nil && p.evaluator.Verdict() != "" {
		memory := p.evaluator.Memory(p.w.now)
		p.memory = &memory
	}
	pause := p.w.between(100*time.Millisecond, 3*time.Second)
	p.evaluator, p.downUntil = nil, p.w.now.Add(pause)
	p.collectHooks()
	p.w.after(pause, p.sync)
}

// think is the checker's loop: do what the evaluator asks for, report on change, and sleep until its wake-up.
func (p *post) think() {
	w, j, next := p.w, p.evaluator, alarm.Clock{Now: p.w.now}
	p.applyRules(&next)
	j.SetLeaving(p.guard.Leaving(), w.now)
	j.SetBlind(map[bool]string{true: "the table cannot be read"}[p.blind], w.now)
	for _, s := range p.servers {
		s.collect()
	}
	for dial, due := j.Dials.Due(&next); due; dial, due = j.Dials.Due(&next) {
		var accepted []int32
		if p.listening() {
			accepted = dial.Ports
		}
		if j.Dialled(dial, accepted, w.now); p.diverted() {
			next.Set(w.now.Add(time.Millisecond))
		}
	}
	if dump, due := j.Traffic.Dump(w.now); due {
		j.Traffic.Counted(dump, p.openConnections(), nil, nil, w.now)
	}
	j.Traffic.Heard(w.now)
	status := j.Status(&next)
	// Clients know only the port that the set began with.
	if port := (v1alpha1.TrafficPort{Port: p.clientPort, Protocol: corev1.ProtocolTCP}); !p.clientsGone && !p.blind && p.in() && slices.Contains(j.Dials.Proven(), port.Port) {
		p.portUse.Saw(port, w.now)
	}
	p.runErrands(&status, &next)
	p.verifier.Report(&status, w.now)
	p.portUse.Report(&status, j.Spec().WatchTraffic, &next)
	p.verifyPods(&next)
	p.flowing = status.Traffic != nil && status.Traffic.State == v1alpha1.TrafficFlowing
	if ingressNode := p.ingressNode(); ingressNode != nil && ingressNode.UID == j.UID() && !p.machine.cutOff && !p.mute && status.Verdict != "" && !reflect.DeepEqual(&ingressNode.Status, &status) {
		w.checkerWrites++
		w.api.replaceStatus(ingressNode, reflect.ValueOf(status))
	}
	if p.guard.CountDue(w.now) {
		p.guard.Counted(map[netip.Addr]int{}, w.now, w.now)
	}
	spec := j.Spec()
	next.Set(p.guard.Decide(&spec, &status, w.now))
	if p.guard.CountDue(w.now) {
		next.Set(w.now.Add(time.Millisecond))
	}
	p.collectHooks()
	if p.counting() {
		for _, s := range p.servers {
			s.send()
		}
	}
	if wake := next.Wake; !wake.IsZero() && (!p.wake.After(w.now) || wake.Before(p.wake)) {
		p.wake = wake
		w.at(wake, func() {
			if p.evaluator != nil && p.wake.Equal(wake) {
				p.think()
			}
		})
	}
}

func (p *post) listensOn(port int32) bool {
	return p.evaluator != nil && slices.ContainsFunc(p.evaluator.Probes.Ports(p.w.now), func(held probes.Port) bool { return held.Number == port && !held.Closed })
}

// probe carries one health check to the checker. It returns the call, if there is a request, and whether it connected.
func (p *post) probe(from netip.Addr, tcpOnly bool, stateHeader string) (*probes.Call, bool) {
	if p.evaluator == nil {
		return nil, false
	}
	p.sourcePort++
	source, open := netip.AddrPortFrom(from, p.sourcePort), p.listensOn(p.healthPort)
	p.evaluator.Probes.Attempted(source, p.healthPort, p.w.now)
	if tcpOnly || !open {
		return nil, open
	}
	p.evaluator.Probes.Accepted(source, p.healthPort, p.w.now)
	return p.evaluator.Probes.Receive(from, p.healthPort, stateHeader, p.w.now), true
}
