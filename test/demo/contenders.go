package main

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/test/lab"
)

// contender is one way to run the proxy and to update it.
type contender struct {
	name, about string
	describe    func(*lab.Space, lab.Nginx) rollout
}

// rollout is a workload and the change that is made to it.
type rollout struct {
	workload client.Object
	// check says how HAProxy probes the nodes.
	check  lab.HAProxyConfig
	update func()
	ended  func(context.Context) error
}

var contenders = []contender{
	{"Stock DaemonSet", "It stops each proxy while HAProxy still sends to it.", stockDaemonSet},
	{"Tuned DaemonSet", "Each proxy fails its health check and sleeps 6.2 s before it stops.", tunedDaemonSet},
	{"Set, by detach", "Each node leaves HAProxy, is updated, and returns.", detach},
	{"Set, by handover", "A second pod takes each node's connections, so no node leaves HAProxy.", handover},
	{"Set, bad revision", "The new pods are Ready and fail the set's own check, so no client meets one.", badRevision},
}

func stockDaemonSet(space *lab.Space, proxy lab.Nginx) rollout {
	daemonSet := space.DaemonSet(proxy)
	return rollout{
		workload: daemonSet, check: lab.HAProxyConfig{CheckPort: proxy.Port},
		update: func() { daemonSet.Spec.Template = proxy.Template("v2") }, ended: space.RolledOut(daemonSet),
	}
}

func tunedDaemonSet(space *lab.Space, proxy lab.Nginx) rollout {
	// The shortest sleep that outlasts HAProxy's three failed probes.
	sleeper, healthPort := lab.Sleeper{Sleep: 3*checkInterval + 200*time.Millisecond}, space.Port()
	proxy.Edit = func(pod *corev1.PodSpec) { sleeper.TuneNginx(pod, healthPort) }
	tuned := stockDaemonSet(space, proxy)
	tuned.check.CheckPort = healthPort
	return tuned
}

func detach(space *lab.Space, proxy lab.Nginx) rollout {
	return rollSet(space, space.Set(proxy, space.Port()), proxy)
}

func handover(space *lab.Space, proxy lab.Nginx) rollout {
	return rollSet(space, setThatHandsOver(space, proxy), proxy)
}

func badRevision(space *lab.Space, proxy lab.Nginx) rollout {
	proxy.MetricsPort = space.Port()
	set := setThatHandsOver(space, proxy)
	set.Spec.Verify = []v1alpha1.VerifyRequest{{Port: proxy.MetricsPort, Path: lab.SelfTestPath}}
	proxy.FailsSelfTest = true
	bad := rollSet(space, set, proxy)
	bad.ended = func(ctx context.Context) error {
		err := space.Refresh(ctx, set)
		if err == nil && !meta.IsStatusConditionTrue(set.Status.Conditions, v1alpha1.ConditionStalled) {
			err = errors.New("the revision has not been stopped")
		}
		return err
	}
	return bad
}

func setThatHandsOver(space *lab.Space, proxy lab.Nginx) *v1alpha1.IngressDaemonSet {
	set := space.Set(proxy, space.Port())
	rolling := &set.Spec.UpdateStrategy.RollingUpdate
	rolling.MaxDegradedNodes, rolling.Handover = new(intstr.FromInt32(1)), v1alpha1.HandoverHostNetwork
	return set
}

func rollSet(space *lab.Space, set *v1alpha1.IngressDaemonSet, next lab.Nginx) rollout {
	return rollout{
		workload: set, check: lab.HAProxyConfig{Check: lab.StateCheck, CheckPort: set.Spec.HealthCheckNodePorts[0]},
		update: func() { set.Spec.Template = next.Template("v2") }, ended: space.RolledOut(set),
	}
}
