// Package preflight finds out whether a pod could start, without starting one.
package preflight

import (
	"context"
	"fmt"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/fleet"
	"github.com/mumoshu/ingress-daemonset-controller/internal/render"
	"github.com/mumoshu/ingress-daemonset-controller/internal/revision"
)

// Nothing that we watch tells of a mended quota, policy or Secret, so the question is put again while it is open.
const (
	passValidFor    = 30 * time.Second
	failureValidFor = 3 * time.Second
)

// Check asks the API server, by dry runs and by reading the names of ConfigMaps and Secrets. Live must not be a cache.
func Check(ctx context.Context, writer client.Writer, live client.Reader, set *v1alpha1.IngressDaemonSet, question *fleet.Preflight) fleet.Answer {
	err := dryRun(ctx, writer, set, question)
	if err == nil {
		err = referencesExist(ctx, live, set.Namespace, question.Variant, "the new pod")
	}
	if err == nil && question.Fallback != nil {
		err = referencesExist(ctx, live, set.Namespace, question.Fallback, "a rollback to "+question.Fallback.Name())
	}
	if err != nil {
		return fleet.Answer{Message: err.Error(), ValidFor: failureValidFor}
	}
	return fleet.Answer{OK: true, ValidFor: passValidFor}
}

func dryRun(ctx context.Context, writer client.Writer, set *v1alpha1.IngressDaemonSet, question *fleet.Preflight) error {
	intent := &fleet.Intent{Node: &fleet.Node{Name: question.Node}, Template: question.Variant, CheckerPod: question.CheckerPod, Path: v1alpha1.PathDetach, Replicas: 1}
	deployment := render.NewDeployment(set, intent).After.(*appsv1.Deployment)
	// A fixed name, because the refusal quotes it, and a message that changed with each try would be written each time.
	deployment.Name, deployment.OwnerReferences = v1alpha1.Shorten("preflight-"+set.Name, 63, set.Name), nil
	pod := &corev1.Pod{ObjectMeta: *deployment.Spec.Template.ObjectMeta.DeepCopy(), Spec: *deployment.Spec.Template.Spec.DeepCopy()}
	pod.Name, pod.Namespace = deployment.Name, set.Namespace
	for _, object := range []client.Object{pod, deployment} {
		err := writer.Create(ctx, object, client.DryRunAll)
		switch {
		case err == nil:
		case strings.Contains(err.Error(), "exceeded quota"):
			return fmt.Errorf("a rollout needs quota for one more pod than runs now; the API server refuses revision %s: %w", question.Variant.Name(), err)
		default:
			return fmt.Errorf("the API server refuses revision %s: %w", question.Variant.Name(), err)
		}
	}
	return nil
}

func referencesExist(ctx context.Context, live client.Reader, namespace string, variant *revision.Variant, who string) error {
	for _, ref := range references(&variant.Template.Spec) {
		object := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: ref.kind}}
		if err := live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: ref.name}, object); err != nil {
			return fmt.Errorf("%s needs %s %s; create it: %w", who, ref.kind, ref.name, err)
		}
	}
	return nil
}
