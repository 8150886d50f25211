// Command ingress-daemonset-controller is the image's entry point. It runs the manager, or a health checker.
package main

import (
	"github.com/spf13/cobra"

	"github.com/mumoshu/ingress-daemonset-controller/healthchecker"
	"github.com/mumoshu/ingress-daemonset-controller/internal/manager"
	"github.com/mumoshu/ingress-daemonset-controller/internal/program"
)

// version is set by the build.
var version = "unknown"

func main() {
	root := &cobra.Command{Use: "ingress-daemonset-controller", Short: "Update edge proxies node by node without losing a request", Version: version}
	program.Run(root, manager.NewCommand(), healthchecker.NewCommand())
}
