//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/mumoshu/ingress-daemonset-controller/test/lab"
)

// guardLimit is how long the exit guard holds a pod by default. A test that must not wait for it allows a fraction.
const guardLimit = 90 * time.Second

func awaitSoon(s *scenario, condition func(context.Context) error) {
	s.t.Helper()
	s.must(lab.Await(s.ctx, guardLimit*2/3, condition))
}

func TestProxysOwnHookRunsOnceTheNodeIsOut(t *testing.T) {
	s := small(t)
	var lb atomic.Pointer[lab.HAProxy]
	serving := make(chan []string, len(s.Nodes))
	port := s.Port()
	listener, err := net.Listen("tcp", fmt.Sprint(lab.HostIP, ":", port))
	s.must(err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		if nodes, err := lb.Load().Serving(s.ctx); err == nil && request.URL.RequestURI() == "/drain?now" && request.Header.Get("X-Why") == "stopping" {
			serving <- nodes
		}
	})}}
	server.Start()
	defer server.Close()
	s.proxy.Network, s.proxy.PreStop = lab.HostPort, &corev1.LifecycleHandler{HTTPGet: &corev1.HTTPGetAction{
		Host: lab.HostIP, Port: intstr.FromInt32(port), Path: "/drain?now", HTTPHeaders: []corev1.HTTPHeader{{Name: "X-Why", Value: "stopping"}},
	}}
	s.proxy.Edit = func(pod *corev1.PodSpec) {
		pod.Containers[0].Resources.Limits = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("32Mi")}
	}
	s.deploy("")
	// The hook outlives the health port that the pod was made under.
	s.healthPort = s.Port()
	s.patch(fmt.Sprintf("healthCheckNodePorts: [%d]", s.healthPort))
	s.await(s.answering(s.healthPort))
	lb.Store(s.haproxy(lab.HAProxyConfig{}))
	traffic := s.send(lb.Load())

	s.kubectl("delete", "pod", s.podOn("node-1").Name)

	require.Len(t, serving, 1, "calls of the hook")
	assert.Equal(t, lab.Names(s.Nodes[1:]), <-serving)
	traffic.requireNoLoss(2)
}

func TestExitGuardTrapsNoPod(t *testing.T) {
	s := small(t)
	s.proxy.Edit = func(pod *corev1.PodSpec) {
		alive := &corev1.Probe{Exec: &corev1.ExecAction{Command: []string{"sh", "-c", "! test -e /tmp/hung"}}, PeriodSeconds: 2, TimeoutSeconds: 5}
		pod.Containers[0].ReadinessProbe, pod.Containers[0].LivenessProbe = alive.DeepCopy(), alive
		pod.Containers[0].ReadinessProbe.FailureThreshold = 1
		pod.TerminationGracePeriodSeconds = new(int64(guardLimit.Seconds()))
	}
	s.deploy("")
	// This load balancer never lets go of a node, so a guard that waited for it would use all of its time.
	lb := s.haproxy(lab.HAProxyConfig{Check: lab.NoCheck})
	s.sendAt(moderateLoad, lb, s.Space.Nodes)

	s.step("a container that fails its liveness probe is restarted", func() {
		pod := s.podOn("node-1")
		s.kubectl("exec", pod.Name, "--", "sh", "-c", ": >/tmp/hung")
		awaitSoon(s, func(ctx context.Context) error {
			if s.untouched([]corev1.Pod{pod})(ctx) == nil {
				return errors.New("it has not been restarted")
			}
			return nil
		})
	})

	s.step("a forced deletion passes", func() {
		pod := s.podOn("node-2")
		s.kubectl("delete", "pod", pod.Name, "--force", "--grace-period=0")
		awaitSoon(s, s.runsOn("v1", s.Nodes))
	})

	s.step("a pod whose checker has died goes", func() {
		pod := s.podOn("node-3")
		s.kubectl("delete", "pod", pod.Name, "--wait=false")
		s.hold(3*time.Second, func(ctx context.Context) error { return s.Refresh(ctx, &pod) })
		for _, checker := range s.checkers() {
			if checker.Spec.NodeName == pod.Spec.NodeName {
				s.must(s.Kill(s.ctx, &checker))
			}
		}
		awaitSoon(s, s.gone([]corev1.Pod{pod}))
		s.await(s.runsOn("v1", s.Nodes))
	})
}

func TestContainerThatIgnoresSIGTERMIsKilledInItsOwnTimeInARollout(t *testing.T) {
	s := small(t)
	s.proxy.Edit = func(pod *corev1.PodSpec) {
		pod.Containers = append(pod.Containers, corev1.Container{Name: "sidecar", Image: pod.Containers[0].Image, Command: []string{"sleep", "3600"}})
		pod.TerminationGracePeriodSeconds = new(int64(2))
	}
	s.deploy(threeAtOnce)
	traffic := s.send(s.haproxy(lab.HAProxyConfig{}))
	canary := s.podOn("node-1")

	s.startRollout()

	s.await(s.terminating(&canary))
	assert.EqualValues(t, 2, *canary.DeletionGracePeriodSeconds)
	awaitSoon(s, s.gone([]corev1.Pod{canary}))
	s.finishRollout()
	traffic.requireNoLoss(1)
}
