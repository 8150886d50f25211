// Package verify decides which new pods have to answer spec.verify, when to ask them, and whether the node may take
// traffic meanwhile. It does no I/O and reads no clock, so that a simulator can drive it.
package verify

import (
	"cmp"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/alarm"
)

const (
	// retryPause is short because a node is out of its load balancer until its pod has passed.
	retryPause = 250 * time.Millisecond
	// patience is how long a pod that calls itself ready may go on failing before that counts against its revision.
	patience = time.Minute
	// lastingRetryPause spares a proxy whose failure has been noted.
	lastingRetryPause = 5 * time.Second
)

// Verifier follows the ready proxy pods of one set on one node. The zero value is ready for use. It is not safe for
// concurrent use.
type Verifier struct {
	wanted v1alpha1.Verification
	// pods is nil until they are known.
	pods map[string]*pod
}

type pod struct {
	address string
	// subject means that it runs the revision that is being verified.
	subject, verified bool
	// admitted means that it took traffic before it had to be verified. A mistyped request takes no serving node out.
	admitted bool
	// standIn means that the manager decides when it takes traffic.
	standIn bool

	asking             bool
	next, failingSince time.Time
	failure            string
}

// pending reports whether the pod has yet to pass. One that has failed still must when a newer revision is being verified.
func (p *pod) pending() bool { return !p.verified && (p.subject || p.failure != "") }

// Attempt asks for every request to be sent to one pod.
type Attempt struct {
	Pod, Address string
	Requests     []v1alpha1.VerifyRequest
}

// Set takes the node's IngressNode and its ready pods. The first call also takes over what an earlier checker reported.
func (v *Verifier) Set(node *v1alpha1.IngressNode, ready []*corev1.Pod) {
	wanted := ptr.Deref(node.Spec.Verify, v1alpha1.Verification{})
	edited := !slices.Equal(wanted.Requests, v.wanted.Requests)
	pods := make(map[string]*pod, len(ready))
	for _, object := range ready {
		p := cmp.Or(v.pods[object.Name], &pod{})
		if earlier := &node.Status; v.pods == nil {
			p.verified = slices.Contains(earlier.VerifiedPods, object.Name)
			p.admitted = earlier.Verdict == v1alpha1.VerdictServing && slices.Contains(earlier.ReadyPods, object.Name)
		}
		if edited {
			p.next, p.failingSince, p.failure = time.Time{}, time.Time{}, ""
		}
		if len(object.Status.PodIPs) > 0 {
			p.address = object.Status.PodIPs[0].IP
		}
		p.subject = wanted.Revision != "" && object.Annotations[v1alpha1.RevisionAnnotation] == wanted.Revision ||
			wanted.TemplateHash != "" && object.Labels[appsv1.DefaultDaemonSetUniqueLabelKey] == wanted.TemplateHash
		p.standIn = object.Labels[v1alpha1.ComponentLabel] == v1alpha1.ComponentStandIn
		p.admitted = p.admitted || !p.subject && p.failure == "" && node.Spec.Attached
		pods[object.Name] = p
	}
	v.wanted, v.pods = wanted, pods
}

// Withholding reports whether the node has ready pods, and none of them may take traffic yet.
func (v *Verifier) Withholding() (withholding bool) {
	for _, p := range v.pods {
		if !p.standIn && (!p.pending() || p.admitted) {
			return false
		}
		withholding = withholding || !p.standIn
	}
	return withholding
}

// Due returns the attempts to start now. Done must answer each.
func (v *Verifier) Due(clock *alarm.Clock) (due []Attempt) {
	for _, name := range slices.Sorted(maps.Keys(v.pods)) {
		if p := v.pods[name]; p.pending() && !p.asking && p.address != "" && clock.Reached(p.next) {
			p.asking = true
			due = append(due, Attempt{Pod: name, Address: p.address, Requests: v.wanted.Requests})
		}
	}
	return due
}

// Done takes the outcome of an attempt: why it failed, or "".
func (v *Verifier) Done(attempt Attempt, failure string, now time.Time) {
	p := v.pods[attempt.Pod]
	if p == nil {
		return
	}
	if p.asking = false; !slices.Equal(attempt.Requests, v.wanted.Requests) {
		return
	}
	if p.failure == "" {
		p.failingSince = now
	}
	p.verified, p.failure, p.next = failure == "", failure, now.Add(retryPause)
	if now.Sub(p.failingSince) >= patience {
		p.next = now.Add(lastingRetryPause)
	}
}

// Report fills in the verifier's part of a status.
func (v *Verifier) Report(status *v1alpha1.IngressNodeStatus, now time.Time) {
	for _, name := range slices.Sorted(maps.Keys(v.pods)) {
		switch p := v.pods[name]; {
		case !p.subject:
		case p.verified:
			status.VerifiedPods = append(status.VerifiedPods, name)
		case p.failure != "" && status.VerifyFailure == nil:
			status.VerifyFailure = &v1alpha1.VerifyFailure{Message: p.failure, Lasting: now.Sub(p.failingSince) >= patience}
		}
	}
}
