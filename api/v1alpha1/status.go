package v1alpha1

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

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
	// The part of that after every prober was convinced that the node is out.
	// +optional
	OutMilliseconds int64 `json:"outMilliseconds,omitempty"`
	// The part of that until its signals were off.
	// +optional
	DetachedMilliseconds int64 `json:"detachedMilliseconds,omitempty"`
	// The last node's time after every prober had seen a success again.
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
