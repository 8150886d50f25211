package plugin

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/plugin/board"
	"github.com/mumoshu/ingress-daemonset-controller/internal/snapshot"
)

// readDaemonSet returns nil for a set with a template.
func (c *cluster) readDaemonSet(ctx context.Context, set *v1alpha1.IngressDaemonSet) (*model.DaemonSet, error) {
	return snapshot.Reader{Live: c}.DaemonSet(ctx, set)
}

func (c *cluster) readWorkload(ctx context.Context, set *v1alpha1.IngressDaemonSet) (board.Workload, error) {
	if set.Spec.WorkloadRef == nil {
		deployments := deploymentList()
		err := c.List(ctx, deployments, childrenOf(set)...)
		return board.OfDeployments(pointers(deployments.Items)), err
	}
	daemonSet, err := c.readDaemonSet(ctx, set)
	if err != nil {
		return board.Workload{}, err
	}
	history, err := c.readHistory(ctx, set)
	workload, byHash := board.Workload{Revisions: map[string]string{}, Generation: daemonSet.Generation()}, daemonSet.Intern(history)
	for _, pod := range daemonSet.Pods {
		workload.Revisions[model.DaemonNode(pod)] = byHash[model.TemplateHash(pod)].With("").Name()
	}
	return workload, err
}

// followWorkload returns a function that gives a set's workload as it stands. A DaemonSet is read anew whenever the set's
// status has moved, so no verdict rests on a generation from before that status.
func (f *follower) followWorkload(ctx context.Context, set *v1alpha1.IngressDaemonSet) func(*v1alpha1.IngressDaemonSet) (board.Workload, error) {
	if set.Spec.WorkloadRef == nil {
		deployments := follow[metav1.PartialObjectMetadata](ctx, f, deploymentList(), childrenOf(set)...)
		return func(*v1alpha1.IngressDaemonSet) (board.Workload, error) {
			return board.OfDeployments(deployments()), nil
		}
	}
	var workload board.Workload
	var readAt string
	return func(set *v1alpha1.IngressDaemonSet) (_ board.Workload, err error) {
		status := &set.Status
		if now := fmt.Sprintln(status.ObservedGeneration, status.ObservedWorkloadGeneration, status.Phase, status.UpdatedNodes); now != readAt {
			readAt = now
			workload, err = f.readWorkload(ctx, set)
		}
		return workload, err
	}
}

// ownsTemplate refuses to edit the template of a set that has none, and names the command of kubectl's that does so.
func ownsTemplate(set *v1alpha1.IngressDaemonSet, command string) error {
	if ref := set.Spec.WorkloadRef; ref != nil {
		return fmt.Errorf("the template of %s is its DaemonSet's: run \"kubectl -n %s %s daemonset/%s\", and the set rolls that out", set.Name, set.Namespace, command, ref.Name)
	}
	return nil
}
