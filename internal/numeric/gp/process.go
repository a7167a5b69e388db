// Package gp is Gaussian-process regression: exact inference through a Cholesky factor of the covariance matrix.
package gp

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"
)

// jitter, as a share of the kernel's variance, keeps the factor defined when noiseless points coincide.
const jitter = 1e-10

// Point is one noisy reading Y of the function at X.
type Point struct {
	X []float64
	Y float64
	// Noise is the variance of the reading's error.
	Noise float64
}

// Process is a Gaussian process. Set Kernel, and Prior if wanted; until Fit it predicts its prior.
// Call Fit again after changing either. It reuses its buffers, so it is not safe for concurrent use.
type Process struct {
	Kernel Matern32
	// Prior is the mean before any reading. Nil means zero.
	Prior func(x []float64) float64

	inputs    []float64 // one row per point
	factor    []float64 // L, where L L' is the readings' covariance
	residuals []float64 // L^-1 (readings - prior)
	scratch   []float64
}

// Fit conditions on points, in place of any earlier ones, and keeps no reference to them.
// After an error the process predicts its prior.
func (p *Process) Fit(points []Point) error {
	p.residuals = p.residuals[:0]
	if err := p.Kernel.validate(); err != nil {
		return err
	}
	if err := p.load(points); err != nil {
		return err
	}
	count := len(points)
	if count == 0 {
		return nil
	}
	covariance := blas64.Symmetric{Uplo: blas.Lower, N: count, Stride: count, Data: p.factor}
	if _, ok := lapack64.Potrf(covariance); !ok {
		return errors.New("the points' covariance is not positive definite; give them more noise")
	}
	for _, point := range points {
		p.residuals = append(p.residuals, point.Y-p.priorMean(point.X))
	}
	p.whiten(p.residuals)
	return nil
}

// load copies the inputs, and writes the lower half of their covariance where the factor will go.
func (p *Process) load(points []Point) error {
	count, dimensions := len(points), len(p.Kernel.LengthScales)
	p.inputs = p.inputs[:0]
	p.factor = resize(p.factor, count*count)
	for i, point := range points {
		if len(point.X) != dimensions {
			return fmt.Errorf("point %d has %d dimensions; the kernel has %d", i, len(point.X), dimensions)
		}
		if !finite(floats.Sum(point.X)+point.Y+point.Noise) || point.Noise < 0 {
			return fmt.Errorf("point %d is not finite, or its noise is negative: %+v", i, point)
		}
		p.inputs = append(p.inputs, point.X...)
		row := p.factor[i*count:]
		for j := range i {
			row[j] = p.Kernel.Covariance(point.X, points[j].X)
		}
		row[i] = p.Kernel.Variance*(1+jitter) + point.Noise
	}
	return nil
}

// Predict returns the posterior mean and standard deviation of the function at x, without a reading's noise.
func (p *Process) Predict(x []float64) (mean, deviation float64) {
	count, dimensions := len(p.residuals), len(p.Kernel.LengthScales)
	p.scratch = resize(p.scratch, count)
	for i := range count {
		p.scratch[i] = p.Kernel.Covariance(x, p.inputs[i*dimensions:])
	}
	p.whiten(p.scratch)
	variance := p.Kernel.Variance - floats.Dot(p.scratch, p.scratch)
	return p.priorMean(x) + floats.Dot(p.scratch, p.residuals), math.Sqrt(max(variance, 0))
}

// LogLikelihood is the log marginal likelihood of the fitted points, by which kernels and priors can be compared.
func (p *Process) LogLikelihood() float64 {
	count := len(p.residuals)
	likelihood := -0.5 * (floats.Dot(p.residuals, p.residuals) + float64(count)*math.Log(2*math.Pi))
	for i := range count {
		likelihood -= math.Log(p.factor[i*count+i])
	}
	return likelihood
}

// whiten replaces values with L^-1 values.
func (p *Process) whiten(values []float64) {
	count := len(values)
	if count == 0 {
		return
	}
	factor := blas64.Triangular{Uplo: blas.Lower, Diag: blas.NonUnit, N: count, Stride: count, Data: p.factor}
	blas64.Trsv(blas.NoTrans, factor, blas64.Vector{N: count, Inc: 1, Data: values})
}

func (p *Process) priorMean(x []float64) float64 {
	if p.Prior == nil {
		return 0
	}
	return p.Prior(x)
}

func resize(buffer []float64, length int) []float64 {
	return slices.Grow(buffer[:0], length)[:length]
}
