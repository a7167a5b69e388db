package backtest

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/foresail-dev/foresail/internal/prometheus/history"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/sim"
)

// queueScenario takes the recorded arrivals as the load, and a pod's rate from the spells with a backlog.
func (p Prometheus) queueScenario(ctx context.Context, set *setup, past *history.History) (*scenario, error) {
	seen := slices.DeleteFunc(past.Observations, func(o policy.Observation) bool { return o.RequestRate == nil })
	if !slices.ContainsFunc(seen, func(o policy.Observation) bool { return *o.RequestRate > 0 }) {
		return nil, errors.New("the query for arrivals shows no messages in that time, so there is nothing to scale for; check --requests")
	}
	recorded := &timeline{seen: seen, step: past.Step}
	scene := &scenario{
		origin: "Prometheus", unit: string(policy.MessagesPerSecond), unknown: recorded.gaps(), scrape: past.Window, record: recordOfFleet(past),
		trace: TraceSummary{Samples: len(seen), Unit: string(policy.MessagesPerSecond), StepSeconds: past.Step.Seconds()},
	}
	for i := range seen {
		scene.trace.Total += *seen[i].RequestRate
	}
	scene.record.replicas = recorded.resample(0, func(i int) float64 { return float64(seen[i].Replicas) })
	scene.record.backlog = recorded.backlogs()
	window := recorded.trueWindow(scene.record.backlog, min(set.settings.RatesWindow, longestRatesWindow))
	scene.shown = recorded.arrivalRates(window)
	scene.load = sim.Load{Start: seen[0].Time, Rates: sharpen(scene.shown, scene.record.backlog, window)}

	set.settle(0)
	if err := scene.fitConsumer(set, recorded, p.PodRate); err != nil {
		return nil, err
	}
	scene.service.InitialPods = set.settings.Rules.Clamp(seen[0].Replicas)
	scene.service.Queue.StartsAtZero = scene.service.InitialPods == 0
	scene.assume("Arrivals are read every %s. Any burst shorter than %s is smoothed away for every scaler alike, unless it showed in the backlog.", formatDuration(past.Step), formatDuration(max(past.Step, window)))
	p.warnIfShort(scene)
	var err error
	scene.rollouts, err = p.rollouts(ctx, set, recorded)
	return scene, err
}

// fitConsumer gives the scenario its service. A podRate of 0 is found from the record.
func (s *scenario) fitConsumer(set *setup, recorded *timeline, podRate float64) error {
	fit := fitPodRate(busySpells(recorded.seen, recorded.arrived(s.shown), recorded.step))
	switch err := fit.doubt(); {
	case podRate > 0:
		s.assume("A fully busy pod takes %s messages/s (--pod-rate).", figure(podRate))
		if err == nil && (podRate < fit.low/rateMargin || podRate > fit.high*rateMargin) {
			s.warn("--pod-rate is %s, but the record shows a busy pod taking %s messages/s.", figure(podRate), figure(fit.rate))
		}
	case err != nil:
		return fmt.Errorf("history does not show a pod's rate: %w; give the messages a second that a fully busy pod takes with --pod-rate", err)
	default:
		podRate, s.podRateMeasured = fit.rate, true
		s.assume("A fully busy pod takes %s messages/s throughout. That is the median of %s spells with a backlog in the record, half of which lie between %s and %s (--pod-rate).",
			figure(fit.rate), grouped(float64(fit.spells), 0), figure(fit.low), figure(fit.high))
	}
	s.service = set.consumer(podRate)
	if fit.ceiling > 0 {
		s.service.Queue.Partitions = max(1, int(math.Round(min(fit.ceiling/podRate, mostReplicas))))
		s.assume("Pods past %d take nothing, since in the record they added nothing. A queue with that many partitions behaves so.", s.service.Queue.Partitions)
	}
	if cost := recorded.coreSecondsPerMessage(); cost > 0 {
		s.service.FullCPU, s.service.IdleCPU = cost*podRate/set.pod.request, 0
		s.cpuMeasured = true
	}
	return nil
}

// rateMargin is how far outside the record's quartiles a given rate must be to earn a warning.
const rateMargin = 1.1

// coreSecondsPerMessage is 0 if the record has no CPU.
func (t *timeline) coreSecondsPerMessage() float64 {
	var cores, rates float64
	for i := range t.seen {
		if cpu := t.seen[i].CPU; cpu != nil {
			cores += *cpu
		}
		// Messages that come while there is no pod are paid for once there is.
		if t.seen[i].CPU != nil || t.seen[i].Ready == 0 {
			rates += *t.seen[i].RequestRate
		}
	}
	if rates == 0 {
		return 0
	}
	return cores / rates
}
