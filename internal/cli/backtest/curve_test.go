package backtest

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/foresail-dev/foresail/internal/sim"
)

// recordOf draws moments up to a fullness, of which one in a hundred is an outage if asked.
func recordOf(truth curve, fullest float64, outages bool) []evidence {
	random := rand.New(rand.NewPCG(1, 2))
	moments := make([]evidence, 5000)
	for i := range moments {
		fullness := fullest * (0.3 + 0.7*random.Float64())
		moments[i] = evidence{fullness, 100, 100 * truth.badShare(fullness) * (0.9 + 0.2*random.Float64())}
		if outages && i%100 == 0 {
			moments[i].bad = 30
		}
	}
	return moments
}

func TestTheFitFindsTheCurveBehindARecord(t *testing.T) {
	for _, truth := range []curve{{10, 1, 0}, {50, 1, 0}, {25, 0.6, 0}, {25, 1, 0.002}, {15, 1.5, 0}} {
		for _, outages := range []bool{false, true} {
			fitted := fitCurve(recordOf(truth, 0.95*truth.knee, outages), 0.005, 2)
			// Where the truth gives 1%, which is about where a scaler will settle.
			fullness := truth.knee - math.Log(100)/truth.steepness
			if got := fitted.fromLoad(fullness); got < 0.007 || got > 0.014 {
				t.Errorf("%+v, outages %v: fitted %+v gives %v", truth, outages, fitted, got)
			}
		}
	}
}

func TestAQuietRecordPromisesNoMoreThanTheAssumedCurve(t *testing.T) {
	if fitted := fitCurve(recordOf(curve{1000, 1, 0}, 0.5, false), 0.005, 2); fitted != assumedCurve {
		t.Errorf("got %+v", fitted)
	}
}

func TestOutagesBecomeAFloor(t *testing.T) {
	if fitted := fitCurve(recordOf(assumedCurve, 0.5, true), 0.005, 1); math.Abs(fitted.floor-0.003) > 0.0003 || fitted.steepness != assumedCurve.steepness {
		t.Errorf("got %+v", fitted)
	}
}

func TestTheBestTargetGetsTheMarginThatForesailTook(t *testing.T) {
	runOf := func(podHours, badPercent float64) *run {
		return &run{Outcome: sim.Outcome{PodHours: podHours, Requests: 100, Bad: badPercent}}
	}
	for foresailBad, wantHours := range map[float64]float64{0.5: 90, 1.06: 80, 9: 80} {
		all := runs{current: runOf(100, 0.1), foresail: runOf(70, foresailBad), sweep: []*run{runOf(90, 0.95), runOf(80, 1.05), runOf(60, 2)}}
		if all.chooseBest(0.01); all.best.PodHours != wantHours || !all.bestKeeps {
			t.Errorf("with Foresail at %v%%, the best has %v pod-hours, want %v", foresailBad, all.best.PodHours, wantHours)
		}
	}
}
