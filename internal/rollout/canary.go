package rollout

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/fleet"
	"github.com/mumoshu/ingress-daemonset-controller/internal/phrase"
)

// needsCanary is false for a first revision, which has nothing to fall back on, and for one known to be good.
func (p *planner) needsCanary() bool {
	return p.rolling.Canary != nil && p.status.CurrentRevision != "" && !p.trusted() && p.Update != nil && !p.Update.Good()
}

// prove lets the update revision go beyond its first nodes once it has served there, and passed its canary.
func (p *planner) prove() {
	if p.trusted() || p.failed() || p.Problem != "" || p.Deleting() {
		return
	}
	var working, unchanged []*node
	candidates := 0
	for _, n := range p.nodes {
		switch {
		case !n.eligible() || n.parked():
		case p.onTrial(n) && !n.inFlight() && n.out == "" && newPods(p, n) == nil:
			working = append(working, n)
		case p.isExposed(n) || n.outdated():
			candidates++
		case n.runs(n.Update) && n.out == "":
			unchanged = append(unchanged, n)
		}
	}
	// A revision that only takes a pool away replaces no pod, and the nodes that stay are all that there is to judge.
	if len(working)+candidates == 0 && p.find((*node).displaced) != nil {
		working = unchanged
	}
	switch {
	case len(working) == 0 || p.restarts() != nil || p.needsCanary() && len(working) < p.rolling.Canary.Size() && candidates > 0:
		p.status.Canary = nil
	case !p.needsCanary() || p.bake(working):
		p.status.ProvenRevision, p.status.Canary = p.status.UpdateRevision, nil
	case p.failed():
		p.aim()
	}
}

// bake reports whether the canary has passed. It starts again whenever the nodes that serve the revision change.
func (p *planner) bake(nodes []*node) bool {
	canary := p.rolling.Canary
	nodes = nodes[:min(len(nodes), v1alpha1.MaxNodesInFlight)]
	names, addresses := make([]string, len(nodes)), make([]string, len(nodes))
	for i, n := range nodes {
		names[i], addresses[i] = n.Name, n.Address()
	}
	if p.status.Canary == nil || !slices.Equal(p.status.Canary.Nodes, names) {
		p.status.Canary = &v1alpha1.CanaryStatus{Nodes: names, Since: *p.stamp()}
	}
	end := p.status.Canary.Since.Add(canary.Bake())
	baked := p.reached(end)
	expand := strings.NewReplacer("$nodeIPs", anyOf(addresses), "$nodes", anyOf(names))

	var doubt *wait
	for _, check := range canary.Checks {
		if w := p.runCheck(check, expand.Replace(check.Query), baked); doubt == nil {
			doubt = w
		}
		if p.failed() {
			return false
		}
	}
	switch {
	case !baked:
		p.canary = waiting(v1alpha1.GateTurn, "the canary bakes on %s until %s", phrase.Some(names), clock(end))
		if doubt != nil && doubt.stall != "" {
			p.canary.message += "; " + doubt.message
		}
	case doubt != nil:
		p.canary = doubt
	case canary.Manual:
		p.canary = waiting(v1alpha1.GateRelease, "the canary serves on %s: run \"kubectl ids promote %s\" to go on, or abort to go back", phrase.Some(names), p.Set.Name)
	default:
		return true
	}
	return false
}

// runCheck fails the revision or returns a doubt. The end of the bake is part of the question, so that the answer
// which promotes was asked for after it.
func (p *planner) runCheck(check v1alpha1.Check, query string, baked bool) *wait {
	id := fmt.Sprintf("check/%s/%d/%t", v1alpha1.Hash(query), p.status.Canary.Since.UnixMicro(), baked)
	answer, answered := p.ask(fleet.Question{ID: id, Lane: id, Query: query})
	limit, _ := strconv.ParseFloat(check.Max, 64) // The schema admits only decimal numbers.
	switch {
	case !answered:
		return waiting(v1alpha1.GateTurn, "the canary's check %s is being run", check.Name)
	case answer.Value != nil && *answer.Value > limit:
		p.fail(v1alpha1.ReasonRevisionFailed, fmt.Sprintf("revision %s failed its canary on %s: check %s gave %g, above its max of %s",
			p.status.UpdateRevision, phrase.Some(p.status.Canary.Nodes), check.Name, *answer.Value, check.Max))
	case !answer.OK:
		return waiting(v1alpha1.GateTurn, "the canary's check %s cannot pass: %s; mend it, or promote by hand", check.Name, answer.Message).
			stalls(v1alpha1.ReasonCanaryInconclusive)
	}
	return nil
}

// anyOf returns a regular expression for the values, escaped to stand inside a PromQL string.
func anyOf(values []string) string {
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = strings.ReplaceAll(regexp.QuoteMeta(value), "\\", "\\\\")
	}
	return "(" + strings.Join(quoted, "|") + ")"
}
