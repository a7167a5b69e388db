package guard

import (
	"math"

	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/reading"
	"github.com/foresail-dev/foresail/internal/scaling/service"
)

// probeReach is how far towards maxReplicas a probe goes, by ratio. It is over half, since that is set with the peak in mind.
const probeReach = 2.0 / 3

// EarlyOverload keeps a baseline that failed one burst from failing the next, while the policy
// is still learning: under a tight objective, three lost bursts are a week's budget.
type EarlyOverload struct {
	// need is the count that the worst overload needed.
	need int
}

// OverloadInput is what EarlyOverload judges by.
type OverloadInput struct {
	Reading  *reading.Reading
	Estimate service.Estimate
	// Learning is true while the policy acts as its baseline for lack of experience.
	Learning, Saturated bool
	// BadShare is the steered fleet's, and Max is maxReplicas.
	BadShare float64
	Max      int
}

// Apply applies the rule.
func (e *EarlyOverload) Apply(v *Verdict, in OverloadInput) {
	if !in.Learning {
		e.need = 0
		return
	}
	if in.Estimate.Measured && in.Reading.HasRates() && in.BadShare > service.OverloadedShare && in.Saturated {
		e.need = max(e.need, podsFor(in.need()))
	}
	v.raise(e.need, policy.GuardSaturation, "an overload failed requests, so keeping the pods that it needed while still learning")
}

// need is the count that the baseline would give this load. Where a pod's capacity is
// unknown or doubtful, it searches geometrically between the pods that failed and maxReplicas.
func (in OverloadInput) need() float64 {
	probe := in.Reading.RatePods * math.Pow(float64(in.Max)/in.Reading.RatePods, probeReach)
	if in.Estimate.LikelyPodLoad == 0 {
		return probe
	}
	need := in.Estimate.Load / in.Estimate.LikelyPodLoad / in.Reading.BaselineUtilization()
	if in.Estimate.CPUBound {
		return need
	}
	return min(need, probe)
}
