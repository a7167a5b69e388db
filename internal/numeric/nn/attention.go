package nn

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
)

// Attention weighs the rows of a matrix by how well each one's key answers the last row's query.
// It is one head of Vaswani and others, "Attention Is All You Need", with a learned score for each position.
// The caller applies the weights to its own values, which so keep their units.
type Attention struct {
	Params
	query, key dense
	// Position is the part of each row's score that does not depend on the data. It is a view of Weights.
	Position         []float64
	positionGradient []float64

	rows, keys, asked, weights []float64
	askedGradient, keyGradient []float64
}

// NewAttention builds a head over count rows of width values, with keys of keyWidth.
func NewAttention(random *rand.Rand, count, width, keyWidth int) *Attention {
	a := &Attention{
		Params: newParams(2*denseSize(width, keyWidth) + count),
		rows:   make([]float64, count*width), keys: make([]float64, count*keyWidth),
		asked: make([]float64, keyWidth), weights: make([]float64, count),
		askedGradient: make([]float64, keyWidth), keyGradient: make([]float64, keyWidth),
	}
	var free Params
	a.query, free = takeDense(a.Params, random, width, keyWidth)
	a.key, free = takeDense(free, random, width, keyWidth)
	a.Position, a.positionGradient = free.Weights, free.Gradient
	// With no query, an untrained head goes by position alone.
	clear(a.query.matrix.Data)
	return a
}

func (a *Attention) row(i int) []float64 {
	width := a.key.matrix.Cols
	return a.rows[i*width : (i+1)*width]
}

func (a *Attention) keyOf(i int) []float64 { return a.keys[i*len(a.asked) : (i+1)*len(a.asked)] }

func (a *Attention) scale() float64 { return 1 / math.Sqrt(float64(len(a.asked))) }

// Forward returns a weight for each row of a row-major matrix. The weights add up to 1.
func (a *Attention) Forward(rows []float64) []float64 {
	copy(a.rows, rows)
	a.query.forward(a.asked, a.row(len(a.weights)-1))
	for i := range a.weights {
		a.key.forward(a.keyOf(i), a.row(i))
		a.weights[i] = a.Position[i] + a.scale()*floats.Dot(a.asked, a.keyOf(i))
	}
	highest := floats.Max(a.weights)
	for i, score := range a.weights {
		a.weights[i] = math.Exp(score - highest)
	}
	floats.Scale(1/floats.Sum(a.weights), a.weights)
	return a.weights
}

// Backward takes the loss's gradient with respect to the last Forward's weights, and adds to Gradient.
func (a *Attention) Backward(weightGradient []float64) {
	mean := floats.Dot(a.weights, weightGradient)
	clear(a.askedGradient)
	for i, weight := range a.weights {
		toScore := weight * (weightGradient[i] - mean)
		a.positionGradient[i] += toScore
		floats.AddScaled(a.askedGradient, a.scale()*toScore, a.keyOf(i))
		floats.ScaleTo(a.keyGradient, a.scale()*toScore, a.asked)
		a.key.backward(nil, a.row(i), a.keyGradient)
	}
	a.query.backward(nil, a.row(len(a.weights)-1), a.askedGradient)
}
