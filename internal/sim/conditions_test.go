package sim_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/sim"
)

// plain pods serve 10 requests a second on one core, and fail only what they have no room for.
func plain(pods int) sim.Service {
	return sim.Service{PodRate: 10, InitialPods: pods, Curve: func(busy float64) float64 { return max(0, 1-1/busy) }}
}

func steady(rate float64, steps int) []float64 { return slices.Repeat([]float64{rate}, steps) }

// played is a run, by step. The scaler is first asked at step 3, so the observations before that are empty.
type played struct {
	sim.Outcome
	moments []sim.Moment
	seen    []policy.Observation
}

var origin = time.Unix(0, 0)

// play sets the counts that changes gives, by step, and otherwise leaves the count alone.
func play(service sim.Service, rates []float64, changes map[int]int) played {
	run := played{seen: make([]policy.Observation, 3)}
	run.Outcome = service.Replay(sim.Load{Start: origin, Rates: rates}, scalerFunc(func(o policy.Observation) int {
		run.seen = append(run.seen, o)
		if count, changed := changes[len(run.seen)-1]; changed {
			return count
		}
		return o.Replicas
	}), func(moment sim.Moment) { run.moments = append(run.moments, moment) })
	return run
}

func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) < 1e-9) {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func TestReadingsAreDatedMeansThatRepeat(t *testing.T) {
	service := plain(10)
	service.Signals = sim.Signals{CPU: sim.Sampling{Every: time.Minute, Window: 3 * time.Minute}, Rates: sim.Sampling{Every: 30 * time.Second, Window: 2 * time.Minute}}
	ramp := make([]float64, 80)
	for i := range ramp {
		ramp[i] = float64(i)
	}
	// The mean of a ramp is its value at the middle of the window.
	middle := func(taken time.Time, window float64) float64 { return (taken.Sub(origin).Seconds()-window/2)/15 - 0.5 }
	cpuTimes, rateTimes := map[time.Time]int{}, map[time.Time]int{}
	for _, o := range play(service, ramp, nil).seen[19:79] {
		near(t, "the CPU window", o.CPUWindowSeconds, 180)
		near(t, "the rates' window", o.RatesWindowSeconds, 120)
		near(t, "CPU", *o.CPU, middle(o.CPUTime, 180)/10)
		near(t, "the rate", *o.RequestRate, middle(o.RatesTime, 120))
		if age := o.Time.Sub(o.CPUTime); age < 15*time.Second || age > time.Minute {
			t.Errorf("CPU is %s old", age)
		}
		cpuTimes[o.CPUTime]++
		rateTimes[o.RatesTime]++
	}
	if len(cpuTimes) != 15 || len(rateTimes) != 30 {
		t.Errorf("15 minutes gave %d readings of CPU and %d of the rates", len(cpuTimes), len(rateTimes))
	}
}

func TestOnlyPodsThatWereReadyThroughTheWindowHaveAReading(t *testing.T) {
	service := plain(4)
	service.Signals.CPU = sim.Sampling{Every: sim.Step, Window: time.Minute}
	run := play(service, steady(20, 20), map[int]int{5: 8, 15: 2})
	for step, want := range map[int]int{9: 4, 10: 8, 15: 8, 16: 2} {
		if got := run.seen[step].CPUPods; got != want {
			t.Errorf("at step %d, %d pods have a reading, want %d", step, got, want)
		}
	}
	near(t, "the CPU of 2 pods that were 2 of 8", *run.seen[16].CPU, 0.5)
}

func TestWhereAPodIsFull(t *testing.T) {
	for name, c := range map[string]struct{ full, limit, cores, served float64 }{
		"on its workers, under its request": {full: 0.22, limit: 2, cores: 0.44, served: 10},
		"over its request, with no limit":   {full: 1.5, cores: 3, served: 10},
		"at a limit that throttles it":      {full: 1.62, limit: 0.84, cores: 0.84, served: 2.5},
	} {
		service := plain(1)
		service.CPURequest, service.IdleCPU, service.FullCPU, service.CPULimit = 2, 0.02, c.full, c.limit
		run := play(service, steady(100, 4), nil)
		near(t, name+": CPU", *run.seen[3].CPU, c.cores)
		near(t, name+": the limit", run.seen[3].CPULimit, c.limit)
		near(t, name+": the rate served", run.moments[3].Served, c.served)
	}
}

func TestAColdPodIsSlowerAndTheAdapterDiscountsIt(t *testing.T) {
	service := plain(1)
	service.Warmup = sim.Warmup{ExtraWork: 1, Length: time.Minute}
	service.Signals = sim.Signals{CPU: sim.Sampling{Every: sim.Step}, Warmup: time.Minute}
	run := play(service, steady(16, 12), map[int]int{4: 2})
	// Each pod is sent 8 a second, and the new one can serve 10 over its cost.
	for i, cost := range []float64{2, 1.75, 1.5, 1.25, 1} {
		near(t, "the bad rate", run.moments[4+i].BadRate, max(0, 8-10/cost))
		near(t, "the CPU used", run.moments[4+i].CPU, 0.8+min(1, 0.8*cost))
	}
	for step := 6; step < 12; step++ {
		if got, want := run.seen[step].Warming, step < 9; got != want {
			t.Errorf("at step %d, warming is %t", step, got)
		}
	}
	near(t, "the CPU observed", *run.seen[6].CPU, 1.6)
}

func TestTheHPAReadsAColdPodAsItIs(t *testing.T) {
	service := plain(2)
	service.Warmup = sim.Warmup{ExtraWork: 2, Length: time.Hour}
	service.Signals = sim.Signals{CPU: sim.Sampling{Every: sim.Step}, Warmup: time.Hour}
	service.Disturb = at(5, sim.Disturbance{Evicted: 0.5})
	// The pods use 30% and 90%, which the adapter reports as 30% each.
	if got := countsUnder(service, 6, 8, sim.NewBaseline(settingsAt(30))); got[6] != 2 || got[7] != 4 {
		t.Errorf("the counts are %v, want 4 from step 7", got)
	}
}

func TestSkewOverloadsHalfOfThePods(t *testing.T) {
	service := plain(4)
	service.Balance.Skew, service.Signals.CPU.Every = 0.5, sim.Step
	// Two pods are sent 12 a second, and two 4.
	run := play(service, steady(32, 4), nil)
	near(t, "the bad rate", run.moments[3].BadRate, 4)
	near(t, "CPU", *run.seen[3].CPU, 2.8)
	service.InitialPods = 1
	near(t, "a lone pod's bad rate", play(service, steady(8, 1), nil).moments[0].BadRate, 0)
}

func TestANewPodGainsTrafficAsConnectionsAreRemade(t *testing.T) {
	service := plain(1)
	service.Balance.Reconnect = time.Minute
	run := play(service, steady(18, 30), map[int]int{4: 2})
	near(t, "the bad rate after a minute", run.moments[7].BadRate, 18/(2-1/math.E)-10)
	near(t, "the bad rate after five", run.moments[29].BadRate, 0)
}

func TestRetriesAddUpToAGeometricSeries(t *testing.T) {
	service := plain(10)
	service.Failures = sim.Failures{Background: 0.4, Retried: 0.5}
	run := play(service, steady(8, 40), nil)
	near(t, "the rate", *run.seen[39].RequestRate, 8/(1-0.2))
	near(t, "the bad share", run.BadShare(), 0.4)
}

func TestPodsPastTheConnectionsFailTheirShare(t *testing.T) {
	service := plain(3)
	service.Failures.Connections = 3
	run := play(service, steady(8, 40), map[int]int{20: 4})
	near(t, "the bad rate of three pods", run.moments[19].BadRate, 0)
	near(t, "the bad rate of four", run.moments[39].BadRate, 2)
}

func TestCountedFailuresAreBinomial(t *testing.T) {
	for _, chance := range []float64{0.001, 0.3} {
		service := plain(10)
		service.Failures = sim.Failures{Background: chance, Counted: true}
		var counts []float64
		for _, moment := range play(service, steady(20, 20000), nil).moments {
			counts = append(counts, 15*moment.BadRate)
			near(t, "a count of failures", 15*moment.BadRate, math.Round(15*moment.BadRate))
		}
		mean, variance := stat.MeanVariance(counts, nil)
		if want := 300 * chance; math.Abs(mean/want-1) > 0.05 || math.Abs(variance/(want*(1-chance))-1) > 0.06 {
			t.Errorf("300 requests that fail with a chance of %v gave a mean of %.3f and a variance of %.3f", chance, mean, variance)
		}
	}
}
