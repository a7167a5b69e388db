package engine_test

import (
	"math"
	"testing"
	"time"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/settings"
	"github.com/foresail-dev/foresail/internal/sim"
)

// watched is a scaler whose observations something else sees too.
type watched struct {
	sim.Scaler
	see func(policy.Observation)
}

func (w watched) Scale(o policy.Observation) int {
	w.see(o)
	return w.Scaler.Scale(o)
}

func relativeError(got, want float64) float64 { return math.Abs(got/want - 1) }

func TestEvidenceMatchesTheFleetThatWasNotRun(t *testing.T) {
	bothModes(t, func(t *testing.T, settings settings.Settings) {
		load := sim.Generate(sim.Daily(300, 1000), 24*hour, 0.1, 1)
		live := newEngine(t, settings)
		asLive := webService().Replay(load, sim.NewAdopted(settings, live), nil)
		settings.Mode = v1alpha1.Shadow
		shadow := newEngine(t, settings)
		asBaseline := webService().Replay(load, watched{sim.NewBaseline(settings), func(o policy.Observation) { shadow.Decide(o) }}, nil)

		fromLive, fromShadow := live.Evidence(), shadow.Evidence()
		if !fromLive.Baseline.Estimated || fromLive.Foresail.Estimated || !fromShadow.Foresail.Estimated || fromShadow.Baseline.Estimated {
			t.Errorf("the wrong fleets are marked as estimates: %+v, %+v", fromLive, fromShadow)
		}
		atMost(t, "the error in Live's own pod-hours", relativeError(fromLive.Foresail.PodHours, asLive.PodHours), 0.01)
		atMost(t, "the error in the replayed baseline", relativeError(fromLive.Baseline.PodHours, asBaseline.PodHours), 0.04)
		atMost(t, "the error in Shadow's real fleet", relativeError(fromShadow.Baseline.PodHours, asBaseline.PodHours), 0.01)
		// Shadow never sees pods driven hard, so it may promise too little, but must not promise too much.
		atLeast(t, "Shadow's simulated pod-hours", fromShadow.Foresail.PodHours, 0.97*asLive.PodHours)
		atMost(t, "Shadow's simulated pod-hours", fromShadow.Foresail.PodHours, 1.2*asLive.PodHours)
	})
}

func TestHistoryTeachesAPeriodBeforeTheFirstDecision(t *testing.T) {
	settings := banditSettings(budget)
	const past = 48 * hour
	load := sim.Generate(sim.Bursts(200, 1200, 6*hour, 30*time.Minute), past+6*hour, 0.02, 1)
	history := sim.Load{Start: load.Start, Rates: load.Rates[:past/sim.Step]}
	future := sim.Load{Start: load.Start.Add(past), Rates: load.Rates[past/sim.Step:]}

	warm := newEngine(t, settings)
	webService().Replay(history, watched{sim.NewBaseline(settings), func(o policy.Observation) {
		if o.Time.Second() == 0 {
			warm.Learn(o)
		}
	}}, nil)
	if warm.Evidence() != nil || warm.Experience() < past-hour {
		t.Fatalf("after history, the evidence is %+v and the experience %s", warm.Evidence(), warm.Experience())
	}
	cold := runPolicy(t, settings, webService(), future)
	atMost(t, "the bad share of a warm start", replay(webService(), future, sim.NewAdopted(settings, warm)).badShare(), cold.badShare()/2)
}
