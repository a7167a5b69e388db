// Package paper holds the simulated services and scalers that exist only to repeat the Ksurf-Drone paper's experiments.
package paper

import (
	"math/rand/v2"

	"github.com/foresail-dev/foresail/internal/sim"
)

// Chain is services that each request passes through in order. Each is scaled on its own.
type Chain []sim.Service

// TenServices is a chain of ten services like first, whose pods each take from 0.6 to 1.4 times its rate.
func TenServices(first sim.Service) Chain {
	random := rand.New(rand.NewPCG(first.Seed, 3))
	chain := make(Chain, 10)
	for i := range chain {
		chain[i] = first
		chain[i].PodRate *= 0.6 + 0.8*random.Float64()
		chain[i].Seed = random.Uint64()
	}
	return chain
}

// ChainMoment is what happened to a whole chain in one Step.
type ChainMoment struct {
	// Replicas and CPU are totals over the services.
	Replicas int
	CPU      float64
	// Rate is the requests a second that enter the chain, and BadRate those that any service makes bad.
	Rate, BadRate float64
	// Latency is from the first service to the last.
	Latency Latency
}

// Replay feeds load to the first service, and what each one serves to the next. newScaler is called once for each
// service, with its index. watch, if not nil, sees each moment.
func (c Chain) Replay(load sim.Load, newScaler func(service int) sim.Scaler, watch func(ChainMoment)) sim.Outcome {
	runs := make([]*sim.Run, len(c))
	for i, service := range c {
		runs[i] = service.Start(load.Start, newScaler(i))
	}
	var total sim.Outcome
	for _, rate := range load.Rates {
		whole := c.serve(runs, rate)
		total.Requests += rate * sim.Step.Seconds()
		total.Bad += whole.BadRate * sim.Step.Seconds()
		if watch != nil {
			watch(whole)
		}
	}
	for _, run := range runs {
		total.PodHours += run.PodHours
		total.Starts += run.Starts
	}
	return total
}

func (c Chain) serve(runs []*sim.Run, rate float64) ChainMoment {
	whole, goodShare := ChainMoment{Rate: rate}, 1.0
	for i, run := range runs {
		moment := run.Serve(rate)
		whole.Replicas += moment.Replicas
		whole.CPU += moment.CPU
		whole.Latency = whole.Latency.Then(latencyOf(c[i], moment))
		if rate > 0 {
			goodShare *= 1 - moment.BadRate/rate
		}
		rate = moment.Served
	}
	whole.BadRate = (1 - goodShare) * whole.Rate
	return whole
}
