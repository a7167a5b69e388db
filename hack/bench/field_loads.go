package main

import (
	"math"
	"time"

	"github.com/foresail-dev/foresail/internal/sim"
)

// loadKinds draw shapes whose usual peak is 1. wander is the drift that sim.Generate adds.
var loadKinds = []struct {
	name   string
	wander float64
	draw   func(d dice, length time.Duration) sim.Shape
}{
	{"Daily", 0.05, drawDaily},
	{"Noisy", 0.2, drawNoisy},
	{"Periodic bursts", 0.05, drawBursts},
	{"Random spikes", 0.05, drawSpikes},
	{"Flash crowds", 0.05, drawCrowds},
}

// chooseWorkload takes the traces in turn, or else the generated kinds.
func chooseWorkload(s setup, d dice, turn int, length time.Duration) (workload, error) {
	if s.recorded {
		return s.workloads[turn%len(s.workloads)], nil
	}
	// At this rate, arrivals add next to no noise. They are drawn again at the service's own.
	const smoothRate = 1e5
	kind := loadKinds[turn%len(loadKinds)]
	shape := kind.draw(d, length)
	load := sim.Generate(func(at time.Duration) float64 { return smoothRate * shape(at) }, length, kind.wander, d.Uint64())
	return newWorkload(kind.name, sim.Step, load.Rates)
}

// drawDaily peaks at any hour, and has a quieter weekend.
func drawDaily(d dice, _ time.Duration) sim.Shape {
	daily, shift, weekend := sim.Daily(d.between(0.15, 0.6), 1), d.lasting(0, oneDay), d.between(0, 0.4)
	return func(at time.Duration) float64 {
		ramp := func(since time.Duration) float64 { return min(max(float64(since)/float64(4*time.Hour), 0), 1) }
		into := ramp(at%fieldLength - 5*oneDay)
		if at >= fieldLength {
			into += 1 - ramp(at%fieldLength)
		}
		return daily(at+shift) * (1 - weekend*into)
	}
}

// drawNoisy gives each minute a level of its own.
func drawNoisy(d dice, length time.Duration) sim.Shape {
	daily, deviation := drawDaily(d, length), d.between(0.05, 0.2)
	levels := make([]float64, length/time.Minute+1)
	for i := range levels {
		levels[i] = math.Exp(deviation * d.NormFloat64())
	}
	return func(at time.Duration) float64 { return daily(at) * levels[at/time.Minute] }
}

// drawBursts adds a job that runs by the clock.
func drawBursts(d dice, length time.Duration) sim.Shape {
	periods := []time.Duration{30 * time.Minute, time.Hour, 4 * time.Hour, 6 * time.Hour}
	daily := drawDaily(d, length)
	job := sim.Bursts(0, d.between(0.3, 1.5), periods[d.IntN(len(periods))], d.lasting(3*time.Minute, 15*time.Minute))
	return func(at time.Duration) float64 { return daily(at) + job(at) }
}

// drawSpikes multiplies the load for a few minutes, with no warning.
func drawSpikes(d dice, length time.Duration) sim.Shape {
	daily, gap := drawDaily(d, length), d.lasting(2*time.Hour, 12*time.Hour)
	extra := make([]float64, length/sim.Step)
	next := func() time.Duration { return time.Duration(d.ExpFloat64() * float64(gap)) }
	for start := next(); start < length; start += next() {
		height, end := d.between(0.3, 1.5), min(length, start+d.lasting(time.Minute, 10*time.Minute))
		for step := start / sim.Step; step < end/sim.Step; step++ {
			extra[step] = height
		}
	}
	return func(at time.Duration) float64 { return daily(at) * (1 + extra[at/sim.Step]) }
}

func drawCrowds(d dice, length time.Duration) sim.Shape {
	shape := drawDaily(d, length)
	for range 2 + d.IntN(4) {
		shape = sim.FlashCrowd(shape, d.lasting(0, length), d.between(0.7, 2.5))
	}
	return shape
}
