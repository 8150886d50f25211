package background

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
)

// office is a Runner whose calls end only when the test says so.
type office struct {
	Runner
	clock    *clocktesting.FakePassiveClock
	underWay []func()
	wakeUps  int
	validFor time.Duration
}

func newOffice() *office {
	o := &office{clock: clocktesting.NewFakePassiveClock(time.Unix(1000, 0))}
	o.Clock, o.Answered = o.clock, func() { o.wakeUps++ }
	o.Spawn = func(call func()) { o.underWay = append(o.underWay, call) }
	return o
}

func (o *office) ask(questions ...model.Question) time.Time {
	return o.Ask(questions, func(q model.Question) model.Answer { return model.Answer{Message: q.ID, ValidFor: o.validFor} })
}

func (o *office) finish() {
	for _, call := range o.underWay {
		call()
	}
	o.underWay = nil
}

var register, deregister = model.Question{ID: "register", Lane: "node"}, model.Question{ID: "deregister", Lane: "node"}

func TestAQuestionIsPutOnceAndItsAnswerWakesTheLoop(t *testing.T) {
	o := newOffice()
	o.ask(register)
	o.ask(register)
	require.Len(t, o.underWay, 1)
	assert.Empty(t, o.Answers())

	o.finish()
	assert.Equal(t, 1, o.wakeUps)
	assert.Zero(t, o.ask(register))
	assert.Empty(t, o.underWay)
	assert.Equal(t, "register", o.Answers()["register"].Message)
}

func TestAnExpiredAnswerStandsWhileTheQuestionIsPutAgain(t *testing.T) {
	o := newOffice()
	o.validFor = time.Minute
	o.ask(register)
	o.finish()
	next := o.ask(register)
	assert.Equal(t, o.clock.Now().Add(time.Minute), next)
	assert.Empty(t, o.underWay)

	o.clock.SetTime(next)
	o.ask(register)
	assert.Len(t, o.underWay, 1)
	assert.Contains(t, o.Answers(), "register")
}

func TestACallNeverOvertakesAnEarlierOneInItsLane(t *testing.T) {
	o := newOffice()
	o.ask(register)
	o.ask(deregister)
	require.Len(t, o.underWay, 1)

	o.finish()
	assert.Empty(t, o.Answers(), "nobody wants that answer any more")
	assert.Equal(t, 1, o.wakeUps, "but the lane is free")
	o.ask(deregister)
	o.finish()
	assert.Contains(t, o.Answers(), "deregister")
}

func TestAQuestionThatWasClosedIsPutAfresh(t *testing.T) {
	o := newOffice()
	o.ask(register)
	o.finish()
	o.ask()
	assert.Empty(t, o.Answers())
	o.ask(register)
	assert.Len(t, o.underWay, 1)
}

func TestCallsAreBoundedAndEveryQuestionGetsItsTurn(t *testing.T) {
	questions := make([]model.Question, 3*maxUnderWay)
	for i := range questions {
		questions[i] = model.Question{ID: strconv.Itoa(i), Lane: strconv.Itoa(i)}
	}
	o := newOffice()
	o.validFor = time.Second
	for range 3 {
		o.ask(questions...)
		require.Len(t, o.underWay, maxUnderWay)
		o.finish()
		o.clock.SetTime(o.clock.Now().Add(o.validFor)) // The first ones are due again before the rest have begun.
	}
	assert.Equal(t, len(questions), len(o.Answers()))
}
