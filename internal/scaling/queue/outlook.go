package queue

import (
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/reading"
)

// Pods have work in hand if the backlog would keep them busy for workSpan.
const workSpan = 45 * time.Second

// Findings are what is known of the consumer.
type Findings struct {
	// PodRate is a fully busy pod's, in messages a second. Until a backlog has Measured it, it is a guess, or 0 for none.
	PodRate  float64
	Measured bool
	// Limited is true when more pods take no more messages, and Stalled when they take next to none.
	Limited, Stalled bool
}

// Findings says what is known of the consumer.
func (m *Model) Findings(goal Goal) Findings {
	c := &m.consumer
	return Findings{PodRate: c.plannedRate(goal.Live), Measured: c.measured, Limited: c.limited(), Stalled: c.limited() && c.stalled}
}

// Outlook is what the policy's fleet faces. Rates are in messages a second, and counts in pods.
type Outlook struct {
	// Rate is the arrivals now. Load is their mean over the time that the deadline lets a fleet ride out, which is what to forecast.
	Rate, Load, Record float64
	Findings
	Backlog float64
	// Curve and Price are as in policy.Situation.
	Curve policy.Curve
	Price float64
	// Busy pods have work in hand, and more than Useful would not help.
	Busy, Useful float64
	// Idle is how long nothing has arrived or waited.
	Idle time.Duration

	ahead schedule
}

// Outlook looks ahead for the policy's fleet.
func (m *Model) Outlook(goal Goal, r *reading.Reading) Outlook {
	steered := &m.simulated
	if goal.Live {
		steered = &m.real
	}
	o := Outlook{
		Rate: m.arrived.rate, Load: m.rate, Record: m.record, Findings: m.Findings(goal),
		Backlog: steered.backlogAt(r.Now, &m.arrived, m.capacity(goal)),
		Useful:  m.consumer.mostUseful(m.rate), Idle: m.idle,
	}
	o.ahead = schedule{r.Now, &m.arrived, o.Backlog, o.PodRate, &steered.pods, r.Startup, goal.MaxWait}
	if o.PodRate == 0 {
		return o
	}
	reaction := r.Startup + r.Lag + policy.Interval
	if spare := scaled(goal.MaxWait, aimShare) - reaction; spare > policy.Interval {
		end, _ := m.arrived.total.last()
		o.Load = max(0, m.arrived.total.slope(end, spare))
	}
	wait := o.Backlog / (o.PodRate * float64(max(1, steered.pods.Replicas())))
	o.Curve = lateCurve{reaction: reaction.Seconds(), maxWait: goal.MaxWait.Seconds(), slack: max(0, goal.MaxWait.Seconds()-wait)}
	o.Price, o.Busy = m.price(goal, r, o.PodRate), (o.Rate+o.Backlog/workSpan.Seconds())/o.PodRate
	return o
}

// Fewest is the least count that meets every deadline, given a forecast of Load.
func (o *Outlook) Fewest(forecast float64) float64 {
	// A spike is mostly over before new pods come, so a forecast fall is believed. A rise is the algorithm's to price.
	return o.ahead.fewestPods(max(0, o.Rate-max(0, o.Load-forecast)))
}

// Wait estimates how long the oldest message has waited, up to twice the deadline.
func (o *Outlook) Wait() time.Duration {
	return o.ahead.arrived.wait(o.ahead.now, o.Backlog, 2*o.ahead.maxWait)
}
