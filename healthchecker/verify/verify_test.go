package verify

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/alarm"
)

var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func podOf(revision string) []*corev1.Pod {
	return []*corev1.Pod{{
		Name: "pod-" + revision, Annotations: map[string]string{v1alpha1.RevisionAnnotation: revision},
		Status: corev1.PodStatus{PodIPs: []corev1.PodIP{{IP: "10.0.0.1"}}},
	}}
}

func verifying(revision, path string) *v1alpha1.IngressNode {
	return &v1alpha1.IngressNode{Spec: v1alpha1.IngressNodeSpec{
		Attached: true, Verify: &v1alpha1.Verification{Revision: revision, Requests: []v1alpha1.VerifyRequest{{Port: 80, Path: path}}},
	}}
}

func answer(t *testing.T, v *Verifier, failure string, now time.Time) (status v1alpha1.IngressNodeStatus) {
	t.Helper()
	due := v.Due(&alarm.Clock{Now: now})
	require.Len(t, due, 1)
	v.Done(due[0], failure, now)
	v.Report(&status, now)
	return status
}

func TestNewPodGetsNoTrafficUntilItPasses(t *testing.T) {
	var v Verifier
	v.Set(verifying("new", "/"), podOf("old"))
	assert.False(t, v.Withholding())
	assert.Empty(t, v.Due(&alarm.Clock{Now: start}))

	v.Set(verifying("new", "/"), podOf("new"))
	assert.Equal(t, &v1alpha1.VerifyFailure{Message: "502"}, answer(t, &v, "502", start).VerifyFailure)
	assert.True(t, answer(t, &v, "502", start.Add(patience)).VerifyFailure.Lasting)
	assert.True(t, v.Withholding())

	assert.Equal(t, []string{"pod-new"}, answer(t, &v, "", start.Add(2*patience)).VerifiedPods)
	assert.False(t, v.Withholding())
}

func TestRequestThatIsAddedLaterTakesNoServingNodeOut(t *testing.T) {
	var v Verifier
	v.Set(&v1alpha1.IngressNode{Spec: v1alpha1.IngressNodeSpec{Attached: true}}, podOf("new"))
	v.Set(verifying("new", "/typo"), podOf("new"))

	assert.NotNil(t, answer(t, &v, "404", start).VerifyFailure)
	assert.False(t, v.Withholding())
}

func TestAnswerToARequestThatHasSinceBeenEditedIsIgnored(t *testing.T) {
	var v Verifier
	v.Set(verifying("new", "/"), podOf("new"))
	attempt := v.Due(&alarm.Clock{Now: start})[0]
	v.Set(verifying("new", "/stricter"), podOf("new"))
	v.Done(attempt, "", start)

	assert.True(t, v.Withholding())
}

func TestRestartedCheckerKeepsAServingNodeIn(t *testing.T) {
	node := verifying("new", "/")
	node.Status = v1alpha1.IngressNodeStatus{Verdict: v1alpha1.VerdictServing, ReadyPods: []string{"pod-new"}}
	var v Verifier
	v.Set(node, podOf("new"))

	assert.False(t, v.Withholding())
}
