// Command ingress-daemonset-controller is the manager and the health checker, in one binary and one image.
package main

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"github.com/mumoshu/ingress-daemonset-controller/healthchecker"
	"github.com/mumoshu/ingress-daemonset-controller/internal/manager"
	"github.com/mumoshu/ingress-daemonset-controller/internal/prestop"
)

// version is set by the build.
var version = "unknown"

func main() {
	logger := logr.FromSlogHandler(slog.NewJSONHandler(os.Stderr, nil))
	klog.SetLogger(logger)
	ctx, stop := signal.NotifyContext(logr.NewContext(context.Background(), logger), syscall.SIGTERM, syscall.SIGINT)

	root := &cobra.Command{
		Use:               "ingress-daemonset-controller",
		Short:             "Update edge proxies node by node without losing a request",
		Version:           version,
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	root.AddCommand(manager.NewCommand(), healthchecker.NewCommand(), prestop.NewCommand())
	err := root.ExecuteContext(ctx)
	stop()
	if err != nil {
		os.Exit(1)
	}
}
