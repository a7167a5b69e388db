package estimator

import "slices"

// Outcome is one value that a signal may take.
type Outcome struct {
	Value, Probability float64
}

// Distribution is a set of outcomes in order of value, whose probabilities add up to 1.
type Distribution []Outcome

// Mean is the expected value.
func (d Distribution) Mean() float64 {
	var mean float64
	for _, outcome := range d {
		mean += outcome.Value * outcome.Probability
	}
	return mean
}

// Quantile is the value that is not exceeded with this probability. It is 0 for an empty distribution.
func (d Distribution) Quantile(probability float64) float64 {
	// Each outcome stands for a range round it, so its own value lies halfway through its probability.
	var below, lastMiddle float64
	for i, outcome := range d {
		middle := below + outcome.Probability/2
		if middle >= probability {
			if i == 0 {
				return outcome.Value
			}
			return d[i-1].Value + (outcome.Value-d[i-1].Value)*(probability-lastMiddle)/(middle-lastMiddle)
		}
		below, lastMiddle = below+outcome.Probability, middle
	}
	if len(d) == 0 {
		return 0
	}
	return d[len(d)-1].Value
}

// sort leaves out cmp.Compare's checks for NaN, which no outcome is.
func (d Distribution) sort() {
	slices.SortFunc(d, func(a, b Outcome) int {
		switch {
		case a.Value < b.Value:
			return -1
		case a.Value > b.Value:
			return 1
		}
		return 0
	})
}
