package controller

import (
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/policy"
)

const (
	// valueLife outlasts a fail-over, which takes up to 30 s after a value that may be 15 s old.
	valueLife = time.Minute
	// shortestValueLife and shortestTick keep a fast clock from outrunning the API server.
	shortestValueLife = 5 * time.Second
	shortestTick      = 100 * time.Millisecond
	// requestTimeout bounds one exchange with the API server, so that a dead connection holds nothing up for long.
	requestTimeout = 10 * time.Second
)

// clock relates wall time to the policies' time, which runs scale times faster and equals it at epoch.
type clock struct {
	scale float64
	epoch time.Time
}

// interval is the wall time between a policy's decisions.
func (c clock) interval() time.Duration { return c.wallSpan(policy.Interval) }

// tick is the wall time between looks at the snapshot, and at changed policies.
func (c clock) tick() time.Duration { return max(c.wallSpan(time.Second), shortestTick) }

// life is the wall time for which a value is served.
func (c clock) life() time.Duration { return max(c.wallSpan(valueLife), shortestValueLife) }

func (c clock) wallSpan(span time.Duration) time.Duration {
	return time.Duration(float64(span) / c.scale)
}

func (c clock) policySpan(span time.Duration) time.Duration {
	return time.Duration(float64(span) * c.scale)
}

// policyTime has no monotonic reading, so that it means the same after a checkpoint.
func (c clock) policyTime(wall time.Time) time.Time {
	if c.scale == 1 || wall.IsZero() {
		return wall.Round(0)
	}
	return c.epoch.Add(c.policySpan(wall.Sub(c.epoch)))
}

func (c clock) wallTime(at time.Time) time.Time {
	if c.scale == 1 {
		return at
	}
	return c.epoch.Add(c.wallSpan(at.Sub(c.epoch)))
}

// rescale moves an observation from wall time to the policies' time.
func (c clock) rescale(observed *policy.Observation) {
	observed.Time, observed.CPUTime, observed.RatesTime = c.policyTime(observed.Time), c.policyTime(observed.CPUTime), c.policyTime(observed.RatesTime)
	observed.StartupSeconds *= c.scale
}
