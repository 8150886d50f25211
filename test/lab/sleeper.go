package lab

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Sleeper is the tuning of a DaemonSet that serves the health port itself, and fails it during a preStop sleep.
type Sleeper struct {
	Sleep time.Duration
	// By404 answers 404 to an HAProxy with disable-on-404, which acts on the first one. Otherwise the answer is 503.
	By404           bool
	MinReadySeconds int32
}

// TuneNginx adds the health port and the sleep to the lab's nginx.
func (s *Sleeper) TuneNginx(pod *corev1.PodSpec, healthPort int32) {
	status := http.StatusServiceUnavailable
	if s.By404 {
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
		Command: []string{"sh", "-c", fmt.Sprintf(": >/tmp/leaving; sleep %.1f", s.Sleep.Seconds())},
	}}}
	pod.TerminationGracePeriodSeconds = new(int64(s.Sleep.Seconds()) + 30)
}

// TuneTraefik has Traefik serve on after SIGTERM, while its ping answers 503.
func (s *Sleeper) TuneTraefik(pod *corev1.PodSpec) {
	for _, entryPoint := range []string{"web", "traefik"} {
		pod.Containers[0].Args = append(pod.Containers[0].Args, fmt.Sprintf("--entryPoints.%s.transport.lifeCycle.requestAcceptGraceTimeout=%s", entryPoint, s.Sleep))
	}
}
