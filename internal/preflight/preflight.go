// Package preflight finds out whether a pod could start, without starting one.
package preflight

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/render"
	"github.com/mumoshu/ingress-daemonset-controller/internal/revision"
)

// Nothing that we watch tells of a mended quota, policy or Secret, so the question is put again while it is open.
const (
	passValidFor    = 30 * time.Second
	failureValidFor = 3 * time.Second
)

// Check asks the API server, by dry runs and by reading what the pod refers to or would share its node with. Live must
// not be a cache.
func Check(ctx context.Context, writer client.Writer, live client.Reader, set *v1alpha1.IngressDaemonSet, question *model.Preflight) model.Answer {
	if err := check(ctx, writer, live, set, question); err != nil {
		return model.Answer{Message: err.Error(), ValidFor: failureValidFor}
	}
	return model.Answer{OK: true, ValidFor: passValidFor}
}

func check(ctx context.Context, writer client.Writer, live client.Reader, set *v1alpha1.IngressDaemonSet, question *model.Preflight) error {
	intent := &model.Intent{Node: &model.Node{Name: question.Node}, Template: question.Variant, CheckerPod: question.CheckerPod, Path: v1alpha1.PathDetach, Replicas: 1}
	deployment := render.NewDeployment(set, intent).After.(*appsv1.Deployment)
	// A fixed name, because the refusal quotes it, and a message that changed with each try would be written each time.
	deployment.Name, deployment.OwnerReferences = v1alpha1.Shorten("preflight-"+set.Name, 63, set.Name), nil
	pod := &corev1.Pod{ObjectMeta: *deployment.Spec.Template.ObjectMeta.DeepCopy(), Spec: *deployment.Spec.Template.Spec.DeepCopy()}
	pod.Name, pod.Namespace = deployment.Name, set.Namespace
	// The pod comes back with its defaults, its priority, and the sidecars that webhooks add.
	if err := dryRun(ctx, writer, pod, question.Variant); err != nil {
		return err
	}
	if question.Room > 0 {
		return fits(ctx, live, pod, question)
	}
	err := dryRun(ctx, writer, deployment, question.Variant)
	if err == nil {
		err = referencesExist(ctx, live, set.Namespace, question.Variant, "the new pod")
	}
	if err == nil && question.Fallback != nil {
		err = referencesExist(ctx, live, set.Namespace, question.Fallback, "a rollback to "+question.Fallback.Name())
	}
	return err
}

func dryRun(ctx context.Context, writer client.Writer, object client.Object, variant *revision.Variant) error {
	switch err := writer.Create(ctx, object, client.DryRunAll); {
	case err == nil:
		return nil
	case strings.Contains(err.Error(), "exceeded quota"):
		return fmt.Errorf("a rollout needs quota for one more pod than runs now; the API server refuses revision %s: %w", variant.Name(), err)
	default:
		return fmt.Errorf("the API server refuses revision %s: %w", variant.Name(), err)
	}
}

// ErrNotChecked is what a reader returns for an object that its user may not read, and that is then taken to be in order.
var ErrNotChecked = errors.New("not checked")

func referencesExist(ctx context.Context, live client.Reader, namespace string, variant *revision.Variant, who string) error {
	for _, ref := range variant.References() {
		key, kind := client.ObjectKey{Namespace: namespace, Name: ref.Name}, corev1.SchemeGroupVersion.WithKind(ref.Kind)
		// A Secret's values are fetched only where there is no other way to learn its keys.
		var object client.Object = &metav1.PartialObjectMetadata{}
		whole := &unstructured.Unstructured{}
		if len(ref.Keys) > 0 {
			object = whole
		}
		object.GetObjectKind().SetGroupVersionKind(kind)
		if err := live.Get(ctx, key, object); errors.Is(err, ErrNotChecked) {
			continue
		} else if err != nil {
			return fmt.Errorf("%s needs %s %s; create it: %w", who, ref.Kind, ref.Name, err)
		}
		if i := slices.IndexFunc(ref.Keys, func(key string) bool { return !hasKey(whole, key) }); i >= 0 {
			return fmt.Errorf("%s needs the key %s of %s %s: add it there, or correct the template", who, ref.Keys[i], ref.Kind, ref.Name)
		}
	}
	return nil
}

// hasKey also reads stringData, which a Secret has in a manifest.
func hasKey(object *unstructured.Unstructured, key string) bool {
	return slices.ContainsFunc([]string{"data", "binaryData", "stringData"}, func(field string) bool {
		_, found, _ := unstructured.NestedFieldNoCopy(object.Object, field, key)
		return found
	})
}
