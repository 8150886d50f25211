package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/json"
)

// IngressDaemonSet runs an edge proxy on every selected node, as a DaemonSet would, and replaces a node's pods only
// after the external load balancer has stopped sending to that node.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=ids
// +kubebuilder:printcolumn:name="Desired",type=integer,JSONPath=`.status.desiredNodes`
// +kubebuilder:printcolumn:name="Updated",type=integer,JSONPath=`.status.updatedNodes`
// +kubebuilder:printcolumn:name="Serving",type=integer,JSONPath=`.status.servingNodes`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Revision",type=string,JSONPath=`.status.updateRevision`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63 && !self.metadata.name.contains('.')",message="metadata.name goes into labels: use at most 63 characters and no dot"
type IngressDaemonSet struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The proxy to run, where to run it and how to update it.
	Spec IngressDaemonSetSpec `json:"spec"`
	// How far the nodes have come, and what each waits for.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status IngressDaemonSetStatus `json:"status,omitzero"`
}

// IngressDaemonSetList is a list of IngressDaemonSets.
//
// +kubebuilder:object:root=true
type IngressDaemonSetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []IngressDaemonSet `json:"items"`
}

// IngressDaemonSetSpec is the proxy to run, where to run it and how to update it.
//
// +kubebuilder:validation:XValidation:rule="!has(self.loadBalancer) || !has(self.loadBalancer.agentCheckPort) || self.loadBalancer.agentCheckPort == 0 || (has(self.healthCheckNodePorts) && self.healthCheckNodePorts.size() > 0 && !(self.loadBalancer.agentCheckPort in self.healthCheckNodePorts))",fieldPath=".loadBalancer.agentCheckPort",message="the health checker serves agentCheckPort: set healthCheckNodePorts too, to a different port"
// +kubebuilder:validation:XValidation:rule="!has(self.healthChecker) || !has(self.healthChecker.metricsPort) || self.healthChecker.metricsPort == 0 || !((has(self.healthCheckNodePorts) && self.healthChecker.metricsPort in self.healthCheckNodePorts) || (has(self.loadBalancer) && has(self.loadBalancer.agentCheckPort) && self.loadBalancer.agentCheckPort == self.healthChecker.metricsPort))",fieldPath=".healthChecker.metricsPort",message="metrics need a port of their own: choose one that is not in healthCheckNodePorts or agentCheckPort"
// +kubebuilder:validation:XValidation:rule="!has(self.template) || !has(self.podsPerNode) || self.podsPerNode == 1 || !self.template.spec.containers.exists(c, has(c.ports) && c.ports.exists(p, (has(p.hostPort) && p.hostPort > 0) || (has(self.template.spec.hostNetwork) && self.template.spec.hostNetwork)))",fieldPath=".podsPerNode",messageExpression="'only one pod on a node can hold host port %d: set podsPerNode to 1, or drop the host port and use a NodePort Service'.format([self.template.spec.containers.map(c, has(c.ports) && c.ports.size() > 0 ? c.ports.map(p, has(self.template.spec.hostNetwork) && self.template.spec.hostNetwork ? p.containerPort : has(p.hostPort) ? p.hostPort : 0).max() : 0).max()])"
// +kubebuilder:validation:XValidation:rule="!has(self.template) || !has(self.verify) || self.verify.size() == 0 || (has(self.healthCheckNodePorts) && self.healthCheckNodePorts.size() > 0) || (has(self.template.spec.hostNetwork) && self.template.spec.hostNetwork) || self.template.spec.containers.exists(c, has(c.ports) && c.ports.exists(p, has(p.hostPort) && p.hostPort > 0))",fieldPath=".verify",message="the health checker sends these requests: set healthCheckNodePorts too, or remove verify"
// +kubebuilder:validation:XValidation:rule="!has(self.drain) || !has(self.drain.request) || (has(self.healthCheckNodePorts) && self.healthCheckNodePorts.size() > 0)",fieldPath=".drain.request",message="the health checker sends this request: set healthCheckNodePorts too, or use onStop"
// +kubebuilder:validation:XValidation:rule="!has(self.template) || !has(self.template.spec.nodeName) || self.template.spec.nodeName.size() == 0",fieldPath=".template.spec.nodeName",message="the controller places each pod: remove nodeName and choose nodes with nodeSelector"
// +kubebuilder:validation:XValidation:rule="!has(self.template) || !has(self.template.spec.restartPolicy) || self.template.spec.restartPolicy == 'Always'",fieldPath=".template.spec.restartPolicy",message="a proxy runs for good: remove restartPolicy or set it to Always"
// +kubebuilder:validation:XValidation:rule="has(self.template) || has(self.workloadRef)",fieldPath=".template",message="give the proxy's pod here, or name its DaemonSet in workloadRef"
// +kubebuilder:validation:XValidation:rule="!has(self.workloadRef) || !has(self.template)",fieldPath=".template",message="the DaemonSet in workloadRef has the template: remove one of the two"
// +kubebuilder:validation:XValidation:rule="!has(self.workloadRef) || !has(self.overrides)",fieldPath=".overrides",message="the DaemonSet in workloadRef makes the same pod on every node: remove overrides"
// +kubebuilder:validation:XValidation:rule="!has(self.workloadRef) || !has(self.podsPerNode)",fieldPath=".podsPerNode",message="the DaemonSet in workloadRef makes one pod on each node: remove podsPerNode"
// +kubebuilder:validation:XValidation:rule="!has(self.workloadRef) || !has(self.nodeSelector)",fieldPath=".nodeSelector",message="the DaemonSet in workloadRef chooses the nodes: move nodeSelector into its template"
// +kubebuilder:validation:XValidation:rule="!has(self.workloadRef) || !has(self.adopt)",fieldPath=".adopt",message="the pods stay with the DaemonSet in workloadRef: remove adopt"
// +kubebuilder:validation:XValidation:rule="!has(self.workloadRef) || !self.?updateStrategy.?rollingUpdate.?annotateDeploymentToDetach.hasValue()",fieldPath=".updateStrategy.rollingUpdate.annotateDeploymentToDetach",message="a set with workloadRef has no Deployment: use annotateNodeToDetach"
// +kubebuilder:validation:XValidation:rule="has(self.workloadRef) ? has(oldSelf.workloadRef) && self.workloadRef.name == oldSelf.workloadRef.name : !has(oldSelf.workloadRef)",fieldPath=".workloadRef",message="workloadRef cannot be added, changed or removed: make another set"
type IngressDaemonSetSpec struct {
	// The proxy's pod, as in a DaemonSet; see `kubectl explain pod.spec` for its fields. A change starts a rollout.
	// +optional
	Template corev1.PodTemplateSpec `json:"template,omitzero"`
	// In place of a template, a DaemonSet in this namespace whose updateStrategy is OnDelete. It stays yours, and the set
	// chooses when each of its outdated pods is deleted.
	// +optional
	WorkloadRef *WorkloadRef `json:"workloadRef,omitempty"`
	// Narrows the nodes that the template would run on to those with these labels. A change restarts no pod.
	// +optional
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`
	// The ports on which each node answers the load balancer's health checks. Usually one; list a second while the load
	// balancer moves to it. Empty: no health checker runs, unless the set hands over.
	// +kubebuilder:validation:MaxItems=8
	// +kubebuilder:validation:XValidation:rule="self.all(p, p >= 1 && p <= 65535)",message="use ports from 1 to 65535"
	// +kubebuilder:validation:XValidation:rule="self.all(p, p < 10248 || p > 10259)",message="ports 10248 to 10259 belong to the kubelet and kube-proxy: choose another, such as 10180"
	// +kubebuilder:validation:XValidation:rule="self.all(p, self.exists_one(q, p == q))",message="a port is repeated: list each port once"
	// +optional
	HealthCheckNodePorts []int32 `json:"healthCheckNodePorts,omitempty"`
	// Adjusts the health checker's pods. The defaults need no setup.
	// +optional
	HealthChecker HealthChecker `json:"healthChecker,omitzero"`
	// How many proxy pods run on each node. Defaults to 1, which is also the most with a host port.
	// +kubebuilder:validation:XValidation:rule="self >= 1 && self <= 64",message="use 1 to 64 pods a node"
	// +optional
	PodsPerNode *int32 `json:"podsPerNode,omitempty"`
	// How long a new pod must have been ready before its node goes back into the load balancer.
	// +optional
	MinReadySeconds Seconds `json:"minReadySeconds,omitempty"`
	// No rollout, drain or hold takes the serving nodes below this number, or this percentage of the selected nodes,
	// rounded down. With a topologyKey, each zone keeps its share too. Defaults to 50%.
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 && self <= 100000 : self.matches('^(100|[1-9]?[0-9])%$')",message="use a whole number from 0 to 100000, or a percentage from 0% to 100%"
	// +optional
	MinAvailableNodes *intstr.IntOrString `json:"minAvailableNodes,omitempty"`
	// How long one node's new pods may take to become available, once the old ones are gone, before the revision counts
	// as failed. Defaults to 600.
	// +kubebuilder:validation:XValidation:rule="self >= 1",message="use 1 or more seconds"
	// +optional
	ProgressDeadlineSeconds *int32 `json:"progressDeadlineSeconds,omitempty"`
	// How many revisions to keep besides those in use. Defaults to 10.
	// +kubebuilder:validation:XValidation:rule="self >= 0",message="must not be negative: use 0 or more"
	// +optional
	RevisionHistoryLimit *int32 `json:"revisionHistoryLimit,omitempty"`
	// Nodes in flight finish, and no other is updated or removed. Drains, holds and rollbacks go on.
	// +optional
	Paused bool `json:"paused,omitempty"`
	// Selects the pods of a DaemonSet or Deployment in this namespace that the set replaces, node by node.
	// +optional
	Adopt *Adopt `json:"adopt,omitempty"`
	// Changes for some of the nodes, applied in order. Changing one rolls only its nodes.
	// +kubebuilder:validation:MaxItems=32
	// +listType=map
	// +listMapKey=name
	// +optional
	Overrides []Override `json:"overrides,omitempty"`
	// Requests that each pod of a new revision must answer before its node gets traffic. A change restarts no pod.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	Verify []VerifyRequest `json:"verify,omitempty"`
	// How the proxy is told to end its open connections once new ones have stopped. Unset: it is not told, and they get
	// drainTimeoutSeconds to end by themselves. A change restarts no pod.
	// +optional
	Drain *Drain `json:"drain,omitempty"`
	// How the nodes are updated.
	// +optional
	UpdateStrategy UpdateStrategy `json:"updateStrategy,omitzero"`
	// What the controller should know about the load balancer. Most need nothing here.
	// +optional
	LoadBalancer LoadBalancer `json:"loadBalancer,omitzero"`

	// Unreadable says why the stored spec could not be decoded. The other fields then mean nothing.
	Unreadable string `json:"-"`
}

// UnmarshalJSON never fails. The schema admits a few values that Go's types do not, and one such set must not break the
// list that holds all the others.
func (s *IngressDaemonSetSpec) UnmarshalJSON(data []byte) error {
	type fields IngressDaemonSetSpec
	s.Unreadable = ""
	if err := json.Unmarshal(data, (*fields)(s)); err != nil {
		s.Unreadable = err.Error()
	}
	return nil
}

// Seconds is a length of time.
// +kubebuilder:validation:XValidation:rule="self >= 0",message="must not be negative: use 0 or more seconds"
type Seconds int32

// VerifyRequest is a GET request that the health checker sends to a new pod on its own node. It follows no redirect and
// checks no certificate.
type VerifyRequest struct {
	// A port of the pod, or the host port that leads to one.
	// +kubebuilder:validation:XValidation:rule="self >= 1 && self <= 65535",message="use a port from 1 to 65535"
	Port int32 `json:"port"`
	// The path and query. Defaults to /.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule="self.matches('^(/([!-$&-~]|%[0-9A-Fa-f]{2})*)?$')",message="start with / and percent-encode spaces, % and all that is not ASCII, such as /healthz"
	// +optional
	Path string `json:"path,omitempty"`
	// The Host header, and the server name under HTTPS. Defaults to the pod's address.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self.matches('^([-A-Za-z0-9_.]+(:[0-9]{1,5})?)?$')",message="use a host name with no scheme and no path, such as shop.example.com"
	// +optional
	Host string `json:"host,omitempty"`
	// HTTP, the default, or HTTPS.
	// +kubebuilder:validation:Enum=HTTP;HTTPS
	// +optional
	Scheme corev1.URIScheme `json:"scheme,omitempty"`
	// The status code that the answer must have. Defaults to 200.
	// +kubebuilder:validation:XValidation:rule="self >= 200 && self <= 599",message="use a status code from 200 to 599"
	// +optional
	Status int32 `json:"status,omitempty"`
}

// HealthChecker adjusts the health checker's pods.
type HealthChecker struct {
	// Defaults to the manager's own image.
	// +optional
	Image string `json:"image,omitempty"`
	// Always, IfNotPresent or Never.
	// +kubebuilder:validation:Enum="";Always;IfNotPresent;Never
	// +optional
	ImagePullPolicy corev1.PullPolicy `json:"imagePullPolicy,omitempty"`
	// Defaults to one that the controller makes. Either way, the controller grants it what the checker needs.
	// +optional
	ServiceAccountName string `json:"serviceAccountName,omitempty"`
	// A port on which each checker serves its Prometheus metrics, on its node's address, in plain HTTP and to anyone who
	// can reach it. Each set on a node needs its own. Defaults to none.
	// +kubebuilder:validation:XValidation:rule="self >= 0 && self <= 65535 && (self < 10248 || self > 10259)",message="use a port from 1 to 65535, outside the kubelet's and kube-proxy's 10248 to 10259, or 0 for none"
	// +optional
	MetricsPort int32 `json:"metricsPort,omitempty"`
	// A strategic merge patch on the checker's pod template. Its container is named healthchecker.
	// +optional
	Patch *runtime.RawExtension `json:"patch,omitempty"`
}

// WorkloadRef names a DaemonSet.
type WorkloadRef struct {
	// apps/v1 is the only value.
	// +kubebuilder:validation:Enum=apps/v1
	APIVersion string `json:"apiVersion"`
	// DaemonSet is the only value.
	// +kubebuilder:validation:Enum=DaemonSet
	Kind string `json:"kind"`
	// The DaemonSet's name.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="!format.dns1123Subdomain().validate(self).hasValue()",message="use the name of a DaemonSet in the set's namespace, such as traefik"
	Name string `json:"name"`
}

// Adopt selects the pods of the workload that a set replaces.
type Adopt struct {
	// The labels of those pods.
	// +kubebuilder:validation:XValidation:rule="self.size() > 0",message="would match every pod: give the labels of the workload to replace"
	MatchLabels map[string]string `json:"matchLabels"`
}

// Override changes the pods on some of the nodes.
type Override struct {
	// Names the override in status and on its pods.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`
	// The labels of the nodes that it applies to.
	// +optional
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`
	// Replaces spec.podsPerNode on those nodes.
	// +kubebuilder:validation:XValidation:rule="self >= 1 && self <= 64",message="use 1 to 64 pods a node"
	// +optional
	PodsPerNode *int32 `json:"podsPerNode,omitempty"`
	// A strategic merge patch on spec.template.
	// +optional
	Patch *runtime.RawExtension `json:"patch,omitempty"`
}
