package exitguard

import (
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/podinfo"
	"github.com/mumoshu/ingress-daemonset-controller/internal/prestop"
)

// pod is a proxy pod that has not finished.
type pod struct {
	name string
	// token is empty for a pod that has no hook.
	token     string
	addresses []netip.Addr
	// bindsNode means that it holds the node's ports, so that no other pod can take its traffic while it runs.
	bindsNode, hostNetwork, callsOverNetwork bool
	standIn, ready, terminating              bool
	restarts                                 int32
	// limit is the guard's part of the grace period, and ownGrace the rest.
	limit, ownGrace time.Duration
	// stop is nil unless the pod is ready, has a hook and is being stopped.
	stop *stop
}

type stop struct {
	// cleared is when traffic had left, or the limit ran out. It is zero until then.
	since, cleared time.Time
	// told means that the drain request has been handed out.
	told bool
	// endpoint is nil unless other pods on the node are taking the traffic.
	endpoint *endpoint
}

func newPod(object *corev1.Pod) *pod {
	if podinfo.Finished(object) {
		return nil
	}
	added := prestop.AddedSeconds(&object.ObjectMeta)
	p := &pod{
		name:        object.Name,
		token:       object.Annotations[v1alpha1.ExitGuardAnnotation],
		addresses:   podinfo.Addresses(object),
		bindsNode:   object.Spec.HostNetwork,
		hostNetwork: object.Spec.HostNetwork,
		terminating: object.DeletionTimestamp != nil,
		limit:       time.Duration(added) * time.Second,
		ownGrace:    max(briefDrain, time.Duration(ptr.Deref(object.Spec.TerminationGracePeriodSeconds, 0)-added)*time.Second),
	}
	if p.standIn = object.Labels[v1alpha1.ComponentLabel] == v1alpha1.ComponentStandIn; p.standIn {
		p.bindsNode = true // It is in no Service, and has the node's ports whenever it has clients.
	}
	for _, condition := range object.Status.Conditions {
		switch {
		case condition.Type != corev1.ContainersReady:
		case condition.Status == corev1.ConditionTrue:
			p.ready = true
		case condition.Reason == "PodFailed":
			// The kubelet says so as soon as it has decided to end a pod itself, while the containers still serve.
			p.terminating = true
			p.ready = len(object.Status.ContainerStatuses) > 0 &&
				!slices.ContainsFunc(object.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return !c.Ready })
		}
	}
	for _, container := range slices.Concat(object.Spec.InitContainers, object.Spec.Containers) {
		p.bindsNode = p.bindsNode || slices.ContainsFunc(container.Ports, func(port corev1.ContainerPort) bool { return port.HostPort > 0 })
		p.callsOverNetwork = p.callsOverNetwork || container.Name == prestop.WrapperContainer && !object.Spec.HostNetwork
	}
	for _, container := range slices.Concat(object.Status.InitContainerStatuses, object.Status.ContainerStatuses) {
		p.restarts += container.RestartCount
	}
	return p
}

// follow carries a stop over from the last sight of the pod, until the pod is unready or its container has restarted.
func (p *pod) follow(before *pod, now time.Time) {
	switch {
	case !p.ready || p.token == "":
	case before != nil && before.stop != nil && before.restarts == p.restarts && (before.terminating == p.terminating || before.stop.cleared.IsZero()):
		p.stop = before.stop
	case p.terminating:
		p.stop = &stop{since: now}
	}
}
