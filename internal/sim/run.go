package sim

import (
	"cmp"
	"math"
	"math/rand/v2"
	"time"
)

// stepsBeforeScaling lets the first readings arrive.
const stepsBeforeScaling = 3

// Run is a service under way.
type Run struct {
	Outcome

	service  Service
	scaler   Scaler
	start    time.Time
	steps    int
	workload workload
	signals  scraper
	// queued is in requests, and retried in requests a second.
	queued, retried float64
	// Each has a stream of its own, so that every scaler meets the same noise.
	noise    *rand.Rand
	failures rand.Source
}

// Start begins a run, to be fed one Step at a time.
func (s Service) Start(start time.Time, scaler Scaler) *Run {
	s.CPURequest, s.FullCPU = cmp.Or(s.CPURequest, 1), cmp.Or(s.FullCPU, 1)
	if reach := s.CPULimit / s.CPURequest; reach > 0 && reach < s.FullCPU {
		s.PodRate *= (reach - s.IdleCPU) / (s.FullCPU - s.IdleCPU)
		s.FullCPU = reach
	}
	return &Run{
		service: s, scaler: scaler, start: start, workload: newWorkload(&s), signals: newScraper(s.Signals),
		noise: rand.New(rand.NewPCG(s.Seed, 0)), failures: rand.NewPCG(s.Seed, 3),
	}
}

// Replay runs the whole of a load. watch, if not nil, sees each moment.
func (s Service) Replay(load Load, scaler Scaler, watch func(Moment)) Outcome {
	run := s.Start(load.Start, scaler)
	for _, rate := range load.Rates {
		moment := run.Serve(rate)
		if watch != nil {
			watch(moment)
		}
	}
	return run.Outcome
}

// Serve lets the scaler act, then serves one Step at this many requests a second.
func (r *Run) Serve(rate float64) Moment {
	elapsed := r.elapsed()
	now := r.start.Add(elapsed)
	var disturbance Disturbance
	if r.service.Disturb != nil {
		disturbance = r.service.Disturb(elapsed)
	}
	if r.steps == 0 {
		r.workload.begin(cmp.Or(r.service.InitialPods, max(1, int(math.Ceil(2*rate/r.service.PodRate)))), disturbance.Revision)
	}
	// A stopping pod is paid for until the end of the step.
	paidFor := r.workload.existing()
	replicas := r.workload.replicas
	if r.steps >= stepsBeforeScaling {
		replicas = max(1, r.askScaler(now, &disturbance))
	}
	r.Starts += r.workload.step(replicas, elapsed, &disturbance)

	moment := r.work(rate, &disturbance)
	moment.Time = now
	r.PodHours += float64(max(paidFor, moment.Pods)) * Step.Hours()
	r.Requests += moment.Rate * Step.Seconds()
	r.Bad += moment.BadRate * Step.Seconds()
	r.steps++
	return moment
}

func (r *Run) elapsed() time.Duration { return time.Duration(r.steps) * Step }

func (r *Run) askScaler(now time.Time, disturbance *Disturbance) int {
	var cpu cpuReading
	if !disturbance.NoCPU {
		cpu = r.readCPU()
	}
	cpu.forHPA.Replicas = r.workload.replicas
	metrics := podMetrics{cpu: cpu.forHPA, existing: r.workload.existing(), request: r.service.CPURequest}
	switch scaler := r.scaler.(type) {
	case *HPA:
		return scaler.sync(now, metrics)
	case *Adopted:
		return scaler.sync(r.observe(now, &cpu, disturbance), metrics)
	default:
		return scaler.Scale(r.observe(now, &cpu, disturbance))
	}
}
