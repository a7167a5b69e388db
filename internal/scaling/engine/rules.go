package engine

import (
	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/scaling/guard"
	"github.com/foresail-dev/foresail/internal/scaling/reading"
	"github.com/foresail-dev/foresail/internal/scaling/service"
)

// applyRules lists the safety rules, in the order that they apply to the algorithm's proposal.
func (e *Engine) applyRules(r *reading.Reading, estimate service.Estimate, steered fleetView, baseline baselineView, planned *plan) guard.Verdict {
	config, current, live := &e.settings, steered.replicas, e.last.mode == v1alpha1.Live
	noRates := config.HasObjective() && r.Rates == reading.Missing
	v := guard.Verdict{Replicas: planned.proposal.Replicas}

	guard.AsBaseline{
		Paused: config.Paused, Measured: estimate.Measured, NoRates: noRates, ToLearn: enoughExperience - e.experience,
		Current: current, Baseline: baseline.value, Published: e.last.published,
	}.Apply(&v)
	e.watchOver(r, current, baseline)
	e.rules.Evidence.Watch(r, planned.terms.Tolerated)
	if estimate.Measured {
		e.rules.TrafficDrop.Watch(r, estimate.Load, current, config.OwnWindow())
	}
	e.rules.TrafficDrop.Apply(&v, r.Now)
	if estimate.Measured {
		guard.SharedLimit{Estimate: estimate, Terms: &planned.terms, Baseline: baseline.value}.Apply(&v)
	}
	if !v.AsBaseline {
		e.rules.Watchdog.Apply(&v, &config.Rules, current, baseline.replicas)
		e.limitSaving(&v, r, estimate, steered, baseline, &planned.terms)
	}
	guard.MissingData{
		NoCPU: config.HasCPUMetric() && r.CPU == reading.Missing, SparseCPU: r.SparseCPU(), NoRates: noRates, Doubted: r.RatesDoubted,
		CPUSuffices: estimate.Measured || e.learning(), Current: current, Baseline: baseline.value,
	}.Apply(&v)
	e.rules.Start.Apply(&v, r.Now, current)
	e.rules.Rollout.Apply(&v, r.Rollout && !config.Paused)
	if estimate.Measured && config.HasObjective() && !config.Paused {
		guard.Demand{Estimate: estimate, Terms: &planned.terms, Baseline: r.BaselineUtilization()}.Apply(&v)
	}
	e.rules.Saturation.Apply(&v, guard.SaturationInput{
		Reading: r, Estimate: estimate, Current: current, Ready: steered.ready, Baseline: baseline.value, Simulated: !live, Paused: config.Paused,
	})
	e.rules.EarlyOverload.Apply(&v, guard.OverloadInput{
		Reading: r, Estimate: estimate, Learning: e.learning() && !config.Paused, Saturated: e.rules.Saturation.Sustained(), BadShare: planned.situation.BadShare,
	})
	guard.Schedules{Floors: config.Schedules, HPA: &config.Rules, Wall: r.Wall, Startup: r.Startup, Current: current}.Apply(&v)
	guard.Bounds{Min: config.Rules.Min, Max: config.Rules.Max}.Apply(&v)
	return v
}

// watchOver lets the watchdog judge the real fleet. The hand-over starts afresh for as long as the policy runs the baseline's count.
func (e *Engine) watchOver(r *reading.Reading, current int, baseline baselineView) {
	if e.last.mode == v1alpha1.Live {
		e.rules.Watchdog.Watch(guard.WatchdogInput{
			Reading: r, Budget: e.settings.Budget, Current: current,
			Baseline: baseline.replicas, BaselineReady: baseline.ready, BaselineCPU: baseline.cpu, BaselineLate: baseline.late,
		})
	}
	if e.settings.Paused || e.learning() || e.rules.Watchdog.Cause() != guard.NoCause {
		e.rules.Handover.Begin()
	}
}

// limitSaving lists the rules that say how far under the baseline the count may go.
func (e *Engine) limitSaving(v *guard.Verdict, r *reading.Reading, estimate service.Estimate, steered fleetView, baseline baselineView, terms *service.Terms) {
	config := &e.settings
	e.rules.Handover.Apply(v, r.Step, baseline.value)
	switch {
	case !estimate.Measured:
	case config.HasObjective():
		e.rules.Evidence.Apply(v, estimate.Load, steered.replicas, baseline.value)
		guard.Unsaturated{Estimate: estimate, Ceiling: r.Ceiling, Current: steered.replicas}.Apply(v)
		guard.Reserve{Experience: e.experience, OverloadCost: terms.OverloadCost, LumpsLeft: terms.LumpsLeft, Baseline: baseline.value}.Apply(v)
	default:
		guard.Ceiling{Proposal: spreadView(r, estimate, steered).onCPU(new(config.BaselineRules.Strict()), r.Target)}.Apply(v)
	}
	guard.MaxSaving{Share: 1 - config.LeastShare, HPA: &config.Rules, Current: steered.replicas, Baseline: baseline.replicas}.Apply(v)
}
