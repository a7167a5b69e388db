package main

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/algorithm/bandit"
	"github.com/foresail-dev/foresail/internal/scaling/algorithm/qscale"
	"github.com/foresail-dev/foresail/internal/scaling/engine"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/sim"
)

var _ = register(section{name: "qlearning", page: "qlearning.md", run: benchLearners})

// learners start with the default algorithm, which the rest are compared with.
var learners = []struct {
	name  string
	build func() policy.Algorithm
}{
	{"`bandit`", func() policy.Algorithm { return bandit.New(bandit.Options{}) }},
	{"`qlearning`", func() policy.Algorithm { return qscale.NewTabular() }},
	{"`dqn`", func() policy.Algorithm { return qscale.NewDQN() }},
	{"Either, with learning off", func() policy.Algorithm { return qscale.NewTabular(qscale.WithoutLearning()) }},
}

// learnerRun is one learner's result on one seed.
type learnerRun struct {
	sim.Outcome
	// spent is the share of the budget, and overridden that of the decisions after the first day.
	spent, overridden float64
}

func benchLearners(s setup) (string, error) {
	rounds := (s.seeds + len(s.workloads) - 1) / len(s.workloads)
	t := newTable("Algorithm", "Pod-hours", "Pods started", "Share of budget spent", "Budgets kept", "Overridden by a safety rule, %")
	var reference []learnerRun
	for _, learner := range learners {
		runs, err := eachSeed(rounds*len(s.workloads), func(seed uint64) (learnerRun, error) {
			return runLearner(learner.build(), s.workloads[int(seed)%len(s.workloads)], seed), nil
		})
		if err != nil {
			return "", err
		}
		against := func(figure func(learnerRun) float64) string {
			if reference == nil {
				return "reference"
			}
			return ratioOf(pluck(runs, figure), pluck(reference, figure)).change()
		}
		kept := 0
		for _, run := range runs {
			if run.spent <= keptMargin {
				kept++
			}
		}
		t.add(learner.name,
			against(func(r learnerRun) float64 { return r.PodHours }),
			against(func(r learnerRun) float64 { return float64(max(r.Starts, 1)) }),
			meanOf(pluck(runs, func(r learnerRun) float64 { return r.spent })).plusMinus(2), fmt.Sprintf("%d/%d", kept, len(runs)),
			meanOf(pluck(runs, func(r learnerRun) float64 { return 100 * r.overridden })).plusMinus(2))
		if reference == nil {
			reference = runs
		}
	}
	return fmt.Sprintf("Simulated, on %s, with %d seeds shared evenly among them:\n\n%s", s.source, len(reference), t), nil
}

// runLearner draws a service from the seed, and scales it from a cold start.
func runLearner(algorithm policy.Algorithm, w workload, seed uint64) learnerRun {
	const podRate, baselinePercent, length = 50, 70, 4 * oneDay
	random := rand.New(rand.NewPCG(seed, 5))
	pods, budget := 8+random.IntN(53), 0.005+0.025*random.Float64()
	service := sim.Service{
		PodRate: podRate, Curve: sim.QueueCurve(15 + 25*random.Float64()),
		Startup: time.Duration(2+random.IntN(9)) * sim.Step, Patience: 5 * time.Second,
		IdleCPU: 0.03, CPUNoise: 0.03, Seed: seed,
	}
	settings := sim.LiveSettings("", baselinePercent, 8*pods, budget)
	scaler, load := sim.NewAdopted(settings, engine.NewWith(settings, algorithm)), w.load(length, float64(pods*podRate), seed)
	var decisions, overridden float64
	outcome := service.Replay(load, scaler, func(moment sim.Moment) {
		if moment.Time.Sub(load.Start) < oneDay {
			return
		}
		decisions++
		if scaler.Last.Guard != "" {
			overridden++
		}
	})
	return learnerRun{outcome, outcome.BadShare() / budget, overridden / max(decisions, 1)}
}
