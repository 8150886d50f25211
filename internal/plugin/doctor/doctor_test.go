package doctor

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model/modeltest"
	"github.com/mumoshu/ingress-daemonset-controller/internal/plugin/screen"
)

func TestFindings(t *testing.T) {
	type report = v1alpha1.IngressNodeStatus
	for name, c := range map[string]struct {
		spec string
		// every changes each node's report, and first only the first's.
		every, first func(*report)
		want         string
	}{
		"sound":           {},
		"nobody probes":   {every: func(r *report) { r.Probers = nil }, want: "Problem:NoProbers"},
		"one is left out": {first: func(r *report) { r.Probers = nil }, want: "Advice:NodesUnprobed"},
		"no checker":      {first: func(r *report) { *r = report{} }, want: "Problem:CheckerUnavailable"},
		"port taken":      {first: func(r *report) { r.PortErrors = []v1alpha1.PortError{{Port: 10180}} }, want: "Problem:HealthPortTaken"},
		"TCP":             {every: func(r *report) { r.Probers[0].Protocol = v1alpha1.ProbeTCP }, want: "Advice:TCPProbes"},
		"slow":            {every: func(r *report) { r.Probers[0].IntervalMilliseconds = 120000 }, want: "Problem:ProbersTooSlow"},
		"blind":           {first: func(r *report) { r.Traffic = &v1alpha1.Traffic{State: v1alpha1.TrafficBlind} }, want: "Advice:TrafficBlind"},
		"threshold":       {spec: "loadBalancer: {unhealthyThreshold: null}", want: "Advice:ThresholdAssumed"},
		"agent":           {spec: "loadBalancer: {agentCheckPort: 10181}", want: "Problem:AgentUnpolled"},
		"no signal":       {spec: "healthCheckNodePorts: []\nupdateStrategy: {rollingUpdate: {handover: Never}}", want: "Problem:NoDetachSignal"},
		"gap":             {spec: "healthCheckNodePorts: []\nupdateStrategy: {rollingUpdate: {maxUnavailablePodsPerNodes: 1}}", want: "Problem:GapAccepted"},
		"floor":           {spec: "minAvailableNodes: 100%", want: "Problem:AtMinAvailableNodes"},
		"all at once":     {spec: "minAvailableNodes: 0\nupdateStrategy: {rollingUpdate: {maxUnavailableNodes: 100%}}", want: "Problem:AllNodesAtOnce"},
	} {
		t.Run(name, func(t *testing.T) {
			objects := modeltest.Settled(4)
			objects.Set.Spec.LoadBalancer.UnhealthyThreshold = new(int32(3))
			objects.Set.Spec.Template.Spec.Containers[0].ReadinessProbe = &corev1.Probe{}
			objects.Set.Spec.Drain = &v1alpha1.Drain{OnStop: true}
			modeltest.Edit(t, objects.Set, c.spec)
			if c.first != nil {
				c.first(&objects.IngressNodes[0].Status)
			}
			for i := 0; c.every != nil && i < len(objects.IngressNodes); i++ {
				c.every(&objects.IngressNodes[i].Status)
			}

			var found []string
			for _, finding := range Examine(model.New(objects, model.Policy{}), Cluster{}, modeltest.Now).Findings {
				found = append(found, string(finding.Severity)+":"+finding.Reason)
			}

			assert.Equal(t, c.want, strings.Join(found, " "))
		})
	}
}

func TestTheLastLineSpeaksOnlyOfWhatWasChecked(t *testing.T) {
	drawn := func(cluster Cluster) string {
		page := &screen.Page{Width: 200}
		Examine(model.New(modeltest.Settled(4), model.Policy{}), cluster, modeltest.Now).Draw(page, false)
		return page.String()
	}
	page := drawn(Cluster{Checked: []string{"the policies"}, Unchecked: []string{"the webhook"}})
	assert.Regexp(t, `Unknown: +whether and how soon 10.0.0.5 acts`, page)
	assert.Regexp(t, `Unknown: +the webhook\nNothing unsafe was found in the spec, .*, the policies.\n$`, page)
	assert.NotContains(t, drawn(Cluster{Faults: []string{"a policy is missing"}}), "Nothing unsafe")
}
