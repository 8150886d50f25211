package plugin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/preflight"
)

// maxRoomChecks keeps a plan quick. Each node takes three requests.
const maxRoomChecks = 20

// preflighter runs the controller's preflight as the user. What the user may not do is noted, and is no refusal.
type preflighter struct {
	*cluster
	// documents are applied together with the set, so they count as existing.
	documents []*unstructured.Unstructured
	notes     []string
}

func (p *preflighter) answer(ctx context.Context, set *v1alpha1.IngressDaemonSet, questions []model.Question) (map[string]model.Answer, error) {
	answers := map[string]model.Answer{}
	nodes := 0
	for _, question := range questions {
		if question.Preflight == nil {
			continue
		}
		if nodes += int(min(1, question.Preflight.Room)); nodes > maxRoomChecks && question.Preflight.Room > 0 {
			p.note("room for the new pod was looked for on the first %d nodes only", maxRoomChecks)
			continue
		}
		answers[question.ID] = preflight.Check(ctx, p, p, set, question.Preflight)
	}
	return answers, ctx.Err()
}

// Create tells a lack of rights from an admission policy's refusal, which is Forbidden too.
func (p *preflighter) Create(ctx context.Context, object client.Object, options ...client.CreateOption) error {
	err := p.cluster.Create(ctx, object, options...)
	if !apierrors.IsForbidden(err) {
		return err
	}
	kind, kindErr := p.GroupVersionKindFor(object)
	review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
		Namespace: object.GetNamespace(), Verb: "create", Group: kind.Group, Resource: strings.ToLower(kind.Kind) + "s",
	}}}
	if kindErr == nil && p.cluster.Create(ctx, review) == nil && !review.Status.Allowed {
		p.note("you may not create a %s, so the new one was not dry-run", kind.Kind)
		return nil
	}
	if pod, isPod := object.(*corev1.Pod); isPod && p.brought("ServiceAccount", client.ObjectKey{Namespace: pod.Namespace, Name: pod.Spec.ServiceAccountName}) != nil &&
		strings.Contains(err.Error(), "looking up service account") {
		p.note("the new pod cannot be dry-run until its ServiceAccount %s exists", pod.Spec.ServiceAccountName)
		return nil
	}
	return err
}

func (p *preflighter) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	kind := object.GetObjectKind().GroupVersionKind().Kind
	if document := p.brought(kind, key); document != nil {
		if whole, wanted := object.(*unstructured.Unstructured); wanted {
			document.DeepCopyInto(whole)
		}
		return nil
	}
	err := p.cluster.Get(ctx, key, object, options...)
	if apierrors.IsForbidden(err) {
		p.note("you may not read %s %s, so it was not looked for", kind, key.Name)
		return preflight.ErrNotChecked
	}
	return err
}

// brought returns the object as the manifest has it, or nil.
func (p *preflighter) brought(kind string, key client.ObjectKey) *unstructured.Unstructured {
	for _, document := range p.documents {
		if document.GetKind() == kind && document.GetName() == key.Name && cmp.Or(document.GetNamespace(), p.namespace) == key.Namespace {
			return document
		}
	}
	return nil
}

func (p *preflighter) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(p.notes, note) {
		p.notes = append(p.notes, note)
	}
}
