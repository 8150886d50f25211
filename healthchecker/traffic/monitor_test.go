package traffic

import (
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/alarm"
)

func TestTrafficThatLeftAtOnceIsWaitedForUnlessNoneReturns(t *testing.T) {
	quick, slow := netip.MustParseAddr("10.0.0.1"), netip.MustParseAddr("10.0.0.2")
	known, now := Balancers{quick: false, slow: false}, start
	var m Monitor
	sendFor5s := func(senders ...netip.Addr) (state v1alpha1.TrafficState) {
		for range 50 {
			now = now.Add(100 * time.Millisecond)
			for _, sender := range senders {
				m.Connection(sender, 80, now)
			}
			m.Heard(now)
			state = m.Report(true, false, known, &alarm.Clock{Now: now}).State
		}
		return state
	}
	m.Set(true, true, known, now)
	dump, _ := m.Dump(now)
	m.Counted(dump, 0, nil, nil, now)
	assert.Equal(t, v1alpha1.TrafficFlowing, sendFor5s(quick, slow))
	m.Set(true, false, known, now)
	assert.Equal(t, v1alpha1.TrafficQuiet, sendFor5s())

	m.Set(true, true, known, now)
	assert.Equal(t, v1alpha1.TrafficUnseen, sendFor5s(), "it may be a backup server")
	assert.Equal(t, v1alpha1.TrafficTrickle, sendFor5s(quick))
	assert.Equal(t, v1alpha1.TrafficFlowing, sendFor5s(quick, slow))
}
