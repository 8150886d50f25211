package plugin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/text"
)

// cluster is the API server, as the user's kubeconfig and flags name it.
type cluster struct {
	client.WithWatch
	config    *rest.Config
	namespace string
	// namespaceGiven is whether it came from a flag, and not from the kubeconfig.
	namespaceGiven bool
}

func (a *app) connect() (*cluster, error) {
	config, err := a.config.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	config.QPS, config.WarningHandler = -1, a
	types, c := runtime.NewScheme(), &cluster{config: config}
	if err := errors.Join(scheme.AddToScheme(types), v1alpha1.AddToScheme(types)); err != nil {
		return nil, err
	}
	if c.namespace, c.namespaceGiven, err = a.config.ToRawKubeConfigLoader().Namespace(); err != nil {
		return nil, err
	}
	c.WithWatch, err = client.NewWithWatch(config, client.Options{Scheme: types})
	return c, err
}

// open connects and reads the set that the first argument names or, with no argument, the namespace's only set.
func (a *app) open(ctx context.Context, args []string) (*cluster, *v1alpha1.IngressDaemonSet, error) {
	c, err := a.connect()
	if err != nil {
		return nil, nil, err
	}
	if len(args) > 0 {
		set, err := c.namedSet(ctx, args[0])
		return c, set, err
	}
	var sets v1alpha1.IngressDaemonSetList
	if err := c.List(ctx, &sets, client.InNamespace(c.namespace)); err != nil {
		return nil, nil, err
	}
	switch len(sets.Items) {
	case 0:
		return nil, nil, fmt.Errorf("namespace %s has no set: choose another with -n", c.namespace)
	case 1:
		return c, &sets.Items[0], nil
	}
	return nil, nil, fmt.Errorf("namespace %s has several sets; name one: %s", c.namespace, text.Some(setNames(sets.Items)))
}

// namedSet takes NAME, or KIND/NAME as `kubectl get -o name` prints it.
func (c *cluster) namedSet(ctx context.Context, name string) (*v1alpha1.IngressDaemonSet, error) {
	if kind, bare, qualified := strings.Cut(name, "/"); qualified {
		resource, _, _ := strings.Cut(strings.ToLower(kind), ".")
		if !slices.Contains([]string{"ids", "ingressdaemonset", "ingressdaemonsets"}, resource) {
			return nil, fmt.Errorf("%s is not a set: give NAME or ids/NAME, and the namespace with -n", name)
		}
		name = bare
	}
	set := &v1alpha1.IngressDaemonSet{}
	err := c.Get(ctx, client.ObjectKey{Namespace: c.namespace, Name: name}, set)
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("namespace %s has no set %s: \"kubectl get ids -A\" lists them all", c.namespace, name)
	}
	return set, err
}

// listWidely lists in all namespaces or, for a user who may not, in one. It reports whether it saw them all.
func (c *cluster) listWidely(ctx context.Context, list client.ObjectList, namespace string, options ...client.ListOption) (whole bool, err error) {
	if err := c.List(ctx, list, options...); !apierrors.IsForbidden(err) {
		return true, err
	}
	return false, c.List(ctx, list, append(options, client.InNamespace(namespace))...)
}

func childrenOf(set *v1alpha1.IngressDaemonSet) []client.ListOption {
	return []client.ListOption{client.InNamespace(set.Namespace), client.MatchingLabels{v1alpha1.SetLabel: set.Name}}
}

// deploymentList asks for metadata only. That names a Deployment's node and revision, and is a fraction of its size.
func deploymentList() *metav1.PartialObjectMetadataList {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind("DeploymentList"))
	return list
}

func setNames(sets []v1alpha1.IngressDaemonSet) []string {
	names := make([]string, len(sets))
	for i := range sets {
		names[i] = sets[i].Name
	}
	return names
}
