package nn

import (
	"math"
	"math/rand/v2"
)

// LSTM reads a sequence and maps its last hidden state to an output, which starts at zero.
// It follows Hochreiter and Schmidhuber, "Long Short-Term Memory", with a forget gate.
type LSTM struct {
	Params
	inputs, hidden int
	gates, head    dense
	// steps records the last Forward for Backward. Its final entry holds only the state after the sequence.
	steps  []lstmStep
	output []float64

	joinedGradient, gateGradient, cellGradient []float64
}

type lstmStep struct {
	// joined is the step's input, then the hidden state before it; cell is the cell before it.
	joined, cell []float64
	// gates holds the input, forget and output gates and the candidate, after their activations.
	gates []float64
	// squashed is tanh of the cell after the step.
	squashed []float64
}

// LSTMShape sizes an LSTM.
type LSTMShape struct {
	// Length is the number of steps in a sequence, and Inputs the number of values in a step.
	Length, Inputs  int
	Hidden, Outputs int
}

const gateCount = 4

// NewLSTM builds an LSTM.
func NewLSTM(random *rand.Rand, shape LSTMShape) *LSTM {
	joined, hidden := shape.Inputs+shape.Hidden, shape.Hidden
	l := &LSTM{
		Params: newParams(denseSize(joined, gateCount*hidden) + denseSize(hidden, shape.Outputs)),
		inputs: shape.Inputs, hidden: hidden,
		steps:          make([]lstmStep, shape.Length+1),
		output:         make([]float64, shape.Outputs),
		joinedGradient: make([]float64, joined),
		gateGradient:   make([]float64, gateCount*hidden),
		cellGradient:   make([]float64, hidden),
	}
	var free Params
	l.gates, free = takeDense(l.Params, random, joined, gateCount*hidden)
	l.head, _ = takeDense(free, random, hidden, shape.Outputs)
	clear(l.head.matrix.Data)
	// An open forget gate lets the first gradients reach the start of the sequence.
	_, forget, _, _ := splitGates(l.gates.bias.Weights)
	for i := range forget {
		forget[i] = 1
	}
	for i := range l.steps {
		l.steps[i] = lstmStep{
			joined: make([]float64, joined), cell: make([]float64, hidden),
			gates: make([]float64, gateCount*hidden), squashed: make([]float64, hidden),
		}
	}
	return l
}

func splitGates(gates []float64) (input, forget, output, candidate []float64) {
	n := len(gates) / gateCount
	return gates[:n], gates[n : 2*n], gates[2*n : 3*n], gates[3*n:]
}

// Forward returns the output for a sequence: Length steps of Inputs values, oldest first.
func (l *LSTM) Forward(sequence []float64) []float64 {
	last := len(l.steps) - 1
	for t := range last {
		step, next := &l.steps[t], &l.steps[t+1]
		copy(step.joined, sequence[t*l.inputs:(t+1)*l.inputs])
		l.gates.forward(step.gates, step.joined)
		input, forget, output, candidate := splitGates(step.gates)
		for i := range l.hidden {
			input[i], forget[i], output[i] = sigmoid(input[i]), sigmoid(forget[i]), sigmoid(output[i])
			candidate[i] = math.Tanh(candidate[i])
			next.cell[i] = forget[i]*step.cell[i] + input[i]*candidate[i]
			step.squashed[i] = math.Tanh(next.cell[i])
			next.joined[l.inputs+i] = output[i] * step.squashed[i]
		}
	}
	l.head.forward(l.output, l.steps[last].joined[l.inputs:])
	return l.output
}

// Backward takes the loss's gradient with respect to the last Forward's output, and adds to Gradient.
func (l *LSTM) Backward(outputGradient []float64) {
	last := len(l.steps) - 1
	hiddenGradient := l.joinedGradient[l.inputs:]
	l.head.backward(hiddenGradient, l.steps[last].joined[l.inputs:], outputGradient)
	clear(l.cellGradient)
	toInput, toForget, toOutput, toCandidate := splitGates(l.gateGradient)
	for t := last - 1; t >= 0; t-- {
		step := &l.steps[t]
		input, forget, output, candidate := splitGates(step.gates)
		for i, squashed := range step.squashed {
			toCell := l.cellGradient[i] + hiddenGradient[i]*output[i]*(1-squashed*squashed)
			toInput[i] = toCell * candidate[i] * input[i] * (1 - input[i])
			toForget[i] = toCell * step.cell[i] * forget[i] * (1 - forget[i])
			toOutput[i] = hiddenGradient[i] * squashed * output[i] * (1 - output[i])
			toCandidate[i] = toCell * input[i] * (1 - candidate[i]*candidate[i])
			l.cellGradient[i] = toCell * forget[i]
		}
		l.gates.backward(l.joinedGradient, step.joined, l.gateGradient)
	}
}

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }
