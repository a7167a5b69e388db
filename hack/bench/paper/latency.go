package paper

import (
	"math"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/foresail-dev/foresail/internal/sim"
)

// Latency is the distribution of response times in one Step, in seconds.
type Latency struct {
	// Backlog is the wait behind work that the fleet could not keep up with.
	Backlog float64
	// Mean and Variance describe the rest: queueing in a pod, and service.
	Mean, Variance float64
}

// latencyOf treats each pod as an M/M/1 queue, whose response time is exponential.
func latencyOf(s sim.Service, m sim.Moment) Latency {
	podRate := s.PodRate
	if m.Served > 0 {
		podRate = m.Served / min(m.Busy, 1) / float64(m.Ready)
	}
	latency := queueLatency(podRate, m.Busy)
	latency.Backlog = min(latency.Backlog, s.Patience.Seconds())
	return latency
}

func queueLatency(podRate, busy float64) Latency {
	// Near saturation a queue has no time to reach its steady state: in a Step it grows as the root of the requests served.
	slack := max(1-busy, min(1, 1/math.Sqrt(podRate*sim.Step.Seconds())))
	mean := 1 / (podRate * slack)
	return Latency{Backlog: max(0, busy-1) * sim.Step.Seconds(), Mean: mean, Variance: mean * mean}
}

// Then is the latency of calling one service and then another.
func (l Latency) Then(next Latency) Latency {
	return Latency{Backlog: l.Backlog + next.Backlog, Mean: l.Mean + next.Mean, Variance: l.Variance + next.Variance}
}

// Quantile is the time within which this share of requests finish: 0.95 gives p95.
// It fits a gamma distribution, which is exact for one service and for a chain of equally slow ones.
func (l Latency) Quantile(share float64) time.Duration {
	rest := distuv.Gamma{Alpha: l.Mean * l.Mean / l.Variance, Beta: l.Mean / l.Variance}
	return time.Duration((l.Backlog + rest.Quantile(share)) * float64(time.Second))
}
