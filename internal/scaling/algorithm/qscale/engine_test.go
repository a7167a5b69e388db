package qscale_test

import (
	"testing"
	"time"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/scaling/engine"
	"github.com/foresail-dev/foresail/internal/scaling/settings"
	"github.com/foresail-dev/foresail/internal/sim"
)

const budget = 0.01

var (
	algorithms = []v1alpha1.Algorithm{v1alpha1.QLearning, v1alpha1.DQN}
	service    = sim.Service{PodRate: 50, Curve: sim.QueueCurve(25), Startup: time.Minute, Patience: 5 * time.Second, IdleCPU: 0.03, CPUNoise: 0.03}
)

func adopted(tb testing.TB, algorithm v1alpha1.Algorithm) (*sim.Adopted, settings.Settings) {
	settings := sim.LiveSettings(algorithm, 50, 200, budget)
	decider, err := engine.New(settings)
	if err != nil {
		tb.Fatal(err)
	}
	return sim.NewAdopted(settings, decider), settings
}

func TestSavesPodsWithinTheBudgetAndWithoutTheGuards(t *testing.T) {
	load := sim.Generate(sim.Daily(300, 1500), 48*time.Hour, 0.1, 1)
	for _, algorithm := range algorithms {
		scaler, settings := adopted(t, algorithm)
		overridden := 0
		own := service.Replay(load, scaler, func(sim.Moment) {
			if scaler.Last.Guard != "" {
				overridden++
			}
		})
		baseline := service.Replay(load, sim.NewBaseline(settings), nil)
		if own.BadShare() > 1.1*budget || own.PodHours > 0.7*baseline.PodHours || overridden > len(load.Rates)/20 {
			t.Errorf("%s: %+v with %d overrides; the baseline had %+v", algorithm, own, overridden, baseline)
		}
	}
}

// BenchmarkDecision is the whole cost of a decision once the record is full: the engine, the forecast and planning.
func BenchmarkDecision(b *testing.B) {
	load := sim.Generate(sim.Daily(300, 1500), 48*time.Hour, 0.1, 1)
	for _, algorithm := range algorithms {
		b.Run(string(algorithm), func(b *testing.B) {
			scaler, _ := adopted(b, algorithm)
			run := service.Start(load.Start, scaler)
			for _, rate := range load.Rates {
				run.Serve(rate)
			}
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				run.Serve(load.Rates[i%len(load.Rates)])
			}
		})
	}
}
