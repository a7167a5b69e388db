package engine

import (
	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/scaling/guard"
	"github.com/foresail-dev/foresail/internal/scaling/hpa"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/queue"
	"github.com/foresail-dev/foresail/internal/scaling/reading"
)

// decideQueue is the pipeline for a queue's consumer.
func (e *Engine) decideQueue(r *reading.Reading, mode v1alpha1.Mode) policy.Decision {
	e.noteHandover(r, mode)
	goal, simulated := e.queueGoal(), &e.comparison.fleet
	simulated.Arrive(r.Now)
	before := simulated.Replicas()
	late := e.queue.Observe(goal, r, before, simulated.Ready)
	e.gainExperience(r, r.HasRates(), r.Rate)
	steered, twin := e.queueViews(r, goal)
	baseline := e.baselineOf(r, steered, twin)
	baseline.late = late.Simulated > 0
	if r.HasRates() {
		e.chargeQueue(r, goal, late, steered)
	}
	// With no pods, no value would leave the workload asleep.
	if r.Rates == reading.Missing && !r.HasBacklog && r.CPU == reading.Missing && r.Replicas > 0 {
		e.last.published = steered.replicas
		e.compare(r, steered, before, false)
		return policy.Decision{Reason: "no value: the backlog, the arrivals and CPU are all missing, late or invalid", Guard: policy.GuardMissing}
	}
	outlook := e.queue.Outlook(goal, r)
	var proposal policy.Proposal
	if r.Rates != reading.Missing && outlook.PodRate > 0 {
		proposal = e.proposeForQueue(r, &outlook, steered, baseline.value)
	}
	verdict := e.applyQueueRules(r, &outlook, steered, baseline, proposal)
	e.last.published = verdict.Replicas
	mirror := e.learning() && !e.settings.Paused && verdict.Replicas == baseline.value
	if mirror {
		e.queue.Mirror()
	}
	e.compare(r, steered, before, mirror)
	if mode == past {
		return policy.Decision{}
	}
	decision := e.explainQueue(r, &outlook, proposal, verdict)
	return e.finish(r, decision, baseline)
}

func (e *Engine) queueGoal() queue.Goal {
	return queue.Goal{Budget: e.settings.Budget, MaxWait: e.settings.Queue.MaxWait, Warmup: e.settings.Warmup, Live: e.last.mode == v1alpha1.Live}
}

// queueViews are the fleet that the policy scales, and the simulated one. In Shadow they are the same.
func (e *Engine) queueViews(r *reading.Reading, goal queue.Goal) (steered, simulated fleetView) {
	pods := &e.comparison.fleet
	backlog, cores := e.queue.Simulated(goal, r)
	simulated = fleetView{replicas: pods.Replicas(), ready: pods.Ready, backlog: backlog, hasBacklog: r.Rates != reading.Missing}
	if simulated.ready > 0 && r.Request > 0 && simulated.hasBacklog {
		simulated.cpu = hpa.CPUOf(simulated.replicas, simulated.ready, simulated.ready, cores/float64(simulated.ready)/r.Request)
	}
	return e.steer(r, simulated), simulated
}

func (e *Engine) chargeQueue(r *reading.Reading, goal queue.Goal, late queue.Late, steered fleetView) {
	own, baseline := late.Real, late.Simulated
	switch {
	case e.last.mirrored:
		baseline = own
	case !goal.Live:
		own, baseline = baseline, own
	}
	e.health.watchPods(r)
	e.comparison.addBad(late.Arrived, own, baseline)
	e.comparison.ledger.Add(late.Arrived, own, r.Elapsed)
	if e.health.excused == 0 && steered.ready < e.settings.Rules.Max && !e.settings.Paused {
		e.queue.Charge(goal, r, late.Arrived, own, e.last.expectedBad, !e.learning())
	}
	// The watchdog reads late messages as bad requests, unless the baseline's pods could not have taken them either.
	if !e.queue.Findings(goal).Limited {
		r.Bad = late.Real / r.Elapsed.Seconds()
	}
}

// proposeForQueue asks the algorithm for the count that the risk of a surge is worth.
func (e *Engine) proposeForQueue(r *reading.Reading, outlook *queue.Outlook, steered fleetView, baseline int) policy.Proposal {
	// An algorithm chooses among fleets that exist. Zero is guard.Sleep's to choose.
	awake := e.settings.Rules
	awake.Min = max(1, awake.Min)
	e.health.watchCap(r.Elapsed, steered.replicas >= awake.Max, outlook.Fewest(outlook.Load) > float64(awake.Max) && !outlook.Limited)
	proposal := e.algorithm.Propose(policy.Situation{
		Time: r.Now, Replicas: max(1, e.intended(steered)), Ready: steered.ready, Baseline: max(1, baseline), BaselineUtilization: 1,
		Startup: r.Startup, Lag: r.Lag + awake.Up.Window,
		Load: outlook.Load, Record: outlook.Record, Unit: policy.MessagesPerSecond, PodLoad: outlook.PodRate,
		Curve: outlook.Curve, Budget: e.settings.Budget, BudgetLeft: e.comparison.ledger.Left(e.settings.Budget), Price: outlook.Price, HPA: &awake,
	})
	e.last.expectedBad = proposal.ExpectedBad
	return proposal
}

// applyQueueRules lists a queue's rules, in the order that they apply to the algorithm's proposal, which is zero if it did not run.
func (e *Engine) applyQueueRules(r *reading.Reading, outlook *queue.Outlook, steered fleetView, baseline baselineView, proposal policy.Proposal) guard.Verdict {
	config, current, planned := &e.settings, steered.replicas, proposal.Replicas > 0
	missing := r.Rates == reading.Missing
	v := guard.Verdict{Replicas: proposal.Replicas}

	guard.AsBaseline{
		Paused: config.Paused, Measured: planned, NoQueue: missing, ToLearn: enoughExperience - e.experience,
		Current: current, Baseline: baseline.value, Published: e.last.published,
	}.Apply(&v)
	if planned && config.Rules.Min == 0 {
		guard.Sleep{Outlook: outlook, Proposal: proposal, Startup: r.Startup}.Apply(&v)
	}
	e.watchOver(r, current, baseline)
	if !v.AsBaseline {
		e.rules.Watchdog.Apply(&v, &config.Rules, current, baseline.replicas)
		e.rules.Handover.Apply(&v, r.Step, baseline.value)
	}
	if planned && !config.Paused {
		guard.Deadline{Outlook: outlook, Forecast: proposal.Forecast, HPA: &config.Rules, Current: current}.Apply(&v)
	}
	if !v.AsBaseline {
		guard.NoGain{Outlook: outlook, Current: current}.Apply(&v)
		guard.MaxSaving{Share: 1 - config.LeastShare, HPA: &config.Rules, Current: current, Baseline: baseline.replicas}.Apply(&v)
	}
	guard.MissingData{NoQueue: missing, Current: current}.Apply(&v)
	guard.Wake{Work: outlook.Idle == 0 || r.Backlog > 0, Missing: missing}.Apply(&v)
	e.rules.Start.Apply(&v, r.Now, current)
	e.rules.Rollout.Apply(&v, r.Rollout && !config.Paused)
	guard.Schedules{Floors: config.Schedules, HPA: &config.Rules, Wall: r.Wall, Startup: r.Startup, Current: current}.Apply(&v)
	guard.Bounds{Min: config.Rules.Min, Max: config.Rules.Max}.Apply(&v)
	return v
}
