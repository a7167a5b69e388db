package runner

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/adapter/clock"
	"github.com/foresail-dev/foresail/internal/adapter/signals"
	"github.com/foresail-dev/foresail/internal/adapter/status"
	"github.com/foresail-dev/foresail/internal/prometheus/objective"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/settings"
)

const (
	// oldestReading allows for metrics-server's slowest usual resolution, a minute, and one missed scrape.
	oldestReading = 150 * time.Second
	// querySharesOfLife bounds a step's queries, whatever their own time limit, so a slow Prometheus cannot make a value lapse.
	querySharesOfLife = 4
)

// observe reads every signal and reports on each. The Problem is why there is no CPU reading.
func (r *Runner) observe(ctx context.Context, fleet *signals.Fleet, workload *signals.Workload, report *status.Report) (policy.Observation, *policy.Problem) {
	rates, measured := r.readRates(ctx, report)
	observed, problem := fleet.Observe(workload, cpuRules(r.env.Clock, &r.setup.settings), time.Now())
	report.Check(v1alpha1.ConditionCPUSignal, v1alpha1.ReasonReading, problem)
	if problem != nil {
		r.env.Counters.SignalErrors.WithLabelValues("cpu").Inc()
	}
	observed.RequestRate, observed.BadRate, observed.RatesTime = rates.Requests, rates.Bad, measured
	observed.RatesWindowSeconds = r.setup.settings.RatesWindow.Seconds()
	observed.StartupSeconds = r.startup.Measure(fleet.Starts).Seconds()
	r.env.Clock.Rescale(&observed)
	if stated := r.setup.settings.Startup; stated != nil {
		report.Status.StartupSeconds = new(int32(stated.Seconds()))
	} else if observed.StartupSeconds > 0 {
		report.Status.StartupSeconds = new(int32(observed.StartupSeconds))
	}
	return observed, problem
}

func cpuRules(clock clock.Clock, settings *settings.Settings) signals.CPURules {
	return signals.CPURules{
		Container: settings.Container, Warmup: clock.WallSpan(settings.Warmup), MaxAge: clock.WallSpan(oldestReading),
		RequestOptional: settings.Guard.Percent == 0 && settings.Baseline.Cores > 0,
	}
}

// readRates returns the objective's rates and when they were measured.
func (r *Runner) readRates(ctx context.Context, report *status.Report) (rates objective.Rates, measured time.Time) {
	if r.setup.policy.Spec.Objective == nil {
		return rates, measured
	}
	problem := r.setup.refusal
	if problem == nil {
		rates, measured, problem = r.query(ctx)
	}
	if problem != nil {
		r.env.Counters.SignalErrors.WithLabelValues("prometheus").Inc()
		problem = &policy.Problem{Reason: problem.Reason, Message: problem.Message + "; carrying on from CPU"}
	}
	report.Check(v1alpha1.ConditionObjectiveSignal, v1alpha1.ReasonReading, problem)
	if objective := r.setup.objective; objective != nil && objective.Bad != "" {
		r.reportBadQuery(objective.Bad, rates.BadMatched, problem == nil, report)
	}
	return rates, measured
}

func (r *Runner) query(ctx context.Context) (objective.Rates, time.Time, *policy.Problem) {
	ctx, cancel := context.WithTimeout(ctx, r.env.Clock.Life()/querySharesOfLife)
	defer cancel()
	// Policies that ask for the same moment can share a request.
	at := time.Now().Add(-r.env.Clock.WallSpan(objective.Delay)).Truncate(r.env.Clock.Tick())
	rates, problem := objective.ReadRates(ctx, r.env.Prometheus.Client, *r.setup.objective, at)
	if problem == nil && r.setup.sampleTimeQuery != "" {
		at, problem = objective.ReadSampleTime(ctx, r.env.Prometheus.Client, r.setup.sampleTimeQuery, at, r.env.Clock.WallSpan(oldestReading))
	}
	if problem != nil {
		return objective.Rates{}, time.Time{}, problem
	}
	return rates, at, nil
}

// reportBadQuery points out a query that may be mistyped, since that looks just like a service with no errors.
func (r *Runner) reportBadQuery(query string, matched, answered bool, report *status.Report) {
	digest, origin := digestOf(query), &r.lifecycle.origin
	if matched {
		origin.BadMatched = digest
	}
	var problem *policy.Problem
	if origin.BadMatched != digest {
		if !answered {
			return
		}
		problem = &policy.Problem{Reason: v1alpha1.ReasonNeverMatched,
			Message: "spec.objective.bad has never matched a series, so it counts as zero; if the service has had bad requests, check the query"}
	}
	report.Check(v1alpha1.ConditionBadQueryMatched, v1alpha1.ReasonMatched, problem)
}

func digestOf(query string) string {
	sum := sha256.Sum256([]byte(query))
	return hex.EncodeToString(sum[:8])
}
