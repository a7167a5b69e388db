package main

import (
	"slices"
	"testing"

	"github.com/foresail-dev/foresail/internal/sim"
)

func drawDay(t *testing.T, seed, number uint64) *fieldService {
	t.Helper()
	drawn, err := drawField(setup{sizes: sizes{fieldSeed: seed}}, number, oneDay)
	if err != nil {
		t.Fatal(err)
	}
	return drawn
}

func TestASeedDrawsItsOwnServices(t *testing.T) {
	own := func(seed uint64) sim.Outcome {
		drawn := drawDay(t, seed, 1)
		return drawn.underHPA(drawn.ownPercent)
	}
	if first := own(1); first != own(1) || first == own(2) {
		t.Errorf("seed 1 gave %+v and %+v, and seed 2 %+v", first, own(1), own(2))
	}
}

func TestTheBestTargetIsNearThatOfAFullSearch(t *testing.T) {
	for number := range uint64(len(loadKinds)) {
		drawn := drawDay(t, 1, number+1)
		run := drawn.runHPAs()
		if run.spent(run.best) > keptMargin || run.spent(drawn.underHPA(drawn.percentAt(cautiousTarget))) > 1 {
			t.Errorf("%s: a budget of %v was not kept", drawn, run.budget)
		}
		for percent := 1; percent <= drawn.percentAt(1); percent++ {
			if other := drawn.underHPA(percent); run.spent(other) <= keptMargin && other.PodHours < 0.99*run.best.PodHours {
				t.Errorf("%s: %d%% takes %.0f pod-hours, and the best target %.0f", drawn, percent, other.PodHours, run.best.PodHours)
			}
		}
	}
}

func TestFieldRowCountsBudgetsAndComparesPodHours(t *testing.T) {
	run := func(bad, hours float64) fieldRun {
		return fieldRun{
			budget: 0.01, own: sim.Outcome{PodHours: 100}, best: sim.Outcome{PodHours: 50},
			objective: sim.Outcome{PodHours: hours, Requests: 1000, Bad: bad},
		}
	}
	got := fieldRow("x", []fieldRun{run(10.5, 40), run(25, 90)}, withObjective, meanChange)
	if want := []string{"x", "1/2", "2.50", "-40.0%", "+20.0%"}; !slices.Equal(got, want) {
		t.Errorf("the row is %v, want %v", got, want)
	}
}
