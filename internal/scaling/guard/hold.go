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
