package estimator

import (
	"encoding"
	"math"
)

// State is a filter's estimate of a signal, in the signal's units.
// Level + n*Trend forecasts it n steps ahead.
type State struct {
	// Level is the signal without its noise. It is never negative.
	Level float64
	// Trend is the change in Level a step.
	Trend float64
	// Variance is that of Level's error.
	Variance float64
}

// Filter follows a signal that is evenly spaced and never negative, such as a request rate.
// A restored copy gives the same later estimates as the original. No filter is safe for concurrent use.
type Filter interface {
	// Update takes the next value. A negative one counts as 0; NaN or an infinity repeats the value before it.
	Update(value float64) State
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

// largestInput keeps variances, and their derivatives, within float32.
const largestInput = 1e15

func sanitize(value, previous float64) float64 {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return previous
	}
	return min(max(value, 0), largestInput)
}
