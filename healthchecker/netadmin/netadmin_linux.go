package netadmin

import (
	"errors"
	"fmt"

	"runtime"

	"golang.org/x/sys/unix"
)

// Run runs call with NET_ADMIN in effect. The binary's file capability only permits it, so that the same binary
// starts where it is dropped. Capabilities belong to a thread, so no other code, least of all a parser, runs with it.
func Run(call func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var before [2]unix.CapUserData
	if err := unix.Capget(&header, &before[0]); err != nil {
		return fmt.Errorf("reading capabilities: %w", err)
	}
	raised := before
	raised[0].Effective |= 1 << unix.CAP_NET_ADMIN
	if err := unix.Capset(&header, &raised[0]); err != nil {
		return fmt.Errorf("the checker lacks NET_ADMIN; let its container add that capability, and keep the binary's file capability: %w", err)
	}
	return errors.Join(call(), unix.Capset(&header, &before[0]))
}
