package sim

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/controllers"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
)

const namespace = "edge"

var errCrashed = errors.New("the manager has crashed")

// faults are the odds of each mishap for each write, and how far behind a cache may be.
type faults struct {
	crash, refuse, lostReply, stall, freeze, driver float64
	// crashAt, unless 0, numbers one crash for certain: before the first write is 1, after it 2, and so on.
	crashAt   int
	lag, skew time.Duration
}

// manager is one process: the real reconciler, with a cache, a queue and a clock of its own.
type manager struct {
	w          *world
	reconciler *controllers.Reconciler
	cache      shelf
	// caughtUp is, for each kind, when the cache will have taken in every change so far.
	caughtUp map[reflect.Type]time.Time
	skew     time.Duration
	dead     bool
	// passBegan is when its latest reconcile did.
	passBegan time.Time
	queues    map[string]*queue
	// withhold, if set, gets the slow calls, and may run them whenever it likes.
	withhold func(call func())
}

type queue struct {
	due         time.Time
	busy, dirty bool
	failures    int
}

func (w *world) startManager() *manager {
	m := &manager{w: w, cache: maps.Clone(w.api.shelf), caughtUp: map[reflect.Type]time.Time{}, queues: map[string]*queue{}}
	m.skew = w.between(-w.faults.skew, w.faults.skew)
	m.reconciler = &controllers.Reconciler{
		Client: &connection{m: m, view: m.cache, listed: map[reflect.Type]listing{}}, Live: &connection{m: m, view: w.api.shelf},
		Policy: model.Policy{CheckerImage: "checker", AllowExcludeLabel: true}, Clock: m, Events: &events.FakeRecorder{}, Workers: 1,
		CallDriver: m.callDriver,
		CachedPods: m.cachedPods,
		Query:      w.query,
		TestPath: func(_ context.Context, targets []v1alpha1.Endpoint) {
			w.sendPathTest(targets)
			w.elapse(pathTestRound)
		},
		ReadLog: func(_ context.Context, crash *model.Crash) model.Answer {
			return model.Answer{OK: true, Lines: []string{"last words of " + crash.Container.Image}}
		},
		Enqueue: func(key client.ObjectKey) { m.enqueue(key.Name, 0) },
		Spawn: func(call func()) {
			if m.withhold != nil {
				m.withhold(call)
				return
			}
			w.after(w.between(time.Millisecond, 50*time.Millisecond+w.faults.lag), func() {
				if !m.dead {
					call()
				}
			})
		},
	}
	w.managers = append(w.managers, m)
	for _, e := range w.edges {
		m.enqueue(e.name, 0)
	}
	return m
}

func (m *manager) Now() time.Time                  { return m.w.now.Add(m.skew) }
func (m *manager) Since(t time.Time) time.Duration { return m.Now().Sub(t) }

func (m *manager) stop() {
	m.dead = true
	m.w.managers = slices.DeleteFunc(slices.Clone(m.w.managers), func(other *manager) bool { return other == m })
}

func (m *manager) crash(when string) {
	m.w.say("the manager crashes %s", when)
	m.stop()
	m.w.after(m.w.between(100*time.Millisecond, 8*time.Second), func() {
		if len(m.w.managers) == 0 {
			m.w.startManager()
		}
	})
}

// notify feeds the cache, each kind with its own lag, and raises the events that the real watches would.
func (m *manager) notify(before, after client.Object) {
	object := cmp.Or(after, before)
	kind := reflect.TypeOf(object)
	lag := time.Millisecond
	if m.w.chance(0.2) {
		lag += m.w.between(0, m.w.faults.lag)
	}
	m.caughtUp[kind] = latest(m.caughtUp[kind], m.w.now.Add(lag))
	m.w.at(m.caughtUp[kind], func() {
		m.cache.apply(before, after)
		if before != nil && after != nil && !controllers.Matters(before, after) {
			return
		}
		for _, e := range m.w.edges {
			_, isNode := object.(*corev1.Node)
			_, isSet := object.(*v1alpha1.IngressDaemonSet)
			if isNode || isSet || e.owns(object) {
				m.enqueue(e.name, 0)
			}
		}
	})
}

func (m *manager) enqueue(name string, delay time.Duration) {
	if m.queues[name] == nil {
		m.queues[name] = &queue{}
	}
	q, due := m.queues[name], m.w.now.Add(delay+2*time.Millisecond)
	if !q.due.IsZero() && !due.Before(q.due) {
		return
	}
	q.due = due
	m.w.at(due, func() {
		if m.dead || !q.due.Equal(due) {
			return
		}
		if q.due = (time.Time{}); q.busy {
			q.dirty = true
			return
		}
		m.reconcile(name, q)
	})
}

func (m *manager) reconcile(name string, q *queue) {
	q.busy, q.dirty, m.passBegan = true, false, m.w.now
	ctx := logr.NewContext(context.Background(), logr.New(log.NullLogSink{}))
	result, err := m.reconciler.Reconcile(ctx, reconcile.Request{Namespace: namespace, Name: name})
	q.busy = false
	if q.failures++; err == nil {
		q.failures = 0
	}
	switch {
	case q.dirty:
		m.enqueue(name, 0)
	case err != nil:
		m.enqueue(name, min(10*time.Millisecond<<min(q.failures, 10), 5*time.Second))
	case result.RequeueAfter > 0:
		m.enqueue(name, result.RequeueAfter)
	}
}

// connection is a manager's client. A method that the reconciler is not meant to call panics.
type connection struct {
	client.Client
	m    *manager
	view shelf
	// listed holds the last list of each kind. Copying objects into lists would otherwise take a tenth of a run.
	listed map[reflect.Type]listing
}

// listing is the items that a selector made of some objects.
type listing struct {
	objects  []client.Object
	selector labels.Selector
	items    reflect.Value
}

func (c *connection) Get(_ context.Context, key client.ObjectKey, into client.Object, options ...client.GetOption) error {
	object := c.view.get(reflect.TypeOf(into), key.Name)
	if object == nil {
		return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
	}
	if len(options) == 0 {
		object = object.DeepCopyObject().(client.Object) // The only option in use asks to be spared this.
	}
	reflect.ValueOf(into).Elem().Set(reflect.ValueOf(object).Elem())
	return nil
}

// List shares the stored objects' insides, as a cache does, and shuffles them, as a cache does.
func (c *connection) List(_ context.Context, list client.ObjectList, options ...client.ListOption) error {
	selector := cmp.Or((&client.ListOptions{}).ApplyOptions(options).LabelSelector, labels.Everything())
	target := field(list, "Items")
	kind := reflect.PointerTo(target.Type().Elem())
	objects := c.view[kind]
	if last := c.listed[kind]; len(objects) > 0 && slices.Equal(last.objects, objects) && last.selector.String() == selector.String() {
		target.Set(last.items)
		return nil
	}
	matches := make([]client.Object, 0, len(objects))
	for _, i := range c.m.w.random.Perm(len(objects)) {
		if selector.Matches(labels.Set(objects[i].GetLabels())) {
			matches = append(matches, objects[i])
		}
	}
	target.Set(reflect.MakeSlice(target.Type(), len(matches), len(matches)))
	for i, object := range matches {
		target.Index(i).Set(reflect.ValueOf(object).Elem())
	}
	if c.listed != nil {
		c.listed[kind] = listing{objects, selector, target.Slice(0, target.Len())}
	}
	return nil
}

func (c *connection) write(do func() error) error {
	m, w := c.m, c.m.w
	if w.chance(w.faults.stall) {
		w.elapse(w.between(0, 300*time.Millisecond))
	}
	if !m.dead && len(w.managers) == 1 && w.chance(w.faults.freeze) {
		w.say("the manager freezes with a write on its way")
		successor := w.startManager()
		w.elapse(w.between(time.Second, 15*time.Second))
		w.say("the frozen manager's write arrives")
		w.after(time.Second, func() {
			if !successor.dead || len(w.managers) > 1 {
				m.stop()
			}
		})
	}
	if !m.dead && w.crashesNow() {
		m.crash("before a write")
	}
	if m.dead {
		return errCrashed
	}
	if w.chance(w.faults.refuse) {
		return pick[error](w, apierrors.NewTooManyRequests("throttled", 1), apierrors.NewConflict(schema.GroupResource{}, "", errors.New("spurious")))
	}
	if err := do(); err != nil {
		return err
	}
	w.managerWrites++
	if w.crashesNow() {
		m.crash("after a write")
		return errCrashed
	}
	if w.chance(w.faults.lostReply) {
		return apierrors.NewTimeoutError("the write landed, and its reply was lost", 1)
	}
	return nil
}

func (w *world) crashesNow() bool {
	w.faults.crashAt--
	return w.faults.crashAt == 0 || w.chance(w.faults.crash)
}

func (c *connection) Create(_ context.Context, object client.Object, options ...client.CreateOption) error {
	if len((&client.CreateOptions{}).ApplyOptions(options).DryRun) == 0 {
		return c.write(func() error { return c.m.w.api.create(object) })
	}
	if pod, ok := object.(*corev1.Pod); ok && behaviourOf(&pod.Spec) == refused {
		return apierrors.NewForbidden(schema.GroupResource{Resource: "pods"}, pod.Name, errors.New("a policy denies it"))
	}
	return nil
}

// Patch can store the whole object, because every patch of the reconciler's holds the version that it starts from.
func (c *connection) Patch(_ context.Context, object client.Object, _ client.Patch, _ ...client.PatchOption) error {
	if delay := c.m.w.beforeWrite; delay != nil {
		delay(object)
	}
	for _, e := range c.m.w.edges {
		// A permit that is renewed for the same generation does not show in the ledger.
		if p := e.posts[object.GetAnnotations()[v1alpha1.NodeAnnotation]]; p != nil && e.owns(object) && !p.answers() {
			p.permittedAt = latest(p.permittedAt, c.m.passBegan)
		}
	}
	return c.write(func() error { return c.m.w.api.update(object, false) })
}

func (c *connection) Delete(_ context.Context, object client.Object, options ...client.DeleteOption) error {
	if delay := c.m.w.beforeWrite; delay != nil && reflect.TypeOf(object) == reflect.TypeFor[*corev1.Pod]() {
		delay(object)
	}
	return c.write(func() error {
		stored := c.m.w.api.get(reflect.TypeOf(object), object.GetName())
		if stored == nil || stored.GetUID() != object.GetUID() {
			return &apierrors.StatusError{ErrStatus: metav1.Status{Reason: metav1.StatusReasonNotFound}}
		}
		if version := (&client.DeleteOptions{}).ApplyOptions(options).Preconditions.ResourceVersion; version != nil && *version != stored.GetResourceVersion() {
			return apierrors.NewConflict(schema.GroupResource{}, object.GetName(), errors.New("it has changed"))
		}
		c.m.w.api.delete(stored)
		return nil
	})
}

func (c *connection) Status() client.SubResourceWriter { return statusWriter{c: c} }

type statusWriter struct {
	client.SubResourceWriter
	c *connection
}

func (s statusWriter) Update(_ context.Context, object client.Object, _ ...client.SubResourceUpdateOption) error {
	return s.c.write(func() error { return s.c.m.w.api.update(object, true) })
}

// Patch is how the reconciler annotates a Deployment and leaves its generation alone.
func (s statusWriter) Patch(_ context.Context, object client.Object, _ client.Patch, _ ...client.SubResourcePatchOption) error {
	return s.c.write(func() error { return s.c.m.w.api.update(object, true) })
}
