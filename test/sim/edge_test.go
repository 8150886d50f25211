package sim

import (
	"fmt"
	"net/netip"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/revision"
	"github.com/mumoshu/ingress-daemonset-controller/test/haproxy"
)

const zoneLabel = "topology.kubernetes.io/zone"

// edge is one set, with its load balancers and its user.
type edge struct {
	w          *world
	name       string
	healthPort int32
	clientPort int32
	balancers  []*balancer
	posts      map[string]*post
	// registered holds the addresses that its driver has.
	registered map[string]bool
	// spec is what the user last applied.
	spec        v1alpha1.IngressDaemonSetSpec
	clientsGone bool
	// keeps means that the template is in a DaemonSet of the user's, and guarded that it has the exit guard there.
	keeps, guarded bool
	// formerName, if set, is that of an earlier DaemonSet, whose revisions this one has adopted.
	formerName string
	// narrowed and portHeld mean that the template has a selector, or lacks a port, which must not take effect.
	narrowed, portHeld bool
	// widestBudget and widestCanary are the most that the spec has allowed: nodes in flight outlast an edit.
	widestBudget, widestCanary int
	lastEdited                 time.Time
}

// addEdge prepares a set for the load balancers. The caller may change its spec, and then applies it.
func (w *world) addEdge(balancers ...*balancer) *edge {
	number := int32(len(w.edges))
	e := &edge{w: w, name: string('a' + number), healthPort: 10180 + 2*number, clientPort: 80 + number, balancers: balancers, posts: map[string]*post{}, registered: map[string]bool{}}
	e.spec = v1alpha1.IngressDaemonSetSpec{
		NodeSelector:            map[string]string{"edge": "true"},
		ProgressDeadlineSeconds: ptr.To[int32](40),
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": e.name}},
			Spec: corev1.PodSpec{
				HostNetwork: true,
				Containers:  []corev1.Container{{Name: "proxy", Image: "works:0", Ports: []corev1.ContainerPort{{ContainerPort: e.clientPort}}}},
			},
		},
	}
	rolling := &e.spec.UpdateStrategy.RollingUpdate
	for i, b := range balancers {
		b.address = netip.AddrFrom4([4]byte{10, 0, byte(number), byte(i + 1)})
		w.say("%s: behind %s", e.name, b)
		switch b.style {
		case detacher:
			rolling.AnnotateNodeToDetach = &v1alpha1.DetachAnnotation{Key: detachKey, Value: "now", GracePeriodSeconds: 6}
		case driver:
			e.spec.LoadBalancer.Driver = &v1alpha1.Driver{Service: v1alpha1.DriverService{Name: e.name}}
		case nodePort:
			e.spec.Template.Spec.HostNetwork = false
		case agentCheck:
			e.spec.LoadBalancer.AgentCheckPort = e.healthPort + 1
			fallthrough
		default:
			e.spec.HealthCheckNodePorts = []int32{e.healthPort}
		}
	}
	w.edges = append(w.edges, e)
	for _, m := range w.machines {
		e.meet(m)
	}
	return e
}

func (e *edge) meet(m *machine) {
	if e.posts[m.name] != nil {
		return
	}
	p := &post{edge: e, machine: m, stopping: map[types.UID]*stopping{}, signalled: map[types.UID]bool{}}
	p.excuse()
	e.posts[m.name] = p
	for _, b := range e.balancers {
		s := &server{balancer: b, post: p, checks: haproxy.Server{Fall: b.fall, Rise: b.rise}}
		p.servers = append(p.servers, s)
		s.start()
	}
}

func (e *edge) set() *v1alpha1.IngressDaemonSet { return get[*v1alpha1.IngressDaemonSet](e.w, e.name) }

func (e *edge) rolling() *v1alpha1.RollingUpdate { return &e.spec.UpdateStrategy.RollingUpdate }

// isProxy includes the pods of the workload that the set replaces, which have the template's labels too.
func (e *edge) isProxy(pod *corev1.Pod) bool { return pod.Labels["app"] == e.name && !e.isStandIn(pod) }

func (e *edge) owns(object client.Object) bool {
	_, isDaemonSet := object.(*appsv1.DaemonSet)
	return object.GetLabels()[v1alpha1.SetLabel] == e.name || object.GetLabels()["app"] == e.name || isDaemonSet && object.GetName() == e.name
}

// apply does what "kubectl apply" does with the user's spec.
func (e *edge) apply(what string) {
	e.w.say("%s: %s", e.name, what)
	e.lastEdited = e.w.now
	e.widestBudget = max(e.widestBudget, e.rolling().Budget(len(e.w.machines)))
	if canary := e.rolling().Canary; canary != nil {
		e.widestCanary = max(e.widestCanary, canary.Size())
	}
	spec := e.spec.DeepCopy()
	if e.keeps {
		spec = e.applyDaemonSet()
	}
	if e.set() == nil {
		e.w.must(e.w.api.create(&v1alpha1.IngressDaemonSet{Name: e.name, Namespace: namespace, Spec: *spec}))
	}
	edit(e.w, e.name, func(set *v1alpha1.IngressDaemonSet) { set.Spec = *spec })
}

func (e *edge) image() string { return e.spec.Template.Spec.Containers[0].Image }

func (e *edge) release(does behaviour) { e.releaseImage(fmt.Sprintf("%s:%d", does, e.w.next())) }

func (e *edge) releaseImage(image string) {
	e.spec.Template.Spec.Containers[0].Image = image
	e.apply("template " + image)
}

func (e *edge) setBudget(nodes int) {
	budget := new(intstr.FromInt32(int32(nodes)))
	if e.balancers[0].style == nodePort || e.rolling().Handover != "" {
		e.rolling().MaxDegradedNodes = budget
	} else {
		e.rolling().MaxUnavailableNodes = budget
	}
}

func (e *edge) request(annotation string) {
	e.w.say("%s: %s", e.name, annotation)
	edit(e.w, e.name, func(set *v1alpha1.IngressDaemonSet) {
		metav1.SetMetaDataAnnotation(&set.ObjectMeta, annotation, string(v1alpha1.NewRequest(set.Status.UpdateRevision, fmt.Sprint(e.w.next()))))
	})
}

// condition returns the reason of a condition that holds for the present spec, or "".
func (e *edge) condition(kind string) string {
	set := e.set()
	if set != nil && e.keeps && set.Status.ObservedWorkloadGeneration != e.daemonSet().Generation {
		return ""
	}
	if set != nil && set.Status.ObservedGeneration == set.Generation && meta.IsStatusConditionTrue(set.Status.Conditions, kind) {
		return meta.FindStatusCondition(set.Status.Conditions, kind).Reason
	}
	return ""
}

func (e *edge) ready() bool { return e.condition(v1alpha1.ConditionReady) != "" }

func (e *edge) stalled(reason string) func() bool {
	return func() bool { return e.condition(v1alpha1.ConditionStalled) == reason }
}

// nodeIn returns a machine that is in a phase, or nil.
func (e *edge) nodeIn(phase v1alpha1.NodePhase) *machine {
	for _, entry := range e.set().Status.Nodes {
		if entry.Phase == phase {
			return e.w.machine(entry.Name)
		}
	}
	return nil
}

// serving names the machines that every load balancer has in and that answer, with this image if one is given.
func (e *edge) serving(image string) []string {
	var names []string
	for _, m := range e.w.machines {
		p := e.posts[m.name]
		if p.in() && p.answers() && !slices.ContainsFunc(p.proxies(), func(pod *corev1.Pod) bool { return image != "" && pod.Spec.Containers[0].Image != image }) {
			names = append(names, m.name)
		}
	}
	return names
}

func (p *post) in() bool {
	return !slices.ContainsFunc(p.servers, func(s *server) bool { return !s.in() })
}

func (p *post) selected() bool {
	node := p.machine.node()
	return node != nil && revision.Selects(p.spec.NodeSelector, node.Labels)
}
