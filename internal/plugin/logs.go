package plugin

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"slices"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/workqueue"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/text"
)

const (
	// maxLogStreams keeps a large set from opening a connection to every kubelet.
	maxLogStreams = 50
	maxLogLine    = 1 << 20

	defaultContainerAnnotation = "kubectl.kubernetes.io/default-container"
)

func (a *app) logs() *cobra.Command {
	var nodes []string
	var checker bool
	options := corev1.PodLogOptions{TailLines: new(int64)}
	command := &cobra.Command{
		Use:   "logs [SET]",
		Short: "Print the logs of a set's pods",
		Long: `Print the logs of a set's proxies and stand-ins, each line after its node's name.
With --follow, it stays with the pods that run now, until they end.`,
		Example:           "  kubectl ids logs edge --node edge-3 --previous",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completer{a}.set,
		RunE: func(command *cobra.Command, args []string) error {
			c, set, err := a.open(command.Context(), args)
			if err != nil {
				return err
			}
			var pods corev1.PodList
			if err := c.List(command.Context(), &pods, childrenOf(set)...); err != nil {
				return err
			}
			daemonSet, err := c.readDaemonSet(command.Context(), set)
			if err != nil {
				return err
			}
			for i := 0; daemonSet != nil && i < len(daemonSet.Pods); i++ {
				pods.Items = append(pods.Items, *daemonSet.Pods[i])
			}
			chosen := slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
				component := pod.Labels[v1alpha1.ComponentLabel]
				return component == v1alpha1.ComponentPrePull || checker != (component == v1alpha1.ComponentChecker) ||
					pod.Spec.NodeName == "" || len(nodes) > 0 && !slices.Contains(nodes, pod.Spec.NodeName)
			})
			switch {
			case len(chosen) == 0:
				return fmt.Errorf("%s has no such pod: \"kubectl ids status %[1]s\" lists its nodes", set.Name)
			case options.Follow && len(chosen) > maxLogStreams:
				return fmt.Errorf("%d pods are more than the %d that can be followed: choose some with --node", len(chosen), maxLogStreams)
			case *options.TailLines < 0:
				options.TailLines = nil
			}
			return c.copyLogs(command.Context(), a.Out, chosen, options)
		},
	}
	flags := command.Flags()
	flags.StringSliceVar(&nodes, "node", nil, "Only the pods on these nodes")
	flags.BoolVar(&checker, "checker", false, "The health checkers, in place of the proxies")
	flags.StringVarP(&options.Container, "container", "c", "", "The container, if not the default one")
	flags.BoolVarP(&options.Follow, "follow", "f", false, "Go on printing new lines")
	flags.BoolVarP(&options.Previous, "previous", "p", false, "The container's run before this one")
	flags.Int64Var(options.TailLines, "tail", 10, "How many recent lines of each pod; -1 for all")
	return command
}

// copyLogs goes on with the other pods if one's log cannot be had.
func (c *cluster) copyLogs(ctx context.Context, out io.Writer, pods []corev1.Pod, options corev1.PodLogOptions) error {
	core, err := corev1client.NewForConfig(c.config)
	if err != nil {
		return err
	}
	streams, lines, errs := 1, log.New(out, "", 0), make([]error, len(pods))
	if options.Follow {
		streams = len(pods)
	}
	workqueue.ParallelizeUntil(ctx, streams, len(pods), func(i int) {
		pod, options := &pods[i], options
		options.Container = cmp.Or(options.Container, pod.Annotations[defaultContainerAnnotation], pod.Spec.Containers[0].Name)
		stream, err := core.Pods(pod.Namespace).GetLogs(pod.Name, &options).Stream(ctx)
		if err == nil {
			defer stream.Close()
			scanner := bufio.NewScanner(stream)
			for scanner.Buffer(nil, maxLogLine); scanner.Scan(); {
				lines.Println(pod.Spec.NodeName, text.Plain(scanner.Text()))
			}
			err = scanner.Err()
		}
		if err != nil && ctx.Err() == nil {
			errs[i] = fmt.Errorf("pod %s: %w", pod.Name, err)
		}
	})
	return errors.Join(errs...)
}
