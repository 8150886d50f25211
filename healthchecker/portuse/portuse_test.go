package portuse

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/alarm"
)

func TestPortIsInUseForTenMinutesAndAcrossARestart(t *testing.T) {
	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	tcp, udp := v1alpha1.TrafficPort{Port: 443, Protocol: "TCP"}, v1alpha1.TrafficPort{Port: 443, Protocol: "UDP"}
	node := &v1alpha1.IngressNode{Spec: v1alpha1.IngressNodeSpec{TrafficPorts: []v1alpha1.TrafficPort{tcp, udp}}}
	report := func(tracker *Tracker, after time.Duration) (status v1alpha1.IngressNodeStatus) {
		tracker.Report(&status, false, &alarm.Clock{Now: start.Add(after)})
		return status
	}
	var first, second Tracker
	first.Set(node, start)
	first.Saw(udp, start)
	first.Saw(v1alpha1.TrafficPort{Port: 22, Protocol: "TCP"}, start)

	assert.Equal(t, []v1alpha1.TrafficPort{tcp}, first.Sampled(start.Add(time.Second)))
	assert.Equal(t, []v1alpha1.TrafficPort{tcp, udp}, first.Sampled(start.Add(resample)))
	node.Status = report(&first, memory-time.Second)
	assert.Equal(t, []v1alpha1.PortUse{{Port: 443, Protocol: "UDP"}}, node.Status.PortsInUse)
	assert.Empty(t, report(&first, memory).PortsInUse)

	second.Set(node, start)
	assert.Equal(t, node.Status, report(&second, time.Second))
}
