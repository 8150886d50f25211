package model

import (
	"cmp"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/revision"
)

// deadlineTaints are put on a node that will go within minutes, whatever we do. Karpenter's is not among them: it comes
// before the replacement is started, and may come off again.
var deadlineTaints = []string{
	"ToBeDeletedByClusterAutoscaler", "cloud.google.com/impending-node-termination",
	"aws-node-termination-handler/spot-itn", "aws-node-termination-handler/asg-lifecycle-termination",
}

// Node is one node and what a set has on it. Any of its objects may be nil.
type Node struct {
	Name        string
	Object      *corev1.Node
	Deployment  *appsv1.Deployment
	IngressNode *v1alpha1.IngressNode
	// Pods are the set's proxies and Adopted another workload's. Neither holds finished pods.
	Pods, Adopted      []*corev1.Pod
	PrePulls, Checkers []*corev1.Pod
	// StandIns are the second pods of handovers, in any state.
	StandIns []*corev1.Pod
	// Finished are the set's proxies that have ended for good.
	Finished []*corev1.Pod

	// The rest is derived by Snapshot.Classify.

	// Matches is whether the spec would have the set run here.
	Matches bool
	// Orphaned is whether the set is being deleted with this node's pods left running.
	Orphaned bool
	// Conflict says which older set wants one of this set's ports here.
	Conflict string
	// Doomed is whether it has a taint that means a deadline.
	Doomed bool
	// MayHandOver is whether the spec asks for handovers here.
	MayHandOver bool
	// Drifted is whether someone else has changed the Deployment's template.
	Drifted bool
	// Running is what the node's pods are, or are about to be. It is nil if that is unknown, as after a drift.
	Running *revision.Variant
	// Update is what the spec asks for here.
	Update *revision.Variant

	inDaemonSet bool
}

// Deployed reports whether a workload makes pods for the node: a Deployment of the set's, or the user's DaemonSet.
func (n *Node) Deployed() bool { return n.Deployment != nil || n.inDaemonSet }

// AddPod files a pod that carries the set's label.
func (n *Node) AddPod(pod *corev1.Pod) {
	switch pod.Labels[v1alpha1.ComponentLabel] {
	case v1alpha1.ComponentPrePull:
		n.PrePulls = append(n.PrePulls, pod)
	case v1alpha1.ComponentStandIn:
		n.StandIns = append(n.StandIns, pod)
	case v1alpha1.ComponentChecker:
		n.Checkers = append(n.Checkers, pod)
	case v1alpha1.ComponentProxy:
		n.AddProxy(pod)
	}
}

// AddProxy files one of the node's proxy pods.
func (n *Node) AddProxy(pod *corev1.Pod) {
	if Finished(pod) {
		n.Finished = append(n.Finished, pod)
	} else {
		n.Pods = append(n.Pods, pod)
	}
}

// Classify derives what follows from a node's objects. Call it again after replacing them.
func (s *Snapshot) Classify(n *Node) {
	for _, pods := range [][]*corev1.Pod{n.Pods, n.Adopted, n.Finished, n.StandIns} {
		// A cache lists in any order, and a message that names "the first pod" must not change with it.
		slices.SortFunc(pods, func(a, b *corev1.Pod) int { return cmp.Compare(a.Name, b.Name) })
	}
	n.Matches, n.inDaemonSet, n.Conflict, n.Running, n.Update = false, false, "", nil, nil
	// The garbage collector takes the orphan finalizer off once it has freed the children, and we may have missed it.
	n.Orphaned = s.Deleting() && (slices.Contains(s.Set.Finalizers, metav1.FinalizerOrphanDependents) || n.Deployment != nil && len(n.Deployment.OwnerReferences) == 0)
	n.Drifted = n.Deployment != nil && drifted(n.Deployment)
	if made := n.madeFrom(); made != nil && !n.Drifted {
		n.Running = s.History.Named(made.Annotations[v1alpha1.RevisionAnnotation]).With(made.Annotations[v1alpha1.OverridesAnnotation])
	}
	if n.Object == nil {
		return
	}
	n.Update = s.Update.For(n.Object.Labels)
	n.MayHandOver = s.HandsOver(n.Update) && !runsWindows(n.Object)
	n.Doomed = slices.ContainsFunc(n.Object.Spec.Taints, func(taint corev1.Taint) bool {
		return slices.Contains(deadlineTaints, taint.Key) || slices.Contains(s.Policy.DeadlineTaints, taint.Key)
	})
	if n.Matches = n.Deployment != nil; s.Problem == "" {
		n.Matches = s.Places(n.Update, n)
	}
	if s.DaemonSet != nil {
		s.classifyDaemon(n)
	}
	if n.Matches && s.Problem == "" {
		n.Conflict = s.conflict(n)
	}
}

// Places reports whether the set would run on a node if its template were this variant.
func (s *Snapshot) Places(variant *revision.Variant, n *Node) bool {
	present := n.Deployment != nil || len(n.Pods)+len(n.Adopted) > 0
	noChecker := runsWindows(n.Object) && s.Set.Spec.HasChecker()
	return !noChecker && revision.Selects(s.Set.Spec.NodeSelector, n.Object.Labels) && variant.MayStayOn(n.Object) &&
		(present || variant.BarredBy(n.Object) == "" && !n.Doomed && !n.Terminating())
}

// runsWindows reports whether a node cannot run a checker.
func runsWindows(node *corev1.Node) bool {
	return node.Labels[corev1.LabelOSStable] == string(corev1.Windows)
}

// madeFrom falls back on a pod, so that a Deployment deleted without its pods is made again as it was.
func (n *Node) madeFrom() *metav1.ObjectMeta {
	if n.Deployment != nil {
		return &n.Deployment.ObjectMeta
	}
	if i := slices.IndexFunc(n.Pods, Live); i >= 0 {
		return &n.Pods[i].ObjectMeta
	}
	return nil
}

// Reachable reports whether the node's kubelet is in touch.
func (n *Node) Reachable() bool { return n.Object != nil && NodeReady(n.Object) }

// NodeReady reports whether a Node's Ready condition is true.
func NodeReady(node *corev1.Node) bool { return readyCondition(node).Status == corev1.ConditionTrue }

// ReadySince returns when the Node's Ready condition last changed.
func (n *Node) ReadySince() time.Time { return readyCondition(n.Object).LastTransitionTime.Time }

func readyCondition(node *corev1.Node) corev1.NodeCondition {
	for i := range node.Status.Conditions {
		if node.Status.Conditions[i].Type == corev1.NodeReady {
			return node.Status.Conditions[i]
		}
	}
	return corev1.NodeCondition{}
}

// Runs reports whether the node's pods are, or are about to be, those of a variant.
func (n *Node) Runs(variant *revision.Variant) bool {
	return len(n.Adopted) == 0 && n.Running.Same(variant)
}

// Terminating reports whether the Node has been deleted, and a finalizer such as Karpenter's keeps it while it is drained.
func (n *Node) Terminating() bool { return n.Object.DeletionTimestamp != nil }

// Held reports whether someone holds the node out of the load balancer.
func (n *Node) Held() bool {
	_, held := n.Object.Annotations[v1alpha1.HoldAnnotation]
	return held
}

// HasReadyPod reports whether a proxy on the node may be answering requests. Promise 1 is about such nodes.
func (n *Node) HasReadyPod() bool {
	return n.HasOwnReadyPod() || slices.ContainsFunc(n.DivertedTo(), Answering)
}

// DivertedTo returns the stand-in that clients went to when the checker last reported, if there is one.
func (n *Node) DivertedTo() []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(n.StandIns), func(pod *corev1.Pod) bool { return !DivertedTo(n.LastReport(), pod) })
}

// HasOwnReadyPod leaves out a stand-in.
func (n *Node) HasOwnReadyPod() bool {
	return slices.ContainsFunc(n.Pods, Answering) || slices.ContainsFunc(n.Adopted, Answering)
}

// CheckerUp reports whether a checker runs on the node. A report outlives the checker that wrote it.
func (n *Node) CheckerUp() bool { return slices.ContainsFunc(n.Checkers, Answering) }

// Refused reports whether the node's checker finds no pod that may take traffic, whatever the kubelet says of them.
func (n *Node) Refused() bool {
	return n.CheckerUp() && n.LastReport().Verdict == v1alpha1.VerdictNoReadyPod
}

// Replicas returns how many pods the node's Deployment asks for.
func (n *Node) Replicas() int32 {
	if n.Deployment == nil {
		return 0
	}
	return ptr.Deref(n.Deployment.Spec.Replicas, 1)
}

// Report returns what the checker saw under the IngressNode's present spec, or nil. Older evidence never passes a gate.
func (n *Node) Report() *v1alpha1.IngressNodeStatus {
	if n.IngressNode == nil || n.IngressNode.Status.ObservedGeneration != n.IngressNode.Generation {
		return nil
	}
	return &n.IngressNode.Status
}

// LastReport returns what the checker saw last, whichever spec that answered. It is never nil.
func (n *Node) LastReport() *v1alpha1.IngressNodeStatus {
	if n.IngressNode == nil {
		return &v1alpha1.IngressNodeStatus{}
	}
	return &n.IngressNode.Status
}

// Backend returns the node's record with the driver, or nil.
func (n *Node) Backend() *v1alpha1.Backend {
	if n.IngressNode == nil {
		return nil
	}
	return n.IngressNode.Spec.Backend
}

// Address returns the node's internal address, or failing that its external one, or "".
func (n *Node) Address() string {
	for _, kind := range []corev1.NodeAddressType{corev1.NodeInternalIP, corev1.NodeExternalIP} {
		for _, address := range n.Object.Status.Addresses {
			if address.Type == kind {
				return address.Address
			}
		}
	}
	return ""
}

// PodsPerNode returns how many pods the spec asks for on a node with these labels.
func PodsPerNode(spec *v1alpha1.IngressDaemonSetSpec, nodeLabels map[string]string) int32 {
	pods := spec.Pods()
	for _, override := range spec.Overrides {
		if override.PodsPerNode != nil && revision.Selects(override.NodeSelector, nodeLabels) {
			pods = *override.PodsPerNode
		}
	}
	return pods
}
