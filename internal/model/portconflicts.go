package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/revision"
)

// olderSet is an older set, which keeps any port that both want.
type olderSet struct {
	set      *v1alpha1.IngressDaemonSet
	revision *revision.Revision
	// shared caches, for each pair of variants, a port that both want, or 0.
	shared map[[2]*revision.Variant]int32
}

func olderSets(objects *Objects) []olderSet {
	var found []olderSet
	for i := range objects.Sets {
		set, other := objects.Set, &objects.Sets[i]
		if Owner(other) == Owner(set) || compareAge(other, set) > 0 || other.Spec.Unreadable != "" {
			continue
		}
		content, err := revision.ContentOf(&other.Spec)
		if stored := objects.LastGoodOf[other.UID]; stored != nil {
			err = json.Unmarshal(stored.Data.Raw, &content)
		}
		if err == nil {
			found = append(found, olderSet{other, &revision.Revision{Content: content}, map[[2]*revision.Variant]int32{}})
		}
	}
	slices.SortFunc(found, func(a, b olderSet) int { return compareAge(a.set, b.set) })
	return found
}

func compareAge(a, b *v1alpha1.IngressDaemonSet) int {
	// Creation times are whole seconds. Within one, a set that already has a revision was there first.
	unseen := func(set *v1alpha1.IngressDaemonSet) int { return 1 - min(1, len(set.Status.CurrentRevision)) }
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(unseen(a), unseen(b)), cmp.Compare(Owner(a), Owner(b)))
}

func (s *Snapshot) conflict(n *Node) string {
	for _, older := range s.Digest.olderSets {
		theirs := older.revision.For(n.Object.Labels)
		pair := [2]*revision.Variant{n.Update, theirs}
		port, known := older.shared[pair]
		if !known {
			port = SharedPort(claims(&s.Set.Spec, n.Update), claims(&older.set.Spec, theirs))
			older.shared[pair] = port
		}
		if port != 0 && older.wants(theirs, n) {
			return fmt.Sprintf("the older set %s wants port %d on %s too: give one of the two other ports or other nodes", Owner(older.set), port, n.Name)
		}
	}
	return ""
}

// wants goes by the checker's label for a set with a workloadRef that has no revision to show yet.
func (o olderSet) wants(variant *revision.Variant, n *Node) bool {
	if o.set.Spec.WorkloadRef != nil && len(variant.Template.Spec.Containers) == 0 {
		return CheckerMark(Owner(o.set)).On(n.Object)
	}
	return revision.Selects(o.set.Spec.NodeSelector, n.Object.Labels) && variant.MayStayOn(n.Object) && (variant.BarredBy(n.Object) == "" || !n.Deployed())
}

func claims(spec *v1alpha1.IngressDaemonSetSpec, variant *revision.Variant) []corev1.ContainerPort {
	ports := slices.Clone(variant.HostPorts)
	for _, port := range spec.CheckerPorts() {
		ports = append(ports, corev1.ContainerPort{HostPort: port, Protocol: corev1.ProtocolTCP})
	}
	return ports
}

// SharedPort returns a host port that two pods cannot both hold, or 0.
func SharedPort(ours, theirs []corev1.ContainerPort) int32 {
	wildcard := func(address string) bool { return address == "" || address == "0.0.0.0" || address == "::" }
	for _, a := range ours {
		for _, b := range theirs {
			if a.HostPort == b.HostPort && a.Protocol == b.Protocol && (a.HostIP == b.HostIP || wildcard(a.HostIP) || wildcard(b.HostIP)) {
				return a.HostPort
			}
		}
	}
	return 0
}
