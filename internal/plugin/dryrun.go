package plugin

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// dryRun returns a set as it is, or nil, and as it would be with the manifest applied. That has the live status.
func (c *cluster) dryRun(ctx context.Context, manifest *unstructured.Unstructured) (live, proposed *v1alpha1.IngressDaemonSet, err error) {
	stored, applied, err := c.dryApply(ctx, manifest)
	if err == nil && stored != nil {
		live, err = decode[v1alpha1.IngressDaemonSet](stored)
	}
	if err != nil {
		return nil, nil, err
	}
	proposed, err = decode[v1alpha1.IngressDaemonSet](applied)
	return live, proposed, err
}

// dryRunWorkload returns a set's DaemonSet as it would be with the documents applied, or nil if they do not hold it.
func (c *cluster) dryRunWorkload(ctx context.Context, set *v1alpha1.IngressDaemonSet, documents []*unstructured.Unstructured) (*appsv1.DaemonSet, error) {
	ref := set.Spec.WorkloadRef
	i := slices.IndexFunc(documents, func(document *unstructured.Unstructured) bool {
		return ref != nil && document.GetKind() == ref.Kind && document.GetName() == ref.Name && cmp.Or(document.GetNamespace(), c.namespace) == set.Namespace
	})
	if i < 0 {
		return nil, nil
	}
	documents[i].SetNamespace(set.Namespace)
	_, applied, err := c.dryApply(ctx, documents[i])
	if err != nil {
		return nil, err
	}
	return decode[appsv1.DaemonSet](applied)
}

// dryApply returns an object as it is, or nil, and as it would be.
func (c *cluster) dryApply(ctx context.Context, manifest *unstructured.Unstructured) (stored, applied *unstructured.Unstructured, err error) {
	manifest = manifest.DeepCopy()
	// `kubectl get -o yaml` leaves these in, and they would be taken for preconditions.
	for _, field := range []string{"resourceVersion", "uid", "creationTimestamp", "generation", "managedFields"} {
		unstructured.RemoveNestedField(manifest.Object, "metadata", field)
	}
	delete(manifest.Object, "status")

	stored, strict := &unstructured.Unstructured{}, client.FieldValidation(metav1.FieldValidationStrict)
	stored.SetGroupVersionKind(manifest.GroupVersionKind())
	switch err = c.Get(ctx, client.ObjectKeyFromObject(manifest), stored); {
	case apierrors.IsNotFound(err):
		stored, err = nil, c.Create(ctx, manifest, client.DryRunAll, strict)
	case err != nil:
		return nil, nil, err
	default:
		err = c.applyAgain(ctx, stored, manifest, client.DryRunAll, strict)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("the API server refuses the %s %s: %w", strings.Replace(manifest.GetKind(), v1alpha1.SetKind.Kind, "set", 1), manifest.GetName(), err)
	}
	return stored, manifest, nil
}

// coreFields are those that only the manifest's own manager would have.
var coreFields = regexp.MustCompile(`"f:(containers|workloadRef)"`)

// applyAgain applies a manifest in the way that the set was applied before. Which fields go, and which stay because
// others wrote them (a pause, a restart's stamp), depends on that.
func (c *cluster) applyAgain(ctx context.Context, stored, manifest *unstructured.Unstructured, options ...client.PatchOption) error {
	modified, err := json.Marshal(manifest)
	if err != nil {
		return err
	}
	for _, managed := range stored.GetManagedFields() {
		if managed.Operation == metav1.ManagedFieldsOperationApply && managed.FieldsV1 != nil && coreFields.Match(managed.FieldsV1.GetRawBytes()) {
			return c.Patch(ctx, manifest, client.RawPatch(types.ApplyPatchType, modified), append(options, client.FieldOwner(managed.Manager), client.ForceOwnership)...)
		}
	}
	current, err := json.Marshal(stored)
	if err != nil {
		return err
	}
	original, err := lastApplied(stored)
	if err != nil {
		return err
	}
	patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(original, modified, current)
	if err != nil {
		return err
	}
	return c.Patch(ctx, manifest, client.RawPatch(types.MergePatchType, patch), options...)
}

// lastApplied takes a set with no record, such as Helm's, to have come whole from a manifest, but for what this plugin writes.
func lastApplied(stored *unstructured.Unstructured) ([]byte, error) {
	if record := stored.GetAnnotations()[corev1.LastAppliedConfigAnnotation]; record != "" {
		return []byte(record), nil
	}
	original := map[string]any{"spec": stored.DeepCopy().Object["spec"]}
	unstructured.RemoveNestedField(original, "spec", "paused")
	path := []string{"spec", "template", "metadata", "annotations", restartedAt}
	// A parent that held nothing else goes too, or the patch would remove that, and the stamp with it.
	for ; len(path) > 2; path = path[:len(path)-1] {
		unstructured.RemoveNestedField(original, path...)
		if rest, _, _ := unstructured.NestedMap(original, path[:len(path)-1]...); len(rest) > 0 {
			break
		}
	}
	return json.Marshal(original)
}

func decode[T any](object *unstructured.Unstructured) (*T, error) {
	data, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	typed := new(T)
	return typed, json.Unmarshal(data, typed)
}
