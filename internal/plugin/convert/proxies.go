package convert

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// leastGrace is the shortest grace period in which a proxy is trusted to finish its requests.
const leastGrace = 10

// proxy is what is known of one product, from its documentation and its source.
type proxy struct {
	name string
	// marks matches a container's image, command and arguments.
	marks *regexp.Regexp
	// onStop says how it finishes its requests when it is stopped, and grace how many seconds that needs at least. It is
	// empty for a proxy that does not.
	onStop string
	grace  int64
}

var proxies = []proxy{
	{"Traefik", regexp.MustCompile(`^(\S*/)?traefik[:@ ]`), "it finishes its requests at SIGTERM, for up to its graceTimeOut", leastGrace},
	{"ingress-nginx", regexp.MustCompile(`/nginx-ingress-controller\b`), "it has nginx quit gracefully", leastGrace},
	{"the NGINX Ingress Controller", regexp.MustCompile(`nginx/nginx(-plus)?-ingress[:@ ]`), "it has nginx quit gracefully at SIGTERM", leastGrace},
	{"Contour's Envoy", regexp.MustCompile(`contour envoy shutdown-manager`), "its shutdown manager drains Envoy", leastGrace},
	{"Envoy Gateway's Envoy", regexp.MustCompile(`envoy-gateway envoy shutdown-manager`), "its shutdown manager drains Envoy", leastGrace},
	{"an Istio gateway", regexp.MustCompile(`proxyv2\S* .*\brouter\b`), "it drains Envoy at SIGTERM, for its terminationDrainDuration", leastGrace},
	{"Kong", regexp.MustCompile(`^(\S*/)?kong(-gateway)?[:@ ]`), "it has nginx quit gracefully", leastGrace},
	{"the HAProxy Kubernetes Ingress Controller", regexp.MustCompile(`haproxytech/kubernetes-ingress`), "it has HAProxy stop softly", leastGrace},
	{"Caddy", regexp.MustCompile(`^\S*caddy[-/]ingress`), "it finishes its requests at SIGTERM", leastGrace},
	{"Skipper", regexp.MustCompile(`^\S*/skipper[:@ ]`), "it finishes its requests 45 s after SIGTERM", 45 + leastGrace},
	{name: "haproxy-ingress", marks: regexp.MustCompile(`jcmoraisjr/haproxy-ingress`)},
}

func recognize(pod *corev1.PodSpec) *proxy {
	for _, container := range pod.Containers {
		line := strings.Join(slices.Concat([]string{container.Image}, container.Command, container.Args), " ") + " "
		if i := slices.IndexFunc(proxies, func(p proxy) bool { return p.marks.MatchString(line) }); i >= 0 {
			return &proxies[i]
		}
	}
	return nil
}

// fitProxy gives a known proxy its traffic ports and its way to drain, and says what it assumed.
func (w *workload) fitProxy(spec *v1alpha1.IngressDaemonSetSpec) {
	known := recognize(&w.Spec.Template.Spec)
	if known == nil {
		w.note("the proxy is not one that this command knows, so open connections get a minute to end by themselves: set spec.drain if it can end them")
		return
	}
	var ports []int32
	for _, port := range w.variant().TrafficPorts(&v1alpha1.LoadBalancer{}) {
		if slices.Contains(w.nodePorts(), port.Port) && !slices.Contains(ports, port.Port) {
			ports = append(ports, port.Port)
		}
	}
	if len(ports) > 0 {
		spec.LoadBalancer.TrafficPorts = ports
		w.note("this is taken for %s, with client traffic on %s: correct loadBalancer.trafficPorts if that is wrong", known.name, strings.Trim(fmt.Sprint(ports), "[]"))
	}
	switch grace := ptr.Deref(w.Spec.Template.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds); {
	case known.onStop == "":
		w.note("%s cuts its connections when it is stopped, so they get a minute to end by themselves first", known.name)
	case grace < known.grace:
		w.note("%s needs %d s to finish its requests, and terminationGracePeriodSeconds is %d: raise that and set drain.onStop, or open connections get a minute to end by themselves", known.name, known.grace, grace)
	default:
		spec.Drain = &v1alpha1.Drain{OnStop: true}
		w.note("%s is stopped as soon as new connections have left it (drain.onStop), since %s", known.name, known.onStop)
	}
}
