package guard

import (
	"slices"
	"testing"
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/reading"
	"github.com/foresail-dev/foresail/internal/scaling/service"
)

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
		{Fallback{Measured: true, Baseline: 7}, 3},
		{Fallback{Measured: true, NoRates: true, Baseline: 7}, 3},
		{Fallback{Measured: true, Paused: true, Baseline: 2}, 2},
		{Fallback{Measured: true, ToLearn: time.Second, Baseline: 7}, 7},
		{Fallback{NoRates: true, Baseline: 7, Published: 5}, 7},
		{Fallback{Baseline: 7, Published: 5}, 5},
		{Fallback{Baseline: 7, Current: 9}, 9},
		{MissingData{Current: 9}, 3},
		{MissingData{NoCPU: true, Current: 9}, 9},
		{MissingData{SparseCPU: true, Current: 9}, 9},
		{MissingData{NoRates: true, Current: 9, Baseline: 7}, 9},
		{MissingData{NoRates: true, CPUSuffices: true, Current: 9, Baseline: 7}, 7},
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
		if got := rule.WithoutSurge(test.replicas, test.published); got != test.want {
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
	full := &reading.Reading{CPU: reading.Fresh, Saturated: true, CPUPods: 10}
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
			Learning: step.learning, Saturated: true, BadShare: step.badShare, Max: 50,
		}
		if got := fromThree(func(v *Verdict) { rule.Apply(v, in) }); got != step.want {
			t.Errorf("%+v: got %d", step, got)
		}
	}
}
