package lbdriver

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
)

// driver is a server on loopback, and the only Service that its client can read.
type driver struct {
	client.Reader
	server  *httptest.Server
	service corev1.ServiceSpec
	calls   chan call
}

type call struct {
	line string
	body map[string]any
}

func newDriver(t *testing.T, answer http.HandlerFunc) *driver {
	d := &driver{calls: make(chan call, 16)}
	d.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen := call{line: r.Method + " " + r.URL.Path + " " + r.Header.Get("Content-Type")}
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&seen.body))
		d.calls <- seen
		answer(w, r)
	}))
	t.Cleanup(d.server.Close)
	d.service = corev1.ServiceSpec{ClusterIP: d.address().IP.String(), Selector: map[string]string{"app": "driver"}}
	return d
}

func replying(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
}

func (d *driver) address() *net.TCPAddr { return d.server.Listener.Addr().(*net.TCPAddr) }

func (d *driver) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	if key.String() != "ns/driver" {
		return fmt.Errorf("no Service %s", key)
	}
	into.(*corev1.Service).Spec = d.service
	return nil
}

func (d *driver) call(state v1alpha1.BackendState) model.Answer {
	return d.callFor(state, "192.0.2.1:80")
}

func (d *driver) callFor(state v1alpha1.BackendState, known string) model.Answer {
	node := &v1alpha1.IngressNode{Namespace: "ns"}
	node.Spec.NodeName, node.Spec.Backend = "edge-1", &v1alpha1.Backend{
		State: state, Address: "192.0.2.1:80", DriverAddress: known, InjectedInfo: map[string]string{"slot": "7"},
		Driver: v1alpha1.Driver{
			Service: v1alpha1.DriverService{Name: "driver", Port: int32(d.address().Port), Path: "lbcf/"},
			LBInfo:  map[string]string{"lb": "edge"}, Parameters: map[string]string{"weight": "5"},
		},
	}
	return New(d).Call(context.Background(), "record-1", node)
}

func TestADriverNamesItsOwnAddressesAndKeepsItsInjectedInfo(t *testing.T) {
	d := newDriver(t, replying(`{"status": "Succ", "backendAddr": "instance-7/80"}`))
	for _, state := range []v1alpha1.BackendState{v1alpha1.BackendRegistering, v1alpha1.BackendDeregistering} {
		assert.Equal(t, model.Answer{OK: true, DriverAddress: "instance-7/80", InjectedInfo: map[string]string{"slot": "7"}}, d.callFor(state, ""))
		generate := <-d.calls
		assert.Contains(t, generate.line, "/generateBackendAddr")
		assert.Regexp(t, `address:192.0.2.1.*nodeName:edge-1.*nodePort:80`, fmt.Sprint(generate.body["serviceBackend"]))
		assert.Equal(t, "instance-7/80", (<-d.calls).body["backendAddr"])
	}
	d.callFor(v1alpha1.BackendDeregistering, "stored")
	assert.Equal(t, "stored", (<-d.calls).body["backendAddr"], "the node may be gone, so its address is not asked for again")
}

func TestADriverMayTakeAMinute(t *testing.T) {
	assert.GreaterOrEqual(t, New(nil).http.Timeout, time.Minute)
}

func TestACallCarriesTheProtocolsFieldsAndANewRetryID(t *testing.T) {
	d := newDriver(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/generateBackendAddr") {
			http.NotFound(w, r)
		}
		fmt.Fprint(w, `{"status": "Succ", "injectedInfo": {"slot": "8"}}`)
	})
	retries := map[any]bool{}
	for state, webhook := range map[v1alpha1.BackendState]string{v1alpha1.BackendRegistering: "ensureBackend", v1alpha1.BackendDeregistering: "deregisterBackend"} {
		require.Equal(t, model.Answer{OK: true, InjectedInfo: map[string]string{"slot": "8"}, DriverAddress: "192.0.2.1:80"}, d.call(state))
		if state == v1alpha1.BackendRegistering {
			<-d.calls
		}
		seen := <-d.calls
		retries[seen.body["retryID"]] = true
		delete(seen.body, "retryID")
		assert.Equal(t, call{"POST /lbcf/" + webhook + " application/json", map[string]any{
			"recordID": "record-1", "dryRun": false, "backendAddr": "192.0.2.1:80",
			"lbInfo": map[string]any{"lb": "edge"}, "parameters": map[string]any{"weight": "5"}, "injectedInfo": map[string]any{"slot": "7"},
		}}, seen)
	}
	assert.Len(t, retries, 2)
}

func TestAnythingButSuccIsTriedAgainAfterADelay(t *testing.T) {
	for _, c := range []struct {
		answer  http.HandlerFunc
		message string
		delay   time.Duration
	}{
		{replying(`{"status": "Running", "msg": "draining", "minRetryDelayInSeconds": 3}`), `"Running": draining`, 3 * time.Second},
		{replying(`{"status": "Running", "minRetryDelayinSeconds": "4"}`), "Running", 4 * time.Second},
		{replying(`{"status": "Fail", "msg": "no such pool"}`), "no such pool", 10 * time.Second},
		{replying(`{"status": "Fail", "minRetryDelayInSeconds": -1}`), "Fail", 10 * time.Second},
		{replying(`{}`), `answers ""`, 10 * time.Second},
		{replying(`<html>`), "other than the protocol's JSON", unreachableDelay},
		{replying(`{"status": "Succ", "msg": "` + strings.Repeat("x", maxReply) + `"}`), "other than the protocol's JSON", unreachableDelay},
		{func(w http.ResponseWriter, _ *http.Request) { http.Error(w, `{"status": "Succ"}`, http.StatusAccepted) }, "HTTP 202", unreachableDelay},
		{func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, "EOF", unreachableDelay},
	} {
		answer := newDriver(t, c.answer).call(v1alpha1.BackendDeregistering)
		assert.False(t, answer.OK, c.message)
		assert.Contains(t, answer.Message, c.message)
		assert.Equal(t, c.delay, answer.ValidFor, c.message)
	}
}

func TestARedirectIsNotFollowed(t *testing.T) {
	elsewhere := newDriver(t, replying(`{"status": "Succ"}`))
	answer := newDriver(t, http.RedirectHandler(elsewhere.server.URL, http.StatusTemporaryRedirect).ServeHTTP).call(v1alpha1.BackendRegistering)
	assert.Contains(t, answer.Message, "HTTP 307")
	assert.Empty(t, elsewhere.calls)
}

func TestAServiceThatCouldLeadAnywhereIsNeverCalled(t *testing.T) {
	for _, spoil := range []func(*corev1.ServiceSpec){
		func(s *corev1.ServiceSpec) { s.Type, s.ExternalName = corev1.ServiceTypeExternalName, "driver.invalid" },
		func(s *corev1.ServiceSpec) { s.Selector = nil },
		func(s *corev1.ServiceSpec) { s.ClusterIP = "" },
	} {
		d := newDriver(t, replying(`{"status": "Succ"}`))
		spoil(&d.service)
		assert.Contains(t, d.call(v1alpha1.BackendRegistering).Message, "must have a cluster IP and a selector")
		assert.Empty(t, d.calls)
	}
}
