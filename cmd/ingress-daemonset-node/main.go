// Command ingress-daemonset-node is what runs on every edge node: the health checker, and the exit guard's wrapper. It
// leaves out the manager's libraries, which would double a checker's memory and triple what is copied into a proxy's pod.
package main

import (
	"github.com/spf13/cobra"

	"github.com/mumoshu/ingress-daemonset-controller/healthchecker"
	"github.com/mumoshu/ingress-daemonset-controller/internal/prestop"
	"github.com/mumoshu/ingress-daemonset-controller/internal/program"
)

// version is set by the build.
var version = "unknown"

func main() {
	root := &cobra.Command{Use: "ingress-daemonset-node", Short: "Answer a load balancer's probes, and hold a proxy's stop, on one node", Version: version}
	program.Run(root, healthchecker.NewCommand(), prestop.NewCommand())
}
