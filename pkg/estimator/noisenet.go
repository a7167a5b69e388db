package estimator

import (
	"math"
	"math/rand/v2"

	"github.com/foresail-dev/foresail/internal/numeric/nn"
)

const (
	// noiseWindow and noiseRate are the paper's.
	noiseWindow = 10
	noiseRate   = 0.001
	// noiseInputs are a value's change from the one before, and that change's size.
	noiseInputs = 2
	// noiseHidden is as wide as fits a saved filter in 5 KiB.
	noiseHidden = 3
	// noiseOutputs are the logarithms of the level's q, the trend's q and r.
	noiseOutputs = 3
	noiseWeights = 4*noiseHidden*(noiseInputs+noiseHidden+1) + noiseOutputs*(noiseHidden+1)

	// outputGain lets the paper's small learning rate cross the range of the logarithms within hours.
	outputGain = 4.0
	// logRange is how far a logarithm can move from its start, so that a long calm cannot teach the filter to stop listening.
	logRange = 3.0
	// tailWeight is the degrees of freedom of the errors' Student distribution: load has heavy tails.
	tailWeight = 4.0
	// likelihoodWeight is enough to fix the scale of Q and R, and leaves their ratio to the error.
	likelihoodWeight = 0.02
)

// startingNoise is what an untrained network gives, in squared scales.
var startingNoise = noise{level: 1, trend: 0.01, measurement: 0.2}

// noiseNet is an LSTM that gives a filter its Q and R, with what it takes to train it.
//
// It learns by real-time recurrent learning (Williams and Zipser, "A Learning Algorithm for Continually Running
// Fully Recurrent Neural Networks"): a filter runs scoredSteps steps behind the signal, carrying its own derivative
// with respect to each weight. The gradient so passes through every earlier step of the filter, at a fixed cost.
type noiseNet struct {
	lstm          *nn.LSTM
	adam          *nn.Adam
	sensitivities sensitivities

	inputs [noiseWindow * noiseInputs]float64
	// slopes are the derivatives of the last noise with respect to the LSTM's outputs.
	slopes [noiseOutputs]float64
	seed   [noiseOutputs]float64
}

// sensitivities are the filter that runs behind, and its derivative with respect to each weight.
type sensitivities struct {
	track       track
	derivatives [noiseWeights]packedTrack
}

// packedTrack is a track at half the size.
type packedTrack = [5]float32

func packTrack(t track) packedTrack {
	narrow := func(x float64) float32 { return float32(flushToZero(x)) }
	return packedTrack{narrow(t.level), narrow(t.trend), narrow(t.levelVariance), narrow(t.covariance), narrow(t.trendVariance)}
}

func unpackTrack(p *packedTrack) track {
	return track{float64(p[0]), float64(p[1]), float64(p[2]), float64(p[3]), float64(p[4])}
}

func newNoiseNet() *noiseNet {
	shape := nn.LSTMShape{Length: noiseWindow, Inputs: noiseInputs, Hidden: noiseHidden, Outputs: noiseOutputs}
	n := &noiseNet{lstm: nn.NewLSTM(rand.New(rand.NewPCG(1, 1)), shape)}
	n.adam = nn.NewAdam(n.lstm.Params, noiseRate)
	n.adam.MaxNorm = gradientLimit
	return n
}

// noiseAt returns Q and R for a moment.
func (n *noiseNet) noiseAt(m snapshot) noise {
	window := m.past[len(m.past)-noiseWindow-1:]
	for i := range noiseWindow {
		change := m.squash(window[i+1] - window[i])
		n.inputs[i*noiseInputs], n.inputs[i*noiseInputs+1] = change, math.Abs(change)
	}
	variances := [noiseOutputs]float64{startingNoise.level, startingNoise.trend, startingNoise.measurement}
	for i, output := range n.lstm.Forward(n.inputs[:]) {
		bounded := math.Tanh(outputGain * output / logRange)
		variances[i] *= m.scale * m.scale * math.Exp(logRange*bounded)
		n.slopes[i] = variances[i] * outputGain * (1 - bounded*bounded)
	}
	// Nothing that the network learned in quiet times may make the filter ignore a jump that is out of all proportion.
	jump := max(0, math.Abs(m.value()-window[noiseWindow-1])-reach*m.scale)
	return noise{level: variances[0] + jump*jump, trend: variances[1], measurement: variances[2]}
}

// noiseDerivatives returns the derivative of the last noise with respect to each weight.
func (n *noiseNet) noiseDerivatives() (derivatives [noiseOutputs][noiseWeights]float64) {
	for i, slope := range n.slopes {
		clear(n.seed[:])
		n.seed[i] = slope
		n.lstm.Backward(n.seed[:])
		copy(derivatives[i][:], n.lstm.Gradient)
		clear(n.lstm.Gradient)
	}
	return derivatives
}

// backpropagate moves the sensitivities through a past moment, returns the loss of its forecasts and gathers the gradient.
func (n *noiseNet) backpropagate(m snapshot, measurement float64) float64 {
	given := n.noiseAt(m)
	step := n.sensitivities.track.step(measurement, given)
	n.sensitivities.track = step.after
	loss, toTrack, toNoise := forecastLoss(step.after, given, m)
	derivatives := n.noiseDerivatives()
	for w := range noiseWeights {
		dNoise := noise{level: derivatives[0][w], trend: derivatives[1][w], measurement: derivatives[2][w]}
		d := step.derivative(unpackTrack(&n.sensitivities.derivatives[w]), dNoise)
		n.sensitivities.derivatives[w] = packTrack(d)
		n.lstm.Gradient[w] = toTrack.level*d.level + toTrack.trend*d.trend + toTrack.levelVariance*d.levelVariance +
			toTrack.covariance*d.covariance + toTrack.trendVariance*d.trendVariance +
			toNoise.level*dNoise.level + toNoise.measurement*dNoise.measurement
	}
	return loss
}

// forecastLoss scores a track on a moment's future, from the one-step innovation on, and gives the gradient.
// It adds the negative log likelihood to the error, which alone would fix only the ratio of Q to R.
func forecastLoss(t track, n noise, m snapshot) (loss float64, toTrack track, toNoise noise) {
	for i, actual := range m.future {
		steps := float64(i + 1)
		miss := t.forecast(steps) - actual
		variance := t.forecastVariance(steps) + steps*n.level + n.measurement
		size, slope := m.errorLoss(miss)
		surprise := (math.Log(variance) + (tailWeight+1)*math.Log1p(miss*miss/(tailWeight*variance))) / 2
		loss += (size + likelihoodWeight*surprise) / scoredSteps

		pull := (tailWeight + 1) * miss / (tailWeight*variance + miss*miss)
		toForecast := (slope + likelihoodWeight*pull) / scoredSteps
		toVariance := likelihoodWeight * (1 - pull*miss) / (2 * variance * scoredSteps)
		toTrack.level += toForecast
		toTrack.trend += steps * toForecast
		toTrack.levelVariance += toVariance
		toTrack.covariance += 2 * steps * toVariance
		toTrack.trendVariance += steps * steps * toVariance
		toNoise.level += steps * toVariance
		toNoise.measurement += toVariance
	}
	return loss, toTrack, toNoise
}

// learn takes one slice of training, on the newest moment whose future is known, and returns its loss.
func (n *noiseNet) learn(s *ksurfState) float64 {
	r := &s.recent
	if r.count <= scoredSteps+1 {
		n.sensitivities = sensitivities{track: track{level: r.ago(scoredSteps).value()}}
		return 0
	}
	loss := n.backpropagate(r.ago(scoredSteps), s.cleaned[0])
	n.adam.Step()
	return loss
}
