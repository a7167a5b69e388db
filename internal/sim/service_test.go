package sim_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/sim"
)

type scalerFunc func(policy.Observation) int

func (f scalerFunc) Scale(o policy.Observation) int { return f(o) }

func TestFixedFleetMatchesTheQueueFormula(t *testing.T) {
	service := sim.Service{PodRate: 10, Curve: sim.QueueCurve(10), InitialPods: 5}
	got := service.Replay(sim.Load{Rates: slices.Repeat([]float64{40}, 240)}, scalerFunc(func(policy.Observation) int { return 5 }), nil)
	if math.Abs(got.BadShare()-math.Exp(-2)) > 1e-9 || math.Abs(got.PodHours-5) > 1e-9 || got.Starts != 0 {
		t.Errorf("got %+v", got)
	}
}

func TestSignalsLagAndPodsTakeTimeToStart(t *testing.T) {
	service := sim.Service{PodRate: 10, Curve: sim.QueueCurve(10), InitialPods: 2, Startup: 30 * time.Second}
	var rates []float64
	var ready []int
	service.Replay(sim.Load{Rates: []float64{4, 4, 4, 8, 8, 8, 8}}, scalerFunc(func(o policy.Observation) int {
		rates = append(rates, *o.RequestRate)
		return 3
	}), func(moment sim.Moment) { ready = append(ready, moment.Ready) })
	if !slices.Equal(rates, []float64{4, 4, 6, 8}) || !slices.Equal(ready, []int{2, 2, 2, 2, 2, 3, 3}) {
		t.Errorf("the scaler saw %v, and %v were ready", rates, ready)
	}
}

func TestGeneratedLoadIsRepeatableAndPoisson(t *testing.T) {
	load := sim.Generate(sim.Steady(10), 24*time.Hour, 0, 1)
	if !slices.Equal(load.Rates, sim.Generate(sim.Steady(10), 24*time.Hour, 0, 1).Rates) {
		t.Error("one seed gave two loads")
	}
	var variance float64
	for _, rate := range load.Rates {
		variance += (15*rate - 150) * (15*rate - 150) / float64(len(load.Rates))
	}
	if math.Abs(variance/150-1) > 0.06 {
		t.Errorf("counts with a mean of 150 have a variance of %.1f", variance)
	}
}
