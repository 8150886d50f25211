//go:build bench

package main

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// rival is the tuning of a DaemonSet that serves the health port itself, and fails it during a preStop sleep.
type rival struct {
	sleep time.Duration
	// by404 answers 404 to an HAProxy with disable-on-404, which acts on the first one. Otherwise the answer is 503.
	by404           bool
	minReadySeconds int32
}

// tune adds the health port and the sleep to the lab's nginx.
func (r *rival) tune(pod *corev1.PodSpec, healthPort int32) {
	status := http.StatusServiceUnavailable
	if r.by404 {
		status = http.StatusNotFound
	}
	health := fmt.Sprintf("http { server { listen %d; if (-f /tmp/leaving) { return %d; } return 200; }", healthPort, status)
	container := &pod.Containers[0]
	for i, variable := range container.Env {
		if variable.Name == "CONFIG" {
			container.Env[i].Value = strings.Replace(variable.Value, "http {", health, 1)
		}
	}
	if !pod.HostNetwork {
		container.Ports = append(container.Ports, corev1.ContainerPort{Name: "health", ContainerPort: healthPort, HostPort: healthPort})
	}
	container.Lifecycle = &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Exec: &corev1.ExecAction{
		Command: []string{"sh", "-c", fmt.Sprintf(": >/tmp/leaving; sleep %.1f", r.sleep.Seconds())},
	}}}
	pod.TerminationGracePeriodSeconds = new(int64(r.sleep.Seconds()) + 30)
}

// tuneTraefik has Traefik serve on after SIGTERM, while its ping answers 503.
func (r *rival) tuneTraefik(pod *corev1.PodSpec) {
	for _, entryPoint := range []string{"web", "traefik"} {
		pod.Containers[0].Args = append(pod.Containers[0].Args, fmt.Sprintf("--entryPoints.%s.transport.lifeCycle.requestAcceptGraceTimeout=%s", entryPoint, r.sleep))
	}
}
