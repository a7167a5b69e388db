package main

import (
	"fmt"
	"math"
	"time"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/scaling/engine"
	"github.com/foresail-dev/foresail/internal/sim"
)

var _ = register(section{name: "thesis", page: "qlearning.md", run: benchThesis})

// The experiment of Agarwal's thesis, chapter 4.
const (
	thesisFrame    = 5 * time.Minute
	thesisFrames   = 12
	thesisPods     = 10
	thesisTraining = 64 * time.Hour
	thesisCPU      = 80
	// A frame's requests are sent in its first 250 s.
	thesisSending = 250 * time.Second
)

// What the thesis leaves out is ours.
const (
	thesisScoring = 12 * time.Hour
	// thesisBudget is the production agents' objective: 96% of requests succeed.
	thesisBudget = 0.04
	// A pod with a quarter of a core computes Fibonacci(30) in Python in a little over a second.
	thesisPodRate = 0.8
	thesisStartup = 30 * time.Second
	// thesisQueue is how many requests a pod holds before it refuses one.
	thesisQueue = 20
)

// thesisRequests are our hour: like the thesis's, it is bursty, peaks at 1,500 requests a frame and averages 650.
// Its bursts were sized so that the HPA fails about as many requests as the thesis's did.
var thesisRequests = [thesisFrames]float64{250, 200, 1100, 700, 300, 300, 1500, 1100, 350, 300, 1050, 650}

func thesisShape(elapsed time.Duration) float64 {
	// Each step stands for its middle.
	if elapsed%thesisFrame+sim.Step/2 > thesisSending {
		return 0
	}
	sendingSteps := math.Round(float64(thesisSending) / float64(sim.Step))
	return thesisRequests[elapsed/thesisFrame%thesisFrames] / (sendingSteps * sim.Step.Seconds())
}

// refused is the share of requests that an M/M/1/K queue turns away.
func refused(busy float64) float64 {
	if math.Abs(busy-1) < 1e-9 {
		return 1.0 / (thesisQueue + 1)
	}
	return (1 - busy) * math.Pow(busy, thesisQueue) / (1 - math.Pow(busy, thesisQueue+1))
}

// thesisRun is one scaler's result. Its rates are per hour, after the training.
type thesisRun struct {
	failedInTraining, failed, lateStarts, podHours float64
}

// thesisScalers build each scaler, with whatever must see each moment.
var thesisScalers = []struct {
	name, reported string
	build          func(seed uint64) (sim.Scaler, func(sim.Moment), error)
}{
	{"HPA at 80% CPU", "15.16", func(uint64) (sim.Scaler, func(sim.Moment), error) {
		return sim.NewBaseline(sim.LiveSettings("", thesisCPU, thesisPods, 0)), nil, nil
	}},
	{"The thesis's agent", "9.7 to 10.1", func(seed uint64) (sim.Scaler, func(sim.Moment), error) {
		agent, err := newThesisAgent(seed)
		return agent, agent.watch, err
	}},
	{"`qlearning`", "", productionAgent(v1alpha1.QLearning)},
	{"`dqn`", "", productionAgent(v1alpha1.DQN)},
}

func productionAgent(algorithm v1alpha1.Algorithm) func(uint64) (sim.Scaler, func(sim.Moment), error) {
	return func(uint64) (sim.Scaler, func(sim.Moment), error) {
		settings := sim.LiveSettings(algorithm, thesisCPU, thesisPods, thesisBudget)
		decider, err := engine.New(settings)
		return sim.NewAdopted(settings, decider), nil, err
	}
}

func benchThesis(s setup) (string, error) {
	t := newTable("Scaler", "Failed requests, %", "Reported, %", "Late starts an hour", "Pod-hours an hour", "Failed in training, %")
	for _, scaler := range thesisScalers {
		runs, err := eachSeed(s.seeds, func(seed uint64) (thesisRun, error) {
			built, watch, err := scaler.build(seed)
			if err != nil {
				return thesisRun{}, err
			}
			return runThesis(built, watch, seed), nil
		})
		if err != nil {
			return "", err
		}
		mean := func(decimals int, figure func(thesisRun) float64) string {
			return meanOf(pluck(runs, figure)).plusMinus(decimals)
		}
		t.add(scaler.name, mean(2, func(r thesisRun) float64 { return 100 * r.failed }), scaler.reported,
			mean(1, func(r thesisRun) float64 { return r.lateStarts }), mean(2, func(r thesisRun) float64 { return r.podHours }),
			mean(2, func(r thesisRun) float64 { return 100 * r.failedInTraining }))
	}
	return fmt.Sprintf("Simulated, over %d seeds, with 95%% intervals:\n\n%s", s.seeds, t), nil
}

func runThesis(scaler sim.Scaler, watch func(sim.Moment), seed uint64) thesisRun {
	service := sim.Service{PodRate: thesisPodRate, Curve: refused, Startup: thesisStartup, CPURequest: 0.25, CPUNoise: 0.03, Seed: seed}
	load := sim.Generate(thesisShape, thesisTraining+thesisScoring, 0, seed)
	run := service.Start(load.Start, scaler)
	var trained sim.Outcome
	var late int
	for i, rate := range load.Rates {
		if i == int(thesisTraining/sim.Step) {
			trained, late = run.Outcome, 0
		}
		before := run.Starts
		moment := run.Serve(rate)
		// A start is late when the ready pods are already overloaded.
		if moment.Busy > 1 {
			late += run.Starts - before
		}
		if watch != nil {
			watch(moment)
		}
	}
	return thesisRun{
		failedInTraining: trained.BadShare(), failed: (run.Bad - trained.Bad) / (run.Requests - trained.Requests),
		lateStarts: float64(late) / thesisScoring.Hours(), podHours: (run.PodHours - trained.PodHours) / thesisScoring.Hours(),
	}
}
