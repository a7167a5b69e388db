package nn

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
)

// dense is the affine map that every model is built from.
type dense struct {
	matrix, matrixGradient blas64.General
	bias                   Params
}

func denseSize(inputs, outputs int) int { return (inputs + 1) * outputs }

// takeDense lays a layer over the front of params and returns what is left of them.
// Its weights start as in Glorot and Bengio, "Understanding the difficulty of training deep feedforward neural networks".
func takeDense(params Params, random *rand.Rand, inputs, outputs int) (dense, Params) {
	matrix, params := params.split(inputs * outputs)
	bias, params := params.split(outputs)
	limit := math.Sqrt(6 / float64(inputs+outputs))
	for i := range matrix.Weights {
		matrix.Weights[i] = narrow(limit * (2*random.Float64() - 1))
	}
	shape := func(data []float64) blas64.General {
		return blas64.General{Rows: outputs, Cols: inputs, Stride: inputs, Data: data}
	}
	return dense{matrix: shape(matrix.Weights), matrixGradient: shape(matrix.Gradient), bias: bias}, params
}

func (d *dense) forward(output, input []float64) {
	copy(output, d.bias.Weights)
	blas64.Gemv(blas.NoTrans, 1, d.matrix, vector(input), 1, vector(output))
}

// backward gathers the weights' gradient and, unless inputGradient is nil, writes the input's.
func (d *dense) backward(inputGradient, input, outputGradient []float64) {
	floats.Add(d.bias.Gradient, outputGradient)
	blas64.Ger(1, vector(outputGradient), vector(input), d.matrixGradient)
	if inputGradient != nil {
		clear(inputGradient)
		blas64.Gemv(blas.Trans, 1, d.matrix, vector(outputGradient), 1, vector(inputGradient))
	}
}

func vector(data []float64) blas64.Vector { return blas64.Vector{N: len(data), Inc: 1, Data: data} }
