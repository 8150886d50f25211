package traffic

import (
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

var start = time.Unix(1e9, 0)

func streamOf(repeat int, gaps ...time.Duration) *stream {
	s, now := &stream{}, start
	s.add(now, start)
	for _, gap := range slices.Repeat(gaps, repeat) {
		now = now.Add(gap)
		s.add(now, start)
	}
	return s
}

func TestWindow(t *testing.T) {
	const ms = time.Millisecond
	burst := append(slices.Repeat([]time.Duration{10 * ms}, 59), 19*time.Second)
	for name, c := range map[string]struct {
		stream *stream
		want   time.Duration
	}{
		"busy":                   {streamOf(1000, 5*ms), shortestWindow},
		"one a second":           {streamOf(50, time.Second), 3 * time.Second},
		"few gaps tell less":     {streamOf(10, time.Second), 10 * time.Second},
		"too few tell nothing":   {streamOf(3, ms), shortWindow},
		"one pause is forgiven":  {streamOf(1, burst...), shortestWindow},
		"two pauses are a habit": {streamOf(2, burst...), 57 * time.Second},
	} {
		assert.Equal(t, c.want, c.stream.window(), name)
	}
}

func TestPausesAreForgottenAfterTwoMinutes(t *testing.T) {
	s := streamOf(1, append([]time.Duration{5 * time.Second, 5 * time.Second}, slices.Repeat([]time.Duration{50 * time.Millisecond}, 2400)...)...)
	assert.Equal(t, shortestWindow, s.window())
}

func TestRandomTrafficIsSeldomTakenForSilence(t *testing.T) {
	const connections = 200_000
	draw, now, silences := rand.New(rand.NewPCG(1, 1)), start, 0
	var s stream
	for range connections {
		gap := time.Duration(draw.ExpFloat64() * float64(time.Second))
		if gap > s.window() {
			silences++
		}
		now = now.Add(gap)
		s.add(now, start)
	}
	assert.Less(t, silences, connections/5000)
}

func TestSendersAreBounded(t *testing.T) {
	w := newWatch(true, nil, start)
	for client := range 10 * maxSenders {
		w.add(netip.AddrFrom4([4]byte{10, 0, byte(client >> 8), byte(client)}), start)
	}
	assert.LessOrEqual(t, len(w.senders), maxSenders)
	assert.Equal(t, 10*maxSenders, w.all.count)
}
