package engine

import (
	"math"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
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
	// probeReach is how far towards maxReplicas a probe goes, by ratio. It is over half, since that is set with the peak in mind.
	probeReach = 2.0 / 3
)

func growOnSaturation(e *Engine, m *moment, v *verdict) {
	if !m.measured && !m.HasCPU {
		return
	}
	served := m.CPUPods
	// A simulated fleet with more pods than the real one is not saturated because that is.
	cpuFull := m.Saturated && !m.observed.Warming && (m.mode == v1alpha1.Live || float64(m.steered.ready) <= served)
	overloaded := m.measured && m.estimate.CPUBound && m.loadInPods() > float64(m.steered.ready) && m.terms.Curve.BadShare(1) > 0.5
	if e.Steering.Saturated++; !cpuFull && !overloaded {
		e.Steering.Saturated = 0
	}
	if e.Steering.Saturated < saturatedReadings || e.settings.Paused {
		return
	}
	if overloaded {
		v.raise(podsFor(m.loadInPods()), policy.GuardSaturation, "the pods are overloaded")
	}
	// Request rates show the whole load, unless the pods only count what they can serve: then nothing seems to be needed.
	hidden := cpuFull && (!m.HasRates || float64(m.steered.replicas) <= served)
	if hidden && (!m.onlyHot() || e.Steering.Saturated >= hotReadings) {
		floor := podsFor(hardGrowth * served)
		if e.Steering.Saturated > 2*saturatedReadings {
			floor = max(floor, m.baseline)
		}
		v.raise(floor, policy.GuardSaturation, "the pods are saturated, which hides how much load there is")
	}
}

// holdAfterEarlyOverload keeps a baseline that failed one burst from failing the next:
// under a tight objective, three lost bursts are a week's budget.
func holdAfterEarlyOverload(e *Engine, m *moment, v *verdict) {
	if e.Learned >= enoughEvidence || e.settings.Paused {
		e.Steering.EarlyNeed = 0
		return
	}
	if m.measured && m.HasRates && m.situation.BadShare > service.OverloadedShare && e.Steering.Saturated >= saturatedReadings {
		e.Steering.EarlyNeed = max(e.Steering.EarlyNeed, podsFor(m.overloadNeed(e.settings.Rules.Max)))
	}
	v.raise(e.Steering.EarlyNeed, policy.GuardSaturation, "an overload failed requests, so keeping the pods that it needed while still learning")
}

// overloadNeed is the count that the baseline would give this load. Where a pod's capacity is
// unknown or doubtful, it searches between the pods that failed and maxReplicas.
func (m *moment) overloadNeed(highest int) float64 {
	probe := m.RatePods * math.Pow(float64(highest)/m.RatePods, probeReach)
	if m.estimate.LikelyPodLoad == 0 {
		return probe
	}
	need := m.estimate.Load / m.estimate.LikelyPodLoad / m.baselineUtilization()
	if m.estimate.CPUBound {
		return need
	}
	return min(need, probe)
}

// onlyHot is true when CPU reads as saturated, but the requests show busy pods with room left and few failures.
func (m *moment) onlyHot() bool {
	if !m.measured || !m.HasRates || !m.estimate.CPUBound || m.Bad > service.OverloadedShare*m.Rate {
		return false
	}
	idle := m.estimate.Idle
	explained := idle + (1-idle)*m.loadInPods()/m.RatePods
	return explained < saturatedShare*m.Ceiling && m.Utilization-explained < cpuNoise*m.Ceiling
}

func podsFor(load float64) int { return int(math.Ceil(min(load, mostReplicas))) }
