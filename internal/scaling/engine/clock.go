package engine

import (
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/policy"
)

// longestStep is the longest time between observations that is not a gap in the record.
const longestStep = 330 * time.Second

// clock turns observations' times into a time that never goes back. Both are in Unix milliseconds.
type clock struct {
	Started     bool
	Now, Offset int64
}

// tick is how time moved between two observations.
type tick struct {
	now time.Time
	// elapsed is the time that the observation stands for.
	elapsed time.Duration
	// broken is true at the start, after a gap, and when the clock has stepped back.
	broken bool
	// repeated is true when no time has passed.
	repeated bool
}

func (c *clock) advance(wall time.Time) tick {
	step := wall.UnixMilli() + c.Offset - c.Now
	moved := tick{elapsed: policy.Interval, broken: true}
	switch {
	case !c.Started || step > longestStep.Milliseconds():
	case step < 0:
		// Real time went on, so the learned periods stay in phase if the step is undone.
		c.Offset += policy.Interval.Milliseconds() - step
	default:
		moved = tick{elapsed: time.Duration(step) * time.Millisecond, repeated: step == 0}
	}
	c.Started, c.Now = true, wall.UnixMilli()+c.Offset
	moved.now = time.UnixMilli(c.Now).UTC()
	return moved
}
