//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/test/lab"
)

// proxyKind is one way for a proxy to hold its port and to be stopped.
type proxyKind struct {
	network lab.Network
	hook    *corev1.LifecycleHandler
}

var proxyKinds = map[string]proxyKind{
	"hostNetwork":                   {lab.HostNetwork, nil},
	"hostPort":                      {lab.HostPort, nil},
	"hostNetwork with its own hook": {lab.HostNetwork, lab.StopAtOnce},
	"hostPort with its own hook":    {lab.HostPort, lab.StopAtOnce},
}

func (s *workload) podOn(node string) corev1.Pod {
	s.t.Helper()
	pods := slices.DeleteFunc(s.pods(), func(pod corev1.Pod) bool { return pod.Spec.NodeName != node || !lab.IsReady(pod) })
	require.NotEmpty(s.t, pods, "ready pods on %s", node)
	return pods[0]
}

// awaitRecovery waits until the pods have gone, and every node serves a revision again.
func (s *scenario) awaitRecovery(lb lab.Balancer, revision string, stopped ...corev1.Pod) {
	s.t.Helper()
	s.await(s.gone(stopped))
	s.await(s.runsOn(revision, s.Nodes))
	s.await(lab.Serves(lb, s.Nodes))
	s.await(s.RolledOut(s.set))
}

// asManager is the flag with which kubectl gets past the admission policy, as it would where that is not in force.
const asManager = "--as=system:serviceaccount:" + lab.ManagerNamespace + ":" + lab.ManagerName

func TestEverydayCommandsLoseNothing(t *testing.T) {
	t.Parallel()
	for name, kind := range proxyKinds {
		t.Run(name, func(t *testing.T) {
			s := small(t)
			s.proxy.Network, s.proxy.PreStop = kind.network, kind.hook
			s.deploy("")
			lb := s.haproxy(lab.HAProxyConfig{Inter: time.Second})

			s.step("restarting, editing or scaling a Deployment is refused", func() {
				traffic, untouched := s.send(lb), s.untouched(s.pods())
				assert.Contains(s.t, s.kubectlRefuses("rollout", "restart", "deployment"), "kubectl ids restart edge -n "+s.Namespace)
				assert.Contains(s.t, s.kubectlRefuses("set", "image", "deployment/edge-node-1", "nginx=other"), "kubectl edit ids edge")
				assert.NoError(s.t, untouched(s.ctx))
				traffic.requireNoLoss(3)
			})

			s.step("every checker is deleted at once", func() {
				traffic := s.send(lb)
				s.kubectl("delete", "pods", "--selector", v1alpha1.ComponentLabel+"="+v1alpha1.ComponentChecker)
				s.await(s.RolledOut(s.set))
				traffic.requireNoLoss(3)
			})

			s.step("a pod is deleted, and its checker while the hook waits", func() {
				traffic, pod := s.send(lb), s.podOn("node-1")
				s.kubectl("delete", "pod", pod.Name, "--wait=false")
				s.kubectl("delete", "pods", "--selector", v1alpha1.ComponentLabel+"="+v1alpha1.ComponentChecker, "--field-selector=spec.nodeName=node-1")
				s.awaitRecovery(lb, "v1", pod)
				traffic.requireNoLoss(2)
			})

			s.step("the kubelet stops a pod, which stays behind as Failed", func() {
				traffic, pod := s.send(lb), s.podOn("node-2")
				s.kubectl("patch", "pod", pod.Name, "--patch", `{"spec": {"activeDeadlineSeconds": 1}}`)
				s.awaitRecovery(lb, "v1", pod)
				traffic.requireNoLoss(2)
			})

			s.step("drift that gets in is reported and undone", func() {
				traffic, pod := s.send(lb), s.podOn("node-3")
				s.kubectl("set", "env", "deployment/edge-node-3", "REVISION=edited", asManager)
				s.await(s.statusHolds("lists node-3 as drifted", func(status *v1alpha1.IngressDaemonSetStatus) bool {
					return slices.Equal(status.DriftedNodes, []string{"node-3"}) && status.UpdatedNodes == 2
				}))
				s.awaitRecovery(lb, "v1", pod)
				assert.Empty(s.t, s.set.Status.DriftedNodes)
				traffic.requireNoLoss(2)
			})
		})
	}
}

// These touch a whole node or the control plane, so every kind of proxy goes through them together.
func TestStopsOfAWholeNodeLoseNothing(t *testing.T) {
	type deployed struct {
		*scenario
		lb *lab.HAProxy
	}
	var sets []deployed
	for _, kind := range proxyKinds {
		s := exclusive(t).onThreeNodes()
		s.proxy.Network, s.proxy.PreStop = kind.network, kind.hook
		s.proxy.Edit = func(pod *corev1.PodSpec) {
			pod.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m")}
		}
		s.create("")
		sets = append(sets, deployed{scenario: s})
	}
	for i, s := range sets {
		s.await(s.RolledOut(s.set))
		sets[i].lb = s.haproxy(lab.HAProxyConfig{Inter: time.Second})
	}
	admin := sets[0]
	stop := func(name, node string, strike func(pods []corev1.Pod), undo func()) {
		admin.step(name, func() {
			var loads []*traffic
			var pods []corev1.Pod
			for _, s := range sets {
				s.await(lab.Serves(s.lb, s.Nodes))
				loads, pods = append(loads, s.startTraffic(moderateLoad, s.lb)), append(pods, s.podOn(node))
			}
			admin.hold(2*time.Second, lab.Serves(admin.lb, admin.Nodes))
			strike(pods)
			for i, s := range sets {
				s.await(s.gone(pods[i : i+1]))
			}
			undo()
			for i, s := range sets {
				s.awaitRecovery(s.lb, "v1")
				loads[i].requireNoLoss(2)
			}
		})
	}
	admin.undoLater("patch", "node", "node-1", "--patch", `{"spec": {"taints": null}}`)
	admin.undoLater("uncordon", "node-3")
	admin.undoLater("scale", "deployment", lab.ManagerName, "--namespace", lab.ManagerNamespace, "--replicas=2")

	stop("a NoExecute taint", "node-1",
		func([]corev1.Pod) { admin.kubectl("taint", "node", "node-1", "lab.test/broken:NoExecute") },
		func() { admin.kubectl("taint", "node", "node-1", "lab.test/broken-") })

	var checkersUntouched func(context.Context) error
	stop("a preemption that leaves no processor time to anyone", "node-2",
		func([]corev1.Pod) {
			checkersUntouched = admin.untouched(admin.checkers())
			admin.preemptAll("node-2")
		},
		func() {
			admin.kubectl("wait", "--for=condition=Ready", "pod/preemptor", "--timeout", patience.String())
			assert.NoError(admin.t, checkersUntouched(admin.ctx))
			admin.kubectl("delete", "pod", "preemptor")
		})

	stop("a drain with no manager", "node-3",
		func([]corev1.Pod) {
			admin.scaleManagers(0)
			admin.must(admin.drain("node-3"))
		},
		func() {
			admin.kubectl("uncordon", "node-3")
			admin.scaleManagers(2)
		})

	stop("a deletion after which the API server goes away", "node-1",
		func(pods []corev1.Pod) {
			_, err := admin.Kubectl(admin.ctx, "delete", "pods", "--all-namespaces", "--selector=app=edge", "--field-selector=spec.nodeName=node-1", "--wait=false")
			admin.must(err)
			// A kubelet that has not heard of a deletion would never stop the pod.
			for _, pod := range pods {
				admin.await(admin.kubeletStops(pod))
			}
			admin.stop(lab.APIServer)
			for _, s := range sets {
				s.await(s.refuses(s.Nodes[0], s.proxy.Port))
			}
			admin.must(admin.Start(admin.ctx, lab.APIServer))
		},
		func() {})
	for _, s := range sets {
		s.startDeletion()
	}
}

func (s *space) kubeletStops(pod corev1.Pod) func(context.Context) error {
	return func(ctx context.Context) error {
		var events corev1.EventList
		err := s.List(ctx, &events, client.InNamespace(pod.Namespace), client.MatchingFields{"involvedObject.uid": string(pod.UID), "reason": "Killing"})
		if err == nil && len(events.Items) == 0 {
			err = fmt.Errorf("the kubelet has yet to stop %s", pod.Name)
		}
		return err
	}
}

// preemptAll starts a pod of high priority that asks for all of a node's processor time that it can get.
func (s *space) preemptAll(name string) {
	s.t.Helper()
	s.kubectl("create", "priorityclass", s.Namespace, "--value=1000000")
	s.undoLater("delete", "priorityclass", s.Namespace)
	pod := s.idlePod("preemptor", name, corev1.ResourceList{corev1.ResourceCPU: s.freeCPU(name, lab.ManagerNamespace)})
	pod.Spec.PriorityClassName = s.Namespace
	s.must(s.Create(s.ctx, pod))
}

// freeCPU returns what is left of a node's CPU beside the pods of a namespace, or of all.
func (s *space) freeCPU(name, namespace string) resource.Quantity {
	s.t.Helper()
	node, pods := &corev1.Node{Name: name}, &corev1.PodList{}
	s.must(errors.Join(s.Refresh(s.ctx, node), s.List(s.ctx, pods, client.InNamespace(namespace), client.MatchingFields{"spec.nodeName": name})))
	free := *node.Status.Allocatable.Cpu()
	for _, pod := range pods.Items {
		free.Sub(*pod.Spec.Containers[0].Resources.Requests.Cpu())
	}
	return free
}

// idlePod only takes room on a node. It is not yet created.
func (s *space) idlePod(name, node string, resources corev1.ResourceList) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: s.Named(name), Spec: corev1.PodSpec{
		DNSPolicy: corev1.DNSDefault, TerminationGracePeriodSeconds: new(int64(1)),
		Affinity: &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node}}}}},
		}}},
		Containers: []corev1.Container{{Name: "idle", Image: "lab.test/pause:1", Resources: corev1.ResourceRequirements{Limits: resources}}},
	}}
}

func (s *space) scaleManagers(replicas int) {
	s.t.Helper()
	s.kubectl("scale", "deployment", lab.ManagerName, "--namespace", lab.ManagerNamespace, fmt.Sprint("--replicas=", replicas))
	if replicas == 0 {
		s.kubectl("wait", "--for=delete", "pods", "--all", "--namespace", lab.ManagerNamespace, "--timeout", patience.String())
	}
	s.must(s.AwaitManager(s.ctx))
}

// refuses is the condition that a node no longer answers on a port.
func (s *space) refuses(node lab.Node, port int32) func(context.Context) error {
	return func(ctx context.Context) error {
		if node.Accepts(ctx, port) {
			return fmt.Errorf("%s still accepts on port %d", node.Name, port)
		}
		return nil
	}
}

func TestOldPodServesUntilKubeProxyHasLetGoOfIt(t *testing.T) {
	s := exclusive(t)
	traffic := s.deployBehindNodePort("")
	s.stop(lab.KubeProxy("node-1"))
	old := s.podOn("node-1")

	s.startRollout()
	s.await(s.terminating(&old))
	s.hold(8*time.Second, func(ctx context.Context) error { return s.Refresh(ctx, &old) })
	s.must(s.Start(s.ctx, lab.KubeProxy("node-1")))
	s.finishRollout()

	traffic.requireNoLoss(6)
}

func TestDrainOfASetWithNoSignalEnds(t *testing.T) {
	s := exclusive(t)
	s.undoLater("uncordon", "node-1")
	s.healthPort = 0
	s.deploy("")

	s.must(s.drain("node-1"))

	// Cluster API goes on evicting for as long as it finds a pod.
	s.hold(4*time.Second, func(context.Context) error {
		if pods := s.pods(); len(pods) != len(s.Nodes)-1 {
			return fmt.Errorf("there are %d pods", len(pods))
		}
		return nil
	})
	s.kubectl("uncordon", "node-1")
	s.await(s.runsOn("v1", s.Nodes))
}
