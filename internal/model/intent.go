package model

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/revision"
)

// Intent is what should exist for one node. It follows from the ledger, so acting on it twice does no harm.
type Intent struct {
	Node *Node
	// Present is whether the node should have objects at all. If not, only Backend matters.
	Present bool
	// Frozen means that the spec must not reach this node: nothing is created, and the checker keeps its ports.
	Frozen bool
	// Template is what the node's pods are to be made from. Nil leaves them alone.
	Template *revision.Variant
	// CheckerPod is the checker's pod, if the pods of Template are to have an exit guard. It must not be changed.
	CheckerPod *corev1.PodSpec
	// Path decides the Deployment's strategy when Template is written.
	Path     v1alpha1.Path
	Replicas int32
	// Fence is whether the Deployment, or the DaemonSet's pod, must change even if nothing in it has to.
	Fence bool
	// Resync, unless empty, changes whenever the Deployment controller should look at the Deployment again.
	Resync string
	// Signals are those that should be out now.
	Signals v1alpha1.Signals
	// Rejected is the Deployment's RejectedAnnotation, or "".
	Rejected string
	// Reserved is whether the Node should have the ReservedTaint.
	Reserved bool
	// Verify is what the checker should ask of new pods, or nil.
	Verify *v1alpha1.Verification
	// Checker is whether the node needs a checker.
	Checker      bool
	WatchTraffic bool
	// AwaitAccept keeps the node from its load balancer until its pod has accepted a connection.
	AwaitAccept bool
	// Countdown is how many probes may fail ahead of SlotExpected.
	Countdown    int32
	SlotExpected *metav1.MicroTime
	// ExpectedDetachedMilliseconds is as in the IngressNode.
	ExpectedDetachedMilliseconds int64
	// PrePull is the variant that a helper pod should try on the node's kubelet, or nil.
	PrePull *revision.Variant
	// StandIn is a pod to create, or nil, and RemoveStandIns are those that have done their job.
	StandIn        *StandIn
	RemoveStandIns []*corev1.Pod
	// Diversion and PathTests are the checker's part in handovers.
	Diversion *v1alpha1.Diversion
	PathTests []v1alpha1.PathTest
	// RemoveAdopted is whether the other workload's pods are to be deleted.
	RemoveAdopted bool
	// Backend is the next state of the node's record with the driver, or nil for none.
	Backend *v1alpha1.Backend
}

// StandIn is the second pod of a handover.
type StandIn struct {
	Name    string
	Variant *revision.Variant
}

// Question is something slow that the loop wants to know and does not wait for. One of the fields after Lane is set.
type Question struct {
	// ID is the same for as long as an answer stays valid.
	ID string
	// Lane orders questions: two in one lane are never under way together.
	Lane string

	// Preflight asks whether this variant's pod could start on Node.
	Preflight *Preflight
	// PendingPods asks for the pods of all namespaces that wait for the scheduler.
	PendingPods bool
	// Warning asks for the last warning about this object. Only events say why the kubelet cannot set a pod up, or a
	// DaemonSet cannot create one.
	Warning *metav1.ObjectMeta
	// Log asks for the last lines of a container that has crashed.
	Log *Crash
	// IngressNode asks the driver to do what the state of its record says.
	IngressNode *v1alpha1.IngressNode
	// PathTest asks for one round of test connections to a node.
	PathTest []v1alpha1.Endpoint
	// Admission asks whether the API server enforces our webhook and policies.
	Admission bool
	// Query asks Prometheus for the highest value of a query.
	Query string
}

// Preflight names a pod to try.
type Preflight struct {
	Variant *revision.Variant
	Node    string
	// CheckerPod is as in an Intent.
	CheckerPod *corev1.PodSpec
	// Fallback is the last good variant, which a rollback would need. It is nil if there is none, or it is the same.
	Fallback *revision.Variant
	// Room, unless 0, asks only whether so many of the pods would fit on Node once the pods named in Leaving have gone.
	Room    int32
	Leaving []string
}

// Answer is the outcome of a Question.
type Answer struct {
	OK bool
	// Message says what went wrong, or what is still under way.
	Message string
	// Value is the highest number that a query gave, if any. There may be one although the answer is not OK.
	Value *float64
	// InjectedInfo is what a driver wants to be given next time.
	InjectedInfo map[string]string
	// DriverAddress is the driver's own form of a node's address.
	DriverAddress string
	// Lines are a container's log, or what the API server does not enforce.
	Lines []string
	// Pods are those that wait for the scheduler.
	Pods []corev1.Pod
	// ValidFor is how long until the question is put again, if it is still open. Zero: never.
	ValidFor time.Duration
}
