package plugin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// completionPatience keeps a slow cluster from hanging the shell.
const completionPatience = 3 * time.Second

// completer offers names to a shell.
type completer struct{ app *app }

func (s completer) flags(root *cobra.Command) {
	cobra.CheckErr(errors.Join(
		root.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{string(formatJSON), string(formatYAML)}, cobra.ShellCompDirectiveNoFileComp)),
		root.RegisterFlagCompletionFunc("namespace", func(command *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
			return offer(s.names(command, corev1.SchemeGroupVersion.WithKind("NamespaceList")), typed)
		}),
		root.RegisterFlagCompletionFunc("context", func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
			config, _ := s.app.config.ToRawKubeConfigLoader().RawConfig() // One that does not load offers nothing.
			return offer(slices.Sorted(maps.Keys(config.Contexts)), typed)
		}),
	))
}

func offer(names []string, typed string) ([]string, cobra.ShellCompDirective) {
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, typed) }), cobra.ShellCompDirectiveNoFileComp
}

// names lists the objects of a kind. A shell has nowhere to show an error, so one gives no names.
func (s completer) names(command *cobra.Command, kind schema.GroupVersionKind) (names []string) {
	ctx, cancel := context.WithTimeout(command.Context(), completionPatience)
	defer cancel()
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(kind)
	if c, err := s.app.connect(); err == nil && c.List(ctx, list, client.InNamespace(c.namespace)) == nil {
		for i := range list.Items {
			names = append(names, list.Items[i].Name)
		}
	}
	return names
}

func (s completer) set(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return offer(nil, typed)
	}
	return offer(s.names(command, v1alpha1.GroupVersion.WithKind("IngressDaemonSetList")), typed)
}

func (s completer) node(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return offer(nil, typed)
	}
	return offer(s.names(command, corev1.SchemeGroupVersion.WithKind("NodeList")), typed)
}

func (s completer) setAndNodes(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) == 0 {
		return s.set(command, args, typed)
	}
	nodes, directive := s.node(command, nil, typed)
	return slices.DeleteFunc(nodes, func(node string) bool { return slices.Contains(args[1:], node) }), directive
}

func (s completer) workload(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return offer(nil, typed)
	}
	var workloads []string
	for _, kind := range []string{"DaemonSet", "Deployment"} {
		for _, name := range s.names(command, appsv1.SchemeGroupVersion.WithKind(kind+"List")) {
			workloads = append(workloads, strings.ToLower(kind)+"/"+name)
		}
	}
	return offer(workloads, typed)
}

func (s completer) revision(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(command.Context(), completionPatience)
	defer cancel()
	var numbers []string
	if c, set, err := s.app.open(ctx, args); err == nil {
		history, _ := c.readHistory(ctx, set) // After an error it is empty.
		for _, r := range history.Revisions {
			numbers = append(numbers, cobra.CompletionWithDesc(fmt.Sprint(r.Stored.Revision), r.Name))
		}
	}
	return offer(numbers, typed)
}
