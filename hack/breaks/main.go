// Command breaks shows that the simulator can fail. It breaks the controller in one way at a time, through a build
// overlay that leaves the checkout alone, and requires the simulator to catch each.
package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

type breakage struct{ name, file, sound, broken string }

var breakages = []breakage{
	{
		"no precondition on the ledger", "controllers/reconciler.go",
		"if err := r.Client.Status().Update(ctx, next)", "next.ResourceVersion = \"\"\nif err := r.Client.Status().Update(ctx, next)",
	},
	{"the ledger is read from the cache", "controllers/reconciler.go", "r.Live.Get(ctx, key, set)", "r.Client.Get(ctx, key, set)"},
	{"no live read before a step", "controllers/decide.go", "return verified[read]", "return true"},
	{"the traffic gate is skipped", "internal/gate/detach.go", "{check: trafficStopped},", ""},
	{"the grace period is skipped", "internal/gate/detach.go", "{check: gracePeriodOver},\n\t\t{check: external(timestampWritten)},", ""},
	{"a node is back before its traffic", "internal/gate/attach.go", "{check: trafficReturned},\n\t\t{check: clientsReturned},", ""},
	{"stale evidence is accepted", "internal/model/node.go", "n.IngressNode.Status.ObservedGeneration != n.IngressNode.Generation", "n.IngressNode.Status.ObservedGeneration == 0"},
	{"a permit is never made void", "internal/path/mover.go", "f.Entry.PermittedGeneration = permit", "f.Entry.PermittedGeneration = 0"},
	{"a node returns before the fence", "internal/workload/fence.go", "case w.PermitOutstanding():", "case false:"},
	{"a node returns on a used permit", "internal/workload/fence.go", "case w.permitUsed():", "case false:"},
	{"a driver is called from an old record", "controllers/answer.go", "record.Operation != asked.Spec.Backend.Operation", "false"},
	{"the deciding probe is failed", "healthchecker/probes/countdown.go", "min(state.health-1, s.spec.Countdown-(state.of-state.health))", "state.health"},
	{"one slot too many", "internal/budget/budget.go", "b.Size()-b.slots)", "b.Size()-b.slots+1)"},
	{"a recovered node stays out with no slot", "internal/path/detach.go", " || !f.budget.ClaimSlot(f.Node)", ""},
	{"a countdown outlives the manager", "healthchecker/probes/countdown.go", " || slotOverdue(s, p, now)", ""},
	{"no floor", "internal/budget/turn.go", "return b.AboveFloor(n)", "return nil"},
	{"an unproved revision goes anywhere", "internal/release/release.go", "r.Status.UpdateRevision == r.Status.ProvenRevision ||", "true ||"},
	{"a countdown on a guessed threshold", "internal/budget/countdown.go", "ptr.Deref(lb.UnhealthyThreshold, 0)", "lb.Unhealthy()"},
	{"a dropped port goes unnoticed", "internal/release/ports.go", "r.droppedPort() == \"\" {", "true {"},
	{"a node returns with a closed port", "internal/release/verify.go", "return closedPort(n)", "return \"\""},
	{"a promotion proves a revision", "internal/release/release.go", "status.PromotedRevision, status.Canary = ", "status.ProvenRevision, status.Canary = "},
	{"a hurried detach notes no ports", "internal/path/facts.go", "f.notePorts()", ""},
	{"a pod that refuses counts as serving", "internal/ledger/node.go", " && n.Refused():", " && false:"},
	{"a node joins with a closed port", "internal/release/ports.go", " && len(n.PortsOfItsPool()) > 0", " && false"},
	{"a node that is out waits for its zone", "internal/budget/turn.go", " && !n.Refused():", ":"},
	{"a newer revision admits a failed pod", "healthchecker/verify/verify.go", "(p.subject || p.failure != \"\")", "p.subject"},
	{"a stand-in waits behind an earlier one", "internal/release/standin.go", "case n.keepsEarlierStandIn():", "case false:"},
	{"a deleted revision stays the good one", "internal/release/release.go", "r.History.Named(status.CurrentRevision) == nil", "status.CurrentRevision == \"\""},
	{"a node returns unverified", "internal/release/verify.go", "unverified := n.verifies() &&", "unverified := false &&"},
	{"a restart holds nothing", "internal/budget/turn.go", "restarts: b.release.Restarts(), ", ""},
	{"no probation", "internal/release/failure.go", "r.judgeProbation()", ""},
	{"a selector acts at once", "internal/release/placement.go", "n.Retained = n.placedBefore &&", "n.Retained = false &&"},
	{"the exit guard does not wait", "healthchecker/exitguard/guard.go", "return g.departure.drained(spec, report, drain, clock)", "return drain >= 0"},
	{"the exit guard ignores kube-proxy", "healthchecker/exitguard/guard.go", "return p.stop.endpoint.drained(len(g.pods), min(drain, briefDrain), clock)", "return true"},
	{"an edited Deployment stays so", "internal/model/drift.go", "return recorded && ", "return false && recorded && "},
	{"blind counts as no connection", "internal/evidence/traffic.go", " || report.Traffic.State == v1alpha1.TrafficBlind {", " {"},
	{"a silence needs no witness", "internal/gate/lag.go", "quiet && n.Prompt", "quiet"},
	{"sparse traffic is not waited for", "internal/gate/attach.go", "{check: clientsReturned},", ""},
	{"a frozen checker counts", "internal/budget/floor.go", " && serving-b.unconfirmed > floor", ""},
	{"a changed pod is updated in place", "internal/path/table.go", "if n.Running == nil && r.Signals.Any() {", "if false {"},
	{"any pause is a silence", "healthchecker/traffic/baseline.go", "case !w.heard.Before(w.quietAt()):\n\t\treturn v1alpha1.TrafficQuiet, \"\"", "case true:\nreturn v1alpha1.TrafficQuiet, \"\""},
	{"a pod is replaced with no diversion", "internal/gate/divert.go", "if n.Diversion != nil && n.Diversion.State == v1alpha1.DiversionDiverted {", "if true {"},
	{"a diversion skips the path test", "internal/prepare/handover.go", "case diversion.State != v1alpha1.DiversionTesting:", "case true:"},
	{"a diversion cuts open connections", "internal/gate/divert.go", "{check: connectionsEnded},", ""},
	{"a stand-in is not verified", "internal/release/standin.go", "unverified := len(", "unverified := false && len("},
	{"clients return to no pod", "healthchecker/diversion/switch.go", " || s.clients && pod.alive() && !serves", " || serves && false"},
	{"the table is left behind", "healthchecker/diversion/switch.go", "rules.Table = len(s.standIns) > 0", "rules.Table = len(s.standIns) > 0 || s.applied.Table"},
	{"a DaemonSet's pod is deleted late", "controllers/writer.go", "if write.IfUnchanged {", "if false {"},
	{"a DaemonSet is asked to go back", "internal/workload/daemonset.go", " && variant.Same(d.node.Update)", ""},
	{"a probed health port closes", "internal/release/daemonset.go", " && !checkersStay:", " && !checkersStay && false:"},
	{"a mark is left on", "internal/model/marks.go", "len(marks) == 0 && !MarkedBy(node, owner)", "len(marks) == 0"},
	{"another's mark is lost", "internal/model/marks.go", "values[r.Key] = *r.Before", "delete(values, r.Key)"},
}

// These find what a failing run says, which a failure to compile does not.
var (
	violation  = regexp.MustCompile(`seed \d+: .*`)
	failedTest = regexp.MustCompile(`--- FAIL: Test\w+`)
)

func main() {
	if output, err := simulate(); err != nil {
		log.Fatalf("the simulator fails with nothing broken: %s", output)
	}
	missed := 0
	for _, b := range breakages {
		if len(os.Args) > 1 && !strings.Contains(b.name, os.Args[1]) {
			continue
		}
		caught, err := b.try()
		if err != nil {
			missed++
			caught = "NOT CAUGHT: " + err.Error()
		}
		fmt.Printf("%-36s %.150s\n", b.name, caught)
	}
	if missed > 0 {
		log.Fatalf("%d breaks were not caught", missed)
	}
}

func (b breakage) try() (string, error) {
	source, err := os.ReadFile(b.file)
	if err != nil {
		return "", err
	}
	if strings.Count(string(source), b.sound) != 1 {
		return "", fmt.Errorf("%s no longer holds %q once: update this list", b.file, b.sound)
	}
	dir, err := os.MkdirTemp("", "breaks")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	brokenFile, overlayFile := filepath.Join(dir, "broken.go"), filepath.Join(dir, "overlay.json")
	overlay, err := json.Marshal(map[string]any{"Replace": map[string]string{b.file: brokenFile}})
	err = errors.Join(err, os.WriteFile(overlayFile, overlay, 0o600), os.WriteFile(brokenFile, []byte(strings.Replace(string(source), b.sound, b.broken, 1)), 0o600))
	if err != nil {
		return "", err
	}
	output, err := simulate("-overlay", overlayFile)
	found := cmp.Or(violation.FindString(output), failedTest.FindString(output))
	if err == nil || found == "" {
		return "", fmt.Errorf("the simulator says: %s", output)
	}
	return found, nil
}

// simulate runs the seeds before the stories, because they catch most breaks within seconds.
func simulate(flags ...string) (string, error) {
	for _, selection := range []string{"-run=Promises|Seeds", "-skip=Promises|Seeds"} {
		args := slices.Concat([]string{"test", "-vet=off", "-failfast", "-timeout=0", selection}, flags, []string{"./test/sim"})
		if output, err := exec.Command("go", args...).CombinedOutput(); err != nil {
			return string(output), err
		}
	}
	return "", nil
}
