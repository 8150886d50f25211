package revision

import (
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// Change is what a node has to give one variant's pod beyond what it gives another's.
type Change struct {
	// Pulls are the images that the kubelet would fetch. Repulls is whether one of them is fetched at every start.
	Pulls   []string
	Repulls bool
	// Kubelet is whether anything differs that only the node's kubelet can judge, such as a sysctl or a host path.
	Kubelet bool
	// Room is whether the pod requests more of a resource, or holds another host port.
	Room bool
	// Setup is whether anything differs that could keep the containers from being started at all.
	Setup bool
	// DroppedPorts are the host ports that only the other variant holds.
	DroppedPorts []v1alpha1.TrafficPort
}

// InjectedImage stands for an image that a webhook fills in.
const InjectedImage = "auto"

// ChangeFrom compares the variant with one that runs. Against an unknown (nil) one, everything differs.
func (v *Variant) ChangeFrom(running *Variant) *Change {
	if change := v.changes[running]; change != nil {
		return change
	}
	change := &Change{Pulls: v.ImagesBeyond(running), Kubelet: true, Room: true, Setup: true}
	for _, container := range v.containers() {
		if pullsAlways(&container) && container.Image != InjectedImage {
			if change.Repulls = true; !slices.Contains(change.Pulls, container.Image) {
				change.Pulls = append(change.Pulls, container.Image)
			}
		}
	}
	// Istio's webhook fills this image in, on pods that have its labels. The helper pod has not.
	if i := slices.Index(change.Pulls, InjectedImage); i >= 0 {
		change.Pulls = slices.Delete(change.Pulls, i, i+1)
	}
	if running != nil {
		change.Kubelet = !equality.Semantic.DeepEqual(v.kubeletView(), running.kubeletView())
		change.Setup = !equality.Semantic.DeepEqual(v.setupView(), running.setupView())
		change.DroppedPorts, change.Room = running.portsBeyond(v), len(v.portsBeyond(running)) > 0
		before := running.Requests()
		for name, quantity := range v.Requests() {
			change.Room = change.Room || quantity.Cmp(before[name]) > 0
		}
	}
	v.changes[running] = change
	return change
}

// pullsAlways applies the API server's default: an image with no tag, or the tag latest, is pulled at every start.
func pullsAlways(container *corev1.Container) bool {
	if container.ImagePullPolicy != "" {
		return container.ImagePullPolicy == corev1.PullAlways
	}
	name, _, pinned := strings.Cut(path.Base(container.Image), "@")
	_, tag, _ := strings.Cut(name, ":")
	return tag == "latest" || tag == "" && !pinned
}

// HasImage reports whether a container of the pod runs an image.
func (v *Variant) HasImage(image string) bool {
	return slices.ContainsFunc(v.containers(), func(container corev1.Container) bool { return container.Image == image })
}

// Requests returns the room that the pod takes on a node.
func (v *Variant) Requests() corev1.ResourceList {
	if v.requests == nil {
		pod := &corev1.Pod{Spec: *v.Template.Spec.DeepCopy()}
		for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
			for i := range containers {
				// A limit is the request too, where there is none.
				resources := &containers[i].Resources
				requests := corev1.ResourceList{}
				maps.Copy(requests, resources.Limits)
				maps.Copy(requests, resources.Requests)
				resources.Requests = requests
			}
		}
		v.requests = resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
	}
	return v.requests
}

func (v *Variant) portsBeyond(other *Variant) (beyond []v1alpha1.TrafficPort) {
	for _, port := range v.HostPorts {
		if !slices.ContainsFunc(other.HostPorts, func(held corev1.ContainerPort) bool {
			return held.HostPort == port.HostPort && held.Protocol == port.Protocol
		}) {
			beyond = append(beyond, v1alpha1.TrafficPort{Port: port.HostPort, Protocol: port.Protocol})
		}
	}
	return beyond
}

// NodeVolumes returns the volumes that the node itself has to provide, and that a second pod may mount without harm.
func (v *Variant) NodeVolumes() []corev1.Volume {
	return slices.DeleteFunc(slices.Clone(v.Template.Spec.Volumes), func(volume corev1.Volume) bool {
		return volume.HostPath == nil && volume.NFS == nil && volume.CSI == nil && volume.Image == nil
	})
}

func (v *Variant) kubeletView() *corev1.PodSpec {
	pod := &v.Template.Spec
	view := &corev1.PodSpec{Volumes: v.NodeVolumes(), SecurityContext: pod.SecurityContext, RuntimeClassName: pod.RuntimeClassName, HostUsers: pod.HostUsers, OS: pod.OS}
	for _, container := range v.containers() {
		view.Containers = append(view.Containers, corev1.Container{SecurityContext: container.SecurityContext})
	}
	return view
}

// setupView leaves out what matters only once a container has been created, and images, whose faults name themselves.
func (v *Variant) setupView() *corev1.PodSpec {
	view := v.Template.Spec.DeepCopy()
	for _, containers := range [][]corev1.Container{view.InitContainers, view.Containers} {
		for i, c := range containers {
			containers[i] = corev1.Container{Ports: c.Ports, Resources: c.Resources, VolumeMounts: c.VolumeMounts, SecurityContext: c.SecurityContext}
		}
	}
	return view
}
