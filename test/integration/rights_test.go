package integration

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// right is a verb on a resource, as RBAC spells them.
type right struct{ verb, group, resource string }

// indirectRights are those that the manager needs although no request of its own shows it, and why.
var indirectRights = map[right]string{
	{"update", v1alpha1.Group, "ingressnodes/status"}: "the manager may grant its checkers only what it holds",
}

// rightFor returns what a request needs. For one that is about no resource, that is the zero value.
func rightFor(sent *http.Request) (needed right) {
	parts := strings.Split(strings.Trim(sent.URL.Path, "/"), "/")
	switch {
	case parts[0] == "api" && len(parts) > 2:
		parts = parts[2:]
	case parts[0] == "apis" && len(parts) > 3:
		needed.group, parts = parts[1], parts[3:]
	default:
		return right{}
	}
	if parts[0] == "namespaces" && len(parts) > 2 {
		parts = parts[2:]
	}
	if needed.resource = parts[0]; len(parts) > 2 {
		needed.resource += "/" + parts[2]
	}
	switch {
	case sent.Method == http.MethodPost:
		needed.verb = "create"
	case sent.Method == http.MethodPut:
		needed.verb = "update"
	case sent.URL.Query().Get("watch") == "true":
		needed.verb = "watch"
	case sent.Method == http.MethodGet && len(parts) == 1:
		needed.verb = "list"
	default:
		needed.verb = strings.ToLower(sent.Method)
	}
	return needed
}

func ranEveryTest() bool {
	given := func(name string) string { return flag.Lookup("test." + name).Value.String() }
	return (given("run") == "" || given("run") == ".") && given("skip") == "" && given("list") == ""
}

// checkRights requires, once every test has run, that the manager used exactly what it is granted.
func checkRights(ctx context.Context) error {
	granted, err := grantedRights(ctx)
	if err != nil {
		return err
	}
	operator.mu.Lock()
	needed := maps.Clone(operator.used)
	operator.mu.Unlock()
	delete(needed, right{})
	for _, r := range slices.Collect(maps.Keys(needed)) {
		if r.verb == "watch" {
			// An informer lists first wherever the API server cannot stream the list.
			needed[right{"list", r.group, r.resource}] = true
		}
	}
	for r := range indirectRights {
		needed[r] = true
	}

	var faults []string
	for r := range granted {
		if !needed[r] {
			faults = append(faults, fmt.Sprintf("no test needs the manager's right %v: remove it, test it, or explain it in indirectRights", r))
		}
	}
	for r := range needed {
		if !granted[r] {
			faults = append(faults, fmt.Sprintf("the manager needs the right %v, and lacks it", r))
		}
	}
	if slices.Sort(faults); len(faults) > 0 {
		return errors.New("FAIL: " + strings.Join(faults, "\nFAIL: "))
	}
	return nil
}

// grantedRights follows every binding that names the manager's ServiceAccount.
func grantedRights(ctx context.Context) (map[right]bool, error) {
	var everywhere rbacv1.ClusterRoleBindingList
	var bindings rbacv1.RoleBindingList
	if err := errors.Join(cluster.List(ctx, &everywhere), cluster.List(ctx, &bindings)); err != nil {
		return nil, err
	}
	for _, binding := range everywhere.Items {
		bindings.Items = append(bindings.Items, rbacv1.RoleBinding{Subjects: binding.Subjects, RoleRef: binding.RoleRef})
	}
	granted := map[right]bool{}
	for _, binding := range bindings.Items {
		if !slices.Contains(binding.Subjects, rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: systemNamespace, Name: managerName}) {
			continue
		}
		var role rbacv1.Role
		var clusterRole rbacv1.ClusterRole
		into := map[string]client.Object{"Role": &role, "ClusterRole": &clusterRole}[binding.RoleRef.Kind]
		if err := cluster.Get(ctx, client.ObjectKey{Namespace: binding.Namespace, Name: binding.RoleRef.Name}, into); err != nil {
			return nil, err
		}
		for _, rule := range slices.Concat(role.Rules, clusterRole.Rules) {
			for _, group := range rule.APIGroups {
				for _, resource := range rule.Resources {
					for _, verb := range rule.Verbs {
						granted[right{verb, group, resource}] = true
					}
				}
			}
		}
	}
	return granted, nil
}

// checkerChildren returns the objects that the set edge has for the sake of its checker on the first node.
func checkerChildren(s *scenario) []client.Object {
	named := s.named("edge-healthchecker")
	return []client.Object{
		&appsv1.DaemonSet{ObjectMeta: named}, &corev1.ServiceAccount{ObjectMeta: named}, &rbacv1.Role{ObjectMeta: named}, &rbacv1.RoleBinding{ObjectMeta: named},
		&v1alpha1.IngressNode{ObjectMeta: s.named(v1alpha1.IngressNodeName("edge", s.nodes[0]))},
	}
}

func awaitGone(s *scenario, objects ...client.Object) {
	s.t.Helper()
	for _, object := range objects {
		s.eventually(func() error {
			err := cluster.Get(s.ctx, client.ObjectKeyFromObject(object), object)
			if err == nil {
				return fmt.Errorf("%T %s is still there", object, object.GetName())
			}
			return client.IgnoreNotFound(err)
		})
	}
}

// eachKindOfChild leaves out pods, which come and go.
func eachKindOfChild(s *scenario, set *v1alpha1.IngressDaemonSet) []client.Object {
	return append(checkerChildren(s), &s.deployments("edge")[0],
		&policyv1.PodDisruptionBudget{ObjectMeta: s.named("edge-proxies")}, &appsv1.ControllerRevision{ObjectMeta: s.named(set.Status.UpdateRevision)})
}

func TestAChildThatLosesItsLabelGetsItBack(t *testing.T) {
	s := parallel(t, 1)
	for _, child := range eachKindOfChild(s, s.deploy("edge", checking)) {
		s.patch(child, `metadata: {labels: {%s: null}}`, v1alpha1.SetLabel)
		uid := child.GetUID()
		// Without the stand-in, which would take the child for gone.
		require.NoError(t, poll(func() error {
			err := cluster.Get(s.ctx, client.ObjectKeyFromObject(child), child)
			if err == nil && child.GetLabels()[v1alpha1.SetLabel] != "edge" {
				err = fmt.Errorf("%T %s has no label", child, child.GetName())
			}
			return err
		}))
		assert.Equal(t, uid, child.GetUID())
	}
}

func TestChildrenThatAreNoLongerWantedAreDeleted(t *testing.T) {
	s := parallel(t, 2)
	first := s.deploy("edge", noFloor, `revisionHistoryLimit: 0`, at(rolling+"probationSeconds", 0)).Status.UpdateRevision

	s.edit("edge", nextImage)
	s.awaitReady("edge")
	awaitGone(s, &appsv1.ControllerRevision{ObjectMeta: s.named(first)})

	s.edit("edge", `nodeSelector: {example.com/stays: "yes"}`)
	s.patch(s.node(s.nodes[0]), `metadata: {labels: {example.com/stays: "yes"}}`)
	awaitGone(s, &appsv1.Deployment{ObjectMeta: s.named("edge-" + s.nodes[1])})

	s.edit("edge", checking)
	s.awaitReady("edge")
	for _, child := range checkerChildren(s) {
		s.eventually(func() error { return cluster.Get(s.ctx, client.ObjectKeyFromObject(child), child) })
	}
	s.edit("edge", `healthCheckNodePorts: null`)
	awaitGone(s, checkerChildren(s)...)
}
