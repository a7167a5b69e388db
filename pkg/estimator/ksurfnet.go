package estimator

const (
	// rhoMin is the paper's threshold on the ratio of filtered to raw variance.
	rhoMin = 0.1
	// rhoRate averages those variances over about 128 steps.
	rhoRate = 1.0 / 128
	// maxEpochs is the paper's best number of passes over a training set.
	maxEpochs = 30
)

// KsurfNet is Ksurf with a second extended Kalman filter on the cleaned signal, whose Q and R come from an LSTM
// that reads the last ten values. It answers from that learned filter while rho, the variance of Ksurf's level
// over that of the raw signal, is above 0.1. Below that Ksurf already removes nearly all the noise, and answers.
//
// The LSTM takes one training step with each value, so it follows a signal whose noise changes.
type KsurfNet struct {
	ksurf *Ksurf
	net   *noiseNet
	state ksurfNetState
}

type ksurfNetState struct {
	track         track
	raw, filtered runningVariance
}

type runningVariance struct{ mean, variance float64 }

func (r *runningVariance) add(value, rate float64) {
	offset := value - r.mean
	r.mean = flushToZero(r.mean + rate*offset)
	r.variance = flushToZero((1 - rate) * (r.variance + rate*offset*offset))
}

// NewKsurfNet returns a filter that has seen nothing.
func NewKsurfNet() *KsurfNet { return &KsurfNet{ksurf: NewKsurf(), net: newNoiseNet()} }

// Update implements Filter.
func (k *KsurfNet) Update(value float64) State {
	s, history := &k.state, &k.ksurf.state.recent
	useLearned := s.filtered.variance > rhoMin*s.raw.variance
	fallback := k.ksurf.Update(value)
	k.net.learn(&k.ksurf.state)

	now := history.ago(0)
	if history.count == 1 {
		s.track.level = now.value()
	}
	s.track = s.track.step(k.ksurf.state.cleaned[scoredSteps], k.net.noiseAt(now)).after
	rate := max(rhoRate, 1/float64(history.count))
	s.raw.add(now.value(), rate)
	s.filtered.add(fallback.Level, rate)
	if !useLearned {
		return fallback
	}
	return State{Level: s.track.level, Trend: s.track.trend, Variance: s.track.levelVariance}
}

// Train fits the LSTM to a recording of the signal, for up to 30 epochs or until one brings no gain,
// and returns how many it ran. It is optional, and leaves the filter's estimate as it was.
func (k *KsurfNet) Train(recording []float64) (epochs int) {
	defer func(live track) { k.net.sensitivities = sensitivities{track: live} }(k.net.sensitivities.track)
	cleaner := NewKsurf()
	var best float64
	for epochs < maxEpochs {
		cleaner.state = ksurfState{}
		var loss float64
		for _, value := range recording {
			cleaner.Update(value)
			loss += k.net.learn(&cleaner.state)
		}
		epochs++
		if epochs > 1 && loss >= best {
			break
		}
		best = loss
	}
	return epochs
}
