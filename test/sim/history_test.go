package sim

import (
	"context"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/controllers"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
)

var templateEdits = []func(*edge){
	func(e *edge) { e.release(works) },
	func(e *edge) { e.release(works) },
	func(e *edge) { e.release(pick(e.w, neverReady, crashes, missing, refused, erring)) },
	func(e *edge) { e.release(pick(e.w, closed, wrong, crashesLate, rejected)) },
	func(e *edge) { e.releaseImage("works:0") },
	func(e *edge) {
		for range 3 {
			e.release(pick(e.w, works, works, neverReady))
			e.w.run(e.w.between(0, 200*time.Millisecond))
		}
	},
}

var steeringEdits = []func(*edge){
	func(e *edge) {
		e.setBudget(pick(e.w, 1, 2, 3))
		e.apply(fmt.Sprint("budget ", e.rolling().Budget(0)))
	},
	func(e *edge) {
		e.spec.Paused = !e.spec.Paused
		e.apply(fmt.Sprint("paused ", e.spec.Paused))
	},
	func(e *edge) {
		if annotation := e.rolling().AnnotateNodeToDetach; annotation != nil {
			annotation.Key = pick(e.w, detachKey, detachKey+"-too")
			e.apply("annotation key " + annotation.Key)
		}
	},
	func(e *edge) {
		e.request(pick(e.w, v1alpha1.PromoteAnnotation, v1alpha1.AbortAnnotation, v1alpha1.RetryAnnotation))
	},
	orphanAndReapply,
}

// specEdits are what a user may do to a set at any moment.
var specEdits = slices.Concat(templateEdits, steeringEdits, []func(*edge){
	narrowForAWhile,
	movePortForAWhile,
	retunePool,
	func(e *edge) {
		e.delete()
		e.w.await("the set is gone", func() bool { return e.set() == nil })
		for _, pod := range all(e.w, e.isProxy) {
			if owner := metav1.GetControllerOf(pod); owner != nil {
				e.w.doomed[string(owner.UID)] = true
			}
		}
		e.release(works)
		e.w.disturbAll()
	},
	func(e *edge) {
		e.rolling().TopologyKey, e.rolling().PrePull = pick(e.w, "", zoneLabel), new(e.w.chance(0.5))
		e.spec.MinReadySeconds = pick[v1alpha1.Seconds](e.w, 0, 5)
		if !e.spec.Template.Spec.HostNetwork {
			e.spec.PodsPerNode = new(pick[int32](e.w, 1, 2, 3))
			e.rolling().MaxUnavailablePodsPerNodes = new(intstr.FromString(pick(e.w, "0%", "50%")))
		}
		e.apply("other settings")
	},
	func(e *edge) {
		if e.spec.HasChecker() {
			e.spec.Template.Spec.HostNetwork = !e.spec.Template.Spec.HostNetwork
			e.spec.PodsPerNode, e.rolling().MaxUnavailableNodes = nil, nil
			e.apply(fmt.Sprint("hostNetwork ", e.spec.Template.Spec.HostNetwork, ", and the default path"))
		}
	},
	func(e *edge) {
		e.spec.NodeSelector["typo"] = "true"
		e.w.disturbAll()
		e.apply("a typo in the selector")
		e.w.run(e.w.between(0, 20*time.Second))
		delete(e.spec.NodeSelector, "typo")
		e.apply("the typo is mended")
	},
})

// mishaps are what may happen to a machine. Each returns what undoes it.
var mishaps = map[string]func(*machine) func(){
	"loses power":             func(m *machine) func() { m.lose(true); return m.revive },
	"is cut off":              func(m *machine) func() { m.lose(false); return m.revive },
	"is drained":              (*machine).drain,
	"is drained and rebooted": (*machine).reboot,
	"is held": func(m *machine) func() {
		return m.toggle(func(node *corev1.Node, on bool) { setOrDelete(node.Annotations, v1alpha1.HoldAnnotation, on) })
	},
	"leaves the selector": func(m *machine) func() {
		return m.toggle(func(node *corev1.Node, on bool) { setOrDelete(node.Labels, "edge", !on) })
	},
	"is tainted":                    func(m *machine) func() { return m.taint("example.com/broken") },
	"is marked by an autoscaler":    func(m *machine) func() { return m.taint("ToBeDeletedByClusterAutoscaler") },
	"is deleted":                    (*machine).replace,
	"has its proxies crash":         (*machine).crashProxies,
	"has an object deleted by hand": (*machine).loseObject,
	"has its pods deleted":          forGood((*machine).stopPods),
	"has its pods finish":           forGood((*machine).finishPods),
	"has its Deployments edited":    forGood((*machine).editDeployments),
	"has its checkers deleted":      forGood((*machine).deleteCheckers),
	"is tainted NoExecute":          (*machine).taintNoExecute,
	"is drained past the webhook": func(m *machine) func() {
		defer m.stopPods()
		return m.cordon()
	},
	"has its checkers restart": func(m *machine) func() {
		for _, e := range m.w.edges {
			e.posts[m.name].restartChecker()
		}
		return func() {}
	},
}

// forGood is for a mishap that needs no undoing.
func forGood(mishap func(*machine)) func(*machine) func() {
	return func(m *machine) func() {
		mishap(m)
		return func() {}
	}
}

func (m *machine) cordon() func() {
	return m.toggle(func(node *corev1.Node, on bool) { node.Spec.Unschedulable = on })
}

func retunePool(e *edge) {
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{"tuning":"%d"}}}`, e.w.next())
	e.spec.Overrides = []v1alpha1.Override{{Name: "pool", NodeSelector: map[string]string{"pool": "1"}, Patch: &runtime.RawExtension{Raw: patch}}}
	e.apply("a new override")
}

func setOrDelete(values map[string]string, key string, set bool) {
	if delete(values, key); set {
		values[key] = "true"
	}
}

func (m *machine) toggle(change func(node *corev1.Node, on bool)) func() {
	edit(m.w, m.name, func(node *corev1.Node) { change(node, true) })
	return func() { edit(m.w, m.name, func(node *corev1.Node) { change(node, false) }) }
}

func (m *machine) taint(key string) func() {
	return m.toggle(func(node *corev1.Node, on bool) {
		if node.Spec.Taints = nil; on {
			node.Spec.Taints = []corev1.Taint{{Key: key, Effect: corev1.TaintEffectNoSchedule}}
		}
	})
}

// drain does what kubectl does.
func (m *machine) drain() func() {
	w := m.w
	uncordon := m.cordon()
	pods := slices.DeleteFunc(m.pods(), func(pod *corev1.Pod) bool {
		return pod.Spec.NodeName == "" || pod.Labels["app"] == "" || len(pod.OwnerReferences) == 0 || pod.OwnerReferences[0].Kind == "DaemonSet"
	})
	for _, pod := range pods {
		w.repeat(0, 5*time.Second, func() bool { return m.node() != nil && m.node().Spec.Unschedulable && !w.evict(pod) })
	}
	return uncordon
}

// reboot does what kured does.
func (m *machine) reboot() func() {
	uncordon, wanted := m.drain(), true
	m.w.repeat(time.Second, time.Second, func() bool {
		drained := !slices.ContainsFunc(m.pods(), func(pod *corev1.Pod) bool { return pod.Labels["app"] != "" })
		if wanted && drained {
			m.disturb()
			m.lose(true)
		}
		return wanted && !drained
	})
	return func() {
		wanted = false
		m.revive()
		uncordon()
	}
}

// evict asks the real webhook, and reports whether the pod was let go.
func (w *world) evict(pod *corev1.Pod) bool {
	live := &connection{m: &manager{w: w}, view: w.api.shelf}
	guard := &controllers.EvictionGuard{Client: annotator{w: w}, Live: live, Clock: live.m}
	allowed := guard.Handle(context.Background(), admission.Request{Namespace: namespace, Name: pod.Name}).Allowed
	if allowed {
		w.api.delete(pod)
	}
	return allowed
}

// annotator is the webhook's client, which no fault reaches.
type annotator struct {
	client.Writer
	w *world
}

func (a annotator) Patch(_ context.Context, pod client.Object, _ client.Patch, _ ...client.PatchOption) error {
	return a.w.api.update(pod, false)
}

// replace deletes the Node, and later registers a new one under its name.
func (m *machine) replace() func() {
	m.off = true
	m.w.api.delete(m.node())
	m.sync()
	return func() {
		m.off = false
		m.register(slices.Index(m.w.machines, m) + 1)
	}
}

func (m *machine) crashProxies() func() {
	pods := slices.DeleteFunc(m.pods(), func(pod *corev1.Pod) bool { return pod.Labels["app"] == "" || !model.Answering(pod) })
	for _, pod := range pods {
		edit(m.w, pod.Name, func(pod *corev1.Pod) { m.report(pod, crashLooping(pod.Status.ContainerStatuses[0])) })
	}
	return func() {
		for _, pod := range pods {
			m.start(pod.Name)
		}
	}
}

func (m *machine) loseObject() func() {
	w := m.w
	e := pick(w, w.edges...)
	if deployment := get[*appsv1.Deployment](w, e.name+"-"+m.name); deployment != nil && w.chance(0.5) {
		w.doomed[string(deployment.UID)] = true
		w.api.delete(deployment)
	} else if ingressNode := e.posts[m.name].ingressNode(); ingressNode != nil && ingressNode.Spec.Backend == nil {
		w.api.delete(ingressNode)
	}
	return func() {}
}

// stoppedByOthers reports whether a pod's deletion is not the manager's doing, so that only the exit guard stands in its way.
func (w *world) stoppedByOthers(pod *corev1.Pod) bool {
	return w.foreign[pod.UID] || len(pod.OwnerReferences) > 0 && w.doomed[string(pod.OwnerReferences[0].UID)]
}

func (w *world) disturbAll() {
	for _, m := range w.machines {
		m.disturb()
	}
}

func (e *edge) delete() {
	if set := e.set(); set != nil {
		e.w.say("%s: deleted", e.name)
		e.w.disturbAll()
		e.w.api.delete(set)
	}
}

// orphanAndReapply is "kubectl delete --cascade=orphan", and the same manifest a while later.
func orphanAndReapply(e *edge) {
	w, set := e.w, e.set()
	checkers := get[*appsv1.DaemonSet](w, v1alpha1.CheckerName(e.name))
	edit(w, e.name, func(set *v1alpha1.IngressDaemonSet) {
		set.Finalizers = append(set.Finalizers, metav1.FinalizerOrphanDependents)
	})
	e.delete()
	w.say("%s: with its children orphaned", e.name)
	w.run(500 * time.Millisecond)
	for _, child := range w.api.everything() {
		if metav1.IsControlledBy(child, set) {
			freed := child.DeepCopyObject().(client.Object)
			freed.SetOwnerReferences(nil)
			w.api.replace(child, freed)
		}
	}
	edit(w, e.name, func(set *v1alpha1.IngressDaemonSet) {
		set.Finalizers = slices.DeleteFunc(set.Finalizers, func(name string) bool { return name == metav1.FinalizerOrphanDependents })
	})
	w.await("the set is gone, or asks for a pod that works", func() bool { return e.set() == nil || e.keeps && e.stalled(v1alpha1.ReasonPodsNotReady)() })
	if e.set() != nil {
		for _, pod := range all(w, e.isStandIn) {
			w.foreign[pod.UID], e.posts[nodeOf(pod)].excused = true, true
			w.api.delete(pod)
		}
	}
	w.await("the set is gone", func() bool { return e.set() == nil })
	w.run(w.between(0, 10*time.Second))
	w.require(checkers == nil || !metav1.IsControlledBy(checkers, set) || get[*appsv1.DaemonSet](w, v1alpha1.CheckerName(e.name)) != nil, "the orphaned checkers are gone")
	e.apply("applied again")
	w.disturbAll()
}

// depose starts a new leader while the old one, which has not noticed, goes on for a while.
func (w *world) depose() {
	w.say("a new leader starts")
	for _, old := range w.managers {
		w.after(w.between(0, 5*time.Second), func() {
			if len(w.managers) > 1 {
				old.stop()
			}
		})
	}
	w.startManager()
}

// inherit starts a set's machines off with the pods of another workload, already freed of their owner.
func (e *edge) inherit() {
	e.spec.Adopt = &v1alpha1.Adopt{MatchLabels: e.spec.Template.Labels}
	for _, m := range e.w.machines {
		pod := &corev1.Pod{ObjectMeta: *e.spec.Template.ObjectMeta.DeepCopy(), Spec: *e.spec.Template.Spec.DeepCopy()}
		pod.Name, pod.Namespace, pod.Spec.NodeName = "old-"+e.name+"-"+m.name, namespace, m.name
		pod.Spec.Containers[0].Image, pod.Spec.TerminationGracePeriodSeconds = "works:old", ptr.To[int64](30)
		e.w.must(e.w.api.create(pod))
	}
	e.w.run(3 * time.Second)
}
