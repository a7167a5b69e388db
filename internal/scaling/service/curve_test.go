package service

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestGridPositionsRoundTrip(t *testing.T) {
	for bin := range gridSize {
		if got := position(utilizationAt(bin)); got != float64(bin) {
			t.Fatalf("bin %d is at %g", bin, got)
		}
	}
}

func TestAUtilizationUnderZeroIsAtTheBottomOfTheGrid(t *testing.T) {
	for _, utilization := range []float64{math.Copysign(0, -1), -1e-9, -0.005, -1, math.Inf(-1)} {
		if got := position(utilization); got != 0 {
			t.Errorf("%g is at %g", utilization, got)
		}
	}
}

func learnedCurve(truth func(float64) float64, from, to float64) *curve {
	random, learned := rand.New(rand.NewPCG(1, 1)), &curve{}
	for range 2000 {
		utilization := from + (to-from)*random.Float64()
		learned.learn(utilization, 1e4, 1e4*truth(utilization))
	}
	// Each fit is one step of an iteration.
	for range 5 {
		learned.fit(prior{0.6, 0.01, 1}, true)
	}
	return learned
}

func TestCurveLearnsShapesUnlikeItsPrior(t *testing.T) {
	for name, test := range map[string]struct {
		truth func(float64) float64
		limit float64
	}{
		"steep":   {func(u float64) float64 { return math.Exp(-50 * (1 - u)) }, 0.908},
		"gentle":  {func(u float64) float64 { return math.Pow(u, 6) }, 0.464},
		"a cliff": {func(u float64) float64 { return 1 / (1 + math.Exp(-200*(u-0.5))) }, 0.477},
	} {
		learned := learnedCurve(test.truth, 0.3, 0.97)
		fitted := &learned.fitted
		if got := fitted.Limit(0.01 - learned.floor); math.Abs(got/test.limit-1) > 0.03 {
			t.Errorf("%s: 1%% fail at %.3f; want %.3f", name, got, test.limit)
		}
		for bin := 1; bin < gridSize; bin++ {
			if fitted[bin] < fitted[bin-1] {
				t.Fatalf("%s: the curve falls at %g", name, utilizationAt(bin))
			}
		}
	}
}

func TestCurveIsOptimisticOnlyJustPastTheEvidence(t *testing.T) {
	if got := learnedCurve(func(float64) float64 { return 0 }, 0.6, 0.7).fitted.Limit(0.01); got <= 0.7 || got > 0.8 {
		t.Errorf("with no failures up to 0.7, it would go to %.3f", got)
	}
}

func TestLevelFailuresAreAFloor(t *testing.T) {
	learned := learnedCurve(func(u float64) float64 { return 0.02 + math.Exp(-30*(1-u)) }, 0.3, 0.95)
	if math.Abs(learned.floor-0.02) > 0.003 || learned.fitted.BadShare(0.5) > 0.003 {
		t.Errorf("the floor is %.4f, and load is blamed for %.4f", learned.floor, learned.fitted.BadShare(0.5))
	}
}
