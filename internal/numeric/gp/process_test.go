package gp_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/foresail-dev/foresail/internal/numeric/gp"
)

func wantClose(t *testing.T, name string, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) <= 1e-6) {
		t.Errorf("%s = %.9f, want %.9f", name, got, want)
	}
}

func scatteredPoints(count int) []gp.Point {
	random := rand.New(rand.NewPCG(1, 2))
	points := make([]gp.Point, count)
	for i := range points {
		x := []float64{random.Float64(), random.Float64(), random.Float64()}
		points[i] = gp.Point{X: x, Y: math.Sin(4*x[0]) + x[1]*x[2], Noise: 0.01 + 0.1*random.Float64()}
	}
	return points
}

func threeDimensions() *gp.Process {
	return &gp.Process{Kernel: gp.Matern32{Variance: 1.5, LengthScales: []float64{0.3, 1, 2}}}
}

func TestOnePointMatchesTheClosedForm(t *testing.T) {
	process := gp.Process{
		Kernel: gp.Matern32{Variance: 4, LengthScales: []float64{5, 10}},
		Prior:  func(x []float64) float64 { return 1 + x[0] },
	}
	if err := process.Fit([]gp.Point{{X: []float64{0, 0}, Y: 6, Noise: 1}}); err != nil {
		t.Fatal(err)
	}
	// (3, 8) is exactly one scaled unit from the origin.
	covariance := 4 * (1 + math.Sqrt(3)) * math.Exp(-math.Sqrt(3))
	mean, deviation := process.Predict([]float64{3, 8})
	wantClose(t, "mean", mean, 4+covariance/5*(6-1))
	wantClose(t, "deviation", deviation, math.Sqrt(4-covariance*covariance/5))
}

func TestManyPointsMatchTheExplicitInverse(t *testing.T) {
	points, process, at := scatteredPoints(30), threeDimensions(), []float64{0.4, 0.2, 0.9}
	// An earlier, larger fit must leave nothing behind.
	for _, fitted := range [][]gp.Point{scatteredPoints(45), points} {
		if err := process.Fit(fitted); err != nil {
			t.Fatal(err)
		}
	}
	covariance, cross, readings := mat.NewSymDense(30, nil), mat.NewVecDense(30, nil), mat.NewVecDense(30, nil)
	for i, point := range points {
		for j := range i {
			covariance.SetSym(i, j, process.Kernel.Covariance(point.X, points[j].X))
		}
		covariance.SetSym(i, i, 1.5+point.Noise)
		cross.SetVec(i, process.Kernel.Covariance(point.X, at))
		readings.SetVec(i, point.Y)
	}
	var inverse mat.Dense
	if err := inverse.Inverse(covariance); err != nil {
		t.Fatal(err)
	}
	mean, deviation := process.Predict(at)
	wantClose(t, "mean", mean, mat.Inner(cross, &inverse, readings))
	wantClose(t, "deviation", deviation, math.Sqrt(1.5-mat.Inner(cross, &inverse, cross)))
	logDeterminant, _ := mat.LogDet(covariance)
	wantClose(t, "log likelihood", process.LogLikelihood(),
		-0.5*(mat.Inner(readings, &inverse, readings)+logDeterminant+30*math.Log(2*math.Pi)))
}

func TestCoincidingNoiselessPointsAreInterpolated(t *testing.T) {
	process, point := threeDimensions(), gp.Point{X: []float64{1, 2, 3}, Y: 7}
	if err := process.Fit([]gp.Point{point, point, point}); err != nil {
		t.Fatal(err)
	}
	mean, _ := process.Predict(point.X)
	wantClose(t, "mean", mean, 7)
}

func TestBadPointsAreRefusedAndLeaveThePrior(t *testing.T) {
	for want, point := range map[string]gp.Point{
		"has 1 dimensions":  {X: []float64{1}},
		"not finite":        {X: []float64{1, 2, 3}, Y: math.NaN()},
		"noise is negative": {X: []float64{1, 2, 3}, Noise: -1},
	} {
		process := threeDimensions()
		if err := process.Fit(scatteredPoints(5)); err != nil {
			t.Fatal(err)
		}
		if err := process.Fit([]gp.Point{point}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want %q", err, want)
		}
		mean, deviation := process.Predict([]float64{0.5, 0.5, 0.5})
		wantClose(t, "mean", mean, 0)
		wantClose(t, "deviation", deviation, math.Sqrt(1.5))
	}
}

func TestBadKernelsAreRefused(t *testing.T) {
	for _, kernel := range []gp.Matern32{{}, {Variance: 1}, {Variance: 1, LengthScales: []float64{0}}} {
		if err := (&gp.Process{Kernel: kernel}).Fit(nil); err == nil {
			t.Errorf("%+v was accepted", kernel)
		}
	}
}

func TestRefittingAndPredictingDoNotAllocate(t *testing.T) {
	points, process := scatteredPoints(30), threeDimensions()
	allocations := testing.AllocsPerRun(10, func() {
		if err := process.Fit(points); err != nil {
			t.Fatal(err)
		}
		process.Predict(points[0].X)
	})
	if allocations > 0 {
		t.Errorf("%g allocations a round, want none", allocations)
	}
}

func BenchmarkFit30Predict100(b *testing.B) {
	points, process := scatteredPoints(100), threeDimensions()
	for b.Loop() {
		if err := process.Fit(points[:30]); err != nil {
			b.Fatal(err)
		}
		for _, candidate := range points {
			process.Predict(candidate.X)
		}
	}
}
