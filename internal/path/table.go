// Package path moves a node through the phases of an update. Each path is a table: for each phase, the gates that a node
// must pass to leave it, and where each outcome leads. Gates name an outcome and never a phase.
package path

import (
	"cmp"
	"fmt"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/budget"
	"github.com/mumoshu/ingress-daemonset-controller/internal/gate"
	"github.com/mumoshu/ingress-daemonset-controller/internal/prepare"
	"github.com/mumoshu/ingress-daemonset-controller/internal/release"
	"github.com/mumoshu/ingress-daemonset-controller/internal/revision"
)

// outcome is why a node leaves its phase.
type outcome string

const (
	// passed means that the phase has done its job.
	passed outcome = "passed"
	// staysOut means that the node is out, for something other than an update.
	staysOut outcome = "staysOut"
	// released means that its reason to stay out has ended.
	released outcome = "released"
	// calledOff means that the detach has timed out or is of no use, so the node goes back with its pods untouched.
	calledOff outcome = "calledOff"
	// mustDetach means that the node has to leave the load balancer after all, or that a detach gate has closed again.
	mustDetach outcome = "mustDetach"
	// withdrawn means that nothing is left to undo. The node queues again if it has to.
	withdrawn outcome = "withdrawn"
	// standInFailed means the same, and that the node is not to try another stand-in.
	standInFailed outcome = "standInFailed"
)

// done and requeued stand for leaving the ledger, with the update made or not.
const (
	done     v1alpha1.NodePhase = "done"
	requeued v1alpha1.NodePhase = "requeued"
)

type phase struct {
	// gates return a wait, or else an outcome.
	gates func(*flight) (outcome, *gate.Wait)
	next  map[outcome]v1alpha1.NodePhase
}

type table map[v1alpha1.NodePhase]phase

// tables holds the paths. Detaching leads onto the detach path from any other.
var tables = map[v1alpha1.Path]table{
	v1alpha1.PathDetach: {
		v1alpha1.NodePreparing: {admitted, map[outcome]v1alpha1.NodePhase{passed: v1alpha1.NodeDetaching}},
		v1alpha1.NodeDetaching: {trafficLeft, map[outcome]v1alpha1.NodePhase{
			passed: v1alpha1.NodeUpdating, staysOut: v1alpha1.NodeDetached, released: v1alpha1.NodeUpdating, calledOff: v1alpha1.NodeAttaching, withdrawn: requeued,
		}},
		v1alpha1.NodeDetached:  {resting, map[outcome]v1alpha1.NodePhase{released: v1alpha1.NodeUpdating, mustDetach: v1alpha1.NodeDetaching}},
		v1alpha1.NodeUpdating:  {podsReplaced, map[outcome]v1alpha1.NodePhase{passed: v1alpha1.NodeAttaching, mustDetach: v1alpha1.NodeDetaching}},
		v1alpha1.NodeAttaching: {trafficBack, map[outcome]v1alpha1.NodePhase{passed: done, mustDetach: v1alpha1.NodeDetaching, withdrawn: requeued}},
	},
	v1alpha1.PathInPlace: {
		v1alpha1.NodePreparing: {admitted, map[outcome]v1alpha1.NodePhase{passed: v1alpha1.NodeUpdating}},
		v1alpha1.NodeUpdating:  {podsSurged, map[outcome]v1alpha1.NodePhase{passed: done, mustDetach: v1alpha1.NodeDetaching, withdrawn: requeued}},
	},
	v1alpha1.PathHandover: {
		v1alpha1.NodePreparing: {standInProved, map[outcome]v1alpha1.NodePhase{passed: v1alpha1.NodeDiverting}},
		v1alpha1.NodeDiverting: {clientsDiverted, map[outcome]v1alpha1.NodePhase{
			passed: v1alpha1.NodeUpdating, withdrawn: requeued, standInFailed: v1alpha1.NodePreparing,
		}},
		v1alpha1.NodeUpdating: {podReplacedBehindStandIn, map[outcome]v1alpha1.NodePhase{passed: done, withdrawn: requeued, standInFailed: v1alpha1.NodePreparing}},
	},
}

// preparations are what an update must pass before it asks for a slot, or starts a stand-in.
var preparations = map[v1alpha1.Path][]prepare.Check{
	v1alpha1.PathDetach: {
		prepare.CanDetach, prepare.Unowned, prepare.Preflight, prepare.RoomFound, prepare.WrapperImage, prepare.PrePulled, prepare.CheckerWatching, prepare.PortsKept,
	},
	v1alpha1.PathInPlace:  {prepare.Unowned, prepare.Preflight, prepare.RoomFound, prepare.WrapperImage, prepare.PrePulled, prepare.PortsKept},
	v1alpha1.PathHandover: {prepare.Preflight, prepare.WrapperImage, prepare.CheckerUp, prepare.PortsKept},
}

// Preparations returns what a node must pass before it may start on a path.
func Preparations(path v1alpha1.Path, cause v1alpha1.Cause) []prepare.Check {
	switch {
	case budget.Exempt(cause):
		return nil
	case cause != v1alpha1.CauseUpdate:
		return []prepare.Check{prepare.CheckerWatching}
	}
	return preparations[path]
}

// Choose returns the path by which a node reaches its target. why says what keeps it from serving throughout, if anything does.
func Choose(r *release.Release, c budget.Candidate) (path v1alpha1.Path, why string) {
	annotates := r.Signals.Node != nil || r.Signals.Deployment != nil
	if c.Cause != v1alpha1.CauseUpdate || r.Rolling.AsksForDetach() || c.BackendMoved || annotates && !r.Rolling.AsksForInPlace() {
		return v1alpha1.PathDetach, ""
	}
	if c.MayHandOver && c.Target != nil {
		if why = c.NoHandover(); why == "" {
			return v1alpha1.PathHandover, ""
		}
		return v1alpha1.PathDetach, why
	}
	pods := c.Workload.PodsFor(c.Target)
	unavailable, surge := r.Rolling.PodLimits(pods)
	switch why = cmp.Or(clash(r, c.Node, c.Target), c.Workload.CannotSurge()); {
	case why != "":
	case unavailable >= int(pods):
		why = "maxUnavailablePodsPerNodes covers all of its pods"
	case unavailable == 0 && surge == 0:
		why = "maxSurgedPodsPerNode and maxUnavailablePodsPerNodes leave no room for a new pod"
	case len(c.Adopted) > 0 && r.Signals.Any():
		why = "the adopted pods may stop before kube-proxy has let go of them"
	default:
		return v1alpha1.PathInPlace, ""
	}
	return v1alpha1.PathDetach, why
}

// clash says why a pod of the next variant cannot run beside the node's old one, or returns "".
func clash(r *release.Release, n *release.Node, next *revision.Variant) string {
	if n.Running == nil && r.Signals.Any() {
		return "its pods are of no known revision, so they may hold the node's ports"
	}
	for _, variant := range []*revision.Variant{n.Running, next} {
		if variant.BindsNode() && len(variant.HostPorts) > 0 {
			return fmt.Sprintf("only one pod can hold host port %d", variant.HostPorts[0].HostPort)
		}
		if variant.BindsNode() {
			return "the pod uses hostNetwork"
		}
	}
	return ""
}
