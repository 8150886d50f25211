//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/test/lab"
)

// release moves the set to a revision of the proxy, after an edit of its pod.
func (s *workload) release(revision string, edit func(*corev1.PodSpec)) {
	s.t.Helper()
	template := s.proxy.Template(revision)
	edit(&template.Spec)
	s.must(s.Edit(s.ctx, s.set, func() { s.set.Spec.Template = template }))
}

// awaitRollback waits until every node serves v1 again, and requires that just one had its pod replaced, which it names.
func (s *workload) awaitRollback(lb lab.Balancer, before []corev1.Pod) string {
	s.t.Helper()
	s.await(s.runsOn("v1", s.Nodes))
	s.await(lab.Serves(lb, s.Nodes))
	var replaced []string
	for _, pod := range before {
		if s.untouched([]corev1.Pod{pod})(s.ctx) != nil {
			replaced = append(replaced, pod.Spec.NodeName)
		}
	}
	require.Len(s.t, replaced, 1, "nodes whose pod was replaced")
	s.must(s.Refresh(s.ctx, s.set))
	assert.Equal(s.t, s.set.Status.UpdateRevision, s.set.Status.FailedRevision)
	assert.Equal(s.t, s.set.Generation, s.set.Status.Failure.Generation, "a rollback never edits the spec")
	return replaced[0]
}

func TestBadReleasesStopAndAGoodOneIsPulledAheadZoneByZone(t *testing.T) {
	s := parallel(t)
	registry, err := s.StartRegistry(s.ctx)
	s.must(err)
	s.deploy("")
	lb := s.haproxy(lab.HAProxyConfig{})

	s.step("a missing image takes no node out", func() {
		traffic, untouched := s.send(lb), s.untouched(s.pods())

		s.release("v2", func(pod *corev1.PodSpec) { pod.Containers[0].Image = registry.Image("missing") })

		s.awaitReason(v1alpha1.ReasonImagePullFailed)
		assert.Contains(s.t, s.awaitStall(), registry.Image("missing"))
		s.hold(3*time.Second, untouched)
		traffic.requireNoLoss(6)
	})

	s.step("a crashing one takes one out, which comes back on the old revision", func() {
		traffic, before := s.send(lb), s.pods()

		s.release("v2", func(pod *corev1.PodSpec) { pod.Containers[0].Command = []string{"false"} })

		s.awaitReason(v1alpha1.ReasonRevisionFailed)
		message := s.awaitStall()
		assert.Contains(s.t, message, s.awaitRollback(lb, before))
		traffic.requireNoLoss(5)
	})

	s.step("a good one is on each node before it leaves, and zones go in order", func() {
		// Longer than a detach takes, so that a node that did not wait for its images would leave without them.
		const pullTime = 4 * time.Second
		proxy, err := registry.Publish("v2", pullTime)
		s.must(err)
		sidecar, err := registry.PublishShellless("sidecar", pullTime)
		s.must(err)
		// The budget has room for a node of the next zone, so only the order of zones holds that one back.
		s.patch("updateStrategy: {rollingUpdate: {maxUnavailableNodes: 3, topologyKey: " + corev1.LabelTopologyZone + "}}")
		traffic, absences := s.send(lb), lab.WatchAbsences(t.Context(), lb, s.Nodes)

		s.release("v2", func(pod *corev1.PodSpec) {
			pod.Containers[0].Image = proxy
			pod.Containers = append(pod.Containers, corev1.Container{Name: "sidecar", Image: sidecar})
			// The sidecar ignores SIGTERM.
			pod.TerminationGracePeriodSeconds = new(int64(1))
		})
		s.finishRollout()

		traffic.requireNoLoss(4)
		away := absences()
		require.Len(s.t, away, len(s.Nodes), "nodes that left the load balancer")
		for _, image := range []string{proxy, sidecar} {
			pulls := registry.Pulls(image)
			assert.Len(s.t, pulls, len(s.Nodes), "pulls of %s", image)
			for _, pull := range pulls {
				assert.True(s.t, pull.Finished.Before(away[pull.Node].Left), "%s had %s before it left", pull.Node, image)
			}
		}
		zones := zones(s)
		require.Len(s.t, zones, 3)
		for i, zone := range zones[1:] {
			for _, later := range zone {
				for _, earlier := range zones[i] {
					assert.True(s.t, away[earlier].Returned.Before(away[later].Left), "%s was back before %s left", earlier, later)
				}
			}
		}
	})
}

// zones lists each zone's nodes, in the order of the zones' names.
func zones(s *scenario) (zones [][]string) {
	s.t.Helper()
	names := strings.Fields(s.kubectl("get", "nodes", `--output=jsonpath={.items[*].metadata.labels.topology\.kubernetes\.io/zone}`))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		zones = append(zones, strings.Fields(
			s.kubectl("get", "nodes", "--selector", corev1.LabelTopologyZone+"="+name, "--output=jsonpath={.items[*].metadata.name}")))
	}
	return zones
}

func TestPrometheusRollsBackACanaryThatIsReadyButWrong(t *testing.T) {
	s := parallel(t)
	s.proxy.MetricsPort = s.Port()
	// A scrape of the test path fails with its status, so a node's `up` is its verdict. The window lets the verdict on
	// a good canary outlast one slow scrape.
	s.deploy(`
updateStrategy:
  rollingUpdate:
    maxUnavailableNodes: 3
    canary:
      bakeSeconds: 8
      checks: [{name: self-test, query: '1 - max_over_time(up{node=~"$nodes", instance=~"$nodeIPs:.*"}[3s])', max: "0"}]`)
	config := "scrape_configs:\n- job_name: self-test\n  metrics_path: " + lab.SelfTestPath + "\n  static_configs:\n"
	for _, node := range s.Nodes {
		config += fmt.Sprintf("  - {targets: ['%s:%d'], labels: {node: %s}}\n", node.IPv4, s.proxy.MetricsPort, node.Name)
	}
	prometheus, err := s.StartPrometheus(s.ctx, config)
	s.must(err)
	s.await(func(ctx context.Context) error {
		up, err := prometheus.Query(ctx, "up == 1")
		if err == nil && len(up) != len(s.Nodes) {
			err = fmt.Errorf("only %d nodes pass their self-test", len(up))
		}
		return err
	})
	lb := s.haproxy(lab.HAProxyConfig{})

	s.step("a canary that answers 500 goes back", func() {
		traffic, before := s.send(lb), s.pods()

		s.proxy.FailsSelfTest = true
		s.startRollout()

		s.awaitReason(v1alpha1.ReasonRevisionFailed)
		message := s.awaitStall()
		canary := s.awaitRollback(lb, before)
		assert.Contains(s.t, message, "failed its canary on "+canary+": check self-test gave 1")
		assert.Contains(s.t, traffic.load.Report().Answers, canary+" v2", "the canary served")
		traffic.requireNoLoss(5)
	})

	s.step("the same check passes a sound one", func() {
		traffic := s.send(lb)

		s.proxy.FailsSelfTest = false
		s.roll()

		traffic.requireNoLoss(3)
	})
}
