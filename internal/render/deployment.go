package render

import (
	"math"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/revision"
)

// guaranteedPrefix is how much of "<set>-" survives in the name of a pod, whatever is shortened on the way.
const guaranteedPrefix = 50

// PodNamePrefix returns what the name of each of a set's proxy pods starts with.
func PodNamePrefix(set string) string {
	if len(set) < guaranteedPrefix {
		return set + "-"
	}
	return strings.TrimRight(set[:guaranteedPrefix], "-")
}

// NodeLabels returns the labels of a set's proxy pods on one node.
func NodeLabels(set *v1alpha1.IngressDaemonSet, node string) map[string]string {
	labels := podLabels(set, v1alpha1.ComponentProxy)
	labels[v1alpha1.NodeLabel] = v1alpha1.Hash(node)
	return labels
}

func deploymentWrites(s *model.Snapshot, intent *model.Intent) []Write {
	before := intent.Node.Deployment
	switch {
	case before == nil && intent.Template == nil:
		return nil
	case before == nil:
		return []Write{NewDeployment(s.Set, intent)}
	case !intent.Present:
		return remove(before)
	}
	var signalKey, signalValue string
	if signal := intent.Signals.Deployment; signal != nil {
		signalKey, signalValue = signal.Key, signal.Value
	}
	value, signalled := before.Annotations[signalKey]
	if before.Annotations[v1alpha1.SignalAnnotation] == signalKey && signalled == (signalKey != "") && value == signalValue &&
		intent.Node.Replicas() == intent.Replicas && (intent.Frozen || before.Spec.MinReadySeconds == int32(s.Set.Spec.MinReadySeconds)) &&
		before.Annotations[v1alpha1.RejectedAnnotation] == intent.Rejected && !intent.Fence && !needsTemplate(intent) && !needsRecreate(intent) && !unclaimed(s.Set, before) {
		return annotate(intent)
	}
	reshape := func(from *appsv1.Deployment) []Write {
		return change(s.Set, from, func(after *appsv1.Deployment) { shape(after, s.Set, intent) })
	}
	if takesPods := intent.Replicas == 0 || needsTemplate(intent) && intent.Path != v1alpha1.PathInPlace; takesPods {
		if deletions := stopInOwnTime(s.Set, intent.Node); len(deletions) > 0 {
			// The fence's precondition shows that no other leader has withdrawn the permit for these pods.
			fenced := before.DeepCopy()
			fenced.Annotations[v1alpha1.FenceAnnotation] = "at version " + before.ResourceVersion
			// The Deployment follows at once. Given time, its ReplicaSet would start another pod of the old template.
			return []Write{{Before: before, After: fenced, ViaStatus: true, Then: func() []Write { return append(deletions, reshape(fenced)...) }}}
		}
	}
	return reshape(before)
}

// annotate records the template as the API server has it, webhooks and defaults included, and asks for a resync.
func annotate(intent *model.Intent) []Write {
	before := intent.Node.Deployment
	record := !intent.Node.Drifted && !model.TemplateRecorded(before)
	resync := intent.Resync != "" && intent.Resync != before.Annotations[v1alpha1.ResyncAnnotation]
	if !record && !resync || before.DeletionTimestamp != nil {
		return nil
	}
	after := before.DeepCopy()
	if record {
		after.Annotations[v1alpha1.TemplateAnnotation] = model.TemplateRecord(before)
	}
	if resync {
		after.Annotations[v1alpha1.ResyncAnnotation] = intent.Resync
	}
	return []Write{{Before: before, After: after, ViaStatus: true}}
}

// needsTemplate never compares the template with the one that we would write, since a webhook may have changed it.
func needsTemplate(intent *model.Intent) bool {
	deployment := intent.Node.Deployment
	return intent.Template != nil && (deployment == nil || !intent.Node.Running.Same(intent.Template))
}

// needsRecreate is for an update that began in place, found no room and has been detached since.
func needsRecreate(intent *model.Intent) bool {
	return intent.Template != nil && intent.Path != v1alpha1.PathInPlace && intent.Node.Deployment.Spec.Strategy.Type != appsv1.RecreateDeploymentStrategyType
}

// NewDeployment returns the write that creates a node's Deployment.
func NewDeployment(set *v1alpha1.IngressDaemonSet, intent *model.Intent) Write {
	node := intent.Node.Name
	name := set.Name + "-" + node
	hashed := v1alpha1.Shorten(strings.ReplaceAll(name, ".", "-"), validation.DNS1123LabelMaxLength, set.Name, node)
	if len(name) > validation.DNS1123LabelMaxLength {
		name = hashed
	}
	deployment := &appsv1.Deployment{
		ObjectMeta: childMeta(set, name),
		Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: NodeLabels(set, node)},
			// The set keeps the history. One old ReplicaSet stays so that a failed update in place can fall back on it.
			RevisionHistoryLimit: ptr.To[int32](1),
		},
	}
	deployment.Labels[v1alpha1.NodeLabel] = v1alpha1.Hash(node)
	deployment.Annotations = map[string]string{v1alpha1.NodeAnnotation: node}
	shape(deployment, set, intent)
	return Write{After: deployment, OtherName: hashed}
}

func shape(deployment *appsv1.Deployment, set *v1alpha1.IngressDaemonSet, intent *model.Intent) {
	annotations, spec := deployment.Annotations, &deployment.Spec
	delete(annotations, annotations[v1alpha1.SignalAnnotation])
	delete(annotations, v1alpha1.SignalAnnotation)
	if signal := intent.Signals.Deployment; signal != nil {
		annotations[signal.Key], annotations[v1alpha1.SignalAnnotation] = signal.Value, signal.Key
	}
	if delete(annotations, v1alpha1.RejectedAnnotation); intent.Rejected != "" {
		annotations[v1alpha1.RejectedAnnotation] = intent.Rejected
	}
	if intent.Fence {
		annotations[v1alpha1.FenceAnnotation] = strconv.FormatInt(deployment.Generation, 10)
	}
	spec.Replicas = new(intent.Replicas)
	if !intent.Frozen {
		spec.MinReadySeconds = int32(set.Spec.MinReadySeconds)
		// The API server wants this above minReadySeconds. Nothing reads it: the set has a deadline of its own.
		spec.ProgressDeadlineSeconds = ptr.To[int32](math.MaxInt32)
	}
	if intent.Template != nil {
		spec.Strategy, spec.Paused = strategy(set, intent.Path, intent.Replicas), false
	} else if spec.Strategy.RollingUpdate != nil {
		// The limits of a rollout that is under way would let it take the last of fewer pods (promise 1).
		spec.Strategy = strategy(set, v1alpha1.PathInPlace, intent.Replicas)
	}
	if !intent.Node.Drifted || needsTemplate(intent) {
		delete(annotations, v1alpha1.TemplateAnnotation) // What comes of this write is recorded next.
	}
	if needsTemplate(intent) {
		stampVariant(annotations, intent.Template)
		spec.Template = proxyTemplate(set, intent)
		if intent.Node.Drifted {
			annotations[v1alpha1.RepairAnnotation] = strconv.FormatInt(deployment.Generation, 10)
		}
		if repair := annotations[v1alpha1.RepairAnnotation]; repair != "" {
			spec.Template.Annotations[v1alpha1.RepairAnnotation] = repair
		}
	}
}

func stampVariant(annotations map[string]string, variant *revision.Variant) {
	annotations[v1alpha1.RevisionAnnotation] = variant.Name()
	delete(annotations, v1alpha1.OverridesAnnotation)
	if variant.Overrides != "" {
		annotations[v1alpha1.OverridesAnnotation] = variant.Overrides
	}
}

// strategy keeps a ready pod on a node that is updated in place, even if the spec's limits have changed since it began.
func strategy(set *v1alpha1.IngressDaemonSet, path v1alpha1.Path, replicas int32) appsv1.DeploymentStrategy {
	if path != v1alpha1.PathInPlace {
		return appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}
	}
	unavailable, surge := set.Spec.UpdateStrategy.RollingUpdate.PodLimits(replicas)
	if unavailable = max(0, min(unavailable, int(replicas)-1)); unavailable == 0 {
		surge = max(surge, 1)
	}
	return appsv1.DeploymentStrategy{
		Type:          appsv1.RollingUpdateDeploymentStrategyType,
		RollingUpdate: &appsv1.RollingUpdateDeployment{MaxUnavailable: new(intstr.FromInt32(int32(unavailable))), MaxSurge: new(intstr.FromInt32(int32(surge)))},
	}
}
