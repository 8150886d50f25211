// Package lbdriver calls load balancer drivers that speak the LB Controlling Framework's backend protocol.
package lbdriver

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
)

const (
	// callTimeout is the longest that the protocol lets a driver ask for.
	callTimeout = time.Minute
	// defaultDelay is the protocol's pause before the next try, where the driver names none.
	defaultDelay = 10 * time.Second
	// unreachableDelay is the pause after a call that the driver did not answer.
	unreachableDelay = 2 * time.Second
	dialTimeout      = 10 * time.Second
	maxReply         = 64 << 10
)

type request struct {
	RecordID     string            `json:"recordID"`
	RetryID      string            `json:"retryID"`
	DryRun       bool              `json:"dryRun"`
	LBInfo       map[string]string `json:"lbInfo"`
	Parameters   map[string]string `json:"parameters"`
	BackendAddr  string            `json:"backendAddr,omitempty"`
	InjectedInfo map[string]string `json:"injectedInfo"`
	// ServiceBackend is for generateBackendAddr.
	ServiceBackend *serviceBackend `json:"serviceBackend,omitempty"`
}

// serviceBackend is the one way in which the protocol names a port of a node: as the node port of a Service.
type serviceBackend struct {
	Service       corev1.Service       `json:"service"`
	Port          map[string]any       `json:"port"`
	NodeName      string               `json:"nodeName"`
	NodeAddresses []corev1.NodeAddress `json:"nodeAddresses"`
}

type reply struct {
	Status string `json:"status"`
	Msg    string `json:"msg"`
	// MinRetryDelayInSeconds is a string in the protocol's examples, and a number in its code.
	MinRetryDelayInSeconds json.Number       `json:"minRetryDelayInSeconds"`
	BackendAddr            string            `json:"backendAddr"`
	InjectedInfo           map[string]string `json:"injectedInfo"`
}

// errNoSuchWebhook is what a driver answers that takes plain addresses, and so has no generateBackendAddr.
var errNoSuchWebhook = errors.New("HTTP 404, and the protocol allows only 200")

// Client calls drivers.
type Client struct {
	services client.Reader
	http     *http.Client
}

// New returns a Client that finds drivers' Services through a reader.
func New(services client.Reader) *Client {
	return &Client{services: services, http: &http.Client{
		Timeout:   callTimeout,
		Transport: &http.Transport{IdleConnTimeout: time.Minute, DialContext: (&net.Dialer{Timeout: dialTimeout}).DialContext},
		// A redirect would let the author of a set aim the manager anywhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Call makes one try at the operation that the state of a node's record stands for.
func (c *Client) Call(ctx context.Context, recordID string, node *v1alpha1.IngressNode) model.Answer {
	backend := node.Spec.Backend
	webhook, address := "deregisterBackend", backend.DriverAddress
	if backend.State == v1alpha1.BackendRegistering {
		webhook, address = "ensureBackend", ""
	}
	call := request{RecordID: recordID, LBInfo: backend.Driver.LBInfo, Parameters: backend.Driver.Parameters}
	if address == "" {
		generate := call
		generate.ServiceBackend = describe(node)
		answer, err := c.post(ctx, node.Namespace, backend.Driver.Service, "generateBackendAddr", generate)
		if !errors.Is(err, errNoSuchWebhook) && (err != nil || answer.Status != "Succ") {
			return unfinished(answer, err)
		}
		address = cmp.Or(answer.BackendAddr, backend.Address)
	}
	call.BackendAddr, call.InjectedInfo = address, backend.InjectedInfo
	answer, err := c.post(ctx, node.Namespace, backend.Driver.Service, webhook, call)
	if err != nil || answer.Status != "Succ" {
		return unfinished(answer, err)
	}
	if len(answer.InjectedInfo) == 0 {
		answer.InjectedInfo = backend.InjectedInfo
	}
	return model.Answer{OK: true, InjectedInfo: answer.InjectedInfo, DriverAddress: address}
}

func describe(node *v1alpha1.IngressNode) *serviceBackend {
	address, _ := netip.ParseAddrPort(node.Spec.Backend.Address) // We wrote it.
	port, described := int32(address.Port()), &serviceBackend{NodeName: node.Spec.NodeName}
	described.Service.Namespace, described.Service.Name = node.Namespace, node.Labels[v1alpha1.SetLabel]
	described.Service.Spec = corev1.ServiceSpec{Type: corev1.ServiceTypeNodePort, Ports: []corev1.ServicePort{{Port: port, NodePort: port, Protocol: corev1.ProtocolTCP}}}
	described.Port = map[string]any{"port": port, "portNumber": port, "protocol": corev1.ProtocolTCP}
	described.NodeAddresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address.Addr().String()}}
	return described
}

func unfinished(answer reply, err error) model.Answer {
	if err != nil {
		return model.Answer{Message: err.Error(), ValidFor: unreachableDelay}
	}
	seconds, _ := strconv.ParseUint(answer.MinRetryDelayInSeconds.String(), 10, 31) // Anything else names no delay.
	return model.Answer{Message: fmt.Sprintf("it answers %q: %s", answer.Status, answer.Msg), ValidFor: cmp.Or(time.Duration(seconds)*time.Second, defaultDelay)}
}

func (c *Client) post(ctx context.Context, namespace string, service v1alpha1.DriverService, webhook string, call request) (answer reply, err error) {
	host, err := c.resolve(ctx, namespace, service)
	if err != nil {
		return answer, err
	}
	call.RetryID = string(uuid.NewUUID())
	body, err := json.Marshal(call)
	if err != nil {
		return answer, err
	}
	target := url.URL{Scheme: "http", Host: host, Path: path.Join("/", service.Path, webhook)}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), bytes.NewReader(body))
	if err != nil {
		return answer, err
	}
	post.Header.Set("Content-Type", "application/json")
	response, err := c.http.Do(post)
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	switch {
	case response.StatusCode == http.StatusNotFound:
		return answer, fmt.Errorf("%s answers %w", target.Path, errNoSuchWebhook)
	case response.StatusCode != http.StatusOK:
		return answer, fmt.Errorf("%s answers HTTP %d, and the protocol allows only 200", target.Path, response.StatusCode)
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxReply)).Decode(&answer); err != nil {
		return answer, fmt.Errorf("%s answers with something other than the protocol's JSON: %w", target.Path, err)
	}
	return answer, nil
}

// resolve admits only a Service that leads to pods of the set's own namespace. An ExternalName, or endpoints written by
// hand, could lead anywhere that the manager can reach.
func (c *Client) resolve(ctx context.Context, namespace string, ref v1alpha1.DriverService) (string, error) {
	var service corev1.Service
	if err := c.services.Get(ctx, client.ObjectKey{Namespace: namespace, Name: ref.Name}, &service); err != nil {
		return "", fmt.Errorf("spec.loadBalancer.driver.service: %w", err)
	}
	if service.Spec.Type == corev1.ServiceTypeExternalName || len(service.Spec.Selector) == 0 || net.ParseIP(service.Spec.ClusterIP) == nil {
		return "", fmt.Errorf("spec.loadBalancer.driver.service: %s must have a cluster IP and a selector, and not be an ExternalName", ref.Name)
	}
	return net.JoinHostPort(service.Spec.ClusterIP, strconv.Itoa(int(cmp.Or(ref.Port, 80)))), nil
}
