package sim

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/evaluator"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/probes"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/test/haproxy"
)

// style is how a load balancer learns that a node is in or out.
type style string

const (
	httpCheck  style = "HTTP check"
	tcpCheck   style = "TCP check"
	stateCheck style = "HTTP check with send-state"
	agentCheck style = "agent check"
	detacher   style = "detacher"
	driver     style = "driver"
	// nodePort sends to every node, whatever happens.
	nodePort style = "NodePort"
)

const (
	detachKey    = "example.com/detach"
	timestampKey = "example.com/detached-at"
	// operatorsValue is on one Node under detachKey before any set is.
	operatorsValue = "not-now"
	trafficGap     = 80 * time.Millisecond
)

type balancer struct {
	style      style
	address    netip.Addr
	interval   time.Duration
	fall, rise int
	// timeout is how long it waits for an answer, if not for one interval.
	timeout time.Duration
	// deaf means that it probes, and sends whatever the answer.
	deaf bool
	// direct means that it probes the proxy, and no longer the checker.
	direct bool
	// follows means that it is one more prober of the set's first load balancer.
	follows bool
	// misconfigured means that it takes every answer for a failure.
	misconfigured bool
	// lagOut and lagIn are how long after its probes have decided it stops and starts to send.
	lagOut, lagIn time.Duration
	// backups means that it sends to the first node that is in, and to no other.
	backups bool
	// sticky means that clients who were moved away from a node stay away for so long after its return.
	sticky time.Duration
	// clients, if set, says whether a node is sent a connection in the trafficGap that begins now.
	clients func(sinceEpoch time.Duration, node int) bool
	// connectionLife is how long its connections stay open.
	connectionLife time.Duration
}

func (b *balancer) String() string {
	return fmt.Sprintf("%s, inter %s fall %d rise %d", b.style, b.interval, b.fall, b.rise)
}

// server is one node as one load balancer holds it.
type server struct {
	*balancer
	post   *post
	checks haproxy.Server
	// held is the probe that the checker has yet to answer, if any.
	held      *heldProbe
	agentDown bool
	// told is whether a detacher or a driver has put the node in.
	told    bool
	sending bool
	// acting is what a load balancer that lags has put into effect. busyUntil is when its last connection ends.
	acting    bool
	busyUntil time.Time
	returned  time.Time
}

func (s *server) in() bool {
	if s.follows {
		return s.post.servers[0].in()
	}
	if s.lagOut > 0 {
		return s.acting
	}
	return s.decided()
}

func (s *server) decided() bool {
	switch s.style {
	case detacher, driver:
		return s.told
	case nodePort:
		return true
	default:
		return s.deaf || s.checks.Up() && !s.agentDown
	}
}

func (s *server) change(apply func()) {
	was, decided := s.in(), s.decided()
	apply()
	if now := s.decided(); s.lagOut > 0 && now != decided {
		s.post.w.after(map[bool]time.Duration{true: s.lagIn, false: s.lagOut}[now], func() {
			s.change(func() { s.acting = now })
		})
	}
	if p := s.post; was != s.in() {
		s.busyUntil, s.returned = p.w.now.Add(s.connectionLife), p.w.now
		p.w.say("%s: the load balancer (%s) has %s %s", p.name, s.style, p.machine.name, map[bool]string{true: "in", false: "out"}[s.in()])
		checkBalancer(p, s)
		// No probe wakes the checker behind these, so it is the first client that does.
		if s.in() && (s.style == detacher || s.style == driver) {
			p.w.after(trafficGap, func() {
				if p.evaluator != nil {
					p.think()
				}
			})
		}
	}
}

func (s *server) start() {
	w := s.post.w
	switch s.style {
	case detacher:
		w.repeat(0, s.interval, s.followAnnotation)
	case driver, nodePort:
	default:
		w.after(w.between(0, s.interval), s.check)
		if s.style == agentCheck {
			w.repeat(0, 500*time.Millisecond, s.pollAgent)
		}
	}
}

// heldProbe is a call, the checker that has it, and when that checker means to answer.
type heldProbe struct {
	call    *probes.Call
	checker *evaluator.Evaluator
	until   time.Time
}

func (s *server) check() {
	p, header := s.post, ""
	if s.direct {
		s.take(p.answers())
		return
	}
	if s.style == stateCheck {
		header = s.checks.StateHeader()
	}
	call, open := p.probe(s.address, s.style == tcpCheck, header)
	if call == nil {
		s.take(open)
	} else {
		s.held = &heldProbe{call: call, checker: p.evaluator}
	}
	if p.evaluator != nil {
		p.think()
	}
	if held := s.held; held != nil {
		p.w.after(cmp.Or(s.timeout, s.interval), func() {
			if s.held == held {
				s.take(false)
			}
		})
	}
}

// collect takes the answer to the held probe, if the checker is ready to give it.
func (s *server) collect() {
	p, held := s.post, s.held
	if held == nil || held.checker != p.evaluator {
		return
	}
	if until := p.evaluator.Probes.HoldUntil(held.call, p.w.now); !until.After(p.w.now) {
		s.take(p.evaluator.Probes.Reply(held.call, p.w.now).OK)
	} else if !until.Equal(held.until) {
		held.until = until
		p.w.at(until, func() {
			if s.held == held && p.evaluator != nil {
				p.think()
			}
		})
	}
}

func (s *server) take(passed bool) {
	s.held = nil
	s.change(func() { s.checks.Take(passed && !s.misconfigured) })
	reviewExcuse(s.post)
	s.post.w.after(s.interval, s.check)
}

func (s *server) pollAgent() bool {
	if p := s.post; !s.direct && p.listensOn(p.healthPort+1) {
		up := p.evaluator.Probes.Serving()
		p.evaluator.Probes.AgentPolled(s.address, p.healthPort+1, p.w.now)
		s.change(func() { s.agentDown = !up })
		p.think()
	}
	return true
}

// send makes connections only while the checker counts them, which keeps a run short.
func (s *server) send() {
	p := s.post
	if s.sending {
		return
	}
	s.sending = true
	p.w.repeat(p.w.between(0, trafficGap), trafficGap, func() bool {
		if s.sending = p.counting(); s.sending && s.getsConnection() && len(p.running()) > 0 {
			if !p.blind {
				p.evaluator.Traffic.Connection(s.address, 80, p.w.now)
			}
			if len(p.stopping) > 0 {
				p.route()
			}
			if !p.flowing || len(p.stopping) > 0 { // One more connection cannot change that.
				p.think()
			}
		}
		return s.sending
	})
}

func (s *server) getsConnection() bool {
	p := s.post
	node := slices.Index(p.w.machines, p.machine)
	if s.backups && slices.ContainsFunc(p.w.machines[:node], func(m *machine) bool { return p.posts[m.name].in() }) {
		return false
	}
	return s.in() && p.w.now.Sub(s.returned) >= s.sticky && !p.clientsGone && (s.clients == nil || s.clients(p.w.now.Sub(epoch), node))
}

func (p *post) openConnections() (open int) {
	for _, s := range p.servers {
		if s.connectionLife > 0 && len(p.running()) > 0 && (s.in() || p.w.now.Before(s.busyUntil)) {
			open++
		}
	}
	return open
}

func (s *server) followAnnotation() bool {
	p := s.post
	if node := p.machine.node(); node != nil {
		asked := node.Annotations[detachKey] == "now" || node.Annotations[detachKey+"-too"] == "now"
		if asked && s.told {
			edit(p.w, node.Name, func(node *corev1.Node) { node.Annotations[timestampKey] = p.w.now.Format(time.RFC3339) })
		}
		s.change(func() { s.told = !asked })
	}
	reviewExcuse(p)
	return true
}

func (m *manager) callDriver(_ context.Context, _ string, node *v1alpha1.IngressNode) model.Answer {
	w, backend := m.w, node.Spec.Backend
	failure := model.Answer{Message: "the driver is having trouble", ValidFor: w.between(time.Second, 10*time.Second)}
	if w.chance(w.faults.driver) {
		return failure
	}
	e := w.edges[slices.IndexFunc(w.edges, func(e *edge) bool { return e.name == backend.Driver.Service.Name })]
	for _, machine := range w.machines {
		if p := e.posts[machine.name]; strings.HasPrefix(backend.Address, machine.address+":") {
			if delete(e.registered, backend.Address); backend.State == v1alpha1.BackendRegistering {
				e.registered[backend.Address] = true
			}
			p.servers[0].change(func() { p.servers[0].told = backend.State == v1alpha1.BackendRegistering })
		}
	}
	if w.chance(w.faults.driver) {
		return failure
	}
	return model.Answer{OK: true}
}

// query is a Prometheus whose error rate is 1 while an erring pod runs. A query is a pattern for "<set> <node>".
func (w *world) query(_ context.Context, query string) model.Answer {
	erringPods := all(w, func(pod *corev1.Pod) bool {
		return model.Answering(pod) && behaviourOf(&pod.Spec) == erring && regexp.MustCompile(query).MatchString(pod.Labels["app"]+" "+pod.Spec.NodeName)
	})
	return model.Answer{OK: !w.chance(w.faults.driver), Value: new(float64(min(1, len(erringPods)))), ValidFor: 5 * time.Second}
}
