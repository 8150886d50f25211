package plugin

import (
	"time"

	"github.com/spf13/cobra"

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
remedy. It changes nothing.

Exits 2 if there is a problem.`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completer{a}.set,
		RunE: func(command *cobra.Command, args []string) error {
			c, set, err := a.open(command.Context(), args)
			if err != nil {
				return err
			}
			snapshot, notes, err := c.takeSnapshot(command.Context(), set)
			if err != nil {
				return err
			}
			for _, note := range notes {
				a.remark("Note: ", "%s", note)
			}
			report := doctor.Examine(snapshot, time.Now())
			if err := a.show(report, func(page *screen.Page) { report.Draw(page, all) }); err != nil || !report.Unsafe() {
				return err
			}
			return &verdict{code: exitStalled}
		},
	}
	command.Flags().BoolVar(&all, "all", false, "List every node and prober")
	return command
}
