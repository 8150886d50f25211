package v1alpha1

import "k8s.io/apimachinery/pkg/util/intstr"

// UpdateStrategy is how the nodes are updated.
type UpdateStrategy struct {
	// RollingUpdate is the only value.
	// +kubebuilder:validation:Enum=RollingUpdate
	// +optional
	Type string `json:"type,omitempty"`
	// The budgets, the signals and the steps of a rollout. Changing them takes effect at once and restarts no pod.
	// +optional
	RollingUpdate RollingUpdate `json:"rollingUpdate,omitzero"`
}

// RollingUpdate holds the budgets, the signals and the steps of a rollout.
//
// +kubebuilder:validation:XValidation:rule="!has(self.maxUnavailableNodes) || !has(self.maxDegradedNodes) || (type(self.maxUnavailableNodes) == int ? self.maxUnavailableNodes == 0 : self.maxUnavailableNodes == '0%') || (type(self.maxDegradedNodes) == int ? self.maxDegradedNodes == 0 : self.maxDegradedNodes == '0%')",message="maxUnavailableNodes and maxDegradedNodes are both above 0: keep maxUnavailableNodes to detach nodes, or maxDegradedNodes to update them in place, and set the other to 0"
// +kubebuilder:validation:XValidation:rule="!has(self.waitForDetachmentByAnnotatedTimestamp) || has(self.annotateNodeToDetach)",fieldPath=".waitForDetachmentByAnnotatedTimestamp",message="nothing would ask for the detach: set annotateNodeToDetach too, or remove this wait"
type RollingUpdate struct {
	// How many nodes may be out of the load balancer at once: a number, or a percentage that rounds down to at least 1.
	// Above 0, every node is detached before its pods are replaced.
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 && self <= 100000 : self.matches('^(100|[1-9]?[0-9])%$')",message="use a whole number from 0 to 100000, or a percentage from 0% to 100%"
	// +optional
	MaxUnavailableNodes *intstr.IntOrString `json:"maxUnavailableNodes,omitempty"`
	// How many nodes may be updated at once while they serve: in place, or on a host port by a handover. Where neither
	// works, nodes are detached on this budget instead. With neither budget, one node goes at a time.
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 && self <= 100000 : self.matches('^(100|[1-9]?[0-9])%$')",message="use a whole number from 0 to 100000, or a percentage from 0% to 100%"
	// +optional
	MaxDegradedNodes *intstr.IntOrString `json:"maxDegradedNodes,omitempty"`
	// In place, how many of a node's pods may be unavailable. Defaults to 0. With no detach signal, a value that covers
	// all of a node's pods accepts that requests fail.
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 && self <= 100000 : self.matches('^(100|[1-9]?[0-9])%$')",message="use a whole number from 0 to 100000, or a percentage from 0% to 100%"
	// +optional
	MaxUnavailablePodsPerNodes *intstr.IntOrString `json:"maxUnavailablePodsPerNodes,omitempty"`
	// In place, how many extra pods a node may run. Defaults to 1.
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 && self <= 100000 : self.matches('^(100|[1-9]?[0-9])%$')",message="use a whole number from 0 to 100000, or a percentage from 0% to 100%"
	// +optional
	MaxSurgedPodsPerNode *intstr.IntOrString `json:"maxSurgedPodsPerNode,omitempty"`
	// Which proxies are updated by a handover, in which a second pod takes the node's connections meanwhile: HostPort, the
	// default; HostNetwork, for those on the host network too; or Never. It applies with maxDegradedNodes, or with no signal.
	// +optional
	Handover HandoverPolicy `json:"handover,omitempty"`
	// Annotates a node's Deployment while the node should be out of the load balancer. The key defaults to
	// ingressdaemonsets.mumoshu.github.com/to-be-updated.
	// +optional
	AnnotateDeploymentToDetach *DetachAnnotation `json:"annotateDeploymentToDetach,omitempty"`
	// Annotates a Node while it should be out of the load balancer.
	// +kubebuilder:validation:XValidation:rule="has(self.key) && self.key.size() > 0",message="set key to the annotation that your detacher watches"
	// +optional
	AnnotateNodeToDetach *DetachAnnotation `json:"annotateNodeToDetach,omitempty"`
	// Waits until a detacher writes the time of the detach into a Node annotation. Needs annotateNodeToDetach.
	// +optional
	WaitForDetachmentByAnnotatedTimestamp *TimestampWait `json:"waitForDetachmentByAnnotatedTimestamp,omitempty"`
	// A Node label whose values are zones. One zone is finished before the next starts, in alphabetical order.
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:XValidation:rule="self.size() == 0 || !format.qualifiedName().validate(self).hasValue()",message="use a label key, such as topology.kubernetes.io/zone"
	// +optional
	TopologyKey string `json:"topologyKey,omitempty"`
	// Whether a helper pod pulls new images onto a node while it still serves, and tries the volumes and security
	// settings on its kubelet. Defaults to true.
	// +optional
	PrePull *bool `json:"prePull,omitempty"`
	// What becomes of a node whose new pods fail: Rollback, the default, returns it to the last good revision; Pause
	// leaves it for inspection. Either way the rollout stops.
	// +optional
	OnFailure FailurePolicy `json:"onFailure,omitempty"`
	// For how long after a rollout a crash loop still sends every node back to the revision before. The set is Ready
	// meanwhile. Defaults to 600.
	// +optional
	ProbationSeconds *Seconds `json:"probationSeconds,omitempty"`
	// Tries each new revision on a few nodes before the rest.
	// +optional
	Canary *Canary `json:"canary,omitempty"`
}

// DetachAnnotation is an annotation that asks another controller to take a node out of the load balancer.
type DetachAnnotation struct {
	// The annotation's key.
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:XValidation:rule="self.size() == 0 || !format.qualifiedName().validate(self).hasValue()",message="use an annotation key, such as example.com/detach"
	// +kubebuilder:validation:XValidation:rule="!self.matches('^([^/]*[.])?(kubernetes[.]io|k8s[.]io|ingressdaemonsets[.]mumoshu[.]github[.]io)/')",message="keys under kubernetes.io, k8s.io and ingressdaemonsets.mumoshu.github.io are reserved: use a key under your own domain"
	// +optional
	Key string `json:"key,omitempty"`
	// The annotation's value. Defaults to the empty string.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Value string `json:"value,omitempty"`
	// The least time between annotating and touching the pods.
	// +optional
	GracePeriodSeconds Seconds `json:"gracePeriodSeconds,omitempty"`
}

// TimestampWait waits for a detacher to say when it took a node out.
type TimestampWait struct {
	// The key of the Node annotation that holds the time.
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:XValidation:rule="!format.qualifiedName().validate(self).hasValue()",message="use the annotation key that your detacher writes, such as example.com/detached-at"
	Key string `json:"key"`
	// RFC3339 is the only format.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:XValidation:rule="self == 'RFC3339'",message="RFC3339 is the only format: set that, or leave format out"
	// +optional
	Format string `json:"format,omitempty"`
	// The least time between that timestamp and touching the pods.
	// +optional
	GracePeriodSeconds Seconds `json:"gracePeriodSeconds,omitempty"`
}

// FailurePolicy is what becomes of a node whose new pods fail.
// +kubebuilder:validation:Enum=Rollback;Pause
type FailurePolicy string

// The failure policies.
const (
	FailureRollback FailurePolicy = "Rollback"
	FailurePause    FailurePolicy = "Pause"
)

// Canary tries a revision on a few nodes before the rest.
type Canary struct {
	// How many nodes get the revision first. Defaults to 1.
	// +kubebuilder:validation:XValidation:rule="self >= 1 && self <= 500",message="use 1 to 500 nodes"
	// +optional
	Nodes *int32 `json:"nodes,omitempty"`
	// How long they must serve it, with every check passing, before the rest follow. Defaults to 300.
	// +optional
	BakeSeconds *Seconds `json:"bakeSeconds,omitempty"`
	// The rest follow only when someone promotes the revision.
	// +optional
	Manual bool `json:"manual,omitempty"`
	// Prometheus queries that fail the revision. An empty or failed query is never a pass.
	// +kubebuilder:validation:MaxItems=16
	// +listType=map
	// +listMapKey=name
	// +optional
	Checks []Check `json:"checks,omitempty"`
}

// Check is a Prometheus query with a limit.
type Check struct {
	// Names the check in status.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`
	// An instant query. $nodes and $nodeIPs stand for regular expressions that match the canary's node names and
	// addresses, for use inside double quotes.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	Query string `json:"query"`
	// The revision fails when any value of the query is above this number. A result with NaN in it never passes.
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^-?[0-9]+([.][0-9]+)?$')",message="use a decimal number in quotes, such as \"0.01\""
	Max string `json:"max"`
}
