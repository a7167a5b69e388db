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
	badShare := e.charge(r, estimate)
	terms := e.model.Terms(e.goal(r), r)
	if e.settings.HasObjective() {
		terms.BudgetLeft = e.comparison.ledger.Left(e.settings.Budget)
	}
	e.health.watchCap(r.Elapsed, steered.replicas >= rules.Max, terms.Curve.BadShare(estimate.Pods()/float64(rules.Max)) > 2*terms.Budget)

	scale := e.scale.update(r.FullCores, e.settings.HasObjective())
	situation := policy.Situation{
		Time: r.Now, Replicas: e.intended(steered), Ready: steered.ready,
		Baseline: baseline, BaselineUtilization: r.BaselineUtilization(),
		Startup: r.Startup, Lag: r.Lag + rules.Up.Window,
		Load: scale * estimate.Demand, Record: terms.Record, Unit: e.model.Unit(), PodLoad: scale * estimate.PodLoad / terms.Boost, BadShare: badShare,
		CPU: steered.cpu.Utilization * r.Request, Memory: r.Memory,
		Curve: terms.Curve, Budget: terms.Budget, BudgetLeft: terms.BudgetLeft, Price: terms.Price,
		HPA: rules,
	}
	proposal := e.algorithm.Propose(situation)
	e.last.expectedBad = proposal.ExpectedBad / scale
	return plan{terms, situation, proposal}
}

// intended is the count that the fleet is heading for. While the HPA's own window holds it above the last value,
// an algorithm that chose from the real count would keep returning to it, and the window would never let go.
func (e *Engine) intended(steered fleetView) int {
	if e.settings.Rules.Down.Window == 0 || e.last.published == 0 {
		return steered.replicas
	}
	return min(steered.replicas, e.last.published)
}

// charge sets the policy's fleet and the baseline's against the load, and returns the policy's share of bad requests.
func (e *Engine) charge(r *reading.Reading, estimate service.Estimate) float64 {
	own, baseline := e.comparison.fleets(r, e.last.mirrored)
	// Coarse history cannot show how a simulated fleet would have fared from one sync to the next.
	coarse := !own.Real && r.Step > 4*policy.Interval+time.Second
	own.Stuck = e.health.stuck() || e.settings.Paused || coarse
	own.Priced, own.Expected = !e.learning(), e.last.expectedBad
	ownShare, baselineShare := e.model.Charge(e.goal(r), r, own, baseline)
	switch {
	case !e.settings.HasObjective():
		volume := estimate.Load * r.Elapsed.Seconds()
		e.comparison.addBad(volume, ownShare*volume, baselineShare*volume)
	case r.HasRates():
		requests := r.Rate * r.Elapsed.Seconds()
		e.comparison.addBad(requests, ownShare*requests, baselineShare*requests)
		e.comparison.ledger.Add(requests, ownShare*requests, r.Elapsed)
	}
	return ownShare
}
