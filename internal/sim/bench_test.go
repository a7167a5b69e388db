package sim_test

import (
	"testing"
	"time"

	"github.com/foresail-dev/foresail/internal/sim"
)

// A backtest replays its load under about a hundred HPAs, so this is half of its time.
func BenchmarkAWeekUnderTheHPA(b *testing.B) {
	load := sim.Generate(sim.Daily(300, 1000), 7*24*time.Hour, 0.05, 1)
	bare := sim.Service{PodRate: 50, Curve: sim.QueueCurve(20), Startup: time.Minute, CPUNoise: 0.02}
	sampled := bare
	sampled.Signals = sim.Signals{CPU: sim.Sampling{Every: 30 * time.Second}, Rates: sim.Sampling{Every: 30 * time.Second, Window: time.Minute}, Warmup: time.Minute}
	for name, service := range map[string]sim.Service{"bare": bare, "sampled": sampled} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				service.Replay(load, sim.NewBaseline(settingsAt(60)), nil)
			}
		})
	}
}
