// Package enforcement finds out whether the API server enforces the controller's webhook and policies. Both fail open, so
// nothing else would show it.
package enforcement

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
)

// The eviction of ProbePod, which does not exist, is refused with ProbeRefusal if it reaches the webhook.
const (
	ProbePod     = "ingress-daemonset-webhook-probe"
	ProbeRefusal = "the eviction webhook of IngressDaemonSets answers"
)

// Unreachable says what follows if the API server does not call the webhook.
const Unreachable = "the API server does not reach the eviction webhook, so a drain ignores minAvailableNodes: " +
	"let the control plane connect to the managers' webhook port"

const (
	// settling is how long after a start the webhook may still lack its certificate or its endpoints.
	settling = 30 * time.Second
	// Nothing announces that a firewall has opened, so a fault is looked at again.
	settlingRetry, faultRetry = 2 * time.Second, 30 * time.Second
)

// policies gives what each one keeps from happening.
var policies = []struct{ name, without string }{
	{"ingress-daemonset-deployments", "an edit of a node's Deployment restarts its proxy"},
	{"ingress-daemonset-scale", "scaling a node's Deployment stops its proxy"},
	{"ingress-daemonset-deletion", "a foreground deletion skips the detach"},
	{"ingress-daemonset-node-annotation", "whoever may write a set can overwrite a Node's annotations"},
	{"ingress-daemonset-checker", "a health checker can write the report of another node"},
}

// MissingPolicies describes the policies that are not in force. It returns an error if it could not look.
func MissingPolicies(ctx context.Context, reader client.Reader) (missing []string, err error) {
	for _, policy := range policies {
		key, binding := client.ObjectKey{Name: policy.name}, &admissionv1.ValidatingAdmissionPolicyBinding{}
		err := cmp.Or(reader.Get(ctx, key, &admissionv1.ValidatingAdmissionPolicy{}), reader.Get(ctx, key, binding))
		if client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		if err != nil || !slices.Contains(binding.Spec.ValidationActions, admissionv1.Deny) {
			missing = append(missing, fmt.Sprintf("the admission policy %s is not in force, so %s: apply the install file again", policy.name, policy.without))
		}
	}
	return missing, nil
}

// Evict asks for a pod's eviction as a dry run, which changes nothing.
func Evict(ctx context.Context, c client.Client, namespace, name string) error {
	return c.SubResource("eviction").Create(ctx, &corev1.Pod{Namespace: namespace, Name: name}, &policyv1.Eviction{}, client.DryRunAll)
}

// Checker is the manager's check.
type Checker struct {
	Client client.Client
	Live   client.Reader
	// Namespace is the manager's own. It is empty if the manager serves no webhook.
	Namespace string
	Started   time.Time
}

// Check returns what is not enforced, as the answer's lines. It is not OK while that is unknown.
func (c Checker) Check(ctx context.Context) model.Answer {
	faults, err := MissingPolicies(ctx, c.Live)
	if c.Namespace != "" {
		if refusal := Evict(ctx, c.Client, c.Namespace, ProbePod); apierrors.IsNotFound(refusal) {
			faults = append(faults, Unreachable)
		} else if refusal == nil || !strings.Contains(refusal.Error(), ProbeRefusal) {
			err = errors.Join(err, fmt.Errorf("the probe of the webhook: %w", refusal))
		}
	}
	switch {
	case err != nil:
		logr.FromContextOrDiscard(ctx).Error(err, "Cannot tell whether the API server enforces the webhook and the policies")
		return model.Answer{ValidFor: faultRetry}
	case len(faults) == 0:
		return model.Answer{OK: true}
	case time.Since(c.Started) < settling:
		return model.Answer{ValidFor: settlingRetry}
	}
	return model.Answer{OK: true, Lines: faults, ValidFor: faultRetry}
}
