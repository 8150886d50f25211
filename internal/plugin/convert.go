package plugin

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/moby/term"
	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/plugin/convert"
)

var workloadKinds = map[string]string{
	"ds": "DaemonSet", "daemonset": "DaemonSet", "daemonsets": "DaemonSet",
	"deploy": "Deployment", "deployment": "Deployment", "deployments": "Deployment",
}

func (a *app) convert() *cobra.Command {
	var files []string
	var selector string
	var options convert.Options
	command := &cobra.Command{
		Use:   "convert [-f FILE | daemonset/NAME | deployment/NAME]",
		Short: "Turn a DaemonSet or a Deployment into a set",
		Long: `Print a set in place of a DaemonSet or a Deployment. Other documents pass
through, except the workload's own PodDisruptionBudget. Files need no cluster,
and with no argument standard input is read. Nothing is applied. What cannot be
carried over, and what is left to do, goes to standard error.

Of several workloads, the DaemonSets and those Deployments that hold a port of
their node are converted, unless --name chooses. Each set gets the first free
health port from 10180, and adopts its workload's running pods.

With --keep a DaemonSet stays. The set names it in workloadRef, and a DaemonSet
from a file passes through with the updateStrategy OnDelete.`,
		Example: `  kubectl ids convert -f daemonset.yaml > edge.yaml
  kubectl ids convert daemonset/envoy -n projectcontour | kubectl ids plan -f -
  kubectl ids convert --keep daemonset/traefik -n traefik
  helm template edge ./chart | kubectl ids convert --adopt=false
  kubectl ids convert -f daemonset.yaml --spec '{minAvailableNodes: 75%}'`,
		Args:              cobra.MaximumNArgs(2),
		ValidArgsFunction: completer{a}.workload,
		RunE: func(command *cobra.Command, args []string) (err error) {
			if options.NodeSelector, err = labels.ConvertSelectorToLabelsMap(selector); err != nil {
				return fmt.Errorf("--node-selector takes key=value pairs, with commas: %w", err)
			}
			documents, err := a.readWorkloads(command.Context(), files, args, &options)
			if err != nil {
				return err
			}
			options.Secret = rand.Text()
			documents, notes, err := convert.Stream(documents, options)
			if err != nil {
				return err
			}
			for _, note := range notes {
				a.remark("Note: ", "%s", note)
			}
			return a.encodeDocuments(documents)
		},
	}
	flags := command.Flags()
	flags.StringSliceVarP(&files, "filename", "f", nil, "A file or folder of manifests, or - for standard input")
	flags.StringSliceVar(&options.Names, "name", nil, "Convert only the workloads with these names")
	flags.Int32Var(&options.HealthPort, "health-port", 0, "The port on which each node answers the load balancer's health check")
	flags.StringVar(&selector, "node-selector", "", "Run only on nodes with these labels, as key=value,...")
	flags.StringVar(&options.Spec, "spec", "", "Further fields of the set's spec, as YAML")
	flags.BoolVar(&options.Keep, "keep", false, "Keep the DaemonSet, and print a set that rolls it")
	flags.BoolVar(&options.Adopt, "adopt", true, "Take over the workload's running pods; turn off for a first install")
	cobra.CheckErr(command.MarkFlagFilename("filename", "yaml", "yml", "json"))
	return command
}

func (a *app) readWorkloads(ctx context.Context, files, args []string, options *convert.Options) ([]*unstructured.Unstructured, error) {
	_, typing := term.GetFdInfo(a.In)
	switch {
	case len(files) > 0 && len(args) > 0:
		return nil, errors.New("give either -f or a workload in the cluster, not both")
	case len(files) > 0:
		return readManifests(files)
	case len(args) == 0 && typing:
		return nil, errors.New("give -f FILE, daemonset/NAME or deployment/NAME, or pipe manifests in")
	case len(args) == 0:
		return readManifests([]string{"-"})
	}
	resource, name, _ := strings.Cut(strings.Join(args, "/"), "/")
	kind := workloadKinds[strings.TrimSuffix(strings.ToLower(resource), ".apps")]
	if kind == "" || name == "" {
		return nil, fmt.Errorf("%s names no workload: give daemonset/NAME or deployment/NAME, or a file with -f", strings.Join(args, " "))
	}
	c, err := a.connect()
	if err != nil {
		return nil, err
	}
	workload := &unstructured.Unstructured{}
	workload.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind(kind))
	if err := c.Get(ctx, client.ObjectKey{Namespace: c.namespace, Name: name}, workload); err != nil {
		return nil, err
	}
	// People convert before they install the controller, or have the right to its kinds.
	var sets v1alpha1.IngressDaemonSetList
	if _, err := c.listWidely(ctx, &sets, c.namespace); err != nil && !meta.IsNoMatchError(err) && !apierrors.IsForbidden(err) {
		return nil, err
	}
	options.Sets, options.Live = sets.Items, true
	return []*unstructured.Unstructured{workload}, nil
}

// encodeDocuments wraps several in a List for JSON, as kubectl does.
func (out *printer) encodeDocuments(documents []*unstructured.Unstructured) error {
	if out.output == formatJSON && len(documents) > 1 {
		return out.encode(map[string]any{"apiVersion": "v1", "kind": "List", "items": documents}, true)
	}
	for i, document := range documents {
		if err := out.encode(document, i == 0); err != nil {
			return err
		}
	}
	return nil
}
