package budget

import (
	"cmp"
	"slices"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/release"
)

const (
	// minLookahead is how many nodes prepare beyond those that could start now. Pulling an image takes several times as
	// long as updating a node.
	minLookahead = 5
	// ledgerReserve keeps room in the ledger for drains while a large rollout fills it.
	ledgerReserve = 50
)

// Candidate is a node that should start, and why.
type Candidate struct {
	*release.Node
	Cause v1alpha1.Cause
}

// Exempt reports whether a cause has a deadline that is not ours, so that it waits for neither a slot nor the floor.
func Exempt(cause v1alpha1.Cause) bool {
	return cause == v1alpha1.CauseAutoscaler || cause == v1alpha1.CauseDeletion
}

// routine reports whether nobody outside waits for the node.
func (c Candidate) routine() bool {
	return c.Cause == v1alpha1.CauseUpdate || c.Cause == v1alpha1.CauseRemoval
}

// rank puts first what cannot wait, and then nodes that are out already.
func (c Candidate) rank() int {
	return slices.Index([]bool{!c.routine(), !c.HasReadyPod() || c.Refused(), c.Cause == v1alpha1.CauseRemoval, true}, true)
}

// Order returns the nodes that should start, in the order in which they get slots.
func (b *Budget) Order() (candidates []Candidate) {
	for _, n := range b.release.Nodes {
		if n.InFlight() {
			continue
		}
		if cause := b.causeToStart(n); cause != "" {
			candidates = append(candidates, Candidate{n, cause})
		}
	}
	slices.SortStableFunc(candidates, func(x, y Candidate) int { return cmp.Or(cmp.Compare(x.rank(), y.rank()), cmp.Compare(x.Zone, y.Zone)) })
	return candidates
}

// Next returns those of the candidates that should prepare now. lookAhead says that preparing takes time.
func (b *Budget) Next(candidates []Candidate, lookAhead bool) (next []Candidate) {
	room, window := v1alpha1.MaxNodesInFlight, b.Free()+1
	if lookAhead {
		window += max(b.Size(), minLookahead)
	}
	for _, n := range b.release.Nodes {
		if n.InFlight() {
			room--
		}
	}
	for _, c := range candidates {
		if room <= 0 || c.routine() && (window <= 0 || room <= ledgerReserve) {
			continue
		}
		if room--; c.Cause == v1alpha1.CauseUpdate || c.Cause == v1alpha1.CauseRemoval && b.joiner == nil {
			window--
		}
		next = append(next, c)
	}
	return next
}
