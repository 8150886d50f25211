package release

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/gate"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/text"
)

// bake returns what the canary waits for, or nil once it has passed or failed. It starts again whenever the nodes that
// serve the revision change.
func bake(r *Release, nodes []*Node) *gate.Wait {
	names, addresses := make([]string, len(nodes)), make([]string, len(nodes))
	for i, n := range nodes {
		names[i], addresses[i] = n.Name, n.Address()
	}
	if r.Status.Canary == nil || !slices.Equal(r.Status.Canary.Nodes, names) {
		r.Status.Canary = &v1alpha1.CanaryStatus{Nodes: names, Since: *r.Stamp()}
	}
	end := r.Status.Canary.Since.Add(r.Rolling.Canary.Bake())
	baked, expand := r.Reached(end), strings.NewReplacer("$nodeIPs", anyOf(addresses), "$nodes", anyOf(names))
	var doubt *gate.Wait
	for _, check := range r.Rolling.Canary.Checks {
		if doubt = cmp.Or(doubt, runCheck(r, check, expand.Replace(check.Query), baked)); r.Failed() {
			return nil
		}
	}
	switch {
	case !baked:
		w := gate.For(v1alpha1.GateTurn, "the canary bakes on %s", text.Some(names)).Until(end, r.Now)
		if doubt.Blocks() {
			w.Message += "; " + doubt.Message
		}
		return w
	case doubt == nil && r.Rolling.Canary.Manual:
		return gate.For(v1alpha1.GateRelease, "the canary serves on %s: run \"kubectl ids promote %s\" to go on, or abort to go back", text.Some(names), r.Set.Name).EndsWith(gate.APerson)
	}
	return doubt
}

// runCheck fails the revision or returns a doubt. The end of the bake is part of the question, so that the answer
// which promotes was asked for after it.
func runCheck(r *Release, check v1alpha1.Check, query string, baked bool) *gate.Wait {
	answer, answered := r.Ask(model.Question{ID: fmt.Sprintf("check/%s/%d/%t", v1alpha1.Hash(query), r.Status.Canary.Since.UnixMicro(), baked), Query: query})
	limit, _ := strconv.ParseFloat(check.Max, 64) // The schema admits only decimal numbers.
	switch {
	case !answered:
		return gate.For(v1alpha1.GateTurn, "the canary's check %s is being run", check.Name).EndsWith(gate.OurRequest)
	case answer.Value != nil && *answer.Value > limit:
		r.fail(v1alpha1.ReasonRevisionFailed, fmt.Sprintf("revision %s failed its canary on %s: check %s gave %g, above its max of %s",
			r.Status.UpdateRevision, text.Some(r.Status.Canary.Nodes), check.Name, *answer.Value, check.Max))
	case !answer.OK:
		return gate.For(v1alpha1.GateTurn, "the canary's check %s cannot pass: %s; mend it, or promote by hand", check.Name, answer.Message).Stalls(v1alpha1.ReasonCanaryInconclusive)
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
