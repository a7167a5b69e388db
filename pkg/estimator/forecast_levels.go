package estimator

import "math"

// The time constants of the running means and of the running volatilities, in steps.
var (
	meanSpans       = [...]float64{2, 6, 20, 80, 720}
	volatilitySpans = [...]float64{8, 48, 480}
)

// The running means that are used by name, as indexes of meanSpans.
const (
	ninetySecondMean = iota + 1
	fiveMinuteMean
	twentyMinuteMean
	threeHourMean
)

// The regressors. The first are the distances to the running means.
const (
	lastChange = len(meanSpans) + iota
	filterLevel
	filterTrend
	// typicalChange is the usual size of a change: a peak lies above the level by about that.
	typicalChange
	shortSeasonChange
	hourlyChange
	dailyChange
	regressorCount
)

// The scale features. The first are the volatilities.
const (
	centreFeature = len(volatilitySpans) + iota
	busyLevelFeature
	meanDistanceFeature
	peakDistanceFeature
	slowMeanFeature
	scaleFeatureCount
)

const (
	anchorCount = 2

	// busySpan is how long the busy level remembers.
	busySpan = 2 * daySteps
	// farDistance is a distance from a running mean, in usual distances over distanceSpan, that halves its pull.
	farDistance, distanceSpan = 5.0, daySteps / 2
	// peakSpan is how long the recent peak remembers.
	peakSpan = hourSteps
	// topLevel puts the highest level of load a little above the busy one.
	topLevel = 0.9
	// tiny stands in for the scale of a signal that has always been zero.
	tiny = 1e-12
)

// levels are running summaries of the signal, mostly exponentially weighted moving averages.
type levels struct {
	value, previous float64
	means           [len(meanSpans)]float64
	// squaredDistances are running mean squares of each mean's distance from the value, relative to the square root of the level.
	squaredDistances [len(meanSpans)]float64
	// volatilities are running means of the size of a change, relative to the square root of the level.
	volatilities [len(volatilitySpans)]float64
	// mean and meanSquare are long-run moments.
	mean, meanSquare float64
	age              float64
	// peak is the highest value lately; it sinks towards the present one.
	peak float64
}

func (l *levels) update(value, steps float64) {
	if l.age == 0 {
		l.value, steps = value, 1
	}
	l.age = min(l.age+steps, busySpan)
	// While it is young, a running mean is the plain mean so far.
	gain := func(span float64) float64 { return min(1, steps/min(span, l.age)) }
	change := math.Abs(value - l.value)
	l.previous, l.value = l.value, value
	l.mean += gain(busySpan) * (value - l.mean)
	l.meanSquare += gain(busySpan) * (value*value - l.meanSquare)
	for i, span := range meanSpans {
		l.means[i] += gain(span) * (value - l.means[i])
	}
	for i := range l.squaredDistances {
		distance := square((l.means[i] - value) / l.noiseScale())
		if l.squaredDistances[i] > 0 {
			distance = min(distance, square(farDistance)*l.squaredDistances[i])
		}
		l.squaredDistances[i] += gain(distanceSpan) * (distance - l.squaredDistances[i])
	}
	l.peak = max(value, l.peak+gain(peakSpan)*(value-l.peak))
	change /= l.noiseScale()
	for i, span := range volatilitySpans {
		l.volatilities[i] += gain(span) * (change - l.volatilities[i])
	}
}

// meanReversion is how far a running mean lies from the value. It fades to nothing for a distance far beyond
// the usual, which is a change of level and not a swing that will come back.
func (l *levels) meanReversion(mean int) float64 {
	distance := l.means[mean] - l.value
	return distance / (1 + square(square(distance/l.noiseScale())/(square(farDistance)*l.squaredDistances[mean]+tiny*tiny)))
}

// busyLevel is the load-weighted mean: the level that a typical request meets. Unlike the mean, idle hours do not lower it.
func (l *levels) busyLevel() float64 {
	if l.mean < tiny {
		return tiny
	}
	return l.meanSquare / l.mean
}

// anchors are the long-run levels that a jump may be relative to.
func (l *levels) anchors() [anchorCount]float64 {
	return [...]float64{l.busyLevel(), 1.5*l.means[threeHourMean] + 0.01*l.busyLevel()}
}

// noiseScale grows as the noise of counting arrivals does.
func (l *levels) noiseScale() float64 {
	return math.Sqrt(l.means[ninetySecondMean] + 0.01*l.busyLevel())
}

// levelOf places a value among the levels: 0.5 is halfway from the first to the second.
func (l *levels) levelOf(value float64) float64 {
	return min(topLevel*math.Sqrt(value/l.busyLevel()), 1) * (levelCount - 1)
}

// scaleFeatures are multiplied so that each is about as large as the error of a signal that moves a few percent.
func (l *levels) scaleFeatures(centre float64) scaleFeatures {
	scale := math.Sqrt((centre+l.means[ninetySecondMean])/2 + 0.01*l.busyLevel())
	var features scaleFeatures
	for i, volatility := range l.volatilities {
		features[i] = float32(2 * volatility * scale)
	}
	features[centreFeature] = float32(0.03 * centre)
	features[busyLevelFeature] = float32(0.01 * l.busyLevel())
	features[meanDistanceFeature] = float32(0.5 * math.Abs(l.value-l.means[fiveMinuteMean]))
	features[peakDistanceFeature] = float32(0.1 * max(0, l.peak-centre))
	features[slowMeanFeature] = float32(0.05 * l.means[threeHourMean])
	return features
}
