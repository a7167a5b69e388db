package paper

import (
	"math"
	"math/rand/v2"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/foresail-dev/foresail/internal/sim"
)

// retention is how much work a broker keeps, which is Kafka's default.
const retention = 7 * 24 * time.Hour

// QueueConsumer is a service that reads from a broker. It drops nothing: what it cannot handle waits,
// and must be worked off later. A message is bad when it is handled later than the deadline.
func QueueConsumer(podRate float64, startup, deadline time.Duration) sim.Service {
	return sim.Service{
		PodRate: podRate, Startup: startup, Patience: retention,
		Curve: func(busy float64) float64 {
			latency := queueLatency(podRate, busy)
			return math.Exp(-max(0, deadline.Seconds()-latency.Backlog) / latency.Mean)
		},
	}
}

// Batches is a producer that sends batches of size messages as a Poisson process, perSecond batches a second on average.
func Batches(perSecond float64, size int, length time.Duration, seed uint64) sim.Load {
	load := sim.Generate(sim.Steady(0), length, 0, seed)
	arrivals := distuv.Poisson{Lambda: perSecond * sim.Step.Seconds(), Src: rand.NewPCG(seed, 2)}
	for i := range load.Rates {
		load.Rates[i] = arrivals.Rand() * float64(size) / sim.Step.Seconds()
	}
	return load
}
