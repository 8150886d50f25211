package revision

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// Variant is a revision with some of its overrides applied: what one pool of nodes runs. Its fields never change, but
// Same, ChangeFrom, Requests and TrafficPorts are not safe for concurrent use.
type Variant struct {
	Revision *Revision
	// Overrides names the applied overrides, with commas.
	Overrides string
	Template  *corev1.PodTemplateSpec
	// Err says why the overrides do not apply together. Template then lacks the one at fault.
	Err error
	// HostPorts are the ports that the pod holds on its node.
	HostPorts []corev1.ContainerPort
	// Tolerations are the template's and a daemon's.
	Tolerations []corev1.Toleration

	affinity nodeaffinity.RequiredNodeAffinity
	// The rest keeps answers that every node of the pool asks for.
	same       map[*Variant]bool
	changes    map[*Variant]*Change
	requests   corev1.ResourceList
	traffic    []v1alpha1.TrafficPort
	trafficFor *v1alpha1.LoadBalancer
}

// For returns the variant for a node with these labels. A nil revision has none.
func (r *Revision) For(nodeLabels map[string]string) *Variant {
	if r == nil {
		return nil
	}
	var names []string
	for _, override := range r.Overrides {
		if Selects(override.NodeSelector, nodeLabels) {
			names = append(names, override.Name)
		}
	}
	return r.With(strings.Join(names, ","))
}

// With returns the variant with the named overrides. It is built once, however many nodes run it.
func (r *Revision) With(overrides string) *Variant {
	if r == nil {
		return nil
	}
	if variant, ok := r.variants[overrides]; ok {
		return variant
	}
	variant := &Variant{Revision: r, Overrides: overrides, Template: &r.Template, same: map[*Variant]bool{}, changes: map[*Variant]*Change{}}
	names := strings.Split(overrides, ",")
	for _, override := range r.Overrides {
		if !slices.Contains(names, override.Name) {
			continue
		}
		if patched, err := Patch(variant.Template, mustJSON(override.Patch)); err != nil {
			variant.Err = fmt.Errorf("spec.overrides[%s].patch: %w", override.Name, err)
		} else {
			variant.Template = patched
		}
	}
	variant.HostPorts = HostPortsOf(&variant.Template.Spec)
	variant.Tolerations = daemonTolerations(&variant.Template.Spec)
	variant.affinity = nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: variant.Template.Spec})
	if r.variants == nil {
		r.variants = map[string]*Variant{}
	}
	r.variants[overrides] = variant
	return variant
}

// Same reports whether two variants make the same pod. An unknown (nil) variant is like no other.
func (v *Variant) Same(other *Variant) bool {
	if v == nil || other == nil {
		return false
	}
	same, known := v.same[other]
	if !known {
		same = equality.Semantic.DeepEqual(v.Template, other.Template)
		v.same[other] = same
	}
	return same
}

// Name returns the name of the variant's revision, or "" for an unknown variant.
func (v *Variant) Name() string {
	if v == nil {
		return ""
	}
	return v.Revision.Name
}

// HasOwnImage reports whether some container names a real image, with which a helper pod could run.
func (v *Variant) HasOwnImage() bool {
	return slices.ContainsFunc(v.containers(), func(container corev1.Container) bool { return container.Image != InjectedImage })
}

// ImagesBeyond returns the images of the pod that another variant's does not use, each once.
func (v *Variant) ImagesBeyond(other *Variant) []string {
	seen := map[string]bool{}
	for _, container := range other.containers() {
		seen[container.Image] = true
	}
	var images []string
	for _, container := range v.containers() {
		if !seen[container.Image] {
			seen[container.Image] = true
			images = append(images, container.Image)
		}
	}
	return images
}

func (v *Variant) containers() []corev1.Container {
	if v == nil {
		return nil
	}
	return slices.Concat(v.Template.Spec.InitContainers, v.Template.Spec.Containers)
}

// Selects reports whether labels holds every pair of selector.
func Selects(selector, labels map[string]string) bool {
	for key, want := range selector {
		if value, ok := labels[key]; !ok || value != want {
			return false
		}
	}
	return true
}
