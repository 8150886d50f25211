package integration

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/mumoshu/ingress-daemonset-controller/internal/manager"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
)

const (
	loopback    = "127.0.0.1"
	managerName = "ingress-daemonset-manager"
	webhookName = "ingress-daemonset-webhook"
)

var (
	defaultPolicy = model.Policy{CheckerImage: "checker:1"}
	operator      = runningManager{used: map[right]bool{}}
)

// runningManager is the real manager, in this process and with no rights but its installed ServiceAccount's.
type runningManager struct {
	metricsAddress string
	stop           func() error

	mu       sync.Mutex
	requests []request
	// used holds the rights that those requests needed.
	used map[right]bool
}

// request is one that the manager sent to the API server.
type request struct{ method, path string }

func (m *runningManager) start(policy model.Policy) error {
	token, err := tokenFor(systemNamespace, managerName, nil)
	if err != nil {
		return err
	}
	ports, err := freePorts(2)
	if err != nil {
		return err
	}
	m.metricsAddress = net.JoinHostPort(loopback, strconv.Itoa(ports[0]))
	connection := cluster.withToken(token)
	connection.Wrap(func(next http.RoundTripper) http.RoundTripper { return recorder{m, next} })
	mgr, err := manager.New(connection,
		manager.Options{Policy: policy, Namespace: systemNamespace, LeaderElect: true, MetricsAddress: m.metricsAddress, HealthAddress: "0", WebhookPort: ports[1]},
		// A starved machine must not cost the manager its lease.
		ctrl.Options{LeaseDuration: new(2 * patience), RenewDeadline: new(patience), Controller: config.Controller{SkipNameValidation: new(true)}})
	if err != nil {
		return err
	}
	mgr.GetWebhookServer().(*webhook.DefaultServer).Options.Host = loopback
	if err := routeWebhook(ports[1]); err != nil {
		return err
	}

	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- mgr.Start(ctx) }()
	m.stop = sync.OnceValue(func() error {
		cancel()
		return <-done
	})
	select {
	case <-mgr.Elected():
		return nil
	case err := <-done:
		return fmt.Errorf("the manager stopped: %w", err)
	}
}

// routeWebhook leads the installed webhook to this process. The certificate stays the manager's own business.
func routeWebhook(port int) error {
	service := &corev1.Service{Namespace: systemNamespace, Name: webhookName}
	configuration := &admissionv1.ValidatingWebhookConfiguration{Name: webhookName}
	return errors.Join(
		cluster.Patch(context.Background(), service, client.RawPatch(types.MergePatchType,
			fmt.Appendf(nil, `{"spec": {"type": "ExternalName", "externalName": %q}}`, loopback))),
		cluster.Patch(context.Background(), configuration, client.RawPatch(types.JSONPatchType,
			fmt.Appendf(nil, `[{"op": "add", "path": "/webhooks/0/clientConfig/service/port", "value": %d}]`, port))),
	)
}

// sent returns the manager's requests so far, oldest first.
func (m *runningManager) sent() []request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clip(m.requests)
}

type recorder struct {
	into *runningManager
	next http.RoundTripper
}

func (r recorder) RoundTrip(sent *http.Request) (*http.Response, error) {
	r.into.mu.Lock()
	r.into.requests = append(r.into.requests, request{sent.Method, sent.URL.Path})
	r.into.used[rightFor(sent)] = true
	r.into.mu.Unlock()
	return r.next.RoundTrip(sent)
}

// tokenFor returns a ServiceAccount's token, bound to a pod unless that is nil.
func tokenFor(namespace, account string, pod *corev1.Pod) (string, error) {
	token := &authenticationv1.TokenRequest{}
	if pod != nil {
		token.Spec.BoundObjectRef = &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID}
	}
	err := cluster.SubResource("token").Create(context.Background(), &corev1.ServiceAccount{Namespace: namespace, Name: account}, token)
	return token.Status.Token, err
}

func freePorts(count int) ([]int, error) {
	var ports []int
	for range count {
		listener, err := net.Listen("tcp", net.JoinHostPort(loopback, "0"))
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return ports, nil
}
