package plugin

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/mumoshu/ingress-daemonset-controller/internal/enforcement"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/plugin/doctor"
	"github.com/mumoshu/ingress-daemonset-controller/internal/plugin/screen"
)

func (a *app) doctor() *cobra.Command {
	var all bool
	command := &cobra.Command{
		Use:   "doctor [SET]",
		Short: "Show who probes each node, and what is unsafe",
		Long: `Show who probes each node, on which port and how often, and whether traffic is
visible. Then list what would make the next rollout lose requests or stall
(problems), or be slower or less sure than it could be (advice), each with its
remedy, and what could not be checked. It tries the eviction webhook with a dry
run, and changes nothing.

Exits 2 if there is a problem.`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completer{a}.set,
		RunE: func(command *cobra.Command, args []string) error {
			c, set, err := a.open(command.Context(), args)
			if err != nil {
				return err
			}
			snapshot, notes, err := c.takeSnapshot(command.Context(), set, nil)
			if err != nil {
				return err
			}
			for _, note := range notes {
				a.remark("Note: ", "%s", note)
			}
			report := doctor.Examine(snapshot, c.checkEnforcement(command.Context(), snapshot), time.Now())
			if err := a.show(report, func(page *screen.Page) { report.Draw(page, all) }); err != nil || !report.Unsafe() {
				return err
			}
			return &verdict{code: exitStalled}
		},
	}
	command.Flags().BoolVar(&all, "all", false, "List every node and prober")
	return command
}

// checkEnforcement looks for itself where the user has the rights, and otherwise goes by what the manager last found.
func (c *cluster) checkEnforcement(ctx context.Context, snapshot *model.Snapshot) (found doctor.Cluster) {
	if missing, err := enforcement.MissingPolicies(ctx, c); err == nil {
		found.Checked, found.Faults = []string{"the admission policies"}, missing
	} else {
		found.Unchecked = []string{"whether the admission policies are in force: " + err.Error()}
	}
	if snapshot.DaemonSet != nil {
		return found // A drain evicts none of its pods.
	}
	refusal := errors.New("no proxy runs on a Ready node")
	for _, n := range snapshot.Nodes {
		if i := slices.IndexFunc(n.Pods, model.Live); i >= 0 && n.Reachable() {
			refusal = enforcement.Evict(ctx, c, snapshot.Set.Namespace, n.Pods[i].Name)
			break
		}
	}
	switch {
	case refusal != nil && strings.Contains(refusal.Error(), "IngressDaemonSet "+snapshot.Set.Name):
		found.Checked = append(found.Checked, "the eviction webhook")
	case refusal == nil || apierrors.IsTooManyRequests(refusal): // Only the PodDisruptionBudget has had its say.
		found.Faults = append(found.Faults, enforcement.Unreachable)
	default:
		found.Unchecked = append(found.Unchecked, "whether the API server reaches the eviction webhook: "+refusal.Error())
	}
	if len(found.Unchecked) > 0 {
		found.Faults = slices.Compact(slices.Sorted(slices.Values(append(found.Faults, snapshot.Set.Status.Warnings...))))
	}
	return found
}
