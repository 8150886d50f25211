package lab

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/net/websocket"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

const webSocketPath = "/socket"

// ingressManifests give Traefik its rights, and send plain and TLS requests on one port to a backend beside the load balancers.
const ingressManifests = `
{apiVersion: v1, kind: ServiceAccount, metadata: {name: traefik}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: traefik}
rules:
- {apiGroups: ["", discovery.k8s.io, networking.k8s.io], resources: [services, secrets, endpointslices, ingresses], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: traefik}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: traefik}
subjects: [{kind: ServiceAccount, name: traefik}]
---
{apiVersion: v1, kind: Service, metadata: {name: shop}, spec: {ports: [{name: http, port: 80}]}}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: shop, labels: {kubernetes.io/service-name: shop}}
addressType: IPv4
ports: [{name: http, port: %d}]
endpoints: [{addresses: [%s], conditions: {ready: true, serving: true}}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: plain}
spec: %[3]s
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: tls, annotations: {traefik.ingress.kubernetes.io/router.tls: "true"}}
spec: %[3]s
`

// Ingress is Traefik as an ingress controller, with one backend behind it. That answers with the proxy's host name.
type Ingress struct {
	// Port takes plain and TLS connections, and PingPort answers /ping.
	Port, PingPort int32
	// Args are added to Traefik's.
	Args []string

	space *Space
}

// SetUpIngress creates all but the workload that runs Traefik.
func (s *Space) SetUpIngress(ctx context.Context, port, pingPort int32) (*Ingress, error) {
	backendPort := s.Port()
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", hostPort(HostIP, backendPort))
	if err != nil {
		return nil, err
	}
	const proxyHeader = "X-Forwarded-Server"
	backend := http.NewServeMux()
	backend.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header.Get(proxyHeader)) })
	backend.Handle(webSocketPath, websocket.Handler(func(conn *websocket.Conn) {
		for websocket.Message.Send(conn, conn.Request().Header.Get(proxyHeader)) == nil {
			time.Sleep(time.Second) // No load balancer may take it for idle.
		}
	}))
	server := &http.Server{Handler: backend, ReadHeaderTimeout: time.Minute}
	s.servers = append(s.servers, server)
	go func() { _ = server.Serve(listener) }()

	const route = "{rules: [{http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: shop, port: {name: http}}}}]}}]}"
	return &Ingress{Port: port, PingPort: pingPort, space: s}, s.Apply(ctx, fmt.Sprintf(ingressManifests, backendPort, HostIP, route))
}

// Template is Traefik's pod, with the port names and the probe of its chart. The program is mounted, since it is too large
// to be copied to every node. It carries the labels of an Nginx named edge.
func (i *Ingress) Template(revision string) corev1.PodTemplateSpec {
	template := Nginx{Name: "edge", Network: HostNetwork}.Template(revision)
	template.Spec.ServiceAccountName = "traefik"
	template.Spec.Volumes = []corev1.Volume{{Name: "program",
		HostPath: &corev1.HostPathVolumeSource{Path: filepath.Join(i.space.checkout, "bin", "traefik")}}}
	template.Spec.Containers = []corev1.Container{{
		Name: "traefik", Image: "lab.test/traefik:1", Command: []string{"/traefik"},
		Args: append([]string{
			"--global.checkNewVersion=false", "--global.sendAnonymousUsage=false", "--ping",
			fmt.Sprint("--entryPoints.web.address=:", i.Port), "--entryPoints.web.asDefault", fmt.Sprint("--entryPoints.traefik.address=:", i.PingPort),
			"--providers.kubernetesIngress.namespaces=" + i.space.Namespace, "--providers.kubernetesIngress.disableClusterScopeResources",
		}, i.Args...),
		Env:          []corev1.EnvVar{{Name: revisionVariable, Value: revision}},
		Ports:        []corev1.ContainerPort{{Name: "web", ContainerPort: i.Port}, {Name: "traefik", ContainerPort: i.PingPort}},
		VolumeMounts: []corev1.VolumeMount{{Name: "program", MountPath: "/traefik", ReadOnly: true}},
		ReadinessProbe: &corev1.Probe{
			HTTPGet:             &corev1.HTTPGetAction{Path: "/ping", Port: intstr.FromInt32(i.PingPort)},
			InitialDelaySeconds: 2, PeriodSeconds: 1, TimeoutSeconds: 5,
		},
	}}
	return template
}

// Apply creates the objects of some manifests, in the space's namespace unless they name another.
func (s *Space) Apply(ctx context.Context, manifests string) error {
	file := s.path("applied.yaml")
	if err := os.WriteFile(file, []byte(manifests), 0o600); err != nil {
		return err
	}
	_, err := s.Kubectl(ctx, "apply", "--namespace", s.Namespace, "--filename", file)
	return err
}

// Convert returns the set that the built plugin makes of a DaemonSet, which need not exist.
func (s *Space) Convert(ctx context.Context, daemonSet *appsv1.DaemonSet, healthPort int32, flags ...string) (*v1alpha1.IngressDaemonSet, error) {
	daemonSet = daemonSet.DeepCopy()
	daemonSet.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind("DaemonSet"))
	manifest, err := yaml.Marshal(daemonSet)
	if err != nil {
		return nil, err
	}
	convert := exec.CommandContext(ctx, s.dist("kubectl-ids"), append([]string{"convert", "--filename=-", fmt.Sprint("--health-port=", healthPort)}, flags...)...)
	var notes strings.Builder
	convert.Stdin, convert.Stderr = bytes.NewReader(manifest), &notes
	if manifest, err = convert.Output(); err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", convert, err, &notes)
	}
	set, documents := &v1alpha1.IngressDaemonSet{}, bytes.Split(manifest, []byte("---\n"))
	return set, yaml.Unmarshal(documents[len(documents)-1], set)
}
