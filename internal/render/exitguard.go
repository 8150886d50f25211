package render

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/prestop"
	"github.com/mumoshu/ingress-daemonset-controller/internal/revision"
)

const (
	// leastLeaveTime is the exit guard's allowance for a load balancer to drop a node, where no timer says more. It may
	// also use what open connections do not need of theirs.
	leastLeaveTime = 30 * time.Second
	// kubeProxySeconds covers the time by which kube-proxy lags SIGTERM, where no checker can see it catch up.
	kubeProxySeconds = 3
)

// wrapperMemory is the least limit under which the wrapper can be copied where the kubelet keeps volumes in memory.
var wrapperMemory = resource.MustParse("128Mi")

// exitGuardSeconds returns the longest that the exit guard holds a stop. It comes on top of the pod's own grace period.
func exitGuardSeconds(spec *v1alpha1.IngressDaemonSetSpec) int64 {
	lb := &spec.LoadBalancer
	return int64((max(lb.MinDetach(spec.Signals()).Duration(), leastLeaveTime) + lb.DrainTimeout()).Seconds())
}

func exitGuardSettings(s *model.Snapshot) *v1alpha1.ExitGuard {
	lb := &s.Set.Spec.LoadBalancer
	settings := &v1alpha1.ExitGuard{MinDetachSeconds: lb.MinDetach(s.Signals)}
	drain := ptr.Deref(s.Set.Spec.Drain, v1alpha1.Drain{})
	if settings.DrainRequest = drain.Request; !drain.OnStop {
		settings.DrainTimeoutSeconds = v1alpha1.Seconds(lb.DrainTimeout().Seconds())
	}
	return settings
}

func ownGraceSeconds(pod *corev1.PodSpec) int64 {
	return ptr.Deref(pod.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
}

// stoppable returns the containers that get a stop signal or run a hook when the pod begins to terminate. The kubelet
// signals a sidecar among the init containers only after the others have exited.
func stoppable(pod *corev1.PodSpec) (containers []*corev1.Container) {
	for i := range pod.InitContainers {
		if container := &pod.InitContainers[i]; preStopOf(container) != nil {
			containers = append(containers, container)
		}
	}
	for i := range pod.Containers {
		containers = append(containers, &pod.Containers[i])
	}
	return containers
}

func preStopOf(container *corev1.Container) *corev1.LifecycleHandler {
	if container.Lifecycle == nil {
		return nil
	}
	return container.Lifecycle.PreStop
}

func setPreStop(container *corev1.Container, hook *corev1.LifecycleHandler) {
	if container.Lifecycle == nil {
		container.Lifecycle = &corev1.Lifecycle{}
	}
	container.Lifecycle.PreStop = hook
}

// needsWrapper reports whether a container's own hook does something that has to follow the guard.
func needsWrapper(container *corev1.Container) bool {
	hook := preStopOf(container)
	return hook != nil && (hook.Exec != nil || hook.HTTPGet != nil)
}

// NeedsWrapper reports whether the pods of a variant start with the checker's image, to get the program that wraps their hooks.
func NeedsWrapper(set *v1alpha1.IngressDaemonSet, variant *revision.Variant) bool {
	return set.Spec.HasChecker() && slices.ContainsFunc(stoppable(&variant.Template.Spec), needsWrapper)
}

// addExitGuard makes every container ask the node's checker before it stops. A container has only one preStop hook, so
// the guard takes that place and then runs what was there. Pods that the checker need not tell apart have one identity.
func addExitGuard(template *corev1.PodTemplateSpec, set *v1alpha1.IngressDaemonSet, checkerPod *corev1.PodSpec, identity ...string) {
	pod, added := &template.Spec, exitGuardSeconds(&set.Spec)
	// The set's UID keeps the token from anyone who cannot read the pod.
	token := v1alpha1.Hash(append([]string{string(set.UID)}, identity...)...)
	template.Annotations[v1alpha1.ExitGuardAnnotation] = token
	template.Annotations[v1alpha1.ExitGuardSecondsAnnotation] = strconv.FormatInt(added, 10)

	grace := ownGraceSeconds(pod)
	pod.TerminationGracePeriodSeconds = new(grace + added)
	var wrapped *corev1.Container
	for _, container := range stoppable(pod) {
		// A container that hangs is still restarted in the time that its author chose.
		for _, probe := range []*corev1.Probe{container.LivenessProbe, container.StartupProbe} {
			if probe != nil && probe.TerminationGracePeriodSeconds == nil {
				probe.TerminationGracePeriodSeconds = new(max(1, grace))
			}
		}
		if needsWrapper(container) {
			wrapHook(container)
			wrapped = cmp.Or(wrapped, container)
			continue
		}
		call, checker := prestop.Call{Token: token}, prestop.LoopbackAddress(set.Namespace, set.Name)
		if own := preStopOf(container); own != nil && own.Sleep != nil {
			call.SleepSeconds = own.Sleep.Seconds
		}
		setPreStop(container, &corev1.LifecycleHandler{
			HTTPGet: &corev1.HTTPGetAction{Host: checker.Addr().String(), Port: intstr.FromInt32(prestop.Port), Path: call.Path()},
		})
	}
	if wrapped != nil {
		addWrapper(pod, checkerPod, wrapped, "--namespace="+set.Namespace, "--set="+set.Name, "--token="+token, fmt.Sprintf("--limit=%ds", added))
	}
}

// GuardForDaemonSet gives a template of the user's the exit guard, unless it needs the wrapper, whose image only the
// manager knows. It reports whether it did.
func GuardForDaemonSet(template *corev1.PodTemplateSpec, set *v1alpha1.IngressDaemonSet, secret string) bool {
	removeExitGuard(template)
	if slices.ContainsFunc(stoppable(&template.Spec), needsWrapper) {
		return false
	}
	metav1.SetMetaDataAnnotation(&template.ObjectMeta, v1alpha1.ExitGuardAnnotation, "")
	addExitGuard(template, set, nil, secret)
	return true
}

// removeExitGuard undoes GuardForDaemonSet. A stand-in that kept those hooks would stop in the name of the node's own pod.
func removeExitGuard(template *corev1.PodTemplateSpec) {
	if template.Annotations[v1alpha1.ExitGuardAnnotation] == "" {
		return
	}
	pod := &template.Spec
	pod.TerminationGracePeriodSeconds = new(max(0, ownGraceSeconds(pod)-prestop.AddedSeconds(&template.ObjectMeta)))
	delete(template.Annotations, v1alpha1.ExitGuardAnnotation)
	delete(template.Annotations, v1alpha1.ExitGuardSecondsAnnotation)
	for _, container := range stoppable(pod) {
		if hook := preStopOf(container); hook != nil && hook.HTTPGet != nil && hook.HTTPGet.Port.IntVal == prestop.Port {
			container.Lifecycle.PreStop = nil
			if target, err := url.Parse(hook.HTTPGet.Path); err == nil && prestop.ParseCall(target).SleepSeconds > 0 {
				setPreStop(container, &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: prestop.ParseCall(target).SleepSeconds}})
			}
		}
	}
}

func wrapHook(container *corev1.Container) {
	own := preStopOf(container)
	if get := own.HTTPGet; get != nil && get.Port.Type == intstr.String {
		if i := slices.IndexFunc(container.Ports, func(port corev1.ContainerPort) bool { return port.Name == get.Port.StrVal }); i >= 0 {
			get.Port = intstr.FromInt32(container.Ports[i].ContainerPort)
		}
	}
	encoded, _ := json.Marshal(own) // A hook always encodes.
	setPreStop(container, &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: []string{prestop.Program, "exit-guard", "wait", string(encoded)}}})
	container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: prestop.WrapperContainer, MountPath: prestop.Dir, ReadOnly: true})
}

// addWrapper adds the init container that copies the wrapper in. It requests what a container of the proxy does, so it
// needs no more room, and passes the namespace's rules as the proxy does.
func addWrapper(pod, checkerPod *corev1.PodSpec, like *corev1.Container, flags ...string) {
	checker := &checkerPod.Containers[slices.IndexFunc(checkerPod.Containers, isChecker)]
	wrapper := corev1.Container{
		Name:  prestop.WrapperContainer,
		Image: checker.Image,
		// The node's checker runs this image, so a registry that is down keeps no proxy from starting.
		ImagePullPolicy: corev1.PullIfNotPresent,
		Command:         []string{nodeProgram},
		Args:            append([]string{"exit-guard", "install", "--pod=$(POD_NAME)", "--pod-ip=$(POD_IP)", "--node-ip=$(NODE_IP)"}, flags...),
		Env:             []corev1.EnvVar{fieldEnv("POD_NAME", "metadata.name"), fieldEnv("POD_IP", "status.podIP"), fieldEnv("NODE_IP", "status.hostIP")},
		VolumeMounts:    []corev1.VolumeMount{{Name: prestop.WrapperContainer, MountPath: prestop.Dir}},
		SecurityContext: unprivilegedContainer(),
		Resources:       *like.Resources.DeepCopy(),
	}
	if limit, limited := wrapper.Resources.Limits[corev1.ResourceMemory]; limited && limit.Cmp(wrapperMemory) < 0 {
		if _, requested := wrapper.Resources.Requests[corev1.ResourceMemory]; !requested {
			wrapper.Resources.Requests = corev1.ResourceList{corev1.ResourceMemory: limit}
			maps.Copy(wrapper.Resources.Requests, like.Resources.Requests)
		}
		wrapper.Resources.Limits[corev1.ResourceMemory] = wrapperMemory
	}
	pod.InitContainers = slices.Insert(pod.InitContainers, 0, wrapper)
	pod.Volumes = append(pod.Volumes, corev1.Volume{Name: prestop.WrapperContainer, EmptyDir: &corev1.EmptyDirVolumeSource{}})
	for _, secret := range checkerPod.ImagePullSecrets {
		if !slices.Contains(pod.ImagePullSecrets, secret) {
			pod.ImagePullSecrets = append(pod.ImagePullSecrets, secret)
		}
	}
}

// sleepBeforeStop stands in for the guard in a set with no checker. It applies to every pod that could be replaced in
// place, whatever the path is today: the hook has to be on the old pod by then.
func sleepBeforeStop(pod *corev1.PodSpec) {
	seconds := min(kubeProxySeconds, ownGraceSeconds(pod))
	for i := range pod.Containers {
		if container := &pod.Containers[i]; seconds > 0 && preStopOf(container) == nil {
			setPreStop(container, &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: seconds}})
		}
	}
}

// stopInOwnTime returns deletions that give a detached node's pods their own grace period and not the guard's too, which
// a container that outlasts SIGTERM would use up. They must come before the write that takes the pods, since the kubelet
// keeps the first period that it hears of. In between, the ReplicaSet makes a pod that never runs. So this is done only
// for the pods that are likely to need it: those that set a period, or have a sidecar.
func stopInOwnTime(set *v1alpha1.IngressDaemonSet, node *model.Node) (writes []Write) {
	if drain := set.Spec.Drain; node.Running == nil || drain != nil && drain.Request != nil {
		return nil // With a drain request, the guard still has work to do.
	}
	spec := &node.Running.Template.Spec
	if spec.TerminationGracePeriodSeconds == nil && len(spec.Containers) == 1 {
		return nil
	}
	for _, pod := range node.Pods {
		if model.Live(pod) && pod.Status.Phase == corev1.PodRunning && prestop.AddedSeconds(&pod.ObjectMeta) > 0 {
			writes = append(writes, Write{Before: pod, GraceSeconds: new(max(1, ownGraceSeconds(spec)))})
		}
	}
	return writes
}
