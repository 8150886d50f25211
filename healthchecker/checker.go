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
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/exitguard"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/judge"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/liveness"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/portuse"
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

// checker connects a judge to the network and the cluster for as long as this process holds the seat.
type checker struct {
	options options
	cluster *cluster
	sensor  *conntrack.Sensor
	metrics *metrics
	hooks   *hookServer
	// ready is called whenever the verdict is known and the ports are held.
	ready func()

	// mutex guards the fields below it. The sensor calls in with its own lock held, so it is never called under this one.
	mutex    sync.Mutex
	judge    *judge.Judge
	sight    sight
	verifier verify.Verifier
	portUse  portuse.Tracker
	liveness liveness.Monitor
	// reconsider is closed when a held probe may be due. It is nil while none is held.
	reconsider chan struct{}
	retired    bool

	listeners listeners
	callers   callers
	errands   sync.WaitGroup
	reports   chan report
	memories  chan judge.Memory
	logged    v1alpha1.Verdict
}

// tell gives the judge an input, and has its consequences drawn.
func (c *checker) tell(input func(*judge.Judge, time.Time)) {
	c.mutex.Lock()
	input(c.judge, time.Now())
	c.mutex.Unlock()
	c.cluster.changed.raise()
}

// serve runs until a successor has taken the seat, or ctx has ended and the checker is no longer needed. It returns what
// this checker knew by then.
func (c *checker) serve(ctx context.Context, seat *seat, memory *judge.Memory) judge.Memory {
	stop := ctx.Done()
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	c.hooks = newHookServer(c.options, c.cluster.changed)
	c.sensor, c.metrics = conntrack.New(c), newMetrics(c.options)
	c.listeners = listeners{host: c.options.listenHost, answer: c.answer, open: map[judge.Port]*net.TCPListener{}}
	c.reports, c.memories = make(chan report, 1), make(chan judge.Memory, 1)
	if seat.legacy != nil {
		c.judge.Inherit(seat.legacy.Memory, time.Now())
		c.takeIn(c.cluster.view()) // A hook may be waiting on one of these listeners, and must find its pod.
		for i, port := range seat.legacy.Ports {
			if listener := seat.legacy.listeners[i]; !c.hooks.adopt(listener) {
				c.listeners.adopt(port, listener)
			}
		}
	} else if memory != nil {
		c.judge.Resume(*memory, time.Now())
	}
	successors := make(chan *net.UnixConn)
	c.errands.Go(func() { seat.admit(ctx, successors, c.secret) })
	c.errands.Go(func() { (&reporter{client: c.cluster.client}).run(ctx, c.reports) })
	c.errands.Go(func() { c.options.stateDir.remember(ctx, c.memories) })
	if port := c.options.metricsPort; port != 0 {
		// Only the pod's own address, and not the public ones that an edge node may have beside it.
		c.errands.Go(func() { c.metrics.serve(ctx, netip.AddrPortFrom(c.options.nodeIPs[0], port)) })
	}

	c.loop(ctx, stop, seat, successors)

	// The ports go before the seat, so that whoever takes the seat finds them free. Probes that are in hand linger.
	c.listeners.close()
	c.hooks.retire()
	c.retire()
	_ = seat.listener.Close()
	cancel()
	close(c.memories)
	c.errands.Wait()
	_ = c.sensor.Close()
	return c.memory()
}

// secret is what a successor has to know. It is empty until the IngressNode has been seen.
func (c *checker) secret() types.UID {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.judge.UID()
}

func (c *checker) memory() judge.Memory {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.judge.Memory(time.Now())
}

func (c *checker) loop(ctx context.Context, stop <-chan struct{}, seat *seat, successors <-chan *net.UnixConn) {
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
			err := seat.handOver(successor, c.memory(), c.sockets())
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
func (c *checker) sockets() map[*net.TCPListener]judge.Port {
	sockets := map[*net.TCPListener]judge.Port{}
	for port, listener := range c.listeners.open {
		sockets[listener] = port
	}
	for address, listener := range c.hooks.open {
		sockets[listener] = judge.Port{Number: int32(address.Port())}
	}
	return sockets
}

// pass brings the sensor, the ports and the status in line with the cluster, in that order: a status names a generation
// only once that generation is in force. It returns when to pass again if nothing happens.
func (c *checker) pass(ctx context.Context) time.Time {
	view := c.cluster.view()
	// Anything that the sensor still holds happened under the old spec.
	c.sensor.Flush()
	aiming := c.sensor.Aim(c.takeIn(view))
	heard := time.Now()
	c.sensor.Flush()
	seen := c.sensor.Seen()

	c.mutex.Lock()
	defer c.mutex.Unlock()
	now, j := time.Now(), c.judge
	if j.Verdict() == "" {
		return time.Time{}
	}
	blind := c.sight.blindness(aiming, seen, now)
	j.SetBlind(blind, now)
	if j.Heard(heard); !view.listed {
		// Without the pods' addresses, what DNAT sends to them goes unseen.
		c.sight.unlisted = true
	} else if c.sight.unlisted {
		c.sight.unlisted = false
		j.Missed(now)
	}
	c.metrics.probed(v1alpha1.ProbeTCP, true, j.LoneKnocks(now))
	held := c.listeners.apply(ctx, j, now)
	status := j.Status(now)
	hooksErr := c.hooks.listen()
	if hooksErr != nil {
		status.ExitGuardError = text.Clip(hooksErr.Error(), maxErrorLength)
	}
	spec := j.Spec()
	wake := alarm.Clock{Now: heard, Wake: c.hooks.decide(&spec, &status, c.sensor, heard)}
	c.verifier.Report(&status, now)
	c.portUse.Report(&status, spec.WatchTraffic, &wake)
	c.verifyPods(ctx, &wake)
	c.probeProxy(ctx, &wake)
	c.look(ctx, now)
	c.log(ctx, status, blind)
	c.metrics.observe(status, j.Watching(), blind == "")

	offer(c.memories, j.Memory(now))
	if view.listed {
		offer(c.reports, report{view.node, status})
	}
	if held {
		c.ready()
	}
	wake.Set(j.NextWake(now))
	if !held || hooksErr != nil || c.sight.censusErr != nil {
		wake.Set(now.Add(listenRetry))
	}
	return wake.Wake
}

// takeIn gives the judge the cluster's state. With no IngressNode, the last spec stays in force.
func (c *checker) takeIn(view clusterView) conntrack.Scope {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	now, j := time.Now(), c.judge
	var proxies []*corev1.Pod
	if view.listed {
		if view.node != nil {
			j.SetNode(view.node, now)
		}
		proxies = judge.Proxies(view.pods, c.options.set, j.Spec().Adopt)
		ready := judge.ReadyPods(proxies)
		if view.node != nil {
			c.portUse.Set(view.node, now)
			pods := slices.DeleteFunc(slices.Clone(proxies), func(pod *corev1.Pod) bool { return !slices.Contains(ready, pod.Name) })
			c.verifier.Set(view.node, pods)
			c.liveness.Set(view.node.Spec.TrafficPorts, pods)
		}
		j.SetUnfit(c.verifier.Withholding() || c.liveness.Hung(), now)
		j.SetReadyPods(ready, now)
	}
	var followed []netip.Addr
	c.hooks.with(func(g *exitguard.Guard) {
		g.SetPods(proxies, view.away, now)
		j.SetLeaving(g.Leaving(), now)
		followed = g.Followed()
	})
	j.SetAPIAway(view.away, now)
	c.wakeHeld()
	scope := scopeOf(j, proxies)
	scope.Followed, scope.Sampled = followed, sensorPorts(c.portUse.Sampled(now))
	return scope
}

func (c *checker) log(ctx context.Context, status v1alpha1.IngressNodeStatus, blind string) {
	log := logr.FromContextOrDiscard(ctx)
	if status.Verdict != c.logged {
		c.logged = status.Verdict
		log.Info("Answering probes", "verdict", status.Verdict, "generation", status.ObservedGeneration, "readyPods", status.ReadyPods)
	}
	if blind != c.sight.blind {
		if c.sight.blind = blind; blind == "" {
			log.Info("Seeing connections again")
		} else {
			log.Info("Cannot see connections, so traffic is no evidence and a detach closes the health ports", "reason", blind)
		}
	}
}
