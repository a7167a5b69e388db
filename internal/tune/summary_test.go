package tune

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestTheIntervalHoldsTheTrueMean95TimesIn100(t *testing.T) {
	const rounds = 2000
	random := rand.New(rand.NewPCG(1, 1))
	draw := func(count int, mean, deviation float64) []float64 {
		values := make([]float64, count)
		for i := range values {
			values[i] = mean + deviation*random.NormFloat64()
		}
		return values
	}
	for name, sample := range map[string]func() Mean{
		"three runs": func() Mean { return summarise(draw(3, 190, 10)) },
		"two payloads": func() Mean {
			return stratifiedMean([][]float64{draw(15, 100, 5), draw(3, 1000, 200)}, []float64{0.9, 0.1})
		},
	} {
		var covered float64
		for range rounds {
			if got := sample(); math.Abs(got.Mean-190) <= *got.Margin {
				covered++
			}
		}
		if share := covered / rounds; share < 0.925 || share > 0.97 {
			t.Errorf("%s: %.1f%% of intervals hold the mean", name, 100*share)
		}
	}
}

func TestTheP95FollowsThePayloadsShares(t *testing.T) {
	durations := [][]float64{{10, 20}, {100, 200, 300, 400}}
	for share, want := range map[float64]float64{0.01: 20, 0.1: 200, 0.5: 400} {
		if got := weightedP95(durations, []float64{1 - share, share}); got != want {
			t.Errorf("with %g slow, p95 = %g, want %g", share, got, want)
		}
	}
}

func TestTheTrendRecoversAmdahlsLaw(t *testing.T) {
	truth := func(memoryMB int) float64 { return math.Log(100 + 200*MBPerCPU/float64(min(memoryMB, MBPerCPU))) }
	var groups []group
	for _, size := range []int{128, 512, 1024, 3008} {
		groups = append(groups, group{memoryMB: size, logs: []float64{truth(size)}})
	}
	fitted := fitTrend(groups)
	for _, size := range []int{256, 1536, 2048} {
		if got := fitted.logDuration(position(size)); math.Abs(got-truth(size)) > 1e-9 {
			t.Errorf("%d MB takes %g ms, want %g", size, math.Exp(got), math.Exp(truth(size)))
		}
	}
}
