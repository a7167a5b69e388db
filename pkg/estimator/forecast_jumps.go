package estimator

import "math"

const (
	// A jump lands on one of jumpBins multiples of its anchor, from lowestJump up in steps of 12%, to about 14.
	jumpBins     = 36
	lowestJump   = 0.2
	jumpBinWidth = 0.12
	// jumpPrior is the weight of the assumed landings, in jumps.
	jumpPrior = 10
	// assumedJumps is the assumed share of forecasts that end in a jump. It is small, since most signals have none.
	assumedJumps = 0.002
)

// jumpSizes are the bins' multiples, and assumedLandings a log-normal distribution over them.
var jumpSizes, assumedLandings = func() (sizes, shares [jumpBins]float64) {
	var total float64
	for i := range sizes {
		sizes[i] = lowestJump * math.Exp(jumpBinWidth*float64(i))
		shares[i] = math.Exp(-square(math.Log(sizes[i]/0.8)/0.55) / 2)
		total += shares[i]
	}
	for i := range shares {
		shares[i] /= total
	}
	return sizes, shares
}()

// jumpModel is a log-scale histogram of where the signal landed when it forgot its last value, relative to a long-run anchor.
// Calm does not make such a jump less likely or smaller, so it must not be scaled by recent volatility.
type jumpModel struct {
	landings [jumpBins]float32
	count    float32
}

func jumpPosition(value, anchor float64) float64 {
	return min(math.Log(max(value/anchor, lowestJump)/lowestJump)/jumpBinWidth, jumpBins-1)
}

func (j *jumpModel) share(bin int) float64 {
	return (float64(j.landings[bin]) + jumpPrior*assumedLandings[bin]) / (float64(j.count) + jumpPrior)
}

// density is the probability density of landing on a value.
func (j *jumpModel) density(value, anchor float64) float64 {
	bin := int(math.Round(jumpPosition(value, anchor)))
	if bin == 0 {
		return j.share(0) / (lowestJump * anchor)
	}
	return j.share(bin) / (jumpBinWidth * value)
}

func (j *jumpModel) learn(value, anchor, part float64) {
	addBetween(j.landings[:], jumpPosition(value, anchor), part)
	j.count += float32(part)
	if j.count > errorMemory/4 {
		j.count *= decay(j.landings[:])
	}
}

// appendOutcomes adds the landings, with a total probability of chance. Those under centre are lumped together.
func (j *jumpModel) appendOutcomes(into Distribution, anchor, centre, chance float64) Distribution {
	var low Outcome
	for i, size := range jumpSizes {
		switch landing := (Outcome{anchor * size, chance * j.share(i)}); {
		case landing.Value <= centre/2:
			low.Probability += landing.Probability
			low.Value += (landing.Value - low.Value) * landing.Probability / low.Probability
		case landing.Probability > negligible:
			into = append(into, landing)
		}
	}
	return append(into, low)
}
