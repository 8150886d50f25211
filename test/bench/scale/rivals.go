//go:build bench

package main

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/render"
	"github.com/mumoshu/ingress-daemonset-controller/internal/revision"
	"github.com/mumoshu/ingress-daemonset-controller/test/lab"
)

// applier creates a workload with a template the first time, and changes it to that template afterwards.
type applier func(context.Context, corev1.PodTemplateSpec) error

// rollouts returns the steps that every scenario has. finished holds further conditions for the end of each.
func (c *cluster) rollouts(network lab.Network, apply applier, finished ...func(context.Context) error) (create step, steps map[string]step) {
	to := func(title, stage string) step {
		return func(ctx context.Context) error {
			revision, template := c.template(network, stage)
			conditions := append([]func(context.Context) error{c.proxies.allRun(revision)}, finished...)
			return c.measure(ctx, title, func(ctx context.Context) error { return apply(ctx, template) }, conditions...)
		}
	}
	return to("create", instant), map[string]step{"roll": to("roll", instant), "slow": to("roll to slow pods", slow)}
}

func daemonSetScenario(c *cluster) (step, map[string]step) {
	return c.plainDaemonSet(lab.PodNetwork, intstr.FromString(budget), intstr.FromInt32(0))
}

// replacingScenario is a DaemonSet on the host network, whose old pod has to go first.
func replacingScenario(c *cluster) (step, map[string]step) {
	return c.plainDaemonSet(lab.HostNetwork, intstr.FromInt32(0), intstr.FromString(budget))
}

func (c *cluster) plainDaemonSet(network lab.Network, surge, unavailable intstr.IntOrString) (step, map[string]step) {
	var daemonSet *appsv1.DaemonSet
	return c.rollouts(network, func(ctx context.Context, template corev1.PodTemplateSpec) error {
		if daemonSet != nil {
			return c.Edit(ctx, daemonSet, func() { daemonSet.Spec.Template = template })
		}
		daemonSet = c.DaemonSet(lab.Nginx{Name: proxyName})
		daemonSet.Spec.Template = template
		daemonSet.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateDaemonSet{MaxSurge: &surge, MaxUnavailable: &unavailable}
		return c.Create(ctx, daemonSet)
	})
}

// floorScenario writes a Deployment for each node, all at once and with no controller. Nothing of our shape can do less.
func floorScenario(c *cluster) (step, map[string]step) { return c.allAtOnce(c.pinnedDeployment) }

// alikeScenario is the floor with the very Deployments that a set makes, which are larger.
func alikeScenario(c *cluster) (step, map[string]step) {
	return c.allAtOnce(func(node string, template corev1.PodTemplateSpec) *appsv1.Deployment {
		made := revision.NewHistory(proxyName, nil).Intern(revision.Content{Template: template})
		intent := &model.Intent{Node: &model.Node{Name: node}, Template: made.With(""), Path: v1alpha1.PathInPlace, Replicas: 1}
		deployment := render.NewDeployment(&v1alpha1.IngressDaemonSet{ObjectMeta: c.Named(proxyName)}, intent).After.(*appsv1.Deployment)
		deployment.OwnerReferences = nil // There is no set, so they would be collected.
		return deployment
	})
}

func (c *cluster) allAtOnce(deployment func(node string, template corev1.PodTemplateSpec) *appsv1.Deployment) (step, map[string]step) {
	applied := make([]*appsv1.Deployment, *nodeCount)
	return c.rollouts(lab.PodNetwork, func(ctx context.Context, template corev1.PodTemplateSpec) error {
		return each(ctx, *nodeCount, func(ctx context.Context, i int) error {
			before, after := applied[i], deployment(nodeName(i), template)
			applied[i] = after.DeepCopy()
			if before == nil {
				return c.Create(ctx, after)
			}
			return c.Patch(ctx, after, client.MergeFrom(before))
		})
	})
}

func (c *cluster) pinnedDeployment(node string, template corev1.PodTemplateSpec) *appsv1.Deployment {
	pinned := template.DeepCopy()
	pinned.Labels["node"] = node
	byName := corev1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node}}
	pinned.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{byName}}},
		},
	}}
	return &appsv1.Deployment{
		ObjectMeta: c.Named(proxyName + "-" + node),
		Spec:       appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"node": node}}, Template: *pinned},
	}
}
