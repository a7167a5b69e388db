package estimator

// errorMix interpolates linearly between the error models of two neighbouring levels of load.
type errorMix struct {
	lower, upper *errorModel
	fraction     float64
}

func (h *horizon) errorsAt(level float64) errorMix {
	index := min(int(level), levelCount-2)
	return errorMix{&h.errorModels[index], &h.errorModels[index+1], level - float64(index)}
}

func (m errorMix) between(lower, upper float64) float64 { return lower + m.fraction*(upper-lower) }

func (m errorMix) typicalError(features *scaleFeatures) float64 {
	return m.between(m.lower.typicalError(features), m.upper.typicalError(features))
}

// errorWeight and jumpWeight are shares of total.
func (m errorMix) errorWeight(bin int) float64 {
	return m.between(float64(m.lower.histogram[bin]), float64(m.upper.histogram[bin])) + errorPrior*assumedErrors[bin]
}

func (m errorMix) jumpWeight(anchor int) float64 {
	return m.between(float64(m.lower.jumps[anchor]), float64(m.upper.jumps[anchor])) + errorPrior*assumedJumps
}

func (m errorMix) total() float64 {
	return m.between(m.lower.total(), m.upper.total()) + errorPrior*(1+anchorCount*assumedJumps)
}
