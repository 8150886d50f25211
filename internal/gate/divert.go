package gate

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// Divert must pass in the same reconcile that touches the pod of a node which stays in its load balancer (promise 1).
var Divert = Sequence{
	steps: []step{
		{check: checkerAnswered, harmless: true},
		{check: clientsDiverted, milestone: func(t *v1alpha1.Times) **metav1.MicroTime { return &t.Dropped }},
		{check: roomReserved, harmless: true},
		{check: connectionsEnded},
	},
	timeout: func(n Node, _ time.Time) time.Time { return n.Entry.Times.Started.Add(n.LoadBalancer.DetachTimeout()) },
}

func clientsDiverted(n Node, _ time.Time) *Wait {
	if n.Diversion != nil && n.Diversion.State == v1alpha1.DiversionDiverted {
		return nil
	}
	return waiting(v1alpha1.GateDiversion, "new connections are being diverted to the stand-in")
}
