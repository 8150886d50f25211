package render

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/revision"
)

const (
	nodeProgram = "/ingress-daemonset-node"
	stateDir    = "/state"

	accountAnnotation = v1alpha1.Group + "/service-account"
)

// CheckerHash identifies the checker pod that the spec asks for.
func CheckerHash(s *model.Snapshot) string {
	return s.CheckerTemplate(checkerTemplate).Annotations[v1alpha1.SpecHashAnnotation]
}

func checkerDaemonSet(s *model.Snapshot) *appsv1.DaemonSet {
	template := s.CheckerTemplate(checkerTemplate)
	daemonSet := &appsv1.DaemonSet{
		ObjectMeta: childMeta(s.Set, v1alpha1.CheckerName(s.Set.Name)),
		Spec: appsv1.DaemonSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: podLabels(s.Set, v1alpha1.ComponentChecker)},
			Template: *template,
			// A new checker overlaps the old one: even a second's gap can make a load balancer drop the node.
			UpdateStrategy: appsv1.DaemonSetUpdateStrategy{
				Type:          appsv1.RollingUpdateDaemonSetStrategyType,
				RollingUpdate: &appsv1.RollingUpdateDaemonSet{MaxSurge: new(intstr.FromString("25%")), MaxUnavailable: new(intstr.FromInt32(0))},
			},
			RevisionHistoryLimit: ptr.To[int32](1),
		},
	}
	daemonSet.Annotations = map[string]string{v1alpha1.SpecHashAnnotation: template.Annotations[v1alpha1.SpecHashAnnotation]}
	return daemonSet
}

// checkerTemplate declares no port, so that two checkers can share a node and ports can change without a restart.
func checkerTemplate(s *model.Snapshot) *corev1.PodTemplateSpec {
	set, config := s.Set, s.Set.Spec.HealthChecker
	security := unprivilegedContainer()
	security.Capabilities.Add = []corev1.Capability{"NET_ADMIN"} // To read conntrack.
	// A probe of the port could be answered by the checker that this one replaces.
	ready := corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{nodeProgram, "healthchecker", "ready", "--state-dir=" + stateDir}}}
	template := &corev1.PodTemplateSpec{Spec: corev1.PodSpec{
		HostNetwork:        true,
		ServiceAccountName: checkerAccount(set),
		PriorityClassName:  provenPriorityClass(s),
		// A checker that is told to stop waits for its successor, and for the hooks that it holds.
		TerminationGracePeriodSeconds: ptr.To[int64](120),
		ImagePullSecrets:              slices.Clone(set.Spec.Template.Spec.ImagePullSecrets),
		EnableServiceLinks:            new(false),
		SecurityContext:               unprivilegedPod(),
		Volumes:                       []corev1.Volume{{Name: "state", EmptyDir: &corev1.EmptyDirVolumeSource{}}},
		Containers: []corev1.Container{{
			Name:            v1alpha1.ComponentChecker,
			Image:           cmp.Or(config.Image, s.Policy.CheckerImage),
			ImagePullPolicy: config.ImagePullPolicy,
			Command:         []string{nodeProgram},
			Args: []string{
				"healthchecker", "--set=" + set.Name, "--namespace=" + set.Namespace,
				"--node=$(NODE_NAME)", "--node-ips=$(NODE_IPS)", "--pod=$(POD_NAME)", "--state-dir=" + stateDir,
			},
			Env:             []corev1.EnvVar{fieldEnv("NODE_NAME", "spec.nodeName"), fieldEnv("NODE_IPS", "status.hostIPs"), fieldEnv("POD_NAME", "metadata.name")},
			VolumeMounts:    []corev1.VolumeMount{{Name: "state", MountPath: stateDir}},
			SecurityContext: security,
			StartupProbe:    &corev1.Probe{ProbeHandler: ready, PeriodSeconds: 1, TimeoutSeconds: probeTimeoutSeconds, FailureThreshold: 600},
			// Each probe starts a process, so they are few. A checker that hangs would not heed SIGTERM.
			LivenessProbe: &corev1.Probe{ProbeHandler: ready, PeriodSeconds: 45, TimeoutSeconds: probeTimeoutSeconds, FailureThreshold: 1, TerminationGracePeriodSeconds: ptr.To[int64](1)},
			Resources:     helperResources(s.Limits, "256Mi", 1),
		}},
	}}
	if config.MetricsPort != 0 {
		checker := &template.Spec.Containers[0]
		checker.Args = append(checker.Args, "--metrics-port="+strconv.Itoa(int(config.MetricsPort)))
	}
	if config.Patch != nil {
		// A patch that does not apply is the snapshot's Problem, under which this template is not written.
		if patched, err := revision.Patch(template, config.Patch.Raw); err == nil {
			template = patched
		}
	}

	// What follows is not the patch's to change: a selected node without a checker drops out of the load balancer.
	mark := model.CheckerMark(model.Owner(set))
	template.Spec.NodeSelector = map[string]string{mark.Key: mark.Value}
	template.Spec.NodeName, template.Spec.Affinity = "", nil
	template.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	for key, value := range podLabels(set, v1alpha1.ComponentChecker) {
		metav1.SetMetaDataLabel(&template.ObjectMeta, key, value)
	}
	// cluster-autoscaler evicts a node's daemons all at once, and the proxy's detach needs this one.
	metav1.SetMetaDataAnnotation(&template.ObjectMeta, evictDaemonAnnotation, "false")
	if account := s.Shared.ServiceAccount; account != nil && config.ServiceAccountName == "" {
		// A token dies with its account, and the kubelet does not fetch another until the pod is replaced.
		metav1.SetMetaDataAnnotation(&template.ObjectMeta, accountAnnotation, string(account.UID))
	}
	encoded, _ := json.Marshal(template) // A pod template always encodes.
	metav1.SetMetaDataAnnotation(&template.ObjectMeta, v1alpha1.SpecHashAnnotation, v1alpha1.Hash(string(encoded)))
	return template
}

// provenPriorityClass goes by the last good revision, so that a mistyped class in a new one stops no checker.
func provenPriorityClass(s *model.Snapshot) string {
	if good := s.History.Named(s.Set.Status.CurrentRevision); good != nil {
		return good.Template.Spec.PriorityClassName
	}
	return s.Set.Spec.Template.Spec.PriorityClassName
}

func isChecker(container corev1.Container) bool { return container.Name == v1alpha1.ComponentChecker }

// CheckerPod returns the checker's pod, which a proxy's exit guard depends on. It is nil if the set has no checker, or
// its image is not known, as in the plugin.
func CheckerPod(s *model.Snapshot) *corev1.PodSpec {
	pod := &s.CheckerTemplate(checkerTemplate).Spec
	if !s.Signals.Checker || !slices.ContainsFunc(pod.Containers, func(c corev1.Container) bool { return isChecker(c) && c.Image != "" }) {
		return nil
	}
	return pod
}

func checkerAccount(set *v1alpha1.IngressDaemonSet) string {
	return cmp.Or(set.Spec.HealthChecker.ServiceAccountName, v1alpha1.CheckerName(set.Name))
}

func fieldEnv(name, path string) corev1.EnvVar {
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: path}}}
}

func unprivilegedPod() *corev1.PodSecurityContext {
	// The image names its user. Naming it here too would put it outside the range that OpenShift gives a namespace.
	return &corev1.PodSecurityContext{
		RunAsNonRoot:   new(true),
		SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
}

func unprivilegedContainer() *corev1.SecurityContext {
	return &corev1.SecurityContext{
		AllowPrivilegeEscalation: new(false),
		ReadOnlyRootFilesystem:   new(true),
		Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
	}
}

// probeTimeoutSeconds is long because the probe's command times the checker's answer itself. On a node whose processors are
// full, starting that command can take many seconds, which says nothing about the checker and must not have it killed.
const probeTimeoutSeconds = 300
