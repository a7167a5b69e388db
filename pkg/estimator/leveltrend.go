package estimator

// plainNoise gives a gain near 0.6, between what smooth and stepping loads ask for. Only its ratios matter.
var plainNoise = noise{level: 1, trend: 0.001, measurement: 1}

// innovationRate averages the size of errors over about 32 steps.
const innovationRate = 1.0 / 32

// LevelTrend is an extended Kalman filter of a level that cannot fall below zero and its damped trend.
// The ratio of Q to R is fixed, and their scale follows the signal. It learns nothing else.
type LevelTrend struct {
	last  float64
	stage fixedStage
}

// NewLevelTrend returns a filter that has seen nothing.
func NewLevelTrend() *LevelTrend { return &LevelTrend{} }

// Update implements Filter.
func (f *LevelTrend) Update(value float64) State {
	f.last = sanitize(value, f.last)
	return f.stage.update(f.last, f.last, plainNoise)
}

// fixedStage is a track whose noise is given as ratios.
type fixedStage struct {
	started bool
	track   track
	// scale turns the track's variances into the signal's units.
	scale float64
}

// update filters measurement, which may have been cleaned, and sizes the errors by raw.
func (s *fixedStage) update(measurement, raw float64, ratios noise) State {
	if !s.started {
		s.started, s.track = true, track{level: measurement, levelVariance: ratios.measurement}
		return State{Level: measurement}
	}
	step := s.track.step(measurement, ratios)
	miss := step.innovation + raw - measurement
	s.track = step.after
	s.scale = flushToZero(s.scale + innovationRate*(miss*miss/step.innovationVariance-s.scale))
	return State{Level: s.track.level, Trend: s.track.trend, Variance: s.scale * s.track.levelVariance}
}
