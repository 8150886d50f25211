package healthchecker

import (
	"context"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/conntrack"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/judge"
)

const (
	// passPause bounds what a flood of probes or connections costs beyond answering and counting them.
	passPause = 5 * time.Millisecond
	// A wake-up this late means that the whole machine stood still, perhaps with a load balancer on it.
	stall = 100 * time.Millisecond
)

// checker connects a judge to the network and the cluster for as long as this process holds the seat.
type checker struct {
	options options
	cluster *cluster
	sensor  *conntrack.Sensor
	metrics *metrics
	// ready is called whenever the verdict is known and the ports are held.
	ready func()

	// mutex guards the fields below it. The sensor calls in with its own lock held, so it is never called under this one.
	mutex sync.Mutex
	judge *judge.Judge
	sight sight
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

// serve runs until ctx ends or a successor has taken the seat, and returns what this checker knew by then.
func (c *checker) serve(ctx context.Context, seat *seat, memory *judge.Memory) judge.Memory {
	ctx, cancel := context.WithCancel(ctx)
	c.judge, c.sensor, c.metrics = judge.New(c.options.pod), conntrack.New(c), newMetrics(c.options)
	c.listeners = listeners{host: c.options.listenHost, answer: c.answer, open: map[judge.Port]*net.TCPListener{}}
	c.reports, c.memories = make(chan report, 1), make(chan judge.Memory, 1)
	if seat.legacy != nil {
		c.judge.Inherit(seat.legacy.Memory, time.Now())
		for i, port := range seat.legacy.Ports {
			c.listeners.adopt(port, seat.legacy.listeners[i])
		}
	} else if memory != nil {
		c.judge.Resume(*memory, time.Now())
	}
	successors := make(chan *net.UnixConn)
	c.errands.Go(func() { seat.admit(ctx, successors) })
	c.errands.Go(func() { (&reporter{client: c.cluster.client}).run(ctx, c.reports) })
	c.errands.Go(func() { c.options.stateDir.remember(ctx, c.memories) })
	if port := c.options.metricsPort; port != 0 {
		// Only the pod's own address, and not the public ones that an edge node may have beside it.
		c.errands.Go(func() { c.metrics.serve(ctx, netip.AddrPortFrom(c.options.nodeIPs[0], port)) })
	}

	c.loop(ctx, seat, successors)

	// The ports go before the seat, so that whoever takes the seat finds them free. Probes that are in hand linger.
	c.listeners.close()
	c.retire()
	_ = seat.listener.Close()
	cancel()
	close(c.memories)
	c.errands.Wait()
	_ = c.sensor.Close()
	return c.memory()
}

func (c *checker) memory() judge.Memory {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.judge.Memory(time.Now())
}

func (c *checker) loop(ctx context.Context, seat *seat, successors <-chan *net.UnixConn) {
	log := logr.FromContextOrDiscard(ctx)
	var wake time.Time
	for {
		if !wake.IsZero() && time.Since(wake) > stall {
			// Give what was held up the time to arrive, before its absence is taken for silence.
			time.Sleep(stall / 2)
		}
		wake = c.pass(ctx)
		time.Sleep(passPause)
		var alarm <-chan time.Time
		if !wake.IsZero() {
			alarm = time.After(time.Until(wake))
		}
		select {
		case <-ctx.Done():
			return
		case <-c.cluster.changed:
		case <-alarm:
		case successor := <-successors:
			err := seat.handOver(successor, c.memory(), c.listeners.open)
			if err == nil {
				log.Info("Handed the ports and the status to a newer checker")
				return
			}
			log.Error(err, "Cannot hand over to a newer checker")
			_ = successor.Close()
		}
	}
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
	blind := c.sight.blindness(aiming, seen, j.Spec().WatchTraffic, now)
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
	c.look(ctx, now)
	c.log(ctx, status, blind)
	c.metrics.observe(status, j.Spec().WatchTraffic, blind == "")

	offer(c.memories, j.Memory(now))
	if view.listed {
		offer(c.reports, report{view.node, status})
	}
	if held {
		c.ready()
	}
	wake := j.NextWake(now)
	if retry := now.Add(listenRetry); (!held || c.sight.censusErr != nil) && (wake.IsZero() || retry.Before(wake)) {
		return retry
	}
	return wake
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
		j.SetReadyPods(judge.ReadyPods(proxies), now)
	}
	j.SetAPIAway(view.away, now)
	c.wakeHeld()
	return scopeOf(j.Spec(), j.HealthPorts(), proxies)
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
