package liveness

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/alarm"
)

func TestProxyHangsWhenAPortThatAnsweredFailsThreeTimes(t *testing.T) {
	ports := []v1alpha1.TrafficPort{{Port: 80}, {Port: 443, Protocol: corev1.ProtocolTCP}, {Port: 53, Protocol: corev1.ProtocolUDP}}
	pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{}}}}
	clock := &alarm.Clock{Now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}
	var m Monitor
	m.Set(ports, []*corev1.Pod{pod})
	for i, round := range []struct {
		answered []int32
		hung     bool
	}{{[]int32{80}, false}, {[]int32{80}, false}, {[]int32{80}, false}, {nil, false}, {nil, false}, {nil, true}, {[]int32{80}, false}} {
		require.Equal(t, []int32{80, 443}, m.Due(clock))
		m.Done(round.answered)
		assert.Equal(t, round.hung, m.Hung(), "round %d", i)
		assert.Empty(t, m.Due(clock))
		clock.Now = clock.Now.Add(period)
	}

	pod.Spec.Containers[0].ReadinessProbe = &corev1.Probe{}
	m.Set(ports, []*corev1.Pod{pod})
	assert.Empty(t, m.Due(clock), "the kubelet probes this one")
}
