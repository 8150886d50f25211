// Package lbdriver calls load balancer drivers that speak the LB Controlling Framework's backend protocol.
package lbdriver

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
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
	callTimeout = 10 * time.Second
	// defaultDelay is the protocol's pause before the next try, where the driver names none.
	defaultDelay = 10 * time.Second
	// unreachableDelay is the pause after a call that the driver did not answer.
	unreachableDelay = 2 * time.Second
	maxReply         = 64 << 10
)

type request struct {
	RecordID     string            `json:"recordID"`
	RetryID      string            `json:"retryID"`
	DryRun       bool              `json:"dryRun"`
	LBInfo       map[string]string `json:"lbInfo"`
	BackendAddr  string            `json:"backendAddr"`
	Parameters   map[string]string `json:"parameters"`
	InjectedInfo map[string]string `json:"injectedInfo"`
}

type reply struct {
	Status                 string            `json:"status"`
	Msg                    string            `json:"msg"`
	MinRetryDelayInSeconds int32             `json:"minRetryDelayInSeconds"`
	InjectedInfo           map[string]string `json:"injectedInfo"`
}

// Client calls drivers.
type Client struct {
	services client.Reader
	http     *http.Client
}

// New returns a Client that finds drivers' Services through a reader.
func New(services client.Reader) *Client {
	return &Client{services: services, http: &http.Client{
		Timeout:   callTimeout,
		Transport: &http.Transport{IdleConnTimeout: time.Minute},
		// A redirect would let the author of a set aim the manager anywhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Call makes one try at the operation that a record's state stands for.
func (c *Client) Call(ctx context.Context, namespace, recordID string, backend *v1alpha1.Backend) model.Answer {
	answer, err := c.call(ctx, namespace, recordID, backend)
	switch {
	case err != nil:
		return model.Answer{Message: err.Error(), ValidFor: unreachableDelay}
	case answer.Status == "Succ":
		return model.Answer{OK: true, InjectedInfo: answer.InjectedInfo}
	}
	delay := cmp.Or(v1alpha1.Seconds(max(0, answer.MinRetryDelayInSeconds)).Duration(), defaultDelay)
	return model.Answer{Message: fmt.Sprintf("it answers %q: %s", answer.Status, answer.Msg), ValidFor: delay}
}

func (c *Client) call(ctx context.Context, namespace, recordID string, backend *v1alpha1.Backend) (*reply, error) {
	service := backend.Driver.Service
	host, err := c.resolve(ctx, namespace, service)
	if err != nil {
		return nil, err
	}
	webhook := "deregisterBackend"
	if backend.State == v1alpha1.BackendRegistering {
		webhook = "ensureBackend"
	}
	body, err := json.Marshal(request{
		RecordID: recordID, RetryID: string(uuid.NewUUID()), BackendAddr: backend.Address,
		LBInfo: backend.Driver.LBInfo, Parameters: backend.Driver.Parameters, InjectedInfo: backend.InjectedInfo,
	})
	if err != nil {
		return nil, err
	}
	target := url.URL{Scheme: "http", Host: host, Path: path.Join("/", service.Path, webhook)}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	post.Header.Set("Content-Type", "application/json")
	response, err := c.http.Do(post)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answers HTTP %d, and the protocol allows only 200", target.Path, response.StatusCode)
	}
	answer := &reply{}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxReply)).Decode(answer); err != nil {
		return nil, fmt.Errorf("%s answers with something other than the protocol's JSON: %w", target.Path, err)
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
