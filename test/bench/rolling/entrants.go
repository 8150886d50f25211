//go:build bench

package main

import (
	"strings"
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/test/lab"
)

// shape is the world in which a rollout happens.
type shape struct {
	nodes, budget int
	// perSecond is the rate of new connections, over all nodes.
	perSecond  int
	inter      time.Duration
	fall, rise int
	// pull is how long each node takes to pull the new image. With none, only a variable changes.
	pull time.Duration
}

var usual = shape{nodes: 6, budget: 1, perSecond: 200, inter: 2 * time.Second, fall: 3, rise: 2}

func (s shape) but(change func(*shape)) shape {
	change(&s)
	return s
}

// entrant is one way to roll the proxy in one shape.
type entrant struct {
	name string
	shape
	// rival is nil for a set.
	rival *rival
	check lab.Check
	agent bool
	// declared puts HAProxy's thresholds in the set's spec.
	declared bool
	// once is for a try that only shows that a tuning is too hasty.
	once bool
	// sideBySide makes all the runs at the same time, for an entrant that does little but sleep.
	sideBySide bool
}

func (s shape) set(name string) entrant { return entrant{name: name, shape: s, check: lab.StateCheck} }

func (s shape) setWithAgent(name string) entrant {
	return entrant{name: name, shape: s, check: lab.StateCheck, agent: true}
}

func (s shape) daemonSet(name string, tuning rival) entrant {
	return entrant{name: name, shape: s, check: lab.HTTPCheck, rival: &tuning}
}

// safeSleep just outlasts the probes that HAProxy needs, wherever in an interval the sleep begins.
func (s shape) safeSleep(probes int) time.Duration {
	return time.Duration(probes)*s.inter + 200*time.Millisecond
}

// heats run one after another. Within one, entrants share the cluster, so that the two sides of a comparison meet the
// same neighbours. The longer a rollout, the less it feels them, and the more it has.
func heats() [][]entrant {
	pull := usual.but(func(s *shape) { s.pull = 8 * time.Second })
	by503, by404 := rival{sleep: usual.safeSleep(usual.fall)}, rival{sleep: usual.safeSleep(1), by404: true}

	vendor := usual.daemonSet("no-pull/daemonset-45s", rival{sleep: 45 * time.Second})
	vendor.sideBySide = true
	short503 := usual.daemonSet("no-pull/daemonset-503-short", rival{sleep: 5500 * time.Millisecond})
	short404 := usual.daemonSet("no-pull/daemonset-404-short", rival{sleep: 1500 * time.Millisecond, by404: true})
	// A node that pulls is away for long enough to need `rise` again, and this lets the next leave meanwhile.
	hasty := pull.daemonSet("pull/daemonset-404", by404)
	hasty.once = true

	all := [][]entrant{
		{
			vendor,
			pull.daemonSet("pull/daemonset-503", by503),
			pull.daemonSet("pull/daemonset-404-minready", rival{sleep: by404.sleep, by404: true, minReadySeconds: 3}),
			pull.set("pull/set-state"),
			hasty, short503,
			pull.setWithAgent("pull/set-agent"),
		},
		{usual.daemonSet("no-pull/daemonset-503", by503), usual.set("no-pull/set-state")},
		{
			usual.daemonSet("no-pull/daemonset-404", by404),
			usual.daemonSet("no-pull/daemonset-404-minready", rival{sleep: by404.sleep, by404: true, minReadySeconds: 1}),
			short404,
			usual.setWithAgent("no-pull/set-agent"),
		},
		usual.but(func(s *shape) { s.perSecond = 5 }).pair("shape/5-a-second"),
		usual.but(func(s *shape) { s.inter, s.fall = 5*time.Second, 2 }).pair("shape/5s-fall2-rise2"),
		{
			{name: "shape/no-header/set", shape: usual, check: lab.HTTPCheck},
			{name: "shape/no-header/set-declared", shape: usual, check: lab.HTTPCheck, declared: true},
			usual.daemonSet("shape/no-header/daemonset", by503),
		},
		usual.but(func(s *shape) { s.inter, s.fall, s.rise = time.Second, 5, 3 }).pair("shape/1s-fall5-rise3"),
		usual.but(func(s *shape) { s.nodes = 3 }).pair("shape/3-nodes"),
		usual.but(func(s *shape) { s.budget = 2 }).pair("shape/budget-2"),
		usual.but(func(s *shape) { s.inter = 500 * time.Millisecond }).pair("shape/500ms-fall3-rise2"),
		usual.but(func(s *shape) { s.nodes = 12 }).pair("heavy/12-nodes"),
	}
	// So many connections take more than a core, so each side gets the machine to itself.
	for _, e := range usual.but(func(s *shape) { s.perSecond = 2000 }).pair("heavy/2000-a-second") {
		all = append(all, []entrant{e})
	}
	return all
}

// compared tells the entrants of the main comparisons from those of the other shapes.
func (e entrant) compared() bool {
	return strings.HasPrefix(e.name, "pull/") || strings.HasPrefix(e.name, "no-pull/")
}

func (s shape) pair(name string) []entrant {
	return []entrant{s.set(name + "/set"), s.daemonSet(name+"/daemonset", rival{sleep: s.safeSleep(s.fall)})}
}

// comparison sets an entrant of ours against the fastest of some rivals.
type comparison struct {
	title, ours string
	rivals      []string
	// target is how many times as fast we mean to be.
	target float64
}

var comparisons = []comparison{
	{"8 s pull; each side's best HAProxy setup", "pull/set-agent", []string{"pull/daemonset-404", "pull/daemonset-404-minready", "pull/daemonset-503"}, 2.5},
	{"8 s pull; HTTP check only", "pull/set-state", []string{"pull/daemonset-503"}, 1.8},
	{"No pull; agent check against disable-on-404", "no-pull/set-agent", []string{"no-pull/daemonset-404", "no-pull/daemonset-404-minready", "no-pull/daemonset-404-short"}, 1.25},
	{"No pull; HTTP check only", "no-pull/set-state", []string{"no-pull/daemonset-503", "no-pull/daemonset-503-short"}, 1.1},
	{"No pull; HTTP check only; against a 45 s sleep", "no-pull/set-state", []string{"no-pull/daemonset-45s"}, 6},
}
