package board

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/plugin/screen"
)

const (
	// pipedLines is how long the table may be where there is no terminal to fit.
	pipedLines = 40
	// summaryLines is kept free for the sum of the nodes that are not shown.
	summaryLines = 3
	// shownLogLines leaves room for the table.
	shownLogLines = 5
)

// Draw lists every node if all is set or they fit. Otherwise it lists those that need a look, and sums up the rest.
func (b *Board) Draw(page *screen.Page, now time.Time, all bool) {
	tone := map[Outcome]screen.Tone{Ready: screen.Good, Stalled: screen.Bad, InProgress: screen.Busy}[b.Outcome]
	page.Say(screen.Strong, "%s", b.title())
	page.Bar(tone, b.Updated, b.Desired, b.progress())
	page.Say(screen.Normal, "%s", b.Message)
	lines := b.Log
	if !all {
		lines = lines[max(0, len(lines)-shownLogLines):]
	}
	for _, line := range lines {
		page.Item(screen.Faint, "| ", line)
	}
	if len(b.Nodes) == 0 {
		return
	}
	page.Gap()
	room := pipedLines
	if page.Height > 0 {
		room = page.Height - page.Len() - 2 // The header, and the line of the cursor.
	}
	shown, rest := b.Nodes, []Node(nil)
	if !all && height(shown) > room {
		shown, rest = b.choose(room - summaryLines)
	}
	var rows []screen.Row
	for _, node := range shown {
		rows = append(rows, node.row(now))
	}
	if len(rows) > 0 {
		page.Table([]string{"NODE", "REVISION", "PHASE", "WAITING FOR", "PROBERS", "CONNS"}, rows)
	}
	if len(rest) > 0 {
		page.Say(screen.Faint, "%s", sumUp(rest, len(rows) > 0))
	}
}

func (b *Board) title() string {
	title := fmt.Sprintf("%s/%s: %s", b.Namespace, b.Name, b.Phase)
	if b.Reason != "" && b.Reason != string(b.Phase) {
		title += " (" + b.Reason + ")"
	}
	switch b.CurrentRevision {
	case "", b.UpdateRevision:
		if b.UpdateRevision != "" {
			title += ", revision " + screen.Revision(b.UpdateRevision)
		}
	default:
		title += ", revision " + screen.Revision(b.CurrentRevision) + " -> " + screen.Revision(b.UpdateRevision)
	}
	return title
}

func (b *Board) progress() string {
	text := fmt.Sprintf("%d/%d updated, %d serving", b.Updated, b.Desired, b.Serving)
	if b.SecondsLeft > 0 {
		text += ", about " + screen.Span(time.Duration(b.SecondsLeft)*time.Second) + " left"
	}
	return text
}

// The order in which nodes get room.
const (
	moving = iota
	troubled
	parked
	queued
	quiet
)

func (n *Node) interest() int {
	switch {
	case n.entry == nil && (n.Phase == string(v1alpha1.VerdictServing) || n.Phase == phaseDeployed):
		return quiet
	case n.entry == nil && n.Phase != phaseSkipped:
		return troubled
	case n.entry == nil || n.WaitingFor == v1alpha1.GateRelease:
		return parked
	case n.entry.Phase == v1alpha1.NodePreparing:
		return queued
	}
	return moving
}

// note leaves out what every node in the queue would repeat.
func (n *Node) note() string {
	if n.WaitingFor == v1alpha1.GateBudget || n.WaitingFor == v1alpha1.GateTurn {
		return ""
	}
	return n.Message
}

func height(nodes []Node) (lines int) {
	for i := range nodes {
		lines += 1 + min(1, len(nodes[i].note()))
	}
	return lines
}

func (b *Board) choose(room int) (shown, rest []Node) {
	nodes := slices.Clone(b.Nodes)
	slices.SortStableFunc(nodes, func(a, b Node) int { return cmp.Compare(a.interest(), b.interest()) })
	fits := 0
	for ; fits < len(nodes) && nodes[fits].interest() != quiet; fits++ {
		if room -= height(nodes[fits : fits+1]); room < 0 {
			break
		}
	}
	return nodes[:fits], nodes[fits:]
}

func (n *Node) row(now time.Time) screen.Row {
	var waiting, probers, connections string
	if n.WaitingFor != "" {
		waiting = string(n.WaitingFor) + " " + screen.Span(now.Sub(n.Since.Time))
	}
	if n.Probers > 0 {
		probers = fmt.Sprintf("%d/%d up", n.ProbersUp, n.Probers)
	}
	if n.Connections != nil {
		connections = fmt.Sprint(*n.Connections)
	}
	return screen.Row{
		Cells: []string{n.Name, screen.Revision(n.Revision), n.Phase, waiting, probers, connections},
		Note:  n.note(),
		Tone:  map[int]screen.Tone{moving: screen.Busy, troubled: screen.Bad}[n.interest()],
	}
}

func sumUp(nodes []Node, more bool) string {
	counts := map[string]int{}
	for i := range nodes {
		kind := nodes[i].Phase
		if nodes[i].interest() == quiet {
			kind += " " + screen.Revision(nodes[i].Revision)
		}
		counts[kind]++
	}
	var parts []string
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprint(counts[kind], " ", kind))
	}
	noun := "node"
	if more {
		noun = "more node"
	}
	return screen.Count(len(nodes), noun) + ": " + strings.Join(parts, ", ")
}

// Changes returns a line for each thing that is new since an earlier Board, for a log.
func (b *Board) Changes(earlier *Board) []string {
	var lines []string
	before := make(map[string]*Node, len(earlier.Nodes))
	for i := range earlier.Nodes {
		before[earlier.Nodes[i].Name] = &earlier.Nodes[i]
	}
	for i := range b.Nodes {
		node, was := &b.Nodes[i], cmp.Or(before[b.Nodes[i].Name], &Node{})
		delete(before, node.Name)
		switch {
		case node.Phase == was.Phase && node.WaitingFor == was.WaitingFor && node.Revision == was.Revision:
		case node.WaitingFor != "":
			lines = append(lines, fmt.Sprintf("%s is %s, waiting for %s: %s", node.Name, node.Phase, node.WaitingFor, node.Message))
		default:
			lines = append(lines, fmt.Sprintf("%s is %s, on revision %s", node.Name, node.Phase, screen.Revision(node.Revision)))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		lines = append(lines, name+" has left the set")
	}
	if b.title() != earlier.title() {
		lines = append(lines, b.title()+": "+b.Message)
	}
	if b.Updated != earlier.Updated || b.Desired != earlier.Desired {
		lines = append(lines, b.progress())
	}
	return lines
}
