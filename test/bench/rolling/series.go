//go:build bench

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/test/lab"
)

const patience = 8 * time.Minute

// outcome is what came of one rollout.
type outcome struct {
	took                     time.Duration
	failed, resent, requests int
	// fewest is the lowest count of nodes that HAProxy gave, and allowed the lowest that the budget permits.
	fewest, allowed int
	// lead is the time before a set's first node took its slot, and nodes is where each node's time then went.
	lead  time.Duration
	nodes []shares
}

func (o outcome) counts() bool { return o.failed == 0 && o.fewest >= o.allowed }

// track is an entrant's own namespace, HAProxy and registry.
type track struct {
	entrant
	space                 *lab.Space
	proxy                 lab.Nginx
	healthPort, agentPort int32
	lb                    *lab.HAProxy
	registry              *lab.Registry
	ingress               *lab.Ingress
	workload              client.Object
	// template is the workload's.
	template *corev1.PodTemplateSpec
}

// series deploys the entrant and rolls it several times.
func (e entrant) series(ctx context.Context, cluster *lab.Lab, length int) (outcomes []outcome, err error) {
	part := *cluster
	part.Nodes = cluster.Nodes[:e.nodes]
	space, err := part.NewSpace(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, space.Close(context.WithoutCancel(ctx))) }()
	t := &track{entrant: e, space: space, proxy: lab.Nginx{Name: "edge", Network: lab.HostNetwork, Port: space.Port()}, healthPort: space.Port()}
	if e.hostPort {
		t.proxy.Network = lab.HostPort
	}
	if err := t.deploy(ctx); err != nil {
		return nil, err
	}
	for run := range length {
		o, err := t.roll(ctx, fmt.Sprintf("v%d", run+2))
		if err != nil {
			return outcomes, err
		}
		log.Printf("%s: %.1f s, %d of %d requests failed, %d were sent again, fewest nodes %d", e.name, o.took.Seconds(), o.failed, o.requests, o.resent, o.fewest)
		if *verbose {
			for _, node := range o.nodes {
				log.Printf("  %s %s", e.name, node)
			}
		}
		outcomes = append(outcomes, o)
	}
	return outcomes, nil
}

func (t *track) deploy(ctx context.Context) (err error) {
	budget, checkPath := intstr.FromInt32(int32(t.budget)), ""
	if t.traefik {
		pingPort := t.space.Port()
		if t.rival != nil {
			pingPort, checkPath = t.healthPort, "/ping"
		}
		if t.ingress, err = t.space.SetUpIngress(ctx, t.proxy.Port, pingPort); err != nil {
			return err
		}
	}
	if t.rival != nil {
		daemonSet := t.space.DaemonSet(t.proxy)
		daemonSet.Spec.MinReadySeconds = t.rival.MinReadySeconds
		daemonSet.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateDaemonSet{MaxUnavailable: &budget}
		t.workload, t.template = daemonSet, &daemonSet.Spec.Template
	} else {
		set := t.space.Set(t.proxy, t.healthPort)
		if t.traefik {
			daemonSet := t.space.DaemonSet(t.proxy)
			daemonSet.Spec.Template = t.templateAt("v1")
			if set, err = t.space.Convert(ctx, daemonSet, t.healthPort, "--adopt=false"); err != nil {
				return err
			}
		}
		if rolling := &set.Spec.UpdateStrategy.RollingUpdate; t.handover == "" {
			rolling.MaxUnavailableNodes = &budget
		} else {
			rolling.MaxDegradedNodes, rolling.Handover = new(intstr.Parse(t.handover)), v1alpha1.HandoverHostNetwork
		}
		if t.agent {
			t.agentPort = t.space.Port()
			set.Spec.LoadBalancer.AgentCheckPort = t.agentPort
		}
		if t.declared {
			set.Spec.LoadBalancer.UnhealthyThreshold, set.Spec.LoadBalancer.HealthyThreshold = new(int32(t.fall)), new(int32(t.rise))
		}
		t.workload, t.template = set, &set.Spec.Template
	}
	*t.template = t.templateAt("v1")
	if t.pull > 0 {
		if t.registry, err = t.space.StartRegistry(ctx); err != nil {
			return err
		}
	}
	if err := t.space.Create(ctx, t.workload); err != nil {
		return err
	}
	if err := lab.Await(ctx, patience, t.space.RolledOut(t.workload)); err != nil {
		return err
	}
	t.lb, err = t.space.StartHAProxy(ctx, lab.HAProxyConfig{
		TrafficPort: t.proxy.Port, Check: t.check, CheckPort: t.healthPort, CheckPath: checkPath, AgentPort: t.agentPort,
		Inter: t.inter, Fall: t.fall, Rise: t.rise, DisableOn404: t.rival != nil && t.rival.By404,
	})
	if err != nil {
		return err
	}
	return lab.Await(ctx, patience, func(ctx context.Context) error {
		return errors.Join(t.lb.Settled(ctx), lab.Serves(t.lb, t.space.Nodes)(ctx))
	})
}

func (t *track) templateAt(revision string) corev1.PodTemplateSpec {
	template := t.proxy.Template(revision)
	if t.traefik {
		template = t.ingress.Template(revision)
	}
	onItsNodes := corev1.NodeSelectorRequirement{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: lab.Names(t.space.Nodes)}
	template.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{onItsNodes}}},
		},
	}}
	if t.rival != nil && t.traefik {
		t.rival.TuneTraefik(&template.Spec)
	} else if t.rival != nil {
		t.rival.TuneNginx(&template.Spec, t.healthPort)
	}
	return template
}

// handingOver lets one handover run at a time. Its time is that of starting pods, which another's would draw out.
var handingOver sync.Mutex

func (t *track) startLoad(ctx context.Context) *lab.Load {
	if !t.traefik {
		return lab.StartLoad(ctx, t.lb.URL(), t.perSecond)
	}
	const clients = 18
	return lab.StartSessions(ctx, clients, 2*clients*time.Second/time.Duration(t.perSecond), t.lb.URL(), t.lb.TLSURL())
}

// roll times one rollout, from the write of the new template until HAProxy has taken the last node back, or after
// handovers until the set is Ready.
func (t *track) roll(ctx context.Context, revision string) (o outcome, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if t.handover != "" {
		handingOver.Lock()
		defer handingOver.Unlock()
	}
	next := t.templateAt(revision)
	if t.pull > 0 {
		if next.Spec.Containers[0].Image, err = t.registry.Publish(revision, t.pull); err != nil {
			return o, err
		}
	}
	allServe := lab.Serves(t.lb, t.space.Nodes)
	load := t.startLoad(ctx)
	defer load.Stop()
	// In production, probes and traffic are there long before a rollout.
	if err := lab.Hold(ctx, max(3*t.inter, 4*time.Second), allServe); err != nil {
		return o, err
	}
	stopTimeline, err := t.follow(ctx, revision)
	if err != nil {
		return o, err
	}
	stopWatch, stopAbsences := lab.Watch(ctx, t.lb), lab.WatchAbsences(ctx, t.lb, t.space.Nodes)

	var started time.Time
	if err := t.space.Edit(ctx, t.workload, func() { *t.template, started = next, time.Now() }); err != nil {
		return o, err
	}
	if err := errors.Join(lab.Await(ctx, patience, t.space.RolledOut(t.workload)), lab.Await(ctx, time.Minute, allServe)); err != nil {
		return o, err
	}
	// A node that came back too soon would lose requests now.
	if err := lab.Hold(ctx, time.Second, allServe); err != nil {
		return o, err
	}

	report, absences, timeline := load.Stop(), stopAbsences(), stopTimeline()
	low, err := stopWatch()
	o = outcome{failed: len(report.Failures), resent: report.Resent, requests: report.Requests, fewest: len(low.Serving), allowed: t.nodes - t.budget}
	for _, absence := range absences {
		o.took = max(o.took, absence.Returned.Sub(started))
	}
	if t.handover != "" {
		o.took, o.allowed = timeline.ready.Sub(started), t.nodes
	}
	o.lead, o.nodes = timeline.breakDown(started, absences)
	if o.failed > 0 && t.rival == nil {
		log.Printf("%s: %s", t.name, report)
	}
	if t.handover == "" && o.counts() && len(absences) < t.nodes {
		err = errors.Join(err, fmt.Errorf("HAProxy was seen to drop only %d nodes, so the end of the rollout is not known", len(absences)))
	}
	if t.pull > 0 && len(t.registry.Pulls(next.Spec.Containers[0].Image)) < t.nodes {
		err = errors.Join(err, errors.New("not every node pulled the new image"))
	}
	return o, err
}
