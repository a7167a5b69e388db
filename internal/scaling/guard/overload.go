package guard

import (
	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/reading"
	"github.com/foresail-dev/foresail/internal/scaling/service"
)

// A probe for a pod's capacity multiplies the pods that failed by probeRatio, or adds probePods if that is more.
const probeRatio, probePods = 3, 20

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
	// BadShare is the steered fleet's.
	BadShare float64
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

// need is the count that the baseline would give this load. Where a pod's capacity is unknown or doubtful, it is a probe.
func (in OverloadInput) need() float64 {
	probe := max(probeRatio*in.Reading.RatePods, in.Reading.RatePods+probePods)
	if in.Estimate.LikelyPodLoad == 0 {
		return probe
	}
	need := in.Estimate.Load / in.Estimate.LikelyPodLoad / in.Reading.BaselineUtilization()
	if in.Estimate.CPUBound {
		return need
	}
	return min(need, probe)
}
