package intent

import (
	"cmp"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/release"
)

// givenUpOnDriver lets a set go whose driver went first, as it does when their namespace is deleted.
func (s Source) givenUpOnDriver() bool {
	r := s.Release
	return r.Deleting() && r.Reached(r.Set.DeletionTimestamp.Add(r.LB.MinDetachSeconds.Duration()+r.LB.DetachTimeout()))
}

// nextBackend moves a node's record with the driver one step towards being in or out. A call is made only for a state
// that is already stored, so that no crash can leave the driver with a backend that we do not know of (promise 5).
func (s Source) nextBackend(n *release.Node, intent *model.Intent) *v1alpha1.Backend {
	stored, wanted := n.Backend(), s.Release.WantedBackend(intent.Node)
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
		if !n.HasReadyPod() || n.Signalled() || intent.AwaitAccept {
			return stored
		}
		return operation(cmp.Or(wanted, stored), stored, v1alpha1.BackendRegistering)
	case !out && wanted != nil && !n.BackendMoved && (wanted.Address != stored.Address || !equality.Semantic.DeepEqual(wanted.Driver, stored.Driver)):
		return operation(wanted, stored, v1alpha1.BackendRegistering) // The old driver is not called, since it may be gone.
	case !out && wanted == nil && !n.InFlight():
		return nil
	case stored.State == v1alpha1.BackendRegistered || stored.State == v1alpha1.BackendDeregistered:
		return stored
	}
	next := stored.DeepCopy()
	if answer, _ := s.Release.Ask(model.Question{ID: n.RecordID(), Lane: "driver/" + n.Name, IngressNode: n.IngressNode}); answer.OK && isOut {
		next.State = v1alpha1.BackendDeregistered
	} else if answer.OK {
		next.State, next.InjectedInfo, next.DriverAddress = v1alpha1.BackendRegistered, answer.InjectedInfo, answer.DriverAddress
	}
	return next
}

func operation(config, stored *v1alpha1.Backend, state v1alpha1.BackendState) *v1alpha1.Backend {
	next := &v1alpha1.Backend{Driver: config.Driver, Address: config.Address, DriverAddress: config.DriverAddress, State: state, Operation: 1}
	if stored != nil {
		next.Operation, next.InjectedInfo = stored.Operation+1, stored.InjectedInfo
	}
	return next
}
