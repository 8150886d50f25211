// Package program is what the image's two programs share: logs as JSON, and a context that ends on a signal.
package program

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
)

// Run runs the subcommand that the arguments name, and exits with 1 if that fails.
func Run(root *cobra.Command, subcommands ...*cobra.Command) {
	logger := logr.FromSlogHandler(slog.NewJSONHandler(os.Stderr, nil))
	klog.SetLogger(logger)
	ctx, stop := signal.NotifyContext(logr.NewContext(context.Background(), logger), syscall.SIGTERM, syscall.SIGINT)

	root.SilenceUsage, root.CompletionOptions.DisableDefaultCmd = true, true
	root.AddCommand(subcommands...)
	err := root.ExecuteContext(ctx)
	stop()
	if err != nil {
		os.Exit(1)
	}
}
