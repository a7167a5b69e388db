// Package sim is a deterministic simulated service, with queueing, start-up time and signal lag.
// It is scaled by the model of the stock HPA, or by the same engine as the adapter.
package sim

import (
	"cmp"
	"math"
	"math/rand/v2"
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/fleet"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
)

// Step is the length of one simulated moment: the HPA's sync period.
const Step = policy.Interval

// Curve gives the share of bad requests when pods are this busy, where 1 is their capacity.
type Curve func(busy float64) float64

// QueueCurve is the share of requests that an M/M/1 queue finishes later than
// a deadline, which is given in mean service times.
func QueueCurve(deadline float64) Curve {
	return func(busy float64) float64 { return math.Exp(-deadline * max(0, 1-busy)) }
}

// Service is a workload of identical pods.
type Service struct {
	// PodRate is the requests a second that saturate one pod.
	PodRate float64
	Curve   Curve
	// Startup is the time from a pod's creation to Ready.
	Startup time.Duration
	// Patience is how long a request waits in the queue before it is dropped.
	Patience time.Duration

	// CPURequest is one pod's, in cores; 0 means 1.
	CPURequest float64
	// IdleCPU and FullCPU are a pod's use with no load and when saturated, as shares of
	// its request. A FullCPU of 0 means 1; one well under 1 is a service that is not CPU-bound.
	IdleCPU, FullCPU float64
	// CPUNoise is the relative error of a CPU reading.
	CPUNoise float64
	Seed     uint64

	// InitialPods is the count at the start; 0 means enough to be half busy.
	InitialPods int
	// Disturb, if set, says what is amiss this long after the start.
	Disturb func(elapsed time.Duration) Disturbance
}

// Disturbance is what is amiss with a service. The zero value is nothing.
type Disturbance struct {
	// ExtraWork is how much dearer requests are: 0.5 is half as much again, -0.5 is half.
	ExtraWork float64
	// Failing is the share of requests that fail whatever the load.
	Failing float64
	// Pending keeps new pods from becoming ready.
	Pending bool
	// NoCPU and NoRates withhold signals.
	NoCPU, NoRates bool
}

// Moment is what happened in one Step.
type Moment struct {
	Time            time.Time
	Replicas, Ready int
	// Rate and BadRate are in requests a second.
	Rate, BadRate float64
	// Busy is the work offered, queue included, over the ready pods' capacity.
	Busy float64
	// Served is the requests a second that were not dropped or left queued.
	Served float64
	// CPU is the cores that the ready pods were measured to use.
	CPU float64
}

// Outcome totals a run.
type Outcome struct {
	PodHours      float64
	Requests, Bad float64
	Starts        int
}

// BadShare is the share of requests that were bad.
func (o Outcome) BadShare() float64 {
	if o.Requests == 0 {
		return 0
	}
	return o.Bad / o.Requests
}

// Scaler sets a workload's count.
type Scaler interface {
	Scale(policy.Observation) int
}

// Run is a service under way.
type Run struct {
	Outcome

	service Service
	scaler  Scaler
	start   time.Time
	steps   int
	pods    fleet.Pods
	queued  float64
	random  *rand.Rand
	// past holds the last moments, newest first. Scrapes make the newest unknown to the scaler.
	past [3]Moment
}

// Start begins a run, to be fed one Step at a time.
func (s Service) Start(start time.Time, scaler Scaler) *Run {
	s.CPURequest, s.FullCPU = cmp.Or(s.CPURequest, 1), cmp.Or(s.FullCPU, 1)
	return &Run{service: s, scaler: scaler, start: start, random: rand.New(rand.NewPCG(s.Seed, 0))}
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
	elapsed := time.Duration(r.steps) * Step
	now := r.start.Add(elapsed)
	var disturbance Disturbance
	if r.service.Disturb != nil {
		disturbance = r.service.Disturb(elapsed)
	}
	if r.steps == 0 {
		r.pods.Ready = cmp.Or(r.service.InitialPods, max(1, int(math.Ceil(2*rate/r.service.PodRate))))
	}
	paidFor := r.pods.Replicas()
	if r.steps >= len(r.past) {
		want := max(1, r.scaler.Scale(r.observe(now, disturbance)))
		r.Starts += r.pods.Scale(want, now.Add(r.service.Startup))
		// A stopping pod is paid for until the end of the step.
		paidFor = max(paidFor, want)
	}
	if !disturbance.Pending {
		r.pods.Advance(now)
	}
	moment := r.work(rate, disturbance)
	moment.Time = now
	r.PodHours += float64(paidFor) * Step.Hours()
	r.Requests += rate * Step.Seconds()
	r.Bad += moment.BadRate * Step.Seconds()
	r.past = [3]Moment{moment, r.past[0], r.past[1]}
	r.steps++
	return moment
}

func (r *Run) work(rate float64, disturbance Disturbance) Moment {
	service := &r.service
	capacity := float64(r.pods.Ready) * service.PodRate / (1 + disturbance.ExtraWork)
	offered := rate + r.queued/Step.Seconds()
	served := min(offered, capacity)
	r.queued = min((offered-served)*Step.Seconds(), capacity*service.Patience.Seconds())
	perPod := service.IdleCPU + (service.FullCPU-service.IdleCPU)*served/capacity
	return Moment{
		Replicas: r.pods.Replicas(), Ready: r.pods.Ready,
		Rate: rate, Served: served, Busy: offered / capacity,
		BadRate: rate * (1 - (1-disturbance.Failing)*(1-service.Curve(offered/capacity))),
		CPU:     float64(r.pods.Ready) * service.CPURequest * perPod * max(0, 1+service.CPUNoise*r.random.NormFloat64()),
	}
}

// observe gives current counts, CPU from the step before last, and rates over the 30 s that ended with it.
func (r *Run) observe(now time.Time, disturbance Disturbance) policy.Observation {
	observation := policy.Observation{
		Time: now, Replicas: r.pods.Replicas(), Ready: r.pods.Ready,
		StartupSeconds: r.service.Startup.Seconds(), CPURequest: r.service.CPURequest,
	}
	scraped, before := &r.past[1], &r.past[2]
	signals := &struct{ cpu, rate, badRate float64 }{scraped.CPU, (scraped.Rate + before.Rate) / 2, (scraped.BadRate + before.BadRate) / 2}
	if !disturbance.NoCPU {
		observation.CPU, observation.CPUPods = &signals.cpu, scraped.Ready
	}
	if !disturbance.NoRates {
		observation.RequestRate, observation.BadRate = &signals.rate, &signals.badRate
	}
	return observation
}
