package integration

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

func TestKstatusFollowsASetThroughItsLife(t *testing.T) {
	s := parallel(t, 1)
	set := s.manifest("edge")
	read := func(set *unstructured.Unstructured) kstatus.Status {
		result, err := kstatus.Compute(set)
		require.NoError(t, err)
		return result.Status
	}
	now := func() kstatus.Status {
		require.NoError(t, s.tenant.Get(s.ctx, client.ObjectKeyFromObject(set), set))
		return read(set)
	}

	require.NoError(t, s.tenant.Create(s.ctx, set))
	assert.Equal(t, kstatus.InProgressStatus, read(set), "before the manager has seen it")
	s.awaitReady("edge")
	assert.Equal(t, kstatus.CurrentStatus, now())

	require.NoError(t, s.tenant.Patch(s.ctx, set, client.RawPatch(types.MergePatchType, s.specPatch(noFloor))))
	assert.Equal(t, kstatus.InProgressStatus, read(set), "before the manager has seen an edit")

	s.edit("edge", `template: {spec: {containers: [{name: proxy, image: "`+crashingImage+`"}]}}`)
	s.awaitStall("edge", v1alpha1.ReasonRevisionFailed)
	assert.Equal(t, kstatus.FailedStatus, now())
	s.await("edge", "rolled back", func(status *v1alpha1.IngressDaemonSetStatus) bool { return len(status.Nodes) == 0 })
	assert.Equal(t, kstatus.FailedStatus, now(), "a rollback is no success")
	assert.Equal(t, []string{"proxy:1"}, s.images("edge"))

	s.edit("edge", annotating)
	s.edit("edge", awaitingTimestamp)
	s.edit("edge", nextImage)
	s.awaitGate("edge", v1alpha1.GateTimestamp, "")
	assert.Equal(t, kstatus.InProgressStatus, now(), "in mid-rollout")
	confirmDetach(s, s.nodes[0])
	s.awaitReady("edge")
	assert.Equal(t, kstatus.CurrentStatus, now())
}

func TestKubectlWaitReturnsWhenTheRolloutHasEnded(t *testing.T) {
	s := parallel(t, 2)
	s.deploy("edge")
	s.edit("edge", nextImage)

	done := make(chan error, 1)
	go func() {
		_, err := cluster.kubectl("", "--namespace="+s.namespace, "wait", "--for=condition=Ready", "--timeout="+patience.String(), "ids/edge")
		done <- err
	}()
	s.eventually(func() error {
		if len(done) == 0 {
			return errors.New("kubectl still waits")
		}
		return nil
	})
	require.NoError(t, <-done)
	assert.Equal(t, []string{"proxy:2", "proxy:2"}, s.images("edge"))
}

func TestKubectlGetShowsHowFarASetHasCome(t *testing.T) {
	s := parallel(t, 2)
	s.deploy("edge", checking)
	table := func(kind string) (header, first []string) {
		lines := strings.Split(s.kubectl("get", kind), "\n")
		return strings.Fields(lines[0]), strings.Fields(lines[1])
	}

	header, row := table("ids")
	assert.Equal(t, []string{"NAME", "DESIRED", "UPDATED", "SERVING", "PHASE", "AGE", "STATUS"}, header)
	assert.Equal(t, []string{"edge", "2", "2", "2", "Healthy"}, row[:5])
	assert.Contains(t, strings.Join(row, " "), "2 of 2 nodes serve")

	header, row = table("ingressnodes")
	assert.Equal(t, []string{"NAME", "NODE", "ATTACHED", "VERDICT", "PROBERS", "TRAFFIC", "AGE"}, header)
	assert.Equal(t, []string{"edge." + s.nodes[0], s.nodes[0], "true", "Serving"}, row[:4])
}

func TestKubectlExplainDescribesEveryField(t *testing.T) {
	s := parallel(t, 0)
	for path, text := range map[string]string{
		"ids.spec":                              "kubectl explain pod.spec",
		"ids.spec.updateStrategy.rollingUpdate": "How many nodes may be out",
		"ids.spec.loadBalancer":                 "Who counts as a prober",
		"ingressnodes.status":                   "What the checker answers",
	} {
		explained := strings.Join(strings.Fields(s.kubectl("explain", path)), " ")
		assert.Contains(t, explained, text)
		assert.NotContains(t, explained, "<no description>", path)
		assert.NotContains(t, explained, "+kubebuilder", path)
	}
}
