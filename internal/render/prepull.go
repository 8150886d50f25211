package render

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/revision"
)

func prePullWrites(s *model.Snapshot, intent *model.Intent) []Write {
	var writes []Write
	found := false
	for _, pod := range intent.Node.PrePulls {
		if model.Pulls(pod, intent.PrePull) {
			found = true
		} else {
			writes = append(writes, remove(pod)...)
		}
	}
	if intent.PrePull != nil && !found {
		writes = append(writes, Write{After: prePullPod(s, intent)})
	}
	return writes
}

// prePullPod has the node's kubelet do for the next variant all that comes before running it: admit its security
// settings, mount the node's volumes, and pull its images with its own credentials. The command does not exist, so it
// needs no shell and runs nothing of the image; that the container fails to start shows that the rest went well.
func prePullPod(s *model.Snapshot, intent *model.Intent) *corev1.Pod {
	set, node, variant := s.Set, intent.Node.Name, intent.PrePull
	proxy, change := variant.Template.Spec.DeepCopy(), variant.ChangeFrom(intent.Node.Running)
	pod := &corev1.Pod{
		ObjectMeta: childMeta(set, v1alpha1.Shorten("prepull-"+set.Name, validation.DNS1123LabelMaxLength, set.Name, node, variant.Name(), variant.Overrides)),
		Spec: corev1.PodSpec{
			RestartPolicy:                 corev1.RestartPolicyNever,
			TerminationGracePeriodSeconds: ptr.To[int64](0),
			ServiceAccountName:            proxy.ServiceAccountName,
			AutomountServiceAccountToken:  new(false),
			EnableServiceLinks:            new(false),
			ImagePullSecrets:              proxy.ImagePullSecrets,
			RuntimeClassName:              proxy.RuntimeClassName,
			HostNetwork:                   proxy.HostNetwork, // Spares setting up a network.
			HostUsers:                     proxy.HostUsers,
			OS:                            proxy.OS,
			Tolerations:                   slices.Clone(variant.Tolerations),
			SecurityContext:               proxy.SecurityContext,
			// That of the pod that runs, which a higher one could preempt.
			PriorityClassName: cmp.Or(intent.Node.Running, variant).Template.Spec.PriorityClassName,
		},
	}
	pod.Labels = podLabels(set, v1alpha1.ComponentPrePull)
	pod.Labels[v1alpha1.NodeLabel] = v1alpha1.Hash(node)
	pod.Annotations = map[string]string{v1alpha1.NodeAnnotation: node, daemonPodAnnotation: "true"}
	stampVariant(pod.Annotations, variant)
	pin(&pod.Spec, node)

	tried := slices.DeleteFunc(slices.Concat(proxy.InitContainers, proxy.Containers), func(c corev1.Container) bool {
		return c.Image == revision.InjectedImage || !change.Kubelet && !slices.Contains(change.Pulls, c.Image)
	})
	for _, container := range tried {
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{
			Name:            container.Name,
			Image:           container.Image,
			ImagePullPolicy: container.ImagePullPolicy,
			Command:         []string{"/this-pod-only-pulls-the-image"},
			SecurityContext: container.SecurityContext,
			Resources:       helperResources(s.Limits, "64Mi", len(tried)),
		})
	}
	if change.Kubelet {
		// The kubelet sets up only the volumes that are mounted.
		first := &pod.Spec.Containers[0]
		for _, volume := range variant.NodeVolumes() {
			pod.Spec.Volumes = append(pod.Spec.Volumes, *volume.DeepCopy())
			first.VolumeMounts = append(first.VolumeMounts, corev1.VolumeMount{Name: volume.Name, MountPath: "/volumes/" + volume.Name, ReadOnly: true})
		}
	}
	return pod
}
