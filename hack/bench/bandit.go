package main

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/scaling/algorithm/bandit"
	"github.com/foresail-dev/foresail/internal/scaling/engine"
	"github.com/foresail-dev/foresail/internal/sim"
	"github.com/foresail-dev/foresail/pkg/estimator"
)

var _ = register(section{name: "bandit", page: "benchmarks.md", run: benchBandit})

const (
	// ablationLength gives the daily pattern two days to be of use.
	ablationLength = 3 * oneDay
	// keptMargin is how far over its budget a run may end and still count as keeping it.
	keptMargin = 1.1
)

// ablations start with the full method, which the rest are compared with.
var ablations = []struct {
	name    string
	options bandit.Options
}{
	{"The full method", bandit.Options{}},
	{"KsurfNet in place of Ksurf", bandit.Options{NewFilter: func() estimator.Filter { return estimator.NewKsurfNet() }}},
	{"No attention or PCA: the EKF alone", bandit.Options{NewFilter: func() estimator.Filter { return estimator.NewLevelTrend() }}},
	{"No filter", bandit.Options{NoFilter: true}},
	{"No earlier periods", bandit.Options{NoSeasons: true}},
	{"No distribution: the mean forecast", bandit.Options{NoDistribution: true}},
	{"No HPA ramp in the lead time", bandit.Options{NoRamp: true}},
	{"No cost of changing", bandit.Options{NoChangeCost: true}},
}

// ablationRun is one seed's outcome for each ablation.
type ablationRun struct {
	budget   float64
	outcomes []sim.Outcome
}

func benchBandit(s setup) (string, error) {
	// A seed has one workload, and every workload gets as many seeds.
	rounds := (s.seeds + len(s.workloads) - 1) / len(s.workloads)
	runs, err := eachSeed(rounds*len(s.workloads), func(seed uint64) (ablationRun, error) {
		return runAblations(s.workloads[int(seed)%len(s.workloads)], seed), nil
	})
	if err != nil {
		return "", err
	}
	t := newTable("Variant", "Pod-hours", "Bad requests", "Pods started", "Share of budget spent", "Budgets kept")
	for i, variant := range ablations {
		against := func(figure func(sim.Outcome) float64) string {
			if i == 0 {
				return "reference"
			}
			return ratioOf(
				pluck(runs, func(r ablationRun) float64 { return figure(r.outcomes[i]) }),
				pluck(runs, func(r ablationRun) float64 { return figure(r.outcomes[0]) }),
			).change()
		}
		spent := pluck(runs, func(r ablationRun) float64 { return r.outcomes[i].BadShare() / r.budget })
		kept := 0
		for _, share := range spent {
			if share <= keptMargin {
				kept++
			}
		}
		t.add(variant.name,
			against(func(o sim.Outcome) float64 { return o.PodHours }),
			against(func(o sim.Outcome) float64 { return o.Bad }),
			against(func(o sim.Outcome) float64 { return float64(max(o.Starts, 1)) }),
			meanOf(spent).plusMinus(2), fmt.Sprintf("%d/%d", kept, len(runs)))
	}
	return fmt.Sprintf("Simulated, on %s, with %d seeds shared evenly among them:\n\n%s", s.source, len(runs), t), nil
}

// runAblations draws a service from the seed, and runs every variant on the same load.
func runAblations(w workload, seed uint64) ablationRun {
	const podRate, baselinePercent = 50, 60
	random := rand.New(rand.NewPCG(seed, 4))
	pods := 8 + random.IntN(33)
	service := sim.Service{
		PodRate: podRate, Curve: sim.QueueCurve(15 + 25*random.Float64()),
		Startup: time.Duration(2+random.IntN(7)) * sim.Step, Patience: 5 * time.Second,
		IdleCPU: 0.03, CPUNoise: 0.03, Seed: seed,
	}
	run := ablationRun{budget: 0.01 + 0.02*random.Float64()}
	load := w.load(ablationLength, float64(pods*podRate), seed)
	settings := sim.LiveSettings(v1alpha1.Bandit, baselinePercent, 8*pods, run.budget)
	for _, variant := range ablations {
		scaler := sim.NewAdopted(settings, engine.NewWith(settings, bandit.New(variant.options)))
		run.outcomes = append(run.outcomes, service.Replay(load, scaler, nil))
	}
	return run
}
