package healthchecker

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

const (
	testSet, testNamespace, testNode = "edge", "ingress", "node-1"
	// patience only bounds a failing test.
	patience = 30 * time.Second
)

type apiEvent struct {
	pods bool
	line []byte
}

// apiServer serves one IngressNode and one pod, with watches and resource versions, and can go away.
type apiServer struct {
	*httptest.Server
	t testing.TB

	mutex   sync.Mutex
	node    *v1alpha1.IngressNode
	pod     *corev1.Pod
	events  []apiEvent
	changed chan struct{}
	away    bool
	writes  []v1alpha1.IngressNodeStatus
}

func newAPIServer(t testing.TB) *apiServer {
	a := &apiServer{t: t, changed: make(chan struct{}), events: make([]apiEvent, 1)}
	a.Server = httptest.NewUnstartedServer(a)
	a.EnableHTTP2 = true
	a.StartTLS()
	t.Cleanup(func() { a.setAway(true); a.Close() })
	return a
}

func (a *apiServer) publish(kind watch.EventType, o object) {
	o.SetResourceVersion(strconv.Itoa(len(a.events) + 1))
	line, err := json.Marshal(map[string]any{"type": kind, "object": o})
	require.NoError(a.t, err)
	_, pods := o.(*corev1.Pod)
	a.events = append(a.events, apiEvent{pods, line})
	close(a.changed)
	a.changed = make(chan struct{})
}

func (a *apiServer) setAway(away bool) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.away = away
	close(a.changed)
	a.changed = make(chan struct{})
}

// edit creates the IngressNode if need be.
func (a *apiServer) edit(change func(*v1alpha1.IngressNodeSpec)) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.node == nil {
		a.node = &v1alpha1.IngressNode{
			APIVersion: v1alpha1.GroupVersion.String(), Kind: "IngressNode",
			Name: v1alpha1.IngressNodeName(testSet, testNode), Namespace: testNamespace, UID: types.UID(strconv.Itoa(len(a.events))),
			Spec: v1alpha1.IngressNodeSpec{NodeName: testNode, Attached: true, UnhealthyThreshold: 3, HealthyThreshold: 2},
		}
	}
	change(&a.node.Spec)
	a.node.Generation++
	a.publish(watch.Modified, a.node)
}

func (a *apiServer) deleteNode() {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.publish(watch.Deleted, a.node)
	a.node = nil
}

func (a *apiServer) setPod(ready corev1.ConditionStatus, ip string) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.pod = &corev1.Pod{
		APIVersion: "v1", Kind: "Pod",
		Name: "proxy", Labels: map[string]string{v1alpha1.SetLabel: testSet, v1alpha1.ComponentLabel: v1alpha1.ComponentProxy},
		Status: corev1.PodStatus{
			Conditions: []corev1.PodCondition{{Type: corev1.ContainersReady, Status: ready}}, PodIPs: []corev1.PodIP{{IP: ip}},
		},
	}
	a.publish(watch.Modified, a.pod)
}

func (a *apiServer) written() []v1alpha1.IngressNodeStatus {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return a.writes
}

// await returns the first status that answers the current generation and passes the test, as a gate would.
func (a *apiServer) await(what string, test func(v1alpha1.IngressNodeStatus) bool) v1alpha1.IngressNodeStatus {
	a.t.Helper()
	timeout := time.After(patience)
	for {
		a.mutex.Lock()
		node, changed := a.node.DeepCopy(), a.changed
		a.mutex.Unlock()
		if node.Status.ObservedGeneration == node.Generation && test(node.Status) {
			return node.Status
		}
		select {
		case <-changed:
		case <-timeout:
			text, _ := json.Marshal(node)
			a.t.Fatalf("still waiting for %s: %s", what, text)
		}
	}
}

func (a *apiServer) awaitVerdict(verdict v1alpha1.Verdict) v1alpha1.IngressNodeStatus {
	a.t.Helper()
	return a.await(string(verdict), func(s v1alpha1.IngressNodeStatus) bool { return s.Verdict == verdict })
}

func (a *apiServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	pods := strings.HasSuffix(r.URL.Path, "/pods")
	a.mutex.Lock()
	defer a.mutex.Unlock()
	var reply any = a.node
	switch {
	case a.away:
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	case r.URL.Query().Has("watch"):
		a.stream(w, r, pods)
		return
	case pods && a.pod != nil:
		reply = a.list("v1", "PodList", a.pod)
	case pods:
		reply = a.list("v1", "PodList")
	case strings.HasSuffix(r.URL.Path, nodeResource) && a.node != nil:
		reply = a.list(v1alpha1.GroupVersion.String(), "IngressNodeList", a.node)
	case strings.HasSuffix(r.URL.Path, nodeResource):
		reply = a.list(v1alpha1.GroupVersion.String(), "IngressNodeList")
	case a.node == nil:
		w.WriteHeader(http.StatusNotFound)
		return
	case r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, "/status"):
		var update v1alpha1.IngressNode
		if json.NewDecoder(r.Body).Decode(&update) != nil || update.ResourceVersion != a.node.ResourceVersion {
			w.WriteHeader(http.StatusConflict)
			return
		}
		a.node.Status, a.writes = update.Status, append(a.writes, update.Status)
		a.publish(watch.Modified, a.node)
	}
	_ = json.NewEncoder(w).Encode(reply)
}

func (a *apiServer) list(version, kind string, items ...any) any {
	return map[string]any{
		"apiVersion": version, "kind": kind, "items": items, "metadata": metav1.ListMeta{ResourceVersion: strconv.Itoa(len(a.events))},
	}
}

func (a *apiServer) stream(w http.ResponseWriter, r *http.Request, pods bool) {
	next, _ := strconv.Atoi(r.URL.Query().Get("resourceVersion"))
	for !a.away && r.Context().Err() == nil {
		for ; next < len(a.events); next++ {
			if a.events[next].pods == pods {
				_, _ = fmt.Fprintf(w, "%s\n", a.events[next].line)
			}
		}
		changed := a.changed
		a.mutex.Unlock()
		w.(http.Flusher).Flush()
		select {
		case <-changed:
		case <-r.Context().Done():
		}
		a.mutex.Lock()
	}
}
