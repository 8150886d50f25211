package healthchecker

import (
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/conntrack"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/diversion"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/evaluator"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/exitguard"
)

// observer passes each of the sensor's events to the part of the checker that waits for it.
type observer struct{ *checker }

// PortUsed leaves out the attempts that scanners make on a port where nothing listens.
func (o observer) PortUsed(port conntrack.Port) {
	o.tell(func(e *evaluator.Evaluator, now time.Time) {
		if used := trafficPort(port); used.Protocol == corev1.ProtocolUDP || slices.Contains(e.Dials.Proven(), used.Port) {
			o.portUse.Saw(used, now)
		}
	})
}

func (o observer) Attempted(from netip.AddrPort, port uint16) {
	o.tell(func(e *evaluator.Evaluator, now time.Time) {
		if refused := e.Probes.Attempted(from, int32(port), now); refused {
			o.metrics.probed(v1alpha1.ProbeTCP, false)
		}
	})
}

func (o observer) Connection(from netip.Addr, port uint16) {
	o.metrics.connections.Inc()
	o.tell(func(e *evaluator.Evaluator, now time.Time) { e.Traffic.Connection(from, int32(port), now) })
}

func (o observer) PodConnection(to netip.Addr) {
	o.hooks.tell(func(g *exitguard.Guard) { g.Connection(to, time.Now()) })
}

func (o observer) StandInReached(flow conntrack.Flow) {
	o.diverter.tell(func(s *diversion.Switch) { s.Reached(flow) })
}

func (o observer) Missed() {
	o.hooks.with(func(g *exitguard.Guard) { g.Missed(time.Now()) })
	o.tell((*evaluator.Evaluator).Missed)
}
