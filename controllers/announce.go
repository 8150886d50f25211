package controllers

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/text"
)

// announce tells of the decisions between two stored statuses: a log line for each, events for the few that a person
// would look for, and metrics.
func (r *Reconciler) announce(ctx context.Context, set *v1alpha1.IngressDaemonSet, before, after *v1alpha1.IngressDaemonSetStatus) {
	logger := log.FromContext(ctx)
	event := func(kind, reason, message string) {
		logger.Info(message, "reason", reason)
		r.Events.Eventf(set, nil, kind, reason, "Reconcile", "%s", message)
	}
	if before.UpdateRevision != after.UpdateRevision {
		event(corev1.EventTypeNormal, "RolloutStarted", "rolling out revision "+after.UpdateRevision)
	}
	if before.CurrentRevision != after.CurrentRevision && after.CurrentRevision == after.UpdateRevision {
		event(corev1.EventTypeNormal, "RolloutCompleted", "revision "+after.CurrentRevision+" is now the last good one")
	}
	was, _ := before.Stall()
	if reason, message := after.Stall(); reason != "" && reason != was {
		event(corev1.EventTypeWarning, reason, message)
	}
	if failure := after.Handover.Failure; failure != "" && failure != before.Handover.Failure {
		event(corev1.EventTypeWarning, "HandoverFailed", "no more nodes are handed over, because "+failure)
	}
	for _, node := range after.DriftedNodes {
		if !slices.Contains(before.DriftedNodes, node) {
			event(corev1.EventTypeWarning, "Drifted", "someone else has changed the template of the Deployment of "+node)
		}
	}
	recordOutcome(set, before, after)

	remaining := make(map[string]*v1alpha1.NodeStatus, len(after.Nodes))
	for i := range after.Nodes {
		remaining[after.Nodes[i].Name] = &after.Nodes[i]
	}
	previous := make(map[string]*v1alpha1.NodeStatus, len(before.Nodes))
	for i := range before.Nodes {
		old := &before.Nodes[i]
		previous[old.Name] = old
		entry := remaining[old.Name]
		if entry == nil || entry.WaitingFor != old.WaitingFor || entry.Phase != old.Phase {
			recordWait(set, old, r.Clock.Since(old.Since.Time))
		}
		if entry == nil && old.Phase != v1alpha1.NodePreparing {
			logger.Info("node left the ledger", "node", old.Name, "reason", old.Cause, "phase", old.Phase)
			// Of an update that only replaced pods, the node's Deployment or DaemonSet has told already.
			if old.Cause != v1alpha1.CauseUpdate || old.Path == v1alpha1.PathHandover || old.Signals.Any() {
				r.nodeEvent(set, old, "NodeDone", "%s is done: %s", old.Name, old.Cause)
			}
		}
	}
	for i := range after.Nodes {
		entry := &after.Nodes[i]
		old := previous[entry.Name]
		if old != nil && old.Phase == entry.Phase && old.WaitingFor == entry.WaitingFor {
			continue
		}
		logger.Info(entry.Message, "node", entry.Name, "reason", entry.Cause, "phase", entry.Phase, "waitingFor", entry.WaitingFor)
		if entry.Phase == v1alpha1.NodeDetaching && (old == nil || old.Phase != entry.Phase) {
			r.nodeEvent(set, entry, "Detaching", "taking %s out of the load balancer: %s%s", entry.Name, entry.Cause, text.Aside(entry.NoStandIn))
		}
	}
}

// nodeEvent names the node as the related object, or the recorder would fold all the nodes' events into one.
func (r *Reconciler) nodeEvent(set *v1alpha1.IngressDaemonSet, entry *v1alpha1.NodeStatus, reason, format string, args ...any) {
	node := &corev1.Node{Name: entry.Name, UID: entry.UID}
	r.Events.Eventf(set, node, corev1.EventTypeNormal, reason, string(entry.Cause), format, args...)
}
