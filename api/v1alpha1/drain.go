package v1alpha1

// Drain is how a proxy is told to end its open connections.
//
// +kubebuilder:validation:XValidation:rule="has(self.request) != (has(self.onStop) && self.onStop)",message="give either request or onStop: true, or remove drain"
type Drain struct {
	// A request that the health checker sends to the old pod. The pod is stopped once its connections have ended.
	// +optional
	Request *DrainRequest `json:"request,omitempty"`
	// The proxy finishes its requests when it is stopped, so it is stopped at once. It has its terminationGracePeriodSeconds.
	// +optional
	OnStop bool `json:"onStop,omitempty"`
}

// DrainRequest is a plain HTTP request with no body. It follows no redirect.
type DrainRequest struct {
	// A port of the pod itself. On the host network it must be among the container's ports.
	// +kubebuilder:validation:XValidation:rule="self >= 1 && self <= 65535",message="use a port from 1 to 65535"
	Port int32 `json:"port"`
	// The path and query. Defaults to /.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule="self.matches('^(/([!-$&-~]|%[0-9A-Fa-f]{2})*)?$')",message="start with / and percent-encode spaces, % and all that is not ASCII, such as /drain_listeners?graceful"
	// +optional
	Path string `json:"path,omitempty"`
	// GET, PUT or POST, which is the default.
	// +kubebuilder:validation:Enum=GET;PUT;POST
	// +optional
	Method string `json:"method,omitempty"`
}
