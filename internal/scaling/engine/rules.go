package engine

import (
	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/scaling/guard"
	"github.com/foresail-dev/foresail/internal/scaling/reading"
	"github.com/foresail-dev/foresail/internal/scaling/service"
)

// applyRules lists the safety rules, in the order that they apply to the algorithm's proposal.
func (e *Engine) applyRules(r *reading.Reading, estimate service.Estimate, steered fleetView, baseline int, planned *plan) guard.Verdict {
	config, current := &e.settings, steered.replicas
	noRates := config.HasObjective() && r.Rates == reading.Missing
	v := guard.Verdict{Replicas: planned.proposal.Replicas}

	guard.Fallback{
		Paused: config.Paused, Measured: estimate.Measured, NoRates: noRates, ToLearn: enoughExperience - e.experience,
		Current: current, Baseline: baseline, Published: e.last.published,
	}.Apply(&v)
	guard.MissingData{
		NoCPU: config.HasCPUMetric() && r.CPU == reading.Missing, SparseCPU: r.SparseCPU(), NoRates: noRates,
		CPUSuffices: estimate.Measured || e.learning(), Current: current, Baseline: baseline,
	}.Apply(&v)
	e.rules.Start.Apply(&v, r.Now, current)
	e.rules.Rollout.Apply(&v, r.Rollout)
	if estimate.Measured {
		e.rules.TrafficDrop.Watch(r, estimate.Load, current, config.BaselineRules.Down.Window)
	}
	e.rules.TrafficDrop.Apply(&v, r.Now)
	e.rules.Saturation.Apply(&v, guard.SaturationInput{
		Reading: r, Estimate: estimate, Curve: planned.terms.Curve, Current: current, Ready: steered.ready, Baseline: baseline,
		Simulated: e.last.mode != v1alpha1.Live, Paused: config.Paused,
	})
	e.rules.EarlyOverload.Apply(&v, guard.OverloadInput{
		Reading: r, Estimate: estimate, Learning: e.learning() && !config.Paused, Saturated: e.rules.Saturation.Sustained(),
		BadShare: planned.situation.BadShare, Max: config.Rules.Max,
	})
	guard.Schedules{Floors: config.Schedules, HPA: &config.Rules, Wall: r.Wall, Startup: r.Startup, Current: current}.Apply(&v)
	guard.Bounds{Min: config.Rules.Min, Max: config.Rules.Max}.Apply(&v)
	return v
}
