package tune

const (
	// breachPenalty prices the risk of breaking the limit: each 1% of risk is worth this many % of the score.
	breachPenalty = 0.5
	// A size with more risk than this is believed to break the limit.
	tolerableRisk = 0.5
	// ConfirmingRuns is the fewest runs of which one lies beyond the 95th percentile.
	ConfirmingRuns = 20
	// A size with next to no runs of its own counts as this much dearer.
	unconfirmedPenalty = 0.04
)

// loss is what a choice minimises. Where a margin of safety is cheap it buys one.
func (e estimate) loss() float64 { return e.logScore + breachPenalty*e.risk }

// incumbent is the measured size with the least loss, among those that are believed to meet the goal.
func (s *session) incumbent(estimates []estimate, loss func(estimate) float64) (best estimate, found bool) {
	for _, e := range estimates {
		if e.measurements == 0 || e.risk > tolerableRisk || found && loss(e) >= loss(best) {
			continue
		}
		if !s.options.Goal.exceeded(s.measuredP95(e.memoryMB)) {
			best, found = e, true
		}
	}
	return best, found
}

// choose is the size to recommend. A size that had a few lucky runs must be clearly better than one that was confirmed.
func (s *session) choose(estimates []estimate) (estimate, bool) {
	return s.incumbent(estimates, func(e estimate) float64 {
		return e.loss() + unconfirmedPenalty*float64(max(ConfirmingRuns-e.measurements, 0))/ConfirmingRuns
	})
}
