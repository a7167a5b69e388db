package service

import (
	"math"

	"github.com/foresail-dev/foresail/internal/scaling/budget"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/reading"
)

// cliffCount is how many places are assumed for the utilization at which a pod fails every request.
const cliffCount = 4

const (
	// The nearest cliff is nearestCliff times the baseline's target, and the furthest is a full pod.
	nearestCliff = 1.4
	// Failures grow e-fold with each 1/steepness of the way to a cliff.
	steepness = 20.0
	// riskShare of the baseline's risk is allowed, since one overload more or less is chance.
	riskShare = 0.83
	// negligibleRisk is always allowed: far from a cliff, a cautious baseline runs next to none.
	negligibleRisk = 3e-5
	// priceShare makes the price the mean of the cliffs' prices.
	priceShare = 1.0 / cliffCount
)

const (
	// worstOverload is the most load that may meet saturated pods, however badly the baseline does.
	worstOverload = 0.04
	// A saturated reading is only a lower bound. Risk is charged as if the load were hiddenLoad times that, but
	// only plannedLoad times is planned for: a safety rule grows a fleet that stays saturated.
	hiddenLoad, plannedLoad = 1.5, 1.2
)

// queueCurve is the tail of a queue's wait, for a cliff at utilization 1.
var queueCurve = func() (table Table) {
	for i := range table {
		table[i] = float32(math.Exp(-steepness * max(0, 1-utilizationAt(i))))
	}
	return table
}()

// CPUOnly models a service of which only CPU is known. Load is in cores. Nothing shows where its pods fail,
// so the budget is the baseline's risk of overload for each of a range of cliffs.
type CPUOnly struct {
	idle   idleCost
	pacers [cliffCount]budget.Pacer
	// load is the latest, in full pods.
	load float64
	// overload and volume are running sums of the baseline's load at risk of the furthest cliff, and of all load.
	overload, volume float64

	// curves are those of cliffs, and mixed is their mean, weighted by their prices.
	cliffs [cliffCount]float64
	curves [cliffCount]Table
	mixed  Table
}

// Unit implements Model.
func (*CPUOnly) Unit() policy.Unit { return policy.Cores }

// Measure implements Model.
func (m *CPUOnly) Measure(goal Goal, r *reading.Reading) Estimate {
	if !r.HasCPU() {
		return Estimate{Idle: m.idle.estimate()}
	}
	if r.Unsettled() || r.Saturated {
		m.idle.skip()
	} else {
		m.idle.learn(r.Utilization, r.CPUPods)
	}
	idle := m.idle.estimate()
	m.load = max(0, r.Utilization-idle) / (1 - idle) * r.CPUPods
	planned := m.load
	if r.Saturated {
		m.load, planned = hiddenLoad*m.load, plannedLoad*m.load
	}
	furthest := r.KnownCeiling()
	if math.IsInf(r.Ceiling, 1) {
		furthest = max(furthest, nearestCliff*goal.Baseline)
	}
	m.placeCliffs(goal.Baseline, furthest)
	podLoad := (1 - idle) * r.FullCores
	return Estimate{Measured: true, Load: planned * podLoad, Demand: planned * podLoad, PodLoad: podLoad, Idle: idle, CPUBound: true}
}

// placeCliffs spaces the cliffs geometrically.
func (m *CPUOnly) placeCliffs(baseline, furthest float64) {
	nearest := min(nearestCliff*baseline, furthest)
	if m.cliffs[0] == nearest && m.cliffs[cliffCount-1] == furthest {
		return
	}
	for i := range m.cliffs {
		m.cliffs[i] = nearest * math.Pow(furthest/nearest, float64(i)/(cliffCount-1))
		for bin := range m.curves[i] {
			m.curves[i][bin] = float32(queueCurve.BadShare(utilizationAt(bin) / m.cliffs[i]))
		}
	}
	m.cliffs[cliffCount-1] = furthest
}

// Charge implements Model.
func (m *CPUOnly) Charge(_ Goal, r *reading.Reading, own, baseline Fleet) (ownShare, baselineShare float64) {
	volume, share := m.load*r.Elapsed.Seconds(), riskShare
	if m.overload > worstOverload*m.volume {
		share *= worstOverload * m.volume / m.overload
	}
	for i := range m.curves {
		ownShare, baselineShare = m.curves[i].BadShare(m.load/own.Pods), m.curves[i].BadShare(m.load/baseline.Pods)
		if !own.Stuck {
			m.pacers[i].Charge(budget.Spending{
				Requests: volume, Bad: ownShare * volume, Allowed: (share*baselineShare + negligibleRisk) * volume,
				Worth: own.worthOf(m.pacers[i].Worth(0)), Elapsed: r.Elapsed,
			})
		}
	}
	kept := 1 - r.Elapsed.Seconds()/budget.Period.Seconds()
	m.volume, m.overload = kept*m.volume+volume, kept*m.overload+baselineShare*volume
	return ownShare, baselineShare
}

// termsAt gives the risk that is allowed of one cliff, and its price.
func (m *CPUOnly) termsAt(cliff int, goal Goal) (allowed, price float64) {
	allowed, known := m.pacers[cliff].AllowedShare()
	if !known {
		allowed = m.curves[cliff].BadShare(goal.Baseline) + negligibleRisk
	}
	allowed = min(allowed, 0.5)
	return allowed, m.pacers[cliff].Worth(0) / allowed
}

// Terms implements Model. Each cliff has its own price, which falls away while its budget is slack.
func (m *CPUOnly) Terms(goal Goal, _ *reading.Reading) Terms {
	terms := Terms{Curve: &m.mixed, Boost: 1, MostPods: math.Inf(1), LumpsLeft: math.Inf(1)}
	var prices, budgets [cliffCount]float64
	for i := range m.pacers {
		budgets[i], prices[i] = m.termsAt(i, goal)
		terms.Price += prices[i]
	}
	m.mixed = Table{}
	for i := range m.curves {
		weight := prices[i] / terms.Price
		for bin, share := range &m.curves[i] {
			m.mixed[bin] += float32(weight) * share
		}
		terms.Budget += weight * budgets[i]
		terms.BudgetLeft += weight * m.pacers[i].Left()
	}
	terms.Price, terms.BudgetLeft = max(priceShare*terms.Price, leastPrice), min(terms.BudgetLeft, 1)
	return terms
}

// NewFleet implements Model. The risk of either fleet is only ever estimated, so the account goes on.
func (*CPUOnly) NewFleet() {}

// Forget implements Model.
func (m *CPUOnly) Forget() { *m = CPUOnly{} }

// FailsWithoutLoad implements Model.
func (*CPUOnly) FailsWithoutLoad(float64) bool { return false }
