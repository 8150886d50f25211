package revision

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// Reference is an object in the set's namespace without which the kubelet would not start a pod.
type Reference struct {
	Kind, Name string
	// Keys must be in it.
	Keys []string
}

// The kinds of Reference.
const (
	ConfigMap = "ConfigMap"
	Secret    = "Secret"
	Claim     = "PersistentVolumeClaim"
)

type referenceList struct {
	withOptional bool
	items        []Reference
}

func (l *referenceList) add(kind, name string, optional *bool, keys ...string) {
	if ptr.Deref(optional, false) && !l.withOptional {
		return
	}
	i := slices.IndexFunc(l.items, func(ref Reference) bool { return ref.Kind == kind && ref.Name == name })
	if i < 0 {
		i, l.items = len(l.items), append(l.items, Reference{Kind: kind, Name: name})
	}
	l.items[i].Keys = append(l.items[i].Keys, keys...)
}

// References returns what the variant's pod needs, each object once.
func (v *Variant) References() []Reference { return v.references(referenceList{}) }

func (v *Variant) references(list referenceList) []Reference {
	for _, volume := range v.Template.Spec.Volumes {
		list.addVolume(&volume)
	}
	for _, container := range v.containers() {
		list.addEnvironment(&container)
	}
	return list.items
}

func keysOf(items []corev1.KeyToPath) (keys []string) {
	for _, item := range items {
		keys = append(keys, item.Key)
	}
	return keys
}

func (l *referenceList) addVolume(volume *corev1.Volume) {
	switch {
	case volume.ConfigMap != nil:
		l.add(ConfigMap, volume.ConfigMap.Name, volume.ConfigMap.Optional, keysOf(volume.ConfigMap.Items)...)
	case volume.Secret != nil:
		l.add(Secret, volume.Secret.SecretName, volume.Secret.Optional, keysOf(volume.Secret.Items)...)
	case volume.PersistentVolumeClaim != nil:
		l.add(Claim, volume.PersistentVolumeClaim.ClaimName, nil)
	case volume.Projected != nil:
		for _, source := range volume.Projected.Sources {
			if source.ConfigMap != nil {
				l.add(ConfigMap, source.ConfigMap.Name, source.ConfigMap.Optional, keysOf(source.ConfigMap.Items)...)
			}
			if source.Secret != nil {
				l.add(Secret, source.Secret.Name, source.Secret.Optional, keysOf(source.Secret.Items)...)
			}
		}
	}
}

func (l *referenceList) addEnvironment(container *corev1.Container) {
	for _, source := range container.EnvFrom {
		if source.ConfigMapRef != nil {
			l.add(ConfigMap, source.ConfigMapRef.Name, source.ConfigMapRef.Optional)
		}
		if source.SecretRef != nil {
			l.add(Secret, source.SecretRef.Name, source.SecretRef.Optional)
		}
	}
	for _, variable := range container.Env {
		if from := variable.ValueFrom; from != nil && from.ConfigMapKeyRef != nil {
			l.add(ConfigMap, from.ConfigMapKeyRef.Name, from.ConfigMapKeyRef.Optional, from.ConfigMapKeyRef.Key)
		} else if from != nil && from.SecretKeyRef != nil {
			l.add(Secret, from.SecretKeyRef.Name, from.SecretKeyRef.Optional, from.SecretKeyRef.Key)
		}
	}
}

// SharedWith names what two variants both read and a rollback therefore does not undo.
func (v *Variant) SharedWith(other *Variant) (shared []string) {
	theirs := other.references(referenceList{withOptional: true})
	for _, ref := range v.references(referenceList{withOptional: true}) {
		if slices.ContainsFunc(theirs, func(their Reference) bool { return their.Kind == ref.Kind && their.Name == ref.Name }) {
			shared = append(shared, ref.Kind+" "+ref.Name)
		}
	}
	for _, image := range v.ImagesBeyond(nil) {
		if other.HasImage(image) {
			shared = append(shared, "image "+image)
		}
	}
	return shared
}
