package engine_test

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/foresail-dev/foresail/internal/sim"
)

// BenchmarkBanditDecision times whole decisions, training and period searches included, at several ages.
func BenchmarkBanditDecision(b *testing.B) {
	const daySteps = int(24 * hour / sim.Step)
	load := sim.Generate(sim.FlashCrowd(sim.Daily(200, 1000), 10*hour, 800), 7*24*hour, 0.1, 1)
	for _, days := range []int{1, 15, 60} {
		b.Run(fmt.Sprint("age=", days, "d"), func(b *testing.B) {
			settings, before := banditSettings(budget), liveHeap()
			decider := newEngine(b, settings)
			run, step := webService().Start(load.Start, sim.NewAdopted(settings, decider)), 0
			for ; step < days*daySteps; step++ {
				run.Serve(load.Rates[step%len(load.Rates)])
			}
			held, saved := liveHeap()-before, len(save(b, decider))
			for b.Loop() {
				run.Serve(load.Rates[step%len(load.Rates)])
				step++
			}
			b.ReportMetric(held/1024, "KiB-held")
			b.ReportMetric(float64(saved)/1024, "KiB-saved")
		})
	}
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
