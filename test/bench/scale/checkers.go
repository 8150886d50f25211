//go:build bench

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/internal/alarm"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/evaluator"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/podinfo"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/probes"
	"github.com/mumoshu/ingress-daemonset-controller/test/haproxy"
	"github.com/mumoshu/ingress-daemonset-controller/test/lab"
)

// The simulated load balancer is an HAProxy with send-state, which opens ten connections a second to each node.
const (
	healthPort    = 10180
	probeInterval = 2 * time.Second
	fall, rise    = 3, 2
	connectionGap = 100 * time.Millisecond
)

var balancerAddress = netip.MustParseAddr(lab.HostIP)

// edge plays every node's checker, with the checker's real logic, and the load balancer that probes them.
type edge struct {
	*cluster
	posts map[string]*post

	mutex           sync.Mutex
	serving, fewest int
	// exposed counts the times that a node lost its last ready pod while the load balancer sent to it.
	exposed atomic.Int32
}

// post is one node. Only its own loop touches it.
type post struct {
	*edge
	changes     chan func()
	ingressNode *v1alpha1.IngressNode
	pods        map[string]*corev1.Pod
	// evaluator is nil until the node has a checker pod that runs.
	evaluator *evaluator.Evaluator
	checks    haproxy.Server
	// held is the probe that has yet to be answered. nextProbe is then when it will be.
	held                      *probes.Call
	nextProbe, nextConnection time.Time
	hadReadyPod               bool
}

func (e *edge) start(ctx context.Context) error {
	e.posts = map[string]*post{}
	for i := range *nodeCount {
		// HAProxy spreads its servers' probes over one interval.
		offset := probeInterval * time.Duration(i) / time.Duration(*nodeCount)
		p := &post{edge: e, changes: make(chan func(), 64), pods: map[string]*corev1.Pod{}, nextProbe: time.Now().Add(offset)}
		p.checks = haproxy.Server{Fall: fall, Rise: rise}
		e.posts[nodeName(i)] = p
		e.running.Go(func() { p.run(ctx) })
	}
	tell := func(node string, change func(*post)) {
		if p := e.posts[node]; p != nil {
			select {
			case p.changes <- func() { change(p) }:
			case <-ctx.Done():
			}
		}
	}
	return errors.Join(
		follow(ctx, e.cache, &v1alpha1.IngressNode{}, func(ingressNode *v1alpha1.IngressNode, _ bool) {
			tell(ingressNode.Spec.NodeName, func(p *post) { p.take(ingressNode) })
		}),
		follow(ctx, e.cache, &corev1.Pod{}, func(pod *corev1.Pod, gone bool) {
			tell(pod.Spec.NodeName, func(p *post) {
				if p.pods[pod.Name] = pod; gone {
					delete(p.pods, pod.Name)
				}
			})
		}))
}

// take ignores the echoes of the checker's own writes, which could be older than the reply to its last one.
func (p *post) take(ingressNode *v1alpha1.IngressNode) {
	if p.ingressNode == nil || ingressNode.Generation > p.ingressNode.Generation {
		p.ingressNode = ingressNode
	}
}

func (p *post) run(ctx context.Context) {
	alarm := time.NewTimer(0)
	defer alarm.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case change := <-p.changes:
			change()
		case <-alarm.C:
		}
		alarm.Reset(time.Until(p.think(ctx, time.Now())))
	}
}

// think does what is due, and returns when to come back.
func (p *post) think(ctx context.Context, now time.Time) time.Time {
	pods := slices.Collect(maps.Values(p.pods))
	for _, pod := range pods {
		if p.evaluator == nil && p.ingressNode != nil && pod.Labels[v1alpha1.ComponentLabel] == v1alpha1.ComponentChecker && lab.IsReady(*pod) {
			p.evaluator = evaluator.New(pod.Name)
		}
	}
	j := p.evaluator
	if j == nil {
		p.probe(now)
		return p.nextProbe
	}
	ready := podinfo.Names(podinfo.Ready(podinfo.Proxies(pods, proxyName, p.ingressNode.Spec.Adopt)))
	if p.hadReadyPod && len(ready) == 0 && p.checks.Up() {
		p.exposed.Add(1)
	}
	p.hadReadyPod = len(ready) > 0
	j.SetNode(p.ingressNode, now)
	j.SetReadyPods(ready, now)
	p.send(now)
	p.probe(now)
	next := alarm.Clock{Now: now}
	for dial, due := j.Dials.Due(&next); due; dial, due = j.Dials.Due(&next) {
		j.Dialled(dial, slices.DeleteFunc(slices.Clone(dial.Ports), func(int32) bool { return len(ready) == 0 }), now)
	}
	if dump, due := j.Traffic.Dump(now); due {
		j.Traffic.Counted(dump, 0, nil, nil, now)
	}
	j.Traffic.Heard(now)

	wake := p.nextProbe
	earlier := func(moment time.Time) {
		if !moment.IsZero() && moment.Before(wake) {
			wake = moment
		}
	}
	if status := j.Status(&next); !equality.Semantic.DeepEqual(status, p.ingressNode.Status) {
		update := p.ingressNode.DeepCopy()
		update.Status = status
		// After a conflict, the newer spec is on its way.
		if p.Status().Update(ctx, update) == nil {
			p.ingressNode = update
		}
	}
	earlier(next.Wake)
	if j.Spec().WatchTraffic && p.checks.Up() {
		earlier(cmp.Or(p.nextConnection, now))
	}
	return wake
}

// send gives the checker the connections since the last call, each at its own time.
func (p *post) send(now time.Time) {
	if !p.checks.Up() || !p.evaluator.Spec().WatchTraffic {
		p.nextConnection = time.Time{}
		return
	}
	if p.nextConnection.IsZero() {
		p.nextConnection = now
	}
	for ; !p.nextConnection.After(now); p.nextConnection = p.nextConnection.Add(connectionGap) {
		p.evaluator.Traffic.Connection(balancerAddress, 80, p.nextConnection)
	}
}

// probe makes a probe if one is due, and takes its answer once the checker gives it.
func (p *post) probe(now time.Time) {
	if p.held == nil && now.Before(p.nextProbe) {
		return
	}
	passed, wasUp := false, p.checks.Up()
	if j := p.evaluator; j != nil {
		if p.held == nil {
			p.held = j.Probes.Receive(balancerAddress, healthPort, p.checks.StateHeader(), now)
		}
		if p.nextProbe = j.Probes.HoldUntil(p.held, now); p.nextProbe.After(now) {
			return
		}
		passed = j.Probes.Reply(p.held, now).OK
	}
	p.checks.Take(passed)
	p.held, p.nextProbe = nil, now.Add(probeInterval)
	p.mutex.Lock()
	defer p.mutex.Unlock()
	switch {
	case p.checks.Up() && !wasUp:
		p.serving++
	case wasUp && !p.checks.Up():
		p.serving--
		p.fewest = min(p.fewest, p.serving)
	}
}

func (e *edge) allServe(context.Context) error {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if e.serving < *nodeCount {
		return fmt.Errorf("the load balancer has %d nodes", e.serving)
	}
	return nil
}

func (e *edge) resetAccount(context.Context) error {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.fewest = e.serving
	e.exposed.Store(0)
	return nil
}

func (e *edge) printAccount(context.Context) error {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	fmt.Printf("    fewest nodes in the load balancer: %d; nodes that lost their pod while in it: %d\n", e.fewest, e.exposed.Load())
	return nil
}
