package convert

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// bookkeeping are the annotations that describe the old object, and would mislead on a new one.
var bookkeeping = []string{
	corev1.LastAppliedConfigAnnotation, "deployment.kubernetes.io/revision", "deprecated.daemonset.template.generation",
	"argocd.argoproj.io/tracking-id",
}

func (w *workload) toSet(healthPort int32, options Options) (*unstructured.Unstructured, error) {
	set := &v1alpha1.IngressDaemonSet{
		Name: w.setName(), Namespace: w.Namespace,
		Spec: v1alpha1.IngressDaemonSetSpec{HealthCheckNodePorts: []int32{healthPort}},
	}
	set.SetGroupVersionKind(v1alpha1.SetKind)
	spec := &set.Spec
	if options.Keep {
		if len(options.NodeSelector) > 0 {
			return nil, errors.New("--node-selector has no effect with --keep: put the labels into the DaemonSet's template")
		}
		spec.WorkloadRef = &v1alpha1.WorkloadRef{APIVersion: "apps/v1", Kind: w.Kind, Name: w.Name}
		w.carryBudget(spec, true)
	} else {
		w.carryOver(set, options)
	}
	if w.fitProxy(spec); !w.variant().BindsNode() {
		w.note("it holds no host port, so list its Service's node ports in loadBalancer.trafficPorts, with externalTrafficPolicy: Local")
	}
	w.note("point the load balancer's health check at port %d, path /ok", healthPort)
	if options.Adopt && !options.Keep {
		spec.Adopt = w.adopt()
	}
	if err := overlay(spec, options.Spec); err != nil {
		return nil, fmt.Errorf("--spec: %w", err)
	}
	if options.Keep {
		w.noteExitGuard(cmp.Or(w.keptBy(options.Sets), set), options.Secret)
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(set)
	delete(fields, "status")
	dropEmptyResources(fields)
	return &unstructured.Unstructured{Object: fields}, err
}

// carryOver leaves out values that equal the set's defaults, so that a live workload gives much the same set as its manifest.
func (w *workload) carryOver(set *v1alpha1.IngressDaemonSet, options Options) {
	w.carryMetadata(&set.ObjectMeta)
	spec := &set.Spec
	spec.Template, spec.NodeSelector = w.template(), options.NodeSelector
	spec.MinReadySeconds, spec.Paused = v1alpha1.Seconds(w.Spec.MinReadySeconds), w.Spec.Paused
	if limit := w.Spec.RevisionHistoryLimit; limit != nil && int(*limit) != spec.HistoryLimit() {
		spec.RevisionHistoryLimit = limit
	}
	if deadline := w.Spec.ProgressDeadlineSeconds; deadline != nil && v1alpha1.Seconds(*deadline).Duration() != spec.ProgressDeadline() {
		spec.ProgressDeadlineSeconds = deadline
	}
	switch {
	case w.Kind != "DaemonSet":
		w.carryDeployment(spec)
	case w.Spec.UpdateStrategy.Type == "OnDelete":
		spec.Paused = true
		w.note("a set has no OnDelete strategy, so it is paused; resume it to roll")
	default:
		w.carryBudget(spec, w.variant().BindsNode())
	}
	if slices.ContainsFunc(spec.Template.Spec.Containers, publishesItsPeers) {
		w.note("ingress-nginx would list only its leader's node in each Ingress's status: give it --publish-service or --publish-status-address")
	}
}

// overlay puts the fields that the user gives over those that the workload did.
func overlay(spec *v1alpha1.IngressDaemonSetSpec, fields string) error {
	type strictSpec v1alpha1.IngressDaemonSetSpec // The spec's own decoding never fails.
	var given strictSpec
	if err := yaml.UnmarshalStrict([]byte(fields), &given); err != nil {
		return err
	}
	// Each of these pairs is one choice.
	if rolling := given.UpdateStrategy.RollingUpdate; rolling.MaxUnavailableNodes != nil || rolling.MaxDegradedNodes != nil {
		spec.UpdateStrategy.RollingUpdate.MaxUnavailableNodes, spec.UpdateStrategy.RollingUpdate.MaxDegradedNodes = nil, nil
	}
	if given.Drain != nil {
		spec.Drain = nil
	}
	return yaml.Unmarshal([]byte(fields), (*strictSpec)(spec))
}

// publishesItsPeers recognizes an ingress-nginx that looks for pods with all its own labels, which differ by node here.
func publishesItsPeers(container corev1.Container) bool {
	command := strings.Join(slices.Concat(container.Command, container.Args), " ")
	return strings.Contains(command, "/nginx-ingress-controller") && !strings.Contains(command, "--publish-s") && !strings.Contains(command, "--update-status=false")
}

func (w *workload) setName() string {
	name := strings.ReplaceAll(w.Name, ".", "-")
	if len(name) > validation.DNS1123LabelMaxLength {
		name = v1alpha1.Shorten(name, validation.DNS1123LabelMaxLength, w.Name)
	}
	if name != w.Name {
		w.note("the set is named %s, because its name goes into labels", name)
	}
	return name
}

func (w *workload) carryMetadata(meta *metav1.ObjectMeta) {
	meta.Labels, meta.Annotations = w.Labels, maps.Clone(w.Annotations)
	for _, key := range bookkeeping {
		delete(meta.Annotations, key)
	}
	w.dropToolAnnotations(meta.Annotations)
	for _, owner := range w.OwnerReferences {
		w.note("its owner, %s %s, is left out; stop that from making the %s again", owner.Kind, owner.Name, w.Kind)
	}
	if len(w.Finalizers) > 0 {
		w.note("its finalizers are left out: %s", strings.Join(w.Finalizers, ", "))
	}
}

func (w *workload) carryBudget(spec *v1alpha1.IngressDaemonSetSpec, detaches bool) {
	limits := w.Spec.UpdateStrategy.RollingUpdate
	budget := limits.MaxUnavailable
	if aboveZero(limits.MaxSurge) {
		budget = limits.MaxSurge
	}
	if !aboveZero(budget) || *budget == intstr.FromInt32(1) {
		return
	}
	if rolling := &spec.UpdateStrategy.RollingUpdate; detaches {
		rolling.MaxUnavailableNodes = budget
	} else {
		rolling.MaxDegradedNodes = budget
	}
	if budget.Type == intstr.String {
		w.note("the budget of %s now rounds down, to at least one node; a DaemonSet rounds up", budget)
	}
}

func aboveZero(amount *intstr.IntOrString) bool {
	scaled, err := intstr.GetScaledValueFromIntOrPercent(amount, 100, true)
	return err == nil && scaled > 0
}

func (w *workload) carryDeployment(spec *v1alpha1.IngressDaemonSetSpec) {
	pod := &spec.Template.Spec
	where := "every node that it selects"
	if len(spec.NodeSelector) == 0 && len(pod.NodeSelector) == 0 && (pod.Affinity == nil || pod.Affinity.NodeAffinity == nil) {
		where = "every node; narrow that with --node-selector"
	}
	w.note("replicas (%d) is left out: a set runs one pod on %s", ptr.Deref(w.Spec.Replicas, 1), where)
	if limits := w.Spec.Strategy.RollingUpdate; w.Spec.Strategy.Type == "Recreate" {
		spec.UpdateStrategy.RollingUpdate.MaxUnavailableNodes = new(intstr.FromInt32(1))
		w.note("Recreate now holds for one node at a time, so old and new pods run side by side on different nodes")
	} else if limits.MaxSurge != nil || limits.MaxUnavailable != nil {
		w.note("maxSurge and maxUnavailable count pods and are left out: the set updates one node at a time")
	}
}

// adopt goes by the selector, which the pods of every earlier template match too.
func (w *workload) adopt() *v1alpha1.Adopt {
	labels := w.Spec.Template.Labels
	if w.Spec.Selector != nil {
		if exact, err := metav1.LabelSelectorAsMap(w.Spec.Selector); err == nil {
			labels = exact
		} else {
			w.note("adopt cannot hold its selector's matchExpressions, and has the template's labels in their place")
		}
	}
	if len(labels) == 0 {
		w.note("its pods have no labels, so the set cannot adopt them")
		return nil
	}
	also := ""
	if w.Kind == "Deployment" {
		also = ", and its ReplicaSets likewise"
	}
	w.note("if it is running, the set adopts its pods: once the health check has moved, delete it with --cascade=orphan%s. "+
		"Helm and GitOps tools would delete its pods too, so have them keep it until then", also)
	return &v1alpha1.Adopt{MatchLabels: labels}
}

// dropEmptyResources takes out what only the Go types put in.
func dropEmptyResources(value any) {
	switch value := value.(type) {
	case map[string]any:
		if resources, ok := value["resources"].(map[string]any); ok && len(resources) == 0 {
			delete(value, "resources")
		}
		for _, child := range value {
			dropEmptyResources(child)
		}
	case []any:
		for _, child := range value {
			dropEmptyResources(child)
		}
	}
}
