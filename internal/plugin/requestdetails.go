package plugin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/text"
)

// once is the detail of a request that needs nothing but a check of the set.
func once(check func(*v1alpha1.IngressDaemonSet) error) func(context.Context, *cluster, *v1alpha1.IngressDaemonSet, []string) (string, error) {
	return func(_ context.Context, _ *cluster, set *v1alpha1.IngressDaemonSet, _ []string) (string, error) {
		return token(), check(set)
	}
}

// token differs from that of every earlier request.
func token() string { return time.Now().UTC().Format(time.RFC3339Nano) }

func promoteDetail(ctx context.Context, c *cluster, set *v1alpha1.IngressDaemonSet, _ []string) (string, error) {
	if reason, _ := set.Status.Stall(); reason == v1alpha1.ReasonPortDropped {
		return token(), nil
	}
	if err := promotable(set); err != nil {
		return "", err
	}
	// A user who may not read the history may still promote.
	if history, err := c.readHistory(ctx, set); err == nil {
		if update := history.Named(set.Status.UpdateRevision); update != nil && update.Good() {
			return "", fmt.Errorf("nothing to promote: revision %s was rolled out in full before, so it has no canary", update.Name)
		}
	}
	return token(), nil
}

func promotable(set *v1alpha1.IngressDaemonSet) error {
	switch status := &set.Status; {
	case status.FailedRevision != "":
		return fmt.Errorf("nothing to promote: revision %s has failed or was aborted; run \"kubectl ids retry %s\" first", status.FailedRevision, set.Name)
	case status.UpdateRevision == status.CurrentRevision || status.CurrentRevision == "":
		return fmt.Errorf("nothing to promote: %s is not moving from one revision to another", set.Name)
	case set.Spec.UpdateStrategy.RollingUpdate.Canary == nil:
		return fmt.Errorf("nothing to promote: %s has no canary; if it is paused, run \"kubectl ids resume %s\"", set.Name, set.Name)
	case status.PastCanary():
		return fmt.Errorf("nothing to promote: revision %s is past its canary", status.UpdateRevision)
	}
	return nil
}

func abortable(set *v1alpha1.IngressDaemonSet) error {
	switch status := &set.Status; {
	case status.CurrentRevision == "":
		return errors.New("nothing to abort to: no revision has been good yet; change the template, or delete the set")
	case status.UpdateRevision == status.CurrentRevision && set.Spec.WorkloadRef != nil:
		return fmt.Errorf("nothing to abort: no rollout is under way; \"kubectl rollout undo daemonset/%s\" goes back to an earlier revision", set.Spec.WorkloadRef.Name)
	case status.UpdateRevision == status.CurrentRevision:
		return fmt.Errorf("nothing to abort: no rollout is under way; \"kubectl ids undo %s\" goes back to an earlier revision", set.Name)
	case status.Failure != nil && status.Failure.Reason == v1alpha1.ReasonAborted:
		return fmt.Errorf("nothing to abort: revision %s is aborted already", status.UpdateRevision)
	}
	return nil
}

func retriable(set *v1alpha1.IngressDaemonSet) error {
	status := &set.Status
	reason, message := status.Stall()
	if status.FailedRevision != "" || status.Halt != nil || status.Handover.Failure != "" && status.UpdateRevision != status.CurrentRevision {
		return nil
	}
	if reason == "" {
		return fmt.Errorf("nothing to retry: no revision of %s has failed, and no detach has timed out", set.Name)
	}
	// A retry also gives the nodes in flight their progress deadline anew, asks a detacher again, and starts a stand-in again.
	if slices.ContainsFunc(status.Nodes, func(n v1alpha1.NodeStatus) bool {
		return reason == v1alpha1.ReasonPodsNotReady && n.Times.Replacing != nil || reason == v1alpha1.ReasonNoDetachSignal && n.NoStandIn != "" ||
			reason == v1alpha1.ReasonDetachTimedOut && n.Cause == v1alpha1.CauseUpdate && n.WaitingFor == v1alpha1.GateTimestamp
	}) {
		return nil
	}
	return fmt.Errorf("nothing to retry: %s goes on by itself once this is mended: %s", set.Name, message)
}

func skipDetail(ctx context.Context, c *cluster, set *v1alpha1.IngressDaemonSet, nodes []string) (string, error) {
	workload, err := c.readWorkload(ctx, set)
	if err != nil {
		return "", err
	}
	return addSkipped(set, workload.Revisions, nodes)
}

// addSkipped returns the nodes that are skipped for the update revision, with these among them.
func addSkipped(set *v1alpha1.IngressDaemonSet, running map[string]string, nodes []string) (string, error) {
	var skipped []string
	if detail, ok := v1alpha1.Request(set.Annotations[v1alpha1.SkipAnnotation]).For(set.Status.UpdateRevision); ok && detail != "" {
		skipped = strings.Split(detail, ",")
	}
	before, ready := len(skipped), meta.IsStatusConditionTrue(set.Status.Conditions, v1alpha1.ConditionReady)
	for _, node := range nodeNames(nodes) {
		revision, deployed := running[node]
		inFlight := set.Status.Node(node) != nil
		switch {
		case slices.Contains(skipped, node):
		case !deployed && !inFlight:
			return "", fmt.Errorf("%s does not run on %s: \"kubectl ids status %s --all\" lists its nodes", set.Name, node, set.Name)
		case ready && !inFlight && revision == set.Status.UpdateRevision:
			return "", fmt.Errorf("nothing to skip: %s runs revision %s already, and a skip lasts for one revision only", node, revision)
		default:
			skipped = append(skipped, node)
		}
	}
	if len(skipped) == before {
		return "", fmt.Errorf("nothing to skip: already skipped for this revision: %s", text.Some(nodes))
	}
	return strings.Join(skipped, ","), nil
}

// nodeNames takes NAME, or node/NAME as `kubectl get -o name` prints it.
func nodeNames(args []string) []string {
	names := make([]string, len(args))
	for i, arg := range args {
		names[i] = strings.TrimPrefix(arg, "node/")
	}
	return names
}
