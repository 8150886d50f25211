package sim

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
)

// react stands in for the watches of Kubernetes' own controllers, the kubelets and the checkers.
func (w *world) react(before, after client.Object) {
	switch object := cmp.Or(after, before).(type) {
	case *appsv1.Deployment:
		w.soon("deployment/"+object.Name, func() { w.syncDeployment(object.Name) })
	case *corev1.Pod:
		if owner := metav1.GetControllerOf(object); owner != nil && owner.Kind == "Deployment" {
			w.soon("deployment/"+owner.Name, func() { w.syncDeployment(owner.Name) })
		}
		w.wakeMachine(nodeOf(object))
	case *corev1.Node:
		w.wakeMachine(object.Name)
	case *v1alpha1.IngressNode:
		w.wakeMachine(object.Spec.NodeName)
	case *appsv1.DaemonSet:
		for _, m := range w.machines {
			w.wakeMachine(m.name)
		}
	}
	if owner := metav1.GetControllerOf(cmp.Or(after, before)); after == nil || before == nil && owner != nil {
		w.soon("garbage", w.collectGarbage)
	}
}

// soon runs a controller's pass after a short delay, once however often it is asked for meanwhile.
func (w *world) soon(key string, pass func()) {
	if !w.pending[key] {
		w.pending[key] = true
		w.after(w.between(2*time.Millisecond, 40*time.Millisecond), func() {
			delete(w.pending, key)
			pass()
		})
	}
}

func (w *world) wakeMachine(name string) {
	if m := w.machine(name); m != nil {
		w.soon("machine/"+name, m.sync)
	}
}

func nodeOf(pod *corev1.Pod) string {
	return cmp.Or(model.DaemonNode(pod), pod.Annotations[v1alpha1.NodeAnnotation])
}

func (w *world) collectGarbage() {
	exists := map[string]bool{}
	objects := w.api.everything()
	for _, object := range objects {
		exists[string(object.GetUID())] = true
	}
	for _, object := range objects {
		if owner := metav1.GetControllerOfNoCopy(object); owner != nil && !exists[string(owner.UID)] {
			w.api.delete(object)
		}
	}
}

// syncDeployment does the work of the Deployment and ReplicaSet controllers together.
func (w *world) syncDeployment(name string) {
	deployment := get[*appsv1.Deployment](w, name)
	if deployment == nil {
		return
	}
	template, replicas := &deployment.Spec.Template, int(*deployment.Spec.Replicas)
	var fresh, old []*corev1.Pod
	oldExiting := false
	for _, pod := range all(w, func(pod *corev1.Pod) bool { return metav1.IsControlledBy(pod, deployment) }) {
		current := !slices.ContainsFunc([]string{v1alpha1.RevisionAnnotation, v1alpha1.OverridesAnnotation, v1alpha1.RepairAnnotation, driftAnnotation},
			func(key string) bool { return pod.Annotations[key] != template.Annotations[key] })
		switch {
		case !model.Live(pod), model.Finished(pod): // Kubernetes misses the end of the old pods while a finished one is left.
			oldExiting = oldExiting || !current
		case current:
			fresh = append(fresh, pod)
		default:
			old = append(old, pod)
		}
	}
	room, keepReady := replicas-len(fresh), 0
	if rolling := deployment.Spec.Strategy.RollingUpdate; rolling != nil {
		room = min(room, replicas+rolling.MaxSurge.IntValue()-len(fresh)-len(old))
		keepReady = max(0, replicas-rolling.MaxUnavailable.IntValue())
	} else if len(old) > 0 || oldExiting {
		room = min(room, 0)
	}

	slices.SortStableFunc(fresh, func(a, b *corev1.Pod) int { return cmp.Compare(countReady(b), countReady(a)) })
	for ; len(fresh) > replicas; fresh = fresh[:len(fresh)-1] {
		w.api.delete(fresh[len(fresh)-1])
	}
	ready := countReady(slices.Concat(fresh, old)...)
	for _, pod := range old {
		if ready-countReady(pod) >= keepReady || !model.Answering(pod) {
			ready -= countReady(pod)
			w.api.delete(pod)
		}
	}
	for range max(0, room) {
		w.makePod(deployment, "Deployment", template)
	}
	edit(w, name, func(d *appsv1.Deployment) { d.Status.ObservedGeneration = d.Generation })
}

func (w *world) makePod(owner client.Object, kind string, template *corev1.PodTemplateSpec) string {
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Name, pod.Namespace = fmt.Sprintf("%s-%d", owner.GetName(), w.next()), namespace
	pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind(kind))}
	w.must(w.api.create(pod))
	return pod.Name
}

func (w *world) must(err error) {
	if err != nil {
		w.violate("the simulator itself failed: %v", err)
	}
}

func countReady(pods ...*corev1.Pod) int {
	ready := 0
	for _, pod := range pods {
		if model.Answering(pod) {
			ready++
		}
	}
	return ready
}
