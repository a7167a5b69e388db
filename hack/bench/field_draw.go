package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/foresail-dev/foresail/internal/sim"
)

const fieldLength = 7 * oneDay

// fieldService is a drawn service, its load and its owner's choices. docs/benchmarks.md lists the ranges.
type fieldService struct {
	service                 sim.Service
	load                    sim.Load
	loadName                string
	ownPercent, maxReplicas int
	// budget is as drawn, before it is made one that can be kept.
	budget float64
}

func (f *fieldService) String() string {
	return fmt.Sprintf("%s, full at %.0f%% CPU, target %d%%", f.loadName, 100*f.service.FullCPU, f.ownPercent)
}

// dice draws from ranges.
type dice struct{ *rand.Rand }

func (d dice) between(low, high float64) float64 { return low + (high-low)*d.Float64() }

// spread is as likely in each doubling of the range.
func (d dice) spread(low, high float64) float64 { return low * math.Pow(high/low, d.Float64()) }

func (d dice) chance(share float64) bool { return d.Float64() < share }

// lasting is a whole number of steps.
func (d dice) lasting(low, high time.Duration) time.Duration {
	return low + time.Duration(d.Int64N(int64((high-low)/sim.Step)+1))*sim.Step
}

func (d dice) scrapeInterval() time.Duration { return sim.Step << d.IntN(3) }

// drawField draws the service with this number, from 1. It does not depend on how many others there are.
func drawField(s setup, number uint64, length time.Duration) (*fieldService, error) {
	d := dice{rand.New(rand.NewPCG(s.fieldSeed, number))}
	f := &fieldService{service: drawPod(d), budget: d.spread(0.0005, 0.02)}
	drawCluster(d, &f.service)
	f.service.Failures = sim.Failures{Background: d.between(0, 0.3) * f.budget, Counted: true}
	if d.chance(0.5) {
		f.service.Failures.Retried = d.between(0, 0.5)
	}
	ownTarget, busyPods := d.between(0.4, 0.7), d.spread(4, 40)
	f.ownPercent = f.percentAt(ownTarget)
	events := drawEvents(d, length)
	f.service.Disturb = func(elapsed time.Duration) sim.Disturbance { return events[elapsed/sim.Step] }

	traffic, err := chooseWorkload(s, d, int(number-1), length)
	if err != nil {
		return nil, err
	}
	f.load, f.loadName = traffic.load(length, busyPods*f.service.PodRate, d.Uint64()), traffic.name
	// The ceiling is never what limits a cautious HPA, and the first pods are those that the service's own would have.
	f.maxReplicas = int(math.Ceil(slices.Max(f.load.Rates)/f.service.PodRate/cautiousTarget)) + fieldMinReplicas
	f.service.InitialPods = max(fieldMinReplicas, int(math.Ceil(f.load.Rates[0]/f.service.PodRate/ownTarget)))
	return f, nil
}

func drawPod(d dice) sim.Service {
	service := sim.Service{
		PodRate: d.spread(10, 200), Curve: sim.QueueCurve(d.between(15, 40)), Patience: 5 * time.Second,
		Startup: d.lasting(sim.Step, 2*time.Minute), CPURequest: 0.25 * float64(int(1)<<d.IntN(4)),
		CPUNoise: d.between(0.01, 0.04), Seed: d.Uint64(),
	}
	switch limited := d.chance(0.5); d.IntN(3) {
	case 0:
		service.FullCPU, service.CPULimit = 1, service.CPURequest
	case 1:
		service.FullCPU = d.between(0.2, 0.8)
		if limited {
			service.CPULimit = 2 * service.CPURequest
		}
	default:
		service.FullCPU = d.between(1, 1.5)
		if limited {
			service.CPULimit = service.FullCPU * service.CPURequest
		}
	}
	service.IdleCPU = d.between(0.01, 0.08) * service.FullCPU
	if d.chance(0.5) {
		service.Warmup = sim.Warmup{ExtraWork: d.between(0.2, 0.8), Length: d.lasting(30*time.Second, 3*time.Minute)}
	}
	return service
}

func drawCluster(d dice, service *sim.Service) {
	scrape := d.scrapeInterval()
	service.Signals = sim.Signals{
		CPU: sim.Sampling{Every: d.scrapeInterval()}, Rates: sim.Sampling{Every: scrape, Window: 2 * scrape << d.IntN(2)},
		Warmup: time.Minute,
	}
	if d.chance(0.1) {
		service.Signals.CPU.Window = 3 * time.Minute
	}
	service.Balance.Skew = d.between(0, 0.1)
	if d.chance(0.2) {
		service.Balance.Reconnect = d.lasting(30*time.Second, 2*time.Minute)
	}
	if d.chance(0.5) {
		service.Nodes = sim.Nodes{Pods: 4 + d.IntN(13), Wait: d.lasting(time.Minute, 3*time.Minute)}
	}
	if d.chance(0.5) {
		service.Strategy = sim.Strategy{MaxSurge: 0.25}
	}
}

// drawEvents gives each step its releases and evictions.
func drawEvents(d dice, length time.Duration) []sim.Disturbance {
	events := make([]sim.Disturbance, length/sim.Step)
	times := func(low, high float64) []int {
		steps := make([]int, int(math.Round(d.between(low, high)*float64(length)/float64(fieldLength))))
		for i := range steps {
			steps[i] = d.IntN(len(events))
		}
		slices.Sort(steps)
		return steps
	}
	var stable sim.Disturbance
	for number, first := range times(2, 20) {
		release := sim.Disturbance{Revision: number + 1, ExtraWork: d.between(-0.1, 0.1)}
		// A release may begin with a trial, in which the old pods do most of the work.
		trial := sim.Disturbance{Revision: release.Revision, ExtraWork: stable.ExtraWork}
		trialEnd := first + int(d.lasting(10*time.Minute, time.Hour)/sim.Step)
		switch kind := d.Float64(); {
		case kind < 0.2:
			trial.Canary = d.between(0.05, 0.25)
		case kind < 0.3:
			trial.Stuck, release = true, stable
		default:
			trialEnd = first
		}
		for step := first; step < len(events); step++ {
			events[step] = release
			if step < trialEnd {
				events[step] = trial
			}
		}
		stable = release
	}
	for _, step := range times(1, 5) {
		events[step].Evicted = d.between(0.1, 0.25)
	}
	return events
}
