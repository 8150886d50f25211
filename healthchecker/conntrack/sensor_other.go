//go:build !linux

package conntrack

import (
	"errors"
	"net/netip"
)

var errNotLinux = errors.New("connection tracking needs Linux")

// Sensor is always blind on this system.
type Sensor struct{}

// New returns a blind Sensor.
func New(Observer) *Sensor { return &Sensor{} }

// Aim says why the sensor is blind.
func (*Sensor) Aim(Scope) error { return errNotLinux }

// Flush has nothing to deliver.
func (*Sensor) Flush() {}

// Seen is always zero.
func (*Sensor) Seen() uint64 { return 0 }

// Dump says why the sensor is blind.
func (*Sensor) Dump(bool) (Dump, error) { return Dump{}, errNotLinux }

// OpenByPod says why the sensor is blind.
func (*Sensor) OpenByPod() (map[netip.Addr]int, error) { return nil, errNotLinux }

// Flows says why there are none to be seen.
func Flows([]Port, func(Flow)) error { return errNotLinux }

// Forget says why it cannot.
func Forget(func(Flow) bool) error { return errNotLinux }

// Close has nothing to release.
func (*Sensor) Close() error { return nil }
