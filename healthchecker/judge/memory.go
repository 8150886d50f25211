package judge

import (
	"net/netip"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// Memory is what a checker leaves for itself after a restart, or for its successor. It holds no times, and changes
// about as seldom as the status. Checkers of different versions exchange it as JSON: add fields, never change one.
type Memory struct {
	UID         types.UID                `json:"uid"`
	Generation  int64                    `json:"generation"`
	Spec        v1alpha1.IngressNodeSpec `json:"spec"`
	ReadyPods   []string                 `json:"readyPods,omitempty"`
	ProvenPorts []int32                  `json:"provenPorts,omitempty"`
	Ports       []Port                   `json:"ports,omitempty"`
	Probers     []v1alpha1.Prober        `json:"probers,omitempty"`
	Baseline    *Baseline                `json:"baseline,omitempty"`
}

// Memory is of use only once the verdict is known.
func (j *Judge) Memory(now time.Time) Memory {
	m := Memory{
		UID: j.uid, Generation: j.generation, Spec: j.spec,
		ReadyPods: j.readyPods, ProvenPorts: slices.Clone(j.dials.proven), Ports: j.Ports(now),
	}
	for _, p := range j.probers {
		if p.live(now) {
			m.Probers = append(m.Probers, j.describe(p, now))
		}
	}
	slices.SortFunc(m.Probers, byName)
	if j.traffic != nil {
		m.Baseline = j.traffic.baseline
	}
	return m
}

// Resume gives a new Judge the memory of one that stopped a while ago. It keeps the verdict and who the probers are,
// but not what they were convinced of: nobody knows what they met in between.
func (j *Judge) Resume(m Memory, now time.Time) { j.restore(m, false, now) }

// Inherit gives a new Judge the memory of one that answered every probe until now, so that its counts still hold.
func (j *Judge) Inherit(m Memory, now time.Time) {
	j.restore(m, true, now)
	j.seeded = j.hasSpec
}

func (j *Judge) restore(m Memory, unbroken bool, now time.Time) {
	if m.Generation == 0 {
		return
	}
	j.setSpec(m.UID, m.Generation, m.Spec, now)
	j.SetReadyPods(m.ReadyPods, now)
	j.dials.proven = slices.Clone(m.ProvenPorts)
	j.recallProbers(m.Probers, unbroken, now)
	for _, remembered := range m.Ports {
		if port := j.ports[remembered.Number]; port != nil && remembered.Closed && !j.serving() {
			j.close(port, now)
		}
	}
	if j.traffic != nil {
		j.traffic.baseline = m.Baseline
	}
}

// seed takes from an earlier checker's status what this one does not know better.
func (j *Judge) seed(status v1alpha1.IngressNodeStatus, newer bool, now time.Time) {
	j.recallProbers(status.Probers, false, now)
	t, seen := j.traffic, status.Traffic
	if t == nil || !newer && t.baseline != nil {
		return
	}
	t.baseline = nil
	if seen == nil || seen.PerMinuteBefore <= 0 {
		return
	}
	wasSteady := seen.State == v1alpha1.TrafficFlowing && status.Verdict != v1alpha1.VerdictDetached
	if !wasSteady || !j.spec.Attached {
		t.baseline = baselineFromRate(seen.PerMinuteBefore)
	}
}

func (j *Judge) recallProbers(probers []v1alpha1.Prober, unbroken bool, now time.Time) {
	for _, known := range probers {
		host, balancer, _ := strings.Cut(known.Name, " ")
		address, err := netip.ParseAddr(host)
		key := proberKey{address, balancer, known.Port, known.Protocol}
		if err != nil || j.probers[key] != nil || !j.mayProbe(address) || len(j.probers) >= maxProbers {
			continue
		}
		agent := known.Protocol == v1alpha1.ProbeAgent
		if j.ports[known.Port] == nil {
			j.ports[known.Port] = &port{Port: Port{Number: known.Port, Agent: agent}, retired: true}
		}
		interval := max(time.Duration(known.IntervalMilliseconds)*time.Millisecond, shortestInterval)
		p := &prober{
			proberKey:       key,
			rhythm:          rhythm{last: now, gaps: []time.Duration{interval}, reported: interval},
			established:     true,
			shutOut:         j.ports[known.Port].Closed,
			statedThreshold: known.StatedUnhealthyThreshold,
			counted:         now,
			// A countdown may have been under way.
			spent: maxCount,
		}
		switch {
		case unbroken:
			p.view, p.failures, p.successes = known.View, known.Failures, known.Successes
			p.passed = known.Failures == 0
		case known.View != "" && j.spec.Attached:
			p.view = v1alpha1.ViewDown
		case known.View != "":
			p.view, p.passed = v1alpha1.ViewUp, true
		}
		j.probers[key], j.recalled = p, true
	}
}
