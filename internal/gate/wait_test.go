package gate

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/alarm"
)

func TestHowWaitsEnd(t *testing.T) {
	reason := For(v1alpha1.GatePods, "slow")
	for name, c := range map[string]struct {
		wait           func(now time.Time) *Wait
		after          time.Duration
		message, stall string
		wake           time.Duration
	}{
		"a timer":             {func(now time.Time) *Wait { return reason.Until(start.Add(time.Minute), now) }, 0, "slow, until 2030-01-01T00:01:00Z", "", time.Minute},
		"a stall":             {func(time.Time) *Wait { return reason.Stalls("Stuck") }, 0, "slow", "Stuck", 0},
		"patience, at first":  {func(time.Time) *Wait { return reason.StallsAfter(time.Minute, "Stuck", "look") }, 0, "slow", "", adviceDelay},
		"later":               {func(time.Time) *Wait { return reason.StallsAfter(time.Minute, "Stuck", "look") }, adviceDelay, "slow; look", "", time.Minute},
		"and at its end":      {func(time.Time) *Wait { return reason.StallsAfter(time.Minute, "Stuck", "look") }, time.Minute, "slow; look", "Stuck", 0},
		"before a deadline":   {func(now time.Time) *Wait { return reason.StallsAt(start.Add(time.Hour), now, "Stuck", "look") }, time.Minute, "slow", "", time.Hour},
		"at it":               {func(now time.Time) *Wait { return reason.StallsAt(start.Add(time.Hour), now, "Stuck", "look") }, time.Hour, "slow; look", "Stuck", 0},
		"behind another wait": {func(time.Time) *Wait { return reason.EndsWith(AnotherWait) }, time.Hour, "slow", "", 0},
	} {
		clock := &alarm.Clock{Now: start.Add(c.after)}
		message, stall := c.wait(clock.Now).Describe(start, clock)
		assert.Equal(t, []any{c.message, c.stall, c.wake}, []any{message, stall, max(0, clock.Wake.Sub(start))}, name)
	}
}
