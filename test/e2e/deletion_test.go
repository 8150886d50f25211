//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/test/lab"
)

// Argo CD prunes this way. A second set behind the same load balancer is there to take the traffic.
func TestForegroundDeletionDetachesFirst(t *testing.T) {
	s := parallel(t)
	pool := s.labelPools()
	prune := func() {
		s.kubectl("delete", "ingressdaemonset", s.set.Name, "--cascade=foreground", "--timeout", patience.String())
	}
	// Until the garbage collector has discovered sets it would leave the children alone by itself, and prove nothing.
	s.proxy.Name = "empty"
	s.create("nodeSelector: {" + pool + ": none}")
	prune()
	s.proxy.Name = "staying"
	s.deploy("nodeSelector: {" + pool + ": new}")
	s.proxy.Name = "pruned"
	s.deploy("nodeSelector: {" + pool + ": old}")
	children := v1alpha1.SetLabel + "=pruned"
	s.await(heldFromGarbageCollector(s, children))
	lb := s.haproxy(lab.HAProxyConfig{Check: lab.StateCheck})
	traffic := s.send(lb)

	prune()

	s.await(lab.Serves(lb, s.Nodes[3:]))
	traffic.requireNoLoss(3)
	s.await(func(ctx context.Context) error {
		left, err := s.Kubectl(ctx, "get", "all,controllerrevisions,pdb,ingressnodes,serviceaccounts,roles,rolebindings",
			"--namespace", s.Namespace, "--selector", children, "--output=name")
		if err == nil && left != "" {
			err = fmt.Errorf("left behind: %s", left)
		}
		return err
	})
}

// heldFromGarbageCollector is the condition that the deletion policy is in force. It is not for a while after an
// install or a restart of the API server, and other tests do both.
func heldFromGarbageCollector(s *scenario, selector string) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := s.Kubectl(ctx, "delete", "daemonsets", "--namespace", s.Namespace, "--selector", selector,
			"--dry-run=server", "--as=system:kube-controller-manager", "--as-group=system:masters")
		if err != nil && strings.Contains(err.Error(), "ingress-daemonset-deletion") {
			return nil
		}
		return errors.Join(errors.New("the deletion policy is not in force"), err)
	}
}
