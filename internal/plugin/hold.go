package plugin

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/plugin/screen"
)

// holdResult is what detach and attach print.
type holdResult struct {
	Node string `json:"node"`
	Held bool   `json:"held"`
	// Sets are those that have finished taking the node out, or putting it back.
	Sets []string `json:"sets"`
}

func (a *app) detach() *cobra.Command {
	return a.holdCommand(true, &cobra.Command{
		Use:   "detach NODE",
		Short: "Hold a node out of the load balancers, and wait until it is",
		Long: `Put the hold annotation on a Node, and wait until every set that has a signal
there, in any namespace, has it Detached. Its pods keep running. The hold takes
a slot of the budget, respects minAvailableNodes, and stays if the wait runs out.`,
		Example: "  kubectl ids detach edge-3 && ssh edge-3 sudo reboot",
	})
}

func (a *app) attach() *cobra.Command {
	return a.holdCommand(false, &cobra.Command{
		Use:   "attach NODE",
		Short: "Put a held node back, and wait until it is",
		Long:  "Take the hold annotation off a Node, and wait until it has passed the attach\ngates of every set that has a signal there.",
	})
}

func (a *app) holdCommand(hold bool, command *cobra.Command) *cobra.Command {
	command.Args, command.ValidArgsFunction = cobra.ExactArgs(1), completer{a}.node
	timeout := command.Flags().Duration("timeout", 15*time.Minute, "How long to wait; 0 is no limit")
	wait := command.Flags().Bool("wait", true, "Wait for the load balancers")
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx, cancel := within(command.Context(), *timeout)
		defer cancel()
		c, err := a.connect()
		if err != nil {
			return err
		}
		node := &corev1.Node{}
		if err := c.Get(ctx, client.ObjectKey{Name: nodeNames(args)[0]}, node); err != nil {
			return err
		}
		sets, err := a.setsOn(ctx, c, node.Name)
		if err == nil {
			err = c.setHold(ctx, node, hold, sets)
		}
		if err != nil {
			return err
		}
		result := holdResult{Node: node.Name, Held: hold, Sets: []string{}}
		text := node.Name + map[bool]string{true: " is held", false: " is no longer held"}[hold]
		if *wait && len(sets) > 0 {
			if err := a.awaitHold(ctx, c, node.Name, hold, sets); err != nil {
				return err
			}
			for _, set := range sets {
				result.Sets = append(result.Sets, model.Owner(set))
			}
			text = node.Name + map[bool]string{true: " is detached from ", false: " is attached to "}[hold] + strings.Join(result.Sets, ", ")
		}
		return a.show(result, func(page *screen.Page) { page.Say(screen.Normal, "%s", text) })
	}
	return command
}

// setsOn returns the sets that a hold on the node moves, and warns of those that it does not.
func (a *app) setsOn(ctx context.Context, c *cluster, node string) ([]*v1alpha1.IngressDaemonSet, error) {
	sets, deployments := &v1alpha1.IngressDaemonSetList{}, deploymentList()
	allSets, err := c.listWidely(ctx, sets, c.namespace)
	if err != nil {
		return nil, err
	}
	allDeployments, err := c.listWidely(ctx, deployments, c.namespace, client.MatchingLabels{v1alpha1.NodeLabel: v1alpha1.Hash(node)})
	if err != nil {
		return nil, err
	}
	if !allSets || !allDeployments {
		a.remark("Warning: ", "you may list sets and Deployments in namespace %s only, so sets elsewhere are not waited for", c.namespace)
	}
	var moved []*v1alpha1.IngressDaemonSet
	for _, set := range pointers(sets.Items) {
		entry := set.Status.Node(node)
		deployed := slices.ContainsFunc(deployments.Items, func(d metav1.PartialObjectMetadata) bool {
			return d.Namespace == set.Namespace && d.Labels[v1alpha1.SetLabel] == set.Name
		})
		if set.Spec.WorkloadRef != nil {
			workload, err := c.readWorkload(ctx, set)
			if err != nil {
				a.remark("Warning: ", "%s is not waited for: %v", model.Owner(set), err)
			}
			_, deployed = workload.Revisions[node]
		}
		if deployed && set.Spec.Signals().Any() || entry != nil && entry.Signals.Any() {
			moved = append(moved, set)
		} else if deployed {
			a.remark("Warning: ", "%s has no detach signal, so a hold does not take %s out of its load balancer", model.Owner(set), node)
		}
	}
	return moved, nil
}

// setHold lets a command be run again to go on waiting.
func (c *cluster) setHold(ctx context.Context, node *corev1.Node, hold bool, sets []*v1alpha1.IngressDaemonSet) error {
	_, held := node.Annotations[v1alpha1.HoldAnnotation]
	before := node.DeepCopy()
	switch {
	case hold && len(sets) == 0:
		return fmt.Errorf("no set with a detach signal runs on %s, so a hold would have no effect", node.Name)
	case !hold && !held && !slices.ContainsFunc(sets, func(set *v1alpha1.IngressDaemonSet) bool { return set.Status.Node(node.Name) != nil }):
		return fmt.Errorf("%s is not held", node.Name)
	case hold == held:
		return nil
	case hold:
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, v1alpha1.HoldAnnotation, time.Now().UTC().Format(time.RFC3339))
	default:
		delete(node.Annotations, v1alpha1.HoldAnnotation)
	}
	return c.Patch(ctx, node, client.MergeFrom(before))
}

func (a *app) awaitHold(ctx context.Context, c *cluster, node string, hold bool, sets []*v1alpha1.IngressDaemonSet) error {
	ctx, f := c.newFollower(ctx)
	defer f.close()
	followed := make([]func() (*v1alpha1.IngressDaemonSet, error), len(sets))
	for i, set := range sets {
		followed[i] = f.followSet(ctx, set)
	}
	said := make([]string, len(sets))
	err := f.until(ctx, nil, func() (bool, error) {
		for i, current := range followed {
			waiting := ""
			if set, gone := current(); gone == nil {
				waiting = holdWait(set, node, hold)
			}
			if waiting != "" && waiting != said[i] {
				a.remark("", "%s", waiting)
			}
			said[i] = waiting
		}
		return strings.Join(said, "") == "", nil
	})
	return explainTimeout(err, "the controller carries on; run this again to keep waiting for:\n%s", strings.Join(slices.DeleteFunc(said, func(s string) bool { return s == "" }), "\n"))
}

// holdWait says what a set has yet to do for the node, or returns "".
func holdWait(set *v1alpha1.IngressDaemonSet, node string, hold bool) string {
	entry, owner := set.Status.Node(node), model.Owner(set)
	switch {
	case entry == nil && hold:
		if i := slices.IndexFunc(set.Status.SkippedNodes, func(s v1alpha1.SkippedNode) bool { return s.Name == node }); i >= 0 {
			return fmt.Sprintf("%s: %s has not been taken up: %s", owner, node, set.Status.SkippedNodes[i].Message)
		}
		return fmt.Sprintf("%s: the controller has yet to take up %s", owner, node)
	case entry == nil, hold && entry.Phase == v1alpha1.NodeDetached:
		return ""
	case !hold && entry.Phase == v1alpha1.NodePreparing && entry.Cause == v1alpha1.CauseUpdate:
		return "" // It serves, and merely queues for a rollout.
	}
	return fmt.Sprintf("%s: %s is %s, waiting for %s: %s", owner, node, entry.Phase, entry.WaitingFor, entry.Message)
}
