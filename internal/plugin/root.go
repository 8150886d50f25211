// Package plugin is `kubectl ids`. It reads and writes the cluster; what it says is decided in the packages below it.
package plugin

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/mumoshu/ingress-daemonset-controller/internal/text"
)

// The exit codes besides 0.
const (
	exitFailed     = 1
	exitStalled    = 2
	exitUnfinished = 3
)

// verdict ends a command that worked, and found something that a pipeline must not go past. Its message may be empty.
type verdict struct {
	code    int
	message string
}

func (v *verdict) Error() string { return v.message }

// app is what the commands share.
type app struct {
	printer
	config *genericclioptions.ConfigFlags
}

// Run runs one command line and returns its exit code.
func Run(ctx context.Context, version string, args []string, streams genericiooptions.IOStreams) int {
	command := NewCommand(version, streams)
	command.SetArgs(args)
	err := command.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if meta.IsNoMatchError(err) {
		err = fmt.Errorf("this cluster has no IngressDaemonSet API: install the controller, or choose another --context (%w)", err)
	}
	label := "error: "
	for line := range strings.Lines(err.Error()) {
		fmt.Fprintln(streams.ErrOut, label+text.Plain(strings.TrimSpace(line)))
		label = "  "
	}
	if found := new(verdict); errors.As(err, &found) {
		return found.code
	}
	return exitFailed
}

// NewCommand returns the tree of commands.
func NewCommand(version string, streams genericiooptions.IOStreams) *cobra.Command {
	a := &app{IOStreams: streams, config: genericclioptions.NewConfigFlags(false)}
	root := &cobra.Command{
		Use:   "kubectl-ids",
		Short: "Watch, plan and steer the rollouts of IngressDaemonSets",
		Long: `Watch, plan and steer the rollouts of IngressDaemonSets ("sets").

Exit codes:
  0  done
  1  the command failed, or was refused because it would have no effect
  2  the set is stalled (status), would stall (plan) or is unsafe (doctor)
  3  the rollout is not finished, or --timeout ran out

For completion under kubectl, put kubectl_complete-ids from the same archive on
the PATH beside this program.`,
		Version:       version,
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl ids"},
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.ErrOut)
	a.config.AddFlags(root.PersistentFlags())
	root.PersistentFlags().VarP(&a.output, "output", "o", "Print json or yaml in place of text")
	root.SetUsageTemplate(strings.Replace(root.UsageTemplate(), "{{.InheritedFlags.FlagUsages | trimTrailingWhitespaces}}",
		`  -n, -o json|yaml, --context and kubectl's other flags: see "kubectl ids --help"`, 1))
	completer{a}.flags(root)

	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	group("Look", a.acrossContexts(a.status()), a.plan(), a.history(), a.acrossContexts(a.doctor()), a.logs())
	group("Steer a rollout", a.pause(), a.resume(), a.promote(), a.abort(), a.retry(), a.skip(), a.restart(), a.undo(), a.set())
	group("Hold a node", a.detach(), a.attach())
	group("Move in", a.convert())
	return root
}
