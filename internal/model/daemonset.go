package model

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/revision"
)

// DaemonSet is the user's workload that spec.workloadRef names.
type DaemonSet struct {
	// Object is nil if it does not exist.
	Object *appsv1.DaemonSet
	Pods   []*corev1.Pod
	// Revisions are the DaemonSet's own, by TemplateHash: at least those of its pods. One that does not exist is nil.
	Revisions map[string]*appsv1.ControllerRevision
}

// TemplateHash tells which of its DaemonSet's templates a pod was made from.
func TemplateHash(pod *corev1.Pod) string { return pod.Labels[appsv1.DefaultDaemonSetUniqueLabelKey] }

// Makes reports whether a pod that the DaemonSet selects is its own, or an orphan that it is about to adopt.
func (d *DaemonSet) Makes(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return pod.Labels[v1alpha1.SetLabel] == "" && (owner == nil || owner.Kind == "DaemonSet" && owner.Name == d.Object.Name)
}

// Generation is 0 if there is no DaemonSet.
func (d *DaemonSet) Generation() int64 {
	if d == nil || d.Object == nil {
		return 0
	}
	return d.Object.Generation
}

// DaemonNode returns the node that a DaemonSet's pod is on, or is pinned to while it waits for the scheduler.
func DaemonNode(pod *corev1.Pod) string {
	affinity := pod.Spec.Affinity
	if pod.Spec.NodeName != "" || affinity == nil || affinity.NodeAffinity == nil || affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return pod.Spec.NodeName
	}
	for _, term := range affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
		if len(term.MatchFields) > 0 && len(term.MatchFields[0].Values) == 1 {
			return term.MatchFields[0].Values[0]
		}
	}
	return ""
}

// Intern returns, by TemplateHash, the revisions of a set's history that mean the same as the templates of the pods.
func (d *DaemonSet) Intern(history *revision.History) map[string]*revision.Revision {
	byHash := map[string]*revision.Revision{}
	for _, hash := range slices.Sorted(maps.Keys(d.Revisions)) {
		var patch appsv1.DaemonSet
		if stored := d.Revisions[hash]; stored != nil && json.Unmarshal(stored.Data.Raw, &patch) == nil {
			byHash[hash] = history.Intern(revision.Content{Template: patch.Spec.Template})
		}
	}
	return byHash
}

// lend returns a copy of the set that has the DaemonSet's template, so that nothing else needs to know whose that is.
func (d *DaemonSet) lend(set *v1alpha1.IngressDaemonSet) *v1alpha1.IngressDaemonSet {
	if d == nil || d.Object == nil {
		return set
	}
	lent := *set
	lent.Spec.Template = d.Object.Spec.Template
	lent.Spec.MinReadySeconds = max(set.Spec.MinReadySeconds, v1alpha1.Seconds(d.Object.Spec.MinReadySeconds))
	return &lent
}

// check says why the set cannot roll the DaemonSet, or returns nil.
func (d *DaemonSet) check(set *v1alpha1.IngressDaemonSet, older []olderSet) error {
	name := set.Spec.WorkloadRef.Name
	for _, other := range older {
		if ref := other.set.Spec.WorkloadRef; ref != nil && ref.Name == name && other.set.Namespace == set.Namespace {
			return fmt.Errorf("spec.workloadRef: the older set %s rolls the DaemonSet %s already: delete one of the two sets", other.set.Name, name)
		}
	}
	annotation := set.Spec.Signals().Node
	switch {
	case d.Object == nil:
		return fmt.Errorf("spec.workloadRef: namespace %s has no DaemonSet %s: create it, or delete the set and make one that names another", set.Namespace, name)
	case d.Object.Labels[v1alpha1.SetLabel] != "":
		return fmt.Errorf("spec.workloadRef: the DaemonSet %s is a set's health checker: delete this set, and make one that names the proxy's", name)
	case d.Object.Spec.UpdateStrategy.Type != appsv1.OnDeleteDaemonSetStrategyType:
		return fmt.Errorf("spec.workloadRef: the DaemonSet %s replaces its pods itself: set its updateStrategy to {type: OnDelete}, which restarts nothing", name)
	case annotation != nil && annotation.Key == v1alpha1.NodeDetacherAnnotation && !revision.ToleratesNodeDetacher(&d.Object.Spec.Template.Spec):
		return fmt.Errorf("spec.workloadRef: node-detacher taints a node that it detaches, so the DaemonSet %s would start no pod there: have it tolerate %s", name, revision.NodeDetacherTaint)
	}
	return nil
}

// RevisionOf returns the revision of a pod of the user's DaemonSet, or nil if that is unknown.
func (s *Snapshot) RevisionOf(pod *corev1.Pod) *revision.Revision {
	return s.Digest.byHash[TemplateHash(pod)]
}

// TemplateHashOf is the reverse. It is "" until the DaemonSet has made a pod of the named revision.
func (s *Snapshot) TemplateHashOf(name string) (found string) {
	for hash, r := range s.Digest.byHash {
		if r.Name == name {
			found = max(found, hash)
		}
	}
	return found
}

// LacksTemplate reports whether a node has, since the snapshot was taken, got a pod whose template was not looked up.
func (s *Snapshot) LacksTemplate(n *Node) bool {
	return s.DaemonSet != nil && slices.ContainsFunc(n.Pods, func(pod *corev1.Pod) bool {
		_, lookedUp := s.DaemonSet.Revisions[TemplateHash(pod)]
		return !lookedUp
	})
}

// classifyDaemon completes Classify. The DaemonSet places the pods, and gives a node that has none its newest template.
func (s *Snapshot) classifyDaemon(n *Node) {
	n.Running, n.Orphaned = n.Update, s.Deleting()
	for _, pod := range n.Pods {
		if Live(pod) {
			n.Running, n.Matches = s.RevisionOf(pod).With(""), true
		}
	}
	n.Matches = n.Matches || s.Problem != "" && n.IngressNode != nil
	n.inDaemonSet = n.Matches || len(n.Pods)+len(n.StandIns) > 0
}
