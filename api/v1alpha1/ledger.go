package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// MaxNodesInFlight bounds the ledger, and so the size of a set's status.
const MaxNodesInFlight = 500

// NodePhase is the step that a node in flight has reached.
// +kubebuilder:validation:Enum=Preparing;Detaching;Detached;Diverting;Updating;Attaching
type NodePhase string

// The phases of a node. An update takes Preparing, Detaching, Updating and Attaching, or in place only the first and
// third. A handover takes Preparing, Diverting and Updating. A node that must stay out rests in Detached, after Detaching.
const (
	NodePreparing NodePhase = "Preparing"
	NodeDetaching NodePhase = "Detaching"
	NodeDetached  NodePhase = "Detached"
	NodeDiverting NodePhase = "Diverting"
	NodeUpdating  NodePhase = "Updating"
	NodeAttaching NodePhase = "Attaching"
)

// Cause is why a node is in flight.
// +kubebuilder:validation:Enum=Update;Hold;Eviction;Removal;Autoscaler;Deletion
type Cause string

// The causes. Where several apply, the later one wins. A node on its way back in is an Update, perhaps to the revision
// that it already runs.
const (
	CauseUpdate     Cause = "Update"
	CauseHold       Cause = "Hold"
	CauseEviction   Cause = "Eviction"
	CauseRemoval    Cause = "Removal"
	CauseAutoscaler Cause = "Autoscaler"
	CauseDeletion   Cause = "Deletion"
)

// Path is how a node's pods are replaced.
// +kubebuilder:validation:Enum=Detach;InPlace;Handover
type Path string

// The paths.
const (
	PathDetach   Path = "Detach"
	PathInPlace  Path = "InPlace"
	PathHandover Path = "Handover"
)

// Gate names what a node waits for.
type Gate string

// The gates, roughly in the order that a node meets them.
const (
	GateNode        Gate = "Node"
	GateAdoption    Gate = "Adoption"
	GatePreflight   Gate = "Preflight"
	GateImages      Gate = "Images"
	GateChecker     Gate = "Checker"
	GatePorts       Gate = "Ports"
	GateStandIn     Gate = "StandIn"
	GateDataPath    Gate = "DataPath"
	GateRestarts    Gate = "Restarts"
	GateTurn        Gate = "Turn"
	GateBudget      Gate = "Budget"
	GateFloor       Gate = "MinAvailableNodes"
	GateSignals     Gate = "Signals"
	GateRoom        Gate = "Room"
	GateGracePeriod Gate = "GracePeriod"
	GateTimestamp   Gate = "Timestamp"
	GateDriver      Gate = "Driver"
	GateProbers     Gate = "Probers"
	GateTraffic     Gate = "Traffic"
	GateDiversion   Gate = "Diversion"
	GateConnections Gate = "Connections"
	GatePods        Gate = "Pods"
	GateRelease     Gate = "Release"
)

// NodeStatus is one entry of the ledger.
type NodeStatus struct {
	// The node's name.
	Name string `json:"name"`
	// The node's UID. A new node of the same name voids the entry.
	UID types.UID `json:"uid"`
	// Why the node is in flight.
	Cause Cause `json:"cause"`
	// The step that it has reached.
	Phase NodePhase `json:"phase"`
	// What it waits for.
	// +optional
	WaitingFor Gate `json:"waitingFor,omitempty"`
	// Since when it has waited for that.
	Since metav1.MicroTime `json:"since"`
	// What was found, and what would unblock it.
	// +optional
	Message string `json:"message,omitempty"`
	// The revision that the node is to run.
	// +optional
	Revision string `json:"revision,omitempty"`
	// How its pods are replaced.
	// +optional
	Path Path `json:"path,omitempty"`
	// The name of the pod that stands in for its proxy in a handover.
	// +optional
	StandIn string `json:"standIn,omitempty"`
	// Why no stand-in can run on it, once that has been found.
	// +optional
	NoStandIn string `json:"noStandIn,omitempty"`
	// Whether it counts against the budget.
	// +optional
	Slot bool `json:"slot,omitempty"`
	// How many probes in a row it may fail while it waits for a slot.
	// +optional
	Countdown int32 `json:"countdown,omitempty"`
	// Whether it is tainted while its pods are replaced, because another pod waits for their room.
	// +optional
	Reserved bool `json:"reserved,omitempty"`
	// The generation of its Deployment whose pods were last allowed to be taken. The node does not return before the
	// Deployment has changed since. With workloadRef, the number stands for the pod.
	// +optional
	PermittedGeneration int64 `json:"permittedGeneration,omitempty"`
	// The signals of this detach. Later edits of the spec do not change them.
	// +optional
	Signals Signals `json:"signals,omitzero"`
	// What the node looked like before it was signalled.
	// +optional
	Before Before `json:"before,omitzero"`
	// When each step was seen to happen.
	// +optional
	Times Times `json:"times,omitzero"`
}

// Signals are the ways in which a load balancer is told to drop a node.
type Signals struct {
	// The checker fails its probes.
	// +optional
	Checker bool `json:"checker,omitempty"`
	// The Deployment is annotated.
	// +optional
	Deployment *DetachAnnotation `json:"deployment,omitempty"`
	// The Node is annotated.
	// +optional
	Node *DetachAnnotation `json:"node,omitempty"`
	// The detacher answers with a timestamp.
	// +optional
	Timestamp *TimestampWait `json:"timestamp,omitempty"`
	// The Node gets the exclude-from-external-load-balancers label.
	// +optional
	ExcludeLabel bool `json:"excludeLabel,omitempty"`
	// The driver deregisters the node.
	// +optional
	Driver bool `json:"driver,omitempty"`
}

// Any reports whether the load balancer is told at all.
func (s Signals) Any() bool { return s != Signals{} }

// FollowTimers applies corrected grace periods to a detach that is under way. What was put on the node stays as it is.
func (s *Signals) FollowTimers(spec Signals) {
	if s.Node != nil && spec.Node != nil {
		s.Node.GracePeriodSeconds = spec.Node.GracePeriodSeconds
	}
	if s.Deployment != nil && spec.Deployment != nil {
		s.Deployment.GracePeriodSeconds = spec.Deployment.GracePeriodSeconds
	}
	if s.Timestamp != nil && spec.Timestamp != nil {
		s.Timestamp.GracePeriodSeconds = spec.Timestamp.GracePeriodSeconds
	}
}

// Before is what a node looked like before it was signalled.
type Before struct {
	// The TCP traffic ports that accepted connections.
	// +optional
	AcceptingPorts []int32 `json:"acceptingPorts,omitempty"`
	// Whether it took traffic.
	// +optional
	Traffic bool `json:"traffic,omitempty"`
	// Whether it was cordoned when it last had a pod to evict.
	// +optional
	Cordoned bool `json:"cordoned,omitempty"`
	// A hash of the timestamp annotation, which must change to count for this detach.
	// +optional
	Timestamp string `json:"timestamp,omitempty"`
}

// Times holds when each step of a node was seen to happen.
type Times struct {
	// The node left Preparing.
	// +optional
	Started *metav1.MicroTime `json:"started,omitempty"`
	// Every signal was in place.
	// +optional
	Signalled *metav1.MicroTime `json:"signalled,omitempty"`
	// Every prober was convinced that the node is out.
	// +optional
	Convinced *metav1.MicroTime `json:"convinced,omitempty"`
	// New connections had paused. Where the load balancer may lag, another node still got them.
	// +optional
	Silent *metav1.MicroTime `json:"silent,omitempty"`
	// New connections had stopped.
	// +optional
	Dropped *metav1.MicroTime `json:"dropped,omitempty"`
	// Every detach gate had passed.
	// +optional
	Detached *metav1.MicroTime `json:"detached,omitempty"`
	// The progress deadline began to run.
	// +optional
	Replacing *metav1.MicroTime `json:"replacing,omitempty"`
	// Every signal was off again.
	// +optional
	Released *metav1.MicroTime `json:"released,omitempty"`
	// Every prober had seen a success again.
	// +optional
	Rising *metav1.MicroTime `json:"rising,omitempty"`
}
