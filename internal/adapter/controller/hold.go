package controller

import (
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/settings"
)

// shortestHold lets a few readings arrive even where the baseline has no scale-down window.
const shortestHold = time.Minute

// hold forbids a scale-down for a while after an engine takes over. A checkpoint can be ten minutes old,
// so the engine does not know the recent peaks that its predecessor was keeping pods for.
type hold struct {
	// since is zero until the first value after a take-over.
	since time.Time
	count int
}

// floor is the least that may be served; 0 once the hold is over.
func (h *hold) floor(observed *policy.Observation, settings *settings.Settings) int {
	if h.since.IsZero() || observed.Time.Before(h.since) {
		h.since, h.count = observed.Time, observed.Replicas
	}
	if h.count == 0 || observed.Time.Sub(h.since) >= max(shortestHold, settings.BaselineRules.Down.Window) {
		h.count = 0
		return 0
	}
	// In a rollout the HPA writes surge pods back into the count, and a floor that followed it would ratchet.
	if !observed.Rollout || observed.Replicas < h.count {
		h.count = observed.Replicas
	}
	return min(h.count, settings.Rules.Max)
}
