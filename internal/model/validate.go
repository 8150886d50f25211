package model

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/prestop"
	"github.com/mumoshu/ingress-daemonset-controller/internal/revision"
)

// Policy is what the manager's operator decides for every set.
type Policy struct {
	// CheckerImage is the checker's image where a set names none.
	CheckerImage string
	// AllowExcludeLabel permits excludeNodeLabel.
	AllowExcludeLabel bool
	// NodeAnnotationPrefixes, unless empty, are the only beginnings that a Node annotation's key may have.
	NodeAnnotationPrefixes []string
	// DeadlineTaints are taken to mean that a node is about to go, besides those that are known to.
	DeadlineTaints []string
	// ChecksAdmission has each set ask whether the API server enforces our webhook and policies.
	ChecksAdmission bool
}

// permit returns the spec's signals less the forbidden ones, and says what is forbidden.
func (p Policy) permit(spec *v1alpha1.IngressDaemonSetSpec) (v1alpha1.Signals, error) {
	signals := spec.Signals()
	var errs []error
	if signals.ExcludeLabel && !p.AllowExcludeLabel {
		signals.ExcludeLabel = false
		errs = append(errs, errors.New("spec.loadBalancer.excludeNodeLabel affects every Service: remove it, or start the manager with --allow-exclude-node-label"))
	}
	if signals.Node != nil && len(p.NodeAnnotationPrefixes) > 0 &&
		!slices.ContainsFunc(p.NodeAnnotationPrefixes, func(prefix string) bool { return strings.HasPrefix(signals.Node.Key, prefix) }) {
		signals.Node, signals.Timestamp = nil, nil
		errs = append(errs, fmt.Errorf("spec.updateStrategy.rollingUpdate.annotateNodeToDetach.key must start with one of %q, the manager's --node-annotation-prefixes", p.NodeAnnotationPrefixes))
	}
	return signals, errors.Join(errs...)
}

// internSpec checks what the schema cannot, and returns the spec's revision if it is sound.
func internSpec(spec *v1alpha1.IngressDaemonSetSpec, history *revision.History) (*revision.Revision, error) {
	if spec.Unreadable != "" {
		return nil, fmt.Errorf("spec holds a value that Kubernetes cannot read; correct it: %s", spec.Unreadable)
	}
	path := field.NewPath("spec")
	errs := metav1validation.ValidateLabels(spec.NodeSelector, path.Child("nodeSelector"))
	if spec.Adopt != nil {
		errs = append(errs, metav1validation.ValidateLabels(spec.Adopt.MatchLabels, path.Child("adopt", "matchLabels"))...)
	}
	if len(errs) > 0 {
		// Labels are checked in map order, and a message that changed from pass to pass would be written each time.
		return nil, slices.MinFunc(errs, func(a, b *field.Error) int { return strings.Compare(a.Error(), b.Error()) })
	}
	if patch := spec.HealthChecker.Patch; patch != nil {
		if _, err := revision.Patch(&corev1.PodTemplateSpec{}, patch.Raw); err != nil {
			return nil, fmt.Errorf("spec.healthChecker.patch: %w", err)
		}
	}
	content, err := revision.ContentOf(spec)
	if err != nil {
		return nil, err
	}
	return history.Intern(content), nil
}

// validateVariants checks what depends on which overrides meet on a node.
func (s *Snapshot) validateVariants() error {
	spec := &s.Set.Spec
	for _, n := range s.Nodes {
		if n.Object != nil && revision.Selects(spec.NodeSelector, n.Object.Labels) {
			variant := s.Update.For(n.Object.Labels)
			if err := validateVariant(spec, variant, n.Object); err != nil {
				return err
			}
			if len(spec.Verify) > 0 && !spec.HasChecker() && !s.HandsOver(variant) {
				return errors.New("spec.verify is sent by the health checker, and a set that does not hand over has none: set healthCheckNodePorts too, or remove verify")
			}
		}
	}
	return nil
}

func validateVariant(spec *v1alpha1.IngressDaemonSetSpec, variant *revision.Variant, node *corev1.Node) error {
	if variant.Err != nil {
		return variant.Err
	}
	if variant.Template.Spec.NodeName != "" {
		return fmt.Errorf("spec.overrides[%s].patch sets nodeName, and the controller places each pod: remove it and choose nodes with nodeSelector", variant.Overrides)
	}
	for i := 0; variant.Template.Spec.HostNetwork && i < len(spec.Verify); i++ {
		if _, declared := variant.PodPort(spec.Verify[i].Port); !declared {
			return fmt.Errorf("spec.verify[%d].port: on the host network, port %d could be any program's: declare it among the container's ports", i, spec.Verify[i].Port)
		}
	}
	if drain := spec.Drain; drain != nil && drain.Request != nil && variant.Template.Spec.HostNetwork {
		if _, declared := variant.PodPort(drain.Request.Port); !declared {
			return fmt.Errorf("spec.drain.request.port: on the host network, port %d could be any program's: declare it among the container's ports", drain.Request.Port)
		}
	}
	for _, port := range variant.HostPorts {
		if PodsPerNode(spec, node.Labels) > 1 && variant.MayStayOn(node) {
			return fmt.Errorf("only one pod on %s can hold host port %d: set podsPerNode to 1 there, or drop the host port and use a NodePort Service", node.Name, port.HostPort)
		}
		if port.Protocol == corev1.ProtocolTCP && port.HostPort == prestop.Port && spec.HasChecker() {
			return fmt.Errorf("port %d is a host port of spec.template, and the exit guard needs it on the node's loopback: give the proxy another", port.HostPort)
		}
		if port.Protocol == corev1.ProtocolTCP && slices.Contains(spec.CheckerPorts(), port.HostPort) {
			return fmt.Errorf("port %d is a host port of spec.template, and the health checker needs its own: choose another in spec.healthCheckNodePorts, agentCheckPort or metricsPort", port.HostPort)
		}
	}
	return nil
}
