package v1alpha1

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Labels on the objects that a set owns.
const (
	// SetLabel holds the name of the owning set.
	SetLabel = Group + "/name"
	// ComponentLabel tells a set's pods apart.
	ComponentLabel = Group + "/component"
	// NodeLabel is the one label that differs between nodes' pods; its value is a hash of the node's name. The key is
	// borrowed because proxies that find their peers by their own labels, such as ingress-nginx, ignore it.
	NodeLabel = "controller-revision-hash"
)

// Values of ComponentLabel.
const (
	ComponentProxy   = "proxy"
	ComponentChecker = "healthchecker"
	ComponentPrePull = "prepull"
	ComponentStandIn = "standin"
)

// Annotations that the controller writes.
const (
	// NodeAnnotation names the node that a Deployment or a pod is for.
	NodeAnnotation = Group + "/node"
	// RevisionAnnotation names the revision that a Deployment or a pod was made from.
	RevisionAnnotation = Group + "/revision"
	// OverridesAnnotation lists, with commas, the overrides that were applied to that revision.
	OverridesAnnotation = Group + "/overrides"
	// SignalAnnotation holds the key of the detach annotation that is on a Deployment, so that it can come off again.
	SignalAnnotation = Group + "/signal"
	// FenceAnnotation, on a Deployment or a DaemonSet's pod, is changed only to make a late write fail, or to find out whether a write is late.
	FenceAnnotation = Group + "/fence"
	// TemplateAnnotation, on a Deployment, holds a generation and the hash of the template that the API server had then.
	TemplateAnnotation = Group + "/template"
	// RepairAnnotation, on a Deployment and its pods, tells pods made after a drift was repaired from those made before.
	RepairAnnotation = Group + "/repair"
	// ResyncAnnotation is changed only to make Kubernetes' own controller look at a Deployment or a DaemonSet again.
	ResyncAnnotation = Group + "/resync"
	// RejectedAnnotation, on a Deployment, holds when the kubelet last rejected its pod, a space, and the kubelet's words.
	RejectedAnnotation = Group + "/rejected"
	// ExitGuardAnnotation, on a pod, holds the token by which its preStop hooks name it to the checker.
	ExitGuardAnnotation = Group + "/exit-guard"
	// ExitGuardSecondsAnnotation, on a pod, holds how many seconds of its grace period were added for the exit guard.
	ExitGuardSecondsAnnotation = Group + "/exit-guard-seconds"
	// MarksAnnotation records, on a Node, which set put which mark there and what the mark replaced.
	MarksAnnotation = Group + "/marks"
	// EvictionAnnotation holds, on a pod, the last time that someone asked to evict it.
	EvictionAnnotation = Group + "/eviction-requested"
	// SpecHashAnnotation identifies what a checker DaemonSet, or one of its pods, was rendered from.
	SpecHashAnnotation = Group + "/spec-hash"
	// GoodAnnotation marks a ControllerRevision that was once rolled out in full.
	GoodAnnotation = Group + "/good"
)

// Annotations that users write.
const (
	// ChangeCauseAnnotation, on a set, says why its template has changed. The new revision keeps it.
	ChangeCauseAnnotation = "kubernetes.io/change-cause"
	// HoldAnnotation, on a Node, keeps it out of every set's load balancer.
	HoldAnnotation = Group + "/hold"
	// PromoteAnnotation, on a set, ends the canary of the revision that it names, or lets it drop a port. See Request for
	// the value.
	PromoteAnnotation = Group + "/promote"
	// AbortAnnotation, on a set, sends every node of the named revision back to the last good one.
	AbortAnnotation = Group + "/abort"
	// RetryAnnotation, on a set, tries the named revision again after a failure or a detach that timed out.
	RetryAnnotation = Group + "/retry"
	// SkipAnnotation, on a set, leaves nodes out of the named revision's rollout. Its detail lists them with commas.
	SkipAnnotation = Group + "/skip"
)

// NodeDetacherAnnotation, on a Node, asks node-detacher for a detach.
const NodeDetacherAnnotation = "node-detacher.variant.run/detached"

// ReservedTaint keeps other pods from taking the room that a node's old proxy frees for its new one.
const ReservedTaint = Group + "/reserved"

// StandInGate is a readiness gate that nothing opens. It keeps a stand-in out of the Services that select its labels.
const StandInGate = Group + "/stand-in"

// Finalizer keeps a set until its nodes are out of the load balancer and its marks are off them.
const Finalizer = Group + "/detach"

// Request is the value of a steering annotation: "<revision>" or "<revision>/<detail>". Promote, abort and retry act
// once for each value, so a new detail, such as the time, repeats them.
type Request string

// NewRequest builds a request about a revision.
func NewRequest(revision, detail string) Request { return Request(revision + "/" + detail) }

// For returns the request's detail, and whether the request names this revision.
func (r Request) For(revision string) (detail string, ok bool) {
	named, detail, _ := strings.Cut(string(r), "/")
	return detail, named != "" && named == revision
}

// IngressNodeName names the IngressNode of a set on a node. A set's name has no dot, so no two pairs share a name.
func IngressNodeName(set, node string) string {
	name := set + "." + node
	if len(name) <= validation.DNS1123SubdomainMaxLength {
		return name
	}
	return Shorten(name, validation.DNS1123SubdomainMaxLength, set, node)
}

// Shorten cuts name so that it fits in limit characters together with a hash of identity.
func Shorten(name string, limit int, identity ...string) string {
	suffix := "-" + Hash(identity...)
	return strings.TrimRight(name[:min(len(name), limit-len(suffix))], "-.") + suffix
}

// Hash returns ten characters that identify parts. Stored objects depend on it: it must never change.
func Hash(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "/")))
	return hex.EncodeToString(sum[:5])
}

// CheckerName names a set's checker DaemonSet, and its ServiceAccount, Role and RoleBinding.
func CheckerName(set string) string { return set + "-healthchecker" }
