package render

import (
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/revision"
	"github.com/mumoshu/ingress-daemonset-controller/internal/text"
)

// NewRevisions returns the writes that store the revisions which status is about to name.
func NewRevisions(s *model.Snapshot) []Write {
	if s.Deleting() {
		return nil
	}
	var writes []Write
	number := highestNumber(s.History)
	for _, r := range s.History.Revisions {
		if r.Stored == nil && (r == s.Inherited || r == s.Update) {
			number++
			stored := &appsv1.ControllerRevision{ObjectMeta: childMeta(s.Set, r.Name), Revision: number, Data: runtime.RawExtension{Raw: r.JSON()}}
			if cause := s.Set.Annotations[v1alpha1.ChangeCauseAnnotation]; cause != "" && r == s.Update {
				stored.Annotations = map[string]string{v1alpha1.ChangeCauseAnnotation: text.Message(cause)}
			}
			writes = append(writes, Write{After: stored})
		}
	}
	return writes
}

// History returns the writes that keep the update revision newest, mark the last good one, and prune unused ones.
// Fallback names one more that is in use, or is "".
func History(s *model.Snapshot, status *v1alpha1.IngressDaemonSetStatus, fallback string) []Write {
	if s.Problem != "" || s.Deleting() {
		return nil
	}
	used := map[string]bool{status.CurrentRevision: true, status.UpdateRevision: true, fallback: true}
	for _, entry := range status.Nodes {
		used[entry.Revision] = true
	}
	for _, n := range s.Nodes {
		if n.Running != nil {
			used[n.Running.Name()] = true
		}
	}
	var writes []Write
	highest, spare := highestNumber(s.History), s.Set.Spec.HistoryLimit()
	for _, r := range slices.Backward(s.History.Revisions) {
		if r.Stored == nil {
			continue
		}
		if !used[r.Name] {
			if spare--; spare < 0 {
				writes = append(writes, remove(r.Stored)...)
				continue
			}
		}
		renumber := r == s.Update && r.Stored.Revision < highest
		markGood := r.Name == status.CurrentRevision && !r.Good()
		unmark := r.Name == status.FailedRevision && r.Good()
		if renumber || markGood || unmark || unclaimed(s.Set, r.Stored) {
			writes = append(writes, change(s.Set, r.Stored, func(after *appsv1.ControllerRevision) {
				if renumber {
					after.Revision = highest + 1
				}
				if markGood || unmark {
					metav1.SetMetaDataAnnotation(&after.ObjectMeta, v1alpha1.GoodAnnotation, strconv.FormatBool(markGood))
				}
			})...)
		}
	}
	return writes
}

func highestNumber(history *revision.History) int64 {
	var highest int64
	for _, r := range history.Revisions {
		if r.Stored != nil {
			highest = max(highest, r.Stored.Revision)
		}
	}
	return highest
}
