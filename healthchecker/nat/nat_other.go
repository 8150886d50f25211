//go:build !linux

package nat

import (
	"errors"
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/diversion"
)

// Apply says why it cannot.
func Apply(string, diversion.Rules, time.Time) error { return errors.New("nftables needs Linux") }
