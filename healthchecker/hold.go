package healthchecker

import (
	"net/netip"
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/probes"
)

// reply has the evaluator answer a probe, as late as it likes. Nearly every probe is answered at once.
func (c *checker) reply(from netip.Addr, port int32, stateHeader string) probes.Answer {
	defer c.cluster.changed.raise()
	c.mutex.Lock()
	defer c.mutex.Unlock()
	now := time.Now()
	call := c.evaluator.Probes.Receive(from, port, stateHeader, now)
	for until := c.evaluator.Probes.HoldUntil(call, now); until.After(now); until = c.evaluator.Probes.HoldUntil(call, now) {
		if c.retired {
			return probes.Answer{Reason: "Checker stopping"} // A probe is held only where failing it does no harm.
		}
		if c.reconsider == nil {
			c.reconsider = make(chan struct{})
		}
		reconsider := c.reconsider
		c.mutex.Unlock()
		select {
		case <-reconsider:
		case <-time.After(until.Sub(now)):
		}
		c.mutex.Lock()
		now = time.Now()
	}
	return c.evaluator.Probes.Reply(call, now)
}

// wakeHeld has every held probe looked at again. The caller holds the mutex.
func (c *checker) wakeHeld() {
	if c.reconsider != nil {
		close(c.reconsider)
		c.reconsider = nil
	}
}

// retire lets the held probes go, because this evaluator will hear no more.
func (c *checker) retire() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.retired = true
	c.wakeHeld()
}
