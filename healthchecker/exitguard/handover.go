package exitguard

import "time"

// Bypass is what a handover knows of a pod that it keeps new connections from. The node serves on, so the pod's stop waits
// only for its open connections.
type Bypass struct {
	// Done means that the kernel has the rules for that. Since is when it got them, or zero if that is not known.
	Done  bool
	Since time.Time
	// Idle means that the pod has been seen with no connection since.
	Idle bool
}

// SetBypassed takes those pods, by name.
func (g *Guard) SetBypassed(pods map[string]Bypass) { g.bypassed = pods }

// State is how far a pod is from its end.
type State struct {
	// Stopping means that its stop has begun, and Stopped that the guard does not hold it back.
	Ready, Stopping, Stopped bool
}

// State returns a pod's state, and false if it has finished or gone.
func (g *Guard) State(name string) (State, bool) {
	p := g.pods[name]
	if p == nil {
		return State{}, false
	}
	stopping := p.terminating || p.stop != nil
	return State{p.ready, stopping, stopping && (p.stop == nil || !p.stop.cleared.IsZero())}, true
}
