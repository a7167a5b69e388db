package service

import (
	"math"

	"github.com/foresail-dev/foresail/internal/scaling/policy"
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
	Cost     requestCost
	Curve    curve
	Incident incident
	Pacer    pacer

	// PodLoad is the rate that takes a pod to utilization 1; CPUBound says that it comes from Cost.
	PodLoad  float64
	CPUBound bool
	Load     float64

	// Last is the previous reading, which teaches the curve once the next shows that the load was steady.
	Last sample
	// Jitter is the usual relative change of utilization between readings.
	Jitter float64
	// LastCPU is the previous utilization; negative if there was none.
	LastCPU float64
}

type sample struct {
	Rate, Utilization, Requests, Bad float64
	// Teaches is false when the reading must not be learned from.
	Teaches bool
}

// Unit implements Model.
func (*Objective) Unit() policy.Unit { return policy.RequestsPerSecond }

// Measure implements Model.
func (m *Objective) Measure(goal Goal, r *Reading) (Estimate, bool) {
	if r.HasRates {
		m.learnCost(r)
	}
	m.LastCPU = -1
	if r.HasCPU {
		m.LastCPU = r.Utilization
	}
	estimate := Estimate{PodLoad: m.PodLoad, Idle: m.Cost.Idle, CPUBound: m.CPUBound}
	if m.Cost.Cost > 0 && !m.Cost.Guessed {
		estimate.LikelyPodLoad = m.Cost.podLoad()
	}
	switch {
	case r.HasRates && m.PodLoad > 0:
		m.learnCurve(goal, r)
		estimate.Load = r.Rate
		// A rate is a mean over its window, so when load has just jumped, CPU shows more of it.
		if fromCPU := m.loadFromCPU(r); r.HasCPU && m.CPUBound && !r.Unsettled && m.jumped(r, fromCPU) {
			estimate.Load = fromCPU
		}
	case !r.HasRates && r.HasCPU && m.CPUBound:
		m.Last.Teaches = false
		estimate.Load = m.loadFromCPU(r)
		estimate.Saturated = r.Saturated
	default:
		return Estimate{}, false
	}
	m.Load = estimate.Load
	if r.HasRates {
		m.Load = r.Rate
	}
	return estimate, true
}

func (m *Objective) loadFromCPU(r *Reading) float64 {
	return max(0, r.Utilization-m.Cost.Idle) / (1 - m.Cost.Idle) * m.PodLoad * r.CPUPods
}

// jumped is true when the rate has risen, and CPU says beyond its noise that the load has risen further.
func (m *Objective) jumped(r *Reading, fromCPU float64) bool {
	noise := max(math.Sqrt(m.Cost.Misfit), readingError) * r.Utilization * m.PodLoad * r.CPUPods
	excess := fromCPU - r.Rate
	return excess > jumpEvidence*noise && excess < 2*(r.Rate-m.Load)
}

func (m *Objective) learnCost(r *Reading) {
	rate := r.Rate / r.RatePods
	utilization := r.Utilization
	if m.LastCPU > 0 {
		// Rates cover two readings of CPU.
		utilization = (utilization + m.LastCPU) / 2
	}
	failing := r.Bad > OverloadedShare*r.Rate
	if r.HasCPU && !r.Unsettled {
		capped := failing || max(m.Cost.predict(rate), utilization) > 0.92*r.Ceiling
		m.Cost.learn(utilization, rate, math.Abs(rate-m.Last.Rate)/2, capped)
	}
	m.Last.Rate = rate
	switch {
	case m.Cost.explains(rate):
		if ratio := m.Cost.podLoad() / m.PodLoad; !m.CPUBound && (ratio > 1.3 || ratio < 1/1.3) {
			m.Curve.doubt(0, 0)
		}
		m.PodLoad, m.CPUBound = m.Cost.podLoad(), true
	case m.CPUBound && m.Cost.Misfit < square(0.25):
		// Too little load to tell, or a release that is being measured.
	default:
		m.CPUBound = false
		m.guessPodLoad(r, rate, failing)
	}
}

// guessPodLoad fixes a unit for a service that CPU does not explain, and doubles it until it fits the curve's grid.
func (m *Objective) guessPodLoad(r *Reading, rate float64, failing bool) {
	const assumedUtilization = 0.25
	guess := rate / assumedUtilization
	if r.HasCPU {
		guess = rate / max(r.Utilization, assumedUtilization)
	}
	if m.PodLoad == 0 {
		m.PodLoad = guess
	} else if !failing && guess > 2*m.PodLoad {
		m.PodLoad *= 2
		m.Last.Teaches = false
		m.Curve.halve()
	}
}

func (m *Objective) learnCurve(goal Goal, r *Reading) {
	now := sample{Rate: m.Last.Rate, Utilization: r.Rate / r.RatePods / m.PodLoad}
	now.Requests, now.Bad = r.Rate*policy.Interval.Seconds(), r.Bad*policy.Interval.Seconds()
	change := math.Abs(now.Utilization-m.Last.Utilization) / max(now.Utilization, m.Last.Utilization, 1e-9)
	steady := change <= max(steadyChange, min(m.Jitter, 4*steadyChange))
	m.Jitter += 0.01 * (change - m.Jitter)

	unexpected := false
	if now.Requests > 0 {
		share := now.Bad / now.Requests
		plausible := 3*(m.Curve.Floor+m.Curve.Fitted.BadShare(1.05*now.Utilization)) + 2*goal.Budget + 3/now.Requests
		unexpected = now.Utilization <= 1.05*m.Curve.Proven && share > plausible
		probing := m.Incident.Phase == Probing
		m.Incident.observe(unexpected, share, r.Elapsed, r.Startup)
		switch {
		case probing && m.Incident.Phase == Easing:
			// Either capacity fell or an outage ended by itself; easing off shows which.
			m.Curve.doubt(0, 0.002)
		case probing && m.Incident.Phase == Independent:
			m.Curve.forgetFailures(share)
		}
	}
	if last := &m.Last; last.Teaches && steady {
		m.Curve.learn(last.Utilization, last.Requests, last.Bad)
	}
	now.Teaches = steady && now.Requests > 0 && !unexpected && !r.Unsettled && !m.failing()
	m.Last = now
}

func (m *Objective) failing() bool {
	return m.Incident.Phase == Probing || m.Incident.Phase == Independent
}

// Charge implements Model.
func (m *Objective) Charge(goal Goal, r *Reading, own, baseline Service) (ownShare, baselineShare float64) {
	terms := m.Terms(goal)
	fromCurve := func(fleet Service) float64 { return terms.Curve.BadShare(m.Load / m.PodLoad / fleet.Pods) }
	measured := r.HasRates && r.Rate > 0
	// What did not come from load befalls a simulated fleet too.
	other := m.Curve.Floor
	if measured && m.failing() {
		other = r.Bad / r.Rate
	}
	shareOf := func(fleet Service) float64 {
		if fleet.Real && measured {
			return r.Bad / r.Rate
		}
		return min(1, other+fromCurve(fleet))
	}
	ownShare, baselineShare = shareOf(own), shareOf(baseline)
	if charged := max(0, ownShare-other); !own.Stuck {
		if m.failing() {
			charged = fromCurve(own)
		}
		requests := m.Load * r.Elapsed.Seconds()
		m.Pacer.charge(spending{
			requests: requests, bad: charged * requests, allowed: terms.Budget * requests, expected: own.Expected * r.Elapsed.Seconds(),
			price: own.priceOf(terms.Price), elapsed: r.Elapsed,
		})
	}
	return ownShare, baselineShare
}

// Terms implements Model.
func (m *Objective) Terms(goal Goal) Terms {
	if m.Curve.Due <= 0 {
		assumed := min(max((goal.Baseline-m.Cost.Idle)/(1-m.Cost.Idle), goal.Baseline/4), 0.95)
		m.Curve.fit(prior{assumed, goal.Budget}, m.CPUBound)
	}
	return Terms{
		Curve: &m.Curve.Fitted, Budget: max(goal.Budget-m.Curve.Floor, leastLoadBudget*goal.Budget),
		BudgetLeft: m.Pacer.left(), Price: m.Pacer.price(), Boost: 1 + m.Incident.Extra, Phase: m.Incident.Phase,
	}
}

// Transplant implements Model.
func (m *Objective) Transplant() { *m = Objective{Pacer: m.Pacer.transplanted()} }
