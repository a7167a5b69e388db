package estimator

// trendDamping is the share of a trend that lasts to the next step: load seldom climbs steadily for long.
const trendDamping = 0.9

// track is the extended Kalman filter inside LevelTrend, Ksurf and KsurfNet:
//
//	level' = max(0, level + trend) + noise
//	trend' = trendDamping * trend + noise
//	value  = level + noise
//
// It is ExtendedKalman written out for two states, so that it can be differentiated.
// The same type holds a derivative of each field.
type track struct {
	level, trend                             float64
	levelVariance, covariance, trendVariance float64
}

// noise holds the diagonal of Q, and R.
type noise struct{ level, trend, measurement float64 }

// transition is one step of a track, with what differentiating it takes.
type transition struct {
	after track
	// floored is true where the prediction was held at zero, and so depends on nothing.
	floored                        bool
	innovation, innovationVariance float64
	levelGain, trendGain           float64
}

// predict is linear once floored is known, so it serves a track and its derivative alike.
func (t track) predict(n noise, floored bool) track {
	next := track{
		trend:         trendDamping * t.trend,
		levelVariance: n.level,
		trendVariance: trendDamping*trendDamping*t.trendVariance + n.trend,
	}
	if !floored {
		next.level = t.level + t.trend
		next.levelVariance += t.levelVariance + 2*t.covariance + t.trendVariance
		next.covariance = trendDamping * (t.covariance + t.trendVariance)
	}
	return next
}

func (t track) step(value float64, n noise) transition {
	s := transition{floored: t.level+t.trend < 0}
	prior := t.predict(n, s.floored)
	s.innovation, s.innovationVariance = value-prior.level, prior.levelVariance+n.measurement
	s.levelGain, s.trendGain = prior.levelVariance/s.innovationVariance, prior.covariance/s.innovationVariance
	s.after = track{
		level:         flushToZero(max(0, prior.level+s.levelGain*s.innovation)),
		trend:         flushToZero(prior.trend + s.trendGain*s.innovation),
		levelVariance: s.levelGain * n.measurement,
		covariance:    s.trendGain * n.measurement,
		trendVariance: max(0, prior.trendVariance-s.trendGain*prior.covariance),
	}
	return s
}

// derivative carries a derivative of the track, and of the noise, across the step.
func (s *transition) derivative(before track, n noise) track {
	prior := before.predict(n, s.floored)
	variance := prior.levelVariance + n.measurement
	surprise := s.innovation / s.innovationVariance
	return track{
		level:         prior.level*(1-s.levelGain) + (prior.levelVariance-s.levelGain*variance)*surprise,
		trend:         prior.trend - s.trendGain*prior.level + (prior.covariance-s.trendGain*variance)*surprise,
		levelVariance: prior.levelVariance*(1-2*s.levelGain) + s.levelGain*s.levelGain*variance,
		covariance:    prior.covariance*(1-s.levelGain) - s.trendGain*prior.levelVariance + s.levelGain*s.trendGain*variance,
		trendVariance: prior.trendVariance - 2*s.trendGain*prior.covariance + s.trendGain*s.trendGain*variance,
	}
}

func (t track) forecast(steps float64) float64 { return t.level + steps*t.trend }

// forecastVariance is the variance that the track's own uncertainty gives a forecast.
func (t track) forecastVariance(steps float64) float64 {
	return t.levelVariance + 2*steps*t.covariance + steps*steps*t.trendVariance
}

// vanishing is where a decaying value becomes 0, before it turns subnormal and slow.
const vanishing = 1e-30

func flushToZero(x float64) float64 {
	if -vanishing < x && x < vanishing {
		return 0
	}
	return x
}
