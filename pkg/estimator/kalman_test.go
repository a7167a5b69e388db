package estimator

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

func diagonal(values ...float64) *mat.DiagDense { return mat.NewDiagDense(len(values), values) }

func column(values ...float64) *mat.VecDense { return mat.NewVecDense(len(values), values) }

func stepKalman(t *testing.T, k *ExtendedKalman, measurement float64) {
	t.Helper()
	if err := k.Predict(); err != nil {
		t.Fatal(err)
	}
	if err := k.Correct(column(measurement)); err != nil {
		t.Fatal(err)
	}
}

func wantNear(t *testing.T, name string, got, want, tolerance float64) {
	t.Helper()
	if !scalar.EqualWithinAbsOrRel(got, want, tolerance, tolerance) {
		t.Errorf("%s is %v, want %v", name, got, want)
	}
}

func TestKalmanReachesTheRandomWalksSteadyState(t *testing.T) {
	const q, r = 0.3, 2.0
	k, err := NewKalman(LinearModel{diagonal(1), diagonal(1), diagonal(q), diagonal(r)}, Gaussian{column(0), diagonal(100)})
	if err != nil {
		t.Fatal(err)
	}
	for range 100 {
		stepKalman(t, &k.ExtendedKalman, 0)
	}
	stepKalman(t, &k.ExtendedKalman, 1)
	variance := (math.Sqrt(q*q+4*q*r) - q) / 2
	wantNear(t, "the variance", k.Estimate().Covariance.At(0, 0), variance, 1e-12)
	wantNear(t, "the gain", k.Estimate().Mean.AtVec(0), variance/r, 1e-12)
}

func TestKalmanWithoutProcessNoiseIsLeastSquares(t *testing.T) {
	model := LinearModel{mat.NewDense(2, 2, []float64{1, 1, 0, 1}), mat.NewDense(1, 2, []float64{1, 0}), diagonal(0, 0), diagonal(1)}
	k, err := NewKalman(model, Gaussian{column(0, 0), diagonal(1e8, 1e8)})
	if err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(1, 2))
	var times, values []float64
	for at := -49.0; at <= 0; at++ {
		value := 7 + 0.5*at + random.NormFloat64()
		times, values = append(times, at), append(values, value)
		stepKalman(t, &k.ExtendedKalman, value)
	}
	level, slope := stat.LinearRegression(times, values, nil, false)
	wantNear(t, "the level", k.Estimate().Mean.AtVec(0), level, 1e-6)
	wantNear(t, "the slope", k.Estimate().Mean.AtVec(1), slope, 1e-6)
	wantNear(t, "the slope's variance", k.Estimate().Covariance.At(1, 1), 12.0/(50*(50*50-1)), 1e-9)
}

func TestTrackIsTheExtendedKalmanFilter(t *testing.T) {
	n := noise{level: 0.4, trend: 0.2, measurement: 1.5}
	k, err := NewExtendedKalman(Model{
		Transition: func(x mat.Vector) (mat.Vector, mat.Matrix) {
			level, slope := x.AtVec(0)+x.AtVec(1), 1.0
			if level < 0 {
				level, slope = 0, 0
			}
			return column(level, trendDamping*x.AtVec(1)), mat.NewDense(2, 2, []float64{slope, slope, 0, trendDamping})
		},
		Observation: linear(mat.NewDense(1, 2, []float64{1, 0})),
		Q:           diagonal(n.level, n.trend), R: diagonal(n.measurement),
	}, Gaussian{column(0, 0), diagonal(0, 0)})
	if err != nil {
		t.Fatal(err)
	}
	var got track
	floored := false
	for i := range 100 {
		value := max(0, 50*math.Sin(float64(i)/5))
		stepKalman(t, k, value)
		step := got.step(value, n)
		got, floored = step.after, floored || step.floored
		want := k.Estimate()
		covariance := mat.NewSymDense(2, []float64{got.levelVariance, got.covariance, got.covariance, got.trendVariance})
		if !mat.EqualApprox(column(got.level, got.trend), want.Mean, 1e-9) || !mat.EqualApprox(covariance, want.Covariance, 1e-9) {
			t.Fatalf("step %d gave %+v, want %v and %v", i, got, want.Mean, want.Covariance)
		}
	}
	if !floored {
		t.Error("the signal never reached the model's nonlinear part")
	}
}

func TestKalmanNamesBadInputAndKeepsItsBelief(t *testing.T) {
	model, prior := LinearModel{diagonal(1), diagonal(1), diagonal(0), diagonal(0)}, Gaussian{column(3), diagonal(0)}
	k, err := NewKalman(model, prior)
	if err != nil {
		t.Fatal(err)
	}
	_, empty := NewKalman(LinearModel{}, prior)
	model.Transition = diagonal(1, 1)
	_, misshapen := NewKalman(model, prior)
	for want, err := range map[string]error{
		"needs Transition":              empty,
		"Transition is 2 by 2":          misshapen,
		"the measurement is 2 by 1":     k.Correct(column(1, 2)),
		"the measurement is not finite": k.Correct(column(math.NaN())),
		"not positive definite":         k.Correct(column(1)),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	wantNear(t, "the mean", k.Estimate().Mean.AtVec(0), 3, 0)
}
