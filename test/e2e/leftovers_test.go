//go:build e2e

package e2e

import (
	"context"
	"flag"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/test/lab"
)

var reapplyTries = flag.Int("reapply.tries", 5, "how often a set is deleted and at once applied again")

func TestPodThatAFinalizerKeepsDoesNotHangARollout(t *testing.T) {
	t.Parallel()
	for _, network := range []lab.Network{lab.HostNetwork, lab.HostPort} {
		t.Run(string(network), func(t *testing.T) {
			s := small(t)
			s.proxy.Network = network
			s.deploy("progressDeadlineSeconds: 60\n" + threeAtOnce)
			lb := s.haproxy(lab.HAProxyConfig{})
			traffic := s.send(lb)
			// One has finished before the rollout, as after a reboot. The other will when it is replaced.
			finished, running := s.podOn("node-1"), s.podOn("node-2")
			for _, pod := range []corev1.Pod{finished, running} {
				s.kubectl("patch", "pod", pod.Name, "--patch", `{"metadata": {"finalizers": ["lab.test/kept"]}}`)
				s.undoLater("patch", "pod", pod.Name, "--namespace", s.Namespace, "--patch", `{"metadata": {"finalizers": null}}`)
			}
			s.kubectl("patch", "pod", finished.Name, "--patch", `{"spec": {"activeDeadlineSeconds": 1}}`)
			s.kubectl("wait", "pod/"+finished.Name, "--for=jsonpath={.status.phase}=Failed", "--timeout", patience.String())
			s.awaitRecovery(lb, "v1")

			s.roll()

			traffic.requireNoLoss(1)
		})
	}
}

func TestCheckersStartAfterASetIsDeletedAndAppliedAgainAtOnce(t *testing.T) {
	s := parallel(t)
	// With a timer, deleting the set need not wait for a prober to show up.
	s.deploy("loadBalancer: {minDetachSeconds: 1}")
	for try := range *reapplyTries {
		s.must(s.Delete(s.ctx, s.set))
		s.must(wait.PollUntilContextTimeout(s.ctx, 5*time.Millisecond, patience, true, func(ctx context.Context) (bool, error) {
			err := s.Refresh(ctx, s.set)
			return err != nil, client.IgnoreNotFound(err)
		}))
		s.set = s.Set(s.proxy, s.healthPort)
		s.set.Spec.LoadBalancer.MinDetachSeconds = 1
		s.must(s.Create(s.ctx, s.set))
		s.await(s.RolledOut(s.set))
		require.NoError(t, s.RolledOut(&appsv1.DaemonSet{ObjectMeta: s.Named("edge-healthchecker")})(s.ctx), "try %d", try+1)
	}
}

func TestSetThatOutlivedAnUninstallIsDetachedBeforeItsPodsGo(t *testing.T) {
	s := exclusive(t).onThreeNodes()
	s.deploy("")
	lb := s.haproxy(lab.HAProxyConfig{Inter: time.Second})
	traffic, pods := s.send(lb), s.pods()

	_, err := s.Kubectl(s.ctx, "delete", "--filename", s.released("install.yaml"), "--wait=false")
	s.must(err)
	s.kubectl("wait", "--for=delete", "namespace/"+lab.ManagerNamespace, "--timeout", patience.String())
	traffic.requireNoLoss(3)
	// The set's CRD goes when the set does, which leaves a cluster that needs one more install.
	t.Cleanup(func() {
		s.kubectl("wait", "--for=delete", "crd/ingressdaemonsets."+v1alpha1.Group, "--timeout", patience.String())
		s.must(s.Install(s.ctx))
	})
	s.must(s.StartUpgrade(s.ctx))

	s.await(func(ctx context.Context) error {
		left := s.pods()
		serving, err := lb.Serving(ctx)
		s.must(err)
		for _, node := range serving {
			require.True(t, slices.ContainsFunc(left, func(pod corev1.Pod) bool { return pod.Spec.NodeName == node && lab.IsReady(pod) }),
				"the pod of %s is going while the load balancer sends to it", node)
		}
		return s.gone(pods)(ctx)
	})
}
