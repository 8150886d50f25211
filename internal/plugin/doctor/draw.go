package doctor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mumoshu/ingress-daemonset-controller/internal/plugin/screen"
)

// listed is how many nodes or probers get a row of their own, unless all are asked for.
const listed = 20

// Draw puts the report on a page.
func (r *Report) Draw(page *screen.Page, all bool) {
	page.Say(screen.Strong, "%s/%s: %s", r.Namespace, r.Name, screen.Count(len(r.Nodes), "reachable node"))
	page.Item(screen.Normal, "Signals:  ", cmp.Or(strings.Join(r.Signals, "; "), "none"))
	page.Item(screen.Normal, "Traffic:  ", r.traffic())

	var probers, nodes []screen.Row
	for _, p := range r.Probers {
		view := map[bool]string{true: "stated", false: "counted"}[p.StatesView]
		probers = append(probers, screen.Row{Cells: []string{
			p.Name, fmt.Sprint(p.Port), string(p.Protocol), interval(p.IntervalMilliseconds).String(), view, fmt.Sprintf("%d/%d", len(p.Nodes), len(r.Nodes)),
		}})
	}
	for _, n := range r.Nodes {
		var names []string
		for _, p := range n.Probers {
			names = append(names, fmt.Sprintf("%s (%d, %s)", p.Name, p.Port, interval(p.IntervalMilliseconds)))
		}
		nodes = append(nodes, screen.Row{Cells: []string{n.Name, string(n.Verdict), n.trafficState(), strings.Join(names, ", ")}})
	}
	table(page, all, "prober", []string{"PROBER", "PORT", "PROTOCOL", "EVERY", "VIEW", "NODES"}, probers)
	table(page, all, "node", []string{"NODE", "VERDICT", "TRAFFIC", "PROBED BY"}, nodes)

	page.Gap()
	for _, finding := range r.Findings {
		tone := map[Severity]screen.Tone{Problem: screen.Bad, Advice: screen.Normal}[finding.Severity]
		page.Item(tone, fmt.Sprintf("%-10s", finding.Severity+":"), finding.Message)
	}
	for _, unchecked := range r.Unchecked {
		page.Item(screen.Faint, "Unknown:  ", unchecked)
	}
	if !r.Unsafe() {
		page.Say(screen.Good, "Nothing unsafe was found in %s.", strings.Join(r.Checked, ", "))
	}
}

func table(page *screen.Page, all bool, noun string, header []string, rows []screen.Row) {
	if len(rows) == 0 {
		return
	}
	page.Gap()
	if all || len(rows) <= listed {
		page.Table(header, rows)
		return
	}
	page.Table(header, rows[:listed/4])
	page.Say(screen.Faint, "%s; --all lists them", screen.Count(len(rows)-listed/4, "more "+noun))
}

func (n *Node) trafficState() string {
	if n.Traffic == nil {
		return ""
	}
	return string(n.Traffic.State)
}

func (r *Report) traffic() string {
	counts := map[string]int{}
	for i := range r.Nodes {
		counts[r.Nodes[i].trafficState()]++
	}
	delete(counts, "")
	var parts []string
	for _, state := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, state+" on "+screen.Count(counts[state], "node"))
	}
	return cmp.Or(strings.Join(parts, ", "), "not being counted; a checker counts connections only around a detach")
}
