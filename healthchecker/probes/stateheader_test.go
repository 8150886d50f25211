package probes

import (
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

func TestStatesThatTakeNoTrafficAreDown(t *testing.T) {
	for _, header := range []string{"NOLB", "NOLB 2/3", "DRAIN", "MAINT", "DOWN"} {
		assert.Equal(t, v1alpha1.ViewDown, parseState(header).after(true, 3), header)
	}
	for _, header := range []string{"", "no check", "UP 1/0", "UP -1/3"} {
		assert.Empty(t, parseState(header).view, header)
	}
}

func FuzzParseState(f *testing.F) {
	f.Add("UP 2/3; address=10.0.0.1; name=edge/node-1; node=lb")
	f.Add("DOWN 1/2; name=\x1b[2J<b>/; node=\xff")
	f.Fuzz(func(t *testing.T, header string) {
		state := parseState(header)
		require.Regexp(t, `^([\w.:-]{0,96}/[\w.:-]{0,96})?$`, state.balancer)
		require.GreaterOrEqual(t, min(state.health, state.of), int32(0))
	})
}

func TestAScanNeitherGrowsTheTableNorDisplacesAProber(t *testing.T) {
	callers, now := table{probers: map[proberKey]*prober{}}, time.Unix(1e9, 0)
	balancer := proberKey{address: netip.MustParseAddr("192.0.2.1")}
	for round := range 5 {
		now = now.Add(time.Second)
		callers.called(balancer, true, now)
		for scanner := range 250 {
			callers.called(proberKey{address: netip.AddrFrom4([4]byte{10, 0, byte(round), byte(scanner)})}, false, now)
		}
	}
	assert.Len(t, callers.probers, maxProbers)
	assert.True(t, callers.probers[balancer].live(now))
}
