package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/cli/adopt"
	"github.com/foresail-dev/foresail/internal/scaling/engine"
	"github.com/foresail-dev/foresail/internal/scaling/keda"
	"github.com/foresail-dev/foresail/internal/sim"
)

var _ = register(section{name: "coldstart", page: "benchmarks.md", run: benchColdStarts})

// The frames and the pods are those of Agarwal's thesis, which never goes under one pod. These values are ours.
const (
	// A cold start and the poll before it take longer than coldMaxWait, so the first requests of a burst are late.
	coldMaxWait = 30 * time.Second
	coldBudget  = 0.01
	// coldTraining is under the thesis's 64 hours, to keep the run short.
	coldTraining = 24 * time.Hour
	// coldTarget is KEDA's default for several kinds of queue, in messages a pod.
	coldTarget = 5
	// coldBurstFrames is the length of each burst, and coldSlotFrames that of the half hour that holds it.
	coldBurstFrames, coldSlotFrames = 2, 6
)

// coldBursts are the requests in each frame of an hour's two bursts. The peak is the thesis's.
var coldBursts = [2][coldBurstFrames]float64{{1100, 700}, {1500, 350}}

// coldWorkloads say at which frame of its half hour a burst begins.
var coldWorkloads = []struct {
	name  string
	begin func(*rand.Rand) int
}{
	{"Bursts at the same times every hour", func(*rand.Rand) int { return 2 }},
	{"The same bursts, each at a random frame of its half hour", func(random *rand.Rand) int { return random.IntN(coldSlotFrames - coldBurstFrames + 1) }},
}

func coldLoad(begin func(*rand.Rand) int, length time.Duration, seed uint64) sim.Load {
	random := rand.New(rand.NewPCG(seed, 7))
	frames := make([]float64, length/thesisFrame+coldSlotFrames)
	for slot := range len(frames) / coldSlotFrames {
		copy(frames[slot*coldSlotFrames+begin(random):], coldBursts[slot%len(coldBursts)][:])
	}
	return sim.Generate(func(elapsed time.Duration) float64 { return frames[elapsed/thesisFrame] / thesisFrame.Seconds() }, length, 0, seed)
}

// coldScaler is KEDA with its own queue trigger, or with Foresail's beside it if algorithm is set.
type coldScaler struct {
	name        string
	algorithm   v1alpha1.Algorithm
	minReplicas int
}

var coldScalers = []coldScaler{
	{name: "KEDA, five-minute cool-down"},
	{name: "KEDA, never under one pod", minReplicas: 1},
	{name: "`qlearning`", algorithm: v1alpha1.QLearning},
	{name: "`bandit`", algorithm: v1alpha1.Bandit},
}

func (c coldScaler) build(service *sim.Service) (sim.Scaler, error) {
	settings, err := sim.QueueSettings(c.algorithm, service, sim.QueueHPA(coldTarget, c.minReplicas, thesisPods), coldBudget)
	if err != nil {
		return nil, err
	}
	operator := sim.DefaultKEDA()
	if c.algorithm == "" {
		baseline := sim.NewBaseline(settings)
		baseline.KEDA = operator
		return baseline, nil
	}
	operator.Cooldown = time.Duration(adopt.CooldownSeconds(&keda.ScaledObject{})) * time.Second
	decider, err := engine.New(settings)
	return sim.NewAdopted(settings, decider).Under(operator), err
}

// coldRun is one scaler's result after the training. coldStarts and podHours are per hour.
type coldRun struct{ coldStarts, late, podHours, atZero, lateInTraining float64 }

func runColdStarts(scaler coldScaler, load sim.Load, training time.Duration) (coldRun, error) {
	service := sim.Service{PodRate: thesisPodRate, Startup: thesisStartup, CPURequest: 0.25, Queue: &sim.Queue{MaxWait: coldMaxWait}}
	built, err := scaler.build(&service)
	if err != nil {
		return coldRun{}, err
	}
	run := service.Start(load.Start, built)
	var trained sim.Outcome
	for i, rate := range load.Rates {
		if i == int(training/sim.Step) {
			trained = run.Outcome
		}
		run.Serve(rate)
	}
	hours := (time.Duration(len(load.Rates))*sim.Step - training).Hours()
	return coldRun{
		coldStarts: float64(run.ColdStarts-trained.ColdStarts) / hours, late: (run.Bad - trained.Bad) / (run.Requests - trained.Requests),
		podHours: (run.PodHours - trained.PodHours) / hours, atZero: (run.AtZero - trained.AtZero).Hours() / hours, lateInTraining: trained.BadShare(),
	}, nil
}

func benchColdStarts(s setup) (string, error) {
	var text strings.Builder
	fmt.Fprintf(&text, "Simulated, over %d seeds, with 95%% intervals.\n", s.seeds)
	for _, workload := range coldWorkloads {
		t := newTable("Scaler", "Cold starts an hour", "Late, %", "Pod-hours an hour", "Time at zero, %", "Late in training, %")
		for _, scaler := range coldScalers {
			runs, err := eachSeed(s.seeds, func(seed uint64) (coldRun, error) {
				return runColdStarts(scaler, coldLoad(workload.begin, coldTraining+thesisScoring, seed), coldTraining)
			})
			if err != nil {
				return "", err
			}
			mean := func(decimals int, figure func(coldRun) float64) string {
				return meanOf(pluck(runs, figure)).plusMinus(decimals)
			}
			t.add(scaler.name, mean(2, func(r coldRun) float64 { return r.coldStarts }), mean(2, func(r coldRun) float64 { return 100 * r.late }),
				mean(2, func(r coldRun) float64 { return r.podHours }), mean(0, func(r coldRun) float64 { return 100 * r.atZero }),
				mean(2, func(r coldRun) float64 { return 100 * r.lateInTraining }))
		}
		fmt.Fprintf(&text, "\n%s:\n\n%s", workload.name, t)
	}
	return text.String(), nil
}
