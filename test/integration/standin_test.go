package integration

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// crashingImage never becomes ready.
const crashingImage = "proxy:crashes"

// standIn does one round of the work of the controller manager, the scheduler, the kubelets and the checkers.
func (s *scenario) standIn() error {
	var (
		deployments  appsv1.DeploymentList
		checkers     appsv1.DaemonSetList
		ingressNodes v1alpha1.IngressNodeList
		pods         corev1.PodList
	)
	for _, list := range []client.ObjectList{&deployments, &checkers, &ingressNodes, &pods} {
		if err := cluster.cached.List(s.ctx, list, s.inNamespace(), client.HasLabels{v1alpha1.SetLabel}); err != nil {
			return err
		}
	}
	var errs []error
	wanted := map[string]*corev1.Pod{}
	for _, deployment := range deployments.Items {
		template := &deployment.Spec.Template
		node := template.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms[0].MatchFields[0].Values[0]
		for i := range *deployment.Spec.Replicas {
			pod := podOf(s, deployment.Name, template, node, i)
			wanted[pod.Name] = pod
		}
		if deployment.Status.ObservedGeneration != deployment.Generation {
			deployment.Status.ObservedGeneration = deployment.Generation
			errs = append(errs, cluster.Status().Update(s.ctx, &deployment))
		}
	}
	for _, checker := range checkers.Items {
		for _, ingressNode := range ingressNodes.Items {
			if ingressNode.Labels[v1alpha1.SetLabel] == checker.Labels[v1alpha1.SetLabel] {
				pod := podOf(s, checker.Name, &checker.Spec.Template, ingressNode.Spec.NodeName, 0)
				wanted[pod.Name] = pod
				errs = append(errs, report(s, &ingressNode))
			}
		}
	}
	return errors.Join(append(errs, runPods(s, pods.Items, wanted))...)
}

func podOf(s *scenario, owner string, template *corev1.PodTemplateSpec, node string, ordinal int32) *corev1.Pod {
	encoded, _ := json.Marshal(template)
	pod := &corev1.Pod{ObjectMeta: *template.ObjectMeta.DeepCopy(), Spec: *template.Spec.DeepCopy()}
	pod.Namespace, pod.Name, pod.Spec.NodeName = s.namespace, fmt.Sprintf("%s-%s-%d", owner, v1alpha1.Hash(string(encoded), node), ordinal), node
	return pod
}

func runPods(s *scenario, pods []corev1.Pod, wanted map[string]*corev1.Pod) error {
	var errs []error
	for _, pod := range pods {
		switch {
		case wanted[pod.Name] == nil && pod.Labels[v1alpha1.ComponentLabel] != v1alpha1.ComponentPrePull:
			errs = append(errs, cluster.Delete(s.ctx, &pod, client.GracePeriodSeconds(0)))
		case pod.Spec.NodeName == "":
			binding := &corev1.Binding{Target: corev1.ObjectReference{Name: pod.Annotations[v1alpha1.NodeAnnotation]}}
			errs = append(errs, cluster.SubResource("binding").Create(s.ctx, &pod, binding))
		case len(pod.Status.ContainerStatuses) == 0:
			pod.Status = started(&pod)
			if slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool { return volume.Name == "unmountable" }) {
				errs = append(errs, failToMount(s, &pod))
			}
			errs = append(errs, cluster.Status().Update(s.ctx, &pod))
		}
		delete(wanted, pod.Name)
	}
	for _, pod := range wanted {
		errs = append(errs, cluster.Create(s.ctx, pod))
	}
	return errors.Join(errs...)
}

func failToMount(s *scenario, pod *corev1.Pod) error {
	pod.Status.Phase, pod.Status.Conditions = corev1.PodPending, nil
	for i := range pod.Status.ContainerStatuses {
		pod.Status.ContainerStatuses[i].State.Waiting.Reason = "ContainerCreating"
	}
	return client.IgnoreAlreadyExists(cluster.Create(s.ctx, &corev1.Event{
		ObjectMeta: s.named(pod.Name), InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: s.namespace, Name: pod.Name, UID: pod.UID},
		Type: corev1.EventTypeWarning, Reason: "FailedMount", Message: "no such directory",
	}))
}

func started(pod *corev1.Pod) corev1.PodStatus {
	status, ready := corev1.PodStatus{Phase: corev1.PodRunning, QOSClass: pod.Status.QOSClass}, corev1.ConditionTrue
	for _, container := range pod.Spec.Containers {
		state := corev1.ContainerStatus{Name: container.Name, Image: container.Image}
		switch {
		case pod.Labels[v1alpha1.ComponentLabel] == v1alpha1.ComponentPrePull:
			state.State.Waiting, ready = &corev1.ContainerStateWaiting{Reason: "RunContainerError"}, corev1.ConditionFalse
		case strings.HasSuffix(container.Image, crashingImage):
			state.State.Waiting, state.RestartCount, ready = &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}, 3, corev1.ConditionFalse
		default:
			state.State.Running, state.Ready = &corev1.ContainerStateRunning{}, true
		}
		status.ContainerStatuses = append(status.ContainerStatuses, state)
	}
	status.Conditions = []corev1.PodCondition{{Type: corev1.ContainersReady, Status: ready}, {Type: corev1.PodReady, Status: ready}}
	return status
}

// report answers as a checker would that nobody probes.
func report(s *scenario, ingressNode *v1alpha1.IngressNode) error {
	if ingressNode.Status.ObservedGeneration == ingressNode.Generation {
		return nil
	}
	ingressNode.Status = v1alpha1.IngressNodeStatus{ObservedGeneration: ingressNode.Generation, Verdict: v1alpha1.VerdictDetached}
	if ingressNode.Spec.Attached {
		ingressNode.Status.Verdict = v1alpha1.VerdictServing
	}
	if ingressNode.Spec.WatchTraffic {
		ingressNode.Status.Traffic = &v1alpha1.Traffic{State: v1alpha1.TrafficUnseen}
	}
	return cluster.Status().Update(s.ctx, ingressNode)
}
