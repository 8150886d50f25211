package lab

import (
	"context"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// StartDriver runs the example driver for an HAProxy as a pod, and returns the Service in front of it.
func (s *Space) StartDriver(ctx context.Context, lb *HAProxy) (*corev1.Service, error) {
	const name = "haproxy-driver"
	labels, port := map[string]string{"app": name}, intstr.FromInt32(8080)
	deployment := &appsv1.Deployment{ObjectMeta: s.Named(name), Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{
			DNSPolicy: corev1.DNSDefault,
			Containers: []corev1.Container{{
				Name:           "driver",
				Image:          "lab.test/haproxy-driver:1",
				Args:           []string{"--listen", ":" + port.String(), "--haproxy", lb.RuntimeAddress},
				ReadinessProbe: &corev1.Probe{TCPSocket: &corev1.TCPSocketAction{Port: port}, PeriodSeconds: 1},
			}},
		}},
	}}
	service := &corev1.Service{ObjectMeta: s.Named(name), Spec: corev1.ServiceSpec{
		Selector: labels,
		Ports:    []corev1.ServicePort{{Port: 80, TargetPort: port}},
	}}
	if err := s.Create(ctx, service); err != nil {
		return nil, err
	}
	if err := s.Create(ctx, deployment); err != nil {
		return nil, err
	}
	return service, Await(ctx, time.Minute, s.RolledOut(deployment))
}
