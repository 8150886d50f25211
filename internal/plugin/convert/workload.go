package convert

import (
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	strictjson "sigs.k8s.io/json"

	"github.com/mumoshu/ingress-daemonset-controller/internal/revision"
)

// workload has the fields of a DaemonSet and those of a Deployment.
type workload struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		Selector                *metav1.LabelSelector  `json:"selector"`
		Template                corev1.PodTemplateSpec `json:"template"`
		MinReadySeconds         int32                  `json:"minReadySeconds"`
		RevisionHistoryLimit    *int32                 `json:"revisionHistoryLimit"`
		UpdateStrategy          strategy               `json:"updateStrategy"`
		Strategy                strategy               `json:"strategy"`
		Replicas                *int32                 `json:"replicas"`
		Paused                  bool                   `json:"paused"`
		ProgressDeadlineSeconds *int32                 `json:"progressDeadlineSeconds"`
	} `json:"spec"`
	Status any `json:"status"`

	// index is its place among the documents.
	index int
	notes []string
}

type strategy struct {
	Type          string `json:"type"`
	RollingUpdate struct {
		MaxUnavailable *intstr.IntOrString `json:"maxUnavailable"`
		MaxSurge       *intstr.IntOrString `json:"maxSurge"`
	} `json:"rollingUpdate"`
}

func isWorkload(document *unstructured.Unstructured) bool {
	kind := document.GroupVersionKind()
	return (kind.Group == "apps" || kind.Group == "extensions") && (kind.Kind == "DaemonSet" || kind.Kind == "Deployment")
}

func readWorkload(document *unstructured.Unstructured, index int) (*workload, error) {
	w := &workload{index: index}
	data, err := json.Marshal(document.Object)
	var unknown []error
	if err == nil {
		unknown, err = strictjson.UnmarshalStrict(data, w)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s %s: %w", document.GetKind(), document.GetName(), err)
	case w.Name == "":
		return nil, fmt.Errorf("document %d, a %s, has no metadata.name: give it one", index+1, w.Kind)
	case len(validation.IsDNS1123Subdomain(w.Name)) > 0:
		return nil, fmt.Errorf("%s %q has no valid metadata.name: use lower-case letters, digits, '-' and '.'", w.Kind, w.Name)
	case len(w.Spec.Template.Spec.Containers) == 0:
		return nil, fmt.Errorf("%s has no spec.template.spec.containers: give the whole manifest, not a patch", w)
	}
	for _, field := range unknown {
		w.note("%s is left out", field)
	}
	return w, nil
}

func (w *workload) String() string { return w.Kind + " " + w.Name }

func (w *workload) note(format string, args ...any) {
	w.notes = append(w.notes, fmt.Sprintf(format, args...))
}

func (w *workload) variant() *revision.Variant {
	return (&revision.Revision{Template: w.Spec.Template}).For(nil)
}

// nodePorts returns the ports that the pod holds on its node. Under hostNetwork, its probes give away undeclared ones.
func (w *workload) nodePorts() []int32 {
	var ports []int32
	for _, port := range w.variant().HostPorts {
		ports = append(ports, port.HostPort)
	}
	pod := &w.Spec.Template.Spec
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		for _, probe := range []*corev1.Probe{container.LivenessProbe, container.ReadinessProbe, container.StartupProbe} {
			switch {
			case probe == nil || !pod.HostNetwork:
			case probe.HTTPGet != nil:
				ports = append(ports, probe.HTTPGet.Port.IntVal)
			case probe.TCPSocket != nil:
				ports = append(ports, probe.TCPSocket.Port.IntVal)
			case probe.GRPC != nil:
				ports = append(ports, probe.GRPC.Port)
			}
		}
	}
	return ports
}
