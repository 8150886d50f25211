// Package alarm lets a pure decision say when it may change with no new input.
package alarm

import (
	"slices"
	"time"
)

// Clock is the time of one decision, and collects the earliest later moment that the decision asked about.
type Clock struct {
	Now time.Time
	// Wake is zero if there is no such moment.
	Wake time.Time
}

// Set asks to be woken at a moment, if it lies ahead.
func (c *Clock) Set(moment time.Time) {
	if moment.After(c.Now) && (c.Wake.IsZero() || moment.Before(c.Wake)) {
		c.Wake = moment
	}
}

// Reached reports whether a moment has come, and if not, asks to be woken then.
func (c *Clock) Reached(moment time.Time) bool {
	c.Set(moment)
	return !c.Now.Before(moment)
}

// Latest returns the last of some moments.
func Latest(moments ...time.Time) time.Time { return slices.MaxFunc(moments, time.Time.Compare) }
