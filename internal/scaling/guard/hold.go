package guard

import (
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/policy"
)

// shortestHold lets a few readings arrive even where the baseline has no scale-down window.
const shortestHold = time.Minute

// Start forbids a scale-down for a while after a start or a handover, when the recent peaks are unknown.
type Start struct {
	// until is in Unix milliseconds.
	until int64
}

// Begin starts a hold as long as the baseline's scale-down window.
func (s *Start) Begin(now time.Time, window time.Duration) {
	s.until = now.Add(max(window, shortestHold)).UnixMilli()
}

// Holds is true until the hold ends.
func (s *Start) Holds(now time.Time) bool { return now.UnixMilli() < s.until }

// Apply applies the rule.
func (s *Start) Apply(v *Verdict, now time.Time, current int) {
	if s.Holds(now) {
		v.raise(current, policy.GuardStart, "no scale-down just after a start or a handover")
	}
}

// Rollout keeps the count from before a rollout until it ends.
type Rollout struct{ settled int }

// Settle notes a count that includes no surge pods.
func (r *Rollout) Settle(replicas int) { r.settled = replicas }

// WithoutSurge is the count to steer from in a rollout, given the last value.
// The HPA writes surge pods back into the count, and steering from that would ratchet it up.
func (r *Rollout) WithoutSurge(replicas, published int) int {
	return min(replicas, max(r.settled, published))
}

// Apply applies the rule.
func (r *Rollout) Apply(v *Verdict, rollingOut bool) {
	if rollingOut {
		v.raise(r.settled, policy.GuardRollout, "no scale-down in a rollout")
	}
}
