package v1alpha1

import "k8s.io/apimachinery/pkg/types"

// HandoverPolicy says which proxies may be updated by a handover.
// +kubebuilder:validation:Enum=HostPort;HostNetwork;Never
type HandoverPolicy string

// The handover policies. HandoverHostNetwork covers host ports too.
const (
	HandoverHostPort    HandoverPolicy = "HostPort"
	HandoverHostNetwork HandoverPolicy = "HostNetwork"
	HandoverNever       HandoverPolicy = "Never"
)

// HandoverStatus is what the rollout of the update revision has found out about handovers.
type HandoverStatus struct {
	// Whether a stand-in has passed every check. Until one has, no second one is started.
	// +optional
	Tested bool `json:"tested,omitempty"`
	// Why connections cannot be diverted. No node tries again until the template changes or someone retries.
	// +optional
	Failure string `json:"failure,omitempty"`
}

// Diversion names the pod that stands in for a node's proxy while that is replaced.
type Diversion struct {
	// The stand-in's UID.
	StandIn types.UID `json:"standIn"`
	// The host ports that lead to it.
	Ports []DivertedPort `json:"ports"`
	// Whether clients are to go to it. While false, only test connections do. The checker gives clients back only to a
	// pod that serves.
	// +optional
	Clients bool `json:"clients,omitempty"`
}

// DivertedPort is a host port and the stand-in's port that it leads to.
type DivertedPort struct {
	TrafficPort `json:",inline"`
	// The one address of the node on which the port is held. Empty: all of them.
	// +optional
	HostIP string `json:"hostIP,omitempty"`
	// The stand-in's port.
	PodPort int32 `json:"podPort"`
}

// Endpoint is a port on one of a node's addresses.
type Endpoint struct {
	TrafficPort `json:",inline"`
	// The address.
	// +kubebuilder:validation:MaxLength=45
	Address string `json:"address"`
}

// PathTestRounds is how often test connections are sent before a data path is taken not to work.
const PathTestRounds = 3

// PathTest asks a checker to send test connections to another node.
type PathTest struct {
	// The stand-in that they should reach.
	StandIn types.UID `json:"standIn"`
	// Where to send them.
	Targets []Endpoint `json:"targets"`
}

// DiversionState is how far a diversion has come.
// +kubebuilder:validation:Enum=Starting;Testing;Tested;Diverted;Blocked
type DiversionState string

// The states of a diversion.
const (
	// DiversionStarting means that the stand-in does not yet accept on every port on which the node's pod does.
	DiversionStarting DiversionState = "Starting"
	// DiversionTesting means that test connections are diverted, and one has yet to reach the stand-in.
	DiversionTesting DiversionState = "Testing"
	// DiversionTested means that they all have. Clients go to the node's own pod.
	DiversionTested DiversionState = "Tested"
	// DiversionDiverted means that new connections go to the stand-in.
	DiversionDiverted DiversionState = "Diverted"
	// DiversionBlocked means that a diversion would not work on this node.
	DiversionBlocked DiversionState = "Blocked"
)

// DiversionReport is what the checker has done about a stand-in.
type DiversionReport struct {
	// The stand-in's UID.
	StandIn types.UID `json:"standIn"`
	// How far the diversion has come.
	State DiversionState `json:"state"`
	// What is missing, or what blocks it.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	Message string `json:"message,omitempty"`
	// The traffic ports through which a test connection has to reach the stand-in.
	// +kubebuilder:validation:MaxItems=64
	// +optional
	Targets []Endpoint `json:"targets,omitempty"`
	// How many connections the node's own pod still has since the diversion, roughly; zero is exact. Unset: not known.
	// +optional
	OpenConnections *int32 `json:"openConnections,omitempty"`
}
