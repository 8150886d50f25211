package rollout_test

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model/modeltest"
	"github.com/mumoshu/ingress-daemonset-controller/internal/render"
	"github.com/mumoshu/ingress-daemonset-controller/internal/rollout"
)

// BenchmarkPass times all that a pass computes between reading the cache and writing: arranging the objects, planning,
// and rendering every node.
func BenchmarkPass(b *testing.B) {
	for _, state := range []string{"rest", "rollout"} {
		for _, nodes := range []int{500, 1000, 5000} {
			b.Run(fmt.Sprintf("%s/%d", state, nodes), func(b *testing.B) {
				objects := modeltest.Settled(nodes)
				if state == "rollout" {
					objects.Set.Spec.Template.Spec.Containers[0].Args = []string{"changed"}
					objects.Set.Spec.UpdateStrategy.RollingUpdate.MaxUnavailableNodes = new(intstr.FromString("10%"))
					objects.Set.Status = rollout.Plan(model.New(objects, model.Policy{}), modeltest.Now).Status
				}
				b.ReportAllocs()
				for b.Loop() {
					snapshot := model.New(objects, model.Policy{})
					decision := rollout.Plan(snapshot, modeltest.Now)
					for i := range decision.Intents {
						render.Node(snapshot, &decision.Intents[i])
					}
				}
			})
		}
	}
}
