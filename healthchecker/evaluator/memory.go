package evaluator

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/probes"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/traffic"
	"github.com/mumoshu/ingress-daemonset-controller/internal/evidence"
)

// Memory is what a checker leaves for itself after a restart, or for its successor. It holds no times, and changes
// about as seldom as the status. Checkers of different versions exchange it as JSON: add fields, never change one.
type Memory struct {
	UID         types.UID                `json:"uid"`
	Generation  int64                    `json:"generation"`
	Spec        v1alpha1.IngressNodeSpec `json:"spec"`
	ReadyPods   []string                 `json:"readyPods,omitempty"`
	ProvenPorts []int32                  `json:"provenPorts,omitempty"`
	Ports       []probes.Port            `json:"ports,omitempty"`
	Probers     []v1alpha1.Prober        `json:"probers,omitempty"`
	Baseline    *traffic.Baseline        `json:"baseline,omitempty"`
}

// Memory is of use only once the verdict is known.
func (e *Evaluator) Memory(now time.Time) Memory {
	return Memory{
		UID: e.uid, Generation: e.generation, Spec: e.spec, ReadyPods: e.readyPods, ProvenPorts: e.Dials.Proven(),
		Ports: e.Probes.Ports(now), Probers: e.Probes.Probers(now), Baseline: e.Traffic.Baseline(),
	}
}

// Resume gives a new Evaluator the memory of one that stopped a while ago. It keeps the verdict and who the probers are,
// but not what they were convinced of: nobody knows what they met in between.
func (e *Evaluator) Resume(m Memory, now time.Time) { e.restore(m, false, now) }

// Inherit gives a new Evaluator the memory of one that answered every probe until now, so that its counts still hold.
func (e *Evaluator) Inherit(m Memory, now time.Time) {
	e.restore(m, true, now)
	e.seeded = e.hasSpec
}

func (e *Evaluator) restore(m Memory, unbroken bool, now time.Time) {
	if m.Generation == 0 {
		return
	}
	e.setSpec(m.UID, m.Generation, &m.Spec, now)
	e.SetReadyPods(m.ReadyPods, now)
	e.Dials.PodsChanged(len(m.ReadyPods) > 0, slices.Clone(m.ProvenPorts), now)
	e.Probes.Recall(m.Probers, m.Ports, unbroken, now)
	e.Traffic.Restore(m.Baseline)
}

// seed takes from an earlier checker's status what this one does not know better.
func (e *Evaluator) seed(status v1alpha1.IngressNodeStatus, newer bool, now time.Time) {
	e.seeded = true
	if e.Probes.Recall(status.Probers, nil, false, now); !newer && e.Traffic.Baseline() != nil {
		return
	}
	e.Traffic.Restore(nil)
	wasSteady := evidence.StateOf(&status) == v1alpha1.TrafficFlowing && status.Verdict != v1alpha1.VerdictDetached
	if seen := status.Traffic; seen != nil && seen.PerMinuteBefore > 0 && (!wasSteady || !e.spec.Attached) {
		e.Traffic.Restore(traffic.BaselineOf(seen.PerMinuteBefore))
	}
}
