//go:build bench

package main

import (
	"fmt"
	"slices"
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
	// hostPort puts the proxy on the pod network.
	hostPort bool
	// traefik runs that in nginx's place, under clients that keep their connections.
	traefik bool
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
	rival *lab.Sleeper
	check lab.Check
	agent bool
	// declared puts HAProxy's thresholds in the set's spec.
	declared bool
	// handover, if set, is the set's maxDegradedNodes.
	handover string
	// once is for an entrant that does little but sleep, or only shows that a tuning is too hasty.
	once bool
}

func (s shape) set(name string) entrant { return entrant{name: name, shape: s, check: lab.StateCheck} }

func (s shape) setWithAgent(name string) entrant {
	return entrant{name: name, shape: s, check: lab.StateCheck, agent: true}
}

// handovers need nothing of the load balancer, and get a plain HTTP check.
func (s shape) handovers(name string) []entrant {
	return []entrant{
		{name: name + "/handover", shape: s, check: lab.HTTPCheck, handover: fmt.Sprint(s.budget)},
		{name: name + "/handover-all", shape: s, check: lab.HTTPCheck, handover: "100%"},
	}
}

func (s shape) daemonSet(name string, tuning lab.Sleeper) entrant {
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
	tuned503, tuned404 := lab.Sleeper{Sleep: usual.safeSleep(usual.fall)}, lab.Sleeper{Sleep: usual.safeSleep(1), By404: true}

	vendor := usual.daemonSet("no-pull/daemonset-45s", lab.Sleeper{Sleep: 45 * time.Second})
	vendor.once = true
	short503 := usual.daemonSet("no-pull/daemonset-503-short", lab.Sleeper{Sleep: 5500 * time.Millisecond})
	short404 := usual.daemonSet("no-pull/daemonset-404-short", lab.Sleeper{Sleep: 1500 * time.Millisecond, By404: true})
	// A node that pulls is away for long enough to need `rise` again, and this lets the next leave meanwhile.
	hasty := pull.daemonSet("pull/daemonset-404", tuned404)
	hasty.once = true

	all := [][]entrant{
		{
			vendor,
			pull.daemonSet("pull/daemonset-503", tuned503),
			pull.daemonSet("pull/daemonset-404-minready", lab.Sleeper{Sleep: tuned404.Sleep, By404: true, MinReadySeconds: 3}),
			pull.set("pull/set-state"),
			hasty, short503,
			pull.setWithAgent("pull/set-agent"),
		},
		{usual.daemonSet("no-pull/daemonset-503", tuned503), usual.set("no-pull/set-state")},
		{
			usual.daemonSet("no-pull/daemonset-404", tuned404),
			usual.daemonSet("no-pull/daemonset-404-minready", lab.Sleeper{Sleep: tuned404.Sleep, By404: true, MinReadySeconds: 1}),
			short404,
			usual.setWithAgent("no-pull/set-agent"),
		},
		usual.handovers("no-pull"),
		pull.handovers("pull"),
		{
			{name: "shape/no-header/set", shape: usual, check: lab.HTTPCheck},
			{name: "shape/no-header/set-declared", shape: usual, check: lab.HTTPCheck, declared: true},
			usual.daemonSet("shape/no-header/daemonset", tuned503),
		},
	}
	for _, other := range shapes {
		entrants := other.entrants()
		if other.perSecond <= usual.perSecond {
			// The pods that a handover starts would take the processor from the set and its rival.
			all = slices.AppendSeq(all, slices.Chunk(entrants, 2))
			continue
		}
		// So many connections take more than a core, so each side gets the machine to itself.
		all = slices.AppendSeq(all, slices.Chunk(entrants, 1))
	}
	return all
}

type namedShape struct {
	name string
	shape
}

var shapes = []namedShape{
	{"shape/traefik", usual.but(func(s *shape) { s.traefik = true })},
	{"shape/host-port", usual.but(func(s *shape) { s.hostPort = true })},
	{"shape/5-a-second", usual.but(func(s *shape) { s.perSecond = 5 })},
	{"shape/5s-fall2-rise2", usual.but(func(s *shape) { s.inter, s.fall = 5*time.Second, 2 })},
	{"shape/1s-fall5-rise3", usual.but(func(s *shape) { s.inter, s.fall, s.rise = time.Second, 5, 3 })},
	{"shape/3-nodes", usual.but(func(s *shape) { s.nodes = 3 })},
	{"shape/budget-2", usual.but(func(s *shape) { s.budget = 2 })},
	{"shape/500ms-fall3-rise2", usual.but(func(s *shape) { s.inter = 500 * time.Millisecond })},
	{"heavy/12-nodes", usual.but(func(s *shape) { s.nodes = 12 })},
	{"heavy/2000-a-second", usual.but(func(s *shape) { s.perSecond = 2000 })},
}

func (s namedShape) entrants() []entrant {
	return append([]entrant{s.set(s.name + "/set"), s.daemonSet(s.name+"/daemonset", lab.Sleeper{Sleep: s.safeSleep(s.fall)})}, s.handovers(s.name)...)
}

// compared tells the entrants of the main comparisons from those of the other shapes.
func (e entrant) compared() bool {
	return strings.HasPrefix(e.name, "pull/") || strings.HasPrefix(e.name, "no-pull/")
}

// comparison sets an entrant of ours against the fastest of some rivals.
type comparison struct {
	title, ours string
	rivals      []string
}

var (
	pullBy503 = []string{"pull/daemonset-503"}
	by503     = []string{"no-pull/daemonset-503", "no-pull/daemonset-503-short"}
	by404     = []string{"no-pull/daemonset-404", "no-pull/daemonset-404-minready", "no-pull/daemonset-404-short"}
	by45s     = []string{"no-pull/daemonset-45s"}
)

// charted are the comparisons that the chart shows.
var charted = []comparison{
	{"Handover, one node at a time", "no-pull/handover", by503},
	{"Handover, all nodes at once", "no-pull/handover-all", by503},
	{"Handover with an 8 s pull, one node at a time", "pull/handover", pullBy503},
	{"Detach, HTTP check", "no-pull/set-state", by503},
	{"Detach, agent check, against disable-on-404", "no-pull/set-agent", by404},
	{"Detach with an 8 s pull, HTTP check", "pull/set-state", pullBy503},
}

func comparisons() []comparison {
	all := append(slices.Clone(charted), []comparison{
		{"Detach with an 8 s pull, agent check", "pull/set-agent", []string{"pull/daemonset-404", "pull/daemonset-404-minready", "pull/daemonset-503"}},
		{"Detach, HTTP check, against a 45 s sleep", "no-pull/set-state", by45s},
		{"Handover with an 8 s pull, all nodes at once", "pull/handover-all", pullBy503},
		{"Handover, one at a time, against disable-on-404", "no-pull/handover", by404},
		{"Handover, all at once, against disable-on-404", "no-pull/handover-all", by404},
		{"Handover, one at a time, against a 45 s sleep", "no-pull/handover", by45s},
		{"Handover, all at once, against a 45 s sleep", "no-pull/handover-all", by45s},
	}...)
	for _, s := range shapes {
		for _, e := range s.entrants() {
			if e.rival == nil {
				all = append(all, comparison{s.name, e.name, []string{s.name + "/daemonset"}})
			}
		}
	}
	return all
}
