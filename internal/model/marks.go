package model

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// Mark is a label, a NoSchedule taint, or else an annotation, that a set puts on a Node.
type Mark struct {
	Label, Taint bool
	Key          string
	Value        string
}

// markRecord is one element of a Node's marks annotation, whose format is stored. It travels in the same patch as the
// mark, so no crash can leave a mark that nobody knows about (promise 5).
type markRecord struct {
	Label bool   `json:"label,omitempty"`
	Taint bool   `json:"taint,omitempty"`
	Key   string `json:"key"`
	// Before is what the mark replaced, if anything.
	Before *string `json:"before,omitempty"`
	// Owners are the sets that need the mark. The first one's value is on the Node.
	Owners []markOwner `json:"owners"`
}

type markOwner struct {
	Set   string `json:"set"`
	Value string `json:"value,omitempty"`
}

// Owner names a set in the records of marks.
func Owner(set *v1alpha1.IngressDaemonSet) string { return set.Namespace + "/" + set.Name }

// CheckerMark is the label that places a set's checker on a Node.
func CheckerMark(owner string) Mark {
	return Mark{Label: true, Key: "checker." + v1alpha1.Group + "/" + v1alpha1.Hash(owner), Value: "true"}
}

// ReservedMark keeps other pods off a Node.
var ReservedMark = Mark{Taint: true, Key: v1alpha1.ReservedTaint}

// SignalMarks returns those of the signals that go on the Node.
func SignalMarks(signals v1alpha1.Signals) []Mark {
	var marks []Mark
	if signals.Node != nil {
		marks = append(marks, Mark{Key: signals.Node.Key, Value: signals.Node.Value})
	}
	if signals.ExcludeLabel {
		marks = append(marks, Mark{Label: true, Key: corev1.LabelNodeExcludeBalancers, Value: "true"})
	}
	return marks
}

// On reports whether the Node shows the mark.
func (m Mark) On(node *corev1.Node) bool {
	value, ok := valuesOf(node, m.Label, m.Taint)[m.Key]
	return ok && m.shownBy(value)
}

// shownBy lets the exclude label have any value that excludes, since Karpenter keeps writing its own.
func (m Mark) shownBy(value string) bool {
	if m.Label && m.Key == corev1.LabelNodeExcludeBalancers {
		excludes, err := strconv.ParseBool(value)
		return excludes || err != nil
	}
	return value == m.Value
}

// MarkedBy reports whether the records of a Node name the set. It does not parse them, because it is asked of every
// Node in every pass.
func MarkedBy(node *corev1.Node, owner string) bool {
	records := node.Annotations[v1alpha1.MarksAnnotation]
	return records != "" && strings.Contains(records, `"`+owner+`"`)
}

// Remark returns a copy of the Node with exactly these marks and, if wanted, the checker's, or nil if it has
// them. Nearly every node has the checker's label alone, and that is seen without parsing its records.
func (s *Snapshot) Remark(node *corev1.Node, marks []Mark, checker bool) *corev1.Node {
	if !checker {
		return WithMarks(node, s.Owner, marks)
	}
	if records := node.Annotations[v1alpha1.MarksAnnotation]; len(marks) == 0 && s.CheckerMark.On(node) &&
		strings.Count(records, `"`+s.Owner+`"`) == 1 && strings.Contains(records, s.CheckerMark.Key) {
		return nil
	}
	return WithMarks(node, s.Owner, append(marks, s.CheckerMark))
}

// MarkOwners returns the sets that have marks on a Node.
func MarkOwners(node *corev1.Node) []string {
	var owners []string
	for _, record := range readRecords(node) {
		for _, owner := range record.Owners {
			owners = append(owners, owner.Set)
		}
	}
	return owners
}

// WithMarks returns a copy of the Node on which the set has exactly these marks, or nil if that is so already. What the
// set gives up goes back to what it was, unless another set needs it or someone has changed it since.
func WithMarks(node *corev1.Node, owner string, marks []Mark) *corev1.Node {
	if len(marks) == 0 && !MarkedBy(node, owner) {
		return nil
	}
	next := *node
	next.Labels, next.Annotations = cloneOrNew(node.Labels), cloneOrNew(node.Annotations)
	records := readRecords(node)
	for _, mark := range marks {
		if !slices.ContainsFunc(records, func(r markRecord) bool { return r.is(mark) }) {
			records = append(records, markRecord{Label: mark.Label, Taint: mark.Taint, Key: mark.Key})
		}
	}
	for i := range records {
		record := &records[i]
		values := valuesOf(&next, record.Label, record.Taint)
		if record.settle(values, owner, marks); record.Taint {
			next.Spec.Taints = withTaint(next.Spec.Taints, record.Key, values)
		}
	}
	records = slices.DeleteFunc(records, func(r markRecord) bool { return len(r.Owners) == 0 })

	delete(next.Annotations, v1alpha1.MarksAnnotation)
	if len(records) > 0 {
		encoded, _ := json.Marshal(records) // Strings and booleans always encode.
		next.Annotations[v1alpha1.MarksAnnotation] = string(encoded)
	}
	if maps.Equal(next.Labels, node.Labels) && maps.Equal(next.Annotations, node.Annotations) && len(next.Spec.Taints) == len(node.Spec.Taints) {
		return nil
	}
	return next.DeepCopy()
}

func (r *markRecord) is(mark Mark) bool {
	return r.Label == mark.Label && r.Taint == mark.Taint && r.Key == mark.Key
}

// settle brings one key of the Node in line with whether owner wants it.
func (r *markRecord) settle(values map[string]string, owner string, marks []Mark) {
	held := slices.IndexFunc(r.Owners, func(o markOwner) bool { return o.Set == owner })
	wanted := slices.IndexFunc(marks, r.is)
	if held < 0 && wanted < 0 {
		return
	}
	shown, isShown := values[r.Key]
	if !isShown {
		r.Before = nil
	} else if len(r.Owners) == 0 || shown != r.Owners[0].Value {
		r.Before = &shown
	}
	switch {
	case wanted < 0:
		r.Owners = slices.Delete(r.Owners, held, held+1)
	case held < 0:
		r.Owners = append(r.Owners, markOwner{owner, marks[wanted].Value})
	default:
		r.Owners[held].Value = marks[wanted].Value
	}
	switch {
	case len(r.Owners) > 0:
		if !isShown || !(Mark{Label: r.Label, Key: r.Key, Value: r.Owners[0].Value}).shownBy(shown) {
			values[r.Key] = r.Owners[0].Value
		}
	case r.Before != nil:
		values[r.Key] = *r.Before
	default:
		delete(values, r.Key)
	}
}

// readRecords takes records that someone has mangled for none: their marks then count as that someone's, and stay.
func readRecords(node *corev1.Node) []markRecord {
	var records []markRecord
	if json.Unmarshal([]byte(node.Annotations[v1alpha1.MarksAnnotation]), &records) != nil {
		return nil
	}
	return records
}

// valuesOf returns the Node's own labels or annotations, or a copy of its NoSchedule taints.
func valuesOf(node *corev1.Node, label, taint bool) map[string]string {
	if label {
		return node.Labels
	}
	if !taint {
		return node.Annotations
	}
	values := map[string]string{}
	for _, t := range node.Spec.Taints {
		if t.Effect == corev1.TaintEffectNoSchedule {
			values[t.Key] = t.Value
		}
	}
	return values
}

// withTaint returns a copy of the taints in which one key is as values has it.
func withTaint(taints []corev1.Taint, key string, values map[string]string) []corev1.Taint {
	taints = slices.DeleteFunc(slices.Clone(taints), func(t corev1.Taint) bool { return t.Key == key && t.Effect == corev1.TaintEffectNoSchedule })
	if value, wanted := values[key]; wanted {
		taints = append(taints, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffectNoSchedule})
	}
	return taints
}

func cloneOrNew(values map[string]string) map[string]string {
	clone := make(map[string]string, len(values)+2)
	maps.Copy(clone, values)
	return clone
}
