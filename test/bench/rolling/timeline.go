//go:build bench

package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/test/lab"
)

// moments are when a watch on the API server showed each step of one node, in order.
type moments struct {
	slotTaken, signalled, seenOut, replaced, ready, released, seenBack, slotFreed time.Time
}

// shares divide the time for which one node held its slot, with nothing left over.
type shares struct {
	node string
	// dropping and returning are HAProxy's delays, from our signal to its own statistics.
	dropping, returning time.Duration
	// quiet and traffic are the checker's wait, after each of those, for the evidence that the gates want.
	quiet, traffic time.Duration
	// pod runs from our write of the Deployment to a ready pod: Kubernetes' controllers, the scheduler and the kubelet.
	pod time.Duration
	// ours is the rest: the four times that the next move was the controller's.
	ours time.Duration
}

type timeline struct {
	nodes map[string]*moments
	// ready is when the set first said so of the new revision.
	ready time.Time
}

// follow records a set's steps until stop is called. It records nothing of a DaemonSet.
func (t *track) follow(ctx context.Context, revision string) (stop func() *timeline, err error) {
	line := &timeline{nodes: map[string]*moments{}}
	if t.rival != nil {
		return func() *timeline { return line }, nil
	}
	for _, node := range t.space.Nodes {
		line.nodes[node.Name] = &moments{}
	}
	restConfig, err := config.GetConfig()
	if err != nil {
		return nil, err
	}
	watcher, err := client.NewWithWatch(restConfig, client.Options{Scheme: t.space.Scheme(), Mapper: t.space.RESTMapper()})
	if err != nil {
		return nil, err
	}
	var (
		watches []watch.Interface
		running sync.WaitGroup
		mutex   sync.Mutex
	)
	stop = func() *timeline {
		for _, w := range watches {
			w.Stop()
		}
		running.Wait()
		return line
	}
	for _, kind := range []client.ObjectList{&v1alpha1.IngressDaemonSetList{}, &v1alpha1.IngressNodeList{}, &appsv1.DeploymentList{}, &corev1.PodList{}} {
		w, err := watcher.Watch(ctx, kind, client.InNamespace(t.space.Namespace))
		if err != nil {
			stop()
			return nil, err
		}
		watches = append(watches, w)
		running.Go(func() {
			for event := range w.ResultChan() {
				now := time.Now()
				mutex.Lock()
				t.note(line, event.Object, revision, now)
				mutex.Unlock()
			}
		})
	}
	return stop, nil
}

func (t *track) note(line *timeline, object runtime.Object, revision string, now time.Time) {
	first := func(moment *time.Time, happened bool) {
		if happened && moment.IsZero() {
			*moment = now
		}
	}
	switch object := object.(type) {
	case *v1alpha1.IngressDaemonSet:
		first(&line.ready, lab.Is(object, v1alpha1.ConditionReady) && lab.RevisionOf(corev1.Pod{Spec: object.Spec.Template.Spec}) == revision)
		for name, m := range line.nodes {
			holds := slices.ContainsFunc(object.Status.Nodes, func(n v1alpha1.NodeStatus) bool { return n.Name == name && n.Slot })
			first(&m.slotTaken, holds)
			first(&m.slotFreed, !holds && !m.slotTaken.IsZero())
		}
	case *v1alpha1.IngressNode:
		if m, attached := line.nodes[object.Spec.NodeName], object.Spec.Attached; m != nil {
			first(&m.signalled, !attached)
			first(&m.seenOut, !attached && t.showsOut(object))
			first(&m.released, attached && !m.signalled.IsZero())
			first(&m.seenBack, !m.released.IsZero() && t.showsBack(object))
		}
	case *appsv1.Deployment:
		if m := line.nodes[object.Annotations[v1alpha1.NodeAnnotation]]; m != nil {
			first(&m.replaced, lab.RevisionOf(corev1.Pod{Spec: object.Spec.Template.Spec}) == revision)
		}
	case *corev1.Pod:
		if m := line.nodes[object.Spec.NodeName]; m != nil {
			first(&m.ready, lab.IsReady(*object) && lab.RevisionOf(*object) == revision)
		}
	}
}

func (t *track) showsOut(ingressNode *v1alpha1.IngressNode) bool {
	// Traefik is stopped with its connections open, and ends them itself.
	drained := t.traefik || ingressNode.Status.Traffic != nil && ingressNode.Status.Traffic.OpenConnections == 0
	return drained && shows(ingressNode, v1alpha1.TrafficQuiet, func(p v1alpha1.Prober) bool {
		return p.View == v1alpha1.ViewDown || p.View == "" && int(p.Failures) >= t.fall
	})
}

func (t *track) showsBack(ingressNode *v1alpha1.IngressNode) bool {
	return shows(ingressNode, v1alpha1.TrafficFlowing, func(p v1alpha1.Prober) bool {
		return p.View == v1alpha1.ViewUp || p.View == "" && int(p.Successes) >= t.rise
	})
}

func shows(ingressNode *v1alpha1.IngressNode, state v1alpha1.TrafficState, convinced func(v1alpha1.Prober) bool) bool {
	status := ingressNode.Status
	return status.ObservedGeneration == ingressNode.Generation && status.Traffic != nil &&
		(status.Traffic.State == state || status.Traffic.State == v1alpha1.TrafficUnseen) &&
		!slices.ContainsFunc(status.Probers, func(p v1alpha1.Prober) bool { return !convinced(p) })
}

// breakDown leaves out a node of which a step was not seen.
func (line *timeline) breakDown(started time.Time, absences map[string]lab.Absence) (lead time.Duration, nodes []shares) {
	for _, name := range slices.Sorted(maps.Keys(line.nodes)) {
		m, absence := line.nodes[name], absences[name]
		if since := m.slotTaken.Sub(started); since > 0 && (lead == 0 || since < lead) {
			lead = since
		}
		if m.signalled.IsZero() && !m.slotFreed.IsZero() { // It was handed over.
			nodes = append(nodes, shares{node: name, pod: m.ready.Sub(m.replaced), ours: m.replaced.Sub(m.slotTaken) + m.slotFreed.Sub(m.ready)})
		}
		steps := []time.Time{m.slotTaken, m.signalled, absence.Left, m.seenOut, m.replaced, m.ready, m.released, absence.Returned, m.seenBack, m.slotFreed}
		if slices.ContainsFunc(steps, time.Time.IsZero) {
			continue
		}
		nodes = append(nodes, shares{
			node:     name,
			dropping: absence.Left.Sub(m.signalled), returning: absence.Returned.Sub(m.released),
			quiet: m.seenOut.Sub(absence.Left), traffic: m.seenBack.Sub(absence.Returned),
			pod:  m.ready.Sub(m.replaced),
			ours: m.signalled.Sub(m.slotTaken) + m.replaced.Sub(m.seenOut) + m.released.Sub(m.ready) + m.slotFreed.Sub(m.seenBack),
		})
	}
	return lead, nodes
}

func (s shares) String() string {
	return fmt.Sprintf("%s: in ms, dropping %d, quiet %d, pod %d, returning %d, traffic %d, ours %d", s.node, s.dropping.Milliseconds(),
		s.quiet.Milliseconds(), s.pod.Milliseconds(), s.returning.Milliseconds(), s.traffic.Milliseconds(), s.ours.Milliseconds())
}
