// Package intent spells out what follows from the ledger: for each node, which objects should exist and in what state.
package intent

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/budget"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/path"
	"github.com/mumoshu/ingress-daemonset-controller/internal/prepare"
	"github.com/mumoshu/ingress-daemonset-controller/internal/release"
	"github.com/mumoshu/ingress-daemonset-controller/internal/render"
	"github.com/mumoshu/ingress-daemonset-controller/internal/text"
)

const (
	// rejectionPause is how long a Deployment makes no pod after the kubelet has rejected one. Left alone it would make
	// several a second.
	rejectionPause = time.Minute
	// resyncPeriod is how often the Deployment controller is asked again, in case its cache was behind ours.
	resyncPeriod = 5 * time.Second
)

// Source is what the other packages have decided in this reconcile.
type Source struct {
	Release      *release.Release
	Budget       *budget.Budget
	Checks       *prepare.Checks
	Mover        *path.Mover
	SlotExpected map[*release.Node]*metav1.MicroTime
}

// Intents returns one for every node on which the set has or wants anything.
func (s Source) Intents() []model.Intent {
	intents := make([]model.Intent, 0, s.Release.Desired)
	for _, n := range s.Release.Nodes {
		present := !n.Abandoned() && (n.Selected || n.Deployed() || len(n.Pods)+len(n.StandIns) > 0)
		if present || n.Deployment != nil || n.IngressNode != nil || len(n.PrePulls)+len(n.StandIns) > 0 || n.Object != nil && model.MarkedBy(n.Object, s.Release.Owner) {
			intents = append(intents, model.Intent{Node: n.Node.Node, Present: present})
			intent := &intents[len(intents)-1]
			if present {
				s.fill(intent, n)
				s.handover(intent, n)
			} else {
				intent.RemoveStandIns = n.StandIns
			}
			if intent.Backend = s.nextBackend(n, intent); !present && intent.Backend != nil && (intent.Backend.State == v1alpha1.BackendDeregistered || s.givenUpOnDriver()) {
				intent.Backend = nil
			}
		}
	}
	return intents
}

func (s Source) fill(intent *model.Intent, n *release.Node) {
	r, permit := s.Release, s.Mover.Permit(n)
	intent.Frozen, intent.Checker = r.Frozen(n.Node), r.NeedsChecker(n.Node)
	intent.WatchTraffic, intent.PrePull = intent.Checker && permit.Watch, s.Checks.ToPull(n)
	intent.Path, intent.Fence, intent.AwaitAccept = v1alpha1.PathDetach, permit.Fence, intent.Checker && n.AwaitsAccept()
	if n.Entry != nil {
		intent.Path, intent.Countdown, intent.SlotExpected = n.Entry.Path, n.Entry.Countdown, s.SlotExpected[n]
	}
	if n.Signalled() {
		intent.Signals, intent.ExpectedDetachedMilliseconds = n.Entry.Signals, s.Budget.ExpectedDetached(n)
	}
	intent.Reserved = n.InFlight() && n.Entry.Reserved && !n.Parked() && !n.In(v1alpha1.NodeAttaching)
	switch {
	case permit.Replace:
		intent.Template = cmp.Or(n.Assigned(), n.Running)
		intent.RemoveAdopted = n.Detaches() || n.Running.Same(intent.Template) && n.Workload.Unavailable() == ""
	case !n.Deployed() && !intent.Frozen && (n.Selected || n.Running != nil):
		if intent.Template = s.Budget.FirstVariant(n); n.Entry == nil && !intent.Template.BindsNode() {
			intent.Path = v1alpha1.PathInPlace
		}
	}
	intent.Replicas, intent.Resync, intent.Verify = replicas(n, permit, intent), s.resync(n), n.Verification(intent.Template)
	if intent.Template != nil {
		intent.CheckerPod = render.CheckerPod(r.Snapshot)
	}
	if intent.Template == nil || n.Running.Same(intent.Template) {
		if intent.Rejected = s.rejectionPaused(n); intent.Rejected != "" {
			intent.Replicas = 0
		}
	}
}

// replicas never takes a Deployment to zero unless the gates hold, but leaves one there that has reason to be.
func replicas(n *release.Node, permit path.Permit, intent *model.Intent) int32 {
	idle := n.Replicas() == 0 && (n.Deployment != nil || !slices.ContainsFunc(n.Pods, model.Live))
	vacated := n.Parked() && n.Entry.Cause != v1alpha1.CauseHold
	occupied := len(n.Adopted) > 0 && (!permit.Replace || n.Detaches())
	switch {
	case permit.Vacate, idle && (vacated || occupied):
		return 0
	case intent.Frozen && !idle && intent.Template == nil:
		return n.Replicas()
	}
	return n.Workload.PodsFor(cmp.Or(intent.Template, n.Running))
}

// resync gets a Deployment past a finished pod that a finalizer keeps. Kubernetes starts the new pods when the last old
// one is deleted, and that may never happen.
func (s Source) resync(n *release.Node) string {
	kept := slices.ContainsFunc(n.Finished, func(pod *corev1.Pod) bool { return len(pod.Finalizers) > 0 })
	if !kept || len(n.Pods) > 0 || n.Replicas() == 0 || model.ReplicaFailure(n.Deployment) != nil {
		return ""
	}
	period := s.Release.Now.Truncate(resyncPeriod)
	s.Release.Clock.Set(period.Add(resyncPeriod))
	return text.Time(period)
}

// rejectionPaused returns the RejectedAnnotation under which the node's Deployment is to have no pod, or "".
func (s Source) rejectionPaused(n *release.Node) string {
	r, said := s.Release, n.Workload.Rejection()
	if said == "" || n.Deployment == nil || n.HasOwnReadyPod() || r.Retried {
		return ""
	}
	noted := n.Deployment.Annotations[v1alpha1.RejectedAnnotation]
	if noted == "" {
		n.Suspect = true // In such a storm the cache's Deployment is too old to be patched.
		return text.Time(r.Now) + " " + text.Message(said)
	}
	when, _, _ := strings.Cut(noted, " ")
	since, _ := time.Parse(time.RFC3339, when) // What does not parse is long ago.
	if r.Failed() && n.OnTrial() || !r.Reached(since.Add(rejectionPause)) {
		return noted
	}
	return ""
}

// Finished reports whether a set that is being deleted may go, once these intents have been carried out.
func (s Source) Finished(intents []model.Intent) bool {
	return s.Release.Deleting() && s.Release.LetGoOfDaemonSet() == nil && !slices.ContainsFunc(intents, func(intent model.Intent) bool {
		if intent.Node.Orphaned && intent.Present {
			// A DaemonSet brings a pod to a node that has none, and nobody would register that later.
			backend, awaitsPod := intent.Backend, s.Release.DaemonSet.Generation() > 0
			return backend != nil && (backend.State == v1alpha1.BackendRegistering || awaitsPod && backend.State != v1alpha1.BackendRegistered) && !s.givenUpOnDriver()
		}
		return intent.Present || intent.Backend != nil
	})
}
