package preflight

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

func TestLackingCountsEveryNeighbourAndEveryReplica(t *testing.T) {
	pod := func(cpu string, hostPort int32) corev1.Pod {
		return corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{
			Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu)}},
			Ports:     []corev1.ContainerPort{{ContainerPort: 80, HostPort: hostPort}},
		}}}}
	}
	node := &corev1.Node{Status: corev1.NodeStatus{Allocatable: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("4")}}}
	neighbours := []corev1.Pod{pod("1", 0), pod("1", 8443)}

	assert.Empty(t, lacking(new(pod("2", 443)), 1, node, neighbours))
	assert.Equal(t, "it requests 4 of cpu, and 2 would be free", lacking(new(pod("2", 0)), 2, node, neighbours))
	assert.Equal(t, "another pod holds host port 8443", lacking(new(pod("1", 8443)), 1, node, neighbours))
}
