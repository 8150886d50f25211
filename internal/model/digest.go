package model

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/revision"
)

// Digest is what a Snapshot works out from specs and stored revisions alone: decoding, patching and comparing pod
// templates, which is most of a pass over a small set. A caller that keeps it for the next pass saves that work.
type Digest struct {
	sources map[source]bool
	history *revision.History
	// update is the spec's revision, unless problem says why it has none.
	update    *revision.Revision
	problem   error
	olderSets []olderSet
	// byHash holds the revisions of the pods of the user's DaemonSet.
	byHash  map[string]*revision.Revision
	checker *corev1.PodTemplateSpec
}

// source identifies as much of one object's state as a Digest depends on.
type source struct {
	uid             types.UID
	generation      int64
	resourceVersion string
	// lastGood decides between sets of the same age, and gives the checker its priority.
	lastGood string
}

func sourcesOf(objects *Objects) []source {
	set := objects.Set
	sources := append(make([]source, 0, 1+len(objects.Sets)+len(objects.Revisions)), sourceOf(set))
	for i := range objects.Sets {
		if other := &objects.Sets[i]; other.UID != set.UID {
			sources = append(sources, sourceOf(other))
		}
	}
	for i := range objects.Revisions {
		sources = append(sources, source{uid: objects.Revisions[i].UID, resourceVersion: objects.Revisions[i].ResourceVersion})
	}
	for i := range objects.Limits.Ranges {
		sources = append(sources, source{uid: objects.Limits.Ranges[i].UID, resourceVersion: objects.Limits.Ranges[i].ResourceVersion})
	}
	// A quota's version changes with every pod, so it is known by the one thing that is read of it.
	if objects.Limits.QuotaOnCPULimits() {
		sources = append(sources, source{uid: "a quota on CPU limits"})
	}
	if account := objects.Shared.ServiceAccount; account != nil {
		sources = append(sources, source{uid: account.UID})
	}
	if daemonSet := objects.DaemonSet; daemonSet.Generation() > 0 {
		sources = append(sources, source{uid: daemonSet.Object.UID, generation: daemonSet.Generation()})
		for _, stored := range daemonSet.Revisions {
			if stored != nil {
				sources = append(sources, source{uid: stored.UID})
			}
		}
	}
	return sources
}

func sourceOf(set *v1alpha1.IngressDaemonSet) source {
	return source{uid: set.UID, generation: set.Generation, lastGood: set.Status.CurrentRevision}
}

// covers reports whether the Digest was made from these very objects.
func (d *Digest) covers(sources []source) bool {
	return d != nil && len(d.sources) == len(sources) && !slices.ContainsFunc(sources, func(s source) bool { return !d.sources[s] })
}

// digest returns the earlier Digest if it still holds. If inherited is a pod, it also returns the revision of that pod,
// which goes into the history ahead of the spec's. No source stands for the pod, so such a Digest serves only once.
func digest(objects *Objects, set *v1alpha1.IngressDaemonSet, inherited *corev1.Pod) (*Digest, *revision.Revision) {
	sources := sourcesOf(objects)
	if inherited == nil && objects.Earlier.covers(sources) {
		return objects.Earlier, nil
	}
	d := &Digest{history: revision.NewHistory(set.Name, objects.Revisions), olderSets: olderSets(objects), sources: map[source]bool{}}
	var adopted *revision.Revision
	if inherited != nil {
		adopted, sources = d.history.Intern(revision.FromPod(inherited)), nil
	}
	for _, s := range sources {
		d.sources[s] = true
	}
	if daemonSet := objects.DaemonSet; daemonSet != nil {
		d.byHash, d.problem = daemonSet.Intern(d.history), daemonSet.check(set, d.olderSets)
	}
	if d.problem == nil {
		d.update, d.problem = internSpec(&set.Spec, d.history)
	}
	return d, adopted
}

// CheckerTemplate returns what build makes of the spec, calling it once for each Digest. It must not be changed.
func (s *Snapshot) CheckerTemplate(build func(*Snapshot) *corev1.PodTemplateSpec) *corev1.PodTemplateSpec {
	if s.Digest.checker == nil {
		s.Digest.checker = build(s)
	}
	return s.Digest.checker
}
