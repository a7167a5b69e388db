package guard

import (
	"math"

	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/reading"
	"github.com/foresail-dev/foresail/internal/scaling/service"
)

const (
	// hardGrowth multiplies a fleet that stays saturated, since how much load it hides is unknown.
	hardGrowth = 1.5
	// saturatedReadings in a row are more than a blip; after twice as many, the baseline's answer is the least.
	saturatedReadings = 2
	// hotReadings in a row are more than noise, even when the requests say that there is room.
	hotReadings = 12
	// cpuNoise is how far a reading may stray from what the requests explain, as a share of the ceiling.
	cpuNoise = 0.1
)

// Saturation grows a fleet that stays at its limit.
type Saturation struct {
	// streak counts the readings in a row at the limit.
	streak int
}

// SaturationInput is what Saturation judges by. Curve is read only if Estimate is measured.
type SaturationInput struct {
	Reading  *reading.Reading
	Estimate service.Estimate
	Curve    policy.Curve
	// Current and Ready describe the steered fleet, which is Simulated in Shadow.
	Current, Ready, Baseline int
	Simulated, Paused        bool
}

// Sustained is true when the fleet has been at its limit for more than a blip.
func (s *Saturation) Sustained() bool { return s.streak >= saturatedReadings }

// Apply applies the rule.
func (s *Saturation) Apply(v *Verdict, in SaturationInput) {
	r, estimate := in.Reading, in.Estimate
	if !estimate.Measured && !r.HasCPU() {
		return
	}
	// A simulated fleet with more pods than the real one is not saturated because that is.
	cpuFull := r.Saturated && !r.Warming && (!in.Simulated || float64(in.Ready) <= r.CPUPods)
	overloaded := estimate.Measured && estimate.CPUBound && estimate.Pods() > float64(in.Ready) && in.Curve.BadShare(1) > 0.5
	s.streak++
	if !cpuFull && !overloaded {
		s.streak = 0
	}
	if !s.Sustained() || in.Paused {
		return
	}
	if overloaded {
		v.raise(podsFor(estimate.Pods()), policy.GuardSaturation, "the pods are overloaded")
	}
	// Request rates show the whole load, unless the pods only count what they can serve: then nothing seems to be needed.
	hidden := cpuFull && (!r.HasRates() || float64(in.Current) <= r.CPUPods)
	if hidden && (!onlyHot(r, estimate) || s.streak >= hotReadings) {
		floor := podsFor(hardGrowth * r.CPUPods)
		if s.streak > 2*saturatedReadings {
			floor = max(floor, in.Baseline)
		}
		v.raise(floor, policy.GuardSaturation, "the pods are saturated, which hides how much load there is")
	}
}

// onlyHot is true when CPU reads as saturated, but the requests show busy pods with room left and few failures.
func onlyHot(r *reading.Reading, estimate service.Estimate) bool {
	if !estimate.Measured || !r.HasRates() || !estimate.CPUBound || r.Bad > service.OverloadedShare*r.Rate {
		return false
	}
	explained := estimate.Idle + (1-estimate.Idle)*estimate.Pods()/r.RatePods
	return explained < reading.SaturatedShare*r.Ceiling && r.Utilization-explained < cpuNoise*r.Ceiling
}

func podsFor(load float64) int { return int(math.Ceil(min(load, reading.MostReplicas))) }
