package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/foresail-dev/foresail/internal/cli/recording"
	"github.com/foresail-dev/foresail/internal/tune"
	"github.com/foresail-dev/foresail/internal/tune/replay"
)

// lateEpisodes are those after an agent's exploration has decayed.
const lateEpisodes = 25

var (
	listPrices = tune.Prices{GBSecond: tune.X86GBSecondPrice, MillionRequests: tune.MillionRequestsPrice}
	// statedLimits are the p95 limits, in ms, for the six functions that Changyuan Lin measured.
	statedLimits = map[string]float64{"f1": 1070, "f2": 300, "f3": 250, "f4": 1250, "f5": 160, "f6": 710}
)

// recordedFunction has the truth that a strategy never sees: the cost and p95 of each size, over all its warm runs.
type recordedFunction struct {
	replay.Recording
	cost, p95                map[int]float64
	bestP95, worstP95, limit float64
}

// loadFunctions reads the file named by INVOCATIONS, which make passes on, or else generates one function.
func loadFunctions() (functions []*recordedFunction, source string, err error) {
	path := os.Getenv("INVOCATIONS")
	if path == "" {
		return []*recordedFunction{survey(replay.Example())}, "one generated function", nil
	}
	file, err := recording.ReadFile(path, "")
	if err != nil {
		return nil, "", err
	}
	for _, name := range file.Functions() {
		recorded, err := file.Recording(name)
		if err != nil {
			return nil, "", err
		}
		functions = append(functions, survey(recorded))
	}
	return functions, fmt.Sprintf("the %d recorded functions in %s", len(functions), filepath.Base(path)), nil
}

func survey(recorded replay.Recording) *recordedFunction {
	f := &recordedFunction{Recording: recorded, cost: map[int]float64{}, p95: map[int]float64{}, bestP95: math.Inf(1)}
	for size, invocations := range recorded.BySize {
		var durations []float64
		for _, invocation := range invocations {
			if invocation.Outcome == tune.Succeeded && !invocation.Cold {
				durations = append(durations, invocation.DurationMs)
			}
		}
		if len(durations) == 0 {
			continue
		}
		slices.Sort(durations)
		f.cost[size], f.p95[size] = listPrices.Cost(size, stat.Mean(durations, nil)), stat.Quantile(0.95, stat.Empirical, durations, nil)
		f.bestP95, f.worstP95 = min(f.bestP95, f.p95[size]), max(f.worstP95, f.p95[size])
	}
	f.limit = cmp.Or(statedLimits[f.Function], math.Ceil(1.5*f.bestP95))
	return f
}

// choice is a recommendation against the truth. Its cost is a multiple of the cheapest size's that is within the limit.
type choice struct {
	answered, within bool
	cost             float64
}

func (f *recordedFunction) judge(result *tune.Result) choice {
	limit, cheapest := result.Goal.MaxP95Ms, math.Inf(1)
	for size, p95 := range f.p95 {
		if p95 <= limit {
			cheapest = min(cheapest, f.cost[size])
		}
	}
	p95, works := f.p95[result.MemoryMB]
	return choice{answered: works, within: works && p95 <= limit, cost: f.cost[result.MemoryMB] / cheapest}
}

// tuneRun is one search, and a grid search that was given as many invocations as it used.
type tuneRun struct {
	search, grid              choice
	invocations               int
	lateReward, lateDeviation float64
}

func runEach(functions []*recordedFunction, strategy tune.Strategy, seeds int, limit func(*recordedFunction, uint64) float64) ([][]tuneRun, error) {
	runs := make([][]tuneRun, len(functions))
	for i, f := range functions {
		var err error
		runs[i], err = eachSeed(seeds, func(seed uint64) (tuneRun, error) {
			goal := tune.Goal{MaxP95Ms: limit(f, seed), Prices: listPrices}
			return f.compare(tune.Options{Strategy: strategy, Goal: goal, MaxInvocations: strategy.DefaultInvocations(), Seed: seed})
		})
		if err != nil {
			return nil, fmt.Errorf("%s with %s: %w", f.Function, strategy, err)
		}
	}
	return runs, nil
}

func (f *recordedFunction) compare(options tune.Options) (tuneRun, error) {
	result, err := f.run(options)
	if err != nil {
		return tuneRun{}, err
	}
	options.Strategy, options.MaxInvocations = tune.Grid, result.Invocations
	grid, err := f.run(options)
	if err != nil {
		return tuneRun{}, err
	}
	run := tuneRun{search: f.judge(result), grid: f.judge(grid), invocations: result.Invocations}
	late := result.Episodes[max(0, len(result.Episodes)-lateEpisodes):]
	run.lateReward, run.lateDeviation = stat.MeanStdDev(pluck(late, func(e tune.Episode) float64 { return e.Reward }), nil)
	return run, nil
}

func (f *recordedFunction) run(options tune.Options) (*tune.Result, error) {
	target, err := replay.New(f.Recording, tune.Range{}, options.Seed)
	if err != nil {
		return nil, err
	}
	return tune.Run(context.Background(), target, options)
}
