package path_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model/modeltest"
)

// row stores node-1 in a phase, changes the cluster, and says where one reconcile takes the node.
type row struct {
	phase  v1alpha1.NodePhase
	change func(*model.Objects, *v1alpha1.NodeStatus)
	// want is the phase and the gate, or "" if the node leaves the ledger.
	want    string
	touches bool
}

func all(changes ...func(*model.Objects, *v1alpha1.NodeStatus)) func(*model.Objects, *v1alpha1.NodeStatus) {
	return func(objects *model.Objects, entry *v1alpha1.NodeStatus) {
		for _, change := range changes {
			change(objects, entry)
		}
	}
}

func outdated(objects *model.Objects, entry *v1alpha1.NodeStatus) {
	objects.Set.Spec.Template.Spec.Containers[0].Args = []string{"new"}
	entry.Revision = model.New(objects, model.Policy{}).Update.Name
}

func signalled(objects *model.Objects, _ *v1alpha1.NodeStatus) {
	objects.IngressNodes[0].Spec.Attached = false
}

func trafficGone(objects *model.Objects, _ *v1alpha1.NodeStatus) {
	node := &objects.IngressNodes[0]
	node.Spec.Attached, node.Status.Probers[0].View, node.Status.Traffic.State = false, v1alpha1.ViewDown, v1alpha1.TrafficQuiet
}

func longAgo(_ *model.Objects, entry *v1alpha1.NodeStatus) {
	entry.Since = metav1.NewMicroTime(modeltest.Now.Add(-time.Hour))
	entry.Times.Started = &entry.Since
}

func held(objects *model.Objects, _ *v1alpha1.NodeStatus) {
	metav1.SetMetaDataAnnotation(&objects.Nodes[0].ObjectMeta, v1alpha1.HoldAnnotation, "")
}

func dead(objects *model.Objects, _ *v1alpha1.NodeStatus) { objects.Nodes[0].Status.Conditions = nil }

func unready(objects *model.Objects, _ *v1alpha1.NodeStatus) { modeltest.Unready(objects, "node-1") }

func cause(cause v1alpha1.Cause) func(*model.Objects, *v1alpha1.NodeStatus) {
	return func(_ *model.Objects, entry *v1alpha1.NodeStatus) { entry.Cause = cause }
}

func run(t *testing.T, path v1alpha1.Path, rows map[string]row) {
	t.Helper()
	for name, r := range rows {
		objects := modeltest.Settled(4)
		modeltest.Watched(objects)
		objects.Set.Spec.UpdateStrategy.RollingUpdate.PrePull, objects.Set.Spec.Paused = new(false), r.phase != v1alpha1.NodePreparing
		entry := v1alpha1.NodeStatus{Name: "node-1", UID: "node-1", Cause: v1alpha1.CauseUpdate, Phase: r.phase, Path: path, Slot: r.phase != v1alpha1.NodePreparing}
		entry.Signals.Checker, entry.Times.Detached = path == v1alpha1.PathDetach, &metav1.MicroTime{Time: modeltest.Now}
		r.change(objects, &entry)
		objects.Set.Status.Nodes = []v1alpha1.NodeStatus{entry}

		decision, got := modeltest.Plan(objects, model.Answer{OK: true}), ""

		if entry := decision.Status.Node("node-1"); entry != nil {
			got = string(entry.Phase) + "/" + string(entry.WaitingFor)
		}
		assert.Equal(t, r.want, got, name)
		assert.Equal(t, r.touches, decision.Intents[0].Template != nil || decision.Intents[0].Replicas == 0, "%s: the pods are touched", name)
	}
}

func TestDetachPath(t *testing.T) {
	timedOutNode := func(_ *model.Objects, entry *v1alpha1.NodeStatus) { entry.WaitingFor = v1alpha1.GateNode }
	doomed := func(objects *model.Objects, _ *v1alpha1.NodeStatus) {
		objects.Nodes[0].Spec.Taints = []corev1.Taint{{Key: "ToBeDeletedByClusterAutoscaler"}}
	}
	notYetUp := func(objects *model.Objects, _ *v1alpha1.NodeStatus) {
		objects.IngressNodes[0].Status.Probers[0].Successes = 1
	}
	run(t, v1alpha1.PathDetach, map[string]row{
		"its turn comes":             {phase: v1alpha1.NodePreparing, change: outdated, want: "Detaching/Signals"},
		"it has nothing to do":       {phase: v1alpha1.NodePreparing, change: all()},
		"probers are not convinced":  {phase: v1alpha1.NodeDetaching, change: all(outdated, signalled), want: "Detaching/Probers"},
		"traffic has left":           {v1alpha1.NodeDetaching, all(outdated, trafficGone), "Updating/Pods", true},
		"the detach times out":       {phase: v1alpha1.NodeDetaching, change: all(outdated, signalled, longAgo), want: "Attaching/Signals"},
		"the template is put back":   {phase: v1alpha1.NodeDetaching, change: trafficGone, want: "Attaching/Signals"},
		"it is held meanwhile":       {phase: v1alpha1.NodeDetaching, change: all(outdated, trafficGone, held), want: "Detached/Release"},
		"the hold ends early":        {phase: v1alpha1.NodeDetaching, change: all(signalled, cause(v1alpha1.CauseHold)), want: "Attaching/Signals"},
		"its node dies":              {phase: v1alpha1.NodeDetaching, change: all(outdated, dead), want: "Detaching/Node"},
		"and stays dead":             {phase: v1alpha1.NodeDetaching, change: all(outdated, dead, longAgo, timedOutNode)},
		"it is about to be deleted":  {v1alpha1.NodeDetached, all(trafficGone, doomed), "Detached/Release", true},
		"and traffic has come back":  {phase: v1alpha1.NodeDetached, change: all(signalled, doomed, cause(v1alpha1.CauseAutoscaler)), want: "Detaching/Probers"},
		"the hold ends":              {phase: v1alpha1.NodeDetached, change: all(trafficGone, cause(v1alpha1.CauseHold)), want: "Attaching/Signals"},
		"a gate has closed again":    {phase: v1alpha1.NodeUpdating, change: all(outdated, signalled), want: "Detaching/Probers"},
		"the new pod is not ready":   {phase: v1alpha1.NodeUpdating, change: all(trafficGone, unready), want: "Updating/Pods"},
		"the new pod works":          {phase: v1alpha1.NodeUpdating, change: trafficGone, want: "Attaching/Signals"},
		"probers have yet to see it": {phase: v1alpha1.NodeAttaching, change: notYetUp, want: "Attaching/Probers"},
		"it is held on its way back": {phase: v1alpha1.NodeAttaching, change: all(notYetUp, held), want: "Detaching/Signals"},
		"it is out and outdated":     {phase: v1alpha1.NodeAttaching, change: all(outdated, unready)},
		"it is back":                 {phase: v1alpha1.NodeAttaching, change: all()},
	})
}

func TestInPlacePath(t *testing.T) {
	// The node runs a revision with no host port.
	surges := func(objects *model.Objects, _ *v1alpha1.NodeStatus) {
		*objects = *modeltest.Settled(4, func(spec *v1alpha1.IngressDaemonSetSpec) { spec.Template.Spec.Containers[0].Ports[0].HostPort = 0 })
		modeltest.Watched(objects)
	}
	binds := func(objects *model.Objects, _ *v1alpha1.NodeStatus) {
		objects.Set.Spec.Template.Spec.HostNetwork = true
	}
	run(t, v1alpha1.PathInPlace, map[string]row{
		"its turn comes":                 {v1alpha1.NodePreparing, all(surges, outdated), "Updating/Pods", true},
		"the new pod is not ready":       {phase: v1alpha1.NodeUpdating, change: all(surges, unready), want: "Updating/Pods"},
		"the new pod works":              {phase: v1alpha1.NodeUpdating, change: surges},
		"the next revision binds a port": {phase: v1alpha1.NodeUpdating, change: all(surges, binds, outdated), want: "Detaching/Signals"},
		"it is held, and queues for it":  {phase: v1alpha1.NodeUpdating, change: all(surges, held), want: "Detaching/Signals"},
	})
}

func TestHandoverPath(t *testing.T) {
	standIn := func(state v1alpha1.DiversionState, open int32) func(*model.Objects, *v1alpha1.NodeStatus) {
		return func(objects *model.Objects, entry *v1alpha1.NodeStatus) {
			objects.Set.Spec.UpdateStrategy.RollingUpdate.MaxDegradedNodes = new(intstr.FromInt32(1))
			pod := modeltest.ProxyOn(objects, "node-1").DeepCopy()
			pod.Name, pod.UID, pod.Labels[v1alpha1.ComponentLabel], entry.StandIn = "stand-in", "stand-in", v1alpha1.ComponentStandIn, "stand-in"
			objects.Pods = append(objects.Pods, *pod)
			objects.IngressNodes[0].Status.Diversion = &v1alpha1.DiversionReport{StandIn: pod.UID, State: state, Message: "why", OpenConnections: &open}
		}
	}
	last := func(objects *model.Objects) *corev1.Pod { return &objects.Pods[len(objects.Pods)-1] }
	fails := func(objects *model.Objects, _ *v1alpha1.NodeStatus) { last(objects).Status.Conditions = nil }
	noRoom := func(objects *model.Objects, _ *v1alpha1.NodeStatus) {
		last(objects).Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Reason: corev1.PodReasonUnschedulable}}
	}
	none := func(objects *model.Objects, entry *v1alpha1.NodeStatus) {
		objects.Pods, entry.StandIn = objects.Pods[:len(objects.Pods)-1], ""
	}
	tested, diverted := standIn(v1alpha1.DiversionTested, 0), standIn(v1alpha1.DiversionDiverted, 0)
	run(t, v1alpha1.PathHandover, map[string]row{
		"it starts a stand-in":       {phase: v1alpha1.NodePreparing, change: all(tested, none, outdated), want: "Preparing/StandIn"},
		"a port is closed":           {phase: v1alpha1.NodePreparing, change: all(standIn(v1alpha1.DiversionStarting, 0), outdated), want: "Preparing/StandIn"},
		"the path is being tested":   {phase: v1alpha1.NodePreparing, change: all(standIn(v1alpha1.DiversionTesting, 0), outdated), want: "Preparing/DataPath"},
		"the path is blocked":        {phase: v1alpha1.NodePreparing, change: all(standIn(v1alpha1.DiversionBlocked, 0), outdated), want: "Detaching/Signals"},
		"the stand-in has no room":   {phase: v1alpha1.NodePreparing, change: all(tested, noRoom, outdated), want: "Detaching/Signals"},
		"its turn comes":             {phase: v1alpha1.NodePreparing, change: all(tested, outdated), want: "Diverting/Diversion"},
		"connections are open":       {phase: v1alpha1.NodeDiverting, change: all(standIn(v1alpha1.DiversionDiverted, 2), outdated), want: "Diverting/Connections"},
		"they have ended":            {v1alpha1.NodeDiverting, all(diverted, outdated), "Updating/Pods", true},
		"the diversion never comes":  {phase: v1alpha1.NodeDiverting, change: all(tested, outdated, longAgo)},
		"the stand-in fails":         {phase: v1alpha1.NodeDiverting, change: all(diverted, fails, outdated)},
		"the template is put back":   {phase: v1alpha1.NodeDiverting, change: diverted},
		"the diversion has come off": {phase: v1alpha1.NodeUpdating, change: all(tested, outdated)},
		"the new pod is not ready":   {phase: v1alpha1.NodeUpdating, change: all(diverted, unready), want: "Updating/Pods"},
		"it is held meanwhile":       {phase: v1alpha1.NodeUpdating, change: all(diverted, unready, held), want: "Detaching/Signals"},
		"the new pod works":          {phase: v1alpha1.NodeUpdating, change: diverted},
	})
}
