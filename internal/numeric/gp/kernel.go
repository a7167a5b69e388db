package gp

import (
	"errors"
	"fmt"
	"math"
)

// Matern32 is the Matérn covariance with smoothness 3/2: functions that have one derivative.
type Matern32 struct {
	// Variance is the prior variance of the function at any one input.
	Variance float64
	// LengthScales has one entry per input dimension: the distance at which the correlation falls to about a half.
	LengthScales []float64
}

// Covariance is the prior covariance of the function at a and b, each with one value per length scale.
func (k Matern32) Covariance(a, b []float64) float64 {
	var squared float64
	for i, scale := range k.LengthScales {
		step := (a[i] - b[i]) / scale
		squared += step * step
	}
	// Past this the exponential is 0, and an infinite distance would make the product NaN.
	const unrelated = 1e6
	distance := math.Sqrt(3 * min(squared, unrelated))
	return k.Variance * (1 + distance) * math.Exp(-distance)
}

func (k Matern32) validate() error {
	if !finite(k.Variance) || k.Variance <= 0 {
		return fmt.Errorf("the kernel's variance is %g; it must be above 0", k.Variance)
	}
	if len(k.LengthScales) == 0 {
		return errors.New("the kernel has no length scales")
	}
	for i, scale := range k.LengthScales {
		if !finite(scale) || scale <= 0 {
			return fmt.Errorf("length scale %d is %g; it must be above 0", i, scale)
		}
	}
	return nil
}

func finite(value float64) bool { return !math.IsNaN(value) && !math.IsInf(value, 0) }
