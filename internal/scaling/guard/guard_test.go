package guard

import (
	"math"
	"slices"
	"testing"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"

	"github.com/foresail-dev/foresail/internal/scaling/hpa"
	"github.com/foresail-dev/foresail/internal/scaling/reading"
	"github.com/foresail-dev/foresail/internal/scaling/service"
)

func stockHPA() *hpa.Rules {
	return new(hpa.RulesOf(&autoscalingv2.HorizontalPodAutoscalerSpec{MaxReplicas: 100}))
}

// fromThree is what a rule makes of a proposal of 3.
func fromThree(apply func(*Verdict)) int {
	v := Verdict{Replicas: 3}
	apply(&v)
	return v.Replicas
}

func TestRulesWithoutMemory(t *testing.T) {
	for _, test := range []struct {
		rule interface{ Apply(*Verdict) }
		want int
	}{
		{AsBaseline{Measured: true, Baseline: 7}, 3},
		{AsBaseline{Measured: true, NoRates: true, Baseline: 7}, 3},
		{AsBaseline{Measured: true, Paused: true, Baseline: 2}, 2},
		{AsBaseline{Measured: true, ToLearn: time.Second, Baseline: 7}, 7},
		{AsBaseline{NoRates: true, Baseline: 7, Published: 5}, 7},
		{AsBaseline{Baseline: 7, Published: 5}, 5},
		{AsBaseline{Baseline: 7, Current: 9}, 9},
		{MissingData{Current: 9}, 3},
		{MissingData{NoCPU: true, Current: 9}, 9},
		{MissingData{SparseCPU: true, Current: 9}, 9},
		{MissingData{NoRates: true, Current: 9, Baseline: 7}, 9},
		{MissingData{NoRates: true, CPUSuffices: true, Current: 9, Baseline: 7}, 7},
		{MissingData{NoRates: true, Doubted: true, CPUSuffices: true, Current: 6, Baseline: 7}, 6},
		{Ceiling{Proposal: 2}, 3},
		{Ceiling{Proposal: 8}, 8},
		{Reserve{Experience: time.Hour, OverloadCost: 0.1, LumpsLeft: 9, Baseline: 20}, 3},
		{Reserve{Experience: time.Hour, OverloadCost: 0.24, LumpsLeft: 9, Baseline: 20}, 10},
		{Reserve{Experience: time.Hour, OverloadCost: 5, LumpsLeft: 9, Baseline: 20}, 17},
		{Reserve{Experience: 26 * time.Hour, OverloadCost: 5, LumpsLeft: 9, Baseline: 20}, 3},
		{Reserve{Experience: 26 * time.Hour, LumpsLeft: 0.5, Baseline: 20}, 15},
		{MaxSaving{Share: 1, HPA: stockHPA(), Current: 20, Baseline: 20}, 3},
		{MaxSaving{Share: 0.3, HPA: stockHPA(), Current: 20, Baseline: 20}, 14},
		{MaxSaving{Share: 0, HPA: stockHPA(), Current: 20, Baseline: 21}, 23},
		{Bounds{1, 5}, 3},
		{Bounds{4, 5}, 4},
		{Bounds{1, 2}, 2},
	} {
		if got := fromThree(test.rule.Apply); got != test.want {
			t.Errorf("%#v: got %d; want %d", test.rule, got, test.want)
		}
	}
}

func TestStartHoldsForTheWindowOrAMinute(t *testing.T) {
	begun := time.Unix(1e9, 0)
	for _, test := range []struct {
		window, after time.Duration
		want          int
	}{{0, 59 * time.Second, 9}, {0, time.Minute, 3}, {time.Hour, 59 * time.Minute, 9}, {time.Hour, time.Hour, 3}} {
		var rule Start
		rule.Begin(begun, test.window)
		if got := fromThree(func(v *Verdict) { rule.Apply(v, begun.Add(test.after), 9) }); got != test.want {
			t.Errorf("%+v: got %d", test, got)
		}
	}
}

func TestRolloutKeepsTheSettledCountAndIgnoresSurge(t *testing.T) {
	var rule Rollout
	rule.Settle(10)
	for rollingOut, want := range map[bool]int{true: 10, false: 3} {
		if got := fromThree(func(v *Verdict) { rule.Apply(v, rollingOut) }); got != want {
			t.Errorf("rolling out %t: got %d", rollingOut, got)
		}
	}
	for _, test := range []struct{ replicas, published, want int }{{13, 0, 10}, {13, 12, 12}, {13, 20, 13}, {5, 10, 5}} {
		if got := rule.WithoutSurge(&reading.Reading{Replicas: test.replicas, Rollout: true}, test.published, stockHPA()); got != test.want {
			t.Errorf("%+v: got %d", test, got)
		}
	}
}

func TestTrafficDropHoldsOnlyAfterASuddenFall(t *testing.T) {
	for _, test := range []struct {
		load          float64
		window, after time.Duration
		want          int
	}{{70, time.Minute, 0, 3}, {60, time.Minute, time.Minute, 9}, {60, time.Minute, 75 * time.Second, 3}, {0, 0, 0, 3}} {
		var rule TrafficDrop
		now := time.Unix(1e9, 0)
		rule.Watch(&reading.Reading{Tick: reading.Tick{Now: now, Gap: true}}, 100, 9, test.window)
		rule.Watch(&reading.Reading{Tick: reading.Tick{Now: now}}, test.load, 9, test.window)
		if got := fromThree(func(v *Verdict) { rule.Apply(v, now.Add(test.after)) }); got != test.want {
			t.Errorf("%+v: got %d", test, got)
		}
	}
}

func TestSaturationGrowsAFleetThatStaysFull(t *testing.T) {
	full := &reading.Reading{CPU: reading.Fresh, CPUWindow: 15 * time.Second, Saturated: true, CPUPods: 10}
	for name, test := range map[string]struct {
		in   SaturationInput
		want []int
	}{
		"full":                     {SaturationInput{Reading: full, Ready: 10, Baseline: 20}, []int{3, 15, 15, 15, 20}},
		"paused":                   {SaturationInput{Reading: full, Ready: 10, Paused: true}, []int{3, 3, 3}},
		"a larger simulated fleet": {SaturationInput{Reading: full, Ready: 11, Simulated: true}, []int{3, 3, 3}},
	} {
		var rule Saturation
		var got []int
		for range test.want {
			got = append(got, fromThree(func(v *Verdict) { rule.Apply(v, test.in) }))
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%s: got %v; want %v", name, got, test.want)
		}
	}
}

func TestEarlyOverloadKeepsItsPodsUntilLearningEnds(t *testing.T) {
	var rule EarlyOverload
	for _, step := range []struct {
		learning bool
		badShare float64
		want     int
	}{{true, 0.1, 3}, {true, 0.5, 20}, {true, 0, 20}, {false, 0.5, 3}, {true, 0, 3}} {
		in := OverloadInput{
			Reading:  &reading.Reading{Rates: reading.Fresh, RatePods: 2, Target: 0.5},
			Estimate: service.Estimate{Measured: true, CPUBound: true, Load: 100, LikelyPodLoad: 10},
			Learning: step.learning, Saturated: true, BadShare: step.badShare,
		}
		if got := fromThree(func(v *Verdict) { rule.Apply(v, in) }); got != step.want {
			t.Errorf("%+v: got %d", step, got)
		}
	}
}

func TestSaturationCountsTheTimeThatSlowReadingsCover(t *testing.T) {
	var rule Saturation
	var got []int
	for _, quality := range []reading.Quality{reading.Fresh, reading.Repeated, reading.Repeated, reading.Fresh} {
		full := &reading.Reading{CPU: quality, CPUWindow: time.Minute, Saturated: true, CPUPods: 10}
		in := SaturationInput{Reading: full, Estimate: service.Estimate{Measured: true}, Ready: 10, Baseline: 20}
		got = append(got, fromThree(func(v *Verdict) { rule.Apply(v, in) }))
	}
	if want := []int{15, 15, 15, 20}; !slices.Equal(got, want) {
		t.Errorf("got %v; want %v", got, want)
	}
}

func TestDemandKeepsEnoughPodsForTheLoad(t *testing.T) {
	// Everything fails past a utilization of 0.5, and on the other curve at any.
	var cliff, hopeless service.Table
	for bin := range cliff {
		hopeless[bin] = 1
		if bin > 6*32 {
			cliff[bin] = 1
		}
	}
	for name, test := range map[string]struct {
		terms service.Terms
		want  int
	}{
		"calm":       {service.Terms{Curve: &cliff}, 20},
		"overloaded": {service.Terms{Curve: &cliff, Overloaded: true}, 26},
		"in a storm": {service.Terms{Curve: &cliff, Overloaded: true, Severity: 1}, 48},
		"probing":    {service.Terms{Curve: &cliff, Probe: 0.25}, 40},
		"hopeless":   {service.Terms{Curve: &hopeless}, 50},
	} {
		rule := Demand{Estimate: service.Estimate{Load: 100, Demand: 80, PodLoad: 10}, Terms: &test.terms, Baseline: 0.4}
		if got := fromThree(rule.Apply); got != test.want {
			t.Errorf("%s: got %d; want %d", name, got, test.want)
		}
	}
}

func TestNoScaleDownToSaturatedPods(t *testing.T) {
	busy := service.Estimate{Load: 100, PodLoad: 10, CPUBound: true}
	for name, test := range map[string]struct {
		rule Unsaturated
		want int
	}{
		"full at the request":        {Unsaturated{Estimate: busy, Ceiling: 1, Current: 30}, 11},
		"out of workers at half":     {Unsaturated{Estimate: busy, Ceiling: 0.5, Current: 30}, 21},
		"already fewer":              {Unsaturated{Estimate: busy, Ceiling: 1, Current: 8}, 8},
		"no ceiling":                 {Unsaturated{Estimate: busy, Ceiling: math.Inf(1), Current: 30}, 3},
		"CPU does not follow demand": {Unsaturated{Estimate: service.Estimate{Load: 100, PodLoad: 10}, Ceiling: 1, Current: 30}, 3},
	} {
		if got := fromThree(test.rule.Apply); got != test.want {
			t.Errorf("%s: got %d; want %d", name, got, test.want)
		}
	}
}

// minuteOf is a minute in which ten pods served these requests a second.
func minuteOf(rate, bad float64) *reading.Reading {
	return &reading.Reading{
		Tick: reading.Tick{Step: time.Minute}, Elapsed: time.Minute, Ready: 10, Target: 0.6,
		Rates: reading.Fresh, RatesWindow: time.Minute, Rate: rate, Bad: bad, RatePods: 10,
	}
}

func TestEvidenceStepsOnlyAfterTheLastStepWentWell(t *testing.T) {
	var rule Evidence
	for _, step := range []struct {
		minutes   int
		rate, bad float64
		want      int
	}{{9, 100, 0, 70}, {1, 100, 0, 80}, {9, 120, 0, 81}, {30, 120, 12, 81}, {1, 120, 0, 67}, {30, 50, 0, 67}} {
		for range step.minutes {
			rule.Watch(minuteOf(step.rate, step.bad), 0.02)
		}
		if got := fromThree(func(v *Verdict) { rule.Apply(v, 1000, 100, 70) }); got != step.want {
			t.Errorf("%+v: got %d", step, got)
		}
	}
	if got := fromThree(func(v *Verdict) { rule.Apply(v, 1000, 50, 70) }); got != 50 {
		t.Errorf("it scaled a fleet of 50 up to %d", got)
	}
}

func TestHandoverLeavesTheBaselineEvenly(t *testing.T) {
	var rule Handover
	var got []int
	for range 5 {
		got = append(got, fromThree(func(v *Verdict) { rule.Apply(v, handoverTime/4, 20) }))
	}
	rule.Begin()
	got = append(got, fromThree(func(v *Verdict) { rule.Apply(v, 0, 20) }))
	if want := []int{15, 10, 5, 3, 3, 20}; !slices.Equal(got, want) {
		t.Errorf("got %v; want %v", got, want)
	}
}

func TestWatchdogFallsBack(t *testing.T) {
	saturated := &reading.Reading{Tick: reading.Tick{Step: time.Minute}, Elapsed: time.Minute, CPU: reading.Fresh, Saturated: true}
	under := func(r *reading.Reading, budget float64) WatchdogInput {
		return WatchdogInput{Reading: r, Budget: budget, Current: 10, Baseline: 20, BaselineReady: 20}
	}
	over := func(baselineCPU float64) WatchdogInput {
		return WatchdogInput{Reading: minuteOf(100, 0), Budget: 0.01, Current: 10, Baseline: 3, BaselineReady: 3, BaselineCPU: baselineCPU}
	}
	for name, test := range map[string]struct {
		in      WatchdogInput
		minutes int
		want    Cause
		value   int
	}{
		"an outage":                        {under(minuteOf(100, 100), 0.01), 2, Burning, 20},
		"six budgets for half an hour":     {under(minuteOf(100, 6), 0.01), 30, Burning, 20},
		"one budget for a week":            {under(minuteOf(100, 1), 0.01), 7 * 24 * 60, NoCause, 3},
		"a few failures of a few requests": {under(minuteOf(0.05, 0.05), 0.01), 2, NoCause, 3},
		"failing with the baseline's pods": {WatchdogInput{Reading: minuteOf(100, 100), Budget: 0.01, Current: 10, Baseline: 10, BaselineReady: 10}, 60, NoCause, 3},
		"saturated with no objective":      {under(saturated, 0), 2, Saturated, 20},
		"thrice a baseline that copes":     {over(0.6), 6 * 60, Costly, 3},
		"thrice one that does not":         {over(1), 6 * 60, NoCause, 3},
	} {
		var rule Watchdog
		for range test.minutes {
			rule.Watch(test.in)
		}
		got := fromThree(func(v *Verdict) { rule.Apply(v, stockHPA(), test.in.Current, test.in.Baseline) })
		if rule.Cause() != test.want || got != test.value {
			t.Errorf("%s: got %d, for %q", name, got, rule.Cause())
		}
		for range 24 * 60 {
			rule.Watch(under(minuteOf(100, 0), 0.01))
		}
		if rule.Cause() != NoCause {
			t.Errorf("%s: a good day later, %s", name, rule.Cause())
		}
	}
}

func TestASurgeThatWasWrittenBackIsNotSteeredFromAfterTheRollout(t *testing.T) {
	for replicas, want := range map[int]int{22: 20, 30: 30} {
		var rule Rollout
		rule.WithoutSurge(&reading.Reading{Replicas: 20, Existing: 25, Rollout: true}, 20, stockHPA())
		for range 2 {
			if got := rule.WithoutSurge(&reading.Reading{Replicas: replicas, Existing: replicas}, 20, stockHPA()); got != want {
				t.Errorf("with %d replicas, it steers from %d; want %d", replicas, got, want)
			}
		}
	}
}

func TestRolloutWithholdsAValueOnlyOnceASurgeWasWrittenBack(t *testing.T) {
	var rule Rollout
	for i, step := range []struct {
		replicas, existing, value int
		rollout, withheld         bool
	}{
		{20, 20, 20, false, false},
		{20, 22, 20, true, false},
		{22, 22, 20, true, false},
		{22, 22, 22, false, false},
		{22, 27, 22, true, false},
		{22, 24, 22, true, true},
		{22, 24, 30, true, false},
		{18, 18, 18, false, false},
		{18, 19, 18, true, false},
	} {
		rule.WithoutSurge(&reading.Reading{Replicas: step.replicas, Existing: step.existing, Rollout: step.rollout}, step.value, stockHPA())
		if got := rule.Withholds(step.value, stockHPA()); got != step.withheld {
			t.Errorf("step %d, %+v: got %t", i, step, got)
		}
	}
}
