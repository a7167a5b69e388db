package estimator

import (
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

const (
	// shapeRate averages the rows' covariance over about 512 steps.
	shapeRate = 1.0 / 512
	// refitEvery spreads the cost of an eigendecomposition; the covariance moves little in that time.
	refitEvery = 64
	// droppedShare is the most variance that the dropped components may hold between them.
	droppedShare = 0.05
)

// components is a running principal component analysis of lagged rows, each taken about its own mean.
type components struct {
	covariance [rowWidth * rowWidth]float64
	// dropped gives the part of a row's last value that lies in the small components, as a dot product with the row.
	dropped [rowWidth]float64
}

func (c *components) observe(row [rowWidth]float64, m snapshot) {
	mean := floats.Sum(row[:]) / rowWidth
	for i := range row {
		row[i] = (row[i] - mean) / m.scale
	}
	for i, a := range row {
		for j, b := range row {
			entry := &c.covariance[i*rowWidth+j]
			*entry = flushToZero(*entry + shapeRate*(a*b-*entry))
		}
	}
}

func (c *components) refit() {
	covariance := mat.NewSymDense(rowWidth, c.covariance[:])
	var eigen mat.EigenSym
	if !eigen.Factorize(covariance, true) {
		return
	}
	var vectors mat.Dense
	eigen.VectorsTo(&vectors)
	c.dropped = [rowWidth]float64{}
	allowance := droppedShare * covariance.Trace()
	for k, variance := range eigen.RawValues() {
		allowance -= variance
		if allowance <= 0 {
			break
		}
		for i := range c.dropped {
			c.dropped[i] += vectors.At(rowWidth-1, k) * vectors.At(i, k)
		}
	}
	// The mean is one of the components with no variance, and it must stay.
	floats.AddConst(-floats.Sum(c.dropped[:])/rowWidth, c.dropped[:])
}

// clean returns a row's last value without the small components, and that value's gradient with respect to the row.
// It removes no more than limit: a component that is usually noise can also carry the edge of a real step.
func (c *components) clean(row [rowWidth]float64, limit float64) (value float64, gradient [rowWidth]float64) {
	dropped := floats.Dot(c.dropped[:], row[:])
	if -limit < dropped && dropped < limit {
		floats.ScaleTo(gradient[:], -1, c.dropped[:])
	}
	gradient[rowWidth-1]++
	return row[rowWidth-1] - min(max(dropped, -limit), limit), gradient
}
