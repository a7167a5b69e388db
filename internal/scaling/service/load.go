package service

import (
	"math"
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/reading"
)

const (
	// The rates are doubted when they and CPU differ by doubtRatio, until that has lasted longestDoubt.
	doubtRatio, longestDoubt = 2.5, 10 * time.Minute
	// failingShare of requests failing shows that CPU may understate the load.
	failingShare = 0.02
	// busyUtilization is the least CPU that can contradict a low rate.
	busyUtilization = 0.05
	// cpuEvidence is how many errors of a CPU reading it must differ from the rate by to correct it.
	cpuEvidence = 3
)

// retriedShare of failed requests is taken to come back, and so to be counted again in the rate.
const retriedShare = 0.3

func (m *Objective) loadFromCPU(r *reading.Reading) float64 {
	return max(0, r.Utilization-m.cost.idle) / (1 - m.cost.idle) * m.podLoad * r.CPUPods
}

// doubts is true when nothing confirms the rates. If they and CPU stay apart, it is the cost of a request that has changed.
func (m *Objective) doubts(r *reading.Reading) bool {
	if !m.contradicted(r) {
		m.doubted = 0
		return false
	}
	// Coarse history must not make one false reading seem to last.
	m.doubted += min(r.Elapsed, time.Minute)
	if m.doubted < longestDoubt || r.Rate == 0 {
		return true
	}
	m.doubted, m.cost, m.cpuBound, m.podLoad = 0, requestCost{}, false, 0
	m.curve.discount(0, 0)
	return false
}

func (m *Objective) contradicted(r *reading.Reading) bool {
	if m.podLoad == 0 || r.Bad > OverloadedShare*r.Rate {
		return false
	}
	utilization := r.Rate / r.RatePods / m.podLoad
	if r.CPU == reading.Missing || !m.cpuBound {
		return utilization > doubtRatio*max(1, m.curve.seen) && r.Utilization < reading.SaturatedShare*r.Ceiling
	}
	fromCPU := m.loadFromCPU(r)
	if r.Rate > doubtRatio*fromCPU {
		// So many requests would have saturated the pods and failed.
		return utilization > max(1, m.curve.seen) && r.Utilization < reading.SaturatedShare*r.Ceiling
	}
	// CPU trails a real fall in traffic, and leads a real rise.
	lately := m.rates.last(r.Now, r.CPUAge+r.CPUWindow+policy.Interval)
	believed := m.doubted == 0 && (r.Rate > lately.low || fromCPU < doubtRatio*lately.high)
	return fromCPU > doubtRatio*r.Rate && r.Utilization > m.cost.idle+busyUtilization && !r.Unsettled() && !believed
}

// presentLoad corrects the rate, which is a mean over its window, by CPU where that is the fresher signal.
// The correction is shrunk by CPU's noise (the non-negative garrote), and goes no further than the rate's own movement allows.
func (m *Objective) presentLoad(r *reading.Reading) float64 {
	fresher := r.CPUAge+r.CPUWindow/2 < r.RatesAge+r.RatesWindow/2
	if r.CPU == reading.Missing || !fresher || !m.cpuBound || r.Unsettled() || m.disruptions.rolling {
		return r.Rate
	}
	noise := cpuEvidence * max(math.Sqrt(m.cost.misfit), 0.03) * r.Utilization * m.podLoad * r.CPUPods
	excess := m.loadFromCPU(r) - r.Rate
	if math.Abs(excess) <= noise || (excess < 0 && r.Bad > failingShare*r.Rate) {
		return r.Rate
	}
	excess -= noise * noise / excess
	lately, steps := m.rates.last(r.Now, r.RatesWindow), float64(r.RatesWindow)/float64(policy.Interval)
	return r.Rate + min(max(excess, steps*(r.Rate-lately.high)), steps*(r.Rate-lately.low))
}

// demand leaves the likely retries out of a load. Pods that were overloaded met at least what they could carry.
func (m *Objective) demand(r *reading.Reading, load float64) float64 {
	if r.Bad == 0 || m.incident.failing() {
		return load
	}
	overload := 1.1 * r.RatePods * m.podLoad * m.curve.planned.Limit(0.5)
	return max(load*(1-retriedShare*r.Bad/r.Rate), min(load, overload))
}

// strain is how many times busier the pods are than their requests explain; 0 if CPU cannot tell.
func (m *Objective) strain(r *reading.Reading) float64 {
	rate := m.rates.last(r.Now, r.CPUAge+r.CPUWindow).high
	if !r.HasCPU() || !m.cpuBound || rate == 0 {
		return 0
	}
	// A rate that has just risen is a mean of a load that has risen further.
	rise := r.Rate - m.rates.last(r.Now, policy.Interval+time.Second).low
	rate += rise * float64(r.RatesWindow) / float64(policy.Interval)
	strain := m.loadFromCPU(r) / rate
	if r.Bad > failingShare*r.Rate {
		// CPU stops at its ceiling, and may leave out cold pods. The curve says how busy pods are when so many fail.
		strain = max(strain, m.curve.fitted.Limit(r.Bad/r.Rate/2)*m.podLoad*r.RatePods/rate)
	}
	return strain
}

func (m *Objective) learnCost(r *reading.Reading) {
	failing := r.Bad > OverloadedShare*r.Rate
	if r.HasCPU() && !r.Unsettled() && !m.disruptions.rolling {
		// The signal with the shorter window is averaged over the other's.
		pods := r.RatePods
		if r.CPUWindow > r.RatesWindow {
			pods = r.CPUPods
		}
		utilization := m.work.last(r.Now, r.RatesWindow).mean / pods
		rate := m.rates.last(r.Now, r.CPUWindow-r.RatesWindow+policy.Interval).mean / pods
		lately := m.rates.last(r.Now, r.CPUWindow+time.Second)
		capped := failing || max(m.cost.predict(rate), utilization) > 0.92*r.Ceiling
		m.cost.learn(utilization, rate, (lately.high-lately.low)/pods/2, capped)
	}
	rate := r.Rate / r.RatePods
	switch {
	case m.cost.explains(rate):
		if ratio := m.cost.podLoad() / m.podLoad; !m.cpuBound && (ratio > 1.3 || ratio < 1/1.3) {
			m.curve.discount(0, 0)
		}
		m.podLoad, m.cpuBound = m.cost.podLoad(), true
	case m.cpuBound && m.cost.misfit < square(0.25):
		// Too little load to tell, or a release that is being measured.
	default:
		m.cpuBound = false
		m.guessPodLoad(r, rate, failing)
	}
}

// guessPodLoad fixes a unit for a service that CPU does not explain, and doubles it until it fits the curve's grid.
func (m *Objective) guessPodLoad(r *reading.Reading, rate float64, failing bool) {
	const assumedUtilization = 0.25
	guess := rate / max(r.Utilization, assumedUtilization)
	if m.podLoad == 0 {
		m.podLoad = guess
	} else if !failing && guess > 2*m.podLoad {
		m.podLoad *= 2
		m.last.teaches = false
		m.curve.shift(0.5)
	}
}
