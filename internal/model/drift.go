package model

import (
	"encoding/json"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// TemplateRecord returns the value of TemplateAnnotation that describes a Deployment as it is.
func TemplateRecord(deployment *appsv1.Deployment) string {
	return strconv.FormatInt(deployment.Generation, 10) + "/" + templateHash(deployment)
}

func templateHash(deployment *appsv1.Deployment) string {
	encoded, _ := json.Marshal(&deployment.Spec.Template) // A pod template always encodes.
	return v1alpha1.Hash(string(encoded))
}

// TemplateRecorded reports whether nobody has edited a Deployment since its template was recorded. It goes by the
// generation, so a newer API server or build that encodes the same template differently sees no drift (promise 6).
func TemplateRecorded(deployment *appsv1.Deployment) bool {
	generation, _, _ := strings.Cut(deployment.Annotations[v1alpha1.TemplateAnnotation], "/")
	recorded, err := strconv.ParseInt(generation, 10, 64)
	return err == nil && recorded == deployment.Generation
}

// drifted reports whether someone else has changed a Deployment's template. With no record, what is there is accepted.
func drifted(deployment *appsv1.Deployment) bool {
	_, hash, recorded := strings.Cut(deployment.Annotations[v1alpha1.TemplateAnnotation], "/")
	return recorded && !TemplateRecorded(deployment) && hash != templateHash(deployment)
}
