// Package doctor says who probes a set's nodes, and what would make its next rollout unsafe. It is pure.
package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/text"
)

// Severity says how much a finding matters.
type Severity string

// Under a Problem a rollout would lose requests or stall. Under Advice it would be slower or less sure than it could be.
const (
	Problem Severity = "Problem"
	Advice  Severity = "Advice"
)

// Report is what is known of one set's load balancers.
type Report struct {
	Namespace string    `json:"namespace"`
	Name      string    `json:"name"`
	Signals   []string  `json:"signals"`
	Probers   []Prober  `json:"probers"`
	Nodes     []Node    `json:"nodes"`
	Findings  []Finding `json:"findings"`
	// Checked and Unchecked say what the findings cover, and what they do not.
	Checked   []string `json:"checked"`
	Unchecked []string `json:"unchecked"`
}

// Prober is one health check, over all the nodes that it probes.
type Prober struct {
	Name     string                 `json:"name"`
	Port     int32                  `json:"port"`
	Protocol v1alpha1.ProbeProtocol `json:"protocol"`
	// IntervalMilliseconds is the longest that any node has seen.
	IntervalMilliseconds int32    `json:"intervalMilliseconds"`
	StatesView           bool     `json:"statesView"`
	Nodes                []string `json:"nodes"`
}

// Node is what one node's checker sees.
type Node struct {
	Name    string            `json:"name"`
	Verdict v1alpha1.Verdict  `json:"verdict,omitempty"`
	Probers []v1alpha1.Prober `json:"probers,omitempty"`
	// Traffic is absent at rest: connections are counted only around a detach.
	Traffic *v1alpha1.Traffic `json:"traffic,omitempty"`
}

// Finding is something wrong, and how to mend it.
type Finding struct {
	Severity Severity `json:"severity"`
	Reason   string   `json:"reason"`
	Message  string   `json:"message"`
}

type exam struct {
	*Report
	snapshot *model.Snapshot
	spec     *v1alpha1.IngressDaemonSetSpec
	// nodes are those that are selected and reachable. What the others last reported may be long out of date.
	nodes []*model.Node
	now   time.Time
}

// Cluster is what the caller has found out about the API server.
type Cluster struct {
	// Checked names what was tried, Faults what is not enforced, and Unchecked what could not be tried.
	Checked, Faults, Unchecked []string
}

// Examine runs every check on a set.
func Examine(snapshot *model.Snapshot, cluster Cluster, now time.Time) *Report {
	set := snapshot.Set
	e := &exam{snapshot: snapshot, spec: &set.Spec, now: now, Report: &Report{
		Namespace: set.Namespace, Name: set.Name, Signals: nameSignals(&set.Spec), Probers: []Prober{}, Nodes: []Node{}, Findings: []Finding{},
	}}
	for _, n := range snapshot.Nodes {
		if n.Matches && n.Reachable() {
			e.takeIn(n)
		}
	}
	slices.SortFunc(e.Probers, func(a, b Prober) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Port, b.Port)) })
	for _, check := range checks {
		check(e)
	}
	for _, fault := range cluster.Faults {
		e.Findings = append(e.Findings, Finding{Problem, "NotEnforced", text.Plain(fault)})
	}
	e.Checked, e.Unchecked = append(checked(e), cluster.Checked...), append(unchecked(e), cluster.Unchecked...)
	slices.SortStableFunc(e.Findings, func(a, b Finding) int { return cmp.Compare(b.Severity, a.Severity) })
	return e.Report
}

// Unsafe reports whether any finding is a Problem.
func (r *Report) Unsafe() bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Severity == Problem })
}

func (e *exam) takeIn(n *model.Node) {
	report := n.LastReport()
	e.nodes = append(e.nodes, n)
	e.Nodes = append(e.Nodes, Node{Name: n.Name, Verdict: report.Verdict, Probers: report.Probers, Traffic: report.Traffic})
	for _, seen := range report.Probers {
		i := slices.IndexFunc(e.Probers, func(p Prober) bool { return p.Name == seen.Name && p.Port == seen.Port && p.Protocol == seen.Protocol })
		if i < 0 {
			i, e.Probers = len(e.Probers), append(e.Probers, Prober{Name: seen.Name, Port: seen.Port, Protocol: seen.Protocol})
		}
		prober := &e.Probers[i]
		prober.IntervalMilliseconds = max(prober.IntervalMilliseconds, seen.IntervalMilliseconds)
		prober.StatesView = prober.StatesView || seen.View != ""
		prober.Nodes = append(prober.Nodes, n.Name)
	}
}

func (e *exam) find(severity Severity, reason, format string, args ...any) {
	if !slices.ContainsFunc(e.Findings, func(f Finding) bool { return f.Reason == reason }) {
		e.Findings = append(e.Findings, Finding{severity, reason, text.Plain(fmt.Sprintf(format, args...))})
	}
}

func (e *exam) nodesWhere(matches func(*model.Node) bool) (names []string) {
	for _, n := range e.nodes {
		if matches(n) {
			names = append(names, n.Name)
		}
	}
	return names
}

func (e *exam) probersWhere(matches func(*Prober) bool) (names []string) {
	for i := range e.Probers {
		if matches(&e.Probers[i]) {
			names = append(names, e.Probers[i].Name)
		}
	}
	return names
}

func nameSignals(spec *v1alpha1.IngressDaemonSetSpec) []string {
	names, signals := []string{}, spec.Signals()
	if signals.Checker {
		names = append(names, fmt.Sprint("the checker on port ", spec.HealthCheckNodePorts))
	}
	if signals.Deployment != nil {
		names = append(names, "the Deployment annotation "+signals.Deployment.Key)
	}
	if signals.Node != nil {
		names = append(names, "the Node annotation "+signals.Node.Key)
	}
	if signals.ExcludeLabel {
		names = append(names, "the exclude label")
	}
	if signals.Driver {
		names = append(names, "the driver "+spec.LoadBalancer.Driver.Service.Name)
	}
	return names
}

func interval(milliseconds int32) time.Duration {
	return time.Duration(milliseconds) * time.Millisecond
}
