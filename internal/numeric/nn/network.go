package nn

import "math/rand/v2"

// Network is a stack of dense layers, with ReLU between them and a linear output.
type Network struct {
	Params
	layers []dense
	// values[i] is the input of layers[i], and the last is the output. gradients matches it.
	values, gradients [][]float64
}

// NewNetwork builds a network with the given widths, from the input's to the output's.
func NewNetwork(random *rand.Rand, inputs int, widths ...int) *Network {
	n := &Network{values: [][]float64{make([]float64, inputs)}, gradients: [][]float64{nil}}
	count := 0
	for i, width := range widths {
		count += denseSize(len(n.values[i]), width)
		n.values = append(n.values, make([]float64, width))
		n.gradients = append(n.gradients, make([]float64, width))
	}
	n.Params = newParams(count)
	n.layers = make([]dense, len(widths))
	free := n.Params
	for i, width := range widths {
		n.layers[i], free = takeDense(free, random, len(n.values[i]), width)
	}
	return n
}

// Forward returns the output for one input.
func (n *Network) Forward(input []float64) []float64 {
	copy(n.values[0], input)
	for i := range n.layers {
		if i > 0 {
			for j, value := range n.values[i] {
				n.values[i][j] = max(value, 0)
			}
		}
		n.layers[i].forward(n.values[i+1], n.values[i])
	}
	return n.values[len(n.layers)]
}

// Backward takes the loss's gradient with respect to the last Forward's output, and adds to Gradient.
func (n *Network) Backward(outputGradient []float64) {
	copy(n.gradients[len(n.layers)], outputGradient)
	for i := len(n.layers) - 1; i >= 0; i-- {
		n.layers[i].backward(n.gradients[i], n.values[i], n.gradients[i+1])
		for j := range n.gradients[i] {
			if n.values[i][j] == 0 {
				n.gradients[i][j] = 0
			}
		}
	}
}

// CopyFrom takes the weights of a network of the same shape.
func (n *Network) CopyFrom(other *Network) { copy(n.Weights, other.Weights) }
