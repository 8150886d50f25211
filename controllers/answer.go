package controllers

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/kubelet"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/preflight"
)

// questionTimeout bounds a slow call that sets no limit of its own.
const questionTimeout = 30 * time.Second

func (r *Reconciler) answer(ctx context.Context, set *v1alpha1.IngressDaemonSet, question model.Question) model.Answer {
	if question.IngressNode != nil {
		return r.callDriverIfCurrent(ctx, question.ID, question.IngressNode)
	}
	ctx, cancel := context.WithTimeout(ctx, questionTimeout)
	defer cancel()
	switch {
	case question.Preflight != nil:
		return preflight.Check(ctx, r.Client, r.Live, set, question.Preflight)
	case question.PendingPods:
		return preflight.PendingPods(ctx, r.Live)
	case question.Warning != nil:
		return kubelet.LastWarning(ctx, r.Live, question.Warning)
	case question.Log != nil:
		return r.ReadLog(ctx, question.Log)
	case question.PathTest != nil:
		r.TestPath(ctx, question.PathTest)
		return model.Answer{OK: true}
	case question.Admission:
		return r.CheckAdmission(ctx)
	}
	return r.Query(ctx, question.Query)
}

// callDriverIfCurrent looks at the record once more. A call that a deposed leader made from an old one could undo what
// its successor has asked for since, and the protocol gives a driver no way to tell (promise 4).
func (r *Reconciler) callDriverIfCurrent(ctx context.Context, recordID string, asked *v1alpha1.IngressNode) model.Answer {
	reading, cancel := context.WithTimeout(ctx, questionTimeout)
	defer cancel()
	live := &v1alpha1.IngressNode{}
	if err := r.Live.Get(reading, client.ObjectKeyFromObject(asked), live); err != nil {
		return model.Answer{Message: "reading its record: " + err.Error(), ValidFor: time.Second}
	}
	if record := live.Spec.Backend; live.UID != asked.UID || record == nil || record.Operation != asked.Spec.Backend.Operation {
		return model.Answer{Message: "its record has moved on", ValidFor: time.Second}
	}
	return r.CallDriver(ctx, recordID, asked)
}
