package prepare_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/budget"
	"github.com/mumoshu/ingress-daemonset-controller/internal/gate"
	"github.com/mumoshu/ingress-daemonset-controller/internal/ledger"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model/modeltest"
	"github.com/mumoshu/ingress-daemonset-controller/internal/path"
	"github.com/mumoshu/ingress-daemonset-controller/internal/prepare"
	"github.com/mumoshu/ingress-daemonset-controller/internal/release"
)

func TestChecks(t *testing.T) {
	const noPull = modeltest.NewImage + "updateStrategy: {rollingUpdate: {prePull: false}}\n"
	const hooked = "template: {spec: {containers: [{name: proxy, image: 'proxy:1', ports: [{containerPort: 80, hostPort: 80}], lifecycle: {preStop: {exec: {command: [stop]}}}}]}}\n"
	const larger = "template: {spec: {containers: [{name: proxy, image: 'proxy:1', ports: [{containerPort: 80, hostPort: 80}], resources: {requests: {cpu: 1}}}]}}\n"
	const moved = "template: {spec: {containers: [{name: proxy, image: 'proxy:1', ports: [{containerPort: 81, hostPort: 81}]}]}}\n"
	for name, c := range map[string]struct {
		spec    string
		change  func(*model.Objects, *v1alpha1.IngressNode)
		check   prepare.Check
		refused bool
		gate    v1alpha1.Gate
		stall   string
	}{
		"a signal is configured": {spec: noPull, check: prepare.CanDetach},
		"none is":                {spec: noPull + "healthCheckNodePorts: []", check: prepare.CanDetach, gate: v1alpha1.GateSignals, stall: v1alpha1.ReasonNoDetachSignal},
		"an adopted pod has an owner": {spec: noPull, check: prepare.Unowned, gate: v1alpha1.GateAdoption, change: func(o *model.Objects, _ *v1alpha1.IngressNode) {
			pod := modeltest.ProxyOn(o, "node-1").DeepCopy()
			pod.OwnerReferences = []metav1.OwnerReference{{Kind: "DaemonSet", Name: "old", Controller: new(true)}}
			o.Adopted = append(o.Adopted, *pod)
		}},
		"the pod is accepted":    {spec: noPull, check: prepare.Preflight},
		"it is refused":          {spec: noPull, check: prepare.Preflight, refused: true, gate: v1alpha1.GatePreflight, stall: v1alpha1.ReasonPreflightFailed},
		"it needs no more room":  {spec: noPull, check: prepare.RoomFound, refused: true},
		"it needs more, in vain": {spec: larger, check: prepare.RoomFound, refused: true, gate: v1alpha1.GatePreflight, stall: v1alpha1.ReasonPreflightFailed},
		"the wrapper is at hand": {spec: hooked, check: prepare.WrapperImage},
		"the checker's is newer": {spec: hooked + "healthChecker: {image: 'checker:2'}", check: prepare.WrapperImage, gate: v1alpha1.GateChecker, stall: v1alpha1.ReasonCheckerUnavailable},
		"an image is to be had":  {spec: modeltest.NewImage, check: prepare.PrePulled, gate: v1alpha1.GateImages, stall: v1alpha1.ReasonImagePullFailed},
		"a webhook names it":     {spec: "template: {spec: {securityContext: {runAsUser: 1337}, containers: [{name: proxy, image: auto, ports: [{containerPort: 80, hostPort: 80}]}]}}", check: prepare.PrePulled},
		"pulling is turned off":  {spec: noPull, check: prepare.PrePulled},
		"the checker watches":    {spec: noPull, check: prepare.CheckerWatching},
		"a port with no traffic": {spec: moved, check: prepare.PortsKept},
		"it is still measuring": {spec: noPull, check: prepare.CheckerWatching, gate: v1alpha1.GateChecker, stall: v1alpha1.ReasonCheckerUnavailable,
			change: func(_ *model.Objects, n *v1alpha1.IngressNode) { n.Status.Traffic = nil }},
		"its report is stale": {spec: noPull, check: prepare.CheckerWatching, gate: v1alpha1.GateChecker, stall: v1alpha1.ReasonCheckerUnavailable,
			change: func(_ *model.Objects, n *v1alpha1.IngressNode) { n.Generation++ }},
		"its port is taken": {spec: noPull, check: prepare.CheckerWatching, gate: v1alpha1.GateChecker, stall: v1alpha1.ReasonHealthPortTaken,
			change: func(_ *model.Objects, n *v1alpha1.IngressNode) {
				n.Status.PortErrors = []v1alpha1.PortError{{Port: 10180}}
			}},
		"a port with traffic goes": {spec: moved, check: prepare.PortsKept, gate: v1alpha1.GatePorts, stall: v1alpha1.ReasonPortDropped,
			change: func(_ *model.Objects, n *v1alpha1.IngressNode) {
				n.Status.PortsInUse = []v1alpha1.PortUse{{Port: 80, Protocol: corev1.ProtocolTCP}}
			}},
	} {
		objects := modeltest.Settled(2)
		modeltest.Watched(objects)
		if modeltest.Edit(t, objects.Set, c.spec); c.change != nil {
			c.change(objects, &objects.IngressNodes[0])
		}
		snapshot := model.New(objects, model.Policy{CheckerImage: "checker:1"})
		snapshot.Answers = map[string]model.Answer{}
		var w *gate.Wait
		for range 2 { // The second time, its question has been answered.
			r := release.New(ledger.NewDraft(snapshot, modeltest.Now))
			path.Enter(r, budget.Candidate{Node: r.Nodes[0], Cause: v1alpha1.CauseUpdate})
			w = c.check(prepare.New(r, budget.New(r)), r.Nodes[0])
			for _, question := range r.Questions() {
				snapshot.Answers[question.ID] = model.Answer{OK: !c.refused}
			}
		}
		if c.gate == "" {
			assert.Nil(t, w, name)
		} else if assert.NotNil(t, w, name) {
			assert.Equal(t, []any{c.gate, c.stall}, []any{w.Gate, w.Stall()}, name)
		}
	}
}
