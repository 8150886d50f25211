package exitguard

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mumoshu/ingress-daemonset-controller/internal/alarm"
)

func TestTimeBeforeTheSensorFollowsAPodIsNoSilence(t *testing.T) {
	stop := time.Unix(1000, 0)
	e := newEndpoint(stop)
	e.idle = true
	drainedAfter := func(wait time.Duration) bool { return e.drained(2, briefDrain, &alarm.Clock{Now: stop.Add(wait)}) }

	assert.False(t, drainedAfter(0))
	assert.False(t, drainedAfter(time.Minute), "the checker had no processor time, and saw nothing")
	assert.True(t, drainedAfter(time.Minute+unseenLag))
}
