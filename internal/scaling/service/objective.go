package service

import (
	"cmp"
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/budget"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/reading"
)

const (
	// leastLoadBudget is the share of the budget that load may spend even if other failures use it all.
	leastLoadBudget = 0.25
	// steadyChange is the relative spread of utilization up to which a reading always teaches the curve.
	steadyChange = 0.06
	// OverloadedShare of requests failing means that some were not served, so CPU understates their cost.
	OverloadedShare = 0.25
	// From about runawayShare of failures, their retries fail more, and the fleet collapses.
	runawayShare = 0.05
	// An overload is as severe as any once it costs severeOverload of the budget.
	severeOverload = 0.5
	// The worth is at least overloadWorth for each budget that an overload would cost, up to mostOverloadWorth.
	overloadWorth, mostOverloadWorth = 0.75, 3.0
	// warmupAllowance is how long new pods are taken to need, once ready, to clear an overload.
	warmupAllowance = time.Minute
)

// Objective models a service whose requests are counted. Load is in requests a second.
type Objective struct {
	cost        requestCost
	curve       curve
	disruptions disruptions
	incident    incident
	record      record
	pacer       budget.Pacer

	// podLoad is the rate that takes a pod of fullCores to utilization 1; cpuBound says that it comes from cost.
	podLoad, fullCores float64
	cpuBound           bool
	// load is the latest rate, and allowed the objective's share that the pacer last worked to.
	load, allowed float64
	// rates are in requests a second, work in full pods, and busy is the ready pods' utilization.
	rates, work, busy series
	// doubted is how long CPU has contradicted the rates.
	doubted time.Duration

	// last is the previous reading, which teaches the curve once the next shows that the load was steady.
	last sample
	// jitter is the usual relative spread of utilization within a reading.
	jitter float64
	// disputed are the bad requests whose cause a probe has yet to find.
	disputed float64
}

type sample struct {
	utilization, requests, bad float64
	// teaches is false when the reading must not be learned from. A clean one needs no steady load.
	teaches, clean bool
	// unexpected is true when more requests failed than load explains.
	unexpected bool
}

// Unit implements Model.
func (*Objective) Unit() policy.Unit { return policy.RequestsPerSecond }

// Measure implements Model.
func (m *Objective) Measure(goal Goal, r *reading.Reading) Estimate {
	if r.HasCPU() {
		m.followResize(r)
		m.work.add(r, r.Utilization*r.CPUPods)
	}
	if r.HasRates() && m.doubts(r) {
		r.DoubtRates()
	}
	if r.HasRates() {
		m.rates.add(r, r.Rate)
		m.learnCost(r)
	}
	var load, demand float64
	switch {
	case r.HasRates() && m.podLoad > 0:
		m.load, load = r.Rate, m.presentLoad(r)
		m.busy.add(r, load/m.podLoad/min(r.RatePods, float64(max(1, r.Ready))))
		m.watchDisruptions(r)
		m.learnCurve(goal, r)
		demand = m.demand(r, load)
	case !r.HasRates() && m.cpuBound && (r.HasCPU() || (r.RatesDoubted && r.CPU == reading.Repeated)):
		if r.Rates == reading.Missing {
			m.last = sample{}
		}
		m.load = m.loadFromCPU(r)
		load, demand = m.load, m.load
	default:
		return Estimate{Idle: m.cost.idle}
	}
	m.record.observe(demand, r.Elapsed, r.Startup+r.Lag)
	estimate := Estimate{Measured: true, Load: load, Demand: demand, PodLoad: m.podLoad, Idle: m.cost.idle, CPUBound: m.cpuBound}
	if m.cost.cost > 0 && !m.cost.guessed {
		estimate.LikelyPodLoad = m.cost.podLoad()
	}
	return estimate
}

func (m *Objective) watchDisruptions(r *reading.Reading) {
	wasRolling := m.disruptions.rolling
	m.disruptions.observe(r, m.strain(r))
	if wasRolling && !m.disruptions.rolling {
		m.cost.expectRelease()
	}
}

func (m *Objective) learnCurve(goal Goal, r *reading.Reading) {
	now := sample{
		utilization: r.Rate / r.RatePods / m.podLoad,
		requests:    r.Rate * policy.Interval.Seconds(), bad: r.Bad * policy.Interval.Seconds(),
	}
	busy := m.busy.last(r.Now, r.RatesAge+r.RatesWindow+time.Second)
	change := (busy.high - busy.low) / max(busy.high, 1e-9) / 2
	steady := change <= max(steadyChange, min(m.jitter, 4*steadyChange))
	m.jitter += 0.01 * (change - m.jitter)
	if now.requests > 0 {
		peak := busy.high * m.disruptions.boost()
		plausible := 3*(m.curve.floor+m.curve.fitted.BadShare(1.05*peak)) + 2*goal.Budget + 3/now.requests
		// Before there is any evidence, the baseline's target is where pods should cope.
		now.unexpected = peak <= 1.05*cmp.Or(m.curve.seen, goal.Baseline) && now.bad > plausible*now.requests
		m.enquire(r, now)
		if now.bad <= m.tolerated(goal)*now.requests {
			m.incident.noteHealthy(r)
		}
	}
	if m.last.teaches && (steady || m.last.clean) {
		m.curve.learn(m.last.utilization, m.last.requests, m.last.bad)
	}
	// Pods that failed nothing carried their peak, however brief or cold. CPU must confirm it.
	now.clean = busy.high > m.curve.proven && now.bad <= (m.curve.floor+goal.Budget)*now.requests
	if now.clean && m.cpuBound && r.CPU != reading.Missing {
		peak := max(now.utilization, m.presentLoad(r)/m.podLoad/max(r.RatePods, r.CPUPods))
		now.utilization = min(peak, (1+2*readingError)*m.loadFromCPU(r)/m.podLoad/r.CPUPods)
	}
	settled := steady && !r.Unsettled() && !m.disruptions.rolling
	now.teaches = (now.clean || settled) && now.requests > 0 && !now.unexpected && !m.incident.failing()
	m.last = now
}

// enquire moves the incident on, and corrects the curve by what its probe found.
func (m *Objective) enquire(r *reading.Reading, now sample) {
	probing := m.incident.phase == Probing
	m.incident.observe(r, now.utilization, now.unexpected)
	switch {
	case probing && m.incident.phase == Easing:
		// Either capacity fell or an outage ended by itself; easing off shows which.
		m.curve.discount(0, 0.002)
	case probing && m.incident.phase == Independent:
		m.curve.forgetFailures(now.bad / now.requests)
	}
}

// Charge implements Model.
func (m *Objective) Charge(goal Goal, r *reading.Reading, own, baseline Fleet) (ownShare, baselineShare float64) {
	terms := m.Terms(goal, r)
	ownShare, baselineShare = m.badShare(r, own), m.badShare(r, baseline)
	if own.Stuck {
		return ownShare, baselineShare
	}
	requests := m.load * r.Elapsed.Seconds()
	bad := (ownShare - m.curve.floor) * requests
	switch {
	case m.incident.phase == Independent:
		m.disputed, bad = 0, m.fromLoad(own.Pods)*requests
	case m.last.unexpected || m.incident.phase == Probing:
		m.disputed, bad = m.disputed+bad, 0
	default:
		m.disputed, bad = 0, bad+m.disputed
	}
	m.pacer.Charge(budget.Spending{
		Requests: requests, Bad: bad, Allowed: terms.Budget * requests, Expected: own.Expected * r.Elapsed.Seconds(),
		Worth: own.worthOf(terms.Price * terms.Budget), Elapsed: r.Elapsed,
	})
	return ownShare, baselineShare
}

// fromLoad is the share of requests that the latest load makes bad on this many pods.
func (m *Objective) fromLoad(pods float64) float64 {
	return m.curve.fitted.BadShare(m.load / m.podLoad / pods)
}

// badShare is a fleet's. A simulated fleet has the real one's failures, and the curve only says what other pods would change.
func (m *Objective) badShare(r *reading.Reading, fleet Fleet) float64 {
	if !r.HasRates() || r.Rate == 0 {
		return min(1, m.curve.floor+m.fromLoad(fleet.Pods))
	}
	measured, actual, simulated := r.Bad/r.Rate, m.fromLoad(r.RatePods), m.fromLoad(fleet.Pods)
	switch {
	case fleet.Real || simulated == actual:
		return measured
	case simulated > actual || m.last.unexpected || m.incident.failing():
		return min(max(measured+simulated-actual, 0), 1)
	default:
		return measured * (m.curve.floor + simulated) / (m.curve.floor + actual)
	}
}

// Terms implements Model.
func (m *Objective) Terms(goal Goal, r *reading.Reading) Terms {
	if m.allowed != goal.Budget {
		m.followObjective(goal.Budget)
	}
	recovery := r.Startup + r.RatesAge + r.RatesWindow/2 + warmupAllowance
	if m.curve.due <= 0 {
		baseline := min(max((goal.Baseline-m.cost.idle)/(1-m.cost.idle), goal.Baseline/4), 0.95)
		assumed := prior{utilization: baseline, budget: goal.Budget, ceiling: r.KnownCeiling()}
		m.curve.fit(assumed, m.cpuBound)
		m.curve.plan(assumed, &m.disruptions, recovery)
	}
	share := m.loadBudget(goal.Budget)
	overload := 2 * recovery.Seconds() / (share * budget.Period.Seconds())
	// Where one overload would take much of the budget, a calm record says little, and is no reason to run hotter.
	worth := max(m.pacer.Worth(overload), min(overloadWorth*overload, mostOverloadWorth))
	severity := min(1, overload/severeOverload)
	overloadedShare := OverloadedShare + severity*(runawayShare-OverloadedShare)
	return Terms{
		Curve: &m.curve.planned, Budget: share, BudgetLeft: m.pacer.Left(), Price: max(worth/share, leastPrice),
		Tolerated: m.tolerated(goal), MostPods: m.incident.mostPods(), Boost: m.disruptions.boost(), Phase: m.incident.phase, Probe: m.incident.utilization(),
		Overloaded:   r.Bad > overloadedShare*r.Rate && m.cpuBound && !m.last.unexpected && !m.incident.failing(),
		OverloadCost: overload, Severity: severity, LumpsLeft: m.pacer.LumpsLeft(), Record: m.record.reach(),
	}
}

// tolerated is the share of bad requests up to which pods count as doing well.
func (m *Objective) tolerated(goal Goal) float64 {
	return min(2*goal.Budget+m.curve.floor, max(OverloadedShare, goal.Budget))
}

// loadBudget is the share of requests that load may make bad.
func (m *Objective) loadBudget(allowed float64) float64 {
	return max(allowed-m.curve.floor, leastLoadBudget*allowed)
}

func (m *Objective) followObjective(allowed float64) {
	if m.allowed > 0 {
		m.pacer.Rescale(m.loadBudget(allowed) / m.loadBudget(m.allowed))
	}
	m.allowed, m.curve.due = allowed, 0
}

// NewFleet implements Model.
func (m *Objective) NewFleet() {
	m.pacer.Settle()
	m.incident, m.disputed = incident{}, 0
}

// Forget implements Model.
func (m *Objective) Forget() {
	*m = Objective{pacer: m.pacer, allowed: m.allowed, record: record{due: FirstDay}}
	m.pacer.Settle()
}

// FailsWithoutLoad implements Model.
func (m *Objective) FailsWithoutLoad(share float64) bool {
	return m.incident.phase == Independent || m.curve.floor > share
}
