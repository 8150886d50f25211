package model

import (
	"cmp"
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

func marked(node *corev1.Node, owner string, marks ...Mark) *corev1.Node {
	return cmp.Or(WithMarks(node, owner, marks), node)
}

func TestMarksStayWhileNeededAndThenTheNodeIsAsItWas(t *testing.T) {
	key, value := rapid.SampledFrom([]string{"a", "b"}), rapid.SampledFrom([]string{"", "x", "y"})
	mark := rapid.Custom(func(t *rapid.T) Mark {
		return Mark{Label: rapid.Bool().Draw(t, "label"), Key: key.Draw(t, "key"), Value: value.Draw(t, "value")}
	})
	slot := func(m Mark) Mark { return Mark{Label: m.Label, Key: m.Key} }
	owners := []string{"ns/edge", "ns/edge-2", "other/edge"}

	rapid.Check(t, func(t *rapid.T) {
		first := &corev1.Node{Labels: rapid.MapOf(key, value).Draw(t, "labels"), Annotations: rapid.MapOf(key, value).Draw(t, "annotations")}
		node, needs := first, map[string][]Mark{}
		for range rapid.IntRange(1, 12).Draw(t, "steps") {
			owner := rapid.SampledFrom(owners).Draw(t, "owner")
			needs[owner] = rapid.SliceOfNDistinct(mark, 0, 3, slot).Draw(t, "marks")
			given, untouched := node, node.DeepCopy()
			node = marked(node, owner, needs[owner]...)
			require.Equal(t, untouched, given, "the argument may be the cache's own")

			shown := map[Mark]bool{}
			for _, owner := range owners {
				require.Nil(t, WithMarks(node, owner, needs[owner]), "sets must not fight over a key")
				require.Equal(t, len(needs[owner]) > 0, MarkedBy(node, owner))
				for _, m := range needs[owner] {
					shown[slot(m)] = shown[slot(m)] || m.On(node)
				}
			}
			for needed, on := range shown {
				require.True(t, on, "%+v shows the value of no set that needs it", needed)
			}
		}
		for _, owner := range rapid.Permutation(owners).Draw(t, "leaving") {
			node = marked(node, owner)
		}
		require.True(t, maps.Equal(first.Labels, node.Labels), "%v", node.Labels)
		require.True(t, maps.Equal(first.Annotations, node.Annotations), "%v", node.Annotations)
	})
}

func TestWhatSomeoneWritesOverAMarkStays(t *testing.T) {
	ours := Mark{Key: "detach", Value: "ours"}
	for _, passes := range []int{0, 1} {
		node := marked(&corev1.Node{}, "ns/edge", ours)
		node.Annotations["detach"] = "theirs"
		for range passes {
			node = marked(node, "ns/edge", ours)
			assert.True(t, ours.On(node))
		}
		assert.Equal(t, map[string]string{"detach": "theirs"}, marked(node, "ns/edge").Annotations)
	}
}

func TestWhatSomeoneRemovesIsNotBroughtBack(t *testing.T) {
	node := marked(&corev1.Node{Annotations: map[string]string{"detach": "theirs"}}, "ns/edge", Mark{Key: "detach"})
	delete(node.Annotations, "detach")
	assert.Empty(t, marked(node, "ns/edge").Annotations)
}

func TestRecordsInTheStoredFormatAreUndone(t *testing.T) {
	node := &corev1.Node{Labels: map[string]string{"l": "true"}, Annotations: map[string]string{
		"a":                      "ours",
		v1alpha1.MarksAnnotation: `[{"key":"a","before":"theirs","owners":[{"set":"ns/edge","value":"ours"}]},{"label":true,"key":"l","owners":[{"set":"ns/edge","value":"true"}]}]`,
	}}
	assert.Contains(t, MarkOwners(node), "ns/edge")
	node = marked(node, "ns/edge")
	assert.Equal(t, map[string]string{"a": "theirs"}, node.Annotations)
	assert.Empty(t, node.Labels)
}
