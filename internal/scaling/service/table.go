package service

import "math"

// The grid of utilizations has 32 even steps in each doubling, from 1/128 to 8.
const (
	octaveBins   = 32
	lowestOctave = -7
	gridSize     = 10*octaveBins + 1
)

// position is a utilization's place on the grid.
func position(utilization float64) float64 {
	// A float's exponent and fraction, read as one integer, are its octave and its place within it.
	const lowest = (1023 + lowestOctave) << 52
	place := float64(int64(math.Float64bits(utilization))-lowest) * (octaveBins / float64(1<<52))
	switch {
	case place < 0 || math.Signbit(utilization): // a negative number's bits can wrap round to the top
		return 0
	case place > gridSize-1:
		return gridSize - 1
	}
	return place
}

func utilizationAt(bin int) float64 {
	return math.Ldexp(1+float64(bin%octaveBins)/octaveBins, lowestOctave+bin/octaveBins)
}

// Table is a response curve on the grid.
type Table [gridSize]float32

// BadShare implements policy.Curve, by linear interpolation.
func (t *Table) BadShare(utilization float64) float64 {
	place := position(utilization)
	bin := min(int(place), gridSize-2)
	return float64(t[bin]) + (place-float64(bin))*float64(t[bin+1]-t[bin])
}

// Limit is the highest utilization at which load makes at most this share of requests bad, found by bisection.
func (t *Table) Limit(share float64) float64 {
	low, high := 0, gridSize-1
	for high-low > 1 {
		middle := (low + high) / 2
		if float64(t[middle]) <= share {
			low = middle
		} else {
			high = middle
		}
	}
	var part float64
	if t[high] > t[low] {
		part = min(max((share-float64(t[low]))/float64(t[high]-t[low]), 0), 1)
	}
	return utilizationAt(low) + part*(utilizationAt(high)-utilizationAt(low))
}
