package v1alpha1

// LoadBalancer is what the controller should know about the load balancer.
type LoadBalancer struct {
	// How many failed probes take a node out, for a load balancer that does not state its view. Defaults to 3. Setting it
	// also lets the next node fail one probe fewer than this while it waits for its turn, so never set it too high.
	// +kubebuilder:validation:XValidation:rule="self >= 1 && self <= 100",message="use 1 to 100 probes"
	// +optional
	UnhealthyThreshold *int32 `json:"unhealthyThreshold,omitempty"`
	// How many good probes put a node back, for a load balancer that does not state its view. Defaults to 2.
	// +kubebuilder:validation:XValidation:rule="self >= 1 && self <= 100",message="use 1 to 100 probes"
	// +optional
	HealthyThreshold *int32 `json:"healthyThreshold,omitempty"`
	// The least time between signalling a detach and touching the pods, whatever the evidence says.
	// +optional
	MinDetachSeconds Seconds `json:"minDetachSeconds,omitempty"`
	// The least time between taking the signals off a node and counting it as back.
	// +optional
	MinAttachSeconds Seconds `json:"minAttachSeconds,omitempty"`
	// How long the load balancer may take to drop a node, or to take it back, beyond the grace periods. After that the
	// set stalls, and a node that it has not dropped is put back untouched. Defaults to 300.
	// +kubebuilder:validation:XValidation:rule="self >= 1",message="use 1 or more seconds"
	// +optional
	DetachTimeoutSeconds *int32 `json:"detachTimeoutSeconds,omitempty"`
	// How long open connections may last once new ones have stopped. Defaults to 60.
	// +optional
	DrainTimeoutSeconds *Seconds `json:"drainTimeoutSeconds,omitempty"`
	// Who counts as a prober. Everyone gets an answer. Empty: anyone who calls at a steady interval.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=43
	// +kubebuilder:validation:XValidation:rule="self.all(c, isCIDR(c))",message="use CIDRs, such as 10.0.0.0/24 or 10.0.0.5/32"
	// +optional
	ProberCIDRs []string `json:"proberCIDRs,omitempty"`
	// The node ports whose connections count as traffic. Defaults to the template's host ports, less those whose name
	// contains metric, prom, stat, health, readi, admin or webhook, or is traefik or ping; failing that, 80 and 443.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:XValidation:rule="self.all(p, p >= 1 && p <= 65535)",message="use ports from 1 to 65535"
	// +kubebuilder:validation:XValidation:rule="self.all(p, self.exists_one(q, p == q))",message="a port is repeated: list each port once"
	// +optional
	TrafficPorts []int32 `json:"trafficPorts,omitempty"`
	// A port for HAProxy's agent check, which takes a node out and puts it back at once. Setting it declares that every
	// HAProxy polls it.
	// +kubebuilder:validation:XValidation:rule="self >= 0 && self <= 65535 && (self < 10248 || self > 10259)",message="use a port from 1 to 65535, outside the kubelet's and kube-proxy's 10248 to 10259, or 0 for none"
	// +optional
	AgentCheckPort int32 `json:"agentCheckPort,omitempty"`
	// Puts the label node.kubernetes.io/exclude-from-external-load-balancers on a detached Node. That takes it out for
	// every Service, so the manager must run with --allow-exclude-node-label.
	// +optional
	ExcludeNodeLabel bool `json:"excludeNodeLabel,omitempty"`
	// An LBCF driver that registers and deregisters the nodes.
	// +optional
	Driver *Driver `json:"driver,omitempty"`
}

// Driver is a webhook server that speaks the backend half of the LB Controlling Framework's protocol.
type Driver struct {
	// Where the driver listens.
	Service DriverService `json:"service"`
	// Identifies the load balancer to the driver.
	// +kubebuilder:validation:MaxProperties=32
	// +optional
	LBInfo map[string]string `json:"lbInfo,omitempty"`
	// Passed to the driver with each backend.
	// +kubebuilder:validation:MaxProperties=32
	// +optional
	Parameters map[string]string `json:"parameters,omitempty"`
	// The port in each backend's address. Defaults to the first traffic port.
	// +kubebuilder:validation:XValidation:rule="self >= 0 && self <= 65535",message="use a port from 1 to 65535, or 0 for the first traffic port"
	// +optional
	BackendPort int32 `json:"backendPort,omitempty"`
}

// DriverService is a Service with a cluster IP and a selector, in the set's own namespace.
type DriverService struct {
	// The Service's name.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')",message="use the bare name of a Service in the set's own namespace"
	Name string `json:"name"`
	// The Service's port. Defaults to 80.
	// +kubebuilder:validation:XValidation:rule="self >= 1 && self <= 65535",message="use a port from 1 to 65535"
	// +optional
	Port int32 `json:"port,omitempty"`
	// Goes before /generateBackendAddr, /ensureBackend and /deregisterBackend.
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:XValidation:rule="self.matches('^[-A-Za-z0-9_./]*$')",message="use a plain path, such as /lbcf"
	// +optional
	Path string `json:"path,omitempty"`
}
