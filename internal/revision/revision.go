// Package revision says what a version of a set's pods is, and when two versions mean the same. It is pure.
package revision

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// MaxSize bounds a revision's content in bytes. Every node's Deployment, ReplicaSet and pod holds a copy.
const MaxSize = 128 << 10

// Content is all of a spec that reaches the pods. It is the data of a ControllerRevision, so its format is stored.
type Content struct {
	Template  corev1.PodTemplateSpec `json:"template"`
	Overrides []Override             `json:"overrides,omitempty"`
}

// Override is the part of a v1alpha1.Override that changes pods.
type Override struct {
	Name         string            `json:"name"`
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`
	Patch        map[string]any    `json:"patch"`
}

// Revision is a named Content.
type Revision struct {
	Content
	Name string
	// Stored is nil until the revision has been written to the cluster.
	Stored *appsv1.ControllerRevision

	variants map[string]*Variant
}

// Good reports whether the revision was once rolled out in full.
func (r *Revision) Good() bool {
	return r.Stored != nil && r.Stored.Annotations[v1alpha1.GoodAnnotation] == "true"
}

// ContentOf extracts the content of a spec.
func ContentOf(spec *v1alpha1.IngressDaemonSetSpec) (Content, error) {
	content := Content{Template: spec.Template}
	for i, override := range spec.Overrides {
		if override.Patch == nil {
			continue
		}
		stored := Override{Name: override.Name, NodeSelector: override.NodeSelector}
		if err := json.Unmarshal(override.Patch.Raw, &stored.Patch); err != nil {
			return Content{}, fmt.Errorf("spec.overrides[%d].patch must be an object: %w", i, err)
		}
		if _, err := Patch(&spec.Template, override.Patch.Raw); err != nil {
			return Content{}, fmt.Errorf("spec.overrides[%d].patch: %w", i, err)
		}
		content.Overrides = append(content.Overrides, stored)
	}
	if size := len(content.JSON()); size > MaxSize {
		return Content{}, fmt.Errorf("spec.template and spec.overrides take %d bytes, and the limit is %d: move bulky data into a ConfigMap", size, MaxSize)
	}
	return content, nil
}

// JSON encodes the content.
func (c *Content) JSON() []byte { return mustJSON(c) }

// mustJSON encodes a value that was itself decoded from JSON, which cannot fail.
func mustJSON(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}

// History is a set's revisions, oldest first.
type History struct {
	set       string
	Revisions []*Revision
}

// NewHistory reads stored revisions. One that does not decode is left out, so the nodes that run it count as outdated.
func NewHistory(set string, stored []appsv1.ControllerRevision) *History {
	history := &History{set: set}
	for i := range stored {
		if stored[i].Labels[v1alpha1.ComponentLabel] != "" {
			continue // The checker's DaemonSet keeps revisions of its own, with its pods' labels.
		}
		revision := &Revision{Name: stored[i].Name, Stored: &stored[i]}
		if json.Unmarshal(stored[i].Data.Raw, &revision.Content) == nil {
			history.Revisions = append(history.Revisions, revision)
		}
	}
	slices.SortFunc(history.Revisions, func(a, b *Revision) int {
		return cmp.Or(cmp.Compare(a.Stored.Revision, b.Stored.Revision), cmp.Compare(a.Name, b.Name))
	})
	return history
}

// Named returns a revision, or nil.
func (h *History) Named(name string) *Revision {
	for _, revision := range h.Revisions {
		if revision.Name == name {
			return revision
		}
	}
	return nil
}

// Intern returns the revision that means the same as content, adding one if there is none. The hash only names a new
// revision and never finds an old one, because a build with other Kubernetes types encodes the same pod differently
// (promise 6).
func (h *History) Intern(content Content) *Revision {
	for _, revision := range h.Revisions {
		if equality.Semantic.DeepEqual(revision.Content, content) {
			return revision
		}
	}
	revision := &Revision{Name: h.set + "-" + v1alpha1.Hash(string(content.JSON())), Content: content}
	h.Revisions = append(h.Revisions, revision)
	return revision
}
