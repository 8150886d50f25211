package rollout

import (
	"cmp"
	"fmt"
	"net"
	"strconv"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/fleet"
)

func (p *planner) driverMessage(n *node) string {
	if n.Backend() == nil {
		return ""
	}
	return p.Answers[recordID(n)].Message
}

func recordID(n *node) string { return fmt.Sprintf("%s-%d", n.Mailbox.UID, n.Backend().Operation) }

// wantedBackend returns the record that the spec asks for, with no state, or nil.
func (p *planner) wantedBackend(n *node) *v1alpha1.Backend {
	if p.lb.Driver == nil || n.Object == nil || n.Address() == "" {
		return nil
	}
	port := p.lb.Driver.BackendPort
	if port == 0 {
		port = cmp.Or(n.Running, n.Update).TrafficPorts(p.lb)[0].Port
	}
	return &v1alpha1.Backend{Driver: *p.lb.Driver, Address: net.JoinHostPort(n.Address(), strconv.Itoa(int(port)))}
}

// backendMoved reports whether the old record has to be deregistered. That takes the node out, so it is done as an update.
func (p *planner) backendMoved(n *node) bool {
	stored := n.Backend()
	if stored == nil || stored.State == v1alpha1.BackendDeregistered || p.Problem != "" || n.Running == nil {
		return false
	}
	wanted := p.wantedBackend(n)
	return wanted != nil && wanted.Address != stored.Address && wanted.Driver.Service == stored.Driver.Service
}

// nextBackend moves a node's record with the driver one step towards being in or out. A call is made only for a state
// that is already stored, so that no crash can leave the driver with a backend that we do not know of (promise 5).
func (p *planner) nextBackend(n *node, intent *fleet.Intent) *v1alpha1.Backend {
	stored, wanted := n.Backend(), p.wantedBackend(n)
	if intent.Frozen || !intent.Present {
		wanted = stored
	}
	out := !intent.Present || intent.Signals.Driver
	isOut := stored != nil && (stored.State == v1alpha1.BackendDeregistering || stored.State == v1alpha1.BackendDeregistered)
	switch {
	case stored == nil && wanted == nil:
		return nil
	case out && !isOut:
		return operation(cmp.Or(stored, wanted), stored, v1alpha1.BackendDeregistering)
	case !out && (stored == nil || isOut):
		if !n.HasReadyPod() || n.signalled() {
			return stored
		}
		return operation(cmp.Or(wanted, stored), stored, v1alpha1.BackendRegistering)
	case !out && wanted != nil && !n.backendMoved && (wanted.Address != stored.Address || !equality.Semantic.DeepEqual(wanted.Driver, stored.Driver)):
		// The old driver is not called, since it may be gone.
		return operation(wanted, stored, v1alpha1.BackendRegistering)
	case !out && wanted == nil && !n.inFlight():
		return nil
	}
	return p.callDriver(n)
}

func operation(config, stored *v1alpha1.Backend, state v1alpha1.BackendState) *v1alpha1.Backend {
	next := &v1alpha1.Backend{Driver: config.Driver, Address: config.Address, State: state, Operation: 1}
	if stored != nil {
		next.Operation, next.InjectedInfo = stored.Operation+1, stored.InjectedInfo
	}
	return next
}

// callDriver returns the stored record, completed if the driver has done what it says.
func (p *planner) callDriver(n *node) *v1alpha1.Backend {
	stored := n.Backend()
	if stored.State == v1alpha1.BackendRegistered || stored.State == v1alpha1.BackendDeregistered {
		return stored
	}
	answer, _ := p.ask(fleet.Question{ID: recordID(n), Lane: "driver/" + n.Name, Mailbox: n.Mailbox})
	if !answer.OK {
		return stored
	}
	next := stored.DeepCopy()
	if stored.State == v1alpha1.BackendRegistering {
		next.State, next.InjectedInfo = v1alpha1.BackendRegistered, answer.InjectedInfo
	} else {
		next.State = v1alpha1.BackendDeregistered
	}
	return next
}
