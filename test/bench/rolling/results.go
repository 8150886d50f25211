//go:build bench

package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
)

// results holds each entrant's outcomes, by its name.
type results map[string][]outcome

// counted returns the sorted times of the runs that lost nothing and kept the budget.
func (r results) counted(name string) []time.Duration {
	var times []time.Duration
	for _, o := range r[name] {
		if o.counts() {
			times = append(times, o.took)
		}
	}
	slices.Sort(times)
	return times
}

// everLost tells a sleep that is too short, and got through its other runs by luck.
func (r results) everLost(name string) bool {
	return slices.ContainsFunc(r[name], func(o outcome) bool { return o.failed > 0 })
}

func median(times []time.Duration) time.Duration {
	sorted := slices.Sorted(slices.Values(times))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// verdict is a comparison with its figures.
type verdict struct {
	comparison
	rival              string
	ourTime, rivalTime time.Duration
}

func (v verdict) ratio() float64 { return v.rivalTime.Seconds() / v.ourTime.Seconds() }

// standings hold the median of each entrant that has a run that counts, and never lost a request.
type standings map[string]time.Duration

func (r results) standings() standings {
	medians := standings{}
	for name := range r {
		if times := r.counted(name); len(times) > 0 && !r.everLost(name) {
			medians[name] = median(times)
		}
	}
	return medians
}

// compare leaves out a comparison in which a side has no standing.
func (s standings) compare(comparisons []comparison) []verdict {
	var verdicts []verdict
	for _, c := range comparisons {
		v := verdict{comparison: c, ourTime: s[c.ours]}
		for _, name := range c.rivals {
			if took, stands := s[name]; stands && (v.rival == "" || took < v.rivalTime) {
				v.rival, v.rivalTime = name, took
			}
		}
		if v.ourTime > 0 && v.rival != "" {
			verdicts = append(verdicts, v)
		}
	}
	return verdicts
}

// print writes Markdown tables.
func (r results) print(w io.Writer, chosen []entrant) {
	header(w, "Entrant", "Runs that count", "Median", "Spread", "Failed requests", "Fewest nodes", "Runs that do not")
	for _, e := range chosen {
		failed, requests, fewest := 0, 0, e.nodes
		var void []string
		for _, o := range r[e.name] {
			failed, requests, fewest = failed+o.failed, requests+o.requests, min(fewest, o.fewest)
			if !o.counts() {
				void = append(void, seconds(o.took))
			}
		}
		times, middle, spread := r.counted(e.name), "", ""
		if len(times) > 0 {
			middle = seconds(median(times))
		}
		if len(times) > 1 {
			spread = fmt.Sprintf("%.1f to %s", times[0].Seconds(), seconds(times[len(times)-1]))
		}
		row(w, "`"+e.name+"`", fmt.Sprintf("%d of %d", len(times), len(r[e.name])), middle, spread,
			fmt.Sprintf("%d of %d", failed, requests), fmt.Sprint(fewest), strings.Join(void, ", "))
	}

	header(w, "Mean of a node, in ms", "Before the first", "LB drops it", "Quiet window", "Pod", "LB takes it back", "Traffic returns", "Controller", "Controller, worst")
	for _, e := range chosen {
		r.printShares(w, e.name)
	}

	if verdicts := r.standings().compare(comparisons()); len(verdicts) > 0 {
		header(w, "Comparison", "Ours", "Fastest rival", "Times as fast")
		for _, v := range verdicts {
			row(w, v.title, "`"+v.ours+"`", "`"+v.rival+"`", fmt.Sprintf("%.2f", v.ratio()))
		}
	}
}

func (r results) printShares(w io.Writer, name string) {
	var sum shares
	var lead, worst time.Duration
	nodes := 0
	for _, o := range r[name] {
		lead += o.lead
		for _, n := range o.nodes {
			nodes++
			sum = shares{
				dropping: sum.dropping + n.dropping, quiet: sum.quiet + n.quiet, pod: sum.pod + n.pod,
				returning: sum.returning + n.returning, traffic: sum.traffic + n.traffic, ours: sum.ours + n.ours,
			}
			worst = max(worst, n.ours)
		}
	}
	if nodes == 0 {
		return
	}
	mean := func(total time.Duration, count int) string { return fmt.Sprint(total.Milliseconds() / int64(count)) }
	row(w, "`"+name+"`", mean(lead, len(r[name])), mean(sum.dropping, nodes), mean(sum.quiet, nodes), mean(sum.pod, nodes),
		mean(sum.returning, nodes), mean(sum.traffic, nodes), mean(sum.ours, nodes), mean(worst, 1))
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.1f s", d.Seconds()) }

func row(w io.Writer, cells ...string) { fmt.Fprintf(w, "| %s |\n", strings.Join(cells, " | ")) }

func header(w io.Writer, titles ...string) {
	fmt.Fprintln(w)
	row(w, titles...)
	fmt.Fprintln(w, strings.Repeat("|---", len(titles))+"|")
}
