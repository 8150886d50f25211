package healthchecker

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/conntrack"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/diversion"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/evaluator"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/exitguard"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/liveness"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/podinfo"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/portuse"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/probes"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/verify"
	"github.com/mumoshu/ingress-daemonset-controller/internal/alarm"
	"github.com/mumoshu/ingress-daemonset-controller/internal/text"
)

const (
	// passPause bounds what a flood of probes or connections costs beyond answering and counting them.
	passPause = 5 * time.Millisecond
	// A wake-up this late means that the whole machine stood still, perhaps with a load balancer on it.
	stall = 100 * time.Millisecond
	// maxErrorLength is what the IngressNode's schema allows.
	maxErrorLength = 256
)

// checker connects an evaluator to the network and the cluster for as long as this process holds the lock.
type checker struct {
	options  options
	cluster  *cluster
	sensor   *conntrack.Sensor
	metrics  *metrics
	hooks    *hookServer
	diverter *diverter
	// ready is called whenever the verdict is known and the ports are held.
	ready func()

	// mutex guards the fields below it. The sensor calls in with its own lock held, so it is never called under this one.
	mutex        sync.Mutex
	evaluator    *evaluator.Evaluator
	sensorHealth sensorHealth
	verifier     verify.Verifier
	portUse      portuse.Tracker
	liveness     liveness.Monitor
	// reconsider is closed when a held probe may be due. It is nil while none is held.
	reconsider chan struct{}
	retired    bool

	listeners listeners
	callers   callers
	pathTests pathTests
	errands   sync.WaitGroup
	reports   chan report
	memories  chan evaluator.Memory
	logged    v1alpha1.Verdict
}

// tell gives the evaluator an input, and has its consequences drawn.
func (c *checker) tell(input func(*evaluator.Evaluator, time.Time)) {
	c.mutex.Lock()
	input(c.evaluator, time.Now())
	c.mutex.Unlock()
	c.cluster.changed.raise()
}

// serve runs until a successor has taken the lock, or ctx has ended and the checker is no longer needed. It returns what
// this checker knew by then.
func (c *checker) serve(ctx context.Context, lock *listenerLock, memory *evaluator.Memory) evaluator.Memory {
	stop := ctx.Done()
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	c.hooks, c.diverter, c.pathTests = newHookServer(c.options, c.cluster.changed), newDiverter(c.options, c.cluster.changed), pathTests{}
	c.sensor, c.metrics = conntrack.New(observer{c}), newMetrics(c.options)
	c.evaluator.Probes.OnTCPCheck = func() { c.metrics.probed(v1alpha1.ProbeTCP, true) }
	c.listeners = listeners{host: c.options.listenHost, answer: c.answer, open: map[probes.Port]*net.TCPListener{}}
	c.reports, c.memories = make(chan report, 1), make(chan evaluator.Memory, 1)
	if lock.handoff != nil {
		c.evaluator.Inherit(lock.handoff.Memory, time.Now())
		c.takeIn(c.cluster.view()) // A hook may be waiting on one of these listeners, and must find its pod.
		for i, port := range lock.handoff.Ports {
			if listener := lock.handoff.listeners[i]; !c.hooks.adopt(listener) {
				c.listeners.adopt(port, listener)
			}
		}
	} else if memory != nil {
		c.evaluator.Resume(*memory, time.Now())
	}
	successors := make(chan *net.UnixConn)
	c.errands.Go(func() { lock.admit(ctx, successors, c.secret) })
	c.errands.Go(func() { (&reporter{client: c.cluster.client}).run(ctx, c.reports) })
	c.errands.Go(func() { c.options.stateDir.remember(ctx, c.memories) })
	if port := c.options.metricsPort; port != 0 {
		// Only the pod's own address, and not the public ones that an edge node may have beside it.
		c.errands.Go(func() { c.metrics.serve(ctx, netip.AddrPortFrom(c.options.nodeIPs[0], port)) })
	}

	c.loop(ctx, stop, lock, successors)

	// The ports go before the lock, so that whoever takes the lock finds them free. Probes that are in hand linger.
	c.listeners.close()
	c.hooks.retire()
	c.retire()
	_ = lock.listener.Close()
	cancel()
	close(c.memories)
	c.errands.Wait()
	c.diverter.errands.Wait()
	_ = c.sensor.Close()
	return c.memory()
}

// secret is what a successor has to know. It is empty until the IngressNode has been seen.
func (c *checker) secret() types.UID {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.evaluator.UID()
}

func (c *checker) memory() evaluator.Memory {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.evaluator.Memory(time.Now())
}

func (c *checker) loop(ctx context.Context, stop <-chan struct{}, lock *listenerLock, successors <-chan *net.UnixConn) {
	log := logr.FromContextOrDiscard(ctx)
	var wake, told time.Time
	for {
		if !wake.IsZero() && time.Since(wake) > stall {
			// Give what was held up the time to arrive, before its absence is taken for silence.
			time.Sleep(stall / 2)
		}
		wake = c.pass(ctx)
		if !told.IsZero() {
			if !c.lingering(told) {
				c.diverter.retire(ctx)
				return
			}
			next := alarm.Clock{Now: time.Now(), Wake: wake}
			next.Set(told.Add(longestLinger))
			wake = next.Wake
		}
		time.Sleep(passPause)
		var due <-chan time.Time
		if !wake.IsZero() {
			due = time.After(time.Until(wake))
		}
		select {
		case <-stop:
			stop, told = nil, time.Now()
		case <-c.cluster.changed:
		case <-due:
		case successor := <-successors:
			err := lock.handOver(successor, c.memory(), c.sockets())
			if err == nil {
				log.Info("Handed the ports and the status to a newer checker")
				return
			}
			log.Error(err, "Cannot hand over to a newer checker")
			_ = successor.Close()
		}
	}
}

// sockets returns every listener that a successor takes over. It knows those for hooks by their addresses.
func (c *checker) sockets() map[*net.TCPListener]probes.Port {
	sockets := map[*net.TCPListener]probes.Port{}
	for port, listener := range c.listeners.open {
		sockets[listener] = port
	}
	for address, listener := range c.hooks.open {
		sockets[listener] = probes.Port{Number: int32(address.Port())}
	}
	return sockets
}

// pass brings the rules, the sensor, the ports and the status in line with the cluster, in that order: a status names a generation
// only once that generation is in force. It returns when to pass again if nothing happens.
func (c *checker) pass(ctx context.Context) time.Time {
	view := c.cluster.view()
	// Anything that the sensor still holds happened under the old spec.
	c.sensor.Flush()
	scope := c.takeIn(view)
	if c.diverter.apply() {
		scope = c.takeIn(view)
	}
	aiming := c.sensor.Aim(scope)
	heard := time.Now()
	c.sensor.Flush()
	seen := c.sensor.Seen()

	c.mutex.Lock()
	defer c.mutex.Unlock()
	now, e := time.Now(), c.evaluator
	if e.Verdict() == "" {
		return time.Time{}
	}
	blind := c.sensorHealth.blindness(aiming, seen, now)
	e.SetBlind(blind, now)
	if e.Traffic.Heard(heard); !view.listed {
		// Without the pods' addresses, what DNAT sends to them goes unseen.
		c.sensorHealth.unlisted = true
	} else if c.sensorHealth.unlisted {
		c.sensorHealth.unlisted = false
		e.Missed(now)
	}
	held := c.listeners.apply(ctx, e, now)
	wake := alarm.Clock{Now: now}
	status := e.Status(&wake)
	hooksErr := c.hooks.listen()
	if hooksErr != nil {
		status.ExitGuardError = text.Clip(hooksErr.Error(), maxErrorLength)
	}
	spec := e.Spec()
	// The exit guard goes by what the sensor has reported, so its moments may lie just behind the clock.
	wake.Now = heard
	wake.Set(c.hooks.decide(ctx, &spec, &status, c.sensor, heard))
	c.diverter.report(ctx, &status, &wake)
	status.PathTestsSent = c.pathTests.follow(ctx, spec.PathTests, c.cluster.changed)
	c.verifier.Report(&status, now)
	c.portUse.Report(&status, spec.WatchTraffic, &wake)
	c.verifyPods(ctx, &wake)
	c.probeProxy(ctx, &wake)
	c.look(ctx, now, &wake)
	c.log(ctx, status, blind)
	c.metrics.observe(status, e.Traffic.Watching(), blind == "")

	offer(c.memories, e.Memory(now))
	if view.listed {
		offer(c.reports, report{view.node, status})
	}
	if held {
		c.ready()
	}
	if !held || hooksErr != nil || c.sensorHealth.dumpErr != nil {
		wake.Set(now.Add(listenRetry))
	}
	return wake.Wake
}

// takeIn gives the evaluator the cluster's state. With no IngressNode, the last spec stays in force.
func (c *checker) takeIn(view clusterView) conntrack.Scope {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	now, e := time.Now(), c.evaluator
	var proxies, standIns, serving []*corev1.Pod
	if view.listed {
		if view.node != nil {
			e.SetNode(view.node, now)
		}
		proxies, standIns = podinfo.Proxies(view.pods, c.options.set, e.Spec().Adopt), podinfo.StandIns(view.pods, c.options.set)
	}
	var scope conntrack.Scope
	c.hooks.with(func(g *exitguard.Guard) {
		g.SetPods(slices.Concat(proxies, standIns), view.away, now)
		if view.listed {
			serving = c.takeInPods(view.node, proxies, standIns, g, now)
		}
		e.SetLeaving(g.Leaving(), now)
		scope = scopeOf(e, serving)
		scope.Followed = g.Followed()
	})
	e.SetAPIAway(view.away, now)
	c.wakeHeld()
	c.diverter.with(func(s *diversion.Switch) {
		standIn, ports := s.Tested()
		scope.StandIn, scope.Tested = standIn, sensorPorts(ports)
	})
	scope.Sampled = sensorPorts(c.portUse.Sampled(now))
	return scope
}

// takeInPods returns the pods that clients go to. The caller holds the mutex, and the guard's.
func (c *checker) takeInPods(node *v1alpha1.IngressNode, proxies, standIns []*corev1.Pod, guard *exitguard.Guard, now time.Time) (serving []*corev1.Pod) {
	e, ready := c.evaluator, podinfo.Ready(proxies)
	if node != nil {
		c.portUse.Set(node, now)
		c.verifier.Set(node, slices.Concat(ready, podinfo.Ready(standIns)))
		c.liveness.Set(node.Spec.TrafficPorts, ready)
	}
	unfit := c.verifier.Withholding() || c.liveness.Hung()
	c.diverter.with(func(s *diversion.Switch) {
		e.SetUnfit(unfit, now)
		serving = e.SetPods(proxies, standIns, s.Resume(node, standIns, guard), now)
		s.Set(node, standIns, diversion.Proxy{Pods: proxies, Fit: len(ready) > 0 && !unfit, Accepting: e.Dials.Proven()}, guard)
	})
	return serving
}

func (c *checker) log(ctx context.Context, status v1alpha1.IngressNodeStatus, blind string) {
	log := logr.FromContextOrDiscard(ctx)
	if status.Verdict != c.logged {
		c.logged = status.Verdict
		log.Info("Answering probes", "verdict", status.Verdict, "generation", status.ObservedGeneration, "readyPods", status.ReadyPods)
	}
	if blind != c.sensorHealth.blind {
		if c.sensorHealth.blind = blind; blind == "" {
			log.Info("Seeing connections again")
		} else {
			log.Info("Cannot see connections, so traffic is no evidence and a detach closes the health ports", "reason", blind)
		}
	}
}
