package sim

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
)

// behaviour is what an image does. It is the part of the image's name before the colon.
type behaviour string

const (
	works      behaviour = "works"
	neverReady behaviour = "never-ready"
	crashes    behaviour = "crashes"
	missing    behaviour = "missing"
	refused    behaviour = "refused"
	// erring is ready, and only a canary's check finds it out.
	erring behaviour = "erring"
	// closed is ready and listens on no port, and wrong is ready and fails spec.verify.
	closed behaviour = "closed"
	wrong  behaviour = "wrong"
	// crashesLate exits lifeBeforeCrash after each start.
	crashesLate behaviour = "crashes-late"
	// rejected is not admitted by the kubelet, which a pre-pull pod does not find out.
	rejected behaviour = "rejected"
)

const lifeBeforeCrash = 40 * time.Second

func behaviourOf(pod *corev1.PodSpec) behaviour {
	name, _, _ := strings.Cut(pod.Containers[0].Image, ":")
	return behaviour(name)
}

// machine is a node: its kubelet, and the part of the scheduler that decides about it.
type machine struct {
	w             *world
	name, address string
	// cutOff means that it runs on, out of touch with the control plane. off means that nothing runs.
	cutOff, off bool
	// full means that it has room for no second proxy of a set.
	full bool
	// ignoresNAT means that its data path does not follow a diversion.
	ignoresNAT              bool
	exitDelay, kubeProxyLag time.Duration
	lastMishap              time.Time
	// handled holds the pods that are starting or exiting.
	handled map[string]bool
}

func (w *world) addMachine() *machine {
	number := w.next()
	m := &machine{w: w, name: fmt.Sprintf("node-%d", len(w.machines)+1), address: fmt.Sprintf("10.1.%d.%d", number>>8&255, number&255), handled: map[string]bool{}}
	w.machines = append(w.machines, m)
	m.register(len(w.machines))
	return m
}

func (m *machine) register(number int) {
	node := &corev1.Node{
		Name:        m.name,
		Labels:      map[string]string{"edge": "true", zoneLabel: fmt.Sprint("zone-", number%2), "pool": fmt.Sprint(number % 3)},
		Annotations: map[string]string{}}
	if number == 2 {
		node.Annotations[detachKey] = operatorsValue
	}
	node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: m.address}}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	m.disturb()
	m.w.must(m.w.api.create(node))
	for _, e := range m.w.edges {
		e.meet(m)
	}
}

func (w *world) machine(name string) *machine {
	if i := slices.IndexFunc(w.machines, func(m *machine) bool { return m.name == name }); i >= 0 {
		return w.machines[i]
	}
	return nil
}

func (m *machine) node() *corev1.Node { return get[*corev1.Node](m.w, m.name) }

func (m *machine) inTouch() bool { return !m.cutOff && !m.off && m.node() != nil }

func (m *machine) pods() []*corev1.Pod {
	return all(m.w, func(pod *corev1.Pod) bool { return nodeOf(pod) == m.name })
}

func (m *machine) sync() {
	if m.node() == nil {
		for _, pod := range m.pods() {
			if pod.Spec.NodeName != "" || pod.Annotations[v1alpha1.NodeAnnotation] == "" {
				m.w.api.commit(pod, nil)
			}
		}
	}
	for _, e := range m.w.edges {
		if e.posts[m.name].sync(); e.keeps {
			e.posts[m.name].syncDaemon()
		}
	}
	if !m.inTouch() {
		return
	}
	for _, pod := range m.pods() {
		switch {
		case slices.ContainsFunc(m.w.edges, func(e *edge) bool { return pod.Labels["app"] == e.name && e.posts[m.name].holds(pod) }):
		case !model.Live(pod):
			m.later("exit/"+pod.Name, m.exitDelay+m.w.between(50*time.Millisecond, time.Second), func() {
				if gone := get[*corev1.Pod](m.w, pod.Name); gone != nil && gone.UID == pod.UID {
					m.w.api.commit(gone, nil)
				}
			})
		case pod.Spec.NodeName == "":
			m.schedule(pod)
		case len(pod.Status.ContainerStatuses) == 0 && !model.Finished(pod):
			m.later("start/"+pod.Name, m.w.between(200*time.Millisecond, 2*time.Second), func() { m.start(pod.Name) })
		}
	}
}

// later does a kubelet's job once, after a delay, unless the machine has lost touch by then.
func (m *machine) later(job string, delay time.Duration, do func()) {
	if !m.handled[job] {
		m.handled[job] = true
		m.w.after(delay, func() {
			if delete(m.handled, job); m.inTouch() {
				do()
			}
		})
	}
}

func (m *machine) schedule(pod *corev1.Pod) {
	barred := slices.ContainsFunc(m.node().Spec.Taints, func(taint corev1.Taint) bool {
		return !slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool { return t.Key == "" || t.Key == taint.Key && t.Effect == taint.Effect })
	})
	for _, e := range m.w.edges {
		if pod.Labels["app"] == e.name && (m.full || pod.Spec.HostNetwork) {
			barred = barred || slices.ContainsFunc(m.pods(), func(other *corev1.Pod) bool {
				return other.Spec.NodeName != "" && e.isProxy(other) && !model.Finished(other) && (m.full || other.Spec.HostNetwork)
			})
		}
	}
	edit(m.w, pod.Name, func(pod *corev1.Pod) {
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable}}
		if !barred {
			pod.Spec.NodeName = m.name
			pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(m.w.now)}}
		}
	})
}

func (m *machine) start(name string) {
	edit(m.w, name, func(pod *corev1.Pod) {
		if !model.Live(pod) {
			return
		}
		container := corev1.ContainerStatus{Name: pod.Spec.Containers[0].Name, Image: pod.Spec.Containers[0].Image}
		switch does := behaviourOf(&pod.Spec); {
		case does == missing:
			container.State.Waiting = &corev1.ContainerStateWaiting{Reason: "ErrImagePull", Message: "not found"}
		case pod.Labels[v1alpha1.ComponentLabel] == v1alpha1.ComponentPrePull:
			container.State.Terminated, pod.Status.Phase = &corev1.ContainerStateTerminated{Reason: "StartError"}, corev1.PodFailed
		case does == rejected:
			pod.Status = corev1.PodStatus{Phase: corev1.PodFailed, Reason: "SysctlForbidden", Message: "Pod was rejected: forbidden sysctl"}
			return
		case does == crashes, m.w.dependencyDown && pod.Labels["app"] != "":
			container = crashLooping(container)
		default:
			pod.Status.Phase, m.w.started[pod.UID] = corev1.PodRunning, m.w.now
			container.State.Running, container.Ready = &corev1.ContainerStateRunning{StartedAt: m.timestamp()}, does != neverReady && does != refused
			if does == crashesLate {
				m.crashLater(pod)
			}
		}
		number := m.w.next()
		pod.Status.PodIPs = []corev1.PodIP{{IP: fmt.Sprintf("10.%d.%d.%d", 2+number>>16&127, number>>8&255, number&255)}}
		m.report(pod, container)
	})
}

func crashLooping(container corev1.ContainerStatus) corev1.ContainerStatus {
	container.Ready, container.RestartCount = false, container.RestartCount+2
	container.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}
	container.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{ExitCode: 1}
	return container
}

func (m *machine) report(pod *corev1.Pod, container corev1.ContainerStatus) {
	ready := corev1.ConditionFalse
	if container.Ready {
		ready = corev1.ConditionTrue
	}
	since := m.timestamp()
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{container}
	pod.Status.Conditions = []corev1.PodCondition{
		{Type: corev1.ContainersReady, Status: ready, LastTransitionTime: since}, {Type: corev1.PodReady, Status: ready, LastTransitionTime: since},
	}
}

func (m *machine) timestamp() metav1.Time { return metav1.NewTime(m.w.now).Rfc3339Copy() }

// crashLater ends the pod's container after its time, and restarts it as a kubelet does: at once, then with a backoff.
func (m *machine) crashLater(pod *corev1.Pod) {
	change := func(apply func(*corev1.ContainerStatus)) (running bool) {
		edit(m.w, pod.Name, func(now *corev1.Pod) {
			if running = now.UID == pod.UID && model.Live(now) && !model.Finished(now) && len(now.Status.ContainerStatuses) > 0 && m.inTouch(); running {
				container := now.Status.ContainerStatuses[0]
				apply(&container)
				m.report(now, container)
			}
		})
		return running
	}
	m.w.after(lifeBeforeCrash, func() {
		var backoff time.Duration
		if !change(func(c *corev1.ContainerStatus) {
			c.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{ExitCode: 1, StartedAt: metav1.NewTime(m.timestamp().Add(-lifeBeforeCrash)), FinishedAt: m.timestamp()}
			c.State, c.Ready = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}, false
			backoff = time.Second + 10*time.Second*time.Duration(min(c.RestartCount, 30))
		}) {
			return
		}
		m.w.lastDisturbed = m.w.now
		for _, e := range m.w.edges {
			e.posts[m.name].excuse()
		}
		m.w.after(backoff, func() {
			if change(func(c *corev1.ContainerStatus) {
				c.State, c.Ready, c.RestartCount = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: m.timestamp()}}, true, c.RestartCount+1
			}) {
				m.crashLater(pod)
			}
		})
	})
}

// lose takes the machine away. The control plane notices a while later.
func (m *machine) lose(power bool) {
	m.off, m.cutOff = power, !power
	m.w.wakeMachine(m.name)
	m.w.after(m.w.between(time.Second, 10*time.Second), m.heartbeat)
}

func (m *machine) revive() {
	if m.off {
		for _, pod := range slices.DeleteFunc(m.pods(), model.Finished) {
			edit(m.w, pod.Name, func(pod *corev1.Pod) { pod.Status = corev1.PodStatus{} })
		}
	}
	m.off, m.cutOff = false, false
	m.heartbeat()
	m.w.wakeMachine(m.name)
}

func (m *machine) heartbeat() {
	edit(m.w, m.name, func(node *corev1.Node) {
		ready, status := &node.Status.Conditions[0], corev1.ConditionUnknown
		if m.inTouch() {
			status = corev1.ConditionTrue
		}
		if ready.LastHeartbeatTime = metav1.NewTime(m.w.now); ready.Status != status {
			ready.Status, ready.LastTransitionTime = status, metav1.NewTime(m.w.now)
		}
	})
}

// disturb notes that something other than a rollout has happened to the machine.
func (m *machine) disturb() {
	m.w.lastDisturbed, m.lastMishap = m.w.now, m.w.now
	for _, e := range m.w.edges {
		if p := e.posts[m.name]; p != nil {
			p.excuse()
		}
	}
}
