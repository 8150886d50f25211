package plugin

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mumoshu/ingress-daemonset-controller/internal/text"
)

// acrossContexts gives a command the flag --contexts. It then runs in each of them in turn, and exits as the worst did.
func (a *app) acrossContexts(command *cobra.Command) *cobra.Command {
	contexts, run := command.Flags().StringSlice("contexts", nil, "Do this in each of these kubeconfig contexts, in turn"), command.RunE
	command.RunE = func(command *cobra.Command, args []string) error {
		if len(*contexts) == 0 {
			return run(command, args)
		}
		if *a.config.Context != "" {
			return errors.New("give either --context or --contexts, not both")
		}
		worst := &verdict{code: exitUnfinished}
		for _, name := range *contexts {
			*a.config.Context, a.context = name, name
			if a.output == "" {
				fmt.Fprintf(a.Out, "== %s\n", text.Plain(name))
			}
			err := run(command, args)
			if err == nil {
				continue
			}
			found := &verdict{code: exitFailed}
			errors.As(err, &found)
			worst.code = min(worst.code, found.code)
			worst.message += name + ": " + cmp.Or(err.Error(), "see above") + "\n"
		}
		if worst.message == "" {
			return nil
		}
		return worst
	}
	return command
}
