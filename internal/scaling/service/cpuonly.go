package service

import (
	"math"

	"github.com/foresail-dev/foresail/internal/scaling/policy"
)

// steepnesses span the services whose failures grow e-fold with each 8% of a pod, to those with a cliff.
var steepnesses = [...]float64{12, 21, 34, 60}

const (
	// middleCurve is the one whose risk is reported.
	middleCurve = 1
	// margin is taken off the baseline's utilization, which a replay knows only to the HPA's whole percents.
	margin = 0.005
	// negligibleRisk is always allowed: under a steep curve, a cautious baseline runs next to none.
	negligibleRisk = 3e-4
	// worstOverload is the most load that may meet saturated pods, however badly the baseline does.
	worstOverload = 0.04
	// A saturated reading is only a lower bound. Risk is charged as if the load were hiddenLoad times that, but
	// only plannedLoad times is planned for: the engine's guard grows a fleet that stays saturated.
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
	Idle   idleCost
	Pacers [len(steepnesses)]pacer
	// Load is the latest, in full pods.
	Load float64
	// Overload and Volume are running sums of the baseline's load at risk under the steepest curve, and of all load.
	Overload, Volume float64

	// mixed is the curves' mean, weighted by their prices.
	mixed Table
}

// Unit implements Model.
func (*CPUOnly) Unit() policy.Unit { return policy.Cores }

// Measure implements Model.
func (m *CPUOnly) Measure(_ Goal, r *Reading) (Estimate, bool) {
	if !r.HasCPU {
		return Estimate{}, false
	}
	if r.Unsettled || r.Saturated {
		m.Idle.skip()
	} else {
		m.Idle.learn(r.Utilization, r.CPUPods)
	}
	idle := m.Idle.idle()
	m.Load = max(0, r.Utilization-idle) / (1 - idle) * r.CPUPods
	planned := m.Load
	if r.Saturated {
		m.Load, planned = hiddenLoad*m.Load, plannedLoad*m.Load
	}
	podLoad := (1 - idle) * r.FullCores
	return Estimate{Load: planned * podLoad, PodLoad: podLoad, Saturated: r.Saturated, Idle: idle, CPUBound: true}, true
}

// Charge implements Model.
func (m *CPUOnly) Charge(_ Goal, r *Reading, own, baseline Service) (ownShare, baselineShare float64) {
	volume := m.Load * r.Elapsed.Seconds()
	share := 1.0
	if m.Overload > worstOverload*m.Volume {
		share = worstOverload * m.Volume / m.Overload
	}
	for i, curve := range riskCurves {
		if !own.Stuck {
			allowed := share*curve.BadShare(m.Load/baseline.Pods-margin) + negligibleRisk
			m.Pacers[i].charge(spending{
				requests: volume, bad: curve.BadShare(m.Load/own.Pods) * volume, allowed: allowed * volume,
				price: own.priceOf(m.Pacers[i].rawPrice()), elapsed: r.Elapsed,
			})
			m.Pacers[i].restrain()
		}
	}
	ownShare, baselineShare = riskCurves[middleCurve].BadShare(m.Load/own.Pods), riskCurves[middleCurve].BadShare(m.Load/baseline.Pods)
	kept := 1 - r.Elapsed.Seconds()/debtMemory.Seconds()
	m.Volume = kept*m.Volume + volume
	m.Overload = kept*m.Overload + riskCurves[len(riskCurves)-1].BadShare(m.Load/baseline.Pods)*volume
	return ownShare, baselineShare
}

// Terms implements Model. Each curve has its own price, which falls away while its budget is slack.
func (m *CPUOnly) Terms(goal Goal) Terms {
	terms := Terms{Curve: &m.mixed, Boost: 1}
	var prices, budgets [len(steepnesses)]float64
	for i, curve := range riskCurves {
		pacer := &m.Pacers[i]
		budgets[i] = curve.BadShare(goal.Baseline) + negligibleRisk
		if pacer.Requests > 0 {
			budgets[i] = min(pacer.Budget/pacer.Requests, 0.5)
		}
		pacer.Start = startingPrice(i, budgets[i])
		prices[i] = pacer.rawPrice()
		terms.Price += prices[i]
	}
	m.mixed = Table{}
	for i, curve := range riskCurves {
		weight := prices[i] / terms.Price
		for bin, share := range curve {
			m.mixed[bin] += float32(weight) * share
		}
		terms.Budget += weight * budgets[i]
		terms.BudgetLeft += weight * m.Pacers[i].left()
	}
	terms.Price, terms.BudgetLeft = max(terms.Price, leastPrice), min(terms.BudgetLeft, 1)
	return terms
}

// startingPrice is one at which a steady load would just spend a budget. The gentlest curve binds first.
func startingPrice(curve int, budget float64) float64 {
	least := firstPrice / float64(len(steepnesses))
	if curve > 0 {
		return least
	}
	// A pod is just worth its cost when price * utilization^2 * the curve's slope is 1.
	utilization := riskCurves[0].Limit(budget)
	return max(least, 1/(square(utilization)*steepnesses[0]*budget))
}

// Transplant implements Model.
func (m *CPUOnly) Transplant() { *m = CPUOnly{} }
