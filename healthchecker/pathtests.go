package healthchecker

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/pathtest"
)

// pathTests sends the test connections for other nodes' handovers. It belongs to the checker's loop.
type pathTests map[types.UID]*pathTest

type pathTest struct {
	cancel context.CancelFunc
	sent   atomic.Bool
}

// follow starts and ends tests as the spec asks, and returns those that have been sent in full.
func (p pathTests) follow(ctx context.Context, asked []v1alpha1.PathTest, changed signal) (sent []types.UID) {
	maps.DeleteFunc(p, func(standIn types.UID, test *pathTest) bool {
		ended := !slices.ContainsFunc(asked, func(ask v1alpha1.PathTest) bool { return ask.StandIn == standIn })
		if ended {
			test.cancel()
		}
		return ended
	})
	for _, ask := range asked {
		if p[ask.StandIn] == nil {
			p[ask.StandIn] = startPathTest(ctx, ask.Targets, changed)
		} else if p[ask.StandIn].sent.Load() {
			sent = append(sent, ask.StandIn)
		}
	}
	return sent
}

func startPathTest(ctx context.Context, targets []v1alpha1.Endpoint, changed signal) *pathTest {
	ctx, cancel := context.WithCancel(ctx)
	test := &pathTest{cancel: cancel}
	go func() {
		for range v1alpha1.PathTestRounds {
			pathtest.Send(ctx, targets)
		}
		test.sent.Store(true)
		changed.raise()
	}()
	return test
}
