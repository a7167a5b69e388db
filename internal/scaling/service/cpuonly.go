package service

import (
	"math"

	"github.com/foresail-dev/foresail/internal/scaling/budget"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/reading"
)

// steepnesses span the services whose failures grow e-fold with each 8% of a pod, to those with a cliff.
var steepnesses = [...]float64{12, 21, 34, 60}

const (
	// middleCurve is the one whose risk is reported.
	middleCurve = 1
	// margin is taken off the baseline's utilization, which a replay knows only to the HPA's whole percents.
	margin = 0.005
	// negligibleRisk is always Allowed: under a steep curve, a cautious baseline runs next to none.
	negligibleRisk = 3e-4
	// worstOverload is the most load that may meet saturated pods, however badly the baseline does.
	worstOverload = 0.04
	// A saturated reading is only a lower bound. Risk is charged as if the load were hiddenLoad times that, but
	// only plannedLoad times is planned for: a safety rule grows a fleet that stays saturated.
	hiddenLoad, plannedLoad = 1.5, 1.2
)

func queueTable(steepness float64) *Table {
	var table Table
	for i := range table {
		table[i] = float32(math.Exp(-steepness * max(0, 1-utilizationAt(i))))
	}
	return &table
}

// riskCurves are the curves under which the baseline's risk is matched.
var riskCurves = func() (curves [len(steepnesses)]*Table) {
	for i, steepness := range steepnesses {
		curves[i] = queueTable(steepness)
	}
	return curves
}()

// CPUOnly models a service of which only CPU is known. Load is in cores. The true curve is
// unknown, so the budget is the baseline's risk of overload under each of a range of curves.
type CPUOnly struct {
	idle   idleCost
	pacers [len(steepnesses)]budget.Pacer
	// load is the latest, in full pods.
	load float64
	// overload and volume are running sums of the baseline's load at risk under the steepest curve, and of all load.
	overload, volume float64

	// mixed is the curves' mean, weighted by their prices.
	mixed Table
}

// Unit implements Model.
func (*CPUOnly) Unit() policy.Unit { return policy.Cores }

// Measure implements Model.
func (m *CPUOnly) Measure(_ Goal, r *reading.Reading) Estimate {
	if !r.HasCPU() {
		return Estimate{}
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
	podLoad := (1 - idle) * r.FullCores
	return Estimate{Measured: true, Load: planned * podLoad, PodLoad: podLoad, Idle: idle, CPUBound: true}
}

// Charge implements Model.
func (m *CPUOnly) Charge(_ Goal, r *reading.Reading, own, baseline Fleet) (ownShare, baselineShare float64) {
	volume := m.load * r.Elapsed.Seconds()
	share := 1.0
	if m.overload > worstOverload*m.volume {
		share = worstOverload * m.volume / m.overload
	}
	for i, curve := range riskCurves {
		if !own.Stuck {
			allowed := share*curve.BadShare(m.load/baseline.Pods-margin) + negligibleRisk
			m.pacers[i].Charge(budget.Spending{
				Requests: volume, Bad: curve.BadShare(m.load/own.Pods) * volume, Allowed: allowed * volume,
				Price: own.priceOf(m.pacers[i].RawPrice()), Elapsed: r.Elapsed,
			})
			m.pacers[i].LimitEarlyRise()
		}
	}
	ownShare, baselineShare = riskCurves[middleCurve].BadShare(m.load/own.Pods), riskCurves[middleCurve].BadShare(m.load/baseline.Pods)
	kept := 1 - r.Elapsed.Seconds()/budget.Period.Seconds()
	m.volume = kept*m.volume + volume
	m.overload = kept*m.overload + riskCurves[len(riskCurves)-1].BadShare(m.load/baseline.Pods)*volume
	return ownShare, baselineShare
}

// Terms implements Model. Each curve has its own price, which falls away while its budget is slack.
func (m *CPUOnly) Terms(goal Goal) Terms {
	terms := Terms{Curve: &m.mixed, Boost: 1}
	var prices, budgets [len(steepnesses)]float64
	for i, curve := range riskCurves {
		pacer := &m.pacers[i]
		budgets[i] = curve.BadShare(goal.Baseline) + negligibleRisk
		if share, known := pacer.AllowedShare(); known {
			budgets[i] = min(share, 0.5)
		}
		pacer.StartFrom(startingPrice(i, budgets[i]))
		prices[i] = pacer.RawPrice()
		terms.Price += prices[i]
	}
	m.mixed = Table{}
	for i, curve := range riskCurves {
		weight := prices[i] / terms.Price
		for bin, share := range curve {
			m.mixed[bin] += float32(weight) * share
		}
		terms.Budget += weight * budgets[i]
		terms.BudgetLeft += weight * m.pacers[i].Left()
	}
	terms.Price, terms.BudgetLeft = max(terms.Price, budget.LeastPrice), min(terms.BudgetLeft, 1)
	return terms
}

// startingPrice is one at which a steady load would just spend a budget. The gentlest curve binds first.
func startingPrice(curve int, allowed float64) float64 {
	least := budget.FirstPrice / float64(len(steepnesses))
	if curve > 0 {
		return least
	}
	// A pod is just worth its cost when price * utilization^2 * the curve's slope is 1.
	utilization := riskCurves[0].Limit(allowed)
	return max(least, 1/(square(utilization)*steepnesses[0]*allowed))
}

// Forget implements Model.
func (m *CPUOnly) Forget() { *m = CPUOnly{} }

// FailsWithoutLoad implements Model.
func (*CPUOnly) FailsWithoutLoad(float64) bool { return false }
