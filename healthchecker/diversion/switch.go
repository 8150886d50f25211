// Package diversion decides when a node's new connections go to a stand-in and when they come back. It is safe with no
// manager: clients never go to a pod that is being stopped while another serves, and come back only to a pod that does.
// It does no I/O and reads no clock, so that a simulator can drive it.
package diversion

import (
	"net/netip"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/exitguard"
	"github.com/mumoshu/ingress-daemonset-controller/internal/alarm"
	"github.com/mumoshu/ingress-daemonset-controller/internal/text"
)

const (
	// Lease is how long a rule works unless it is renewed. That outlasts a checker's restart, and bounds the time in which
	// a rule could lead to an address that another pod has been given.
	Lease = 30 * time.Second

	renewal    = 5 * time.Second
	retryPause = time.Second
	maxMessage = 400
)

// Rules is what the node's kernel should hold.
type Rules struct {
	// Table means that the table must exist, with rules or without. The kernel translates connections that are open only
	// for as long as there is some NAT chain.
	Table bool
	// StandIn are the addresses to which Ports lead. With none there are no rules.
	StandIn []netip.Addr
	Ports   []v1alpha1.DivertedPort
	// Clients means that every new connection is diverted, and not only those of a test.
	Clients bool
}

// Proxy is what the checker knows of the node's own pod.
type Proxy struct {
	Pods []*corev1.Pod
	// Fit means that one is ready and may take traffic, and Accepting are the ports on which it has accepted.
	Fit       bool
	Accepting []int32
}

// Switch is the state of one set's diversion on one node. After any input, call Set and apply the rules that are due. It
// is not safe for concurrent use.
type Switch struct {
	nodeIPs []netip.Addr

	seeded   bool
	order    v1alpha1.Diversion
	traffic  []v1alpha1.TrafficPort
	standIns []standIn
	own      []*corev1.Pod
	// clients means that they should go to the stand-in of the order.
	clients bool
	trial   trial
	drain   drain

	// applied is what the kernel was given at appliedAt, unless the last try ended in failure.
	applied   Rules
	appliedAt time.Time
	failure   string
}

// New returns a Switch that knows nothing yet, and leaves the kernel alone until it does.
func New(nodeIPs []netip.Addr) *Switch { return &Switch{nodeIPs: nodeIPs} }

// Resume takes over the diversion that an earlier checker reported, the first time that there is an IngressNode. It returns
// the name of the stand-in that new connections go to, or "". Call it before Set, with the same arguments.
func (s *Switch) Resume(node *v1alpha1.IngressNode, standIns []*corev1.Pod, guard *exitguard.Guard) string {
	if s.seeded || node == nil {
		return s.Diverted()
	}
	s.seeded, s.standIns = true, describe(standIns, guard)
	if earlier, order := node.Status.Diversion, node.Spec.Diversion; earlier != nil && order != nil && earlier.StandIn == order.StandIn {
		s.order, s.trial = *order, resume(earlier)
		if pod := s.current(); earlier.State == v1alpha1.DiversionDiverted && pod.ready {
			s.clients, s.applied = true, Rules{Table: true, StandIn: pod.addresses, Ports: order.Ports, Clients: true}
		}
	}
	return s.Diverted()
}

// Set takes the IngressNode, which may be nil, and the node's pods. The guard must know of them already.
func (s *Switch) Set(node *v1alpha1.IngressNode, standIns []*corev1.Pod, proxy Proxy, guard *exitguard.Guard) {
	s.own, s.standIns = proxy.Pods, describe(standIns, guard)
	order := s.order
	if node != nil {
		order, s.traffic = ptr.Deref(node.Spec.Diversion, v1alpha1.Diversion{}), node.Spec.TrafficPorts
	}
	if s.clients && order.StandIn != s.order.StandIn {
		s.order.Clients = false
		s.decide(proxy)
	}
	if order.StandIn == s.order.StandIn {
		s.order = order
	} else if !s.clients {
		s.order, s.trial = order, trial{}
	}
	s.decide(proxy)
	guard.SetBypassed(s.bypassed())
}

func (s *Switch) decide(proxy Proxy) {
	serves := proxy.Fit && !slices.ContainsFunc(s.trial.targets, func(target v1alpha1.Endpoint) bool {
		return target.Protocol == corev1.ProtocolTCP && slices.Contains(s.traffic, target.TrafficPort) && !slices.Contains(proxy.Accepting, target.Port)
	})
	pod := s.current()
	s.clients = s.order.Clients && pod.healthy() || s.clients && pod.alive() && !serves
}

// current returns the stand-in of the order. If there is none, that one is neither alive nor healthy.
func (s *Switch) current() standIn {
	if i := slices.IndexFunc(s.standIns, func(pod standIn) bool { return pod.uid == s.order.StandIn }); i >= 0 {
		return s.standIns[i]
	}
	return standIn{}
}

// Due returns the rules to put into the kernel now, if there are any. Applied must answer.
func (s *Switch) Due(clock *alarm.Clock) (rules Rules, due bool) {
	rules.Table = len(s.standIns) > 0
	if pod := s.current(); s.clients || pod.healthy() && s.trial.mayTest() {
		rules.StandIn, rules.Ports, rules.Clients = pod.addresses, s.order.Ports, s.clients
	}
	switch {
	case !s.seeded:
		return rules, false
	case s.failure != "" && rules.Table:
		return rules, clock.Reached(s.appliedAt.Add(retryPause))
	case s.appliedAt.IsZero() || !reflect.DeepEqual(rules, s.applied):
		return rules, true
	}
	return rules, len(rules.StandIn) > 0 && clock.Reached(s.appliedAt.Add(renewal))
}

// Applied takes the outcome of putting rules into the kernel.
func (s *Switch) Applied(rules Rules, err error, now time.Time) {
	if s.appliedAt, s.failure = now, ""; err != nil && rules.Table {
		s.failure = text.Clip("the health checker cannot write nftables rules: "+err.Error(), maxMessage)
		return
	}
	// The lease of an earlier checker may have run out, so its diversion counts as made now.
	if rules.Clients != s.applied.Clients || rules.Clients && (s.drain.since.IsZero() || !slices.Equal(rules.StandIn, s.applied.StandIn)) {
		s.drain.switched(s.applied, rules, now)
	}
	s.applied = rules
}

func (s *Switch) diverted() bool { return s.applied.Clients && s.failure == "" }

// Diverted returns the name of the stand-in that new connections go to, or "".
func (s *Switch) Diverted() string {
	if !s.diverted() {
		return ""
	}
	return s.current().name
}

// Report fills in the diversion's part of a status.
func (s *Switch) Report(status *v1alpha1.IngressNodeStatus) {
	if s.order.StandIn == "" {
		return
	}
	report := &v1alpha1.DiversionReport{StandIn: s.order.StandIn, Targets: s.trial.targets}
	report.State, report.Message = s.trial.state(len(s.applied.StandIn) > 0)
	if s.diverted() {
		report.State, report.Message, report.OpenConnections = v1alpha1.DiversionDiverted, "", s.drain.ownOpen
	} else if s.failure != "" {
		report.State, report.Message = v1alpha1.DiversionBlocked, s.failure
	}
	status.Diversion = report
}
