package controllers

import (
	"context"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/enforcement"
	"github.com/mumoshu/ingress-daemonset-controller/internal/render"
)

// EvictionScope narrows the eviction webhook to the names of our own pods. A webhook cannot select an eviction by its
// pod's labels, and without this every eviction in the cluster would wait for a manager that hangs.
type EvictionScope struct {
	Client client.Client
	// Webhook names the ValidatingWebhookConfiguration.
	Webhook string
}

// Setup makes the scope follow the sets.
func (s *EvictionScope) Setup(mgr ctrl.Manager) error {
	toWebhook := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request {
		return []reconcile.Request{{Name: s.Webhook}}
	})
	return ctrl.NewControllerManagedBy(mgr).Named("eviction-scope").
		Watches(&admissionv1.ValidatingWebhookConfiguration{}, toWebhook).
		Watches(&v1alpha1.IngressDaemonSet{}, toWebhook, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Complete(s)
}

// Reconcile rewrites the webhook's match condition.
func (s *EvictionScope) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var sets v1alpha1.IngressDaemonSetList
	if err := s.Client.List(ctx, &sets, client.UnsafeDisableDeepCopy); err != nil {
		return reconcile.Result{}, err
	}
	var configuration admissionv1.ValidatingWebhookConfiguration
	if err := s.Client.Get(ctx, request.NamespacedName, &configuration); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	before := configuration.DeepCopy()
	for i := range configuration.Webhooks {
		configuration.Webhooks[i].MatchConditions = []admissionv1.MatchCondition{{Name: "proxy-pods", Expression: proxyPods(sets.Items)}}
	}
	if equality.Semantic.DeepEqual(before, &configuration) {
		return reconcile.Result{}, nil
	}
	return reconcile.Result{}, s.Client.Update(ctx, &configuration)
}

// proxyPods returns a CEL expression. Names of namespaces and sets hold nothing that needs escaping beyond %q.
func proxyPods(sets []v1alpha1.IngressDaemonSet) string {
	probe := fmt.Sprintf("request.name == %q", enforcement.ProbePod)
	if len(sets) == 0 {
		return probe
	}
	prefixes := make([]string, len(sets))
	for i := range sets {
		prefixes[i] = fmt.Sprintf("%q", sets[i].Namespace+"/"+render.PodNamePrefix(sets[i].Name))
	}
	slices.Sort(prefixes)
	return probe + " || [" + strings.Join(prefixes, ", ") + "].exists(prefix, (request.namespace + '/' + request.name).startsWith(prefix))"
}
