//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mumoshu/ingress-daemonset-controller/test/lab"
)

func TestAnnotationAndTimestampNeedNoChecker(t *testing.T) {
	s := parallel(t)
	request, done := "lab.test/detach-"+s.Namespace, "lab.test/detached-"+s.Namespace
	s.healthPort = 0
	s.deploy(fmt.Sprintf(`
updateStrategy:
  rollingUpdate:
    annotateDeploymentToDetach: {key: %[1]s}
    annotateNodeToDetach: {key: %[1]s, gracePeriodSeconds: 1}
    waitForDetachmentByAnnotatedTimestamp: {key: %[2]s, format: RFC3339, gracePeriodSeconds: 1}`, request, done))
	lb := s.haproxy(lab.HAProxyConfig{Check: lab.NoCheck})
	runDetacher(s, lb, request, done)

	s.rollUnderTraffic(lb)

	assert.Empty(t, s.kubectl("get", "daemonsets", "--output=name"), "checkers")
	assert.NotContains(t, s.kubectl("get", "nodes,deployments", "--output=jsonpath={.items[*].metadata.annotations}"), request)
}

// runDetacher plays an outside controller until the test ends. A while after a node gets the request annotation, it
// takes the node out of the load balancer and writes down when. Once the annotation goes, it puts the node back.
func runDetacher(s *scenario, lb *lab.HAProxy, request, done string) {
	// Longer than both grace periods together, so that only the timestamp can keep the pods from going too soon.
	const delay = 3 * time.Second

	step := func(ctx context.Context, node *corev1.Node) error {
		_, requested := node.Annotations[request]
		if _, detached := node.Annotations[done]; requested == detached {
			return nil
		}
		state := "ready"
		if requested {
			state = "maint"
			time.Sleep(delay)
		}
		if _, err := lb.Command(ctx, fmt.Sprintf("set server %s/%s state %s", lab.HAProxyBackend, node.Name, state)); err != nil {
			return err
		}
		return s.Edit(ctx, node, func() {
			delete(node.Annotations, done)
			if requested {
				metav1.SetMetaDataAnnotation(&node.ObjectMeta, done, time.Now().Format(time.RFC3339))
			}
		})
	}

	// The detacher outlasts the set, whose deletion waits for it too.
	ctx, stop := context.WithCancel(s.ctx)
	var running sync.WaitGroup
	for _, name := range lab.Names(s.Nodes) {
		running.Go(func() {
			err := lab.Hold(ctx, 3*patience, func(ctx context.Context) error {
				node := &corev1.Node{Name: name}
				if err := s.Refresh(ctx, node); err != nil {
					return err
				}
				return step(ctx, node)
			})
			assert.ErrorIs(s.t, err, context.Canceled, "the detacher of %s", name)
		})
	}
	s.undoLater("annotate", "nodes", "--all", done+"-")
	s.t.Cleanup(func() {
		assert.NoError(s.t, s.DeleteSets(s.ctx))
		stop()
		running.Wait()
	})
}
