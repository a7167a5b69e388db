package sim

import (
	"math"
	"time"
)

// Queue makes a service the consumer of a queue. Nothing is dropped, messages are taken in order,
// and one that waits over MaxWait is bad. Its count may be zero.
//
// Pods pull their work, so the Curve, Patience and Balance play no part. A message that fails is
// taken again, so failures cost capacity.
type Queue struct {
	MaxWait time.Duration
	// Partitions is the most pods that take messages; 0 means no limit.
	Partitions int
	// StartsAtZero begins the run with no pods, whatever InitialPods says.
	StartsAtZero bool
}

// QueueOutcome is the part of an Outcome that only a queue has.
type QueueOutcome struct {
	// Wakes counts the rises from zero pods.
	Wakes int
	// ColdStarts counts the spells with no ready pod in which a message had to wait. A wake in good time is not one.
	ColdStarts int
	// AtZero is the time with no pods.
	AtZero time.Duration
	// Waits are those of the messages that have been taken. While it is nil, none is recorded.
	Waits *Waits
}

// consume lets the ready pods take messages for one step, and records it for the signals.
func (r *Run) consume(rate float64, disturbance *Disturbance) Moment {
	service, ready := &r.service, r.workload.ready()
	working := ready
	if limit := service.Queue.Partitions; limit > 0 {
		working = min(ready, limit)
	}
	var capacity float64
	if working > 0 && !disturbance.Stalled {
		succeeding := (1 - disturbance.Failing) * (1 - service.Failures.Background)
		capacity = r.warmPods() * float64(working) / float64(ready) * service.PodRate * succeeding / (1 + disturbance.ExtraWork)
	}
	seconds := Step.Seconds()
	offered := rate*seconds + r.messages.backlog()
	taken, late := r.messages.advance(rate*seconds, capacity*seconds, r.Waits)

	record := stepRecord{ready: ready, rate: rate, badRate: late / seconds, backlog: r.messages.length(), noise: r.cpuNoise()}
	busy := 0.0
	switch {
	case capacity > 0:
		busy = offered / (capacity * seconds)
		record.busy = min(1, busy) * float64(working) / float64(ready)
	case offered > 0:
		busy = math.Inf(1)
	}
	podCores := service.CPURequest * (service.IdleCPU + (service.FullCPU-service.IdleCPU)*record.busy)
	record.cores = service.throttle(float64(ready)*podCores*record.noise, ready)
	r.signals.record(r.steps, record)
	r.countColdStart(offered > 0)
	return Moment{
		Replicas: r.workload.replicas, Ready: ready, Pods: r.workload.existing(),
		Rate: rate, BadRate: record.badRate, Served: taken / seconds, Busy: busy, CPU: record.cores, Backlog: r.messages.backlog(),
	}
}

// warmPods is the number of warm pods that would do the work of the ready ones.
func (r *Run) warmPods() float64 {
	pods := float64(r.workload.settled())
	for _, batches := range r.workload.young() {
		for i := range batches {
			pods += float64(batches[i].count) / r.service.Warmup.cost(r.elapsed()-batches[i].readyAt)
		}
	}
	return pods
}

func (r *Run) countColdStart(hasWork bool) {
	switch {
	case r.workload.ready() > 0:
		r.cold = false
	case hasWork && !r.cold:
		r.cold = true
		r.ColdStarts++
	}
}
