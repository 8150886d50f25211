//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mumoshu/ingress-daemonset-controller/test/lab"
)

// No autoscaler runs here. The test leaves the marks that they leave, and looks at pods as Karpenter does.
func TestAutoscalerSeesDaemonsAndOnlyADeadlineDetaches(t *testing.T) {
	s := exclusive(t)
	s.undoLater("label", "nodes", "--all", "karpenter.sh/nodepool-")
	s.kubectl("label", "nodes", "--all", "karpenter.sh/nodepool=edge")
	s.deploy("")
	daemons := func(context.Context) error {
		for _, pod := range s.pods() {
			if !slices.ContainsFunc(pod.OwnerReferences, func(o metav1.OwnerReference) bool { return o.Kind == "DaemonSet" }) || metav1.GetControllerOf(&pod).Kind != "ReplicaSet" {
				return fmt.Errorf("pod %s is owned by %v", pod.Name, pod.OwnerReferences)
			}
		}
		return nil
	}
	s.await(daemons)
	lb := s.haproxy(lab.HAProxyConfig{})
	traffic := s.send(lb)

	const deadline = "aws-node-termination-handler/spot-itn"
	s.undoLater("taint", "nodes", "node-3", "node-4", "karpenter.sh/disrupted-")
	s.kubectl("taint", "nodes", "node-3", "node-4", "karpenter.sh/disrupted:NoSchedule")
	s.kubectl("taint", "nodes", "node-1", "node-2", deadline+":NoSchedule")
	s.await(s.runsOn("v1", s.Nodes[2:]))
	s.hold(time.Second, lab.Serves(lb, s.Nodes[2:]))
	s.kubectl("taint", "nodes", "node-1", "node-2", deadline+"-")

	s.await(lab.Serves(lb, s.Nodes))
	s.await(daemons)
	traffic.requireNoLoss(4)
}
