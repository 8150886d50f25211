package sim

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// shelf holds objects by kind, sorted by name. They are never changed, only replaced.
type shelf map[reflect.Type][]client.Object

func (s shelf) find(kind reflect.Type, name string) (int, bool) {
	return slices.BinarySearchFunc(s[kind], name, func(o client.Object, name string) int { return cmp.Compare(o.GetName(), name) })
}

func (s shelf) get(kind reflect.Type, name string) client.Object {
	if i, found := s.find(kind, name); found {
		return s[kind][i]
	}
	return nil
}

func (s shelf) apply(before, after client.Object) {
	object := cmp.Or(after, before)
	kind := reflect.TypeOf(object)
	i, found := s.find(kind, object.GetName())
	objects := slices.Clone(s[kind])
	switch {
	case after == nil && found:
		objects = slices.Delete(objects, i, i+1)
	case found:
		objects[i] = after
	case after != nil:
		objects = slices.Insert(objects, i, after)
	}
	s[kind] = objects
}

// everything lists the objects in an order that does not depend on a map's.
func (s shelf) everything() []client.Object {
	objects := slices.Concat(slices.Collect(maps.Values(s))...)
	slices.SortFunc(objects, func(a, b client.Object) int { return cmp.Compare(a.GetUID(), b.GetUID()) })
	return objects
}

// store is the API server, for one namespace: versions, generations, finalizers and graceful deletion.
type store struct {
	shelf
	w *world
}

func newStore(w *world) *store { return &store{shelf{}, w} }

func get[P client.Object](w *world, name string) P {
	object, _ := w.api.get(reflect.TypeFor[P](), name).(P)
	return object
}

func all[P client.Object](w *world, keep func(P) bool) []P { return allOn(w.api.shelf, keep) }

func allOn[P client.Object](s shelf, keep func(P) bool) []P {
	var kept []P
	for _, object := range s[reflect.TypeFor[P]()] {
		if keep == nil || keep(object.(P)) {
			kept = append(kept, object.(P))
		}
	}
	return kept
}

// edit changes an object, if it exists, as anyone but the manager does.
func edit[P client.Object](w *world, name string, change func(P)) {
	if before := w.api.get(reflect.TypeFor[P](), name); before != nil {
		after := before.DeepCopyObject().(P)
		change(after)
		if !reflect.DeepEqual(before, client.Object(after)) {
			w.api.replace(before, after)
		}
	}
}

func (s *store) create(object client.Object) error {
	if s.get(reflect.TypeOf(object), object.GetName()) != nil {
		return apierrors.NewAlreadyExists(schema.GroupResource{}, object.GetName())
	}
	object.SetUID(types.UID(fmt.Sprint("uid-", s.w.next())))
	object.SetCreationTimestamp(metav1.NewTime(s.w.now).Rfc3339Copy())
	object.SetGeneration(1)
	object.SetResourceVersion(strconv.Itoa(s.w.next()))
	s.commit(nil, object.DeepCopyObject().(client.Object))
	return nil
}

// update writes an object's status, or everything else. An empty resourceVersion is no precondition.
func (s *store) update(object client.Object, status bool) error {
	before := s.get(reflect.TypeOf(object), object.GetName())
	if before == nil {
		return apierrors.NewNotFound(schema.GroupResource{}, object.GetName())
	}
	if version := object.GetResourceVersion(); version != "" && version != before.GetResourceVersion() {
		return apierrors.NewConflict(schema.GroupResource{}, object.GetName(), errors.New("it has changed"))
	}
	after := object.DeepCopyObject().(client.Object)
	if status {
		s.replaceStatus(before, field(after, "Status"), func(stored client.Object) {
			if _, isDeployment := stored.(*appsv1.Deployment); isDeployment {
				stored.SetAnnotations(after.GetAnnotations())
			}
		})
		object.SetResourceVersion(s.get(reflect.TypeOf(object), object.GetName()).GetResourceVersion())
		return nil
	}
	if target := field(after, "Status"); target.IsValid() {
		target.Set(field(before, "Status"))
	}
	s.replace(before, after)
	object.SetResourceVersion(after.GetResourceVersion())
	object.SetGeneration(after.GetGeneration())
	return nil
}

// replaceStatus shares all the rest with the object that it replaces.
func (s *store) replaceStatus(before client.Object, status reflect.Value, more ...func(client.Object)) {
	copied := reflect.New(reflect.TypeOf(before).Elem())
	copied.Elem().Set(reflect.ValueOf(before).Elem())
	after := copied.Interface().(client.Object)
	field(after, "Status").Set(status)
	for _, change := range more {
		change(after)
	}
	after.SetResourceVersion(strconv.Itoa(s.w.next()))
	s.commit(before, after)
}

func field(object any, name string) reflect.Value {
	return reflect.ValueOf(object).Elem().FieldByName(name)
}

func (s *store) replace(before, after client.Object) {
	_, isDeployment := after.(*appsv1.Deployment)
	if spec := field(after, "Spec"); spec.IsValid() && !reflect.DeepEqual(spec.Addr().Interface(), field(before, "Spec").Addr().Interface()) ||
		isDeployment && !reflect.DeepEqual(before.GetAnnotations(), after.GetAnnotations()) {
		after.SetGeneration(before.GetGeneration() + 1)
	}
	after.SetResourceVersion(strconv.Itoa(s.w.next()))
	if _, isPod := after.(*corev1.Pod); after.GetDeletionTimestamp() != nil && len(after.GetFinalizers()) == 0 && !isPod {
		after = nil
	}
	s.commit(before, after)
}

func (s *store) delete(object client.Object) {
	before := s.get(reflect.TypeOf(object), object.GetName())
	if before == nil || before.GetDeletionTimestamp() != nil {
		return
	}
	if pod, ok := before.(*corev1.Pod); ok && pod.Spec.NodeName == "" {
		s.commit(before, nil)
		return
	}
	after := before.DeepCopyObject().(client.Object)
	after.SetDeletionTimestamp(new(metav1.NewTime(s.w.now).Rfc3339Copy()))
	after.SetGeneration(before.GetGeneration() + 1)
	s.replace(before, after)
}

func (s *store) commit(before, after client.Object) {
	s.apply(before, after)
	for _, m := range s.w.managers {
		m.notify(before, after)
	}
	checkWrite(s.w, before, after)
	s.w.react(before, after)
}
