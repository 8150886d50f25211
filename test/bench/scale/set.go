//go:build bench

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/prometheus/procfs"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/test/lab"
)

const metricsAddress = "127.0.0.1:8443"

// runningSet is a set, and the real manager that runs it.
type runningSet struct {
	*cluster
	network lab.Network
	spec    v1alpha1.IngressDaemonSetSpec
	set     *v1alpha1.IngressDaemonSet
	manager *os.Process
	// daemonSet, if the set has a workloadRef, gets the templates.
	daemonSet *appsv1.DaemonSet
}

func inPlaceScenario(c *cluster) (step, map[string]step) {
	s := &runningSet{cluster: c, network: lab.PodNetwork}
	s.spec.UpdateStrategy.RollingUpdate.MaxDegradedNodes = new(intstr.FromString(budget))
	create, steps := s.steps()
	return inTurn(s.install, create), steps
}

// keptScenario rolls the user's DaemonSet with no signal, which accepts the gap that a DaemonSet leaves too.
func keptScenario(c *cluster) (step, map[string]step) {
	s := &runningSet{cluster: c, network: lab.HostNetwork, spec: v1alpha1.IngressDaemonSetSpec{WorkloadRef: &workloadRef}}
	rolling := &s.spec.UpdateStrategy.RollingUpdate
	rolling.MaxUnavailableNodes, rolling.MaxUnavailablePodsPerNodes = new(intstr.FromString(budget)), new(intstr.FromInt32(1))
	create, steps := s.steps()
	return inTurn(s.install, create), steps
}

var workloadRef = v1alpha1.WorkloadRef{APIVersion: "apps/v1", Kind: "DaemonSet", Name: proxyName}

func detachScenario(c *cluster) (step, map[string]step) { return detaching(c, nil) }

func keptDetachScenario(c *cluster) (step, map[string]step) { return detaching(c, &workloadRef) }

func detaching(c *cluster, ref *v1alpha1.WorkloadRef) (step, map[string]step) {
	s := &runningSet{cluster: c, network: lab.HostNetwork, spec: v1alpha1.IngressDaemonSetSpec{WorkloadRef: ref}}
	s.spec.UpdateStrategy.RollingUpdate.MaxUnavailableNodes = new(intstr.FromString(budget))
	s.spec.HealthCheckNodePorts = []int32{healthPort}
	edge := &edge{cluster: c}
	create, steps := s.steps(edge.allServe)
	for _, name := range []string{"roll", "slow", "fail"} {
		if steps[name] != nil {
			steps[name] = inTurn(edge.resetAccount, steps[name], edge.printAccount)
		}
	}
	return inTurn(s.install, edge.start, create), steps
}

func inTurn(steps ...step) step {
	return func(ctx context.Context) error {
		for _, take := range steps {
			if err := take(ctx); err != nil {
				return err
			}
		}
		return nil
	}
}

func (s *runningSet) steps(finished ...func(context.Context) error) (step, map[string]step) {
	create, steps := s.rollouts(s.network, s.apply, append(finished, s.ready)...)
	steps["fail"], steps["rest"], steps["plugin"], steps["memory"], steps["crowd"] = s.fail, s.rest, s.plugin, s.memory, s.crowd
	if s.spec.WorkloadRef != nil {
		delete(steps, "fail") // These two give the set a template.
		delete(steps, "plugin")
	}
	return create, steps
}

func (s *runningSet) ready(ctx context.Context) error { return s.RolledOut(s.set)(ctx) }

func (s *runningSet) install(ctx context.Context) error {
	if _, err := s.Kubectl(ctx, "create", "--kustomize", checkoutFile("config/crd")); err != nil {
		return err
	}
	if err := s.AwaitCRDs(ctx); err != nil {
		return err
	}
	return s.startManager(ctx)
}

// startManager runs the manager beside the control plane, since kwok runs no container.
func (s *runningSet) startManager(ctx context.Context) (err error) {
	s.manager, err = s.launch(ctx, built("ingress-daemonset-controller"), "manager", "--checker-image=lab.test/checker:1",
		"--leader-elect=false", "--webhook-port=0", "--health-address=0", "--metrics-address="+metricsAddress)
	if err != nil {
		return err
	}
	return lab.Await(ctx, time.Minute, func(ctx context.Context) error {
		_, err := s.reconciles(ctx)
		return err
	})
}

func (s *runningSet) reconciles(ctx context.Context) (float64, error) {
	// The manager makes up its certificate as it starts.
	manager := &rest.Config{Host: "https://" + metricsAddress, BearerToken: s.config.BearerToken, Insecure: true}
	counts, err := scrape(ctx, manager, "controller_runtime_reconcile_total", func(map[string]string) string { return "all" })
	return counts.total(), err
}

func (s *runningSet) apply(ctx context.Context, template corev1.PodTemplateSpec) error {
	switch {
	case s.daemonSet != nil:
		return s.Edit(ctx, s.daemonSet, func() { s.daemonSet.Spec.Template = template })
	case s.spec.WorkloadRef != nil:
		s.daemonSet = s.DaemonSet(lab.Nginx{Name: proxyName})
		s.daemonSet.Spec.Template, s.daemonSet.Spec.UpdateStrategy.Type = template, appsv1.OnDeleteDaemonSetStrategyType
		if err := s.Create(ctx, s.daemonSet); err != nil {
			return err
		}
	default:
		s.spec.Template = template
	}
	if s.set != nil {
		return s.Edit(ctx, s.set, func() { s.set.Spec = *s.spec.DeepCopy() })
	}
	s.set = &v1alpha1.IngressDaemonSet{ObjectMeta: s.Named(proxyName), Spec: *s.spec.DeepCopy()}
	return s.Create(ctx, s.set)
}

// fail rolls to pods that crash, and times the way back to the last good revision. It then restores the spec.
func (s *runningSet) fail(ctx context.Context) error {
	good := *s.spec.DeepCopy()
	bad, template := s.template(s.network, failing)
	s.spec.ProgressDeadlineSeconds = new(int32(10))
	apply := func(ctx context.Context) error { return s.apply(ctx, template) }
	rolledBack := func(ctx context.Context) error {
		err := s.Refresh(ctx, s.set)
		if status := s.set.Status; err == nil && (status.FailedRevision == "" || len(status.Nodes) > 0) {
			err = fmt.Errorf("the set has not rolled back: %d nodes are in flight", len(status.Nodes))
		}
		return err
	}
	goodAgain := s.proxies.allRun(lab.RevisionOf(corev1.Pod{Spec: good.Template.Spec}))
	if err := s.measure(ctx, "roll to failing pods and back, with a deadline of 10 s", apply, rolledBack, goodAgain); err != nil {
		return err
	}
	fmt.Printf("    the failing revision reached %d nodes\n", s.proxies.nodesReachedBy(bad))
	s.spec = good
	if err := s.apply(ctx, good.Template); err != nil {
		return err
	}
	return lab.Await(ctx, *patience, s.ready)
}

// rest counts what a heartbeat of every node causes, while the leases go on.
func (s *runningSet) rest(ctx context.Context) error {
	const period = 15 * time.Second
	before, err := s.settledWrites(ctx)
	if err != nil {
		return err
	}
	reconcilesBefore, err := s.reconciles(ctx)
	if err != nil {
		return err
	}
	started := time.Now()
	if err := s.heartbeats(ctx); err != nil {
		return err
	}
	time.Sleep(max(time.Second, period-time.Since(started)))
	after, err := s.writes(ctx)
	if err != nil {
		return err
	}
	reconciles, err := s.reconciles(ctx)
	writes := after.since(before)
	writes["nodes/status"] -= float64(*nodeCount)
	fmt.Printf("  at rest for %.0f s, with %d heartbeats: %.0f reconciles, %.0f other writes %s\n",
		time.Since(started).Seconds(), *nodeCount, reconciles-reconcilesBefore, writes.total(), writes.per(1))
	return err
}

func (s *runningSet) plugin(ctx context.Context) error {
	proposed := &v1alpha1.IngressDaemonSet{ObjectMeta: s.Named(proxyName), Spec: *s.spec.DeepCopy()}
	proposed.SetGroupVersionKind(v1alpha1.SetKind)
	_, proposed.Spec.Template = s.template(s.network, instant)
	manifest, err := yaml.Marshal(proposed)
	if err != nil {
		return err
	}
	for _, args := range [][]string{{"status", proxyName}, {"plan", "--filename=-"}} {
		fmt.Printf("  kubectl ids %s:", args[0])
		for range 3 {
			started := time.Now()
			if err := run(ctx, manifest, built("kubectl-ids"), append(args, "--namespace="+s.Namespace)...); err != nil {
				return err
			}
			fmt.Printf(" %.2f s", time.Since(started).Seconds())
		}
		fmt.Println()
	}
	return nil
}

func (s *runningSet) memory(context.Context) error {
	process, err := procfs.NewProc(s.manager.Pid)
	if err != nil {
		return err
	}
	status, err := process.NewStatus()
	fmt.Printf("  the manager's resident memory: %.0f MB, of which %.0f MB is private; at its peak %.0f MB\n",
		float64(status.VmRSS)/1e6, float64(status.RssAnon)/1e6, float64(status.VmHWM)/1e6)
	return err
}

// crowd adds pods of other workloads. It reads the memory of the manager that saw them come, and of one that finds them.
func (s *runningSet) crowd(ctx context.Context) error {
	err := each(ctx, *otherPods, func(ctx context.Context, i int) error {
		return s.Create(ctx, &corev1.Pod{
			Namespace: metav1.NamespaceDefault, Name: fmt.Sprintf("other-%d", i), Labels: map[string]string{stageLabel: inert},
			Spec: corev1.PodSpec{
				NodeName: nodeName(i % *nodeCount), AutomountServiceAccountToken: new(false),
				Containers: []corev1.Container{{Name: "other", Image: "lab.test/other:1"}},
			},
		})
	})
	if err != nil {
		return err
	}
	fmt.Printf("  with %d pods of other workloads, before and after a restart:\n", *otherPods)
	if err := errors.Join(s.memory(ctx), s.manager.Kill()); err != nil {
		return err
	}
	// Its port is free once it has been reaped.
	err = lab.Await(ctx, time.Minute, func(context.Context) error {
		if errors.Is(s.manager.Kill(), os.ErrProcessDone) {
			return nil
		}
		return errors.New("the manager still runs")
	})
	if err != nil {
		return err
	}
	reconciled := func(ctx context.Context) error {
		count, err := s.reconciles(ctx)
		if err == nil && count == 0 {
			err = errors.New("the new manager has made no pass")
		}
		return err
	}
	return inTurn(s.startManager, func(ctx context.Context) error { return lab.Await(ctx, *patience, reconciled) }, s.memory)(ctx)
}
