package backtest

import (
	"math"
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/sim"
)

const (
	// saturatedShare of its limit is where a pod's CPU stops telling how much load there is.
	saturatedShare = 0.95
	// costWindow on each side is long enough to smooth out noise, and short enough to follow a release.
	costWindow = 10 * time.Minute
	// costRange bounds how far a request's cost may stray from its mean, for the hours with next to no requests.
	costRange = 10
)

// timeline is a history's observations, with what they mean for the simulated pod.
type timeline struct {
	seen         []policy.Observation
	utilizations []float64
	step         time.Duration
	pod          *simulatedPod
}

// work is the load at a moment, in full pods.
func (t *timeline) work(i int) float64 {
	return t.pod.fullness(t.utilizations[i]) * float64(t.seen[i].CPUPods)
}

func (t *timeline) saturated(i int) bool {
	return t.pod.ceiling() != "" && t.utilizations[i] >= saturatedShare*t.pod.reach
}

func (t *timeline) saturation() (share float64) {
	for i := range t.seen {
		if t.saturated(i) {
			share += 1 / float64(len(t.seen))
		}
	}
	return share
}

// costs gives the pods that a request a second fills, round each moment and over all.
func (t *timeline) costs() (each []float64, usual float64) {
	work, requests := make([]float64, len(t.seen)+1), make([]float64, len(t.seen)+1)
	for i := range t.seen {
		work[i+1], requests[i+1] = work[i], requests[i]
		if rate := t.seen[i].RequestRate; rate != nil && !t.saturated(i) {
			work[i+1], requests[i+1] = work[i]+t.work(i), requests[i]+*rate
		}
	}
	if requests[len(t.seen)] == 0 {
		return nil, 0
	}
	usual = work[len(t.seen)] / requests[len(t.seen)]
	reach := max(1, int(costWindow/t.step))
	for i := range t.seen {
		from, to, cost := max(0, i-reach), min(len(t.seen), i+reach+1), usual
		if requests[to] > requests[from] {
			cost = (work[to] - work[from]) / (requests[to] - requests[from])
		}
		each = append(each, min(max(cost, usual/costRange), usual*costRange))
	}
	return each, usual
}

func (t *timeline) stepOf(i int) int { return int(t.seen[i].Time.Sub(t.seen[0].Time) / sim.Step) }

func (t *timeline) steps() int { return t.stepOf(len(t.seen)-1) + 1 }

func (t *timeline) gaps() []bool {
	unknown := make([]bool, t.steps())
	for i := 1; i < len(t.seen); i++ {
		for step := t.stepOf(i-1) + 1; t.seen[i].Time.Sub(t.seen[i-1].Time) > max(longGap, t.step) && step < t.stepOf(i); step++ {
			unknown[step] = true
		}
	}
	return unknown
}

// resample joins the observations' values by straight lines, at each sim.Step, having moved them earlier by their lag.
func (t *timeline) resample(lag time.Duration, value func(i int) float64) []float64 {
	values := make([]float64, t.steps())
	i, shift := 0, int(math.Round(float64(lag)/float64(sim.Step)))
	for step := range values {
		for i+1 < len(t.seen) && t.stepOf(i+1) <= step+shift {
			i++
		}
		values[step] = value(i)
		if i+1 < len(t.seen) {
			values[step] += (value(i+1) - value(i)) * float64(step+shift-t.stepOf(i)) / float64(t.stepOf(i+1)-t.stepOf(i))
		}
	}
	return values
}
