package backtest

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/sim"
)

// recordUnderHPA is two days of a service whose pods are full at this share of their request.
func recordUnderHPA(fullCPU float64, percent, maxReplicas int, shape sim.Shape, withRates bool, seed uint64) *timeline {
	service := sim.Service{PodRate: 50, Curve: sim.QueueCurve(15), Startup: time.Minute, IdleCPU: 0.01, FullCPU: fullCPU, CPUNoise: 0.02, Seed: seed}
	recorded := &timeline{step: sim.Step, pod: &simulatedPod{request: 1}}
	scaler := sim.NewBaseline(sim.LiveSettings(v1alpha1.Bandit, percent, maxReplicas, 0))
	service.Replay(sim.Generate(shape, 48*time.Hour, 0.1, seed), scaler, func(moment sim.Moment) {
		seen := policy.Observation{Time: moment.Time, Replicas: moment.Replicas, CPU: &moment.CPU, CPUPods: moment.Ready}
		if withRates {
			seen.RequestRate, seen.BadRate = &moment.Rate, &moment.BadRate
		}
		recorded.seen, recorded.utilizations = append(recorded.seen, seen), append(recorded.utilizations, moment.CPU/float64(moment.Ready))
	})
	return recorded
}

func TestTheRecordShowsWhetherWorkersBindAPod(t *testing.T) {
	daily, job := sim.Daily(200, 600), sim.Bursts(1, 3, 5*time.Hour, 20*time.Minute)
	bursty := func(at time.Duration) float64 { return daily(at) * job(at) }
	for name, c := range map[string]struct {
		fullCPU              float64
		percent, maxReplicas int
		shape                sim.Shape
		withRates            bool
		// ceiling is 1 where no bound is to be found.
		ceiling float64
	}{
		"CPU stops in bursts":                 {0.22, 11, 200, bursty, false, 0.22},
		"failures rise with CPU":              {0.4, 27, 200, daily, true, 0.4},
		"a quiet record":                      {0.22, 11, 200, daily, false, 1},
		"bursts with CPU to spare":            {1, 11, 999, bursty, false, 1},
		"the same, with an objective":         {1, 11, 999, bursty, true, 1},
		"a daily peak at maxReplicas":         {1, 30, 22, daily, true, 1},
		"an ordinary service, saturated even": {1, 60, 200, bursty, true, 1},
	} {
		for seed := uint64(1); seed <= 3; seed++ {
			recorded := recordUnderHPA(c.fullCPU, c.percent, c.maxReplicas, c.shape, c.withRates, seed)
			target, highest := float64(c.percent)/100, quantile(recorded.utilizations, 0.999)
			recorded.pod.settle(target, highest)
			recorded.findWorkerBound(target, 0.005, highest)
			if pod := recorded.pod; math.Abs(pod.full/c.ceiling-1) > 0.1 || (pod.workerBound == "") != (c.ceiling == 1) {
				t.Errorf("%s, seed %d: the pod is full at %.3f (%q), want %v", name, seed, pod.full, pod.workerBound, c.ceiling)
			}
		}
	}
}

func TestTheReportNamesItsConditions(t *testing.T) {
	source := traceOf(t, time.Hour, sim.Steady(100), 0)
	_, text := mustRun(t, Subject{}, source, Options{})
	wantText(t, text, "read CPU every 30 s (assumed)", "as a mean over", "at full speed once it is ready", "No rollout is on record")
	if strings.Contains(text, "workers") {
		t.Errorf("an ordinary target is doubted: %s", text)
	}
	const warming = "apiVersion: foresail.dev/v1alpha1\nkind: ScalingPolicy\nmetadata: {name: web}\nspec: {warmupSeconds: 180, objective: {target: 99%, requests: 'rate(a[5m])', bad: b}}"
	_, text = mustRun(t, subjectOf(t, "maxReplicas: 9, metrics: ["+cpuAt(11)+"]", warming), source, Options{})
	wantText(t, text, "warms up for 3 min", "as a mean over 5 min", "as low as 11% can mean that pods run out of workers")
}

type fixedCount int

func (c fixedCount) Scale(policy.Observation) int { return int(c) }

func TestEachRecordedRolloutReplacesEveryPod(t *testing.T) {
	scene := &scenario{
		rollouts: []time.Duration{10 * time.Minute, 30 * time.Minute},
		service: sim.Service{PodRate: 10, Curve: sim.QueueCurve(20), Startup: time.Minute, InitialPods: 8, Disturb: func(time.Duration) sim.Disturbance {
			return sim.Disturbance{Failing: 0.5}
		}},
	}
	scene.addRollouts()
	got := scene.service.Replay(sim.Generate(sim.Steady(1), time.Hour, 0, 1), fixedCount(8), nil)
	if got.Starts != 16 || math.Abs(got.BadShare()-0.5) > 1e-6 {
		t.Errorf("got %+v", got)
	}
}
