// Package board says where a set's rollout stands, node by node. It is pure.
package board

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// Outcome is what a pipeline wants to know.
type Outcome string

// The outcomes.
const (
	Ready      Outcome = "Ready"
	Stalled    Outcome = "Stalled"
	InProgress Outcome = "InProgress"
)

// The phases of a node that is not in the ledger. Deployed is all that is known of one with no checker's report.
const (
	phaseSkipped  = "Skipped"
	phaseDeployed = "Deployed"
	phaseStarting = "Starting"
)

// Board is a set's status joined with what its nodes run and what their checkers see.
type Board struct {
	Namespace string            `json:"namespace"`
	Name      string            `json:"name"`
	Outcome   Outcome           `json:"outcome"`
	Phase     v1alpha1.SetPhase `json:"phase"`
	Reason    string            `json:"reason,omitempty"`
	Message   string            `json:"message"`
	// Log holds the last lines of the container whose crash failed the revision.
	Log             []string `json:"log,omitempty"`
	CurrentRevision string   `json:"currentRevision,omitempty"`
	UpdateRevision  string   `json:"updateRevision,omitempty"`
	Desired         int      `json:"desiredNodes"`
	Updated         int      `json:"updatedNodes"`
	Serving         int      `json:"servingNodes"`
	// SecondsLeft is absent while no node has been timed, and while the rollout waits for a person.
	SecondsLeft int64  `json:"secondsLeft,omitempty"`
	Nodes       []Node `json:"nodes"`
}

// Node is one node of a Board.
type Node struct {
	Name string `json:"name"`
	// Revision is what its pods are, or are about to be.
	Revision   string            `json:"revision,omitempty"`
	Phase      string            `json:"phase"`
	WaitingFor v1alpha1.Gate     `json:"waitingFor,omitempty"`
	Since      *metav1.MicroTime `json:"since,omitempty"`
	Message    string            `json:"message,omitempty"`
	// ProbersUp counts those of its probers that have it in.
	Probers   int `json:"probers"`
	ProbersUp int `json:"probersUp"`
	// Connections is present only while open connections are counted.
	Connections *int32 `json:"connections,omitempty"`

	entry *v1alpha1.NodeStatus
}

// Workload is what a set's Deployments, or its DaemonSet, show.
type Workload struct {
	// Revisions holds the revision that each node runs.
	Revisions map[string]string
	// Generation is that of the DaemonSet, or 0.
	Generation int64
}

// OfDeployments reads a set's Workload from the metadata of its Deployments.
func OfDeployments(deployments []*metav1.PartialObjectMetadata) Workload {
	revisions := make(map[string]string, len(deployments))
	for _, deployment := range deployments {
		revisions[deployment.Annotations[v1alpha1.NodeAnnotation]] = deployment.Annotations[v1alpha1.RevisionAnnotation]
	}
	return Workload{Revisions: revisions}
}

// observed reports whether the status is about the present spec and the present DaemonSet.
func observed(set *v1alpha1.IngressDaemonSet, workload Workload) bool {
	return set.Status.ObservedGeneration >= set.Generation && set.Status.ObservedWorkloadGeneration == workload.Generation
}

func outcomeOf(set *v1alpha1.IngressDaemonSet, workload Workload) Outcome {
	switch conditions := set.Status.Conditions; {
	case !observed(set, workload):
	case meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionStalled):
		return Stalled
	case meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionReady):
		return Ready
	}
	return InProgress
}

// New makes a Board from a set, its workload and its IngressNodes.
func New(set *v1alpha1.IngressDaemonSet, workload Workload, ingressNodes []*v1alpha1.IngressNode, now time.Time) *Board {
	status := &set.Status
	b := &Board{
		Namespace: set.Namespace, Name: set.Name, Outcome: outcomeOf(set, workload), Phase: status.Phase,
		CurrentRevision: status.CurrentRevision, UpdateRevision: status.UpdateRevision,
		Desired: int(status.DesiredNodes), Updated: int(status.UpdatedNodes), Serving: int(status.ServingNodes),
		Nodes: nodesOf(set, workload, ingressNodes),
	}
	ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
	if ready == nil || !observed(set, workload) {
		b.Phase, b.Message = v1alpha1.SetUpdating, "the controller has yet to see this spec; if this lasts, check that the manager runs"
		return b
	}
	b.Reason, b.Message = ready.Reason, ready.Message
	if status.Failure != nil {
		b.Log = status.Failure.Log
	}
	b.SecondsLeft = int64(timeLeft(set, ready.Reason, now).Round(time.Second).Seconds())
	return b
}

func nodesOf(set *v1alpha1.IngressDaemonSet, workload Workload, ingressNodes []*v1alpha1.IngressNode) []Node {
	byName := map[string]*Node{}
	named := func(name string) *Node {
		if byName[name] == nil {
			byName[name] = &Node{Name: name, Phase: phaseDeployed}
		}
		return byName[name]
	}
	for node, revision := range workload.Revisions {
		named(node).Revision = revision
	}
	for _, ingressNode := range ingressNodes {
		if len(ingressNode.Spec.HealthPorts) > 0 {
			named(ingressNode.Spec.NodeName).read(ingressNode)
		}
	}
	for _, skipped := range set.Status.SkippedNodes {
		node := named(skipped.Name)
		node.Phase, node.Message = phaseSkipped, skipped.Message
	}
	for i := range set.Status.Nodes {
		entry := &set.Status.Nodes[i]
		node := named(entry.Name)
		node.entry, node.Phase, node.WaitingFor, node.Since, node.Message = entry, string(entry.Phase), entry.WaitingFor, &entry.Since, entry.Message
	}
	delete(byName, "")
	nodes := make([]Node, 0, len(byName))
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		nodes = append(nodes, *byName[name])
	}
	return nodes
}

func (n *Node) read(ingressNode *v1alpha1.IngressNode) {
	report := &ingressNode.Status
	n.Phase = cmp.Or(string(report.Verdict), phaseStarting)
	n.Probers = max(int(report.ProberCount), len(report.Probers))
	serving := report.Verdict == v1alpha1.VerdictServing
	for i, prober := range report.Probers {
		counted := serving && prober.Successes >= ingressNode.Spec.HealthyThreshold || !serving && prober.Failures < ingressNode.Spec.UnhealthyThreshold
		if prober.View == v1alpha1.ViewUp || prober.View == "" && counted {
			n.ProbersUp++
			if i == len(report.Probers)-1 && serving {
				n.ProbersUp += n.Probers - len(report.Probers) // Those left off the list are the most convinced.
			}
		}
	}
	if traffic := report.Traffic; traffic != nil && !ingressNode.Spec.Attached && traffic.State != v1alpha1.TrafficBlind {
		n.Connections = &traffic.OpenConnections
	}
}

// timeLeft takes every node to be as slow as those of this rollout so far. It returns 0 for "unknown".
func timeLeft(set *v1alpha1.IngressDaemonSet, reason string, now time.Time) time.Duration {
	status, rolling := &set.Status, &set.Spec.UpdateStrategy.RollingUpdate
	if status.Pace == nil || status.Pace.Revision != status.UpdateRevision || set.Spec.Paused || reason != v1alpha1.ReasonRollingOut && reason != v1alpha1.ReasonCanaryBaking {
		return 0
	}
	slot, desired := status.Pace.Slot(), int(status.DesiredNodes)
	waiting := desired - int(status.UpdatedNodes) - len(status.SkippedNodes)
	var left time.Duration
	for _, entry := range status.Nodes {
		switch {
		case entry.Phase == v1alpha1.NodePreparing:
		case entry.Cause != v1alpha1.CauseUpdate:
			waiting--
		case entry.Times.Started != nil:
			left = max(left, slot-now.Sub(entry.Times.Started.Time), time.Second)
			if entry.Phase != v1alpha1.NodeAttaching {
				waiting--
			}
		}
	}
	if waiting <= 0 && left == 0 && status.Canary == nil {
		return 0
	}
	width := rolling.Budget(desired)
	if status.Pace.OutMilliseconds > 0 { // The nodes leave the load balancer.
		width = max(1, min(width, desired-set.Spec.Floor(desired)))
	}
	left += time.Duration((max(0, waiting)+width-1)/width) * slot
	if canary := rolling.Canary; canary != nil && status.Canary != nil {
		left += max(0, canary.Bake()-now.Sub(status.Canary.Since.Time))
	} else if canary != nil && !status.PastCanary() && status.UpdateRevision != status.CurrentRevision {
		left += canary.Bake()
	}
	return left
}
