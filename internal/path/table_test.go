package path

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

func TestEveryPhaseOfEveryPathLeadsOutOfTheLedger(t *testing.T) {
	for name := range tables {
		var leaves func(path v1alpha1.Path, from v1alpha1.NodePhase, seen []v1alpha1.NodePhase) bool
		leaves = func(path v1alpha1.Path, from v1alpha1.NodePhase, seen []v1alpha1.NodePhase) (found bool) {
			if from == v1alpha1.NodeDetaching {
				path = v1alpha1.PathDetach
			}
			if from == done || from == requeued || slices.Contains(seen, from) {
				return from == done
			}
			row, listed := tables[path][from]
			require.True(t, listed, "%s leads to %s, which it does not have", name, from)
			for _, next := range row.next {
				found = leaves(path, next, append(seen, from)) || found
			}
			return found
		}
		for phase := range tables[name] {
			assert.True(t, leaves(name, phase, nil), "%s, from %s", name, phase)
		}
	}
}
