package v1alpha1

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// MaxNodesInFlight bounds the ledger, and so the size of a set's status.
const MaxNodesInFlight = 500

// IngressDaemonSetStatus is how far the nodes have come, and what each waits for.
type IngressDaemonSetStatus struct {
	// The generation of the spec that the rest describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// The generation of the DaemonSet in workloadRef that the rest describes.
	// +optional
	ObservedWorkloadGeneration int64 `json:"observedWorkloadGeneration,omitempty"`
	// Ready, Reconciling and Stalled, as kstatus reads them.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// The conditions in one word, for display.
	// +optional
	Phase SetPhase `json:"phase,omitempty"`
	// How many nodes are selected.
	// +optional
	DesiredNodes int32 `json:"desiredNodes"`
	// How many of them run the current spec.
	// +optional
	UpdatedNodes int32 `json:"updatedNodes"`
	// How many nodes are in the load balancer with a ready pod.
	// +optional
	ServingNodes int32 `json:"servingNodes"`
	// The last good revision.
	// +optional
	CurrentRevision string `json:"currentRevision,omitempty"`
	// The revision of the current spec.
	// +optional
	UpdateRevision string `json:"updateRevision,omitempty"`
	// The update revision, once it has served on a node and passed its canary, if there is one.
	// +optional
	ProvenRevision string `json:"provenRevision,omitempty"`
	// The update revision, if someone has cut its canary short. It must still serve on a node before it goes to all.
	// +optional
	PromotedRevision string `json:"promotedRevision,omitempty"`
	// The revision in whose rollout a node's traffic was seen to leave as soon as its probers were convinced.
	// +optional
	PromptRevision string `json:"promptRevision,omitempty"`
	// The update revision, if someone has let it drop ports that have traffic.
	// +optional
	MayDropPorts string `json:"mayDropPorts,omitempty"`
	// The last rollout that ended. Its revision is on probation for probationSeconds from then.
	// +optional
	Probation *Probation `json:"probation,omitempty"`
	// The update revision, if it failed. It is not tried again until the template changes or someone retries.
	// +optional
	FailedRevision string `json:"failedRevision,omitempty"`
	// How that revision failed.
	// +optional
	Failure *Halt `json:"failure,omitempty"`
	// The detach that timed out. No other starts for an update until the spec changes or someone retries.
	// +optional
	Halt *Halt `json:"halt,omitempty"`
	// The canary, once its nodes all serve the update revision.
	// +optional
	Canary *CanaryStatus `json:"canary,omitempty"`
	// What this rollout has found out about handovers.
	// +optional
	Handover HandoverStatus `json:"handover,omitzero"`
	// The steering annotations, as the controller last handled them.
	// +optional
	Requests Requests `json:"requests,omitzero"`
	// How long the nodes of the last rollout took.
	// +optional
	Pace *Pace `json:"pace,omitempty"`
	// The ledger: the nodes in flight. An entry is written before the step that it permits.
	// +kubebuilder:validation:MaxItems=500
	// +listType=atomic
	// +optional
	Nodes []NodeStatus `json:"nodes,omitempty"`
	// The first 50 selected nodes that a rollout passes over, and why.
	// +listType=atomic
	// +optional
	SkippedNodes []SkippedNode `json:"skippedNodes,omitempty"`
	// The controller's safeguards that the API server does not enforce. They are checked when a manager starts, and when
	// the spec changes.
	// +listType=atomic
	// +optional
	Warnings []string `json:"warnings,omitempty"`
	// The first 50 nodes whose Deployment's template someone else has changed. They are updated like any outdated node.
	// +listType=atomic
	// +optional
	DriftedNodes []string `json:"driftedNodes,omitempty"`
}

// The condition types.
const (
	ConditionReady       = "Ready"
	ConditionReconciling = "Reconciling"
	ConditionStalled     = "Stalled"
)

// SetPhase is a set's conditions in one word.
// +kubebuilder:validation:Enum=Healthy;Updating;Paused;ActionRequired;Error
type SetPhase string

// The phases of a set.
const (
	SetHealthy        SetPhase = "Healthy"
	SetUpdating       SetPhase = "Updating"
	SetPaused         SetPhase = "Paused"
	SetActionRequired SetPhase = "ActionRequired"
	SetError          SetPhase = "Error"
)

// Halt says why a rollout has stopped.
type Halt struct {
	// The reason of the Stalled condition.
	Reason string `json:"reason"`
	// What happened, and what to do about it.
	Message string `json:"message"`
	// The generation of the spec under which it happened.
	Generation int64 `json:"generation"`
	// The nodes whose detach timed out.
	// +listType=atomic
	// +optional
	Nodes []string `json:"nodes,omitempty"`
	// The last lines that the crashed container logged. They are kept here and nowhere else.
	// +listType=atomic
	// +optional
	Log []string `json:"log,omitempty"`
}

// Probation is what it takes to undo a rollout that has ended.
type Probation struct {
	// The revision that was rolled out.
	Revision string `json:"revision"`
	// The last good revision before it.
	Fallback string `json:"fallback"`
	// When the rollout ended.
	Since metav1.MicroTime `json:"since"`
}

// CanaryStatus describes a canary that is baking.
type CanaryStatus struct {
	// The nodes that serve the update revision.
	Nodes []string `json:"nodes"`
	// When they all did.
	Since metav1.MicroTime `json:"since"`
}

// Requests echoes the steering annotations.
type Requests struct {
	// The promote annotation.
	// +optional
	Promote Request `json:"promote,omitempty"`
	// The abort annotation.
	// +optional
	Abort Request `json:"abort,omitempty"`
	// The retry annotation.
	// +optional
	Retry Request `json:"retry,omitempty"`
	// The skip annotation.
	// +optional
	Skip Request `json:"skip,omitempty"`
}

// Node returns a node's entry in the ledger, or nil.
func (s *IngressDaemonSetStatus) Node(name string) *NodeStatus {
	if i := slices.IndexFunc(s.Nodes, func(entry NodeStatus) bool { return entry.Name == name }); i >= 0 {
		return &s.Nodes[i]
	}
	return nil
}

// PastCanary reports whether the update revision has passed its canary, or someone has cut that short.
func (s *IngressDaemonSetStatus) PastCanary() bool {
	return s.UpdateRevision == s.ProvenRevision || s.UpdateRevision == s.PromotedRevision
}

// Stall returns the reason and the message of the Stalled condition. Both are empty unless it is true.
func (s *IngressDaemonSetStatus) Stall() (reason, message string) {
	if stalled := meta.FindStatusCondition(s.Conditions, ConditionStalled); stalled != nil && stalled.Status == metav1.ConditionTrue {
		return stalled.Reason, stalled.Message
	}
	return "", ""
}

// Pace is how long one node's update took.
type Pace struct {
	// The revision that the nodes were given.
	// +optional
	Revision string `json:"revision,omitempty"`
	// How many of them have been timed.
	// +optional
	Nodes int64 `json:"nodes,omitempty"`
	// From taking a slot to giving it up, as the mean of those nodes.
	SlotMilliseconds int64 `json:"slotMilliseconds"`
	// The part of the last node's time after every prober was convinced that it is out.
	// +optional
	OutMilliseconds int64 `json:"outMilliseconds,omitempty"`
	// The part of that after every prober had seen a success again.
	// +optional
	RiseMilliseconds int64 `json:"riseMilliseconds,omitempty"`
}

// Slot returns SlotMilliseconds as a duration.
func (p Pace) Slot() time.Duration { return time.Duration(p.SlotMilliseconds) * time.Millisecond }

// Out returns OutMilliseconds as a duration.
func (p Pace) Out() time.Duration { return time.Duration(p.OutMilliseconds) * time.Millisecond }

// Rise returns RiseMilliseconds as a duration.
func (p Pace) Rise() time.Duration { return time.Duration(p.RiseMilliseconds) * time.Millisecond }

// SkippedNode is a selected node that a rollout passes over.
type SkippedNode struct {
	// The node's name.
	Name string `json:"name"`
	// Why it is passed over.
	Message string `json:"message"`
}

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
