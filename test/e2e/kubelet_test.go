//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/test/lab"
)

func TestWhatTheKubeletWouldNotGetIsFoundBeforeAnyDetach(t *testing.T) {
	s := small(t)
	registry, err := s.StartRegistry(s.ctx)
	s.must(err)
	image, err := registry.Publish("always", 0)
	s.must(err)
	s.proxy.Network = lab.HostPort
	s.proxy.Edit = func(pod *corev1.PodSpec) {
		pod.Containers[0].Image, pod.Containers[0].ImagePullPolicy = image, corev1.PullAlways
	}
	s.must(s.Create(s.ctx, &corev1.ConfigMap{ObjectMeta: s.Named("routes"), Data: map[string]string{"main": ""}}))
	s.deploy("")
	traffic, untouched := s.send(s.haproxy(lab.HAProxyConfig{})), s.untouched(s.pods())
	stallsOn := func(words string, edit func(*corev1.PodSpec)) {
		s.t.Helper()
		s.release("v2", edit)
		s.await(s.statusHolds("says "+words, func(status *v1alpha1.IngressDaemonSetStatus) bool {
			_, message := status.Stall()
			return status.ObservedGeneration == s.set.Generation && strings.Contains(message, words)
		}))
		s.must(untouched(s.ctx))
	}
	mounting := func(source corev1.VolumeSource) func(*corev1.PodSpec) {
		return func(pod *corev1.PodSpec) {
			pod.Volumes = []corev1.Volume{{Name: "data", VolumeSource: source}}
			pod.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "data", MountPath: "/data"}}
		}
	}

	s.step("a sysctl that the kubelet forbids", func() {
		stallsOn("SysctlForbidden", func(pod *corev1.PodSpec) {
			pod.SecurityContext = &corev1.PodSecurityContext{Sysctls: []corev1.Sysctl{{Name: "net.core.somaxconn", Value: "4096"}}}
		})
		s.await(s.noFailedPods)
	})
	s.step("a key that a ConfigMap lacks", func() {
		edit := mounting(corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{
			Name: "routes", Items: []corev1.KeyToPath{{Key: "typo", Path: "routes"}},
		}})
		template := s.proxy.Template("v2")
		edit(&template.Spec)
		assert.Contains(s.t, s.planRefuses(template), "typo")
		stallsOn("typo", edit)
	})
	s.step("a claim that does not exist", func() {
		stallsOn("PersistentVolumeClaim", mounting(corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "cache"}}))
	})
	s.step("more CPU than a node has", func() {
		stallsOn("cpu", func(pod *corev1.PodSpec) {
			pod.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1000")}
		})
	})
	s.step("a directory that the node lacks", func() {
		stallsOn("FailedMount", mounting(corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/no/such/directory", Type: new(corev1.HostPathDirectory)}}))
	})
	s.step("the same image, pulled always, from a registry that is down", func() {
		registry.Down.Store(true)
		stallsOn(image, func(*corev1.PodSpec) {})
	})

	registry.Down.Store(false)
	s.finishRollout()
	traffic.requireNoLoss(2)
}

func (s *workload) noFailedPods(context.Context) error {
	if names := s.kubectl("get", "pods", "--field-selector=status.phase=Failed", "--output=name"); names != "" {
		return fmt.Errorf("failed pods are left: %s", names)
	}
	return nil
}

func TestPodThatTheKubeletRejectsFailsItsRevisionAndLeavesNoPod(t *testing.T) {
	s := small(t)
	s.proxy.Network = lab.HostPort
	s.deploy("updateStrategy: {rollingUpdate: {prePull: false}}")
	lb := s.haproxy(lab.HAProxyConfig{})
	traffic, before := s.send(lb), s.pods()

	s.release("v2", func(pod *corev1.PodSpec) {
		pod.SecurityContext = &corev1.PodSecurityContext{Sysctls: []corev1.Sysctl{{Name: "net.core.somaxconn", Value: "4096"}}}
	})

	s.awaitReason(v1alpha1.ReasonRevisionFailed)
	assert.Contains(t, s.awaitStall(), `forbidden sysctl: "net.core.somaxconn"`)
	s.awaitRollback(lb, before)
	s.await(s.noFailedPods)
	traffic.requireNoLoss(2)
}

func TestOverrideAddsUDPOnTheNumberOfATCPPort(t *testing.T) {
	s := small(t)
	s.proxy.Network = lab.HostPort
	s.deploy("")
	traffic, old := s.send(s.haproxy(lab.HAProxyConfig{})), s.podOn("node-1")

	s.patch(fmt.Sprintf(`overrides: [{name: quic, nodeSelector: {%s: node-1}, patch: {spec: {containers: [
		{name: nginx, ports: [{name: quic, containerPort: %[2]d, hostPort: %[2]d, protocol: UDP}]}]}}}]`, corev1.LabelHostname, s.proxy.Port))

	s.await(s.gone([]corev1.Pod{old}))
	s.await(s.RolledOut(s.set))
	assert.ElementsMatch(t, []corev1.ContainerPort{
		{Name: "http", ContainerPort: s.proxy.Port, HostPort: s.proxy.Port, Protocol: corev1.ProtocolTCP},
		{Name: "quic", ContainerPort: s.proxy.Port, HostPort: s.proxy.Port, Protocol: corev1.ProtocolUDP},
	}, s.podOn("node-1").Spec.Containers[0].Ports)
	traffic.requireNoLoss(2)
}

func TestReadinessGateThatWaitsForTheLoadBalancerEndsItsRollout(t *testing.T) {
	const gate = "example.com/lb-healthy"
	s := small(t)
	s.proxy.Edit = func(pod *corev1.PodSpec) { pod.ReadinessGates = []corev1.PodReadinessGate{{ConditionType: gate}} }
	s.create("progressDeadlineSeconds: 40")
	lb := s.haproxy(lab.HAProxyConfig{})
	// openingGates plays a load balancer's controller for as long as a condition does not hold.
	openingGates := func(condition func(context.Context) error) func(context.Context) error {
		return func(ctx context.Context) error {
			serving, err := lb.Serving(ctx)
			for _, pod := range s.pods() {
				if model.Answering(&pod) && !lab.IsReady(pod) && slices.Contains(serving, pod.Spec.NodeName) {
					patch := fmt.Appendf(nil, `{"status":{"conditions":[{"type":%q,"status":"True"}]}}`, gate)
					err = errors.Join(err, s.Status().Patch(ctx, &pod, client.RawPatch(types.StrategicMergePatchType, patch)))
				}
			}
			return errors.Join(err, condition(ctx))
		}
	}
	s.await(openingGates(s.RolledOut(s.set)))
	traffic := s.send(lb)

	s.release("v2", func(pod *corev1.PodSpec) { pod.Containers[0].Command = []string{"false"} })
	s.awaitReason(v1alpha1.ReasonRevisionFailed)
	s.await(openingGates(s.runsOn("v1", s.Nodes)))

	s.startRollout()
	s.await(openingGates(s.RolledOut(s.set)))
	s.finishRollout()
	traffic.requireNoLoss(2)
}

func TestFullNodeGetsItsProxyBack(t *testing.T) {
	s := exclusive(t)
	const room = "example.com/room"
	for _, node := range s.Nodes {
		s.kubectl("patch", "node", node.Name, "--subresource=status", "--type=merge", "--patch", fmt.Sprintf(`{"status":{"capacity":{%[1]q:"1"},"allocatable":{%[1]q:"1"}}}`, room))
	}
	allOfIt := corev1.ResourceList{room: resource.MustParse("1")}
	s.proxy.Edit = func(pod *corev1.PodSpec) { pod.Containers[0].Resources.Limits = allOfIt }
	s.deploy("progressDeadlineSeconds: 40\n" + threeAtOnce)
	waiter := s.idlePod("waiter", "node-1", allOfIt)
	s.must(s.Create(s.ctx, waiter))
	traffic := s.send(s.haproxy(lab.HAProxyConfig{}))

	s.roll()

	traffic.requireNoLoss(3)
	s.must(s.Refresh(s.ctx, waiter))
	assert.Empty(t, waiter.Spec.NodeName)
	assert.NotContains(t, s.kubectl("get", "nodes", "--output=jsonpath={.items[*].spec.taints}"), v1alpha1.ReservedTaint)
}

func TestHelperPodsFitWhereverTheProxyDoes(t *testing.T) {
	s := exclusive(t)
	registry, err := s.StartRegistry(s.ctx)
	s.must(err)
	image, err := registry.Publish("v2", 0)
	s.must(err)
	least := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10m"), corev1.ResourceMemory: resource.MustParse("16Mi")}
	s.must(s.Create(s.ctx, &corev1.LimitRange{ObjectMeta: s.Named("floor"), Spec: corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{{Type: corev1.LimitTypeContainer, Min: least}}}}))
	s.kubectl("create", "priorityclass", s.Namespace, "--value=1000")
	s.undoLater("delete", "priorityclass", s.Namespace)
	s.proxy.Edit = func(pod *corev1.PodSpec) {
		pod.PriorityClassName, pod.Containers[0].Resources.Requests = s.Namespace, least
	}
	s.deploy(threeAtOnce)
	filler := s.idlePod("filler", "node-1", corev1.ResourceList{corev1.ResourceCPU: s.freeCPU("node-1", ""), corev1.ResourceMemory: least[corev1.ResourceMemory]})
	s.must(s.Create(s.ctx, filler))
	s.kubectl("wait", "--for=condition=Ready", "pod/filler", "--timeout", patience.String())
	traffic := s.send(s.haproxy(lab.HAProxyConfig{}))

	s.release("v2", func(pod *corev1.PodSpec) { pod.Containers[0].Image = image })

	s.finishRollout()
	traffic.requireNoLoss(3)
}
