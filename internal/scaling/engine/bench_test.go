package engine_test

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/foresail-dev/foresail/api/v1alpha1"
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

// BenchmarkQueueDecision times whole decisions for a consumer that sleeps between batches, after a day of them.
func BenchmarkQueueDecision(b *testing.B) {
	service, load := consumer(time.Minute), batches(24*hour)
	settings := queueSettings(b, v1alpha1.Bandit, &service, 0)
	run := service.Start(load.Start, sim.NewAdopted(settings, newEngine(b, settings)))
	for _, rate := range load.Rates {
		run.Serve(rate)
	}
	for step := 0; b.Loop(); step++ {
		run.Serve(load.Rates[step%len(load.Rates)])
	}
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
