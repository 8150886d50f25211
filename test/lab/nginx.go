package lab

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Network is how a proxy's ports are reached.
type Network string

// The ways to reach a proxy.
const (
	HostNetwork Network = "hostNetwork"
	HostPort    Network = "hostPort"
	PodNetwork  Network = "podNetwork"
)

// SelfTestPath, on the metrics port, answers with an empty page of metrics.
const SelfTestPath = "/self-test"

const revisionVariable = "REVISION"

// Nginx describes a proxy. It answers every request with its node and revision, and drops its connections at SIGTERM.
type Nginx struct {
	// Name is the workload's name, and its pods' app label.
	Name    string
	Network Network
	Port    int32
	// MetricsPort, if set, is a second declared port, named metrics.
	MetricsPort int32
	// ResponseTime, if set, is about how long a response takes, in whole seconds. The readiness probe's is never slow.
	ResponseTime time.Duration
	// ListenDelay is how long the container runs before it listens.
	ListenDelay      time.Duration
	NoReadinessProbe bool
	// FailsSelfTest makes it answer 500 on SelfTestPath, and nowhere else.
	FailsSelfTest bool
	// Edit, if set, has the last word on every revision's pod.
	Edit func(*corev1.PodSpec)
	// PreStop, if set, is its own hook.
	PreStop *corev1.LifecycleHandler
}

// StopAtOnce is a hook that ends an Nginx, as ingress-nginx's does.
var StopAtOnce = &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: []string{"sh", "-c", "kill 1"}}}

// Labels select the proxy's pods.
func (n Nginx) Labels() map[string]string { return map[string]string{"app": n.Name} }

// Template is the proxy's pod template. Revisions differ in one environment variable.
func (n Nginx) Template(revision string) corev1.PodTemplateSpec {
	container := corev1.Container{
		Name:  "nginx",
		Image: "lab.test/nginx:1",
		Command: []string{"sh", "-ec", fmt.Sprintf(
			`echo "$CONFIG" >/tmp/nginx.conf; sleep %.0f; exec nginx -e stderr -c /tmp/nginx.conf`, n.ListenDelay.Seconds())},
		Env: []corev1.EnvVar{
			{Name: "NODE", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "spec.nodeName"}}},
			{Name: revisionVariable, Value: revision},
			{Name: "CONFIG", Value: n.config()},
		},
		Ports: []corev1.ContainerPort{n.declare("http", n.Port)},
	}
	if n.MetricsPort != 0 {
		container.Ports = append(container.Ports, n.declare("metrics", n.MetricsPort))
	}
	if n.PreStop != nil {
		container.Lifecycle = &corev1.Lifecycle{PreStop: n.PreStop.DeepCopy()}
	}
	if !n.NoReadinessProbe {
		container.ReadinessProbe = &corev1.Probe{
			HTTPGet:       &corev1.HTTPGetAction{Path: "/ok", Port: intstr.FromInt32(n.Port)},
			PeriodSeconds: 1,
			// On a busy machine a sound proxy would miss the default of 1 s, and its node would count against the budget.
			TimeoutSeconds: 5,
		}
	}
	template := corev1.PodTemplateSpec{Spec: corev1.PodSpec{
		HostNetwork: n.Network == HostNetwork,
		// The lab has no cluster DNS, and the kubelet would say so in an event for every pod.
		DNSPolicy:  corev1.DNSDefault,
		Containers: []corev1.Container{container},
	},
		Labels: n.Labels()}
	if n.Edit != nil {
		n.Edit(&template.Spec)
	}
	return template
}

func (n Nginx) declare(name string, port int32) corev1.ContainerPort {
	declared := corev1.ContainerPort{Name: name, ContainerPort: port}
	if n.Network == HostPort {
		declared.HostPort = port
	}
	return declared
}

// config is nginx.conf, into which the kubelet expands the node and the revision.
func (n Nginx) config() string {
	// A slow response is padded, and then sent at a rate that stretches it to the wanted time.
	const bytesPerSecond = 500
	var slow, metrics string
	if n.ResponseTime > 0 {
		slow = fmt.Sprintf("limit_rate %d;", bytesPerSecond)
	}
	padding := strings.Repeat(" ", int(n.ResponseTime.Seconds())*bytesPerSecond)
	selfTest := http.StatusOK
	if n.FailsSelfTest {
		selfTest = http.StatusInternalServerError
	}
	if n.MetricsPort != 0 {
		metrics = fmt.Sprintf("server { listen %d; location = %s { return %d; } location / { stub_status; } }", n.MetricsPort, SelfTestPath, selfTest)
	}
	return fmt.Sprintf(`daemon off; pid /tmp/nginx.pid;
events { worker_connections 1000; }
http {
  access_log off; keepalive_timeout 0;
  client_body_temp_path /tmp/body; proxy_temp_path /tmp/proxy; fastcgi_temp_path /tmp/fastcgi;
  uwsgi_temp_path /tmp/uwsgi; scgi_temp_path /tmp/scgi;
  server {
    listen [::]:%d ipv6only=off;
    location = /ok { return 200; }
    location / { %s return 200 "$(NODE) $(%s)%s"; }
  }
  %s
}`, n.Port, slow, revisionVariable, padding, metrics)
}

// RevisionOf tells which revision of an Nginx a pod runs.
func RevisionOf(pod corev1.Pod) string {
	env := pod.Spec.Containers[0].Env
	if i := slices.IndexFunc(env, func(v corev1.EnvVar) bool { return v.Name == revisionVariable }); i >= 0 {
		return env[i].Value
	}
	return ""
}

// Echo has the proxy run test/lab/echo in nginx's place, with TCP and UDP on its port and on further ones.
func (n Nginx) Echo(further ...int32) Nginx {
	n.Edit = func(pod *corev1.PodSpec) {
		container := &pod.Containers[0]
		container.Image, container.Command, container.Ports = "lab.test/echo:1", nil, nil
		for _, port := range append([]int32{n.Port}, further...) {
			tcp, udp := n.declare("", port), n.declare("", port)
			udp.Protocol = corev1.ProtocolUDP
			container.Args, container.Ports = append(container.Args, fmt.Sprint(port)), append(container.Ports, tcp, udp)
		}
	}
	return n
}
