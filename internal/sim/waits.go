package sim

import (
	"math"
	"time"
)

// binsPerFold makes each bin about 3% wider than the last.
const binsPerFold = 32

// Waits is a histogram of how long messages waited.
type Waits struct {
	// counts[0] is the messages that did not wait. counts[i] is those that waited up to binEdge(i) seconds.
	counts []float64
	total  float64
	// longest is in seconds.
	longest float64
}

func binEdge(bin int) float64 { return math.Expm1(float64(bin) / binsPerFold) }

func binOf(seconds float64) int { return int(math.Ceil(math.Log1p(max(0, seconds)) * binsPerFold)) }

// add counts messages whose waits are spread evenly between two times, in seconds. A time under zero is no wait.
func (w *Waits) add(messages, shortest, longest float64) {
	last := binOf(longest)
	if missing := last + 1 - len(w.counts); missing > 0 {
		w.counts = append(w.counts, make([]float64, missing)...)
	}
	w.total, w.longest = w.total+messages, max(w.longest, longest)
	left := messages
	for bin := binOf(shortest); bin < last; bin++ {
		longer := messages * shareOver(binEdge(bin), shortest, longest)
		w.counts[bin] += left - longer
		left = longer
	}
	w.counts[last] += left
}

// Quantile is the wait that a share of the messages did not exceed; 0 if none was taken. Quantile(1) is the longest.
func (w *Waits) Quantile(share float64) time.Duration {
	seconds, wanted := w.longest, share*w.total
	for bin, count := range w.counts {
		if share < 1 && count > 0 && wanted <= count {
			lowest := binEdge(max(0, bin-1))
			seconds = min(w.longest, lowest+(binEdge(bin)-lowest)*wanted/count)
			break
		}
		wanted -= count
	}
	return time.Duration(seconds * float64(time.Second))
}
