package plugin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/plugin/preview"
	"github.com/mumoshu/ingress-daemonset-controller/internal/plugin/screen"
)

func (a *app) plan() *cobra.Command {
	var files []string
	var all bool
	command := &cobra.Command{
		Use:   "plan -f FILE",
		Short: "Show what applying a manifest would do",
		Long: `Have the API server dry-run each set in a manifest, and run the controller's own
planner on the result. Show what changes; what happens to each node, by which
path and in what order; about how long that takes; and what would stall it.
Nodes of one wave can be in flight together. Nothing is stored. For a set with
workloadRef, put the changed DaemonSet into the input too.

The new pod is dry-run too. The ConfigMaps, Secrets, keys and claims that it needs
are looked for in the cluster and the manifest, and so are room on its nodes and
ports with traffic that it drops, as far as your rights go. What only a kubelet
can tell, such as whether an image can be pulled, shows in the rollout, before
any node is taken out.

Exits 1 if the API server refuses a set, and 2 if one would stall.`,
		Example: "  kubectl ids plan -f edge.yaml && kubectl apply -f edge.yaml",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			documents, err := readManifests(files)
			if err != nil {
				return err
			}
			previews, err := a.previewAll(command.Context(), documents)
			if err != nil {
				return err
			}
			for i, p := range previews {
				if err := a.showPreview(p, i == 0, all); err != nil {
					return err
				}
			}
			if slices.ContainsFunc(previews, (*preview.Preview).Blocked) {
				return &verdict{code: exitStalled}
			}
			return nil
		},
	}
	command.Flags().StringSliceVarP(&files, "filename", "f", nil, "A file or folder of manifests, or - for standard input")
	command.Flags().BoolVar(&all, "all", false, "List every node")
	cobra.CheckErr(errors.Join(command.MarkFlagRequired("filename"), command.MarkFlagFilename("filename", "yaml", "yml", "json")))
	return command
}

func (out *printer) showPreview(p *preview.Preview, first, all bool) error {
	if out.output != "" {
		return out.encode(p, first)
	}
	return out.show(p, func(page *screen.Page) {
		if !first {
			page.Gap()
		}
		p.Draw(page, all)
	})
}

func (a *app) previewAll(ctx context.Context, documents []*unstructured.Unstructured) ([]*preview.Preview, error) {
	other := func(document *unstructured.Unstructured) bool { return document.GetKind() != v1alpha1.SetKind.Kind }
	sets := slices.DeleteFunc(slices.Clone(documents), other)
	if len(sets) == 0 {
		return nil, errors.New("the input holds no IngressDaemonSet; \"kubectl ids convert\" makes one from a DaemonSet or a Deployment")
	}
	c, err := a.connect()
	if err != nil {
		return nil, err
	}
	var previews []*preview.Preview
	for _, set := range sets {
		switch namespace := set.GetNamespace(); {
		case set.GroupVersionKind() != v1alpha1.SetKind:
			return nil, fmt.Errorf("set %s has apiVersion %s: use %s", set.GetName(), set.GetAPIVersion(), v1alpha1.GroupVersion)
		case set.GetName() == "":
			return nil, errors.New("a set in the input has no metadata.name: give it one")
		case namespace == "":
			set.SetNamespace(c.namespace)
		case c.namespaceGiven && namespace != c.namespace:
			return nil, fmt.Errorf("set %s is in namespace %s, not in %s: leave out -n", set.GetName(), namespace, c.namespace)
		}
		p, err := c.preview(ctx, set, documents)
		if err != nil {
			return nil, err
		}
		previews = append(previews, p)
	}
	return previews, nil
}

func (c *cluster) preview(ctx context.Context, manifest *unstructured.Unstructured, documents []*unstructured.Unstructured) (*preview.Preview, error) {
	live, proposed, err := c.dryRun(ctx, manifest)
	if err != nil {
		return nil, err
	}
	p := &preview.Preview{Namespace: proposed.Namespace, Name: proposed.Name, New: live == nil}
	if live != nil {
		if p.Changes, err = preview.Changes(&live.Spec, &proposed.Spec); err != nil {
			return nil, err
		}
	}
	daemonSet, err := c.dryRunWorkload(ctx, proposed, documents)
	if err != nil {
		return nil, err
	}
	snapshot, notes, err := c.takeSnapshot(ctx, proposed, daemonSet)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	checker := &preflighter{cluster: c, documents: documents, notes: notes}
	if snapshot.Answers, err = checker.answer(ctx, proposed, preview.Forecast(snapshot, now).Questions); err != nil {
		return nil, err
	}
	p.Rollout, p.Notes = preview.Forecast(snapshot, now), checker.notes
	p.Seconds = int64(p.Duration.Round(time.Second).Seconds())
	return p, nil
}
