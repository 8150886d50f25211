package render

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
)

// daemonPodWrites are those for a set with a workloadRef. The DaemonSet itself is never written to.
func daemonPodWrites(s *model.Snapshot, intent *model.Intent) (writes []Write) {
	for _, pod := range intent.Node.Pods {
		switch {
		case !model.Live(pod):
		case intent.Template != nil && !s.RevisionOf(pod).With("").Same(intent.Template):
			writes = append(writes, Write{Before: pod, IfUnchanged: true})
		case intent.Fence:
			fenced := pod.DeepCopy()
			metav1.SetMetaDataAnnotation(&fenced.ObjectMeta, v1alpha1.FenceAnnotation, "at version "+pod.ResourceVersion)
			writes = append(writes, Write{Before: pod, After: fenced})
		}
	}
	return writes
}
