package lab

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// Spaces share out the ports from 20000 up to the NodePort range, which lie below the ephemeral ones.
const (
	firstPort     = 20000
	firstNodePort = 30000
	portsPerSpace = 20
	spaces        = (firstNodePort - firstPort) / portsPerSpace
)

var spacesTried atomic.Int32

// Space is a namespace and a block of ports, so that independent runs can share the lab at the same time.
type Space struct {
	*Lab
	Namespace string
	// NodePort is free for one Service.
	NodePort int32

	number, portsTaken int32
	// dir holds the load balancers' files.
	dir     string
	daemons []*daemon
	servers []*http.Server
}

// NewSpace claims a space. The namespace is the claim, so it holds against other processes too, and until the last pod
// that could have a port is gone.
func (l *Lab) NewSpace(ctx context.Context) (*Space, error) {
	for range spaces {
		number := spacesTried.Add(1) % spaces
		namespace := &corev1.Namespace{}
		namespace.Name = fmt.Sprintf("lab-%03d", number)
		err := l.Create(ctx, namespace)
		if apierrors.IsAlreadyExists(err) {
			continue
		}
		if err != nil {
			return nil, err
		}
		s := &Space{Lab: l, Namespace: namespace.Name, NodePort: firstNodePort + number, number: number}
		if s.dir, err = os.MkdirTemp(l.stateDir, s.Namespace+"-"); err != nil {
			return nil, err
		}
		// Until its service account exists, a namespace refuses pods.
		return s, Await(ctx, time.Minute, func(ctx context.Context) error {
			return l.Get(ctx, client.ObjectKey{Namespace: s.Namespace, Name: "default"}, &corev1.ServiceAccount{})
		})
	}
	return nil, errors.New("every space is taken; start afresh with: make lab-up")
}

// Port returns a port that is free on every node, and beside the load balancers.
func (s *Space) Port() int32 {
	if s.portsTaken == portsPerSpace {
		panic(fmt.Sprintf("a space has only %d ports", portsPerSpace))
	}
	s.portsTaken++
	return firstPort + s.number*portsPerSpace + s.portsTaken - 1
}

// Close removes everything in the space. Sets go first, while the load balancers and drivers that they wait for run.
func (s *Space) Close(ctx context.Context) error {
	err := s.DeleteSets(ctx)
	for _, daemon := range slices.Backward(s.daemons) {
		daemon.stop()
	}
	for _, server := range s.servers {
		err = errors.Join(err, server.Close())
	}
	namespace := &corev1.Namespace{}
	namespace.Name = s.Namespace
	return errors.Join(err, s.Delete(ctx, namespace))
}

// DeleteSets deletes the sets in the space and waits until they are gone.
func (s *Space) DeleteSets(ctx context.Context) error {
	err := s.DeleteAllOf(ctx, &v1alpha1.IngressDaemonSet{}, client.InNamespace(s.Namespace))
	if meta.IsNoMatchError(err) {
		return nil
	}
	if err != nil {
		return err
	}
	// A container that is stopped as it starts has no signal handler yet, and uses all of its grace period.
	return Await(ctx, 4*time.Minute, func(ctx context.Context) error {
		var sets v1alpha1.IngressDaemonSetList
		if err := s.List(ctx, &sets, client.InNamespace(s.Namespace)); err != nil {
			return err
		}
		if len(sets.Items) > 0 {
			return fmt.Errorf("set %s is not deleted: %s", sets.Items[0].Name, Summary(&sets.Items[0]))
		}
		return nil
	})
}

func (s *Space) path(name string) string { return filepath.Join(s.dir, name) }
