package paper

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/foresail-dev/foresail/internal/sim"
	"github.com/foresail-dev/foresail/pkg/estimator"
)

func within(t *testing.T, name string, got, want, share float64) {
	t.Helper()
	if !(math.Abs(got-want) <= share*want) {
		t.Errorf("%s is %v, want %v", name, got, want)
	}
}

func constantLoad(rates ...float64) sim.Load { return sim.Load{Start: time.Unix(0, 0), Rates: rates} }

// Lindley's recursion follows each request through one pod's queue.
func TestLatencyMatchesARequestByRequestQueue(t *testing.T) {
	service := sim.Service{PodRate: 100, Curve: sim.QueueCurve(25), InitialPods: 4}
	latency := latencyOf(service, service.Start(time.Time{}, NoScaling{}).Serve(280))

	random := rand.New(rand.NewPCG(1, 2))
	times := make([]float64, 300_000)
	for i := 1; i < len(times); i++ {
		times[i] = max(0, times[i-1]-random.ExpFloat64()/70) + random.ExpFloat64()/100
	}
	slices.Sort(times)
	for _, share := range []float64{0.95, 0.99} {
		within(t, "the quantile", latency.Quantile(share).Seconds(), stat.Quantile(share, stat.Empirical, times, nil), 0.05)
	}
}

func TestChainOfEqualServicesIsErlang(t *testing.T) {
	service := sim.Service{PodRate: 100, Curve: sim.QueueCurve(10), InitialPods: 2}
	var last ChainMoment
	outcome := slices.Repeat(Chain{service}, 10).Replay(constantLoad(100, 100, 100, 100),
		func(int) sim.Scaler { return NoScaling{} }, func(m ChainMoment) { last = m })
	// Twice an Erlang-10 time in units of its stages' mean, 20 ms, is chi-squared with 20 degrees of freedom.
	within(t, "p99", last.Latency.Quantile(0.99).Seconds(), 37.566/2*0.02, 1e-4)
	within(t, "the bad share", outcome.BadShare(), 1-math.Pow(1-math.Exp(-5), 10), 1e-9)
	within(t, "pod-hours", outcome.PodHours, 20.0/60, 1e-9)
}

func TestSaturatedServiceShieldsTheRestOfItsChain(t *testing.T) {
	chain := TenServices(sim.Service{PodRate: 100, Curve: sim.QueueCurve(25), InitialPods: 10})
	chain[0].PodRate, chain[0].InitialPods = 50, 1
	want := 1.0
	for _, service := range chain[1:] {
		want += 50 / service.PodRate
	}
	chain.Replay(constantLoad(500), func(int) sim.Scaler { return NoScaling{} }, func(m ChainMoment) {
		within(t, "the chain's CPU", m.CPU, want, 1e-9)
	})
}

func TestQueueConsumerWorksOffItsBacklog(t *testing.T) {
	consumer := QueueConsumer(10, 0, 20*time.Second)
	consumer.InitialPods = 1
	var handled float64
	var waits, late []float64
	consumer.Replay(constantLoad(40, 1, 1, 1, 1, 1), NoScaling{}, func(m sim.Moment) {
		handled += m.Served
		waits, late = append(waits, math.Round(10*latencyOf(consumer, m).Backlog)/10), append(late, math.Round(m.BadRate/m.Rate))
	})
	within(t, "messages handled", handled, 45, 1e-9)
	if !slices.Equal(waits, []float64{45, 31.5, 18, 4.5, 0, 0}) || !slices.Equal(late, []float64{1, 1, 0, 0, 0, 0}) {
		t.Errorf("waits are %v and late shares %v", waits, late)
	}
}

func TestBatchesArePoisson(t *testing.T) {
	mean, variance := stat.MeanVariance(Batches(0.125, 15, 7*24*time.Hour, 1).Rates, nil)
	within(t, "the mean", mean, 0.125*15, 0.02)
	within(t, "the variance", variance, 0.125*15, 0.05)
}

func TestThresholdStepsUpAndDown(t *testing.T) {
	service := sim.Service{PodRate: 100, Curve: sim.QueueCurve(25), Startup: time.Minute, InitialPods: 1}
	counts := []int{1}
	load := constantLoad(append(slices.Repeat([]float64{300}, 60), make([]float64, 20)...)...)
	service.Replay(load, &Threshold{Utilization: 0.7, MaxReplicas: 50}, func(m sim.Moment) { counts = append(counts, m.Replicas) })
	if got := slices.Compact(counts); !slices.Equal(got, []int{1, 2, 3, 4, 5, 4, 3, 2, 1}) {
		t.Errorf("the counts were %v", got)
	}
}

func TestFilteredThresholdChasesLessNoise(t *testing.T) {
	service := sim.Service{PodRate: 100, Curve: sim.QueueCurve(25), CPUNoise: 0.25}
	load := sim.Generate(sim.Steady(1000), 6*time.Hour, 0, 1)
	raw := service.Replay(load, &Threshold{Utilization: 0.7, MaxReplicas: 50}, nil)
	filtered := service.Replay(load, &Threshold{Utilization: 0.7, MaxReplicas: 50, Filter: estimator.NewKsurf()}, nil)
	if 2*filtered.Starts > raw.Starts {
		t.Errorf("KF started %d pods and TH %d", filtered.Starts, raw.Starts)
	}
}
