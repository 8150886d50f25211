package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// IngressNode carries messages between the controller and one node's health checker. The controller writes the spec and
// the checker writes the status. Read it to see what a node's load balancers are doing; do not edit it.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Node",type=string,JSONPath=`.spec.nodeName`
// +kubebuilder:printcolumn:name="Attached",type=boolean,JSONPath=`.spec.attached`
// +kubebuilder:printcolumn:name="Verdict",type=string,JSONPath=`.status.verdict`
// +kubebuilder:printcolumn:name="Probers",type=integer,JSONPath=`.status.proberCount`
// +kubebuilder:printcolumn:name="Traffic",type=string,JSONPath=`.status.traffic.state`
// +kubebuilder:printcolumn:name="Backend",type=string,JSONPath=`.spec.backend.state`,priority=1
// +kubebuilder:printcolumn:name="Checker",type=string,JSONPath=`.status.checker`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type IngressNode struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// What the controller asks of the checker.
	Spec IngressNodeSpec `json:"spec"`
	// What the checker saw.
	// +optional
	Status IngressNodeStatus `json:"status,omitzero"`
}

// IngressNodeList is a list of IngressNodes.
//
// +kubebuilder:object:root=true
type IngressNodeList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []IngressNode `json:"items"`
}

// IngressNodeSpec is what the controller asks of the checker.
type IngressNodeSpec struct {
	// The node that this object is about.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="nodeName cannot change"
	NodeName string `json:"nodeName"`
	// Whether the node should be in the load balancer. While false, the checker fails its probes.
	Attached bool `json:"attached"`
	// While attached, the checker fails up to this many probes in a row from each prober, but never the one that would
	// take the node out.
	// +optional
	Countdown int32 `json:"countdown,omitempty"`
	// When the controller expects to detach the node. The checker times the countdown to end then. Unset: at once.
	// +optional
	SlotExpected *metav1.MicroTime `json:"slotExpected,omitempty"`
	// How long the node is expected to stay detached once its probers are convinced. The checker times its answers so that
	// it has a probe in hand then. Unset: unknown.
	// +optional
	ExpectedDetachedMilliseconds int64 `json:"expectedDetachedMilliseconds,omitempty"`
	// Whether the checker should count connections. Set while a detach is near, under way or being undone.
	// +optional
	WatchTraffic bool `json:"watchTraffic,omitempty"`
	// Whether probes fail until a traffic port has accepted. Set for a node that gets in with an unproved revision and no update.
	// +optional
	AwaitAccept bool `json:"awaitAccept,omitempty"`
	// The ports on which to answer probes.
	// +optional
	HealthPorts []int32 `json:"healthPorts,omitempty"`
	// The port on which to answer HAProxy's agent checks, if any.
	// +optional
	AgentPort int32 `json:"agentPort,omitempty"`
	// The ports on which the node takes traffic.
	// +optional
	TrafficPorts []TrafficPort `json:"trafficPorts,omitempty"`
	// Who counts as a prober. Empty: anyone who calls at a steady interval.
	// +optional
	ProberCIDRs []string `json:"proberCIDRs,omitempty"`
	// How far the checker counts each prober's failures.
	// +optional
	UnhealthyThreshold int32 `json:"unhealthyThreshold,omitempty"`
	// How far the checker counts each prober's successes.
	// +optional
	HealthyThreshold int32 `json:"healthyThreshold,omitempty"`
	// What a proxy's preStop hook waits for.
	// +optional
	ExitGuard *ExitGuard `json:"exitGuard,omitempty"`
	// What the pods of a revision that is not yet known to be good must answer.
	// +optional
	Verify *Verification `json:"verify,omitempty"`
	// The stand-in of a handover, and what goes to it.
	// +optional
	Diversion *Diversion `json:"diversion,omitempty"`
	// Test connections to send for the handovers of other nodes.
	// +optional
	PathTests []PathTest `json:"pathTests,omitempty"`
	// Pods of another workload that count as this node's proxies, besides the set's own.
	// +optional
	Adopt *metav1.LabelSelector `json:"adopt,omitempty"`
	// The node's record with the load balancer driver. The checker does not read it.
	// +optional
	Backend *Backend `json:"backend,omitempty"`
}

// ExitGuard holds the settings by which the checker delays the stop of a proxy until traffic has left it.
type ExitGuard struct {
	// The least time between the first failed probe and the stop.
	// +optional
	MinDetachSeconds Seconds `json:"minDetachSeconds,omitempty"`
	// How long open connections may last once new ones have stopped.
	// +optional
	DrainTimeoutSeconds Seconds `json:"drainTimeoutSeconds,omitempty"`
	// What to send to a pod that is being deleted, once new connections have left it.
	// +optional
	DrainRequest *DrainRequest `json:"drainRequest,omitempty"`
	// Whether to wait for the probers only. Set while the set is being deleted, when the load balancer may fail open.
	// +optional
	IgnoreTraffic bool `json:"ignoreTraffic,omitempty"`
}

// Verification is spec.verify as it applies on one node.
type Verification struct {
	// The revision whose pods are asked.
	Revision string `json:"revision"`
	// The controller-revision-hash label of that revision's pods, if a DaemonSet makes them.
	// +optional
	TemplateHash string `json:"templateHash,omitempty"`
	// The requests, each with a port of the pod itself.
	// +kubebuilder:validation:MaxItems=16
	Requests []VerifyRequest `json:"requests"`
}

// VerifyFailure says why a pod has not passed.
type VerifyFailure struct {
	// The request, and what came of it. It holds nothing of the answer but its status code.
	// +kubebuilder:validation:MaxLength=256
	Message string `json:"message"`
	// Whether the pod has been failing for a minute.
	// +optional
	Lasting bool `json:"lasting,omitempty"`
}

// PortUse is a traffic port that clients use.
type PortUse struct {
	// The port number on the node.
	Port int32 `json:"port"`
	// TCP or UDP.
	Protocol corev1.Protocol `json:"protocol"`
	// How many connections were open or had lately closed when traffic began to be watched. Reported while it is.
	// +optional
	Connections int32 `json:"connections,omitempty"`
}

// TrafficPort is a port on which a node takes traffic.
type TrafficPort struct {
	// The port number on the node.
	Port int32 `json:"port"`
	// TCP or UDP.
	Protocol corev1.Protocol `json:"protocol"`
}

// BackendState says where a node stands with the driver.
// +kubebuilder:validation:Enum=Registering;Registered;Deregistering;Deregistered
type BackendState string

// The states of a Backend. The two that end in "ing" are stored before the call that they stand for.
const (
	BackendRegistering   BackendState = "Registering"
	BackendRegistered    BackendState = "Registered"
	BackendDeregistering BackendState = "Deregistering"
	BackendDeregistered  BackendState = "Deregistered"
)

// Backend is what the controller must remember in order to deregister a node, even one that no longer exists.
type Backend struct {
	// The driver that holds the record.
	Driver Driver `json:"driver"`
	// The node's address and backend port.
	Address string `json:"address"`
	// The driver's own form of that address, as of the last registration.
	// +optional
	DriverAddress string `json:"driverAddress,omitempty"`
	// Where the node stands with the driver.
	State BackendState `json:"state"`
	// Counts the operations, so that the answer to an earlier one is never taken for this one's.
	Operation int64 `json:"operation"`
	// What the driver returned from the last registration.
	// +optional
	InjectedInfo map[string]string `json:"injectedInfo,omitempty"`
}

// Verdict is what the checker answers to probes.
// +kubebuilder:validation:Enum=Serving;Detached;NoReadyPod
type Verdict string

// Probes succeed under VerdictServing only.
const (
	VerdictServing    Verdict = "Serving"
	VerdictDetached   Verdict = "Detached"
	VerdictNoReadyPod Verdict = "NoReadyPod"
)

// IngressNodeStatus is what the checker saw. It changes only when something that a gate reads has changed.
type IngressNodeStatus struct {
	// The generation of the spec that was in force when the rest was seen.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// The checker pod that wrote this.
	// +optional
	Checker string `json:"checker,omitempty"`
	// What the checker answers to probes.
	// +optional
	Verdict Verdict `json:"verdict,omitempty"`
	// The ports of the spec that the checker could not listen on.
	// +kubebuilder:validation:MaxItems=16
	// +optional
	PortErrors []PortError `json:"portErrors,omitempty"`
	// Why the checker cannot listen for the proxies' preStop hooks, if it cannot.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	ExitGuardError string `json:"exitGuardError,omitempty"`
	// The names of the node's proxy pods that are ready and not terminating, sorted. A stand-in counts while clients go to it.
	// +optional
	ReadyPods []string `json:"readyPods,omitempty"`
	// The names of the pods that have answered every request of verify, sorted.
	// +optional
	VerifiedPods []string `json:"verifiedPods,omitempty"`
	// Why a pod has not, if one has been tried.
	// +optional
	VerifyFailure *VerifyFailure `json:"verifyFailure,omitempty"`
	// The traffic ports that have had a connection from another machine in the last ten minutes.
	// +optional
	PortsInUse []PortUse `json:"portsInUse,omitempty"`
	// The TCP traffic ports that accepted a connection since readyPods last changed. Reported while traffic is watched or
	// there is a diversion.
	// +optional
	AcceptingPorts []int32 `json:"acceptingPorts,omitempty"`
	// The live probers, sorted. A prober is live until it misses three of its own intervals.
	// +kubebuilder:validation:MaxItems=64
	// +optional
	Probers []Prober `json:"probers,omitempty"`
	// How many probers are live. Above the length of probers, the list holds the least convinced ones.
	// +optional
	ProberCount int32 `json:"proberCount,omitempty"`
	// What the connections show. Reported while traffic is watched, and whenever the checker is blind.
	// +optional
	Traffic *Traffic `json:"traffic,omitempty"`
	// How far the diversion has come, while there is one.
	// +optional
	Diversion *DiversionReport `json:"diversion,omitempty"`
	// The stand-ins of pathTests whose every test connection has been sent.
	// +optional
	PathTestsSent []types.UID `json:"pathTestsSent,omitempty"`
}

// PortError says why the checker could not listen on a port.
type PortError struct {
	// The port.
	Port int32 `json:"port"`
	// What the kernel said.
	// +kubebuilder:validation:MaxLength=256
	Message string `json:"message"`
}

// ProbeProtocol is how a prober asks.
// +kubebuilder:validation:Enum=HTTP;TCP;Agent
type ProbeProtocol string

// The ways to ask.
const (
	ProbeHTTP  ProbeProtocol = "HTTP"
	ProbeTCP   ProbeProtocol = "TCP"
	ProbeAgent ProbeProtocol = "Agent"
)

// View is a load balancer's own word on a node.
// +kubebuilder:validation:Enum=Up;Down
type View string

// The views that a load balancer can state.
const (
	ViewUp   View = "Up"
	ViewDown View = "Down"
)

// Prober is one load balancer's health check, as the checker sees it.
type Prober struct {
	// Its address and, where it gives them, its own name and its backend's. The same on every node that it probes.
	// +kubebuilder:validation:MaxLength=256
	Name string `json:"name"`
	// The port that it probes.
	Port int32 `json:"port"`
	// How it asks.
	Protocol ProbeProtocol `json:"protocol"`
	// The time between its probes, roughly.
	// +optional
	IntervalMilliseconds int32 `json:"intervalMilliseconds,omitempty"`
	// Where its load balancer holds the node after the last answer. Empty if it does not say.
	// +optional
	View View `json:"view,omitempty"`
	// How many probes in a row it has seen fail, at most one for each interval, up to unhealthyThreshold.
	// +optional
	Failures int32 `json:"failures,omitempty"`
	// How many probes in a row it has seen succeed, at most one for each interval, up to healthyThreshold. Failures of
	// a countdown do not reset it.
	// +optional
	Successes int32 `json:"successes,omitempty"`
	// Whether several senders seem to probe from its address, so that its counts run ahead of theirs. Reported while
	// traffic is watched.
	// +optional
	Shared bool `json:"shared,omitempty"`
	// How many failures take the node out, if the load balancer has said.
	// +optional
	StatedUnhealthyThreshold int32 `json:"statedUnhealthyThreshold,omitempty"`
}

// TrafficState compares the new connections on a node with those that it took before it was detached.
// +kubebuilder:validation:Enum=Measuring;Blind;Unseen;Flowing;Trickle;Quiet
type TrafficState string

// The states of Traffic. The first three are no evidence either way.
const (
	// TrafficMeasuring means that the checker has not watched for long enough to know the rate.
	TrafficMeasuring TrafficState = "Measuring"
	// TrafficBlind means that the checker cannot see connections.
	TrafficBlind TrafficState = "Blind"
	// TrafficUnseen means that there were too few new connections for their absence to mean anything.
	TrafficUnseen TrafficState = "Unseen"
	// TrafficFlowing means that new connections have not fallen off or, after a detach, have come back.
	TrafficFlowing TrafficState = "Flowing"
	// TrafficTrickle means that a small part of them is left or, after a detach, that only a part has come back.
	TrafficTrickle TrafficState = "Trickle"
	// TrafficQuiet means that there has been none for a time that is long against the rate seen before.
	TrafficQuiet TrafficState = "Quiet"
)

// Traffic is what the connections on the traffic ports show.
type Traffic struct {
	// How new connections compare with those before the detach.
	State TrafficState `json:"state"`
	// New connections a minute before the detach, roughly.
	// +optional
	PerMinuteBefore int64 `json:"perMinuteBefore,omitempty"`
	// Open connections, roughly; zero is exact. Counted while the node is detached.
	// +optional
	OpenConnections int32 `json:"openConnections,omitempty"`
	// Whether connections have come since the node was attached, although too few for the state to show it.
	// +optional
	Resumed bool `json:"resumed,omitempty"`
	// Why the checker is blind, or who is still sending and to which ports, or who has not come back.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	Message string `json:"message,omitempty"`
}
