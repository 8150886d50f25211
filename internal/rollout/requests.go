package rollout

import (
	"fmt"
	"strings"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// followRequests acts once on each new steering annotation that names the update revision, and echoes them all.
func (p *planner) followRequests() {
	status := p.status
	fresh := func(key string, echo *v1alpha1.Request) bool {
		request := v1alpha1.Request(p.Set.Annotations[key])
		_, relevant := request.For(status.UpdateRevision)
		changed := request != *echo
		*echo = request
		return changed && relevant
	}
	if fresh(v1alpha1.RetryAnnotation, &status.Requests.Retry) {
		// Where a rollback has timed out, that is what is tried again, and not the revision that it undoes.
		if status.Halt == nil {
			status.FailedRevision, status.Failure = "", nil
		}
		status.Halt, p.retried = nil, true
	}
	if fresh(v1alpha1.PromoteAnnotation, &status.Requests.Promote) && !p.failed() {
		status.MayDropPorts = status.UpdateRevision
		if stall, _ := status.Stall(); stall != v1alpha1.ReasonPortDropped && p.needsCanary() {
			status.ProvenRevision, status.Canary = status.UpdateRevision, nil
		}
	}
	if fresh(v1alpha1.AbortAnnotation, &status.Requests.Abort) && status.UpdateRevision != status.CurrentRevision {
		status.ProvenRevision = ""
		p.fail(v1alpha1.ReasonAborted, fmt.Sprintf("revision %s was aborted", status.UpdateRevision))
	}
	fresh(v1alpha1.SkipAnnotation, &status.Requests.Skip)
}

// waivedNodes returns the nodes that the user has taken out of this revision's rollout.
func (p *planner) waivedNodes() map[string]bool {
	names, relevant := p.status.Requests.Skip.For(p.status.UpdateRevision)
	if !relevant {
		return nil
	}
	waived := map[string]bool{}
	for name := range strings.SplitSeq(names, ",") {
		waived[name] = true
	}
	return waived
}
