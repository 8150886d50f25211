package plugin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/plugin/screen"
	"github.com/mumoshu/ingress-daemonset-controller/internal/revision"
)

func (a *app) undo() *cobra.Command {
	var wanted string
	command := a.editCommand(&cobra.Command{
		Use:   "undo SET",
		Short: "Write an earlier revision back into the spec",
		Long: `Write a stored revision's template and override patches back into the spec. The
rest of the spec stays. By default that is the newest other revision that was
rolled out in full or, if there is none, the one before this.

A GitOps tool will put its own spec back: use abort there, or revert the commit.`,
		Example: "  kubectl ids undo edge\n  kubectl ids undo edge --to-revision 3",
	}, func(ctx context.Context, c *cluster, set *v1alpha1.IngressDaemonSet) (string, error) {
		if err := ownsTemplate(set, "rollout undo"); err != nil {
			return "", err
		}
		history, err := c.readHistory(ctx, set)
		if err != nil {
			return "", err
		}
		target, err := undoTarget(set, history, wanted)
		if err != nil {
			return "", err
		}
		done := fmt.Sprintf("is going back to revision %d (%s)", target.Stored.Revision, screen.Revision(target.Name))
		if set.Spec.Paused {
			done += " once it is resumed"
		}
		return done, restore(&set.Spec, &target.Content)
	})
	command.Flags().StringVar(&wanted, "to-revision", "", "The revision to go back to; a number, a hash or a name")
	cobra.CheckErr(command.RegisterFlagCompletionFunc("to-revision", completer{a}.revision))
	return command
}

// undoTarget goes by the spec itself, and not by status, which may not have caught up with a spec that was just applied.
func undoTarget(set *v1alpha1.IngressDaemonSet, history *revision.History, wanted string) (*revision.Revision, error) {
	content, invalid := revision.ContentOf(&set.Spec)
	inSpec := func(r *revision.Revision) bool {
		return invalid == nil && equality.Semantic.DeepEqual(r.Content, content)
	}
	// To kubectl, revision 0 is the previous one.
	if wanted != "" && wanted != "0" {
		target, err := findRevision(history, wanted)
		if err == nil && inSpec(target) {
			err = fmt.Errorf("nothing to undo: the spec is revision %s already", wanted)
		}
		return target, err
	}
	others := slices.DeleteFunc(slices.Clone(history.Revisions), inSpec)
	if len(others) == 0 {
		return nil, errors.New("nothing to undo: no other revision is stored")
	}
	slices.Reverse(others)
	good := slices.IndexFunc(others, func(r *revision.Revision) bool { return r.Good() || r.Name == set.Status.CurrentRevision })
	return others[max(0, good)], nil
}

// restore makes a spec mean a revision. An override's podsPerNode is no part of one, so it stays, and keeps its place
// among the others as far as the stored order allows.
func restore(spec *v1alpha1.IngressDaemonSetSpec, content *revision.Content) error {
	pods := map[string]*int32{}
	for _, override := range spec.Overrides {
		pods[override.Name] = override.PodsPerNode
	}
	var stored, merged []v1alpha1.Override
	for _, override := range content.Overrides {
		patch, err := json.Marshal(override.Patch)
		if err != nil {
			return err
		}
		stored = append(stored, v1alpha1.Override{
			Name: override.Name, NodeSelector: override.NodeSelector, PodsPerNode: pods[override.Name], Patch: &runtime.RawExtension{Raw: patch},
		})
	}
	for _, override := range spec.Overrides {
		if slices.ContainsFunc(content.Overrides, func(o revision.Override) bool { return o.Name == override.Name }) {
			merged, stored = append(merged, stored[0]), stored[1:]
		} else if override.Patch = nil; override.PodsPerNode != nil {
			merged = append(merged, override)
		}
	}
	spec.Template, spec.Overrides = content.Template, slices.Concat(merged, stored)
	return nil
}
