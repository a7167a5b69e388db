package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/foresail-dev/foresail/internal/cli/trace"
	"github.com/foresail-dev/foresail/internal/sim"
)

const oneDay = 24 * time.Hour

// workload is traffic as it was recorded, one rate for each step, scaled so that its 99th percentile is 1.
type workload struct {
	name  string
	step  time.Duration
	rates []float64
}

func loadWorkloads(directory string) (workloads []workload, source string, err error) {
	if directory == "" {
		workloads, err = generatedWorkloads()
		return workloads, fmt.Sprintf("%d generated workloads", len(workloads)), err
	}
	entries, err := os.ReadDir(directory)
	if err != nil {
		return nil, "", err
	}
	for _, entry := range entries {
		name, isCSV := strings.CutSuffix(entry.Name(), ".csv")
		if !isCSV {
			continue
		}
		recorded, err := trace.ReadFile(filepath.Join(directory, entry.Name()), trace.Options{})
		if err != nil {
			return nil, "", err
		}
		step := max(recorded.Step, sim.Step)
		w, err := newWorkload(name, step, recorded.Rates(step))
		if err != nil {
			return nil, "", err
		}
		workloads = append(workloads, w)
	}
	if len(workloads) == 0 {
		return nil, "", fmt.Errorf("%s holds no .csv file", directory)
	}
	return workloads, fmt.Sprintf("%d recorded traces", len(workloads)), nil
}

// generatedWorkloads are two weeks long, with a row a minute as most recordings have.
func generatedWorkloads() ([]workload, error) {
	daily := sim.Daily(20, 100)
	crowd := sim.FlashCrowd(sim.Steady(0), 0, 150)
	shapes := []struct {
		name  string
		shape sim.Shape
	}{
		{"daily", daily},
		{"noisy-daily", sim.Daily(0.3, 1.5)},
		// The crowds come at a different time each day.
		{"flash-crowds", func(at time.Duration) float64 { return daily(at) + crowd(at%(31*time.Hour+7*time.Minute)) }},
		{"hourly-bursts", sim.Bursts(10, 100, time.Hour, 10*time.Minute)},
		{"short-bursts", sim.Bursts(2, 100, 10*time.Minute, time.Minute)},
	}
	var workloads []workload
	for i, s := range shapes {
		var rates []float64
		for minute := range slices.Chunk(sim.Generate(s.shape, 14*oneDay, 0.1, uint64(i)).Rates, int(time.Minute/sim.Step)) {
			rates = append(rates, stat.Mean(minute, nil))
		}
		w, err := newWorkload(s.name, time.Minute, rates)
		if err != nil {
			return nil, err
		}
		workloads = append(workloads, w)
	}
	return workloads, nil
}

func newWorkload(name string, step time.Duration, rates []float64) (workload, error) {
	if length := time.Duration(len(rates)) * step; length < oneDay {
		return workload{}, fmt.Errorf("%s is %s long; a trace must cover a day", name, length)
	}
	busy := stat.Quantile(0.99, stat.Empirical, slices.Sorted(slices.Values(rates)), nil)
	if busy <= 0 {
		return workload{}, fmt.Errorf("%s is idle 99%% of the time, so it cannot be scaled to a service", name)
	}
	for i := range rates {
		rates[i] /= busy
	}
	return workload{name: name, step: step, rates: rates}, nil
}

// stretch is a part of the workload that the seed picks: the whole of it, if it is shorter than length.
func (w workload) stretch(length time.Duration, seed uint64) []float64 {
	count := min(int(length/w.step), len(w.rates))
	from := rand.New(rand.NewPCG(seed, 0)).IntN(len(w.rates) - count + 1)
	return w.rates[from : from+count]
}

// load is Poisson arrivals on a stretch, at busyRate requests a second for the workload's 99th percentile.
func (w workload) load(length time.Duration, busyRate float64, seed uint64) sim.Load {
	rates := w.stretch(length, seed)
	shape := func(elapsed time.Duration) float64 { return busyRate * rates[elapsed/w.step] }
	return sim.Generate(shape, time.Duration(len(rates))*w.step, 0, seed)
}
