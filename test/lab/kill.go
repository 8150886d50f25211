package lab

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Kill sends SIGKILL to a pod's first container, through its node's runtime. The kubelet starts it again, after a
// back-off if it has died before.
func (l *Lab) Kill(ctx context.Context, pod *corev1.Pod) error { return l.Signal(ctx, pod, "SIGKILL") }

// Signal sends a signal to every process of a pod's first container.
func (l *Lab) Signal(ctx context.Context, pod *corev1.Pod, signal string) error {
	if len(pod.Status.ContainerStatuses) == 0 || pod.Status.ContainerStatuses[0].State.Running == nil {
		return fmt.Errorf("pod %s has no running container to signal", pod.Name)
	}
	id := strings.TrimPrefix(pod.Status.ContainerStatuses[0].ContainerID, "containerd://")
	socket := filepath.Join(l.stateDir, pod.Spec.NodeName, "containerd.sock")
	_, err := output(ctx, "ctr", "--address", socket, "--namespace", "k8s.io", "tasks", "kill", "--all", "--signal", signal, id)
	return err
}

// Leader is the manager's pod that holds the lease.
func (l *Lab) Leader(ctx context.Context) (*corev1.Pod, error) {
	var lease coordinationv1.Lease
	if err := l.Get(ctx, client.ObjectKey{Namespace: ManagerNamespace, Name: ManagerName}, &lease); err != nil {
		return nil, err
	}
	name, _, _ := strings.Cut(ptr.Deref(lease.Spec.HolderIdentity, ""), "_")
	pod := &corev1.Pod{}
	return pod, l.Get(ctx, client.ObjectKey{Namespace: ManagerNamespace, Name: name}, pod)
}
