// Package judge holds every decision of the health checker: what to answer, which ports to hold, who the probers are
// and what the traffic shows. It does no I/O and reads no clock, so that a simulator can drive the real logic.
package judge

import (
	"net/netip"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/alarm"
)

// Judge is one checker's mind. After any input, apply Ports, publish Status, and do both again at NextWake.
// It is not safe for concurrent use.
type Judge struct {
	checker string
	// listening is when the verdict was first known, and recalled whether an earlier checker had met any prober.
	listening time.Time
	recalled  bool

	uid        types.UID
	generation int64
	spec       v1alpha1.IngressNodeSpec
	cidrs      []netip.Prefix
	hasSpec    bool
	hasPods    bool
	seeded     bool
	readyPods  []string
	verdict    v1alpha1.Verdict
	apiAway    bool
	blind      string
	// leaving means that a pod is being stopped that no other can stand in for.
	leaving bool
	// unfit means that the ready pods have yet to pass spec.verify, or hang.
	unfit bool

	ports      map[int32]*port
	probers    map[proberKey]*prober
	handshakes map[handshakeKey]handshake
	dials      dials
	// traffic is nil unless the spec asks to watch it, or the node is leaving.
	traffic *traffic
	// epochs numbers the questions put to the outside, so that a late answer is never taken for a later question's.
	epochs int64
}

// New returns a Judge that knows nothing yet. checker is the name of its pod.
func New(checker string) *Judge {
	return &Judge{
		checker:    checker,
		ports:      map[int32]*port{},
		probers:    map[proberKey]*prober{},
		handshakes: map[handshakeKey]handshake{},
	}
}

// SetNode puts the object's spec in force. The first object also passes on what an earlier checker left in its status.
// A copy older than the spec in force is ignored.
func (j *Judge) SetNode(node *v1alpha1.IngressNode, now time.Time) {
	if j.hasSpec && node.UID == j.uid && node.Generation < j.generation {
		return
	}
	statusIsNewer := node.UID != j.uid || node.Status.ObservedGeneration > j.generation
	j.setSpec(node.UID, node.Generation, node.Spec, now)
	if !j.seeded {
		j.seeded = true
		j.seed(node.Status, statusIsNewer, now)
	}
	j.decide(now)
}

func (j *Judge) setSpec(uid types.UID, generation int64, spec v1alpha1.IngressNodeSpec, now time.Time) {
	if j.hasSpec && uid == j.uid && generation == j.generation {
		return
	}
	old := j.spec
	j.uid, j.generation, j.spec, j.hasSpec = uid, generation, *spec.DeepCopy(), true
	j.cidrs = nil
	for _, cidr := range spec.ProberCIDRs {
		if prefix, err := netip.ParsePrefix(cidr); err == nil {
			j.cidrs = append(j.cidrs, prefix)
		}
	}
	for key := range j.probers {
		if !j.mayProbe(key.address) {
			delete(j.probers, key)
		}
	}
	j.assignPorts()

	// The controller has checked the ports of a pod that it attaches, and knows which of them it may drop.
	if spec.Attached && !old.Attached || !slices.Equal(old.TrafficPorts, spec.TrafficPorts) {
		j.dials.listened, j.dials.awaited = len(j.dials.proven) > 0, false
	}
	if !slices.Equal(old.TrafficPorts, spec.TrafficPorts) {
		j.restartDials(now)
		if j.traffic != nil {
			j.traffic.open.doubt(j.nextEpoch())
		}
	} else if spec.WatchTraffic && !old.WatchTraffic {
		j.restartDials(now)
	}
	j.watchTraffic(now)
}

// SetLeaving says whether the exit guard needs the node out of its load balancers, although it is attached.
func (j *Judge) SetLeaving(leaving bool, now time.Time) {
	if leaving != j.leaving && j.hasSpec {
		j.leaving = leaving
		j.watchTraffic(now)
		j.decide(now)
	}
}

// SetUnfit says whether the pods must get no traffic, although they are ready.
func (j *Judge) SetUnfit(unfit bool, now time.Time) {
	j.unfit = unfit
	j.decide(now)
}

// Watching reports whether the connections on the traffic ports are wanted.
func (j *Judge) Watching() bool { return j.spec.WatchTraffic || j.leaving }

func (j *Judge) watchTraffic(now time.Time) {
	switch attached := j.spec.Attached && !j.leaving; {
	case !j.Watching():
		j.traffic = nil
	case j.traffic == nil:
		j.traffic = newTraffic(j.nextEpoch(), attached, now)
	case j.traffic.attached != attached:
		j.traffic.turn(attached, j.balancers(now), now)
		j.traffic.open.doubt(j.nextEpoch())
	}
}

// SetReadyPods takes the names of the node's ready proxy pods, as ReadyPods finds them.
func (j *Judge) SetReadyPods(names []string, now time.Time) {
	names = slices.Sorted(slices.Values(names))
	if j.hasPods && slices.Equal(names, j.readyPods) {
		return
	}
	if j.traffic != nil && j.hasPods && len(j.readyPods) == 0 {
		j.traffic.revived = now
	}
	j.dials.awaited = j.dials.listened && (j.dials.awaited || len(j.readyPods) == 0)
	j.readyPods, j.hasPods = names, true
	j.dials.proven = nil
	j.restartDials(now)
	j.decide(now)
}

// SetAPIAway says whether the API server is out of reach, so that the pods may have changed unseen.
func (j *Judge) SetAPIAway(away bool, now time.Time) {
	if away != j.apiAway {
		j.apiAway, j.dials.next = away, now
		j.decide(now)
	}
}

// SetBlind says why connections cannot be seen. The empty string, which is the default, says that they can.
func (j *Judge) SetBlind(reason string, now time.Time) {
	if j.blind != "" && reason == "" && j.traffic != nil {
		j.traffic.restart(j.nextEpoch(), now)
		j.traffic.open.doubt(j.nextEpoch())
	}
	j.blind = reason
}

// Verdict is empty until both the spec and the pods are known.
func (j *Judge) Verdict() v1alpha1.Verdict { return j.verdict }

// Spec returns the spec in force. The caller must not change it.
func (j *Judge) Spec() v1alpha1.IngressNodeSpec { return j.spec }

// UID identifies the IngressNode that Status answers.
func (j *Judge) UID() types.UID { return j.uid }

func (j *Judge) decide(now time.Time) {
	verdict := v1alpha1.VerdictServing
	switch {
	case !j.hasSpec || !j.hasPods:
		return
	case !j.spec.Attached:
		verdict = v1alpha1.VerdictDetached
	case len(j.readyPods) == 0, j.leaving, j.unfit, j.dials.awaited, j.apiAway && j.dials.stopped:
		verdict = v1alpha1.VerdictNoReadyPod
	}
	if verdict == j.verdict {
		return
	}
	if j.verdict == "" {
		j.listening = now
	}
	// A handshake that is still unexplained met the old verdict, and must not count for the new one.
	clear(j.handshakes)
	j.verdict = verdict
	if j.serving() {
		j.reopenPorts(now)
	}
	for _, p := range j.probers {
		p.expect(j.serving() || j.leftToAgent(p, now))
	}
}

func (j *Judge) serving() bool { return j.verdict == v1alpha1.VerdictServing }

func (j *Judge) nextEpoch() int64 {
	j.epochs++
	return j.epochs
}

// settle draws the conclusions that follow from the passing of time.
func (j *Judge) settle(now time.Time) {
	j.settleHandshakes(now)
	j.forgetProbers(now)
	j.settlePorts(now)
}

// Status returns what the checker saw under the spec in force. It is empty until the verdict is known.
func (j *Judge) Status(now time.Time) v1alpha1.IngressNodeStatus {
	if j.verdict == "" {
		return v1alpha1.IngressNodeStatus{}
	}
	j.settle(now)
	status := v1alpha1.IngressNodeStatus{
		ObservedGeneration: j.generation,
		Checker:            j.checker,
		Verdict:            j.verdict,
		PortErrors:         j.portErrors(),
		ReadyPods:          slices.Clone(j.readyPods),
	}
	status.Probers, status.ProberCount = j.reportProbers(now)
	if j.traffic != nil {
		status.AcceptingPorts = slices.Clone(j.dials.accepting)
		status.Traffic = j.traffic.report(j.blind, j.dials.tried && !now.Before(j.strangersKnownBy()), j.balancers(now), now)
	} else if j.blind != "" {
		status.Traffic = blindReport(j.blind) // Said at rest too, so that it can be mended before a rollout.
	}
	return status
}

// NextWake returns when Ports, Status or Dial may next change with no input, or the zero time if they will not.
// Call it after Status.
func (j *Judge) NextWake(now time.Time) time.Time {
	wake := alarm.Clock{Now: now}
	for key, h := range j.handshakes {
		wake.Set(j.explainBy(key, h, now))
	}
	for _, p := range j.probers {
		if p.established {
			wake.Set(p.expiry())
		} else if port := j.ports[p.port]; port != nil && port.retired {
			wake.Set(p.last.Add(slowestInterval))
		}
		wake.Set(j.nextRefusal(p, now))
	}
	if len(j.dialTargets()) > 0 {
		wake.Set(j.dials.next)
	}
	if j.traffic != nil {
		wake.Set(j.strangersKnownBy())
	}
	if j.traffic != nil && j.blind == "" {
		j.traffic.wake(&wake, j.balancers(now))
	}
	return wake.Wake
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}
