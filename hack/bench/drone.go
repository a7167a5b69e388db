package main

import (
	"fmt"
	"time"

	"gonum.org/v1/gonum/stat"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/hack/bench/paper"
	"github.com/foresail-dev/foresail/internal/scaling/algorithm/drone"
	"github.com/foresail-dev/foresail/internal/scaling/engine"
	"github.com/foresail-dev/foresail/internal/sim"
	"github.com/foresail-dev/foresail/pkg/estimator"
)

var _ = register(section{name: "drone", page: "benchmarks.md", run: benchDrone})

const (
	droneCPUPercent = 60
	// droneMaxReplicas is the paper's number of workers.
	droneMaxReplicas = 50
	droneBudget      = 0.01
	// droneSettling is left out of the figures: for most of it, a policy only follows its baseline.
	droneSettling = time.Hour
)

// The paper's names for the scalers, in the order of the tables.
var droneScalers = []string{"DR", "DRKF", "DRRQ", "HPA", "TH", "KF", "NA"}

var droneContexts = map[string]v1alpha1.DroneContext{
	"DR": v1alpha1.ContextRaw, "DRKF": v1alpha1.ContextKsurf, "DRRQ": v1alpha1.ContextKsurfNet,
}

// droneExperiment is one of the paper's set-ups. A single service is a chain of one.
type droneExperiment struct {
	title    string
	settings v1alpha1.DroneSettings
	// budget is 0 for no objective, which leaves CPU as the only signal.
	budget float64
	build  func(seed uint64) (paper.Chain, sim.Load)
}

var (
	chainExperiment = droneExperiment{title: "Ten services in series, public mode", budget: droneBudget, build: chainWithNoise(0.03)}
	// noisyChainExperiment is where a filter should help most: the only signal is a poor one.
	noisyChainExperiment = droneExperiment{build: chainWithNoise(0.15)}
)

func chainWithNoise(cpuNoise float64) func(seed uint64) (paper.Chain, sim.Load) {
	return func(seed uint64) (paper.Chain, sim.Load) {
		first := sim.Service{
			PodRate: 10, Curve: sim.QueueCurve(25), Startup: 30 * time.Second, Patience: 5 * time.Second,
			IdleCPU: 0.03, CPUNoise: cpuNoise, Seed: seed,
		}
		return paper.TenServices(first), sim.Generate(sim.Steady(60), 4*time.Hour, 0.2, seed)
	}
}

var consumerExperiment = droneExperiment{
	title:    "A queue consumer, private mode",
	budget:   droneBudget,
	settings: v1alpha1.DroneSettings{Mode: v1alpha1.DronePrivate, MaxCPU: new(resource.MustParse("40"))},
	build: func(seed uint64) (paper.Chain, sim.Load) {
		const batchesPerSecond, batchSize = 0.125, 400
		consumer := paper.QueueConsumer(10, 30*time.Second, 30*time.Second)
		consumer.IdleCPU, consumer.CPUNoise, consumer.Seed, consumer.InitialPods = 0.03, 0.03, seed, 10
		return paper.Chain{consumer}, paper.Batches(batchesPerSecond, batchSize, 12*time.Hour, seed)
	},
}

// droneFigures describe one run. Latencies are in seconds, and variances are over its steps.
type droneFigures struct {
	p95, p99, p95Variance, p99Variance float64
	pods, cpu, badShare                float64
}

// droneResults holds each scaler's figures, seed by seed.
type droneResults map[string][]droneFigures

func benchDrone(s setup) (string, error) {
	chain, err := chainExperiment.run(s.seeds)
	if err != nil {
		return "", err
	}
	noisy, err := noisyChainExperiment.run(s.seeds)
	if err != nil {
		return "", err
	}
	consumer, err := consumerExperiment.run(s.seeds)
	if err != nil {
		return "", err
	}
	t := newTable("Against DR", "The paper's DRKF", "DRKF here", "DRRQ here")
	for _, claim := range []struct {
		name, reported string
		results        droneResults
		figure         func(droneFigures) float64
	}{
		{"Chain: variance of p95 latency", "-41%", chain, func(f droneFigures) float64 { return f.p95Variance }},
		{"Chain: variance of p99 latency", "-47%", chain, func(f droneFigures) float64 { return f.p99Variance }},
		{"Chain: mean p95 latency", "-3%", chain, func(f droneFigures) float64 { return f.p95 }},
		{"Chain: mean p99 latency", "-2%", chain, func(f droneFigures) float64 { return f.p99 }},
		{"Noisy chain: variance of p95 latency", "-41%", noisy, func(f droneFigures) float64 { return f.p95Variance }},
		{"Noisy chain: variance of p99 latency", "-47%", noisy, func(f droneFigures) float64 { return f.p99Variance }},
		{"Noisy chain: mean pods", "not given", noisy, func(f droneFigures) float64 { return f.pods }},
		{"Consumer: mean pods", "-7%", consumer, func(f droneFigures) float64 { return f.pods }},
		{"Consumer: CPU used", "-4%", consumer, func(f droneFigures) float64 { return f.cpu }},
	} {
		against := func(scaler string) string {
			return ratioOf(pluck(claim.results[scaler], claim.figure), pluck(claim.results["DR"], claim.figure)).change()
		}
		t.add(claim.name, claim.reported, against("DRKF"), against("DRRQ"))
	}
	return fmt.Sprintf("Simulated, with %d seeds:\n\n%s\n%s:\n\n%s\n%s:\n\n%s", s.seeds, t,
		chainExperiment.title, chain.table(), consumerExperiment.title, consumer.table()), nil
}

func (r droneResults) table() *table {
	t := newTable("Scaler", "Pods", "p95 (s)", "p99 (s)", "Variance of p95 (s²)", "Variance of p99 (s²)", "Bad requests (%)")
	for _, scaler := range droneScalers {
		mean := func(decimals int, figure func(droneFigures) float64) string {
			return meanOf(pluck(r[scaler], figure)).plusMinus(decimals)
		}
		t.add(scaler,
			mean(1, func(f droneFigures) float64 { return f.pods }),
			mean(2, func(f droneFigures) float64 { return f.p95 }),
			mean(2, func(f droneFigures) float64 { return f.p99 }),
			mean(2, func(f droneFigures) float64 { return f.p95Variance }),
			mean(2, func(f droneFigures) float64 { return f.p99Variance }),
			mean(2, func(f droneFigures) float64 { return 100 * f.badShare }))
	}
	return t
}

func (e droneExperiment) run(seeds int) (droneResults, error) {
	results := droneResults{}
	for _, scaler := range droneScalers {
		var err error
		results[scaler], err = eachSeed(seeds, func(seed uint64) (droneFigures, error) { return e.runOne(scaler, seed) })
		if err != nil {
			return nil, err
		}
	}
	return results, nil
}

func (e droneExperiment) runOne(scaler string, seed uint64) (droneFigures, error) {
	chain, load := e.build(seed)
	scalers := make([]sim.Scaler, len(chain))
	for i := range scalers {
		var err error
		// The services share the budget.
		scalers[i], err = e.newScaler(scaler, e.budget/float64(len(chain)))
		if err != nil {
			return droneFigures{}, err
		}
	}
	var moments []paper.ChainMoment
	chain.Replay(load, func(i int) sim.Scaler { return scalers[i] }, func(m paper.ChainMoment) { moments = append(moments, m) })
	return figuresOf(moments[droneSettling/sim.Step:]), nil
}

func figuresOf(moments []paper.ChainMoment) droneFigures {
	mean := func(figure func(paper.ChainMoment) float64) float64 { return stat.Mean(pluck(moments, figure), nil) }
	latency := func(share float64) (mean, variance float64) {
		return stat.MeanVariance(pluck(moments, func(m paper.ChainMoment) float64 { return m.Latency.Quantile(share).Seconds() }), nil)
	}
	f := droneFigures{
		pods:     mean(func(m paper.ChainMoment) float64 { return float64(m.Replicas) }),
		cpu:      mean(func(m paper.ChainMoment) float64 { return m.CPU }),
		badShare: mean(func(m paper.ChainMoment) float64 { return m.BadRate }) / mean(func(m paper.ChainMoment) float64 { return m.Rate }),
	}
	f.p95, f.p95Variance = latency(0.95)
	f.p99, f.p99Variance = latency(0.99)
	return f
}

func (e droneExperiment) newScaler(name string, budget float64) (sim.Scaler, error) {
	settings := sim.LiveSettings(v1alpha1.Drone, droneCPUPercent, droneMaxReplicas, budget)
	threshold := &paper.Threshold{Utilization: droneCPUPercent / 100.0, MaxReplicas: droneMaxReplicas}
	switch name {
	case "HPA":
		return sim.NewBaseline(settings), nil
	case "TH":
		return threshold, nil
	case "KF":
		threshold.Filter = estimator.NewKsurf()
		return threshold, nil
	case "NA":
		return paper.NoScaling{}, nil
	}
	settings.Drone = e.settings
	settings.Drone.Context = droneContexts[name]
	algorithm, err := drone.New(settings.Drone)
	if err != nil {
		return nil, err
	}
	return sim.NewAdopted(settings, engine.NewWith(settings, algorithm)), nil
}
