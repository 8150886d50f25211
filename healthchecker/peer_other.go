//go:build !linux

package healthchecker

import "net"

// sameUser has nothing to add where the lock is an ordinary file with its own permissions.
func sameUser(*net.UnixConn) error { return nil }
