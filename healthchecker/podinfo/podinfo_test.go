package podinfo

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

func TestWhichPodsCount(t *testing.T) {
	pod := func(name string, labels map[string]string) *corev1.Pod {
		return &corev1.Pod{Name: name, Labels: labels, Status: corev1.PodStatus{Conditions: []corev1.PodCondition{
			{Type: corev1.PodReady, Status: corev1.ConditionFalse}, {Type: corev1.ContainersReady, Status: corev1.ConditionTrue},
		}}}
	}
	of := func(set, component string) map[string]string {
		return map[string]string{v1alpha1.SetLabel: set, v1alpha1.ComponentLabel: component, "app": "nginx"}
	}
	pods := []*corev1.Pod{
		pod("terminating", of("edge", v1alpha1.ComponentProxy)), pod("own", of("edge", v1alpha1.ComponentProxy)),
		pod("checker", of("edge", v1alpha1.ComponentChecker)), pod("another set's", of("other", v1alpha1.ComponentProxy)),
		pod("adopted", map[string]string{"app": "nginx"}), pod("stranger", nil),
	}
	pods[0].DeletionTimestamp = &metav1.Time{}
	assert.Equal(t, []string{"own"}, Names(Ready(Proxies(pods, "edge", nil))))
	adopt := &metav1.LabelSelector{MatchLabels: map[string]string{"app": "nginx"}}
	assert.Equal(t, []string{"own", "adopted"}, Names(Ready(Proxies(pods, "edge", adopt))))
}
