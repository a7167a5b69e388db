package tune

import (
	"context"
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

const (
	// The search is sure once no size promises to improve the score by this share,
	negligibleGain = 0.002
	// and the incumbent's risk of breaking the limit is under this.
	negligibleRisk = 0.02
	// A visit takes at most this many measurements: enough for a median that one straggler cannot move.
	visitRuns = 3
	// On a small budget visits get shorter, to leave room for this many.
	fewestVisits = 10
)

// searchBayes is Bayesian optimisation by constrained expected improvement. It keeps back enough of the budget to
// confirm the incumbent, and stops early when the incumbent is confirmed and nothing is likely to beat it.
func searchBayes(ctx context.Context, s *session) error {
	if err := s.initialDesign(ctx); err != nil {
		return err
	}
	for {
		estimates, err := s.estimates()
		if err != nil {
			return err
		}
		size, more := s.nextSize(estimates)
		if !more {
			return nil
		}
		if err := s.visitAsEpisode(ctx, size, s.visitLength()); err != nil {
			return err
		}
	}
}

func (s *session) visitLength() int {
	return max(1, min(visitRuns, s.options.MaxInvocations/fewestVisits))
}

// initialDesign measures the initial sizes. If none works, it bisects the range for a size that does.
func (s *session) initialDesign(ctx context.Context) error {
	for _, size := range s.initialSizes() {
		if err := s.visitAsEpisode(ctx, size, s.visitLength()); err != nil {
			return err
		}
	}
	for {
		size, more := s.nextBisection()
		if !more {
			return nil
		}
		if err := s.visitAsEpisode(ctx, size, max(failuresToMark, s.visitLength())); err != nil {
			return err
		}
	}
}

// nextBisection is a size that may work, while none is known to.
func (s *session) nextBisection() (memoryMB int, more bool) {
	viableRange := s.viableRange()
	if viableRange.smallestGood > 0 {
		return 0, false
	}
	var open []int
	for _, size := range s.subject.Sizes {
		if viableRange.viability(size) > 0 && s.bySize[size].open() {
			open = append(open, size)
		}
	}
	switch {
	case len(open) == 0:
		return 0, false
	case viableRange.tooLarge < math.MaxInt:
		return open[len(open)/2], true
	default:
		return open[len(open)-1], true
	}
}

func (s *session) nextSize(estimates []estimate) (memoryMB int, more bool) {
	incumbent, found := s.incumbent(estimates, estimate.loss)
	toBeat := incumbent.loss()
	if !found {
		// Any size within the limit is a gain, and a cheap one a little more so.
		toBeat = math.Inf(-1)
		for _, e := range estimates {
			toBeat = max(toBeat, e.logScore+1)
		}
	}
	challenger, most := 0, negligibleGain
	for _, e := range estimates {
		if gain := e.expectedImprovement(toBeat); gain > most && e.memoryMB != incumbent.memoryMB && s.bySize[e.memoryMB].open() {
			challenger, most = e.memoryMB, gain
		}
	}
	// At most a third of a small budget is kept back for the incumbent.
	owed := min(ConfirmingRuns, s.options.MaxInvocations/3) - incumbent.measurements
	sure := challenger == 0 && incumbent.measurements >= ConfirmingRuns && incumbent.risk < negligibleRisk
	// A challenger that could not be confirmed in its turn is not worth a visit.
	mayExplore := s.remaining() > max(owed, 0)+visitRuns
	mayConfirm := found && s.bySize[incumbent.memoryMB].open()
	if challenger > 0 && (!mayConfirm || mayExplore) {
		return challenger, true
	}
	return incumbent.memoryMB, mayConfirm && !sure
}

// expectedImprovement is the acquisition function: the closed form for a normal log score, times the chance that the size is feasible.
func (e estimate) expectedImprovement(toBeat float64) float64 {
	improvement := max(toBeat-e.logScore, 0)
	if e.scoreDeviation > 0 {
		z := (toBeat - e.logScore) / e.scoreDeviation
		improvement = e.scoreDeviation * (z*distuv.UnitNormal.CDF(z) + distuv.UnitNormal.Prob(z))
	}
	// One more visit changes little of what is known about a size that has had many.
	novelty := math.Sqrt(visitRuns / float64(visitRuns+e.measurements))
	return e.viability * (1 - e.risk) * improvement * novelty
}
