package tune_test

import (
	"context"
	"encoding/json"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/foresail-dev/foresail/internal/tune"
)

var (
	prices     = tune.Prices{GBSecond: tune.X86GBSecondPrice, MillionRequests: tune.MillionRequestsPrice}
	strategies = []tune.Strategy{tune.Bayes, tune.QLearning, tune.DQN, tune.Grid}
)

// function computes for 300 ms on one CPU and waits for 100 ms, with log-normal noise. It keeps its own accounts.
type function struct {
	subject tune.Subject
	random  *rand.Rand
	// spoil, if set, changes a run before the timeout is applied.
	spoil  func(memoryMB int, run *tune.Invocation)
	calls  map[int]int
	total  int
	billed float64
}

const noise = 0.03

func newFunction(seed uint64) *function {
	sizes, _ := tune.Range{}.Sizes(2048)
	return &function{
		subject: tune.Subject{Name: "f", Sizes: sizes, Current: tune.Setting{MemoryMB: 2048, TimeoutSeconds: 30}, MaxTimeoutSeconds: 60},
		random:  rand.New(rand.NewPCG(seed, 7)), calls: map[int]int{},
	}
}

func medianMs(memoryMB int) float64 {
	return 100 + 300*tune.MBPerCPU/float64(min(memoryMB, tune.MBPerCPU))
}

func p95Ms(memoryMB int) float64 { return medianMs(memoryMB) * math.Exp(1.645*noise) }

func (f *function) Subject() tune.Subject { return f.subject }

func (f *function) Invoke(_ context.Context, setting tune.Setting, _ int) (tune.Invocation, error) {
	run := tune.Invocation{Outcome: tune.Succeeded, DurationMs: medianMs(setting.MemoryMB) * math.Exp(noise*f.random.NormFloat64()), UsedMB: 80}
	if f.spoil != nil {
		f.spoil(setting.MemoryMB, &run)
	}
	if run.DurationMs > setting.TimeoutMs() {
		run.Outcome, run.DurationMs = tune.TimedOut, setting.TimeoutMs()
	}
	f.calls[setting.MemoryMB]++
	f.total++
	f.billed += prices.Cost(setting.MemoryMB, math.Ceil(run.DurationMs+run.InitMs))
	return run, nil
}

// cheapest is the answer by brute force on the true curve.
func (f *function) cheapest(limit float64) float64 {
	best := math.Inf(1)
	for _, size := range f.subject.Sizes {
		if p95Ms(size) <= limit {
			best = min(best, prices.Cost(size, medianMs(size)))
		}
	}
	return best
}

func under(strategy tune.Strategy, limit float64) tune.Options {
	return tune.Options{Strategy: strategy, Goal: tune.Goal{MaxP95Ms: limit, Prices: prices}, MaxInvocations: strategy.DefaultInvocations(), Seed: 1}
}

func mustRun(t *testing.T, f *function, options tune.Options) *tune.Result {
	t.Helper()
	result, err := tune.Run(t.Context(), f, options)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := json.Marshal(result); err != nil {
		t.Errorf("the result does not encode: %v", err)
	}
	return result
}

func TestStrategiesFindTheCheapestSizeWithinTheLimit(t *testing.T) {
	for strategy, tolerance := range map[tune.Strategy]float64{tune.Bayes: 1.04, tune.QLearning: 1.1, tune.DQN: 1.1} {
		for _, limit := range []float64{500, 800, 2000} {
			f := newFunction(1)
			result := mustRun(t, f, under(strategy, limit))
			ratio := prices.Cost(result.MemoryMB, medianMs(result.MemoryMB)) / f.cheapest(limit)
			if !result.Met || p95Ms(result.MemoryMB) > limit || ratio > tolerance {
				t.Errorf("%s within %g ms chose %d MB: p95 %.0f ms at %.3f x the best cost", strategy, limit, result.MemoryMB, p95Ms(result.MemoryMB), ratio)
			}
		}
	}
}

func TestBayesStopsWhenItIsSure(t *testing.T) {
	options := under(tune.Bayes, 750)
	options.MaxInvocations = 1000
	if result := mustRun(t, newFunction(1), options); result.Stopped != tune.StoppedSure || result.Invocations > 200 || result.Confidence < 0.98 {
		t.Errorf("stopped at %q after %d invocations, %g sure", result.Stopped, result.Invocations, result.Confidence)
	}
}

func TestBayesIsNotSureOnAHandfulOfRuns(t *testing.T) {
	f, options := newFunction(1), under(tune.Bayes, 30_000)
	f.subject.Sizes, options.MaxInvocations = []int{128, 640}, 8
	if result := mustRun(t, f, options); result.Stopped != tune.StoppedAtInvocationLimit || len(result.Warnings) == 0 {
		t.Errorf("stopped at %q after %d invocations, with warnings %q", result.Stopped, result.Invocations, result.Warnings)
	}
}

func TestWeightsMoveTheChoice(t *testing.T) {
	for text, want := range map[string][2]int{"memory=1": {128, 128}, "cost=1": {128, 256}, "time=1,memory=0.3": {1152, 1600}, "time=10,cost=0.5": {1664, 1920}} {
		options := under(tune.Bayes, 0)
		var err error
		options.Goal.Weights, err = tune.ParseWeights(text)
		if err != nil {
			t.Fatal(err)
		}
		if got := mustRun(t, newFunction(1), options).MemoryMB; got < want[0] || got > want[1] {
			t.Errorf("%s chose %d MB, want %v", text, got, want)
		}
	}
}

func TestTheLimitsAreHard(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for round := range uint64(60) {
		f, options := newFunction(round), under(strategies[round%4], 800)
		options.MaxInvocations, options.MaxCost = 1+random.IntN(60), 0.00006+0.001*random.Float64()
		f.spoil = func(_ int, run *tune.Invocation) {
			run.Cold = random.IntN(3) == 0
			if random.IntN(10) == 0 {
				run.DurationMs = 1e9
			}
		}
		result := mustRun(t, f, options)
		if f.total > options.MaxInvocations || f.billed > options.MaxCost || f.total != result.Invocations || math.Abs(f.billed-result.Spent) > 1e-12 {
			t.Errorf("%+v: %d runs for $%g; the result says %d for $%g", options, f.total, f.billed, result.Invocations, result.Spent)
		}
	}
}

func TestACostLimitThatBuysNothingIsAnError(t *testing.T) {
	f, options := newFunction(1), under(tune.Bayes, 0)
	options.MaxCost = 1e-7
	if _, err := tune.Run(t.Context(), f, options); err == nil || !strings.Contains(err.Error(), "--max-cost") || f.total > 0 {
		t.Errorf("error = %v after %d runs", err, f.total)
	}
}

func TestASeedRepeatsARun(t *testing.T) {
	for _, strategy := range strategies {
		options := under(strategy, 800)
		options.MaxInvocations = 100
		if diff := cmp.Diff(mustRun(t, newFunction(1), options), mustRun(t, newFunction(1), options)); diff != "" {
			t.Errorf("%s: %s", strategy, diff)
		}
	}
}

func TestAnImpossibleLimitGivesNoSize(t *testing.T) {
	for _, strategy := range strategies {
		options := under(strategy, 300)
		options.MaxInvocations = 100
		result := mustRun(t, newFunction(1), options)
		if err := result.Err(); result.MemoryMB != 0 || err == nil || !strings.Contains(err.Error(), "no size meets the p95 limit of 300 ms") {
			t.Errorf("%s chose %d MB: %v", strategy, result.MemoryMB, err)
		}
	}
}

func TestASizeThatRanOutOfMemoryIsNotTriedAgain(t *testing.T) {
	for _, strategy := range strategies {
		f, options := newFunction(1), under(strategy, 0)
		options.MaxInvocations = min(options.MaxInvocations, 400)
		f.spoil = func(memoryMB int, run *tune.Invocation) {
			if memoryMB < 700 {
				run.Outcome = tune.OutOfMemory
			}
		}
		result := mustRun(t, f, options)
		if result.MemoryMB < 700 || result.MemoryMB > 1024 || result.Baselines[1].Failure != tune.OutOfMemory {
			t.Errorf("%s chose %d MB; the small baseline is %+v", strategy, result.MemoryMB, result.Baselines[1])
		}
		for size, calls := range f.calls {
			if size < 700 && calls > 1 {
				t.Errorf("%s failed %d times at %d MB", strategy, calls, size)
			}
		}
	}
}

func TestAFunctionThatAlwaysCrashesIsGivenUpOn(t *testing.T) {
	for _, strategy := range strategies {
		f := newFunction(1)
		f.spoil = func(_ int, run *tune.Invocation) { run.Outcome, run.Detail = tune.Crashed, "KeyError" }
		err := mustRun(t, f, under(strategy, 0)).Err()
		if err == nil || !strings.Contains(err.Error(), "no size works") || !strings.Contains(err.Error(), "KeyError") || f.total > 14 {
			t.Errorf("%s: %v after %d runs", strategy, err, f.total)
		}
	}
}

func TestTheOddCrashRulesNothingOut(t *testing.T) {
	f := newFunction(1)
	f.spoil = func(_ int, run *tune.Invocation) {
		if f.total%15 == 3 {
			run.Outcome = tune.Crashed
		}
	}
	result := mustRun(t, f, under(tune.Bayes, 750))
	if result.MemoryMB > 1024 || !strings.Contains(strings.Join(result.Warnings, ""), "crashed") {
		t.Errorf("chose %d MB, with warnings %q", result.MemoryMB, result.Warnings)
	}
}

func TestWorkingSizesAreFoundBetweenFailingLandmarks(t *testing.T) {
	f := newFunction(1)
	f.spoil = func(memoryMB int, run *tune.Invocation) {
		if memoryMB < 500 {
			run.Outcome = tune.OutOfMemory
		} else if memoryMB > 700 {
			run.Outcome = tune.Unavailable
		}
	}
	if got := mustRun(t, f, under(tune.Bayes, 0)).MemoryMB; got < 500 || got > 700 {
		t.Errorf("chose %d MB, want 500 to 700", got)
	}
}

func TestColdStartsSetTheTimeoutButNotTheSize(t *testing.T) {
	f := newFunction(1)
	f.spoil = func(memoryMB int, run *tune.Invocation) {
		if f.calls[memoryMB] == 0 {
			run.Cold, run.InitMs, run.DurationMs = true, 5000, 2*run.DurationMs
		}
	}
	result := mustRun(t, f, under(tune.Bayes, 750))
	if cold := result.Expected.Cold; result.MemoryMB > 1024 || cold.Count != 1 || cold.DurationMs.Mean < 1000 || result.TimeoutSeconds < 7 {
		t.Errorf("chose %s, with cold starts %+v", result.Setting(), cold)
	}
}

func TestBadWeightsAreRefused(t *testing.T) {
	for _, text := range []string{"", "time", "speed=1", "time=-1", "time=NaN", "time=Inf", "time=0", "time=1,time=2"} {
		if weights, err := tune.ParseWeights(text); err == nil {
			t.Errorf("%q gave %+v", text, weights)
		}
	}
}
