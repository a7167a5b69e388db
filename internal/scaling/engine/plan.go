package engine

import (
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/reading"
	"github.com/foresail-dev/foresail/internal/scaling/service"
)

// plan is what the algorithm was told, and what it answered. It is zero when the load was not measured.
type plan struct {
	terms     service.Terms
	situation policy.Situation
	proposal  policy.Proposal
}

// plan charges the budget for a measured load, and asks the algorithm for a count.
func (e *Engine) plan(r *reading.Reading, estimate service.Estimate, steered fleetView, baseline int) plan {
	rules := &e.settings.Rules
	e.health.watchPods(r)
	badShare := e.charge(r, estimate, steered)
	terms := e.model.Terms(e.goal(r))
	e.health.watchCap(r.Elapsed, steered.replicas >= rules.Max, terms.Curve.BadShare(estimate.Pods()/float64(rules.Max)) > 2*terms.Budget)

	scale := e.scale.update(r.FullCores, e.settings.HasObjective())
	situation := policy.Situation{
		Time: r.Now, Replicas: steered.replicas, Ready: steered.ready,
		Baseline: baseline, BaselineUtilization: r.BaselineUtilization(),
		Startup: r.Startup, Lag: r.Lag + rules.Up.Window,
		Load: scale * estimate.Load, Unit: e.model.Unit(), PodLoad: scale * estimate.PodLoad / terms.Boost, BadShare: badShare,
		CPU: steered.cpu.Utilization * r.Request, Memory: r.Memory,
		Curve: terms.Curve, Budget: terms.Budget, BudgetLeft: terms.BudgetLeft, Price: terms.Price,
		HPA: rules,
	}
	proposal := e.algorithm.Propose(situation)
	e.last.expectedBad = proposal.ExpectedBad / scale
	return plan{terms, situation, proposal}
}

// charge sets the policy's fleet and the baseline's against the load, and returns the policy's share of bad requests.
func (e *Engine) charge(r *reading.Reading, estimate service.Estimate, steered fleetView) float64 {
	own, baseline := e.comparison.fleets(r)
	// Coarse history cannot show how a fleet would have fared from one sync to the next.
	coarse := r.Step > 4*policy.Interval+time.Second
	own.Stuck = e.health.excused > 0 || steered.ready >= e.settings.Rules.Max || e.settings.Paused || coarse
	own.Priced, own.Expected = !e.learning(), e.last.expectedBad
	ownShare, baselineShare := e.model.Charge(e.goal(r), r, own, baseline)
	e.comparison.addLoad(estimate.Load*r.Elapsed.Seconds(), ownShare, baselineShare)
	return ownShare
}
