package model

import (
	"cmp"
	"fmt"
	"net"
	"strconv"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// WantedBackend returns the record with the driver that the spec asks for, with no state, or nil.
func (s *Snapshot) WantedBackend(n *Node) *v1alpha1.Backend {
	lb := &s.Set.Spec.LoadBalancer
	if lb.Driver == nil || n.Object == nil || n.Address() == "" {
		return nil
	}
	port := lb.Driver.BackendPort
	if port == 0 {
		port = cmp.Or(n.Running, n.Update).TrafficPorts(lb)[0].Port
	}
	return &v1alpha1.Backend{Driver: *lb.Driver, Address: net.JoinHostPort(n.Address(), strconv.Itoa(int(port)))}
}

// BackendMoved reports whether the driver holds the node under an address that the spec has given up.
func (s *Snapshot) BackendMoved(n *Node) bool {
	stored := n.Backend()
	if stored == nil || stored.State == v1alpha1.BackendDeregistered || s.Problem != "" || n.Running == nil {
		return false
	}
	wanted := s.WantedBackend(n)
	return wanted != nil && wanted.Address != stored.Address && wanted.Driver.Service == stored.Driver.Service
}

// RecordID names the operation that the node's record with the driver stands for.
func (n *Node) RecordID() string {
	return fmt.Sprintf("%s-%d", n.IngressNode.UID, n.Backend().Operation)
}

// DriverMessage returns the driver's last word on that operation, or "".
func (s *Snapshot) DriverMessage(n *Node) string {
	if n.Backend() == nil {
		return ""
	}
	return s.Answers[n.RecordID()].Message
}
