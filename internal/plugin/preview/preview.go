// Package preview says what applying a set would change, and what would follow. It is pure.
package preview

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/plugin/screen"
)

// listed is how many steps get a row of their own, unless all are asked for.
const listed = 20

// Preview is the plan for one set.
type Preview struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// New is whether the set does not exist yet.
	New     bool     `json:"new"`
	Changes []Change `json:"changes,omitempty"`
	Rollout
	Seconds int64 `json:"estimatedSeconds"`
	// Notes say what could not be checked.
	Notes []string `json:"notes,omitempty"`
}

// Blocked reports whether the set would stall. Waiting to adopt pods is a step of moving in, and no fault.
func (p *Preview) Blocked() bool {
	return slices.ContainsFunc(p.Concerns, func(c Concern) bool { return c.Reason != v1alpha1.ReasonAwaitingAdoption })
}

// Draw puts the plan on a page.
func (p *Preview) Draw(page *screen.Page, all bool) {
	page.Say(screen.Strong, "%s/%s: %s", p.Namespace, p.Name, p.headline())
	for _, change := range p.Changes {
		page.Item(screen.Normal, "  ", change.String())
	}
	p.drawSteps(page, all)
	page.Gap()
	page.Item(screen.Normal, "Nodes:    ", p.tally())
	page.Item(screen.Normal, "Budget:   ", fmt.Sprintf("%s at a time; at least %d of %d keep serving", screen.Count(p.Budget, "node"), p.Floor, p.Desired))
	if canary := p.Canary; canary != nil {
		text := fmt.Sprintf("%s for %s, with %s", screen.Count(canary.Size(), "node"), screen.Span(canary.Bake()), screen.Count(len(canary.Checks), "check"))
		if canary.Manual {
			text += "; then it waits for \"kubectl ids promote " + p.Name + "\""
		}
		page.Item(screen.Normal, "Canary:   ", text)
	}
	if p.Duration > 0 && !p.Blocked() {
		basis := "a guess until a node has been timed"
		if p.Measured {
			basis = "going by the last rollout"
		}
		page.Item(screen.Normal, "Time:     ", "about "+screen.Span(p.Duration)+", "+basis)
	}
	for _, note := range p.Notes {
		page.Item(screen.Faint, "Note:     ", note)
	}
	for _, concern := range p.Concerns {
		if concern.Reason == v1alpha1.ReasonAwaitingAdoption {
			page.Item(screen.Busy, "Waits:    ", concern.Message)
		} else {
			page.Item(screen.Bad, "Problem:  ", concern.Reason+": "+concern.Message)
		}
	}
}

func (p *Preview) headline() string {
	switch {
	case p.New:
		return "a new set"
	case p.From != p.To && p.From != "":
		return "revision " + screen.Revision(p.From) + " -> " + screen.Revision(p.To)
	case len(p.Changes) == 0:
		return "no change"
	}
	return "the revision stays " + screen.Revision(p.To)
}

// drawSteps gives a reason once for each run of nodes that share it.
func (p *Preview) drawSteps(page *screen.Page, all bool) {
	steps := slices.DeleteFunc(slices.Clone(p.Steps), func(step Step) bool { return step.Action == ActionKeep && !all })
	if len(steps) == 0 {
		return
	}
	var rows []screen.Row
	var why string
	perAction, hidden := map[Action]int{}, 0
	for _, step := range steps {
		if perAction[step.Action]++; !all && len(steps) > listed && perAction[step.Action] > listed/2 {
			hidden++
			continue
		}
		wave, action := "", string(step.Action)
		if step.Wave > 0 {
			wave = fmt.Sprint(step.Wave)
		}
		if step.Canary {
			action += " (canary)"
		}
		row := screen.Row{Cells: []string{wave, step.Node, step.Zone, action, string(step.Path), step.Why}}
		if step.Why != "" && step.Why == why {
			row.Cells[5] = "likewise"
		}
		rows, why = append(rows, row), step.Why
	}
	header := []string{"WAVE", "NODE", "ZONE", "ACTION", "PATH", "WHY"}
	if !slices.ContainsFunc(steps, func(step Step) bool { return step.Zone != "" }) {
		header = slices.Delete(header, 2, 3)
		for i := range rows {
			rows[i].Cells = slices.Delete(rows[i].Cells, 2, 3)
		}
	}
	page.Gap()
	page.Table(header, rows)
	if hidden > 0 {
		page.Say(screen.Faint, "%s; --all lists them", screen.Count(hidden, "more node"))
	}
}

func (p *Preview) tally() string {
	counts := map[string]int{}
	for _, step := range p.Steps {
		kind := "to " + strings.ToLower(string(step.Action))
		if step.Action == ActionUpdate {
			kind += map[v1alpha1.Path]string{v1alpha1.PathDetach: " by detach", v1alpha1.PathInPlace: " in place", v1alpha1.PathHandover: " by handover"}[step.Path]
		}
		counts[kind]++
	}
	var parts []string
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprint(counts[kind], " ", kind))
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}
