package service

import (
	"math"

	"github.com/foresail-dev/foresail/internal/scaling/budget"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/reading"
)

const (
	// leastLoadBudget is the share of the budget that load may spend even if other failures use it all.
	leastLoadBudget = 0.25
	// steadyChange is the relative change of utilization up to which a reading always teaches the curve.
	steadyChange = 0.06
	// jumpEvidence is how many errors of a CPU reading it must exceed the rate by to be believed instead.
	jumpEvidence = 3
	// OverloadedShare of requests failing means that some were not served, so CPU understates their cost.
	OverloadedShare = 0.25
)

// Objective models a service whose requests are counted. Load is in requests a second.
type Objective struct {
	cost     requestCost
	curve    curve
	incident incident
	pacer    budget.Pacer

	// podLoad is the rate that takes a pod to utilization 1; cpuBound says that it comes from cost.
	podLoad  float64
	cpuBound bool
	load     float64

	// last is the previous reading, which teaches the curve once the next shows that the load was steady.
	last sample
	// jitter is the usual relative change of utilization between readings.
	jitter float64
	// lastCPU is the previous utilization; negative if there was none.
	lastCPU float64
}

type sample struct {
	rate, utilization, requests, bad float64
	// teaches is false when the reading must not be learned from.
	teaches bool
}

// Unit implements Model.
func (*Objective) Unit() policy.Unit { return policy.RequestsPerSecond }

// Measure implements Model.
func (m *Objective) Measure(goal Goal, r *reading.Reading) Estimate {
	if r.HasRates() {
		m.learnCost(r)
	}
	m.lastCPU = -1
	if r.HasCPU() {
		m.lastCPU = r.Utilization
	}
	estimate := Estimate{Measured: true, PodLoad: m.podLoad, Idle: m.cost.idle, CPUBound: m.cpuBound}
	if m.cost.cost > 0 && !m.cost.guessed {
		estimate.LikelyPodLoad = m.cost.podLoad()
	}
	switch {
	case r.HasRates() && m.podLoad > 0:
		m.learnCurve(goal, r)
		estimate.Load = r.Rate
		// A rate is a mean over its window, so when load has just jumped, CPU shows more of it.
		fromCPU := m.loadFromCPU(r)
		if r.HasCPU() && m.cpuBound && !r.Unsettled() && m.jumped(r, fromCPU) {
			estimate.Load = fromCPU
		}
	case !r.HasRates() && r.HasCPU() && m.cpuBound:
		m.last.teaches = false
		estimate.Load = m.loadFromCPU(r)
	default:
		return Estimate{}
	}
	m.load = estimate.Load
	if r.HasRates() {
		m.load = r.Rate
	}
	return estimate
}

func (m *Objective) loadFromCPU(r *reading.Reading) float64 {
	return max(0, r.Utilization-m.cost.idle) / (1 - m.cost.idle) * m.podLoad * r.CPUPods
}

// jumped is true when the rate has risen, and CPU says beyond its noise that the load has risen further.
func (m *Objective) jumped(r *reading.Reading, fromCPU float64) bool {
	noise := max(math.Sqrt(m.cost.misfit), readingError) * r.Utilization * m.podLoad * r.CPUPods
	excess := fromCPU - r.Rate
	return excess > jumpEvidence*noise && excess < 2*(r.Rate-m.load)
}

func (m *Objective) learnCost(r *reading.Reading) {
	rate := r.Rate / r.RatePods
	utilization := r.Utilization
	if m.lastCPU > 0 {
		// Rates cover two readings of CPU.
		utilization = (utilization + m.lastCPU) / 2
	}
	failing := r.Bad > OverloadedShare*r.Rate
	if r.HasCPU() && !r.Unsettled() {
		capped := failing || max(m.cost.predict(rate), utilization) > 0.92*r.Ceiling
		m.cost.learn(utilization, rate, math.Abs(rate-m.last.rate)/2, capped)
	}
	m.last.rate = rate
	switch {
	case m.cost.explains(rate):
		ratio := m.cost.podLoad() / m.podLoad
		if !m.cpuBound && (ratio > 1.3 || ratio < 1/1.3) {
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
	guess := rate / assumedUtilization
	if r.HasCPU() {
		guess = rate / max(r.Utilization, assumedUtilization)
	}
	if m.podLoad == 0 {
		m.podLoad = guess
	} else if !failing && guess > 2*m.podLoad {
		m.podLoad *= 2
		m.last.teaches = false
		m.curve.halve()
	}
}

func (m *Objective) learnCurve(goal Goal, r *reading.Reading) {
	now := sample{rate: m.last.rate, utilization: r.Rate / r.RatePods / m.podLoad}
	now.requests, now.bad = r.Rate*policy.Interval.Seconds(), r.Bad*policy.Interval.Seconds()
	change := math.Abs(now.utilization-m.last.utilization) / max(now.utilization, m.last.utilization, 1e-9)
	steady := change <= max(steadyChange, min(m.jitter, 4*steadyChange))
	m.jitter += 0.01 * (change - m.jitter)

	unexpected := false
	if now.requests > 0 {
		share := now.bad / now.requests
		plausible := 3*(m.curve.floor+m.curve.fitted.BadShare(1.05*now.utilization)) + 2*goal.Budget + 3/now.requests
		unexpected = now.utilization <= 1.05*m.curve.proven && share > plausible
		probing := m.incident.phase == Probing
		m.incident.observe(unexpected, share, r.Elapsed, r.Startup)
		switch {
		case probing && m.incident.phase == Easing:
			// Either capacity fell or an outage ended by itself; easing off shows which.
			m.curve.discount(0, 0.002)
		case probing && m.incident.phase == Independent:
			m.curve.forgetFailures(share)
		}
	}
	if m.last.teaches && steady {
		m.curve.learn(m.last.utilization, m.last.requests, m.last.bad)
	}
	now.teaches = steady && now.requests > 0 && !unexpected && !r.Unsettled() && !m.incident.failing()
	m.last = now
}

// Charge implements Model.
func (m *Objective) Charge(goal Goal, r *reading.Reading, own, baseline Fleet) (ownShare, baselineShare float64) {
	terms := m.Terms(goal)
	fromCurve := func(fleet Fleet) float64 { return terms.Curve.BadShare(m.load / m.podLoad / fleet.Pods) }
	measured := r.HasRates() && r.Rate > 0
	// What did not come from load befalls a simulated fleet too.
	other := m.curve.floor
	if measured && m.incident.failing() {
		other = r.Bad / r.Rate
	}
	shareOf := func(fleet Fleet) float64 {
		if fleet.Real && measured {
			return r.Bad / r.Rate
		}
		return min(1, other+fromCurve(fleet))
	}
	ownShare, baselineShare = shareOf(own), shareOf(baseline)
	if !own.Stuck {
		charged := max(0, ownShare-other)
		if m.incident.failing() {
			charged = fromCurve(own)
		}
		requests := m.load * r.Elapsed.Seconds()
		m.pacer.Charge(budget.Spending{
			Requests: requests, Bad: charged * requests, Allowed: terms.Budget * requests, Expected: own.Expected * r.Elapsed.Seconds(),
			Price: own.priceOf(terms.Price), Elapsed: r.Elapsed,
		})
	}
	return ownShare, baselineShare
}

// Terms implements Model.
func (m *Objective) Terms(goal Goal) Terms {
	if m.curve.due <= 0 {
		assumed := min(max((goal.Baseline-m.cost.idle)/(1-m.cost.idle), goal.Baseline/4), 0.95)
		m.curve.fit(prior{assumed, goal.Budget}, m.cpuBound)
	}
	return Terms{
		Curve: &m.curve.fitted, Budget: max(goal.Budget-m.curve.floor, leastLoadBudget*goal.Budget),
		BudgetLeft: m.pacer.Left(), Price: m.pacer.Price(), Boost: 1 + m.incident.extra, Phase: m.incident.phase,
	}
}

// Forget implements Model.
func (m *Objective) Forget() {
	*m = Objective{pacer: m.pacer}
	m.pacer.Forget()
}

// FailsWithoutLoad implements Model.
func (m *Objective) FailsWithoutLoad(share float64) bool {
	return m.incident.phase == Independent || m.curve.floor > share
}
