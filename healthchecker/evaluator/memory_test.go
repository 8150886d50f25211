package evaluator

import (
	"encoding/json"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// restart replaces the evaluator. With a nil remember, the new one has only the status to go by.
func (w *world) restart(remember func(*Evaluator, Memory, time.Time)) {
	text, err := json.Marshal(w.Memory(w.now))
	require.NoError(w.t, err)
	var memory Memory
	require.NoError(w.t, json.Unmarshal(text, &memory))
	for _, lb := range w.lbs {
		if lb.held != nil {
			w.take(lb, false)
		}
	}
	if w.Evaluator = New("b"); remember != nil {
		remember(w.Evaluator, memory, w.now)
	}
	w.SetNode(&w.node, w.now)
	w.SetReadyPods([]string{"proxy"}, w.now)
	w.pass()
}

func TestTheGatesHoldWhereverTheCheckerIsReplaced(t *testing.T) {
	seeds(t, 500, func(t *testing.T, seed uint64, draw *rand.Rand) {
		w := newWorld(t, seed, drawBalancer(draw, 1))
		w.prepare()
		w.run(2 * time.Second)
		for _, attached := range []bool{false, true} {
			w.setAttached(attached)
			w.run(w.upTo(5 * time.Second))
			w.restart([]func(*Evaluator, Memory, time.Time){nil, (*Evaluator).Resume, (*Evaluator).Inherit}[draw.IntN(3)])
			require.NotEmpty(t, w.node.Status.Probers)
			w.until("the gates", map[bool]func() bool{false: w.detached, true: w.attached}[attached])
			w.requireAll(attached)
		}
	})
}

func TestOldEvidenceInTheStatusIsNotTakenForNew(t *testing.T) {
	w := newWorld(t, 0, usual().with(func(h *balancer) { h.states = true }))
	w.prepare()
	w.setAttached(false)
	w.until("the detach", w.detached)
	w.node.Generation += 2
	w.restart(nil)
	assert.False(t, w.probersAgree())
	assert.Equal(t, v1alpha1.TrafficMeasuring, w.node.Status.Traffic.State)
}

func TestAnOlderCopyOfTheSpecIsIgnored(t *testing.T) {
	w := newWorld(t, 0)
	stale := w.node.DeepCopy()
	w.setAttached(false)
	w.SetNode(stale, w.now)
	assert.Equal(t, v1alpha1.VerdictDetached, w.Verdict())
	stale.UID = "another"
	w.SetNode(stale, w.now)
	assert.Equal(t, v1alpha1.VerdictServing, w.Verdict())
}

func TestADialOfTheOldPodSaysNothingOfTheNew(t *testing.T) {
	w := newWorld(t, 0)
	w.prepare()
	w.SetReadyPods([]string{"old"}, w.now)
	dial, due := w.Dials.Due(w.clock())
	require.True(t, due)
	w.SetReadyPods([]string{"new"}, w.now)
	w.Dialled(dial, dial.Ports, w.now)
	assert.Empty(t, w.Status(w.clock()).AcceptingPorts)
}
