package estimator

import "math"

const (
	// scoredSteps is how many steps ahead the networks are scored. One step alone rewards copying
	// the last value, because a rate's window makes neighbouring values share their noise.
	scoredSteps = 6
	// recentLength holds the longest window as it was scoredSteps steps ago.
	recentLength = ksurfWindow + scoredSteps
	// smallestScale stands in for the scale of a signal that does not move.
	smallestScale = 1e-9

	// scaleRate averages the size of a step over about 64 of them.
	scaleRate = 1.0 / 64
	// squashLimit is the most that a network's input can be, in scales, so that one spike cannot swamp it.
	squashLimit = 4.0
	// errorKnee is the miss, in scales, at which the loss turns from squared to absolute.
	errorKnee = 1.0
)

// signalWindow is the end of a signal, oldest first.
type signalWindow struct {
	count  uint64
	values [recentLength]float64
	// scales are the mean size of a step, as it stood after each of the last values.
	scales [scoredSteps + 1]float64
}

// snapshot is a signal as it stood at one step.
type snapshot struct {
	// past ends with that step's value; future is what has come since.
	past, future []float64
	scale        float64
}

func (r *signalWindow) add(value float64) {
	value = sanitize(value, r.values[recentLength-1])
	if r.count == 0 {
		for i := range r.values {
			r.values[i] = value
		}
	}
	change, scale := math.Abs(value-r.values[recentLength-1]), r.scales[scoredSteps]
	scale += max(scaleRate, 1/float64(max(r.count, 1))) * (change - scale)
	r.count++
	copy(r.values[:], r.values[1:])
	copy(r.scales[:], r.scales[1:])
	r.values[recentLength-1], r.scales[scoredSteps] = value, max(scale, smallestScale, value*smallestScale)
}

// ago returns the snapshot that is steps old, up to scoredSteps.
func (r *signalWindow) ago(steps int) snapshot {
	end := recentLength - steps
	return snapshot{past: r.values[:end], future: r.values[end:], scale: max(r.scales[scoredSteps-steps], smallestScale)}
}

func (m snapshot) value() float64 { return m.past[len(m.past)-1] }

// squash turns a difference in the signal into a network's input.
func (m snapshot) squash(difference float64) float64 {
	return difference / (m.scale + math.Abs(difference)/squashLimit)
}

// errorLoss is the pseudo-Huber loss of a forecast's miss, with its derivative:
// squared for a small miss and absolute for a large one, so that a spike does not rule the training.
func (m snapshot) errorLoss(miss float64) (loss, slope float64) {
	miss /= m.scale
	loss = math.Sqrt(errorKnee*errorKnee + miss*miss)
	return loss, miss / loss / m.scale
}
